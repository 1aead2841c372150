"""Walks containers, dataclasses, modules and other objects."""

from __future__ import annotations

import collections
import contextlib
import dataclasses
import functools
import types
from typing import Any, Container, Iterator

from ._arrays import is_a, kind_of

SCALARS = (bool, int, float, complex, str, bytes)
SEQUENCES = (list, tuple, collections.deque)
_CODE = (type, types.ModuleType, types.FunctionType, types.BuiltinFunctionType)


def is_module(value: object) -> bool:
    return is_a(value, "torch.nn", "Module")


def is_numbers(value: object) -> bool:
    """Whether it is a list that is compared as one array."""
    return isinstance(value, list) and len(value) > 0 and all(type(item) is float for item in value)


def children(value: Any) -> list[tuple[str, Any]] | None:
    """Each with the text that leads to it. None if it is a leaf."""
    if isinstance(value, (*SCALARS, *_CODE)) or kind_of(value):
        return None
    if isinstance(value, dict):
        return [
            (f"[{key!r}]" if isinstance(key, (*SCALARS, tuple)) else f"[key {index}]", item)
            for index, (key, item) in enumerate(value.items())
        ]
    if isinstance(value, SEQUENCES):
        return [(f"[{index}]", item) for index, item in enumerate(value)]
    if isinstance(value, types.MethodType):
        return [(".__self__", value.__self__)]
    fields = dict(getattr(value, "__dict__", {}))
    for kind in type(value).__mro__:
        for name, slot in vars(kind).items():
            if "__slots__" in vars(kind) and isinstance(slot, types.MemberDescriptorType) and hasattr(value, name):
                fields[name] = getattr(value, name)
    if is_module(value):
        for registry in ("_parameters", "_buffers", "_modules"):
            fields.update(fields.pop(registry))
    return [(f".{name}", item) for name, item in fields.items()] or None


def leaves(
    path: str, value: Any, closed: Container[int] = (), above: tuple[int, ...] = ()
) -> Iterator[tuple[str, Any]]:
    """What a caller sees in it, with their paths. Of a module, that is its parameters and buffers."""
    if value is None or id(value) in closed or id(value) in above:
        return
    if is_module(value):
        parts = [(f".{name}", item) for name, item in (*value.named_parameters(), *value.named_buffers())]
    else:
        found = None if is_numbers(value) else children(value)
        if found is None:
            yield path, value
            return
        parts = found
    for step, item in parts:
        yield from leaves(path + step, item, closed, (*above, id(value)))


class Graph:
    """All that the arguments hold: their arrays, and the objects that are passed on without being copied."""

    def __init__(self, roots: list[tuple[str, Any]]) -> None:
        self.arrays: list[tuple[str, Any]] = []  # each with its shortest path
        objects: dict[int, Any] = {}
        holders = collections.defaultdict(list)
        waiting = collections.deque(roots)
        while waiting:
            path, value = waiting.popleft()
            if value is None or isinstance(value, SCALARS) or id(value) in objects:
                continue
            objects[id(value)] = value
            if kind_of(value):
                self.arrays.append((path, value))
            for step, item in children(value) or ():
                holders[id(item)].append(id(value))
                waiting.append((path + step, item))

        holding = [id(array) for _, array in self.arrays]
        while holding:
            if objects.pop(key := holding.pop(), None) is not None:
                holding += holders[key]
        # Streams, files, kernels and the like cannot be copied, or mean something by their identity.
        self.shared = {
            key: value
            for key, value in objects.items()
            if not (
                isinstance(value, (*SEQUENCES, dict, set, bytearray, types.SimpleNamespace))
                or (dataclasses.is_dataclass(value) and not isinstance(value, type))
                or is_module(value)
            )
        }


def _named_by(value: Any) -> list[Any]:
    if isinstance(value, functools.partial):
        return [value.func, *value.args, *value.keywords.values()]
    if isinstance(value, types.MethodType):
        return [value.__self__, value.__func__]
    if isinstance(value, types.BuiltinMethodType):
        return [value.__self__]
    if not isinstance(value, types.FunctionType):
        return [] if is_module(value) else [item for _, item in children(value) or ()]
    named = [value.__globals__.get(name) for name in value.__code__.co_names]
    for cell in value.__closure__ or ():
        with contextlib.suppress(ValueError):  # it is empty
            named.append(cell.cell_contents)
    return [*named, *(value.__defaults__ or ())]


def near(*callables: object) -> list[Any]:
    """The callables, and the objects that they close over or name, to a few levels."""
    levels, most_in_a_level = 4, 2000
    found = {id(each): each for each in callables}
    level = list(callables)
    for _ in range(levels):
        named = {id(item): item for each in level for item in _named_by(each)[:most_in_a_level]}
        level = [item for key, item in named.items() if key not in found][:most_in_a_level]
        found.update((id(item), item) for item in level)
    return list(found.values())
