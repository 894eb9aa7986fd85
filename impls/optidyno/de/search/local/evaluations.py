"""Evaluates the points of a local search, within its allowance.

It logs the costs. A local search depends on nothing else, so one that was cut short resumes by
running again on the log.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.core.run.loop import Done, Step
from optidyno.de.backends.contract import Engine
from optidyno.de.search.base import DESearch


class Spent(Exception):
    """The allowance does not cover the next points."""


class Evaluations:
    """Those of one stage, and the best of them."""

    def __init__(self, search: DESearch, engine: Engine, allowance: int, log: list[float]) -> None:
        self.job, self.allowance = engine.job, allowance
        self.cost, self.point = math.inf, engine.job.objective.lower
        self._search, self._engine, self._log, self.spent = search, engine, log, 0

    def costs(self, points: NDArray[Any]) -> NDArray[np.float64]:
        """With constraints, they are the objective's own, even at points that are not feasible."""
        if (end := self.spent + len(points)) > self.allowance:
            raise Spent
        if end > len(self._log):
            step = Step(lambda _: self._evaluate(points), len(points))
            self._search.loop.take(self._search, step)
        else:
            self._rank(points, np.array(self._log[self.spent : end]))
        self.spent = end
        return self._latest

    def _evaluate(self, points: NDArray[Any]) -> Done:
        self._search.audit_if_due()
        found = (
            self.job.call(points) if self.job.problem.constraints else self._engine.costs(points)
        )
        cost, point = self._rank(points, np.asarray(np.fmin(found, np.inf), np.float64))
        self._log[self.spent :] = self._latest.tolist()
        return self._search.done(len(points), 1, cost, point, len(points), "polish")

    def _rank(self, points: NDArray[Any], costs: NDArray[np.float64]) -> tuple[float, NDArray[Any]]:
        """Keeps the costs, and gives the best of these points."""
        self._latest, ranks = costs, self.job.problem.ranks(points, costs)
        best = ranks.argmin()
        if ranks[best] < self.cost:
            self.cost, self.point = float(ranks[best]), points[best].copy()
        return ranks[best], points[best]
