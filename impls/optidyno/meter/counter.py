"""What the GPU's and the CPU's energy counters have in common."""

import time
from abc import ABC, abstractmethod
from typing import NamedTuple

_PATIENCE = 1.0  # seconds without a tick before a counter is called stuck


class Unavailable(Exception):
    """There is no reading. The message says why."""


class Tick(NamedTuple):
    """The moment that a counter moved, and its new total."""

    time: float
    joules: float

    def watts_since(self, earlier: "Tick") -> float:
        return (self.joules - earlier.joules) / (self.time - earlier.time)


class Counter(ABC):
    """A device's running total of energy."""

    shortest_window: float
    """In seconds. Over less, a tick is too large a share of the reading."""
    idle_window: float
    poll_period = 1e-4
    """The sleep between two looks for a tick. A tick's time is uncertain by half of it."""
    read_period: float | None = None
    """How often it must be read while it is in use, if it must be."""
    lag = 0.0
    """How long a change of load takes to show in full."""
    is_sampled = False

    @abstractmethod
    def joules(self) -> float:
        """A running total that never falls. Raises `Unavailable`."""

    def next_tick(self) -> Tick:
        """Waits for the total to move."""
        earlier, start = self._timed_read()
        deadline = earlier + _PATIENCE
        while earlier < deadline:
            time.sleep(self.poll_period)
            now, joules = self._timed_read()
            if joules != start:
                return Tick((earlier + now) / 2, joules)
            earlier = now
        raise Unavailable("the energy counter does not advance, as in some virtual machines")

    def tick_after(self, earlier: Tick, seconds: float) -> Tick:
        time.sleep(max(earlier.time + seconds - time.perf_counter(), 0))
        return self.next_tick()

    def _timed_read(self) -> tuple[float, float]:
        before = time.perf_counter()
        joules = self.joules()
        return (before + time.perf_counter()) / 2, joules
