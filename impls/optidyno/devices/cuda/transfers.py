"""Large copies to and from a GPU, which several threads take through page-locked memory.

The driver copies ordinary memory on one thread, at a fraction of the bus's speed.
"""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.devices.cuda.pinned import pinned
from optidyno.devices.cuda.runtime import Runtime

Finish = Callable[[], None]
"""Completes a transfer. Until it is called, the caller is free for other work."""

# In numbers. Waking a thread takes about as long as copying the least part.
_BUFFER_SIZE, _LEAST_PART = 2**23, 2**16
_MOST_THREADS = 4

# Locking pages takes longer than copying them, so the buffers last as long as the process.
_kept = ExitStack()
_idle: list[NDArray[np.float64]] = []


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(2 * _MOST_THREADS, "optidyno-copy")


class Transfers:
    """Of tables that are contiguous float64 on the GPU. Small and very large ones go directly.

    A download may begin at any time, but nothing else may begin or finish during an upload.
    """

    def __init__(self, runtime: Runtime, threads: int) -> None:
        self._runtime, self._threads = runtime, min(threads, _MOST_THREADS)
        self._buffer: NDArray[np.float64] | None = None
        self._copies: list[Future[None]] = []

    def close(self) -> None:
        wait(self._copies)
        if self._buffer is not None:
            _idle.append(self._buffer)
            self._buffer = None

    def begin_upload(self, address: int, table: NDArray[Any]) -> Finish:
        """The table may have any real type and any strides."""
        if not self._suits(table):
            return lambda: self._runtime.overwrite(address, np.asarray(table, float))
        copies = self._begin_copy(buffer := self._buffer_like(table), table)

        def finish() -> None:
            self._finish(copies)
            self._runtime.overwrite(address, buffer)

        return finish

    def begin_download(self, table: NDArray[np.float64], address: int) -> Finish:
        """Each row must be contiguous. The GPU is read at the finish, after any queued kernels."""

        def read_directly() -> None:
            for place, part in enumerate([table] if table.flags.c_contiguous else table):
                self._runtime.read_into(part, address + place * part.nbytes)

        if not self._suits(table):
            return read_directly
        # The first write to a new array makes the system map its pages, which is slow.
        clearing = self._begin_copy(table, np.broadcast_to(0.0, table.shape))

        def finish() -> None:
            self._runtime.read_into(buffer := self._buffer_like(table), address)
            self._finish(clearing)
            self._finish(self._begin_copy(table, buffer))

        return finish

    def _suits(self, table: NDArray[Any]) -> bool:
        return self._threads > 1 and 2 * _LEAST_PART <= table.size <= _BUFFER_SIZE

    def _buffer_like(self, table: NDArray[Any]) -> NDArray[np.float64]:
        if self._buffer is None:
            try:
                self._buffer = _idle.pop()
            except IndexError:
                self._buffer = _kept.enter_context(pinned(8 * _BUFFER_SIZE)).view(float)
        return self._buffer[: table.size].reshape(table.shape)

    def _begin_copy(self, target: NDArray[Any], source: NDArray[Any]) -> list[Future[None]]:
        count, begun = min(self._threads, target.size // _LEAST_PART), threading.Semaphore(0)

        def copy(first: int, end: int) -> None:
            begun.release()
            np.copyto(target[first:end], source[first:end])

        spans = pairwise(len(target) * n // count for n in range(count + 1))
        self._copies += (copies := [_pool().submit(copy, *each) for each in spans])
        for _ in copies:  # else they would wait for the GIL until the caller blocked
            begun.acquire()
        return copies

    def _finish(self, copies: list[Future[None]]) -> None:
        for each in copies:
            each.result()
            self._copies.remove(each)
