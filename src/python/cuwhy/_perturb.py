"""Other values for a floating-point argument, that a right kernel still accepts.

Each value shrinks by up to a half. So signs, zeros, infinities and bounds such as [0, 1] stay. The factor is a hash of
the value, so that equal values stay equal, as in a rotary embedding's table whose halves a kernel takes to be alike.
No random number generator is used, and none is disturbed.
"""

from __future__ import annotations

import enum
from typing import Any

from ._arrays import Kind, type_of

# Bits of the mantissa, and a size beyond which a value stands for infinity, as in an attention mask.
FLOAT_TYPES = {
    "fp8": (2, 200.0),
    "bf16": (7, 1e38),
    "f16": (10, 3e4),
    "f32": (23, 1e38),
    "c64": (23, 1e38),
    "f64": (52, 1e307),
    "c128": (52, 1e307),
}


class Way(enum.Enum):
    NONE = enum.auto()  # a mask of zeros and ones
    BY_VALUE = enum.auto()
    BY_INDEX = enum.auto()  # all values are equal, as a norm's weights are at first, which hides a wrong index
    AS_A_WHOLE = enum.auto()  # it is sorted, or is symmetric and may be positive definite
    LAST_PLACE = enum.auto()  # no perturbation: each value moves up or down by one last place


def _widened(kind: Kind, array: Any) -> Any:
    return kind.cast(array, kind.xp.float32) if FLOAT_TYPES[type_of(array)][0] < FLOAT_TYPES["f32"][0] else array


def _traits(kind: Kind, _: None, array: Any) -> tuple[Any, Any, Any]:
    values = _widened(kind, array)
    constant = (values == values[(0,) * values.ndim]).all()
    mask = ((values == 0) | (values == 1)).all()
    ordered = constant
    if values.ndim >= 1 and values.shape[-1] > 2 and not type_of(array).startswith("c"):
        ordered = (values[..., 1:] >= values[..., :-1]).all()
    if values.ndim >= 2 and values.shape[-1] == values.shape[-2] > 1:
        ordered = ordered | (abs(values - values.swapaxes(-1, -2).conj()).max() <= abs(values).max() / 100)
    return constant, mask, ordered


def way_for(kind: Kind, array: Any) -> Way:
    if type_of(array) not in FLOAT_TYPES or 0 in array.shape:
        return Way.NONE
    constant, mask, ordered = kind.compute(_traits, None, array)
    return Way.BY_INDEX if constant else Way.NONE if mask else Way.AS_A_WHOLE if ordered else Way.BY_VALUE


def _moved(kind: Kind, way: Way, values: Any, seed: Any) -> Any:
    xp = kind.xp
    mantissa, largest = FLOAT_TYPES[type_of(values)]
    wide = _widened(kind, values)
    size = abs(wide)
    if way is Way.AS_A_WHOLE:
        noise = seed
    elif way is Way.BY_VALUE:
        noise = (xp.log2(size + (size == 0)) * (500 + 1000 * seed) + seed) % 1
    else:
        noise = (xp.sin(kind.cast(kind.indices(values) % 65521, xp.float32) * (1 + seed) + seed) * 437.585) % 1
    if way is Way.LAST_PLACE:
        # That is between 0.6 and 1.2 last places, which rounds to one.
        change = (kind.cast(noise < 0.5, xp.float32) - 0.5) * (1.2 * 2.0**-mantissa)
    else:
        change = -0.05 - 0.45 * noise
    return kind.cast(xp.where(size < largest, wide + wide * change, wide), values.dtype)


def moved(kind: Kind, way: Way, memory: Any, like: Any, seed: float) -> Any:
    """New memory, whose values have the type of `like`. The seed lies between 0 and 1."""
    return kind.as_memory(kind.compute(_moved, way, kind.as_values(memory, like), seed))
