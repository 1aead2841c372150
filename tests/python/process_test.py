"""Times, causes, the result, and what is left of a comparison in the caller's process."""

import ctypes
import functools
import gc
import html
import json
import linecache
import os
import pickle
import re
import shutil
import subprocess
import sys
import tempfile
import traceback
import types
from pathlib import Path

import cuwhy
import numpy as np
import pytest
import standin

X = np.random.default_rng(0).standard_normal(64)


def launching(script):
    def call(x):
        standin.run(script)
        return x + 1

    return call


def test_the_result_is_the_report():
    result = cuwhy.compare(
        launching("launch=scale,us=2000"), launching("launch=scale,us=2000 launch=reduce,us=8000"), X
    )
    assert (result.verdict, result.work, result.ok, bool(result)) == ("slower", "same", False, False), result
    assert (result.findings[0].cause, result.findings[0].kernel[:6]) == ("launch.count", "reduce"), result
    assert (result.after.command, result.after.devices) == ("call", ["Stand-in GPU"])
    assert (
        result.ratio.estimate == json.loads(json.dumps(result.json))["ratio"]["estimate"] == result.step.ratio.estimate
    )
    assert pickle.loads(pickle.dumps(result)).findings == result.findings
    assert str(result).startswith("SLOWER")
    framed = html.unescape(re.fullmatch('<iframe [^>]*srcdoc="([^"]*)"[^>]*></iframe>', result._repr_html_())[1])
    assert framed.count('<base href="about:srcdoc">') == 1 and re.sub("<base [^>]*>", "", framed) == result.html


def test_different_work_takes_the_change_of_its_kernels():
    result = cuwhy.compare(launching("launch=scale,us=9000"), lambda x: launching("launch=reduce")(x * 2), X)
    first = result.findings[0]
    assert (first.cause, first.kernel[:6]) == ("work.output-differs", "reduce") and first.share > 0.5, result


@pytest.mark.parametrize(("name", "text"), [("<cell 3>", "run(b'launch=reduce,us=8000')"), ("<string>", None)])
def test_names_the_line_of_code_that_is_in_no_file(name, text, monkeypatch, tmp_path):
    package = tmp_path / "site-packages"  # so that its own lines are no place to look
    package.mkdir()
    steps = shutil.copy(Path(os.environ["LD_LIBRARY_PATH"], "libstandin_steps.so"), package)
    scope = {"run": ctypes.CDLL(steps).standin_run}
    cell = (
        "def f(x, more):\n    run(b'launch=scale')\n    if more:\n        run(b'launch=reduce,us=8000')\n    return x\n"
    )
    if text:
        monkeypatch.setitem(linecache.cache, name, (len(cell), None, cell.splitlines(True), name))
    exec(compile(cell, name, "exec"), scope)
    result = cuwhy.compare(functools.partial(scope["f"], more=False), functools.partial(scope["f"], more=True), X)
    place = result.findings[0].locations[0]
    assert (place.file, place.line, place.text) == (name, 4, text), result


def test_compares_the_code_of_tritons_kernels(monkeypatch):
    class CompiledKernel:
        def __init__(self, build):
            self.kernel = Path(os.environ["CUWHY_SOLVER_BUILDS"], build).read_bytes()

        def launch_metadata(self):
            pass

    def side(build, microseconds):
        kernel, launch = CompiledKernel(build), launching(f"driver_launch=scale,symbol=solve,us={microseconds}")
        return lambda x: kernel.launch_metadata() or launch(x)

    method = CompiledKernel.launch_metadata
    monkeypatch.setitem(sys.modules, "triton.compiler.compiler", types.SimpleNamespace(CompiledKernel=CompiledKernel))
    result = cuwhy.compare(side("old.cubin", 1000), side("new.cubin", 9000), X)
    assert ([row.code for row in result.kernels], result.findings[0].cause[:5]) == (["changed"], "code."), result
    assert CompiledKernel.launch_metadata is method


def test_work_on_another_stream_or_gpu_counts():
    result = cuwhy.compare(
        launching("launch=scale,us=500"), launching("device=1 launch=scale,us=9000,stream=7 device=0"), X
    )
    assert result.verdict == "slower" and result.step.after_ns >= 9_000_000, result


def test_a_cache_by_content_gains_nothing():
    seen = set()

    def cached(x):
        if x.tobytes() not in seen:
            standin.run("launch=scale,us=3000")
        seen.add(x.tobytes())
        return x + 1

    result = cuwhy.compare(launching("launch=scale,us=15000"), cached, X)
    assert result.ok and result.verdict == "faster" and result.step.after_ns >= 3_000_000, result


