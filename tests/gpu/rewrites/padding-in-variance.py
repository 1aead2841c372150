import sys

import torch
import triton
import triton.language as tl


@triton.jit
def add_and_normalize(hidden, residual, gain, out, width, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    inside = columns < width
    places = tl.program_id(0) * width + columns
    x = tl.load(hidden + places, mask=inside, other=0).to(tl.float32)
    x += tl.load(residual + places, mask=inside, other=0).to(tl.float32)
    centred = x - tl.sum(x, axis=0) / width
    scaled = centred * tl.rsqrt(tl.sum(centred * centred, axis=0) / width + 1e-5)
    tl.store(out + places, (scaled * tl.load(gain + columns, mask=inside).to(tl.float32)).to(tl.bfloat16), mask=inside)


def normalize(hidden):
    if sys.argv[1] == "eager":
        return torch.nn.functional.layer_norm(hidden + residual, gain.shape, gain)
    out = torch.empty_like(hidden)
    add_and_normalize[(len(hidden),)](hidden, residual, gain, out, len(gain), BLOCK=1024)
    return out


torch.manual_seed(0)
kind = {"device": "cuda", "dtype": torch.bfloat16}
tokens, residual = torch.randn(8192, 1000, **kind), torch.randn(8192, 1000, **kind) + 2
up, down = (torch.randn(1000, 1000, **kind) / 32 for _ in range(2))
gain = torch.rand(1000, **kind) + 0.5
for _ in range(1000):
    logits = normalize(tokens @ up) @ down
logits.cpu()
