"""Copies of the caller's arguments, which can be refilled with other values.

Arrays that overlap lie in one block of memory, which is copied and perturbed as a whole. So the copies keep their
strides, offsets and aliases, and both sides see the same bytes.
"""

from __future__ import annotations

import copy
import dataclasses
from typing import Any, Hashable, List

from ._arrays import Kind, Torch, is_a, kind_of, type_of
from ._engine import Error
from ._perturb import FLOAT_TYPES, Way, moved, way_for
from ._structure import SCALARS, Graph, is_numbers, leaves

Values = List[Any]  # the memory of each block

_ALIGNMENT = 16  # that vector loads need
_GOLDEN_RATIO = 0.6180339887


@dataclasses.dataclass
class Block:
    kind: Kind
    start: int
    end: int
    arrays: list[tuple[str, Any]]
    way: Way = Way.NONE

    @property
    def first(self) -> Any:
        return self.arrays[0][1]


def _blocks_of(arrays: list[tuple[str, Any]]) -> list[Block]:
    allocations: dict[Hashable, list[Block]] = {}
    for path, array in arrays:
        kind = kind_of(array)
        if kind and kind.is_plain(array):
            key, start, end = kind.place(array)
            allocations.setdefault((kind, key), []).append(Block(kind, start, end, [(path, array)]))
    blocks: list[Block] = []
    for parts in allocations.values():
        last = None
        for part in sorted(parts, key=lambda each: each.start):
            if last and part.start < last.end and part.start < part.end:
                last.end = max(last.end, part.end)
                last.arrays += part.arrays
            elif part.start < part.end:
                blocks.append(last := part)
            else:
                blocks.append(part)
    for block in blocks:
        block.start -= block.start % _ALIGNMENT if block.start < block.end else 0
        if block.start < block.end and len({array.dtype for _, array in block.arrays}) == 1:
            item = block.first.dtype.itemsize
            if (block.end - block.start) % item == 0 and all(each % item == 0 for each in _byte_strides(block)):
                block.way = way_for(block.kind, block.first)
    return blocks


def _byte_strides(block: Block) -> list[int]:
    """A field of a NumPy record need not lie at multiples of its size."""
    return [stride for _, array in block.arrays for stride in getattr(array, "strides", ())]


class Arguments:
    """The caller's, which are only read."""

    def __init__(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.args, self.kwargs = args, kwargs
        graph = Graph(_roots(args, kwargs))
        self.blocks = _blocks_of(graph.arrays)
        self.shared = graph.shared
        self.unwatched = {path: array for path, array in graph.arrays if not _is_plain(array)}
        self.given: Values = [block.kind.memory(block.first, block.start, block.end) for block in self.blocks]
        types = {type_of(block.first) for block in self.blocks if block.way is not Way.NONE}
        self.narrowest = min(types, key=lambda name: FLOAT_TYPES[name][0], default="")

    def perturbed(self, seed: float) -> Values:
        return self._moved(self.given, seed, None)

    def nudged(self, values: Values, seed: float) -> Values:
        return self._moved(values, seed, Way.LAST_PLACE)

    def _moved(self, values: Values, seed: float, way: Way | None) -> Values:
        return [
            memory
            if block.way is Way.NONE
            else moved(block.kind, way or block.way, memory, block.first, (seed + index * _GOLDEN_RATIO) % 1)
            for index, (block, memory) in enumerate(zip(self.blocks, values))
        ]

    def are_given(self, values: Values) -> bool:
        return all(new is old or block.kind.same(new, old) for block, new, old in zip(self.blocks, values, self.given))

    def arrays_in(self, values: Values) -> dict[str, Any]:
        return {
            path: block.kind.view(memory, block.start, array)
            for block, memory in zip(self.blocks, values)
            for path, array in block.arrays
        }


def _is_plain(array: Any) -> bool:
    kind = kind_of(array)
    return kind is not None and kind.is_plain(array)


def _roots(args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[tuple[str, Any]]:
    return [*((f"args[{index}]", value) for index, value in enumerate(args)), *kwargs.items()]


class Copy:
    """One side's objects. The sides share `memory`, so that where it lies favours neither."""

    def __init__(self, arguments: Arguments, memory: Values) -> None:
        self._arguments = arguments
        self._memory = memory
        self._is_new = True
        self._changes_objects = any(not block.kind.mutable for block in arguments.blocks)

    def load(self, values: Values) -> None:
        for index, (block, source) in enumerate(zip(self._arguments.blocks, values)):
            self._memory[index] = block.kind.assign(self._memory[index], source)
        if self._is_new or self._changes_objects:
            self._make_objects()
        for view, given in self._gradients:
            view.grad = None if given is None else given.clone()

    def _make_objects(self) -> None:
        arguments = self._arguments
        self._views = arguments.arrays_in(self._memory)
        known = dict(arguments.shared)
        self._gradients = []
        for block in arguments.blocks:
            for path, array in block.arrays:
                known[id(array)] = self._views[path]
                if isinstance(block.kind, Torch):
                    self._gradients.append((self._views[path], array.grad if array.is_leaf else None))
                    if not array.is_leaf:
                        known[id(array)] = block.kind.as_intermediate(self._views[path])
                        self._changes_objects = True
        try:
            self.args, self.kwargs = copy.deepcopy((arguments.args, arguments.kwargs), known)
        except Exception as error:
            raise Error(
                f"an argument cannot be copied: {error}. Bind it to both callables with functools.partial"
            ) from error
        if self._is_new:
            self._find_escapes(known)
        self._layouts = {path: _layout(view) for path, view in self._views.items()}
        self.at_first = {path: list(leaf) if is_numbers(leaf) else leaf for path, leaf in self._leaves().items()}
        self._is_new = False

    def _find_escapes(self, copies: dict[int, Any]) -> None:
        """An object may copy its arrays by itself, as a TorchScript module does."""
        held = {id(array) for _, array in Graph(_roots(self.args, self.kwargs)).arrays}
        for block in self._arguments.blocks:
            self._arguments.unwatched.update(each for each in block.arrays if id(copies[id(each[1])]) not in held)

    def _leaves(self) -> dict[str, Any]:
        closed = {key for key, value in self._arguments.shared.items() if not is_a(value, "numpy", "generic")}
        return {path: leaf for root in _roots(self.args, self.kwargs) for path, leaf in leaves(*root, closed)}

    def changes(self, values: Values) -> dict[str, Any]:
        """What a call has changed since load(values), by path. None stands for what it took away."""
        changed = {}
        for block, memory, loaded in zip(self._arguments.blocks, self._memory, values):
            if block.kind.mutable and not block.kind.same(memory[: len(loaded)], loaded):
                changed.update({path: self._views[path] for path, _ in block.arrays})
        replaced = {path: view for path, view in self._views.items() if _layout(view) != self._layouts[path]}
        now = self._leaves()
        for path in {**self.at_first, **now}:
            old, new = self.at_first.get(path), now.get(path)
            if new is not old and not (isinstance(new, (*SCALARS, list)) and type(new) is type(old) and new == old):
                replaced[path] = new
        self._changes_objects = self._changes_objects or bool(replaced)
        for path, view in self._views.items():
            if getattr(view, "grad", None) is not None:
                changed[f"{path}.grad"] = view.grad
        return {**changed, **replaced}


def _layout(array: Any) -> Hashable:
    kind = kind_of(array)
    return kind.layout(array) if kind else None
