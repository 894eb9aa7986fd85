"""Builds run ahead on threads, and the tuner's thread measures them one at a time."""

import math
import statistics
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from typing import Any, NamedTuple

from optidyno.nemo.history import Measurement
from optidyno.nemo.types import Config, Point
from optidyno.nemo.workers import Workers

_NEGLIGIBLE = 0.05  # of a measurement: so short a build is not worth a proposal made early


class Staged(ABC):
    """A `Measure` with a build, which can run ahead of it on one of the run's `workers`."""

    builds_while_measuring = True
    """False if a build would disturb a measurement, as it does one that is timed on the CPU."""
    notes: Sequence[str] = ()
    """For the result. It may be a list that is added to during the run."""

    @abstractmethod
    def build(self, config: Config, threads: Executor) -> Future[Any]:
        """Starts the build. It is called on the tuner's thread, and the future's outcome is not
        looked at: a build's failure is given when its configuration is measured.

        It is called for repeats too. Configurations that share a build may share its future.
        """

    @abstractmethod
    def __call__(self, config: Config) -> Measurement:
        """On the tuner's thread, one at a time. It builds the configuration if that is not done."""

    def forget(self, config: Config) -> None:  # noqa: B027
        """Drops the configuration's build, if a later one might fail whatever its arguments."""


def no_build() -> Future[None]:
    """What `Staged.build` returns if there is nothing to do ahead."""
    done: Future[None] = Future()
    done.set_result(None)
    return done


class _Started(NamedTuple):
    config: Config
    build: Future[Any]
    since: float
    was_built: bool


class Builds(Workers):
    """Keeps up to `width` builds going, or as few as keep the tuner's thread busy.

    If builds disturb measurements, it works in rounds: all are built, and then all are measured.
    """

    def __init__(self, staged: Staged, width: int) -> None:
        self._staged, self.width, self.notes = staged, width, staged.notes
        self._threads = ThreadPoolExecutor(width, "optidyno-build")
        self._started: dict[Point, _Started] = {}
        self._build_seconds, self._measure_seconds = (deque[float](maxlen=width) for _ in range(2))
        self._is_round_closed = False

    def _measurable(self) -> list[Point]:
        built = [point for point, each in self._started.items() if each.build.done()]
        is_quiet = self._staged.builds_while_measuring or len(built) == len(self._started)
        return built if is_quiet else []

    def _useful_builds(self) -> int:
        """By Little's law, with one more for the configuration that is being measured."""
        if not self._staged.builds_while_measuring:
            return 0 if self._is_round_closed else self.width
        if not self._measure_seconds:
            return 0 if self._measurable() else self.width
        now = time.perf_counter()
        ages = [now - each.since for each in self._started.values() if not each.build.done()]
        longest = max([*self._build_seconds.copy(), *ages], default=0)
        ratio = longest / max(statistics.fmean(self._measure_seconds), 1e-9)
        return min(1 + math.ceil(ratio - _NEGLIGIBLE), self.width)

    @property
    def has_room(self) -> bool:
        if any(self._started[each].was_built for each in self._measurable()):
            return False
        builds = {each.build for each in self._started.values() if not each.was_built}
        return not self._started or len(builds) < self._useful_builds()

    def start(self, point: Point, config: Config) -> None:
        since, build = time.perf_counter(), self._staged.build(config, self._threads)
        self._started[point] = _Started(config, build, since, build.done())
        build.add_done_callback(lambda _: self._build_seconds.append(time.perf_counter() - since))

    def ready(self, seconds: float) -> Point | None:
        building = {each.build for each in self._started.values() if not each.build.done()}
        if not self._measurable():
            wait(building, seconds, FIRST_COMPLETED)
        return next(iter(self._measurable()), None)

    def finish(self, point: Point) -> Measurement:
        config, since = self._started.pop(point).config, time.perf_counter()
        self._is_round_closed = bool(self._started)
        measurement = self._staged(config)
        self._measure_seconds.append(time.perf_counter() - since)
        return measurement

    def forget(self, config: Config) -> None:
        self._staged.forget(config)

    def close(self) -> None:
        """Cancels what has not begun. Ending a build that has is up to the objective."""
        for each in self._started.values():
            each.build.cancel()
        self._threads.shutdown(wait=False, cancel_futures=True)
