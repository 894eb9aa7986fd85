"""Times a kernel's launches: on a GPU, in Triton's interpreter, or with a user's `do_bench`."""

import math
import statistics
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
import triton

from optidyno import meter

Launch = Callable[[], None]

_SCREENS = (1, 2.0), (3, 1.2)
"""After so many more launches, one that is so many times slower than the best is dropped."""
_SECONDS, _LEAST_LAUNCHES, _MOST_LAUNCHES = 0.04, 3, 300
_FLUSH_SECONDS, _MOST_FLUSHES = 1e-4, 8
_BATCH_SECONDS = 0.01


class Timer(ABC):
    """For one key's configurations, since it drops those that are far behind the best so far."""

    _best = math.inf

    @abstractmethod
    def _samples(self, launch: Launch, count: int) -> list[float]:
        """The seconds of each of about that many launches."""

    def _launches(self, seconds: float) -> int:
        """How many make a full measurement, where each takes that long."""
        return _LEAST_LAUNCHES

    def seconds(self, launch: Launch) -> float:
        """The median for a kernel that has been launched before."""
        samples: list[float] = []
        for count, margin in _SCREENS:
            samples += self._samples(launch, count)
            if min(samples) > margin * self._best:
                return statistics.median(samples)
        seconds = statistics.median(self._samples(launch, self._launches(min(samples))))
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

    def seconds(self, launch: Launch) -> float:
        return self._samples(launch, 1)[0]


class Events(Timer):
    """As Triton does it: between two events, after emptying the L2 cache.

    A compilation on another thread can hold up this one between the first event and the launch,
    and the wait would count. So while `is_compiling`, a launch counts only if the GPU had not
    reached its first event when its second was queued.
    """

    def __init__(self, is_compiling: Callable[[], bool]) -> None:
        self._driver, self._is_compiling = triton.runtime.driver.active, is_compiling
        self._device = self._driver.get_device_interface()
        self._filler = self._driver.get_empty_cache_for_benchmark()

    def _launches(self, seconds: float) -> int:
        fitting = round(_SECONDS / (seconds + _FLUSH_SECONDS))
        return min(max(fitting, _LEAST_LAUNCHES), _MOST_LAUNCHES)

    def _samples(self, launch: Launch, count: int) -> list[float]:
        samples, flushes = list[float](), 1
        while len(samples) < count:
            is_quiet, pairs = not self._is_compiling(), []
            for _ in range(count - len(samples)):
                start, end = (self._device.Event(enable_timing=True) for _ in range(2))
                for _ in range(flushes):
                    self._driver.clear_cache(self._filler)
                start.record()
                launch()
                end.record()
                if is_quiet or not start.query():
                    pairs.append((start, end))
            self._device.synchronize()
            samples += [start.elapsed_time(end) / 1e3 for start, end in pairs]
            flushes = min(2 * flushes, _MOST_FLUSHES)  # which give this thread a longer lead
        return samples


def metered(launch: Launch, seconds: float, gpu: int) -> meter.Reading:
    """The meter's reading of launches that follow each other with no pause."""
    count = min(math.ceil(_BATCH_SECONDS / seconds), _MOST_LAUNCHES)

    def batch() -> None:
        for _ in range(count):
            launch()

    return meter.measure(batch, seconds=0, gpu=gpu, idle=False)
