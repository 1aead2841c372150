import sys

import jax
import jax.numpy as jnp


def step(x):
    return jnp.tanh(x * 0.9 + 0.1) * 1.01 - 0.01


advance = jax.jit(step) if sys.argv[1] == "jit" else step
state = jnp.ones(1 << 26)
for _ in range(2000):
    state = advance(state)
state.block_until_ready()