def test_a_side_that_leaves_the_gpu_idle_is_unchecked_without_arguments(hasty):
    result = cuwhy.compare(lambda: launching("launch=scale")(X), lambda: X + 1)
    assert result.work == "unchecked", result


def test_leaves_nothing_behind_and_traces_each_time(hasty, monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    environment = dict(os.environ)
    for _ in range(3):
        result = cuwhy.compare(launching("launch=scale"), launching("launch=scale,n=2 launch=reduce"), X)
        calls = {
            (side, row[side].name[:5]): row[side].calls
            for row in result.kernels
            for side in ("before", "after")
            if row[side]
        }
        assert calls == {("before", "scale"): 5, ("after", "scale"): 10, ("after", "reduc"): 5}
    assert dict(os.environ) == environment and not list(tmp_path.iterdir()) and gc.isenabled()
    with pytest.raises(ChildProcessError):
        os.waitpid(-1, os.WNOHANG)


def test_a_record_that_cupti_loses_on_attaching_again_costs_no_finding(monkeypatch):
    monkeypatch.setenv("STANDIN_LOSE_AFTER_FINALIZE", "1")
    for _ in range(2):
        result = cuwhy.compare(launching("launch=scale"), launching("launch=scale launch=reduce,us=4000"), X)
        assert (result.findings[0].cause, result.findings[0].evidence) == ("launch.count", "measured"), result


def test_says_less_while_a_profiler_holds_cupti(hasty):
    pair = launching("launch=scale"), launching("launch=scale,us=5000")
    assert cuwhy.compare(*pair, X).kernels
    cupti, subscriber = ctypes.CDLL("libcupti.so.13"), ctypes.c_void_p()
    callback = ctypes.CFUNCTYPE(None)(lambda: None)
    assert cupti.cuptiSubscribe(ctypes.byref(subscriber), callback, None) == 0
    try:
        result = cuwhy.compare(*pair, X)
        assert cupti.cuptiSubscribe(ctypes.byref(subscriber), callback, None) != 0
    finally:
        cupti.cuptiFinalize()
    assert (result.work, result.findings, result.kernels) == ("same", [], []) and result.step.after_ns >= 5_000_000
    assert cuwhy.compare(*pair, X).kernels


@pytest.mark.parametrize("good_calls", [0, 10, 27])  # in the first call, while timed, and while traced
def test_an_exception_comes_back_with_its_traceback(hasty, good_calls):
    calls = iter(range(100))

    def failing(x):
        if next(calls) == good_calls:
            raise KeyError("mine")
        return x + 1

    with pytest.raises(KeyError, match="mine") as caught:
        cuwhy.compare(launching("launch=scale"), failing, X)
    assert traceback.extract_tb(caught.tb)[-1].name == "failing" and gc.isenabled()
    assert cuwhy.compare(launching("launch=scale"), launching("launch=scale"), X).kernels


def test_refuses_what_is_not_callable():
    with pytest.raises(TypeError, match="after must be callable"):
        cuwhy.compare(np.tanh, np.tanh(X), X)


def in_new_process(code, **variables):
    command = [sys.executable, "-B", "-c", f"import cuwhy, sys\n{code}"]
    return subprocess.run(command, env={**os.environ, **variables}, capture_output=True, text=True)


def test_needs_no_numpy_no_driver_and_no_cupti():
    code = """
cuwhy._compare._MOST_PAIRS = 3
result = cuwhy.compare(lambda n: run() or [n / 2], lambda n: run() or [n / 3], 5)
print(result.work, result.kernels, "numpy" in sys.modules)
"""
    alone = in_new_process("run = lambda: None" + code, LD_LIBRARY_PATH="")
    blind = in_new_process("import standin\nrun = lambda: standin.run('launch=scale')" + code, CUWHY_CUPTI="/absent")
    assert alone.stdout == blind.stdout == "different [] False\n", alone.stderr + blind.stderr


def test_a_kernels_fault_is_an_error_that_names_the_side():
    done = in_new_process("import standin\ncuwhy.compare(lambda: 1, lambda: standin.run('launch=scale,fault'))")
    last = done.stderr.splitlines()[-1]
    assert "Error: in the after callable" in last and "ILLEGAL_ADDRESS" in last, done.stderr
