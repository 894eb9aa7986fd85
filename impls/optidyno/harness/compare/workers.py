"""The processes that contenders run in, so that a crash or a hang costs only one row."""

import os
import signal
import warnings
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, wait
from typing import Any, Self

import loky
import psutil

from optidyno.core.workers import end_with_parent

ONE_THREAD = {f"{each}_NUM_THREADS": "1" for each in ("OMP", "MKL", "OPENBLAS", "NUMBA")}
_NO_GPU = {"CUDA_VISIBLE_DEVICES": "", "JAX_PLATFORMS": "cpu"}
_ENVIRONMENTS = {
    "cpu": ONE_THREAD | _NO_GPU,
    "cores": _NO_GPU,
    "cuda": {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"},
}
_NEVER_RECYCLE = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"}  # loky would take loading torch for a leak


class Died(Exception):
    """A worker ended, or was ended, before its work did."""


class TimedOut(Died):
    """A worker took too long."""


def _begin(parent: int, is_pinned: bool) -> None:
    end_with_parent(parent)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends it, so no cut-off run is scored
    os.dup2(2, 1)  # what a contender prints stays out of the tables
    warnings.simplefilter("ignore")
    process = psutil.Process()
    if is_pinned and hasattr(process, "cpu_affinity"):  # nothing else holds JAX to one core
        process.cpu_affinity([max(process.cpu_affinity())])


class Workers:
    """A pool that starts on first use, and again after it is closed or has died."""

    def __init__(self, count: int | None = None, device: str = "cpu") -> None:
        self._count, self._device = count or loky.cpu_count(), device
        self._pool: Any = None

    def map(self, work: Callable[[Any], Any], cases: Iterable[Any], timeout: float) -> list[Any]:
        """In order. It gives up at the first error, or when no case ends for `timeout` seconds."""
        self._pool = self._pool or loky.ProcessPoolExecutor(
            self._count,
            env=_ENVIRONMENTS[self._device] | _NEVER_RECYCLE,
            initializer=_begin,
            initargs=(os.getpid(), self._count == 1 and self._device == "cpu"),
        )
        try:
            futures = [self._pool.submit(work, each) for each in cases]
            pending = set(futures)
            while pending:
                done, pending = wait(pending, timeout, FIRST_COMPLETED)
                if not done:
                    raise TimedOut(f"a run took over {timeout:g} s, and was stopped")
                for each in done:
                    each.result()
            return [each.result() for each in futures]
        except BaseException as error:
            self.close()
            if isinstance(error, BrokenExecutor):
                raise Died("its process died, as after a segfault or for lack of memory") from None
            raise

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(kill_workers=True)
        self._pool = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.close()
