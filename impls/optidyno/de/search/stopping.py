"""Ends a search early: for `tol` or `patience`, or because the objective is never finite."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.core import checks, rng
from optidyno.core.result import Stop
from optidyno.core.run.loop import Tally
from optidyno.de.job import Task

TOL_PERIOD = 5
"""The generations between checks of a population against `tol`."""
_GATHERED = 0.1  # of the box's width
_SAMPLE = 512


def agree_within(job: Task, tol: float, points: NDArray[Any], costs: NDArray[Any]) -> bool:
    """Their costs do, and they have drawn together in some variable, unlike on a plateau."""
    if not (np.isfinite(costs) & job.problem.is_feasible(costs)).all():
        return False
    width = job.objective.upper / 2 - job.objective.lower / 2
    has_gathered = (np.ptp(points / 2, axis=0) < _GATHERED * width).any()
    return bool(has_gathered and float(costs.max()) - float(costs.min()) <= tol)


def _feasible_share(job: Task) -> float:
    """Of the box, by a sample that calls only the constraints."""
    if not job.problem.constraints:
        return 1.0
    points = job.starting_points(rng.draw(0, np.arange(_SAMPLE))[:, None], 0)
    return float(np.mean(job.problem.violations(job.problem.rounded(points)) == 0))


class Stopping:
    """It is asked before each step, and says how long that may be, so it acts at an exact count."""

    def __init__(self, job: Task, tally: Tally) -> None:
        self._job, self._tally = job, tally
        self._cost, self._generation = math.inf, tally.generations
        """The last improvement that was larger than `tol`."""
        self._most_not_finite: float | None = None

    def generations_left(self, cost: float, size: int) -> float | Stop:
        """How many of that size may run before it is asked again, or why none may."""
        job, tally = self._job, self._tally
        if cost < self._cost - (job.tol or 0):
            self._cost, self._generation = cost, tally.generations
        has_waited = tally.generations - self._generation >= (job.patience or 0)
        if job.patience and has_waited and cost < math.inf:
            return Stop.STALLED
        left = math.inf if tally.value < math.inf else self._left_for_a_value()
        if left <= 0 and has_waited:
            return Stop.NOT_FINITE
        return 1 if job.patience else float(np.ceil(left / max(size, 1)))

    def _left_for_a_value(self) -> float:
        """In evaluations. The objective is called only at feasible points, so only those count."""
        spent, most = self._tally.evaluations, self._job.most_not_finite
        if spent < most:
            return most - spent
        if self._most_not_finite is None:
            share = _feasible_share(self._job)
            self._most_not_finite = most / share if share else math.inf
        return self._most_not_finite - spent

    def state(self) -> dict[str, Any]:
        return {"improvement": [self._cost, self._generation]} if self._job.patience else {}

    def restore(self, saved: dict[str, Any]) -> None:
        """If the saved run had no `patience`, the wait begins now."""
        cost, self._generation = saved.get("improvement", (self._cost, self._generation))
        self._cost = checks.real("cost", cost)
        checks.stored_counts("counts", [self._generation])
