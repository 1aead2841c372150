"""What cuwhy needs of each framework's arrays. A framework counts only once the caller has imported it."""

from __future__ import annotations

import ctypes
import functools
import sys
from typing import Any, Callable, Hashable

_FLOATS = {"bfloat16": "bf16", "float16": "f16", "float32": "f32", "float64": "f64"}
_COMPLEX = {"complex64": "c64", "complex128": "c128"}


def type_of(array: Any) -> str:
    """As reports name it."""
    name = str(array.dtype).replace("torch.", "")
    if name.startswith(("float8_e4", "float8_e5")):
        return "fp8"
    return _FLOATS.get(name) or _COMPLEX.get(name) or name.replace("uint", "u").replace("int", "i")


def _extent(start: int, shape: Any, strides: Any, item: int) -> tuple[int, int]:
    if 0 in shape:
        return start, start
    reaches = [(size - 1) * stride for size, stride in zip(shape, strides)]
    return start + sum(each for each in reaches if each < 0), start + sum(each for each in reaches if each > 0) + item


class Kind:
    """NumPy's arrays, and the base of the others. Their "memory" is a flat array of bytes that arrays are views of."""

    mutable = True

    def __init__(self, module: Any) -> None:
        self.xp = module

    def is_plain(self, array: Any) -> bool:
        """Whether its values are all that there is to it."""
        return type(array).__name__ in ("ndarray", "memmap") and not array.dtype.hasobject and array.dtype.isnative

    def place(self, array: Any) -> tuple[Hashable, int, int]:
        """Its allocation, and where in that its bytes begin and end."""
        return (None, *_extent(array.ctypes.data, array.shape, array.strides, array.itemsize))

    def memory(self, array: Any, start: int, end: int) -> Any:
        return self.xp.frombuffer((ctypes.c_char * (end - start)).from_address(start), "uint8")

    def view(self, memory: Any, start: int, like: Any) -> Any:
        """The counterpart of `like` in a copy of the memory that began at `start`."""
        offset = like.ctypes.data - start if like.size else 0
        return self.xp.ndarray(like.shape, like.dtype, memory, offset, like.strides)

    def as_values(self, memory: Any, like: Any) -> Any:
        return memory.view(like.dtype)

    def as_memory(self, values: Any) -> Any:
        return values.view("uint8")

    def copy(self, memory: Any) -> Any:
        return memory.copy()

    def assign(self, target: Any, source: Any) -> Any:
        target[...] = source
        return target

    def same(self, first: Any, second: Any) -> bool:
        return bool((first == second).all())

    def cast(self, array: Any, dtype: Any) -> Any:
        return array.astype(dtype)

    def indices(self, values: Any) -> Any:
        return self.xp.arange(values.size).reshape(values.shape)

    def compute(self, function: Callable[..., Any], fixed: Hashable, *arrays: Any) -> Any:
        """function(kind, fixed, *arrays)"""
        with sys.modules["numpy"].errstate(all="ignore"):
            return function(self, fixed, *arrays)

    def contents(self, array: Any) -> bytes:
        """Its elements, in row-major order."""
        return bytes(array.tobytes())

    def layout(self, array: Any) -> Hashable:
        """What changes if a callable reshapes the array in place, or gives it other memory."""
        return self.place(array), tuple(array.shape), array.dtype


class CuPy(Kind):
    def is_plain(self, array: Any) -> bool:
        return type(array) is self.xp.ndarray

    def place(self, array: Any) -> tuple[Hashable, int, int]:
        base = array.data.mem.ptr
        return ((array.device.id, base), *_extent(array.data.ptr - base, array.shape, array.strides, array.itemsize))

    def memory(self, array: Any, start: int, end: int) -> Any:
        with array.device:
            return self.xp.ndarray((end - start,), "uint8", self.xp.cuda.MemoryPointer(array.data.mem, start))

    def view(self, memory: Any, start: int, like: Any) -> Any:
        with like.device:
            if not like.size:
                return self.xp.empty_like(like)
            offset = like.data.ptr - like.data.mem.ptr - start
            return self.xp.ndarray(like.shape, like.dtype, memory.data + offset, like.strides)

    def copy(self, memory: Any) -> Any:
        with memory.device:
            return memory.copy()

    def assign(self, target: Any, source: Any) -> Any:
        with target.device:
            return super().assign(target, source)

    def same(self, first: Any, second: Any) -> bool:
        with first.device:
            return super().same(first, second)

    def compute(self, function: Callable[..., Any], fixed: Hashable, *arrays: Any) -> Any:
        with arrays[0].device:
            return function(self, fixed, *arrays)

    def contents(self, array: Any) -> bytes:
        return super().contents(array.get())


