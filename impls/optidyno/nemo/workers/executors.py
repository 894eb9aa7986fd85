"""Measures on the user's executor or Dask client, whose workers the tuner cannot replace."""

import math
import os
import time
import uuid
from collections.abc import Callable
from concurrent.futures import (
    FIRST_COMPLETED,
    BrokenExecutor,
    Future,
    ProcessPoolExecutor,
    ThreadPoolExecutor,
    wait,
)
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from optidyno.core.workers import MOST_WORKERS, Portable, processes
from optidyno.nemo.history import FAILED, OK, Broken, Measurement
from optidyno.nemo.types import Config, Point
from optidyno.nemo.workers import WORKER_DIED, Measure, WorkersLost
from optidyno.nemo.workers.processes import GRACE_SECONDS, Pool, Processes, attempt

_MOST_CHECKS = 16
_RECOUNT_SECONDS, _START_SECONDS, _STUCK_SECONDS = 1.0, 10.0, 30.0

# In each worker's process:
_began: dict[str, float] = {}
"""When each task that is running began its latest measurement."""
_has_failed: set[str] = set()
"""The runs whose last measurement here failed."""


class _Report(NamedTuple):
    outcome: Measurement | Exception
    is_sound: bool | None = True
    """Whether its process still worked. None if there was nothing to try it with."""


def _task(
    measure: Measure, config: Config, name: str, run: str | None, good: Config | None, limit: float
) -> _Report:
    """With `run`, a second failure in a row has it try `good`, for `limit` seconds at most."""

    def timed(config: Config) -> Measurement | Exception:
        _began[name] = time.monotonic()
        try:
            return attempt(measure, config)
        finally:
            del _began[name]

    outcome = timed(config)
    if run is None or isinstance(outcome, Exception):
        return _Report(outcome)
    if outcome.status == OK:
        _has_failed.discard(run)
    elif run not in _has_failed:
        _has_failed.add(run)
    elif good is None:
        return _Report(outcome, None)
    else:
        end = time.monotonic() + limit
        tries = (timed(good) for n in range(_MOST_CHECKS) if not n or time.monotonic() < end)
        return _Report(outcome, any(getattr(each, "status", None) == OK for each in tries))
    return _Report(outcome)


def _ages() -> dict[str, float]:
    return {name: time.monotonic() - began for name, began in _began.copy().items()}


def _is_process_pool(executor: Any) -> bool:
    is_loky = type(executor).__module__.rpartition(".")[0].endswith("loky")
    return is_loky or isinstance(executor, ProcessPoolExecutor)


@dataclass
class _Task:
    name: str
    future: Future[_Report]
    is_alone: bool
    """Whether no other has been under way beside it."""
    since: float = field(default_factory=time.monotonic)
    ended: float = math.inf


