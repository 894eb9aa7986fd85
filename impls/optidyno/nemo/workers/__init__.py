"""Where and when a run's measurements are made."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence

from optidyno.nemo.history import Measurement
from optidyno.nemo.types import Config, Point

Measure = Callable[[Config], Measurement]
"""A configuration's own failure is returned. Only what no other would escape is raised."""

WORKER_DIED = "its worker died"
"""Begins the detail of one that was alone on an executor at a death."""


class WorkersLost(Exception):
    """No worker is left. Each of the suspects was under way when one died."""

    def __init__(self, why: str, suspects: Collection[Point]) -> None:
        super().__init__(why)
        self.suspects = suspects


class Workers(ABC):
    """The measurements that are under way. Only the tuner's thread calls it."""

    width = 1
    """How many it can work on at once."""
    is_concurrent = False
    """Whether a measurement may begin before its `finish`."""
    notes: Sequence[str] = ()
    """For the result."""

    @property
    @abstractmethod
    def has_room(self) -> bool:
        """Whether to start another now. It is true when none is under way."""

    @abstractmethod
    def start(self, point: Point, config: Config) -> None:
        """Returns at once."""

    @abstractmethod
    def ready(self, seconds: float) -> Point | None:
        """One that can be finished, after a wait of at most that long."""

    @abstractmethod
    def finish(self, point: Point) -> Measurement:
        """Does whatever is left of its measurement."""

    def forget(self, config: Config) -> None:  # noqa: B027
        """Has its next measurement begin with a new build, to show that builds still work."""


class Serial(Workers):
    """One at a time, on the tuner's thread."""

    def __init__(self, measure: Measure) -> None:
        self._measure, self._started = measure, dict[Point, Config]()

    @property
    def has_room(self) -> bool:
        return not self._started

    def start(self, point: Point, config: Config) -> None:
        self._started[point] = config

    def ready(self, seconds: float) -> Point | None:
        return next(iter(self._started))

    def finish(self, point: Point) -> Measurement:
        return self._measure(self._started.pop(point))
