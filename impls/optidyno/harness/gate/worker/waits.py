"""Estimates how much longer a block of code took because its threads had to wait for a core."""

from __future__ import annotations

import os
import threading
import time
from contextlib import suppress
from typing import Any

_THREADS = "/proc/self/task"
_LEAST_SHARE, _MOST_SHARE = 0.01, 0.99


class Waits:
    """Reads Linux's count of each thread's time in the run queue. Elsewhere `share` stays 0."""

    def __init__(self) -> None:
        self._seconds = self._lost = 0.0

    @property
    def share(self) -> float:
        """Of the wall time of all its `with` blocks."""
        return self._lost / self._seconds if self._seconds else 0.0

    def __enter__(self) -> Waits:
        self._after: dict[int, float] = {}
        thread: Any = threading.Thread
        self._end_thread = end_thread = thread._delete

        def note_and_end(ending: threading.Thread) -> None:  # its count goes with it
            self._after.update(_waited([threading.get_native_id()]))
            end_thread(ending)

        thread._delete = note_and_end
        self._before = _waited(thread_ids())
        self._began, self._cpu = time.perf_counter(), time.process_time()
        return self

    def __exit__(self, *details: object) -> None:
        seconds, cpu = time.perf_counter() - self._began, time.process_time() - self._cpu
        threading.Thread._delete = self._end_thread  # type: ignore[attr-defined]
        after = self._after | _waited(thread_ids())
        if after and seconds > 0:
            waited = sum(total - self._before.get(each, 0) for each, total in after.items())
            self._lost += seconds * _lost_share(seconds, cpu, waited, len(os.sched_getaffinity(0)))
            self._seconds += seconds


def _lost_share(seconds: float, cpu: float, waited: float, cores: int) -> float:
    """Threads that are ready at once share the delay, and the cores bound how fast it could be."""
    ready = max(1, (cpu + waited) / seconds)
    share = min(waited / ready, seconds - cpu / cores) / seconds
    return min(share, _MOST_SHARE) if share > _LEAST_SHARE else 0.0


def thread_ids() -> list[int]:
    return list(map(int, os.listdir(_THREADS))) if os.path.isdir(_THREADS) else []


def _waited(threads: list[int]) -> dict[int, float]:
    seconds = {}
    for thread in threads:
        with suppress(OSError), open(f"{_THREADS}/{thread}/schedstat", "rb") as stream:
            seconds[thread] = int(stream.read().split()[1]) * 1e-9
    return seconds
