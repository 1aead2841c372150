import sys

import torch
import triton
import triton.language as tl


@triton.jit
def biased_softmax(scores, bias, width, scale, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    inside = columns < width
    row = scores + tl.program_id(0) * width + columns
    x = tl.load(row, mask=inside, other=float("-inf")).to(tl.float32) * scale
    x += tl.load(bias + columns, mask=inside, other=0).to(tl.float32)
    weights = tl.exp(x - tl.max(x, axis=0))
    tl.store(row, (weights / tl.sum(weights, axis=0)).to(tl.float16), mask=inside)


def weigh(scores):
    if sys.argv[1] == "eager":
        return torch.softmax(scores * 0.125 + bias, dim=-1)
    biased_softmax[(len(scores),)](scores, bias, scores.shape[1], 0.125, BLOCK=1024)
    return scores


torch.manual_seed(0)
queries, keys, values = (torch.randn(rows, 64, device="cuda", dtype=torch.float16) for rows in (8192, 1000, 1000))
bias = torch.randn(1000, device="cuda", dtype=torch.float16)
for _ in range(1000):
    mixed = weigh(queries @ keys.T) @ values
print(f"spread {mixed.float().std().item():.3f}")
