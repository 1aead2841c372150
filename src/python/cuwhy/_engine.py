"""The native parts: the `cuwhy` binary, which judges and reports, and the two that it finds beside itself."""

from __future__ import annotations

import contextlib
import ctypes
import fcntl
import functools
import json
import os
import subprocess
from pathlib import Path
from typing import IO, Any, Iterator, NamedTuple

from ._result import Result

PACKAGE = Path(os.path.abspath(__file__)).parent
_SET_PIPE_SIZE = 1031  # fcntl has the name from Python 3.10


class Error(RuntimeError):
    """cuwhy could not compare the callables. Their own exceptions are passed on as they are."""


class Parts(NamedTuple):
    probe: bytes
    replay: bytes
    cupti: bytes


def _binary() -> Path:
    # An environment's prefix, the folder of `pip install --target`, or a build folder.
    for prefix in PACKAGE.parents:
        if (prefix / "bin/cuwhy").is_file():
            return prefix / "bin/cuwhy"
    raise Error(f"there is no bin/cuwhy in a folder above {PACKAGE}. Install cuwhy with pip")


def _ask(*words: str, facts: object = None) -> bytes:
    command = [str(_binary()), "--callables", *words]
    text = json.dumps(facts, ensure_ascii=False).encode(errors="replace")
    done = subprocess.run(command, input=text, capture_output=True)
    if done.returncode != 0:
        raise Error(done.stderr.decode(errors="replace").strip() or f"{command[0]} ended with status {done.returncode}")
    return done.stdout


@functools.lru_cache(maxsize=None)
def parts() -> Parts:
    return Parts(*_ask("parts").split(b"\0")[:-1])


@functools.lru_cache(maxsize=None)
def probe() -> ctypes.CDLL:
    """src/probe/core/session.cpp describes its functions."""
    try:
        library = ctypes.CDLL(os.fsdecode(parts().probe))
    except OSError as error:
        raise Error(f"the probe cannot be loaded: {error}") from None
    library.CuwhyBeginTrace.argtypes = [ctypes.c_char_p, ctypes.c_char_p, ctypes.c_uint64]
    library.CuwhyEndTrace.restype = None
    return library


def settled(facts: object) -> bool:
    return _ask("settled", facts=facts) == b"1"


def explain(facts: object, folder: Path) -> Result:
    _ask("explain", str(folder), str(PACKAGE), facts=facts)
    return Result(*((folder / f"report.{kind}").read_text("utf-8", "replace") for kind in ("json", "txt", "html")))


class Differ:
    """Says how two arrays differ. Their contents pass through a pipe, and never reach a disk."""

    def __init__(self, requests: IO[bytes], answers: IO[bytes]) -> None:
        self._requests = requests
        self._answers = answers
        self._reference: bytes | None = None

    def difference(self, reference: bytes, other: bytes, read_as: str) -> dict[str, Any]:
        if reference == other:
            return {}
        with contextlib.suppress(BrokenPipeError):
            if reference is not self._reference:
                self._send("reference", read_as, reference)
                self._reference = reference
            self._send("other", read_as, other)
        answer = self._answers.readline()
        if not answer.startswith(b"{"):
            reason = answer.decode(errors="replace").strip() or "it may have run out of memory"
            raise Error(f"cuwhy-replay could not compare two arrays of {len(other):,} bytes: {reason}")
        return dict(json.loads(answer))

    def _send(self, role: str, read_as: str, data: bytes) -> None:
        self._requests.write(f"{role} {read_as} {len(data)}\n".encode())
        self._requests.write(data)
        self._requests.flush()


@contextlib.contextmanager
def differ() -> Iterator[Differ]:
    pipe = subprocess.PIPE
    process = subprocess.Popen([parts().replay, b"--arrays"], stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT)
    assert process.stdin is not None and process.stdout is not None
    with contextlib.suppress(OSError):
        fcntl.fcntl(process.stdin, _SET_PIPE_SIZE, 1 << 20)
    try:
        yield Differ(process.stdin, process.stdout)
    finally:
        process.kill()
        with contextlib.suppress(BrokenPipeError), process:  # closes the pipes, and waits
            pass
