"""What a callable may change beyond its arguments, and cuwhy puts back."""

from __future__ import annotations

import contextlib
import functools
import pickle
import random
import sys
from typing import Any, Callable, Iterator, NamedTuple

from ._arrays import is_a
from ._structure import is_module


class Part(NamedTuple):
    get: Callable[[], Any]
    put: Callable[[Any], object]


def _attribute(owner: Any, name: str) -> Part:
    return Part(lambda: getattr(owner, name), lambda value: setattr(owner, name, value))


def _generators(objects: list[Any]) -> Iterator[Part]:
    """The frameworks' own, and those among `objects`."""
    yield Part(random.getstate, random.setstate)
    if numpy := sys.modules.get("numpy"):
        yield Part(lambda: pickle.dumps(numpy.random.get_state()), lambda s: numpy.random.set_state(pickle.loads(s)))
    if torch := sys.modules.get("torch"):
        objects = [*objects, torch.default_generator, *torch.cuda.default_generators]
    for each in objects:
        yield from _generator(each)


def _generator(value: Any) -> Iterator[Part]:
    if isinstance(value, random.Random) and not isinstance(value, random.SystemRandom):
        yield Part(value.getstate, value.setstate)
    elif is_a(value, "numpy.random", "Generator"):
        bits = value.bit_generator
        yield Part(lambda: pickle.dumps(bits.state), lambda state: setattr(bits, "state", pickle.loads(state)))
    elif is_a(value, "numpy.random", "RandomState"):
        yield Part(lambda: pickle.dumps(value.get_state()), lambda state: value.set_state(pickle.loads(state)))
    elif is_a(value, "torch", "Generator"):
        torch = sys.modules["torch"]
        yield Part(
            lambda: value.get_state().tolist(),
            lambda state: value.set_state(torch.tensor(state, dtype=torch.uint8, device="cpu")),
        )


def _settings(on_gpu: bool) -> Iterator[Part]:
    """A side that lowers the precision for the whole process must not lower the other's too."""
    if torch := sys.modules.get("torch"):
        yield Part(torch.is_grad_enabled, torch.set_grad_enabled)
        yield Part(torch.get_default_dtype, torch.set_default_dtype)
        yield Part(torch.get_float32_matmul_precision, torch.set_float32_matmul_precision)
        cudnn = torch.backends.cudnn
        yield _attribute(cudnn, "allow_tf32")
        for owner in (torch.backends, torch.backends.cuda.matmul, cudnn, getattr(cudnn, "conv", None)):
            yield _attribute(owner, "fp32_precision")
        if torch.cuda.is_initialized():
            yield Part(torch.cuda.current_device, torch.cuda.set_device)
            yield Part(torch.cuda.current_stream, torch.cuda.set_stream)
    if on_gpu and (cupy := sys.modules.get("cupy")):
        yield Part(cupy.cuda.runtime.getDevice, cupy.cuda.runtime.setDevice)
        yield Part(cupy.cuda.get_current_stream, lambda stream: stream.use())
    if jax := sys.modules.get("jax"):
        name = "jax_default_matmul_precision"
        yield Part(lambda: [getattr(jax.config, name)], lambda value: jax.config.update(name, value[0]))


def _read(part: Part) -> Any:
    # PyTorch has two interfaces to TF32. Older versions lack one, and newer ones refuse to answer by both.
    with contextlib.suppress(AttributeError, RuntimeError):
        return part.get()


def _put_back(part: Part, value: Any) -> bool:
    """Whether it had changed."""
    changed = value is not None and _read(part) != value
    if changed:
        part.put(value)
    return changed


class Preserved:
    """Puts the generators and settings back on leaving, and tells whether random numbers were drawn."""

    def __init__(self, objects: list[Any], on_gpu: bool) -> None:
        self._generators = [(part, part.get()) for part in _generators(objects)]
        self._settings = [(part, _read(part)) for part in _settings(on_gpu)]
        # The state of CuPy's generators cannot be read, so they are set aside, and it makes new ones if it needs any.
        self._cupy: dict[int, Any] = getattr(sys.modules.get("cupy.random._generator"), "_random_states", {})
        self.drew = False

    def __enter__(self) -> Preserved:
        self._set_aside = dict(self._cupy)
        self._cupy.clear()
        return self

    def __exit__(self, *_: object) -> None:
        self.drew = any([bool(self._cupy), *(_put_back(*saved) for saved in self._generators)])
        self._cupy.clear()
        self._cupy.update(self._set_aside)
        for saved in self._settings:
            _put_back(*saved)


def _restore_buffer(module: Any, name: str, buffer: Any, saved: Any) -> None:
    # A table that has grown goes with attributes that say so, and stays.
    if getattr(getattr(module, name, None), "shape", None) == buffer.shape == saved.shape:
        buffer.data.copy_(saved)
        module._buffers[name] = buffer


@contextlib.contextmanager
def modules_kept(objects: list[Any]) -> Iterator[None]:
    """Keeps the buffers and gradients of the modules among `objects`, which the callables use without a copy.

    They are put back only at the end: a result that is cached in a buffer must stay there to be found.
    """
    modules = {id(part): part for each in objects if is_module(each) for part in each.modules()}
    tensors = [each for each in objects if is_a(each, "torch", "Tensor")]
    undo: list[Callable[[], None]] = []
    for module in modules.values():
        tensors += module.parameters(recurse=False)
        for name, buffer in module._buffers.items():
            if type(buffer) is sys.modules["torch"].Tensor and not (buffer.is_sparse or buffer.is_inference()):
                undo.append(functools.partial(_restore_buffer, module, name, buffer, buffer.detach().clone()))
    for tensor in {id(each): each for each in tensors if each.requires_grad and each.is_leaf}.values():
        undo.append(functools.partial(setattr, tensor, "grad", tensor.grad))
        tensor.grad = None if tensor.grad is None else tensor.grad.clone()
    try:
        yield
    finally:
        with contextlib.suppress(RuntimeError):  # after a fault, which is the error to report
            for step in undo:
                step()