class Torch(Kind):
    def is_plain(self, array: Any) -> bool:
        torch = self.xp
        return (
            type(array) in (torch.Tensor, torch.nn.Parameter)
            and array.layout == torch.strided
            and not (array.is_quantized or array.is_nested or array.is_meta)
        )

    def place(self, array: Any) -> tuple[Hashable, int, int]:
        item = array.element_size()
        extent = _extent(array.storage_offset() * item, array.shape, [each * item for each in array.stride()], item)
        return ((array.device, array.untyped_storage().data_ptr()), *extent)

    def memory(self, array: Any, start: int, end: int) -> Any:
        empty = self.xp.empty(0, dtype=self.xp.uint8, device=array.device)
        return empty.set_(array.untyped_storage(), start, (end - start,), (1,)) if end > start else empty

    # It shares the memory's version counter, so a cache that watches that learns of each refill.
    def view(self, memory: Any, start: int, like: Any) -> Any:
        if like.numel():
            offset = like.storage_offset() - start // like.element_size()
            whole = memory[: len(memory) - len(memory) % like.element_size()].view(like.dtype)
            view = whole.as_strided(like.shape, like.stride(), offset).detach()
        else:
            view = self.xp.empty_like(like)
        view = view.conj() if like.is_conj() else view
        view = self.xp._neg_view(view) if like.is_neg() else view
        if isinstance(like, self.xp.nn.Parameter):
            view = self.xp.nn.Parameter(view, like.requires_grad)
        vars(view).update(vars(like))
        return view.requires_grad_(like.requires_grad)

    def as_intermediate(self, leaf: Any) -> Any:
        """The same memory as a result of autograd, which unlike a leaf may be changed in place."""
        with self.xp.enable_grad():
            return _identity_function().apply(leaf)

    def as_memory(self, values: Any) -> Any:
        return values.view(self.xp.uint8)

    def copy(self, memory: Any) -> Any:
        pinned = memory.device.type == "cpu" and self.xp.cuda.is_initialized() and memory.is_pinned()
        return self.xp.empty(len(memory), dtype=memory.dtype, device=memory.device, pin_memory=pinned).copy_(memory)

    def assign(self, target: Any, source: Any) -> Any:
        return target.copy_(source)

    def cast(self, array: Any, dtype: Any) -> Any:
        return array.detach().to(dtype)

    def indices(self, values: Any) -> Any:
        return self.xp.arange(len(values), device=values.device)

    def compute(self, function: Callable[..., Any], fixed: Hashable, *arrays: Any) -> Any:
        with self.xp.no_grad():
            return function(self, fixed, *arrays)

    def contents(self, array: Any) -> bytes:
        host = array.detach().resolve_conj().resolve_neg().contiguous().cpu()
        return bytes((ctypes.c_char * (host.numel() * host.element_size())).from_address(host.data_ptr()))


class Jax(Kind):
    """An array is its own memory. Each call gets a new one, which it may donate."""

    mutable = False

    def is_plain(self, array: Any) -> bool:
        return not str(array.dtype).startswith("key<")

    def place(self, array: Any) -> tuple[Hashable, int, int]:
        return id(array), 0, array.nbytes

    def memory(self, array: Any, start: int, end: int) -> Any:
        return array

    def view(self, memory: Any, start: int, like: Any) -> Any:
        return memory

    def as_values(self, memory: Any, like: Any) -> Any:
        return memory

    def as_memory(self, values: Any) -> Any:
        return values

    def assign(self, target: Any, source: Any) -> Any:
        return source.copy().block_until_ready()

    def same(self, first: Any, second: Any) -> bool:
        return bool(self.xp.array_equal(first, second, equal_nan=True))

    def compute(self, function: Callable[..., Any], fixed: Hashable, *arrays: Any) -> Any:
        return _jitted(function)(self, fixed, *arrays)

    def layout(self, array: Any) -> Hashable:
        return None


@functools.lru_cache(maxsize=None)
def _identity_function() -> Any:
    methods = {"forward": staticmethod(lambda _, leaf: leaf.data), "backward": staticmethod(lambda _, grad: grad)}
    return type("Argument", (sys.modules["torch"].autograd.Function,), methods)


@functools.lru_cache(maxsize=None)
def _jitted(function: Callable[..., Any]) -> Any:
    return sys.modules["jax"].jit(function, static_argnums=(0, 1))


@functools.lru_cache(maxsize=None)
def _kind(kind: type[Kind], module: str) -> Kind:
    return kind(sys.modules[module])


def is_a(value: object, module: str, name: str) -> bool:
    """isinstance(value, module.name), without importing the module."""
    kind = getattr(sys.modules.get(module), name, None)
    return kind is not None and isinstance(value, kind)


def kind_of(value: object) -> Kind | None:
    for kind, module, name, functions in (
        (Torch, "torch", "Tensor", "torch"),
        (Kind, "numpy", "ndarray", "numpy"),
        (CuPy, "cupy", "ndarray", "cupy"),
        (Jax, "jax", "Array", "jax.numpy"),
    ):
        if is_a(value, module, name):
            return _kind(kind, functions)
    return None
