#!/usr/bin/env python3
"""Records programs that die, fork, reset the GPU, use 16 threads or profile themselves.

Usage: survival.py CUWHY FOLDER
"""

import importlib.util
import json
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from machine import SKIPPED, has_gpu_and

HERE = Path(__file__).resolve().parent
CUWHY, WORK = sys.argv[1], Path(sys.argv[2]).resolve()
APP = WORK / "app"
ABRUPT, TAKEN = "ended abruptly", "uses CUPTI itself"

# The exit status of `record`, the launches that each trace must hold, and the note that says what it lacks.
PROGRAMS = {
    "whole": (0, {"early": 20, "late": 20}, None),
    "kill": (2, {"early": 20}, ABRUPT),
    "abort": (2, {"early": 20}, ABRUPT),
    "_exit": (0, {"early": 20}, ABRUPT),
    "fork": (0, {"early": 20, "late": 20}, None),
    "reset": (0, {"early": 20, "late": 20}, None),
    "threads": (0, {"early": 20, "late": 320}, None),
    "profile": (0, {"early": 20}, TAKEN),
    "subscribe-first": (0, {}, TAKEN),
    "activity-first": (0, {}, TAKEN),
}
TORCH = {
    "torch-never": (0, {"sin_kernel": 20, "tanh_kernel": 20, "cos_kernel": 20}, None),
    "torch-later": (0, {"sin_kernel": 20}, TAKEN),
    "torch-first": (0, {}, TAKEN),
}


def cuwhy(name, status, verb, *arguments):
    report = WORK / f"{name}.{verb}.json"
    command = [str(word) for word in (CUWHY, verb, "--json", report, *arguments)]
    take = {} if name == "activity-first" else {"CUWHY_TAKE_CUPTI": "1"}  # the program links CUPTI
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | take)
    report.with_suffix(".txt").write_text(done.stdout + done.stderr)
    assert done.returncode == status, f"{verb} exited {done.returncode}: {done.stderr[-600:]}"
    return json.loads(report.read_text())


def notes_of(report):
    return " ".join(note["summary"] for note in report["notes"])


def check_recording(name):
    status, launches, note = {**PROGRAMS, **TORCH}[name]
    command = [sys.executable, HERE / "torch_profiler.py", name.partition("-")[2]] if name in TORCH else [APP, name]
    recording, start = WORK / f"{name}.cuwhy", time.monotonic()
    cuwhy(name, status, "record", "-q", "--runs", 1, "--timeout", 25, "-o", recording, "--", *command)
    shown = cuwhy(name, 0, "show", recording)
    assert shown["runs"] and not shown["findings"], shown["findings"]
    names = {*PROGRAMS["whole"][1], *TORCH["torch-never"][1]}
    for run in shown["runs"]:
        seen = {part: sum(kernel["calls"] for kernel in run["kernels"] if part in kernel["name"]) for part in names}
        assert {part: calls for part, calls in seen.items() if calls} == launches, (seen, notes_of(shown))
    for each in (ABRUPT, TAKEN, "tracing lost", "CUPTI could not"):
        assert (each in notes_of(shown)) == (each == note), notes_of(shown)
    return f"{time.monotonic() - start:.1f} s"


def check_diff(name):
    note = {**PROGRAMS, **TORCH}[name][2]
    files = [WORK / f"{each}.cuwhy" for each in ("torch-never" if name in TORCH else "whole", name)]
    report = cuwhy(name, 0, "diff", *files, "--fail-on", "different-work")
    if note is not None:
        assert report["work"] == "unchecked" and note in notes_of(report), (report["work"], notes_of(report))
        assert "Gone" not in notes_of(report), notes_of(report)
    assert note != ABRUPT or report["verdict"] != "faster"
    assert note != TAKEN or not report["findings"], report["findings"]
    return f"{report['verdict']}, work {report['work']}"


def check_run(name):
    options = ["-q", "--max-runs", 1, "--timeout", 25, "-o", WORK / f"{name}.run.cuwhy"]
    report = cuwhy(name, 2, "run", *options, f"'{APP}' fork", f"'{APP}' {name}")
    assert report["verdict"] == "inconclusive" and not report["findings"], report
    return report["verdict"]


def attempt(check, name):
    try:
        print(f"{name:16} {check.__name__:16} ok: {check(name)}", flush=True)
        return True
    except (AssertionError, KeyError, OSError, ValueError) as error:
        print(f"{name:16} {check.__name__:16} FAILED: {error!r}", flush=True)
        return False


def build(name):
    toolkit = Path(shutil.which("nvcc")).resolve().parent.parent
    command = ["nvcc", "-std=c++17", "-arch=native", HERE / "survival.cu", "-lcupti", "-o", WORK / name]
    for root in (toolkit, toolkit / "extras" / "CUPTI"):
        command += [f"-I{root}/include", f"-L{root}/lib64", f"-L{root}/lib", f"-Xlinker=-rpath={root}/lib64:{root}/lib"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-600:]
    return "built"


def main():
    if not has_gpu_and("nvcc"):
        print("skipped: this needs a GPU and nvcc")
        return SKIPPED
    shutil.rmtree(WORK, ignore_errors=True)
    WORK.mkdir(parents=True)
    torch = list(TORCH) if importlib.util.find_spec("torch") else []
    if not torch:
        print("skipped: PyTorch is missing")
    # No time is checked, so the checks may share the GPU.
    with ThreadPoolExecutor(16) as pool:
        checks = [pool.submit(attempt, check_recording, name) for name in torch]
        built = attempt(build, APP.name)
        checks += [pool.submit(attempt, check_recording, name) for name in PROGRAMS]
        checks += [pool.submit(attempt, check_run, "kill")]
    diffs = [attempt(check_diff, name) for name in [*PROGRAMS, *torch]]
    return int(not all([built, *diffs, *(check.result() for check in checks)]))


if __name__ == "__main__":
    sys.exit(main())
