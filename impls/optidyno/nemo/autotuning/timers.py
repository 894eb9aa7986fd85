"""Times a kernel's launches: on a GPU, in Triton's interpreter, or with a user's `do_bench`."""

import math
import statistics
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from itertools import compress
from typing import Any

import numpy as np
import triton

from optidyno import meter

Launch = Callable[[], None]

_SCREENS = (1, 2.0), (3, 1.2)
"""After so many more launches, one that is so many times slower than the best is dropped."""
_SECONDS, _REPEAT_SECONDS = 0.04, 0.1
"""A repeat is as long as Triton's timing, by which a card's power limit has set its clock."""
_LEAST_LAUNCHES, _MOST_LAUNCHES = 3, 400
_FLUSH_SECONDS, _MOST_FLUSHES, _LEAD = 1e-4, 8, 4
_BATCH_SECONDS = 0.01


class Timer(ABC):
    """For one key's configurations, since it drops those that are far behind the best so far."""

    _best = math.inf

    @abstractmethod
    def _samples(self, launch: Launch, count: int) -> list[float]:
        """The seconds of each of that many launches."""

    def _launches(self, seconds: float, duration: float) -> int:
        """How many fill the duration, where each takes that many seconds."""
        return _LEAST_LAUNCHES

    def seconds(self, launch: Launch, is_repeat: bool = False) -> float:
        """The median for a kernel that has been launched before."""
        samples: list[float] = []
        for count, margin in _SCREENS:
            samples += self._samples(launch, count)
            if min(samples) > margin * self._best:
                return statistics.median(samples)
        count = self._launches(min(samples), _REPEAT_SECONDS if is_repeat else _SECONDS)
        seconds = statistics.median(self._samples(launch, count))
        self._best = min(self._best, seconds)
        return seconds


class Interpreted(Timer):
    """By the clock."""

    def _samples(self, launch: Launch, count: int) -> list[float]:
        times = [time.perf_counter()]
        for _ in range(count):
            launch()
            times.append(time.perf_counter())
        return [*np.diff(times).tolist()]


class Benchmarker(Timer):
    """By a function such as `triton.testing.do_bench`, which gives milliseconds."""

    def __init__(self, do_bench: Callable[..., Any]) -> None:
        self._do_bench = do_bench

    def _samples(self, launch: Launch, count: int) -> list[float]:
        return [float(np.ravel(self._do_bench(launch, quantiles=(0.5, 0.2, 0.8)))[0]) / 1e3]

    def seconds(self, launch: Launch, is_repeat: bool = False) -> float:
        return self._samples(launch, 1)[0]


class Events(Timer):
    """As Triton does it: between two events, after emptying the L2 cache.

    If the GPU reaches the first event before the launch is queued, its wait for the host would
    count. That happens with a short kernel, or when a compilation holds the interpreter's lock.
    Such a launch is left out, and the cache is emptied more times, which gives the host a lead.
    """

    def __init__(self, is_compiling: Callable[[], bool]) -> None:
        self._driver, self._is_compiling = triton.runtime.driver.active, is_compiling
        self._device = self._driver.get_device_interface()
        self._filler, self._flushes = self._driver.get_empty_cache_for_benchmark(), 1

    def _launches(self, seconds: float, duration: float) -> int:
        fitting = round(duration / (seconds + self._flushes * _FLUSH_SECONDS))
        return min(max(fitting, _LEAST_LAUNCHES), _MOST_LAUNCHES)

    def _batch(self, launch: Launch, count: int, flushes: int) -> tuple[list[float], list[float]]:
        """The times of those that the GPU cannot have waited for, and of all."""
        pairs = [[self._device.Event(enable_timing=True) for _ in range(2)] for _ in range(count)]
        were_ahead = list[bool]()
        for start, end in pairs:
            for _ in range(flushes if were_ahead else flushes + _LEAD):
                self._driver.clear_cache(self._filler)
            start.record()
            launch()
            end.record()
            were_ahead.append(not start.query())
        self._device.synchronize()
        times = [start.elapsed_time(end) / 1e3 for start, end in pairs]
        return list(compress(times, were_ahead)), times

    def _samples(self, launch: Launch, count: int) -> list[float]:
        samples, flushes = list[float](), self._flushes
        while len(samples) < count:
            is_quiet = not self._is_compiling()
            kept, times = self._batch(launch, count - len(samples), flushes)
            if is_quiet and flushes == _MOST_FLUSHES and not kept:
                return samples or times  # a hook waits for the GPU, so the host is never ahead
            samples += kept
            if 2 * len(kept) < len(times):
                flushes = min(2 * flushes, _MOST_FLUSHES)
                if is_quiet and len(times) > 2 * _LEAD:
                    self._flushes = flushes
        return samples


def metered(launch: Launch, seconds: float, gpu: int) -> meter.Reading:
    """The meter's reading of launches that follow each other with no pause."""
    count = min(math.ceil(_BATCH_SECONDS / (seconds or 1)), _MOST_LAUNCHES)

    def batch() -> None:
        for _ in range(count):
            launch()

    return meter.measure(batch, seconds=0, gpu=gpu, idle=False)
