#!/usr/bin/env python3
"""Times whole investigations beside Nsight Systems and Nsight Compute, on the exam's C++ cases.

First cuwhy is graded with --proven: a time counts only for a right answer. Then the peers get both sides of each case:
`nsys profile`, and `ncu --set full` on one launch, of the guilty kernel if the case has one. Reading their output is
not counted. Build the exam first.
"""

import argparse
import json
import shlex
import statistics
import subprocess
import tempfile
import time
import tomllib
from pathlib import Path

EXAM = Path(__file__).resolve().parent.parent / "tests" / "gpu" / "exam"


def seconds_of(words: list[str]) -> float:
    start = time.monotonic()
    subprocess.run(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=False)
    return time.monotonic() - start


def time_peers(command: str, kernel: str) -> tuple[float, float]:
    words = shlex.split(command)
    ncu = ["ncu", "--clock-control", "none", "--set", "full", "--kernel-name", f"regex:{kernel}", "--launch-count", "1"]
    with tempfile.TemporaryDirectory() as folder:
        # An nsys without its importer leaves the raw stream in TMPDIR. Waiting for a symbol server is not counted.
        nsys = ["env", f"TMPDIR={folder}", "DEBUGINFOD_URLS=", "nsys", "profile", "--output", f"{folder}/t"]
        nsys_seconds = seconds_of([*nsys, *words])
        if not any(file.suffix in (".nsys-rep", ".qdstrm") for file in Path(folder).rglob("*")):
            raise SystemExit(f"nsys recorded nothing of {command}")
        ncu_seconds = seconds_of([*ncu, "--export", f"{folder}/kernel", *words])
        if not Path(folder, "kernel.ncu-rep").exists():
            print(f"ncu found no launch of {kernel} in {command}")
        return nsys_seconds, ncu_seconds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="cases; the whole exam when none is named")
    parser.add_argument("--cuwhy", default="build/bin/cuwhy")
    parser.add_argument("--work", type=Path, required=True, help="where the exam was built")
    options = parser.parse_args()
    cases = tomllib.loads((EXAM / "cases" / "cases.toml").read_text())
    exam = [str(EXAM / "exam"), "--work", str(options.work), "--cuwhy", options.cuwhy]
    if subprocess.run([*exam, "grade", "--proven", *options.names], check=False).returncode != 0:
        return 1
    ours, theirs = [], []
    for grade in json.loads((options.work / "grades.json").read_text()):
        name = grade["case"]
        if not (EXAM / "cases" / f"{name}.cu").exists():
            continue
        kernel = cases[name].get("expect", [{}])[0].get("kernel", ".")
        commands = shlex.split(subprocess.check_output([*exam, "commands", name], text=True))
        nsys, ncu = map(sum, zip(*(time_peers(command, kernel) for command in commands), strict=True))
        print(f"{name:22} cuwhy {grade['seconds']:5.1f} s  nsys {nsys:4.1f} s  ncu {ncu:4.1f} s", flush=True)
        ours.append(grade["seconds"])
        theirs.append(nsys + ncu)
    if not ours:
        raise SystemExit("none of these cases is C++")
    cuwhy, peers = statistics.median(ours), statistics.median(theirs)
    print(f"medians of {len(ours)}: cuwhy {cuwhy:.1f} s, peers {peers:.1f} s, ratio {cuwhy / peers:.2f}")
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
