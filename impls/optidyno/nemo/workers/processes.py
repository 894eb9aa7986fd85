"""Measures on processes of the tuner's own, with one measurement in each at a time."""

import os
import time
from abc import abstractmethod
from collections import deque
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, ProcessPoolExecutor, wait
from dataclasses import dataclass
from typing import Any

from optidyno.core.errors import ObjectiveError
from optidyno.core.workers import Portable, end_with_parent, pickled, unpickled
from optidyno.nemo.history import FAILED, OK, Broken, Measurement
from optidyno.nemo.types import Config, Point
from optidyno.nemo.workers import Measure, Workers

GRACE_SECONDS = 0.5
"""Past a timeout, for the worker to say so itself."""
_MOST_FAILED_STARTS = 3


class SentConfig(dict[str, Any]):
    """A configuration whose values, such as lambdas, any executor can send."""

    def __reduce__(self) -> tuple[Any, ...]:
        return unpickled, (pickled(dict(self), "a configuration"),)


def attempt(measure: Measure, config: Config) -> Measurement | Exception:
    """On a worker. What it raises is returned, so that a future's exception is the executor's."""
    try:
        return measure(dict(config))
    except SystemExit as error:
        return Measurement.of_failure(FAILED, f"it called exit({error.code!r})")
    except Exception as error:
        return error


def _prepare(measure: Measure, tuner: int) -> None:
    """Being sent `measure` has the process import what it needs, outside any timeout."""
    end_with_parent(tuner)


class Pool(Workers):
    """Workers that make whole measurements at once."""

    is_concurrent = True

    def __init__(self) -> None:
        self._configs: dict[Point, Config] = {}
        self._waiting: deque[Point] = deque()
        self._done: dict[Point, Measurement | Exception] = {}

    @property
    def has_room(self) -> bool:
        return len(self._configs) < self.width

    def start(self, point: Point, config: Config) -> None:
        self._configs[point] = SentConfig(config)
        self._waiting.append(point)
        self._submit()

    def ready(self, seconds: float) -> Point | None:
        if not self._done:
            self._submit()
            self._collect(seconds)
        return next(iter(self._done), None)

    def outcome(self, point: Point) -> Measurement | Exception:
        """As `finish`, but it raises nothing."""
        del self._configs[point]
        return self._done.pop(point)

    def finish(self, point: Point) -> Measurement:
        if isinstance(outcome := self.outcome(point), Exception):
            raise outcome
        return outcome

    @abstractmethod
    def _submit(self) -> None:
        """Gives what is waiting to the workers that are free."""

    @abstractmethod
    def _collect(self, seconds: float) -> None:
        """Waits that long at most for one to end, and takes in all that have."""

    @abstractmethod
    def close(self) -> None:
        """Gives up what is under way."""


@dataclass
class _Process:
    executor: Any
    prepared: Future[None]

    def kill(self) -> None:
        if isinstance(self.executor, ProcessPoolExecutor):
            for each in list((self.executor._processes or {}).values()):
                each.kill()
            self.executor.shutdown()
        else:
            self.executor.shutdown(kill_workers=True)


@dataclass
class _Task:
    process: _Process
    future: Future[Measurement | Exception]
    began: float | None = None


class Processes(Pool):
    """Each is an executor of its own, so that its death breaks no other.

    One is replaced after any failure, which may have left it unable to measure another.
    """

    def __init__(
        self, measure: Portable, width: int, timeout: float | None, new_executor: Callable[[], Any]
    ) -> None:
        super().__init__()
        _ = measure.pickled  # so that a failure is raised here, with its cause
        self._measure, self.width, self._timeout = measure, width, timeout
        self._new_executor, self._failed_starts = new_executor, 0
        self._idle: list[_Process] = []
        self._tasks: dict[Point, _Task] = {}

    def _submit(self) -> None:
        while self._waiting and len(self._tasks) < self.width:
            if not self._idle:
                executor = self._new_executor()
                prepared = executor.submit(_prepare, self._measure, os.getpid())
                self._idle.append(_Process(executor, prepared))
            process, point = self._idle[-1], self._waiting[0]
            try:
                future = process.executor.submit(attempt, self._measure, self._configs[point])
            except BrokenExecutor:  # it died with nothing to measure
                self._discard(process)
            else:
                self._tasks[self._waiting.popleft()] = _Task(process, future)
            self._idle.pop()

    def _collect(self, seconds: float) -> None:
        wait([each.future for each in self._tasks.values()], seconds, FIRST_COMPLETED)
        for point, task in list(self._tasks.items()):
            if (outcome := self._outcome(task)) is None:
                continue
            if task.process.prepared.exception():
                self._waiting.append(point)
            else:
                self._done[point], self._failed_starts = outcome, 0
            if isinstance(outcome, Measurement) and outcome.status == OK:
                self._idle.append(task.process)
            else:
                self._discard(task.process)
            del self._tasks[point]

    def _outcome(self, task: _Task) -> Measurement | Exception | None:
        if task.future.done():
            if isinstance(error := task.future.exception(), BrokenExecutor):
                return Measurement.of_failure(FAILED, "its worker died")
            outcome = error if isinstance(error, Exception) else task.future.result()
            return outcome.measurement if isinstance(outcome, Broken) else outcome
        if self._timeout and task.process.prepared.done():
            task.began = task.began or time.monotonic()
            if time.monotonic() - task.began > self._timeout + GRACE_SECONDS:
                return Measurement.of_timeout(self._timeout)
        return None

    def _discard(self, process: _Process) -> None:
        process.kill()
        if error := process.prepared.exception():
            self._failed_starts += 1
            if self._failed_starts >= _MOST_FAILED_STARTS * self.width:
                cause = str(error.__cause__ or error).strip(" \n'\"").splitlines()[-1]
                raise ObjectiveError(f"a worker cannot load the objective: {cause}") from error

    def close(self) -> None:
        for each in (*self._idle, *(task.process for task in self._tasks.values())):
            each.kill()
