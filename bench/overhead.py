#!/usr/bin/env python3
"""Measures what the clock pass adds to a program's own timer.

Each command must print `elapsed_ms N` to standard error, as the programs in tests/gpu do. It is run alone and under
the probe, in alternating order, and the median of the pairs' ratios is reported.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import tempfile


def own_time(command: str, environment: dict[str, str]) -> float:
    done = subprocess.run(command, shell=True, env=os.environ | environment, capture_output=True, text=True, check=True)
    found = re.search(r"elapsed_ms (\S+)", done.stderr)
    if not found:
        raise SystemExit(f"{command} printed no elapsed_ms")
    return float(found[1])


def clock_pass(cuwhy: str, folder: str) -> dict[str, str]:
    checks = json.loads(subprocess.check_output([cuwhy, "doctor", "--json", "-"]))["checks"]
    found = {check["name"]: check["summary"] for check in checks if check["ok"]}
    return {
        "CUDA_INJECTION64_PATH": found["probe"],
        "CUWHY_CUPTI": found["CUPTI"],
        "CUWHY_PASS": "clock",
        "CUWHY_LOG_DIR": folder,
    }


def compare(command: str, cuwhy: str, pairs: int) -> str:
    with tempfile.TemporaryDirectory() as folder:
        environments = [{}, clock_pass(cuwhy, folder)]
        times: list[list[float]] = [[], []]
        for pair in range(pairs):
            for side in (pair % 2, 1 - pair % 2):
                times[side].append(own_time(command, environments[side]))
        if len(os.listdir(folder)) < pairs:
            raise SystemExit(f"the probe was not loaded into {command}")
    added = [100 * (watched / alone - 1) for alone, watched in zip(*times, strict=True)]
    low, middle, high = statistics.quantiles(added)
    return f"{statistics.median(times[0]):8.1f} ms  {middle:+.2f}% (quartiles {low:+.2f} to {high:+.2f})  {command}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commands", nargs="+")
    parser.add_argument("--cuwhy", default="build/bin/cuwhy")
    parser.add_argument("--pairs", type=int, default=10)
    options = parser.parse_args()
    for command in options.commands:
        print(compare(command, options.cuwhy, options.pairs), flush=True)


if __name__ == "__main__":
    main()
