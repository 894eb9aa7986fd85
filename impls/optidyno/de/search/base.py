"""What the classic and the adaptive search share: the best point, and its check against Python."""

import math
from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.core.constraints import NONE_MET
from optidyno.core.result import Stop
from optidyno.core.run.checkpoint import Record
from optidyno.core.run.loop import Done, Loop, Search, Step
from optidyno.de.backends.contract import Started
from optidyno.de.job import CONVENTIONS, AdaptiveJob, Task
from optidyno.de.result import Progress, Result
from optidyno.de.search.audit import Audit
from optidyno.de.search.stopping import TOL_PERIOD, Stopping, agree_within

_SAMPLE = 64


class DESearch(Search):
    """A cost ranks a point, constraints included. A value is the objective's, or infinite."""

    audit: Audit | None = None
    derivatives: Any = None
    """A `Derivatives`, if the backend compiles the objective."""
    calls_python = False
    """The backend never compiles the objective, and is to be stopped after each generation."""
    sees_all = False
    """The history has every generation."""
    saved_with: Callable[[], Record] = dict
    """What else goes in the checkpoint."""

    def __init__(self, job: Task, loop: Loop, started: Started) -> None:
        self.job, self.loop, self._started = job, loop, started
        self.cost, self._size, self._stage = math.inf, 0, ""
        self.point: NDArray[Any] | None = None
        self._stopping = Stopping(job, loop.tally)

    @abstractmethod
    def method_state(self) -> dict[str, Any]:
        """The members, and how far the method has got."""

    @abstractmethod
    def restore_method(self, state: dict[str, Any]) -> None:
        """Raises `ValueError` for a state that does not fit the job."""

    @property
    def value(self) -> float:
        return self.cost if self.job.problem.is_feasible(self.cost) else math.inf

    @property
    def solution(self) -> NDArray[Any]:
        """The best point, in the user's units."""
        return np.array(self.job.problem.variables.to_user(self.point))

    @property
    def survives_errors(self) -> bool:  # type: ignore[override]
        return self.calls_python or self._started.is_stepwise

    def step(self, advance: Callable[[int], Done], size: int, most: float) -> Step:
        return Step(advance, size, 1 if self.sees_all or self.survives_errors else most)

    def generations_left(self, size: int) -> float | Stop:
        left, tol = self._stopping.generations_left(self.cost, size), self.job.converges_within
        restarts = isinstance(self.job, AdaptiveJob) and self.job.method.restarts
        if tol is None or restarts or isinstance(left, Stop):
            return left
        since, rows = self.loop.tally.generations % TOL_PERIOD, self.loop.tally.rows
        is_under_way = bool(rows) and size <= rows[-1][2]  # a population never grows
        if not since and is_under_way and self._members_agree(tol, size):
            return Stop.CONVERGED
        return min(left, TOL_PERIOD - since)

    def _members_agree(self, tol: float, size: int) -> bool:
        started: Any = self._started
        for count in sorted({min(_SAMPLE, size), size}):  # a sample spares a GPU most transfers
            points, *_, costs = started.members(count)
            if not agree_within(self.job, tol, points[:count], costs[:count]):
                return False
        return True

    def done(
        self, evaluations: int, generations: int, cost: float, point: Any, size: int, stage: str
    ) -> Done:
        """Takes in the best point of a step."""
        self._size, self._stage = size, stage
        if cost <= (before := self.cost):
            self.cost, self.point = float(cost), self.job.problem.rounded(point).copy()
            if self.audit and cost < before:
                self.audit.note(self.point, self.cost)
        return Done(evaluations, generations, self.value)

    def count_unfinished(self, points: NDArray[Any], costs: NDArray[Any]) -> None:
        """The part of a generation that has been evaluated, in a search that goes no further."""
        if count := len(points):
            ranks = self.job.problem.ranks(points, np.fmin(costs, np.inf))
            done = self.done(count, 0, ranks.min(), points[ranks.argmin()], count, "evolve")
            self.loop.count(done, count)

    def progress(self) -> Progress:
        return Progress(
            solution=self.solution,
            value=self.value,
            evaluations=self.loop.tally.evaluations,
            generations=self.loop.tally.generations,
            population=self._size,
            seconds=self.loop.tally.rows[-1][-1],
            stage=self._stage,
        )

    def audit_if_due(self) -> None:
        if self.audit and self.point is not None:
            self.audit.check_if_due(self.point, self.cost)

    def settle(self, stop: Stop) -> None:
        """Gives a finished search its answer as Python has it. It may raise `Disagreement`."""
        if self.audit and self.point is not None:
            (point, cost), target = self.audit.settle(self.point, self.cost), self.job.target
            # A target that was met only by rounding is still met.
            is_met = target is not None and target < cost <= target + 1e-9 * abs(target)
            if not (is_met and stop is Stop.TARGET):
                self.restate(point, cost)

    def restate(self, point: NDArray[Any], cost: float) -> None:
        """Replaces the answer of a search that is over."""
        tally, before = self.loop.tally, self.value
        self.point, self.cost = point, cost
        tally.value = now = self.value
        tally.rows = [
            (spent, now if value == before else max(value, now), size, seconds)
            for spent, value, size, seconds in tally.rows
        ]

    def state(self) -> Record | None:
        """Costs that are in doubt are not saved: it may raise `Disagreement`."""
        marks: Record = {} if self.job.is_legacy else {CONVENTIONS: 2}
        if self.point is None:
            return shared | marks if (shared := self.saved_with()) else None
        if self.audit and not self.survives_errors:
            self.audit.settle(self.point, self.cost)
        state = self.method_state()
        arrays = {name: each for name, each in state.items() if isinstance(each, np.ndarray)}
        rest = {name: each for name, each in state.items() if name not in arrays}
        best = {"best": self.point, "cost": self.cost, "state": rest}
        return self.saved_with() | marks | self._stopping.state() | arrays | best

    def restore(self, saved: Record) -> None:
        if self.loop.tally.evaluations:
            self.point, self.cost = saved["best"], float(saved["cost"])
            self.job.check_members(np.array([self.point]), np.zeros(1, self.job.dtype), 1)
            self._stopping.restore(saved)
            self.restore_method(saved | saved["state"])
            if self.audit:
                self.audit.inherit(self.cost)

    def result(self, stop: Stop, backend: str) -> Result:
        assert self.point is not None
        if stop is Stop.CONVERGED and self.cost == math.inf:  # its members only drifted together
            stop = Stop.NOT_FINITE
        outcome, violation = self.loop.outcome(stop), 0.0
        if not self.job.problem.is_feasible(self.cost):
            violation = float(self.job.problem.violations(self.point[None])[0])
        if violation and stop is not Stop.NOT_FINITE:
            outcome["notes"] += (NONE_MET,)
        elif self.value == math.inf:
            where = "feasible point" if self.job.problem.constraints else "point"
            outcome["notes"] += (f"The objective was NaN or infinite at every {where} tried.",)
        return Result(
            **outcome,
            solution=self.solution,
            backend=backend,
            generations=self.loop.tally.generations,
            violation=violation,
        )
