"""Evaluates the points of a local search, within its allowance.

It logs the costs. A local search depends on nothing else, so one that was cut short resumes by
running again on the log. A NaN there marks where the search checked the exact derivatives.
"""

import math
import time
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.core.run.loop import Done, Step
from optidyno.de.backends.contract import Engine
from optidyno.de.backends.stepper import Stepper
from optidyno.de.search.base import DESearch
from optidyno.de.search.local.derivatives import Derivatives

_STEP_SHARE = 4  # of the generations so far, which spreads the history evenly on a log scale
_STEP_SECONDS = 0.05


class Spent(Exception):
    """The allowance does not cover the next points."""


class Evaluations:
    """Those of one stage, and the best of them.

    A stage that saves its own state has no `log`, and restores `spent`, `cost` and `point`.
    """

    def __init__(
        self,
        search: DESearch,
        engine: Engine,
        allowance: int,
        log: list[float] | None,
        stage: str = "polish",
    ) -> None:
        self.job, self.allowance, self._stage = engine.job, allowance, stage
        self.cost, self.point = math.inf, engine.job.objective.lower
        self._search, self._engine, self._log, self.spent = search, engine, log, 0

    def costs(self, points: NDArray[Any]) -> NDArray[np.float64]:
        """With constraints, they are the objective's own, even at points that are not feasible."""
        if (logged := self._logged(len(points))) is None:
            step = Step(lambda _: self._evaluate(points), len(points))
            self._search.loop.take(self._search, step)
            return self._latest
        self._count(*_best(points, self.job.problem.ranks(points, logged)), len(points))
        return logged

    def first_derivatives(
        self, point: NDArray[Any]
    ) -> tuple[Derivatives, NDArray[np.float64]] | None:
        """The objective's, if it has any, and their values there. A replay does as the log did."""
        log, derivatives = self._log or [], self._search.derivatives
        if self.spent < len(log):
            is_due = math.isnan(log[self.spent])
        else:
            is_due = derivatives and derivatives.is_due(self._search.loop.tally.evaluations)
        if not is_due:
            return None
        if derivatives is None or derivatives.evaluator is None:
            del log[self.spent :]  # which a backend that has them wrote
            return None
        self.charge(np.full(len(derivatives.rows), np.nan))
        return derivatives, derivatives.at(point)

    def charge(self, derivatives: NDArray[np.float64]) -> NDArray[np.float64]:
        """Counts each as an evaluation. In a replay, it gives those that were logged."""

        def count(_: int) -> Done:
            self._write(derivatives)
            self.spent += size
            return self._search.done(size, 1, math.inf, self.point, size, self._stage)

        if (logged := self._logged(size := len(derivatives))) is None:
            self._search.loop.take(self._search, Step(count, size))
            return derivatives
        self.spent += size
        return logged

    def run(self, stepper: Stepper) -> None:
        """Until it has no more points. `Spent` or `Halt` leaves it ready to be run again."""
        search, clock = self._search, self._search.loop.clock
        if not stepper.count:
            if self._engine.can_drive():
                stepper.compile(clock)
            stepper.advance(clock)
        while count := stepper.count:
            if (logged := self._logged(count)) is None:
                most = 1 + search.loop.tally.generations // _STEP_SHARE
                search.loop.take(search, search.step(partial(self._advance, stepper), count, most))
            else:
                self._tell(stepper, logged)

    def _logged(self, count: int) -> NDArray[np.float64] | None:
        """The next costs, if they are known."""
        if (end := self.spent + count) > self.allowance:
            raise Spent
        log = self._log or []
        return np.array(log[self.spent : end]) if end <= len(log) else None

    def _evaluate(self, points: NDArray[Any]) -> Done:
        self._search.audit_if_due()
        found = (
            self.job.call(points) if self.job.problem.constraints else self._engine.costs(points)
        )
        self._latest = costs = np.asarray(np.fmin(found, np.inf), np.float64)
        self._write(costs)
        self._count(*(best := _best(points, self.job.problem.ranks(points, costs))), len(points))
        return self._search.done(len(points), 1, *best, len(points), self._stage)

    def _advance(self, stepper: Stepper, most: int) -> Done:
        search, size, before = self._search, stepper.count, self.spent
        search.audit_if_due()
        end = before + int(min(self.allowance - before, search.loop.left))
        if self._engine.can_drive():
            stepper.compile(search.loop.clock)
            batches, costs, cost, point = self._engine.drive(stepper, most, end - before)
            self._write(costs)
            self._count(cost, point, len(costs))
        else:
            batches, cost, point = self._take_turns(stepper, most, end)
        return search.done(self.spent - before, batches, cost, point, size, self._stage)

    def _take_turns(self, stepper: Stepper, most: int, end: int) -> tuple[int, float, NDArray[Any]]:
        """What `Engine.drive` does, around `Engine.costs`."""
        target = math.nan if self.job.target is None else self.job.target
        batches, cost, point, dim = 0, math.inf, self.point, self.job.dim
        until = time.perf_counter() + _STEP_SECONDS
        while batches < most and 0 < stepper.count <= end - self.spent:
            if stepper.is_derived[0]:
                costs = stepper.costs[: stepper.count]
            else:
                costs = self._engine.costs(stepper.points[: stepper.count, :dim].copy())
            self._write(costs)
            if (best := self._tell(stepper, costs))[0] <= cost:
                cost, point = best
            batches += 1
            if cost <= target or time.perf_counter() > until:
                break
        return batches, cost, point

    def _tell(self, stepper: Stepper, costs: NDArray[Any]) -> tuple[float, NDArray[Any]]:
        cost, row = (
            (math.inf, self.point) if stepper.is_derived[0] else _best(stepper.points, costs)
        )
        stepper.costs[: len(costs)], point = costs, row[: self.job.dim].copy()
        self._count(cost, point, len(costs))
        stepper.advance(self._search.loop.clock)
        return cost, point

    def _write(self, costs: NDArray[Any]) -> None:
        if self._log is not None:
            self._log[self.spent :] = costs.tolist()

    def _count(self, cost: float, point: NDArray[Any], count: int) -> None:
        """The later batch wins a tie, however they are grouped."""
        if cost <= self.cost:
            self.cost, self.point = cost, point.copy()
        self.spent += count


def _best(points: NDArray[Any], ranks: NDArray[Any]) -> tuple[float, NDArray[Any]]:
    place = ranks.argmin()
    return float(ranks[place]), points[place]
