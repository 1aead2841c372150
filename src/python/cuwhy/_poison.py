"""Fills the memory that a call will be given with NaN. A pool hands out blocks that may hold the right result."""

from __future__ import annotations

import contextlib
import sys
from typing import Any, Iterator

from ._driver import Gpus

_LARGEST_SMALL_BLOCK = 1 << 20  # of PyTorch's pool for small tensors


def _free_blocks(torch: Any) -> Iterator[tuple[int, int, int]]:
    """Each one's size, device and stream. Those of a CUDA graph's pool are not free for others."""
    for segment in torch.cuda.memory_snapshot():
        if any(segment.get("segment_pool_id", ())):
            continue
        for block in segment["blocks"]:
            left = block["size"] if block["state"] == "inactive" else 0
            while left > 0:
                size = min(left, _LARGEST_SMALL_BLOCK) if segment["segment_type"] == "small" else left
                yield size, segment["device"], segment["stream"]
                left -= size


def _poison_torch(torch: Any, gpus: Gpus) -> None:
    # The blocks are allocated first, so that no other thread's tensor can be hit.
    taken = []
    try:
        for size, device, stream in sorted(_free_blocks(torch), reverse=True):
            taken.append(torch.cuda.caching_allocator_alloc(size, device, stream))
            gpus.fill_with_nan(device, taken[-1], size)
    except torch.cuda.OutOfMemoryError:
        pass
    finally:
        gpus.wait()
        for address in taken:
            torch.cuda.caching_allocator_delete(address)


@contextlib.contextmanager
def poisoned(gpus: Gpus) -> Iterator[None]:
    """The GPUs must be idle."""
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    if torch and torch.cuda.is_initialized() and torch.cuda.get_allocator_backend() == "native":
        _poison_torch(torch, gpus)
    if not (cupy and gpus.contexts):
        yield
        return
    allocate = cupy.cuda.get_allocator()

    def allocate_nan(size: int) -> Any:
        memory, stream = allocate(size), cupy.cuda.get_current_stream()
        if size > 0 and not stream.is_capturing():
            memory.memset_async(0xFF, size, stream)
            stream.synchronize()
        return memory

    with cupy.cuda.using_allocator(allocate_nan):
        yield
