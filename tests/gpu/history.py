#!/usr/bin/env python3
"""Runs bisect, sweep and check on a real GPU. Usage: history.py CUWHY FOLDER [CHECK...]

CUWHY_OLD_NVCC names the nvcc of CUDA 12.4. Without it, the comparison of toolkits is skipped.
"""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

from machine import SKIPPED, has_gpu_and

CASES = Path(__file__).resolve().parent / "exam" / "cases"
CUWHY, WORK = Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve()
NVCC = "nvcc -O2 -std=c++17 -lineinfo -arch=native"
COMMITS, BROKEN, GUILTY = 32, (15, 16), 21

# The work stays the same when rounds are added: the orbit reaches its fixed point long before.
PROGRAM = """#include "case.cuh"
{mistake}
__global__ void settle(float* state) {{
  float x = state[thread_index()] * 0.5f + 0.25f;
  for (int i = 0; i < {rounds}; ++i) x = 2.f * x * (1.f - x);
  state[thread_index()] = x;
}}

int main() {{
  constexpr unsigned kCount = 1 << 20, kThreads = {threads};
  auto* state = random_array<float>(kCount, 1000, 1e-3f);
  timed(100, [&](int) {{ settle<<<kCount / kThreads, kThreads>>>(state); }});
  std::printf("version {version}\\n");
}}
"""


def run(folder, *command, status=0):
    done = subprocess.run([str(word) for word in command], cwd=folder, capture_output=True, text=True)
    assert done.returncode == status, f"{command[1]} ended with {done.returncode}: {done.stdout}{done.stderr[-600:]}"
    return done.stdout


def cuwhy(folder, *arguments, status=0):
    """The reports stay beside the folder, to be read afterwards."""
    report = folder.with_suffix(".json")
    text = run(folder, CUWHY, *arguments, "-q", "--json", report, status=status)
    folder.with_suffix(".txt").write_text(text)
    return json.loads(report.read_text())


def project(name, *sources):
    folder = WORK / name
    folder.mkdir()
    for source in ("case.cuh", *sources):
        shutil.copy(CASES / source, folder)
    run(folder, "git", "init", "-q")
    return folder


def history(name, planted, commits=COMMITS, guilty=GUILTY):
    folder, hashes = project(name), []
    for number in range(commits):
        values = {"rounds": 10000, "threads": 256, "version": number, **(planted if number >= guilty else {})}
        mistake = "#error does not build" if number in BROKEN else ""
        (folder / "app.cu").write_text(PROGRAM.format(mistake=mistake, **values))
        run(folder, "git", "add", "-A")
        run(folder, "git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid", "commit", "-qm", number)
        hashes.append(run(folder, "git", "rev-parse", "HEAD").strip())
    return folder, hashes


def bisect(name, planted, status):
    folder, hashes = history(name, planted)
    commands = ["--build", f"{NVCC} app.cu -o app", "--run", "./app"]
    report = cuwhy(folder, "bisect", hashes[0], "HEAD", *commands, status=status)
    assert report["commit"] == hashes[GUILTY], report["search"]["path"]
    assert any(probe["outcome"] == "skipped" for probe in report["search"]["path"]), "no broken build was met"
    return report


def check_regression(name):
    report = bisect(name, {"rounds": 11000}, 1)
    assert 1.07 < report["ratio"]["estimate"] < 1.13, report["ratio"]
    assert len(report["steps"]) == 1, report["steps"]
    return f"{report['ratio']['estimate']:.3f}x, {len(report['search']['path'])} candidates"


def check_failure(name):
    finding = bisect(name, {"threads": 2048}, 3)["findings"][0]
    assert finding["cause"] == "work.failed-launch", finding
    return finding["summary"]


def check_gate(name):
    folder, hashes = history(name, {"rounds": 11000}, commits=3, guilty=1)
    commands = ["--build", f"{NVCC} app.cu -o app", "--run", "./app"]
    assert cuwhy(folder, "check", "--base", hashes[1], *commands)["verdict"] == "same"
    return f"{cuwhy(folder, 'check', '--base', hashes[0], *commands, status=1)['ratio']['estimate']:.3f}x"


def describe(steps):
    return "; ".join(f"{step['from']:g} to {step['to']:g}: {step['ratio']:.2f}x, {step['cause']}" for step in steps)


def check_registers(name):
    folder = project(name, "register-cap.cu")
    build = f"{NVCC} -maxrregcount={{R}} register-cap.cu -o app"
    report = cuwhy(folder, "sweep", "--vary", "R=255,240,192,128,40", "--build", build, "--run", "./app")
    steps = report["curves"][0]["steps"]
    assert any(step["cause"] == "code.local-memory" and step["ratio"] < 1 for step in steps), steps
    capped = report["variants"][-1]["report"]
    assert capped["verdict"] == "slower" and capped["findings"][0]["cause"] == "code.local-memory", capped["findings"]
    return describe(steps)


def check_waves(name):
    """The program launches one block for each multiprocessor, and N more."""
    folder = project(name, "wave-tail.cu")
    run(folder, *NVCC.split(), "wave-tail.cu", "-o", "app")
    report = cuwhy(folder, "sweep", "--vary", "N=-8..8:4", "--run", "./app {N}", "--counters")
    steps = report["curves"][0]["steps"]
    assert [(step["from"], step["to"], step["cause"]) for step in steps] == [(0, 4, "launch.waves")], steps
    traffic = [variant["traffic"] for variant in report["variants"]]
    if not all(traffic):
        assert any("may not read" in note["summary"] for note in report["notes"]), report["notes"]
        return describe(steps) + "; no permission for counters"
    assert all(each["measured_bytes"] == each["ideal_bytes"] > 0 for each in traffic), traffic
    return describe(steps) + "; traffic is ideal"


def check_toolkits(name):
    old = os.environ.get("CUWHY_OLD_NVCC")
    if not old:
        return "skipped: CUWHY_OLD_NVCC is not set"
    folder = project(name, "register-cap.cu")
    build = NVCC.replace("nvcc", "{NVCC}") + " register-cap.cu -o app"
    report = cuwhy(folder, "sweep", "--vary", f"NVCC={Path(old).absolute()},nvcc", "--build", build, "--run", "./app")
    compared = report["variants"][1]["report"]
    assert report["variants"][1]["same_as"] is None, "both builds are the same"
    assert compared["work"] == "same" and compared["verdict"] != "inconclusive", compared["work_summary"]
    return f"{compared['verdict']}, {compared['ratio']['estimate']:.3f}x"


CHECKS = {
    "regression": check_regression,
    "failure": check_failure,
    "gate": check_gate,
    "registers": check_registers,
    "waves": check_waves,
    "toolkits": check_toolkits,
}


def attempt(name):
    start = time.monotonic()
    try:
        result = CHECKS[name](name)
    except AssertionError as error:
        print(f"{name:12} FAILED: {error}", flush=True)
        return False
    print(f"{name:12} ok in {time.monotonic() - start:.0f} s: {result}", flush=True)
    return True


def main():
    if not has_gpu_and("nvcc", "git"):
        print("skipped: this needs a GPU, nvcc and git")
        return SKIPPED
    WORK.mkdir(parents=True, exist_ok=True)
    names = sys.argv[3:] or list(CHECKS)
    for name in [*(name for name in names if name in CHECKS), "cache"]:
        shutil.rmtree(WORK / name, ignore_errors=True)
    os.environ["XDG_CACHE_HOME"] = str(WORK / "cache")
    results = [attempt(name) for name in names]
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
