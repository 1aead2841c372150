"""Measures how the sides' results differ, and how far rounding moves each. The engine judges that.

src/model/stretch.h and src/model/callables.h describe what is handed to it.
"""

from __future__ import annotations

import array
import enum
import math
import sys
import zlib
from typing import Any, Dict, NamedTuple

from ._arguments import Arguments, Values
from ._arrays import Kind, is_a, kind_of, type_of
from ._engine import Differ
from ._perturb import FLOAT_TYPES
from ._side import Side
from ._structure import is_numbers

MOST_BYTES = 2 << 30  # of one call's results. The host holds them about six times
_MANY_RESULTS = 1024
_PARTS = {"c64": "f32", "c128": "f64"}


class Round(enum.IntEnum):
    GIVEN = 0
    PERTURBED = 1
    NEW_OBJECTS = 2


class Snapshot(NamedTuple):
    """A result on the host, where no later call can change it."""

    type: str = ""  # empty if the side does not give it
    sizes: tuple[int, ...] = ()
    data: bytes = b""
    refusal: str = ""
    all_nan: bool = False

    @property
    def read_as(self) -> str:
        return "f16" if self.type == "fp8" else _PARTS.get(self.type, self.type) if self.type in FLOAT_TYPES else "none"

    def matches(self, other: Snapshot) -> bool:
        return (self.type, self.sizes) == (other.type, other.sizes) and not (self.refusal or other.refusal)


Snapshots = Dict[str, Snapshot]


def _all_nan(kind: Kind, _: None, values: Any) -> Any:
    return (values != values).all()


def _snapshot(value: Any, room: int) -> Snapshot:
    if is_a(value, "numpy", "generic") and not isinstance(value, (str, bytes)):
        value = sys.modules["numpy"].asarray(value)
    if is_a(value, "torch", "Tensor") and value.is_sparse:
        value = value.to_dense()
    kind = kind_of(value)
    if value is None:
        return Snapshot()
    if kind and kind.is_plain(value):
        name, sizes = type_of(value), tuple(value.shape)
        if math.prod(sizes) * value.dtype.itemsize > room:
            return Snapshot(name, sizes, refusal=f"a call's results take more than {MOST_BYTES >> 30} GiB")
        if 0 in sizes:
            return Snapshot(name, sizes)
        value = kind.cast(value, kind.xp.float16) if name == "fp8" else value
        all_nan = name in FLOAT_TYPES and bool(kind.compute(_all_nan, None, value))
        return Snapshot(name, sizes, kind.contents(value), all_nan=all_nan)
    if isinstance(value, float):
        return Snapshot("f64", (), array.array("d", [value]).tobytes(), all_nan=math.isnan(value))
    if isinstance(value, complex):
        return Snapshot("c128", (), array.array("d", [value.real, value.imag]).tobytes())
    if is_numbers(value):
        return Snapshot("f64", (len(value),), array.array("d", value).tobytes())
    if isinstance(value, (int, str, bytes)) or is_a(value, "torch", "dtype") or is_a(value, "torch", "device"):
        return Snapshot(type(value).__name__, (), zlib.crc32(ascii(value).encode()).to_bytes(4, "little"))
    return Snapshot("object", refusal=f"cuwhy cannot read a {type(value).__name__}")