class Submitted(Pool):
    """Keeps the executor as full as it is wide.

    A death is blamed on a configuration only if it was alone. Others are tried again alone, or on
    processes like the executor's if that is broken for good.
    """

    def __init__(self, measure: Measure, executor: Any, timeout: float | None) -> None:
        super().__init__()
        self._measure, self._executor = Portable(measure, "the objective"), executor
        self._timeout, self._client = timeout, getattr(executor, "_client", None)
        self._run = None if isinstance(executor, ThreadPoolExecutor) else uuid.uuid4().hex
        if self._client or _is_process_pool(executor):
            _ = self._measure.pickled  # so that a failure is raised here, with its cause
        self.notes: list[str] = []
        self._tasks: dict[Point, _Task] = {}
        self._suspects: set[Point] = set()
        self._unsure: dict[Point, Measurement | Exception] = {}
        """Failures that wait for a configuration that works, to try their processes with."""
        self._overdue: list[_Task] = []
        self._good: Config | None = None
        self._own: Processes | None = None
        self._trouble: str | None = None
        self._count()

    def _count(self) -> None:
        """A Dask cluster may grow or shrink."""
        if self._client:
            width = sum(self._client.nthreads().values())
        else:
            names = "_max_workers", "max_workers", "num_workers"
            widths = (getattr(self._executor, each, None) for each in names)
            width = next((each for each in widths if isinstance(each, int)), os.cpu_count() or 1)
        self.width, self._counted = min(max(width, 1), MOST_WORKERS), time.monotonic()

    @property
    def _free(self) -> int:
        self._overdue = [each for each in self._overdue if not each.future.done()]
        return self.width - len(self._overdue)

    @property
    def has_room(self) -> bool:
        is_free = len(self._configs) - len(self._unsure) < self._free and not self._trouble
        return is_free or not self._configs

    def _submit(self) -> None:
        while self._own and self._waiting:
            self._own.start(point := self._waiting.popleft(), self._configs[point])
        while self._waiting and len(self._tasks) < self._free and not self._trouble:
            if self._tasks and self._suspects.intersection([self._waiting[0], *self._tasks]):
                return
            name, config = uuid.uuid4().hex, self._configs[self._waiting[0]]
            check = self._run, self._good, self._timeout or math.inf
            try:
                future = self._executor.submit(_task, self._measure, config, name, *check)
            except RuntimeError as error:  # it is broken, or has been shut down
                if self._tasks:
                    return
                self._replace(f"it takes no more work ({error})")
                return
            for each in self._tasks.values():
                each.is_alone = False
            task = self._tasks[self._waiting.popleft()] = _Task(name, future, not self._tasks)
            future.add_done_callback(partial(_note_end, task))

    def _collect(self, seconds: float) -> None:
        if self._own:
            if point := self._own.ready(seconds):
                self._done[point] = self._own.outcome(point)
            return
        if self._trouble and not self._tasks:
            raise WorkersLost(self._trouble, self._suspects)
        if time.monotonic() - self._counted > _RECOUNT_SECONDS:
            self._count()
        busy = self._tasks.values() or self._overdue
        wait([each.future for each in busy], seconds, FIRST_COMPLETED)
        ended = [point for point, each in self._tasks.items() if each.future.done()]
        troubles = [self._take(n) for n in sorted(ended, key=lambda n: self._tasks[n].ended)]
        if trouble := next(filter(None, troubles), None):
            self._replace(trouble)
        elif self._timeout:
            self._give_up_overdue(self._timeout)
        if self._good:
            self._waiting += self._unsure
            self._unsure.clear()
        elif not self._tasks and not self._waiting:
            self._done |= self._unsure
            self._unsure.clear()

    def _take(self, point: Point) -> str | None:
        """Returns why the executor is of no more use, if it is not."""
        task = self._tasks.pop(point)
        if task.future.cancelled():
            self._waiting.append(point)
            return "its work was cancelled"
        if isinstance(error := task.future.exception(), Exception):
            if task.is_alone:
                self._done[point] = Measurement.of_failure(FAILED, f"{WORKER_DIED}: {error}")
                self._suspects.discard(point)
            else:
                self._suspects.add(point)
                self._waiting.append(point)
            return "a worker died" if isinstance(error, BrokenExecutor) else None
        self._suspects.discard(point)
        outcome, is_sound = task.future.result()
        if is_sound is None:
            self._unsure[point] = outcome
        elif not is_sound:
            self._waiting.append(point)
            return "one of its workers fails on a configuration that had worked"
        elif isinstance(outcome, Broken) and self._like_processes():
            self._done[point] = outcome.measurement
            return "one of its workers can measure nothing more"
        else:
            self._done[point] = outcome
            if isinstance(outcome, Measurement) and outcome.status == OK:
                self._good = self._configs[point]
        return None

    def _give_up_overdue(self, timeout: float) -> None:
        """For a worker that no alarm can stop. It stays busy, so the executor is narrower."""
        now, limit = time.monotonic(), timeout + GRACE_SECONDS
        if late := {n: each for n, each in self._tasks.items() if now - each.since > limit}:
            ages = _ages()
            for each in self._client.run(_ages, on_error="ignore").values() if self._client else ():
                ages |= each
            for point, task in late.items():
                if task.name in ages or not task.future.running():
                    is_overdue, task.since = ages.get(task.name, 0) > limit, now - timeout
                else:  # this includes the start of its process, and any checks
                    is_overdue = now - task.since > 3 * timeout + _START_SECONDS
                if is_overdue:
                    self._done[point], task.since = Measurement.of_timeout(timeout), now
                    self._overdue.append(self._tasks.pop(point))
        if self._free < 1 and now - self._overdue[-1].since > _STUCK_SECONDS:
            self._replace("all its workers are stuck in measurements that timed out")

    def _like_processes(self) -> Callable[[], Any] | None:
        """What makes a process like the executor's. An initializer may not bear running again."""
        executor = self._executor
        if not _is_process_pool(executor) or executor._initializer:
            return None
        if isinstance(executor, ProcessPoolExecutor):
            return partial(ProcessPoolExecutor, 1, executor._mp_context)
        return partial(processes, 1, among=self.width)

    def _replace(self, trouble: str) -> None:
        if not (new_executor := self._like_processes()):
            self._trouble = f"The executor can measure nothing more: {trouble}."
            return
        self.notes.append(f"New processes took the place of the executor, since {trouble}.")
        self._waiting += [*self._tasks, *self._unsure]
        self.close()
        self._tasks, self._unsure, self._overdue = {}, {}, []
        self._own = Processes(self._measure, self.width, self._timeout, new_executor)

    def close(self) -> None:
        """The executor is the user's, so it stays open."""
        for each in self._tasks.values():
            each.future.cancel()
        if self._own:
            self._own.close()


def _note_end(task: _Task, future: Future[_Report]) -> None:
    task.ended = time.monotonic()
