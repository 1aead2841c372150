#!/usr/bin/env python3
"""Trains a transformer so small that the host sets the pace, and prints the time of the median and fastest steps.

On a shared machine the steps switch between speeds for seconds at a time. The fastest is far steadier than the median,
but leaves out any cost that does not come in every step.
"""

import statistics
import sys
import time

import torch  # type: ignore[import-not-found]


def main() -> None:
    torch.manual_seed(0)
    layer = torch.nn.TransformerEncoderLayer(128, 4, 256, batch_first=True)
    model = torch.nn.TransformerEncoder(layer, 4).cuda()
    weights = list(model.parameters())
    batch = torch.randn(8, 32, 128, device="cuda")
    times = []
    for _ in range(120):
        start = time.perf_counter()
        gradients = torch.autograd.grad(model(batch).square().mean(), weights)
        with torch.no_grad():
            for weight, gradient in zip(weights, gradients, strict=True):
                weight.sub_(gradient, alpha=1e-3)
        times.append(time.perf_counter() - start)
    torch.cuda.synchronize()
    print(f"elapsed_ms {1e3 * statistics.median(times):.4f} fastest_ms {1e3 * min(times):.4f}", file=sys.stderr)


if __name__ == "__main__":
    main()
