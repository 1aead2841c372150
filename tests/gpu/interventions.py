#!/usr/bin/env python3
"""Checks that interventions prove what they safely can, and that no start of the program is corrupted."""

import argparse
import json
import shlex
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from machine import SKIPPED, has_gpu_and

HERE = Path(__file__).resolve().parent
BLOCKING, INNOCENT = "CUDA_LAUNCH_BLOCKING", {"CUDA_DEVICE_MAX_CONNECTIONS": 16, "CUDA_CACHE_MAXSIZE": 1 << 29}


@dataclass
class Case:
    cause: str
    proven: bool | None  # None where a part of the cause can be removed
    fragile: bool = True  # it has a careless form
    program: str = ""
    slow: str = "{app} slow {sums}"
    options: tuple[str, ...] = ()
    advised: bool = False  # `run` may put the time down to host code and try nothing, so `advise` gets it too


SETTINGS = " ".join(f"{name}={value}" for name, value in {**INNOCENT, BLOCKING: 1}.items())
CASES = {
    "device-wait": Case("host.sync", True, fragile=False),
    "stream-wait": Case("host.sync", True, fragile=False),
    "read-back": Case("host.sync", False),
    "mapped-memory": Case("host.sync", False),
    "second-thread": Case("host.sync", False, advised=True),
    "pinned-rewritten": Case("host.sync", None),
    "pageable-rewritten": Case("transfer.pageable", True),
    "pageable-remapped": Case("transfer.pageable", None),
    "free-between-streams": Case("host.allocation", True),
    "pinned-allocated": Case("host.allocation", True),
    "variable": Case("environment.variable", True, False, "device-wait", SETTINGS + " {app} fast {sums}"),
    "no-replay": Case("host.sync", False, False, "device-wait", options=("--no-replay",)),
}


def checksum_alone(app, form, file):
    file.unlink(missing_ok=True)
    done = subprocess.run(f"{app} {form} {shlex.quote(str(file))}", shell=True, capture_output=True, text=True)
    assert done.returncode == 0, f"the {form} form exited {done.returncode}: {done.stderr[-300:]}"
    return file.read_text().strip()


def check_evidence(case, report, timed):
    findings = report["findings"] + report["observations"]
    own = [finding for finding in findings if finding["cause"] == case.cause]
    proven = [finding for finding in own if finding["evidence"] == "proven"]
    seen = [(finding["cause"], finding["evidence"]) for finding in findings]
    assert report["work"] != "different", seen
    assert case.proven is not False or not proven, f"proven, though it may not be changed: {seen}"
    assert "--no-replay" not in case.options or not any(finding["experiments"] for finding in findings), seen
    if not timed:
        return seen
    assert report["verdict"] == "slower" and own, (report["verdict"], seen)
    assert not case.proven or (proven and proven[0] is findings[0] and proven[0]["experiments"]), seen
    if case.cause == "environment.variable":
        blamed = {name for name in [BLOCKING, *INNOCENT] for finding in own if name in finding["summary"]}
        assert blamed == {BLOCKING}, blamed
    return seen


def check(options, name):
    case, stem = CASES[name], options.folder / name
    app = shlex.join([str(options.folder / "app"), case.program or name])
    sums, report, recording = (stem.with_suffix(suffix) for suffix in (".sums", ".json", ".cuwhy"))
    right = checksum_alone(app, "fast", sums)
    careless = checksum_alone(app, "careless", sums) if case.fragile else None
    for file in (sums, report, recording):
        file.unlink(missing_ok=True)
    sides = [form.format(app=app, sums=shlex.quote(str(sums))) for form in ("{app} fast {sums}", case.slow)]
    command = [options.cuwhy, "run", *case.options, "-o", recording, "--json", report, *sides]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    stem.with_suffix(".txt").write_text(done.stdout + done.stderr)
    if case.advised:
        advice = stem.with_suffix(".advice.json")
        command = [options.cuwhy, "advise", "-q", "--json", advice, "--", "/bin/sh", "-c", sides[1]]
        subprocess.run(command, stdout=subprocess.DEVNULL, timeout=120, check=True)
        own = [finding for finding in json.loads(advice.read_text())["findings"] if finding["cause"] == case.cause]
        assert own and all(finding["evidence"] != "proven" for finding in own), own
    written = sums.read_text().split()
    assert len(written) >= 2 and set(written) == {right}, f"CORRUPTED: {written}, not {right}"
    assert done.returncode in (0, 1, 4), f"exit {done.returncode}: {(done.stdout + done.stderr)[-600:]}"
    seen = check_evidence(case, json.loads(report.read_text()), timed=options.jobs == 1)
    assert careless != right, "the careless form gives the right checksum, so this case shows nothing"
    return f"{len(written)} starts, {seen}"


def attempt(options, name):
    start = time.monotonic()
    try:
        passed, said = True, f"ok: {check(options, name)}"
    except (AssertionError, KeyError, OSError, ValueError, subprocess.SubprocessError) as error:
        passed, said = False, f"FAILED: {error!r}"
    print(f"{name:22} {time.monotonic() - start:5.1f} s  {said}", flush=True)
    return passed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cuwhy")
    parser.add_argument("folder", type=lambda name: Path(name).resolve(), help="keeps the recordings and reports")
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(CASES)}; all when none is named")
    parser.add_argument("--jobs", type=int, default=1, help="with more than one, only safety is checked, not proof")
    options = parser.parse_intermixed_args()
    if unknown := set(options.names) - set(CASES):
        parser.error(f"no such case: {', '.join(sorted(unknown))}")
    if not has_gpu_and("nvcc"):
        print("skipped: this needs a GPU and nvcc")
        return SKIPPED
    options.folder.mkdir(parents=True, exist_ok=True)
    flags = ["-std=c++17", "-O1", "-g", "-arch=native", f"-I{HERE / 'exam' / 'cases'}"]
    subprocess.run(["nvcc", *flags, HERE / "interventions.cu", "-o", options.folder / "app"], check=True)
    with ThreadPoolExecutor(options.jobs) as pool:
        passed = list(pool.map(lambda name: attempt(options, name), options.names or CASES))
    print(f"{sum(passed)} passed, {passed.count(False)} failed")
    return int(not all(passed))


if __name__ == "__main__":
    sys.exit(main())
