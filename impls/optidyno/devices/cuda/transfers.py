"""Large copies to and from a GPU, which several threads take through page-locked memory.

The driver copies ordinary memory on one thread, at a fraction of the bus's speed.
"""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.devices.cuda.pinned import pinned
from optidyno.devices.cuda.runtime import Runtime

BUFFER_BYTES = 2**26
_LEAST_PART, _MOST_THREADS = 2**19, 8

# Locking pages takes longer than copying them, so the buffers last as long as the process.
_kept = ExitStack()
_idle: list[NDArray[np.uint8]] = []


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_MOST_THREADS, "optidyno-copy")


class Transfers:
    """One at a time, of contiguous arrays. Any that is small or very large goes by the driver."""

    def __init__(self, runtime: Runtime, threads: int) -> None:
        self._runtime, self._threads = runtime, min(threads, _MOST_THREADS)
        self._buffer: NDArray[np.uint8] | None = None
        self._copies: list[Future[None]] = []

    def close(self) -> None:
        wait(self._copies)
        if self._buffer is not None:
            _idle.append(self._buffer)
            self._buffer = None

    def begin_upload(self, address: int, array: NDArray[Any]) -> Callable[[], None]:
        """The caller may do other work, and then calls the result to finish."""
        if not self._suits(array):
            return partial(self._runtime.overwrite, address, array)
        self._begin_copy(buffer := self._buffer_like(array), array)

        def finish() -> None:
            self._finish_copies()
            self._runtime.overwrite(address, buffer)

        return finish

    def read_into(self, array: NDArray[Any], address: int) -> None:
        """Waits for the queued kernels."""
        if not self._suits(array):
            self._runtime.read_into(array, address)
            return
        # Writing makes the system map a new array's pages, which it can do while the kernels run.
        self._begin_copy(array, np.broadcast_to(array.dtype.type(0), array.shape))
        self._runtime.read_into(buffer := self._buffer_like(array), address)
        self._begin_copy(array, buffer)
        self._finish_copies()

    def _suits(self, array: NDArray[Any]) -> bool:
        return self._threads > 1 and 2 * _LEAST_PART <= array.nbytes <= BUFFER_BYTES

    def _buffer_like(self, array: NDArray[Any]) -> NDArray[Any]:
        if self._buffer is None:
            try:
                self._buffer = _idle.pop()
            except IndexError:
                self._buffer = _kept.enter_context(pinned(BUFFER_BYTES))
        return self._buffer[: array.nbytes].view(array.dtype).reshape(array.shape)

    def _begin_copy(self, target: NDArray[Any], source: NDArray[Any]) -> None:
        self._finish_copies()
        size = -(-target.size // min(self._threads, target.nbytes // _LEAST_PART))
        target, source, begun = target.reshape(-1), source.reshape(-1), threading.Semaphore(0)

        def copy(first: int) -> None:
            parts = target[first : first + size], source[first : first + size]
            begun.release()
            np.copyto(*parts)

        for first in range(0, target.size, size):
            self._copies.append(_pool().submit(copy, first))
        for _ in self._copies:  # else they would wait for the GIL until the caller blocked
            begun.acquire()

    def _finish_copies(self) -> None:
        for each in self._copies:
            each.result()
        self._copies.clear()
