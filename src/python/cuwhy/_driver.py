"""The CUDA contexts that this process has made, through the driver's API. It starts no CUDA and makes no context."""

from __future__ import annotations

import contextlib
import ctypes
import os
from ctypes import byref, c_int, c_void_p

from ._engine import Error


class Gpus:
    def __init__(self) -> None:
        self._driver: ctypes.CDLL | None = None
        self.contexts: dict[int, c_void_p] = {}  # the primary ones, by ordinal

    def look(self) -> None:
        """Finds the contexts that have been made since the last look."""
        with contextlib.suppress(OSError):
            self._driver = self._driver or ctypes.CDLL("libcuda.so.1", os.RTLD_NOLOAD)
        driver, count, flags, active = self._driver, c_int(), c_int(), c_int()
        if driver is None or driver.cuDeviceGetCount(byref(count)) != 0:
            return
        for device in set(range(count.value)) - set(self.contexts):
            if driver.cuDevicePrimaryCtxGetState(device, byref(flags), byref(active)) == 0 and active.value:
                context = c_void_p()
                self._check(driver.cuDevicePrimaryCtxRetain(byref(context), device))
                self.contexts[device] = context

    def release(self) -> None:
        while self._driver and self.contexts:
            self._driver.cuDevicePrimaryCtxRelease_v2(self.contexts.popitem()[0])

    def wait(self) -> None:
        """Waits for all streams of all GPUs, and for the thread's own context if it is not a primary one."""
        driver, current = self._driver, c_void_p()
        if driver is None or driver.cuCtxGetCurrent(byref(current)) != 0:
            return
        if current:
            self._check(driver.cuCtxSynchronize())
        for context in self.contexts.values():
            if context.value != current.value:
                driver.cuCtxSetCurrent(context)
                status = driver.cuCtxSynchronize()
                driver.cuCtxSetCurrent(current)
                self._check(status)

    def fill_with_nan(self, device: int, address: int, size: int) -> None:
        """Bytes of all ones are NaN in every floating-point type. This does not wait."""
        driver, current = self._driver, c_void_p()
        if driver is None or device not in self.contexts:
            return
        driver.cuCtxGetCurrent(byref(current))
        driver.cuCtxSetCurrent(self.contexts[device])
        status = driver.cuMemsetD8_v2(ctypes.c_uint64(address), ctypes.c_ubyte(0xFF), ctypes.c_size_t(size))
        driver.cuCtxSetCurrent(current)
        self._check(status)

    def _check(self, status: int) -> None:
        if status != 0 and self._driver:
            name = ctypes.c_char_p()
            self._driver.cuGetErrorName(status, byref(name))
            raise Error(
                f"the GPU reports {(name.value or b'an error').decode()} ({status}). After a kernel's fault, CUDA is "
                "unusable in this process: find the line with compute-sanitizer"
            )
