#!/usr/bin/env python3
"""Times `cuwhy show` on large PyTorch traces, beside Python's json.load of the same files.

The traces are generated in the layout that torch.profiler writes: operators with their shapes, launches, flows and
kernels. The exit status is 1 if a target is missed, or if cuwhy's count of launches is wrong. Its times are medians,
with a warm page cache.
"""

import argparse
import json
import random
import sys
import tempfile
from pathlib import Path

from binaries import Cost, judged, measure

MEGABYTES = (100, 1000)
KERNELS = 200
OPERATORS_IN_STEP = 2000
HOST = '"pid": 7573, "tid": 7573'
GPU = '"pid": 0, "tid": 7'


def event(category: str, name: str, row: str, start: float, length: float, arguments: str) -> str:
    return (
        f'  {{\n    "ph": "X", "cat": "{category}", "name": "{name}", {row},\n'
        f'    "ts": {start:.3f}, "dur": {length:.3f},\n    "args": {{\n      {arguments}\n    }}\n  }},\n'
    )


def flow(phase: str, number: int, row: str, start: float) -> str:
    return (
        f'  {{\n    "ph": "{phase}", "id": {number}, {row}, "ts": {start:.3f},\n'
        '    "cat": "ac2g", "name": "ac2g"\n  },\n'
    )


def operator(number: int, start: float, rng: random.Random) -> str:
    kind = rng.randrange(KERNELS)
    ids = f'"External id": {number}'
    shapes = (
        f'{ids},"Record function id": 0, "Input type": ["float", "float"], "Input Dims": [[64, {kind}], [{kind}]], '
        f'"Ev Idx": {number}'
    )
    launch = (
        f'{ids}, "queued": 0, "device": 0, "context": 1, "stream": 7, "correlation": {number}, '
        f'"registers per thread": 32, "shared memory": 0, "blocks per SM": 8.0, "warps per SM": 64.0, '
        f'"grid": [{1 + kind * rng.randrange(1, 5)}, 1, 1], "block": [128, 1, 1], "est. achieved occupancy %": 63'
    )
    kernel = f"void at::native::vectorized_elementwise_kernel<4, at::native::Functor{kind}<float> >(int, float*)"
    return (
        event("cpu_op", f"aten::op{kind}", HOST, start, 18, shapes)
        + event("cpu_op", "aten::empty", HOST, start + 1, 2, shapes)
        + event("cuda_runtime", "cudaLaunchKernel", HOST, start + 8, 5, f'{ids}, "cbid": 211, "correlation": {number}')
        + flow("s", number, HOST, start + 8)
        + event("kernel", kernel, GPU, start + 15, rng.uniform(2, 18), launch)
        + flow("f", number, GPU, start + 15)
    )


def write_trace(path: Path, megabytes: int) -> int:
    """Returns the number of launches."""
    rng = random.Random(1)
    launches = 0
    with path.open("w") as file:
        file.write('{\n  "schemaVersion": 1,\n  "traceEvents": [\n')
        while file.tell() < megabytes * 1e6:
            start = 7332526086883.23 + 20 * launches
            file.write(event("user_annotation", f"ProfilerStep#{launches}", HOST, start, 20 * OPERATORS_IN_STEP, ""))
            file.writelines(operator(launches + i + 1, start + 20 * i, rng) for i in range(OPERATORS_IN_STEP))
            launches += OPERATORS_IN_STEP
        file.write('  {"name": "Record Window End", "ph": "i", "s": "g", "pid": "", "tid": "", "ts": 0}\n  ]\n}\n')
    return launches


def show(cuwhy: str, trace: Path, launches: int) -> Cost:
    report = trace.with_suffix(".report")
    cost = measure([[cuwhy, "show", str(trace), "--json", str(report)]], 1)
    if sum(kernel["calls"] for kernel in json.loads(report.read_text())["runs"][0]["kernels"]) != launches:
        raise SystemExit(f"cuwhy did not count {launches} launches")
    return cost


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cuwhy", default="build/bin/cuwhy")
    parser.add_argument("--repeats", type=int, default=9, help="of cuwhy; json.load runs once")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        traces = [Path(folder, f"{size}.json") for size in MEGABYTES]
        launches = [write_trace(trace, size) for trace, size in zip(traces, MEGABYTES, strict=True)]
        # The sizes take turns, so that the machine's drift meets both alike.
        rounds = [[show(args.cuwhy, *each) for each in zip(traces, launches, strict=True)] for _ in range(args.repeats)]
        small, large = (sorted(costs)[len(costs) // 2] for costs in zip(*rounds, strict=True))
        # Leaving at once spares Python the time to free what it loaded.
        load = "import json, os, sys; trace = json.load(open(sys.argv[1])); os._exit(0)"
        loads = [measure([[sys.executable, "-c", load, str(trace)]], 1) for trace in traces]
    for size, count, ours, theirs in zip(MEGABYTES, launches, (small, large), loads, strict=True):
        print(f"{size} MB, {count} launches: cuwhy {ours}; json.load {theirs}")
    python = loads[-1]
    speed, memory = python.seconds / large.seconds, large.megabytes / python.megabytes
    growth = large.seconds / small.seconds, large.megabytes / small.megabytes
    results = [
        judged(f"{speed:.1f} times as fast, at least 5", speed >= 5),
        judged(f"{memory:.1%} of the memory, under 25%", memory < 0.25),
        # A tenth is allowed for the noise of the timings.
        judged(f"ten times the size: {growth[0]:.1f} times the time, {growth[1]:.1f} the memory", max(growth) <= 11),
    ]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
