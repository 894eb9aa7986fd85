"""Energy from readings of power, for a device that has no energy counter."""

import threading
import time
from collections.abc import Callable

from optidyno.meter.counter import Counter, Tick, Unavailable

_LONGEST_GAP = 0.5  # seconds


class SampledPower(Counter):
    """Each read takes a sample, and the total is their integral by the trapezoid rule."""

    shortest_window = 1.0
    idle_window = 0.15
    read_period = 0.01
    lag = 1.0  # NVML's reading is the mean of up to the last second
    is_sampled = True

    def __init__(self, watts: Callable[[], float]) -> None:
        self._read, self._lock = watts, threading.Lock()
        self._watts, self._tick = self._sample(), Tick(time.perf_counter(), 0)

    def _sample(self) -> float:
        if (watts := self._read()) <= 0:
            raise Unavailable("the device has no energy counter, and its power reads as zero")
        return watts

    def joules(self) -> float:
        return self.next_tick().joules

    def next_tick(self) -> Tick:
        with self._lock:
            watts, now = self._sample(), time.perf_counter()
            if (gap := now - self._tick.time) > _LONGEST_GAP:
                raise Unavailable(
                    f"the device has no energy counter, and its power went unread for {gap:.1f} s, "
                    "as when one call holds Python's lock; split the work into shorter calls"
                )
            self._tick = Tick(now, self._tick.joules + gap * (self._watts + watts) / 2)
            self._watts = watts
            return self._tick
