#!/usr/bin/env python3
"""Times cuwhy.compare on a Triton softmax against its PyTorch reference. The target is 10 s, compiling included."""

import importlib
import sys
import time
from typing import Any

import cuwhy

torch: Any = importlib.import_module("torch")
triton: Any = importlib.import_module("triton")
tl: Any = importlib.import_module("triton.language")

TARGET_SECONDS = 10
ROWS, COLUMNS = 4096, 4096


@triton.jit  # type: ignore[misc]
def softmax_rows(source, target, WIDTH: tl.constexpr):  # type: ignore[no-untyped-def]
    places = tl.program_id(0) * WIDTH + tl.arange(0, WIDTH)
    x = tl.load(source + places)
    powers = tl.exp(x - tl.max(x))
    tl.store(target + places, powers / tl.sum(powers))


def reference(x: Any) -> Any:
    powers = (x - x.amax(-1, keepdim=True)).exp()
    return powers / powers.sum(-1, keepdim=True)


def fused(x: Any) -> Any:
    result = torch.empty_like(x)
    softmax_rows[(ROWS,)](x, result, WIDTH=COLUMNS)
    return result


def main() -> int:
    x = torch.randn(ROWS, COLUMNS, device="cuda")
    times = []
    for _ in range(2):
        start = time.monotonic()
        result = cuwhy.compare(reference, fused, x)
        times.append(time.monotonic() - start)
    print(result)
    print(f"\nf32[{ROWS},{COLUMNS}] on {torch.cuda.get_device_name()}: {times[0]:.1f} s, and {times[1]:.1f} s again")
    return 0 if result.ok and times[0] < TARGET_SECONDS else 1


if __name__ == "__main__":
    sys.exit(main())
