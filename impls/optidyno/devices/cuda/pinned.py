"""Page-locked host memory, which a kernel can write to and a copy can read without waiting."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray

from optidyno.devices.cuda import driver

_PORTABLE_AND_MAPPED = 1 | 2  # CU_MEMHOSTALLOC flags


@contextmanager
def pinned(size: int) -> Iterator[NDArray[np.uint8]]:
    """In the current context. With unified addressing, its address is the same on the GPU."""
    address = ctypes.c_void_p()
    driver.call(
        "cuMemHostAlloc", ctypes.byref(address), ctypes.c_size_t(size), _PORTABLE_AND_MAPPED
    )
    try:
        yield np.ctypeslib.as_array((ctypes.c_uint8 * size).from_address(address.value or 0))
    finally:
        driver.call("cuMemFreeHost", address)


def queue_copy(target: int, source: int, size: int) -> None:
    """From pinned memory to the GPU's, on the stream that the runtimes use."""
    addresses = ctypes.c_uint64(target), ctypes.c_void_p(source)
    driver.call("cuMemcpyHtoDAsync_v2", *addresses, ctypes.c_size_t(size), None)


def wait() -> None:
    """For that stream."""
    driver.call("cuStreamSynchronize", None)
