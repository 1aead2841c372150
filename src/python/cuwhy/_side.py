"""Calls one of the two callables."""

from __future__ import annotations

import contextlib
import functools
import gc
import random
import sys
import time
from typing import Any, Callable, Dict, List, NamedTuple

from ._arguments import Arguments, Copy, Values
from ._arrays import Jax, kind_of
from ._driver import Gpus
from ._engine import Error
from ._poison import poisoned
from ._state import Preserved
from ._structure import SEQUENCES, leaves

Windows = List[Dict[str, int]]  # the start and end of each call, by the probe's clock


class Outcome(NamedTuple):
    returned: dict[str, Any]  # by path below the result
    changed: dict[str, Any]  # by path in the arguments


def _name_of(function: Any) -> str:
    while isinstance(function, functools.partial):
        function = function.func
    name = getattr(function, "__name__", None)
    return name if isinstance(name, str) else type(function).__name__


class Side:
    def __init__(self, label: str, function: Callable[..., Any], arguments: Arguments, gpus: Gpus, near: list[Any]):
        self.label = label
        self.name = _name_of(function)
        self.draws_random_numbers = False
        self.gives_sequence = False
        self._function = function
        self._arguments = arguments
        self._gpus = gpus
        self._near = near
        self._waits_for_jax = False
        self._seeds = random.Random()

    def use(self, memory: Values) -> None:
        """From now on it gets new objects, in this memory."""
        self.copy = Copy(self._arguments, memory)

    def call(self, values: Values, first: bool = False) -> Outcome:
        """A first call compiles, tunes and fills the pools, and may draw random numbers for that."""
        self.copy.load(values)
        self._gpus.wait()
        with self._preserved() as state, contextlib.nullcontext() if first else poisoned(self._gpus):
            result = self._function(*self.copy.args, **self.copy.kwargs)
            self.gives_sequence = isinstance(result, SEQUENCES)
            returned = dict(leaves("" if self.gives_sequence else "[0]", result))
            for leaf in returned.values():
                if isinstance(kind_of(leaf), Jax):
                    self._waits_for_jax = True
                    leaf.block_until_ready()
            self._gpus.look()
            try:
                self._gpus.wait()
            except Error as error:
                raise Error(f"in the {self.label} callable, {error}") from None
        self.draws_random_numbers = self.draws_random_numbers or (state.drew and not first)
        return Outcome(returned, self.copy.changes(values))

    def block(self, calls: int) -> Windows:
        """Times so many calls, after one more. Each has values that no call has had, so that no cache can help."""
        windows = []
        function, copy, wait, now = self._function, self.copy, self._gpus.wait, time.monotonic_ns
        collects = gc.isenabled()
        with self._preserved():
            try:
                for _ in range(calls + 1):
                    copy.load(self._arguments.perturbed(self._seeds.random()))
                    args, kwargs = copy.args, copy.kwargs
                    wait()
                    gc.disable()
                    start = now()
                    result = function(*args, **kwargs)
                    if self._waits_for_jax:
                        sys.modules["jax"].block_until_ready(result)
                    wait()
                    windows.append({"end": now(), "start": start})
                    del result
                    if collects:
                        gc.enable()
            finally:
                if collects:
                    gc.enable()
        return windows[1:]

    def _preserved(self) -> Preserved:
        return Preserved(self._near, bool(self._gpus.contexts))
