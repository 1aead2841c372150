#!/usr/bin/env python3
"""Measures what each of cuwhy's passes adds to a program's own timer, beside Nsight Systems.

Each command must print `elapsed_ms N` to standard error, and may add other timers to that line as `NAME_ms N`. In each
round it runs once in every way, in an order that rotates. The figure is the median over the rounds of the ratio to
the run alone.
"""

import argparse
import json
import os
import re
import shlex
import statistics
import subprocess
import sys
import tempfile

PASSES = ("clock", "timeline", "detail")


def probe_environment(cuwhy: str) -> dict[str, str]:
    checks = json.loads(subprocess.check_output([cuwhy, "doctor", "--json", "-"]))["checks"]
    found = {check["name"]: check["summary"] for check in checks if check["ok"]}
    return {"CUDA_INJECTION64_PATH": found["probe"], "CUWHY_CUPTI": found["CUPTI"]}


def watching(way: str, folder: str, probe: dict[str, str]) -> dict[str, str]:
    ranges = {"NVTX_INJECTION64_PATH": probe["CUDA_INJECTION64_PATH"]} if way == "detail" else {}
    return probe | ranges | {"CUWHY_PASS": way, "CUWHY_LOG_DIR": folder}


def output_under_nsys(words: list[str], folder: str) -> str:
    """The session is dropped once the timer is printed: a whole nsys run of PyTorch can take two minutes."""
    session = f"overhead{os.getpid()}"
    environment = os.environ | {"TMPDIR": folder}
    profile = ["nsys", "profile", "--session-new", session, "--output", f"{folder}/report"]
    lingering = ["sh", "-c", '"$@" && exec sleep 600', "sh", *words]
    with subprocess.Popen(
        [*profile, *lingering], env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        output = ""
        for line in process.stdout or []:
            output += line
            if "elapsed_ms" in line:
                break
        subprocess.run(["nsys", "shutdown", "--session", session], env=environment, capture_output=True, check=False)
        process.communicate()
    return output


def own_timers(command: str, way: str, probe: dict[str, str]) -> dict[str, float]:
    words = shlex.split(command)
    with tempfile.TemporaryDirectory() as folder:
        if way == "nsys":
            output = output_under_nsys(words, folder)
        else:
            environment = os.environ | (watching(way, folder, probe) if way in PASSES else {})
            output = subprocess.check_output(words, env=environment, stderr=subprocess.STDOUT, text=True)
        if way in PASSES and not os.listdir(folder):
            raise SystemExit(f"{way} recorded nothing of {command}")
    found = re.search(r"elapsed_ms .*", output)
    if not found:
        raise SystemExit(f"{command} printed no elapsed_ms:\n{output}")
    return {name: float(value) for name, value in re.findall(r"(\w+)_ms (\S+)", found[0])}


def print_added(title: str, times: dict[str, list[float]]) -> None:
    print(f"{title}: {statistics.median(times['alone']):.3f} ms alone")
    for way in list(times)[1:]:
        added = [100 * (watched / alone - 1) for alone, watched in zip(times["alone"], times[way], strict=True)]
        low, middle, high = statistics.quantiles(added, method="inclusive")
        print(f"  {way:9}{middle:+7.2f}% (quartiles {low:+.2f} to {high:+.2f})", flush=True)


def compare(command: str, ways: list[str], rounds: int, probe: dict[str, str]) -> None:
    runs: dict[str, list[dict[str, float]]] = {way: [] for way in ["alone", *ways]}
    order = list(runs)
    for _ in range(rounds):
        for way in order:
            runs[way].append(own_timers(command, way, probe))
        print(*(word for way, found in runs.items() for word in (way, *found[-1].values())), file=sys.stderr)
        order.append(order.pop(0))
    for timer in runs["alone"][0]:
        print_added(f"{command}, {timer}", {way: [run[timer] for run in found] for way, found in runs.items()})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commands", nargs="+")
    parser.add_argument("--cuwhy", default="build/bin/cuwhy")
    parser.add_argument("--rounds", type=int, default=10, help="at least 2")
    parser.add_argument("--way", action="append", choices=[*PASSES, "nsys"], help="default: all")
    options = parser.parse_args()
    probe = probe_environment(options.cuwhy)
    for command in options.commands:
        compare(command, options.way or [*PASSES, "nsys"], options.rounds, probe)


if __name__ == "__main__":
    main()
