"""Calls a Python objective on a batch of points, here or on other workers."""

from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future, wait
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.compiler.objective import Objective
from optidyno.core.errors import ObjectiveError
from optidyno.core.result import Stop
from optidyno.core.run.clock import Clock, Halt
from optidyno.core.workers import Portable, processes

_TASKS_PER_WORKER, _MOST_TASKS, _BATCHES = 4, 1024, 16
_ATTEMPTS = 3
_SIGNAL_CHECK_SECONDS = 0.2


class Caller:
    """Ctrl-C ends a batch at the next point, and a second one ends the point too."""

    clock: Clock | None = None

    def __init__(
        self, objective: Objective, to_user: Callable[[Any], Any], workers: Any = None
    ) -> None:
        self._to_user = to_user
        self._objective, self._workers = objective, workers
        self._portable = Portable(objective.costs, "the objective or its args")
        self._own_pool: Any = None
        self.unfinished: tuple[NDArray[Any], NDArray[Any]] = np.zeros(0), np.zeros(0)
        """The points of an interrupted batch that were evaluated, and their costs."""

    def __call__(self, points: NDArray[Any]) -> NDArray[Any]:
        costs: list[Any] = []
        try:
            if self._workers is None:
                self._here(self._to_user(points), costs)
            else:
                self._elsewhere(self._to_user(points), costs)
        except KeyboardInterrupt:
            self.unfinished = points[: len(costs)], np.array(costs, points.dtype)
            raise Halt(Stop.INTERRUPTED) from None
        with np.errstate(over="ignore"):
            return np.array(costs, points.dtype)

    def _heed_ctrl_c(self) -> None:
        if self.clock and self.clock.is_interrupted:
            raise KeyboardInterrupt

    def _here(self, points: NDArray[Any], costs: list[Any]) -> None:
        if self._objective.vectorized:
            costs.extend(self._objective.costs(points))
            return
        cost_of = self._objective.cost
        with np.errstate(all="ignore"):
            for point in points:
                self._heed_ctrl_c()
                costs.append(cost_of(point.copy()))

    def _elsewhere(self, points: NDArray[Any], costs: list[Any]) -> None:
        """Our own pool is made anew if a worker dies. Other executors see to that themselves."""
        if not isinstance(self._workers, int):
            tasks = _BATCHES if self._objective.vectorized else _MOST_TASKS
            self._gather(self._workers, points, tasks, costs)
            return
        for _ in range(_ATTEMPTS):
            try:
                tasks = self._workers * _TASKS_PER_WORKER
                self._gather(self._pool(), points[len(costs) :], tasks, costs)
                return
            except BrokenExecutor as error:
                self.close()
                cause = error
        raise ObjectiveError(f"a worker died {_ATTEMPTS} times on one generation") from cause

    def _gather(self, executor: Any, points: NDArray[Any], tasks: int, costs: list[Any]) -> None:
        shares = np.array_split(points, min(tasks, len(points)))
        futures = [executor.submit(self._portable, share) for share in shares]
        try:
            for future in futures:
                while isinstance(future, Future) and not future.done():
                    wait([future], _SIGNAL_CHECK_SECONDS)  # on Windows, Ctrl-C ends no wait
                costs.extend(future.result())
                self._heed_ctrl_c()
        finally:
            for future in futures:
                future.cancel()

    def _pool(self) -> Any:
        if self._own_pool is None:
            _ = self._portable.pickled  # so that a failure is raised here, with its cause
            self._own_pool = processes(self._workers)
        return self._own_pool

    def close(self) -> None:
        if self._own_pool is not None:
            self._own_pool.shutdown(kill_workers=True)
            self._own_pool = None
