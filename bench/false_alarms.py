#!/usr/bin/env python3
"""Compares each command with itself, in turns, and counts cuwhy's verdicts."""

import argparse
import collections
import itertools
import json
import subprocess


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commands", nargs="+")
    parser.add_argument("--cuwhy", default="build/bin/cuwhy")
    parser.add_argument("--times", type=int, default=40, help="comparisons in all")
    options = parser.parse_args()
    verdicts: collections.Counter[str] = collections.Counter()
    for command in itertools.islice(itertools.cycle(options.commands), options.times):
        run = [options.cuwhy, "run", "--quiet", "--fail-on", "none", "--json", "-", command, command]
        report = json.loads(subprocess.check_output(run))
        verdicts[report["verdict"]] += 1
        pairs = len(report["after"]["spans_ns"])
        print(f"{report['verdict']:15}{report['ratio']['estimate']:.4f}x {pairs:3} pairs", end="  ")
        print(f"work {report['work']:10} {command}", flush=True)
    print(", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common()))


if __name__ == "__main__":
    main()
