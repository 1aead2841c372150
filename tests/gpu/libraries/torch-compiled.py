import sys

import torch


def step(x):
    return torch.tanh(x * 0.9 + 0.1) * 1.01 - 0.01


compiled = torch.compile(step)
state = compiled(torch.ones(1 << 26, device="cuda"))
advance = compiled if sys.argv[1] == "compiled" else step
for _ in range(2000):
    state = advance(state)
torch.cuda.synchronize()
