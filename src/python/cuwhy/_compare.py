"""The order of a comparison."""

from __future__ import annotations

import contextlib
import linecache
import os
import tempfile
import threading
import time
from pathlib import Path
from typing import Any, Callable

from . import _engine
from ._arguments import Arguments
from ._code import saving_triton_code
from ._driver import Gpus
from ._result import Result
from ._side import Side, Windows
from ._state import modules_kept
from ._structure import near
from ._work import Round, WorkCheck

# A block is short, so that drift falls on both sides alike, and has enough calls to show which of them are warm-up.
_BLOCK_SECONDS = 0.01
_FEWEST_CALLS, _MOST_CALLS = 5, 40
_WARM_UP_SECONDS = 0.1  # for the GPU's clock to rise

# The engine is asked whether the verdict is settled after 20 pairs of blocks, after 40, and so on.
_FIRST_LOOK, _MOST_PAIRS = 20, 320
_TIME_LIMITS = ((5, 3.0), (3, 20.0))  # with so many pairs, timing ends after so many seconds

_CLOCK_PASS, _DETAIL_PASS = 0, 2

_ONE_AT_A_TIME = threading.RLock()  # the GPU and CUPTI are the whole process's


def compare(before: Callable[..., object], after: Callable[..., object], /, *args: Any, **kwargs: Any) -> Result:
    """Compares before(*args, **kwargs) with after(*args, **kwargs): their results, their times, and the cause.

    Each is called many times, on copies of the arguments, with the given values and with perturbed ones. What they
    return and what they change in place must agree but for rounding. PyTorch, Triton, CuPy, JAX and NumPy are
    understood. An exception in a callable is passed on; `Error` means that cuwhy could not do its part.
    """
    for label, function in (("before", before), ("after", after)):
        if not callable(function):
            raise TypeError(f"{label} must be callable, and is a {type(function).__name__}. Pass f, not f(x)")
    gpus = Gpus()
    with _ONE_AT_A_TIME, contextlib.ExitStack() as stack:
        differ = stack.enter_context(_engine.differ())
        stack.callback(gpus.release)
        gpus.look()
        gpus.wait()
        arguments = Arguments(args, kwargs)
        objects = [*near(before, after), *arguments.shared.values()]
        stack.enter_context(modules_kept(objects))
        sides = [Side("before", before, arguments, gpus, objects), Side("after", after, arguments, gpus, objects)]
        work = WorkCheck(arguments, sides, differ)

        _give_new_objects(arguments, sides)
        for side in reversed(sides):
            side.call(arguments.given, first=True)
        work.check(Round.GIVEN, arguments.given)
        work.check(Round.PERTURBED, arguments.perturbed(0.3))
        calls = _calls_in_a_block(sides)
        facts = _time(sides, calls)
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="cuwhy-compare-")))
        _trace(sides, calls, gpus, folder, facts)
        _give_new_objects(arguments, sides)
        work.check(Round.NEW_OBJECTS, arguments.perturbed(0.8))

        facts["returned"] = work.returned()
        facts["sides"][0]["sources"] = _cell_lines()
        return _engine.explain(facts, folder)


def _give_new_objects(arguments: Arguments, sides: list[Side]) -> None:
    memory = [block.kind.copy(given) for block, given in zip(arguments.blocks, arguments.given)]
    for side in sides:
        side.use(memory)


def _calls_in_a_block(sides: list[Side]) -> int:
    began = ended = time.monotonic()
    while ended - began < _WARM_UP_SECONDS:
        start = ended
        for side in sides:
            side.block(1)
        ended = time.monotonic()
    seconds = (ended - start) / 4
    return max(_FEWEST_CALLS, min(int(_BLOCK_SECONDS / seconds), _MOST_CALLS))


def _time(sides: list[Side], calls: int) -> dict[str, Any]:
    """Returns the facts of a recording, in which the first block stands in for each side's trace."""
    runs: list[list[dict[str, Any]]] = [[], []]
    facts: dict[str, Any] = {"sides": [{"command": side.name, "runs": own} for side, own in zip(sides, runs)]}
    began, look = time.monotonic(), _FIRST_LOOK
    for pairs in range(1, _MOST_PAIRS + 1):
        for index in (0, 1) if pairs % 2 else (1, 0):
            windows: Windows = sides[index].block(calls)
            if pairs == 1:
                runs[index].append({"pass": _DETAIL_PASS, "windows": windows})
            runs[index].append({"pass": _CLOCK_PASS, "windows": windows})
        if any(pairs >= fewest and time.monotonic() - began > seconds for fewest, seconds in _TIME_LIMITS):
            break
        if pairs == look:
            if _engine.settled(facts):
                return facts
            look *= 2
    return {**facts, "bound": "The time limit"}


def _trace(sides: list[Side], calls: int, gpus: Gpus, folder: Path, facts: dict[str, Any]) -> None:
    if not gpus.contexts:
        return
    probe, devices = _engine.probe(), sum(1 << ordinal for ordinal in gpus.contexts)

    def begin(name: str) -> bool:
        (folder / name).mkdir(exist_ok=True)
        return bool(probe.CuwhyBeginTrace(os.fsencode(folder / name), _engine.parts().cupti, devices))

    try:
        # CUPTI 13.0 loses a record each time that it is attached again, so the first log is not used.
        begin("warm-up")
        for side in sides:
            (folder / side.label).mkdir()
            with saving_triton_code(folder / side.label):
                side.block(0)
        for side, own in zip(sides, facts["sides"]):
            if begin(side.label):
                own["runs"][0]["windows"] = side.block(calls)
    finally:
        probe.CuwhyEndTrace()


def _cell_lines() -> list[dict[str, Any]]:
    """The sources that are in no file. A notebook leaves its cells with linecache, and gives them no time."""
    cells = {name: entry[2] for name, entry in list(linecache.cache.items()) if len(entry) == 4 and entry[1] is None}
    return [
        {"file": name, "line": number, "text": text}
        for name, lines in cells.items()
        if not os.path.exists(name)
        for number, text in enumerate(lines, 1)
    ]
