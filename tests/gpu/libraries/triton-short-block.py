import sys

import torch
import triton
import triton.language as tl


@triton.jit
def scale_rows(source, target, width, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    places = tl.program_id(0) * width + columns
    tl.store(target + places, 2 * tl.load(source + places, mask=columns < width), mask=columns < width)


torch.manual_seed(0)
source = torch.randn(8192, 3000, device="cuda")
target = torch.empty_like(source)
for _ in range(3000):
    scale_rows[(8192,)](source, target, 3000, BLOCK=int(sys.argv[1]))
torch.cuda.synchronize()
