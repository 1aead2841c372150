"""The machine code of Triton's kernels. CUPTI hands over only code that is loaded while it watches."""

from __future__ import annotations

import contextlib
import sys
from pathlib import Path
from typing import Any, Iterator


@contextlib.contextmanager
def saving_triton_code(folder: Path) -> Iterator[None]:
    """Saves the cubin of each kernel that is launched meanwhile. Triton asks for this method at each launch."""
    compiled: Any = getattr(sys.modules.get("triton.compiler.compiler"), "CompiledKernel", None)
    method: Any = getattr(compiled, "launch_metadata", None)
    if method is None:
        yield
        return
    launched = {}

    def launch_metadata(kernel: Any, *args: Any, **kwargs: Any) -> Any:
        launched[id(kernel)] = kernel
        return method(kernel, *args, **kwargs)

    compiled.launch_metadata = launch_metadata
    try:
        yield
    finally:
        compiled.launch_metadata = method
    for number, kernel in enumerate(launched.values()):
        (folder / f"{number}.cubin").write_bytes(kernel.kernel)
