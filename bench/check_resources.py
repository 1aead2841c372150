#!/usr/bin/env python3
"""Checks cuwhy's registers, stack and shared memory against `cuobjdump -res-usage`, for each kernel and architecture.

The exit status is 1 if a kernel that cuobjdump lists is missing or differs. cuwhy may find more, because it also reads
fatbins that are stored as plain data: those are counted.
"""

import argparse
import json
import re
import subprocess
import sys
from collections import Counter
from typing import NamedTuple


class Kernel(NamedTuple):
    symbol: str
    arch: str
    registers: int
    stack_bytes: int
    shared_bytes: int


def from_cuwhy(cuwhy: str, path: str) -> Counter[Kernel]:
    kernels = json.loads(subprocess.check_output([cuwhy, "show", path, "--json", "-"]))["kernels"]
    found = (Kernel(*(kernel[field] for field in Kernel._fields)) for kernel in kernels)
    return Counter(kernel._replace(arch=kernel.arch.removesuffix("f")) for kernel in found)


def from_cuobjdump(cuobjdump: str, path: str) -> Counter[Kernel]:
    kernels: Counter[Kernel] = Counter()
    arch = symbol = ""
    for line in subprocess.check_output([cuobjdump, "-res-usage", path], text=True).splitlines():
        if found := re.match(r"arch = (sm_\d+a?)", line):  # it does not always print a family's "f"
            arch = found[1]
        elif found := re.match(r" Function (.*):", line):
            symbol = found[1]
        # Device functions are listed too. Only kernels have the bank of arguments.
        elif found := re.match(r"\s+REG:(\d+) STACK:(\w+) SHARED:(\d+) .*CONSTANT\[0\]", line):
            stack = int(found[2]) if found[2].isdigit() else -1
            kernels[Kernel(symbol, arch, int(found[1]), stack, int(found[3]))] += 1
    return kernels


def check(cuwhy: str, cuobjdump: str, path: str) -> bool:
    ours, theirs = from_cuwhy(cuwhy, path), from_cuobjdump(cuobjdump, path)
    missing = theirs - ours
    archs = len({kernel.arch for kernel in theirs})
    print(
        f"{path}: {(theirs & ours).total():,} of {theirs.total():,} kernels agree in {archs} architectures; "
        f"cuwhy finds {ours.total() - theirs.total():+,} more"
    )
    for kernel in list(missing)[:10]:
        print(f"  cuobjdump: {kernel}\n  cuwhy:     {[k[2:] for k in ours if k[:2] == kernel[:2]] or 'missing'}")
    return bool(theirs) and not missing


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", help="executables, libraries, objects or fatbins")
    parser.add_argument("--cuwhy", default="cuwhy")
    parser.add_argument("--cuobjdump", default="cuobjdump")
    args = parser.parse_args()
    results = [check(args.cuwhy, args.cuobjdump, path) for path in args.files]
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