class WorkCheck:
    def __init__(self, arguments: Arguments, sides: list[Side], differ: Differ) -> None:
        self._arguments = arguments
        self._sides = sides
        self._differ = differ
        self._returned: list[dict[str, Any]] = []
        self._checksums: list[dict[str, int]] = [{}, {}]  # of each side's results in the round before
        self._floors: dict[str, list[dict[str, Any]]] = {}

    def returned(self) -> list[dict[str, Any]]:
        for side in self._sides:
            if side.draws_random_numbers:
                return [{"refusal": f"the {side.label} callable draws random numbers"}]
        unwatched = []
        for path, value in self._arguments.unwatched.items():
            if str(value.dtype).startswith("key<"):
                return [{"refusal": f"{path} is a key for random numbers"}]
            refusal = "cuwhy cannot perturb or read such an array"
            unwatched.append({"refusal": refusal, "output": {"difference": {"name": path}}})
        return self._returned + unwatched

    def check(self, which: Round, values: Values) -> None:
        # The after side goes first, so that it cannot find the other's results in memory.
        after = self._results(self._sides[1], values)
        results = [self._results(self._sides[0], values), after]
        paths = list({**results[0], **results[1]})
        left = [self._fill_in(side, own, paths, values) for side, own in zip(self._sides, results)]
        self._find_stale(results, left)

        comparable = [path for path in paths if results[0][path].matches(results[1][path])]
        differing = [path for path in comparable if results[0][path].data != results[1][path].data]
        # New objects get values like those of the round before. A few results, such as sums that cancel, may still
        # be far more sensitive to them.
        alike = [path for path in differing if math.prod(results[0][path].sizes) >= _MANY_RESULTS]
        self._floors = {path: own for path, own in self._floors.items() if which is Round.NEW_OBJECTS and path in alike}
        differences = {path: self._difference(results[0][path], results[1][path]) for path in differing}
        self._measure_floors([path for path in differing if path not in self._floors], results, values)

        perturbed = not self._arguments.are_given(values)
        for path in paths:
            before, after_ = results[0][path], results[1][path]
            if before.matches(after_) and not before.data:
                continue
            difference = {**differences.get(path, {}), "name": self._name_of(path), "region": which}
            difference["left"] = [difference.get("differing", 0) if path in own else 0 for own in left]
            both_nan = "it is all NaN on both sides" if before.all_nan and after_.all_nan else ""
            self._returned.append(
                {
                    "perturbed": perturbed,
                    "tensors": [{"type": each.type, "sizes": each.sizes} for each in (before, after_)],
                    "refusal": before.refusal or after_.refusal or both_nan,
                    "output": {
                        "difference": difference,
                        "floors": self._floors.get(path, []),
                        "certain": path.startswith("[") or path.endswith(".grad"),
                    },
                }
            )

    def _name_of(self, path: str) -> str:
        if not path.startswith("["):
            return path
        return "result" + (path if any(side.gives_sequence for side in self._sides) else path[len("[0]") :])

    def _results(self, side: Side, values: Values) -> Snapshots:
        outcome = side.call(values)
        snapshots, room = {}, MOST_BYTES
        for path, value in {**outcome.returned, **outcome.changed}.items():
            snapshots[path] = _snapshot(value, room)
            room -= len(snapshots[path].data)
        return snapshots

    def _fill_in(self, side: Side, own: Snapshots, paths: list[str], values: Values) -> set[str]:
        """Adds what only the other side gave, and returns the arguments among that, which this one left alone."""
        missing = [path for path in paths if path not in own]
        inputs = {**side.copy.at_first, **self._arguments.arrays_in(values)} if missing else {}
        own.update({path: _snapshot(inputs.get(path), MOST_BYTES) for path in missing})
        return {path for path in missing if path in inputs}

    def _find_stale(self, results: list[Snapshots], left: list[set[str]]) -> None:
        """A result that stays as it was in the last round, while the other side's follows the arguments."""
        checksums = [{path: zlib.crc32(each.data) for path, each in own.items()} for own in results]
        for path in checksums[0]:
            stays = [now[path] == earlier.get(path) for now, earlier in zip(checksums, self._checksums)]
            if stays[0] != stays[1]:
                left[stays.index(True)].add(path)
        self._checksums = checksums

    def _difference(self, reference: Snapshot, other: Snapshot) -> dict[str, Any]:
        return self._differ.difference(reference.data, other.data, reference.read_as)

    def _measure_floors(self, paths: list[str], results: list[Snapshots], values: Values) -> None:
        """Each side again, and with each floating-point input moved by one last place."""
        if not paths:
            return
        # A few results may hardly move by chance, so they get several tries.
        few = any(math.prod(results[0][path].sizes) < _MANY_RESULTS for path in paths)
        narrowest = _PARTS.get(self._arguments.narrowest, self._arguments.narrowest)
        seeds = () if not narrowest else (0.5, 0.17, 0.71, 0.93) if few else (0.5,)
        for seed in (None, *seeds):
            nudged_as, inputs = ("", values) if seed is None else (narrowest, self._arguments.nudged(values, seed))
            for index, (side, own) in enumerate(zip(self._sides, results)):
                again = self._results(side, inputs)
                for path in paths:
                    found = (
                        self._difference(own[path], again[path])
                        if own[path].matches(again.get(path, Snapshot()))
                        else {}
                    )
                    self._floors.setdefault(path, []).append({**found, "region": index, "nudged_as": nudged_as})
