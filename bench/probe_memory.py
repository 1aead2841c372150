#!/usr/bin/env python3
"""Measures the memory that the probe adds to a program, and whether that grows.

The command runs alone and in each pass, without a shell, and must itself be the process that uses CUDA. Its resident
memory is read 20 times a second. Each figure is the most within a fifth of the run, less the most of the run alone.
The logs go to TMPDIR, and take about 170 bytes a launch.
"""

import argparse
import os
import shlex
import subprocess
import tempfile
import time
from pathlib import Path

from overhead import PASSES, probe_environment, watching

PARTS = 5


def resident_megabytes(command: list[str], environment: dict[str, str]) -> list[float]:
    readings = []
    with subprocess.Popen(command, env=os.environ | environment, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            pages = int(Path(f"/proc/{process.pid}/statm").read_text().split()[1])
            readings.append(pages * os.sysconf("SC_PAGE_SIZE") / 1e6)
            time.sleep(0.05)
    if process.returncode != 0:
        raise SystemExit(f"the command ended with status {process.returncode}")
    if len(readings) < 4 * PARTS:
        raise SystemExit("the command must run for a second or more")
    count = len(readings)
    return [max(readings[count * part // PARTS : count * (part + 1) // PARTS]) for part in range(PARTS)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cuwhy", default="build/bin/cuwhy")
    parser.add_argument("--way", action="append", choices=PASSES, help="default: all")
    parser.add_argument("--alone", type=shlex.split, help="a shorter command of the same program, for the run alone")
    parser.add_argument("command", nargs="+", help="after --")
    options = parser.parse_args()
    probe = probe_environment(options.cuwhy)
    alone = max(resident_megabytes(options.alone or options.command, {}))
    print(f"{'alone':9} {alone:7.1f} MB", flush=True)
    for name in options.way or PASSES:
        with tempfile.TemporaryDirectory() as folder:
            watched = resident_megabytes(options.command, watching(name, folder, probe))
            logged = sum(log.stat().st_size for log in Path(folder).glob("*.log"))
        if logged == 0:
            raise SystemExit("the probe was not loaded into the command")
        added = (f"{part - alone:+7.1f}" for part in watched)
        print(f"{name:9}", *added, f"MB, and a log of {logged / 1e6:,.0f} MB", flush=True)


if __name__ == "__main__":
    main()
