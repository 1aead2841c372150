#!/usr/bin/env python3
"""Times `cuwhy diff` on libraries, beside cuobjdump on the same files.

  --releases OLD NEW  against `cuobjdump -res-usage` on both, for all architectures and for one
  --library FILE      against `cuobjdump -sass` on it and on a copy with a few kernels changed, for one architecture

The exit status is 1 if a target is missed, or if cuwhy does not name exactly the changed kernels. Times are medians
with a warm page cache, but the slow dump runs once. Peak memory is that of the largest process.
"""

import argparse
import ctypes
import json
import mmap
import os
import shutil
import statistics
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

FATBIN = b"\x50\xed\x55\xba\x01\x00\x10\x00"
CUBIN, LZ4, ZSTD = 2, 0x2000, 0x8000
PACKED_SIZE_FIELD = 16
NOP = bytes.fromhex("18790000000000000000000000c00f00")  # from sm_70 on
VERDICT_STATUSES = {0, 1, 4}  # same, slower, inconclusive


class Entry(NamedTuple):
    header: int
    start: int
    room: int
    packed_size: int
    flags: int
    size: int


class Cost(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


def cubins(data: mmap.mmap, sm: int) -> Iterator[Entry]:
    at = 0
    while (at := data.find(FATBIN, at)) >= 0:
        end = at + 16 + struct.unpack_from("<Q", data, at + 8)[0]
        at += 16
        while at < end <= len(data):
            kind, header_size, room, packed, entry_sm, flags, size = struct.unpack_from("<H2xIQI8xI8xQ8xQ", data, at)
            if header_size < 64:
                break
            if kind == CUBIN and entry_sm == sm:
                yield Entry(at, at + header_size, room, packed, flags, size)
            at += header_size + room


def unpack(data: mmap.mmap, entry: Entry) -> bytes:
    stored = data[entry.start : entry.start + entry.room]
    out = ctypes.create_string_buffer(entry.size)
    if entry.flags & ZSTD:
        ctypes.CDLL("libzstd.so.1").ZSTD_decompress(out, entry.size, stored, entry.packed_size)
    elif entry.flags & LZ4:
        ctypes.CDLL("liblz4.so.1").LZ4_decompress_safe(stored, out, entry.packed_size, entry.size)
    else:
        return stored
    return out.raw


def repack(data: mmap.mmap, entry: Entry, cubin: bytes) -> bool:
    """Puts the cubin in the old one's place, if it fits. The highest levels of compression make that likely."""
    if entry.flags & (ZSTD | LZ4):
        out = ctypes.create_string_buffer(entry.room)
        if entry.flags & ZSTD:
            size = ctypes.CDLL("libzstd.so.1").ZSTD_compress(out, entry.room, cubin, len(cubin), 19)
        else:
            size = ctypes.CDLL("liblz4.so.1").LZ4_compress_HC(cubin, out, len(cubin), entry.room, 12)
        if size <= 0:
            return False
        struct.pack_into("<I", data, entry.header + PACKED_SIZE_FIELD, size)
        cubin = out.raw[:size].ljust(entry.room, b"\0")
    data[entry.start : entry.start + entry.room] = cubin
    return True


def first_kernel(cubin: bytes) -> tuple[str, int] | None:
    """Its symbol, and the offset of its code."""
    symtab, function, is_entry = 2, 2, 0x10
    table, count = struct.unpack_from("<Q12xH", cubin, 0x28)
    sections = list(struct.iter_unpack("<4xI16xQQI20x", cubin[table : table + 64 * count]))
    for kind, start, size, link in sections:
        if kind != symtab:
            continue
        for name, info, other, section in struct.iter_unpack("<IBBH16x", cubin[start : start + size]):
            if info & 0xF == function and other & is_entry and section != 0:
                at = sections[link][1] + name
                return cubin[at : cubin.index(0, at)].decode(), sections[section][1]
    return None


def change_kernels(library: str, copy: str, sm: int, count: int) -> set[str]:
    """Writes a copy in which kernels from different cubins start with a NOP, and returns their symbols."""
    shutil.copyfile(library, copy)
    changed: set[str] = set()
    with open(copy, "r+b") as file, mmap.mmap(file.fileno(), 0) as data:
        entries = list(cubins(data, sm))
        stride = max(1, len(entries) // count)
        for entry in (entry for first in range(stride) for entry in entries[first::stride]):
            cubin = unpack(data, entry)
            if (kernel := first_kernel(cubin)) is None:
                continue
            symbol, at = kernel
            if repack(data, entry, cubin[:at] + NOP + cubin[at + len(NOP) :]):
                changed.add(symbol)
            if len(changed) == count:
                break
    return changed


def named_as_changed(report: str) -> set[str]:
    rows = json.loads(Path(report).read_text())["kernels"]
    return {(row["before"] or row["after"])["symbol"] for row in rows if row["code"] != "identical"}


def measure(commands: list[list[str]], repeats: int) -> Cost:
    times, peak = [], 0
    for _ in range(repeats):
        start = time.perf_counter()
        for command in commands:
            with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
                _, status, usage = os.wait4(process.pid, 0)
                process.returncode = os.waitstatus_to_exitcode(status)
            if process.returncode not in (VERDICT_STATUSES if command[1] == "diff" else {0}):
                raise SystemExit(f"{' '.join(command)} ended with status {process.returncode}")
            peak = max(peak, usage.ru_maxrss)
        times.append(time.perf_counter() - start)
    return Cost(statistics.median(times), peak * 1024 / 1e6)


def judged(text: str, met: bool) -> bool:
    print(f"  {text}: {'met' if met else 'MISSED'}", flush=True)
    return met


def bench_releases(args: argparse.Namespace, arch: str | None) -> bool:
    ours = [args.cuwhy, "diff", *args.releases, *(["--arch", arch] if arch else [])]
    theirs = [[args.cuobjdump, "-res-usage", *(["-arch", arch] if arch else []), path] for path in args.releases]
    cuwhy, cuobjdump = measure([ours], args.repeats), measure(theirs, args.repeats)
    print(f"Two releases, {arch or 'all architectures'}\n  cuwhy diff: {cuwhy}\n  cuobjdump -res-usage: {cuobjdump}")
    ratio = cuwhy.seconds / cuobjdump.seconds
    return judged(f"{ratio:.2f} times cuobjdump's time, target under 3", ratio < 3)


def bench_copy(args: argparse.Namespace) -> bool:
    # A child's peak memory starts from its parent's, so all that needs memory is done in another process.
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1) as worker:
        copy, report = f"{folder}/{Path(args.library).name}", f"{folder}/report.json"
        sm = int(args.arch.removeprefix("sm_").rstrip("af"))
        changed = worker.submit(change_kernels, args.library, copy, sm, args.kernels).result()
        if not changed:
            raise SystemExit(f"{args.library} has no kernel for {args.arch} that could be changed")
        command = [args.cuwhy, "diff", args.library, copy, "--arch", args.arch]
        measure([[*command, "--json", report]], 1)
        named = worker.submit(named_as_changed, report).result()
        cuwhy = measure([command], args.repeats)
        print(f"A copy with {len(changed)} kernels changed, {args.arch}\n  cuwhy diff: {cuwhy}")
        for symbol in sorted(named ^ changed)[:10]:
            print(f"  {'not named' if symbol in changed else 'named wrongly'}: {symbol}")
        results = [judged("names exactly those", named == changed), judged("under 500 MB", cuwhy.megabytes < 500)]
        if not args.no_dump:
            cuobjdump = measure([[args.cuobjdump, "-sass", "-arch", args.arch, f] for f in (args.library, copy)], 1)
            print(f"  cuobjdump -sass: {cuobjdump}")
            ratio = cuobjdump.seconds / cuwhy.seconds
            results.append(judged(f"{ratio:.0f} times faster, target 100", ratio >= 100))
    return all(results)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--releases", nargs=2, metavar=("OLD", "NEW"))
    parser.add_argument("--library", metavar="FILE")
    parser.add_argument("--arch", default="sm_90", help="sm_70 or newer")
    parser.add_argument("--kernels", type=int, default=3, help="how many to change")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--no-dump", action="store_true", help="leave out `cuobjdump -sass`, which takes minutes")
    parser.add_argument("--cuwhy", default="cuwhy")
    parser.add_argument("--cuobjdump", default="cuobjdump", help="it needs nvdisasm in PATH")
    args = parser.parse_args()
    if not args.releases and not args.library:
        parser.error("give --releases, --library or both")
    print(f"{len(os.sched_getaffinity(0))} cores")
    results = [bench_releases(args, arch) for arch in (None, args.arch)] if args.releases else []
    if args.library:
        results.append(bench_copy(args))
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
