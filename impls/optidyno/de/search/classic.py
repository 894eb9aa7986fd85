"""The search of a classic strategy: one population, until it has converged."""

import math
from typing import Any

import numpy as np

from optidyno.core.result import Stop
from optidyno.core.run.loop import Done, Loop, Step
from optidyno.de.backends.contract import Run
from optidyno.de.job import Job
from optidyno.de.methods.strategies import CONVERGENCE_PERIOD
from optidyno.de.search.base import DESearch

_SAMPLE = 64


class ClassicSearch(DESearch):
    job: Job

    def __init__(self, job: Job, loop: Loop, run: Run) -> None:
        super().__init__(job, loop, run)
        self._run = run

    def next_step(self) -> Step | Stop:
        if self._has_converged():
            self.loop.halt_if_satisfied()
            return Stop.CONVERGED
        until_check = CONVERGENCE_PERIOD - self._run.generations % CONVERGENCE_PERIOD
        most = until_check if self.loop.limits.is_open else math.inf
        return self.step(self._advance, self.job.population, most)

    def _advance(self, generations: int) -> Done:
        run, before, size = self._run, self._run.generations, self.job.population
        self.audit_if_due()
        run.advance(generations)
        done = run.generations - before
        return self.done(done * size, done, run.best_cost, run.best_point(), size, "evolve")

    def method_state(self) -> dict[str, Any]:
        points, costs = self._run.members(self.job.population)
        return {"points": points, "costs": costs}

    def restore_method(self, state: dict[str, Any]) -> None:
        points, costs = state["points"], state["costs"]
        self.job.check_members(points, costs, self.job.population)
        self._run.restore(points, costs, self.loop.tally.generations)

    def _has_converged(self) -> bool:
        job, done = self.job, self._run.generations
        is_due = self.loop.limits.is_open and done and done % CONVERGENCE_PERIOD == 0
        # A sample settles most checks without fetching a large population from the GPU.
        return bool(is_due) and all(_agree(job, self._run, n) for n in (_SAMPLE, job.population))


def _agree(job: Job, run: Run, count: int) -> bool:
    """The members have become one point, or are close and their costs differ only by rounding."""
    points, costs = (each.astype(np.float64) for each in run.members(min(count, job.population)))
    if not np.isfinite(costs).all():
        return False
    epsilon = float(np.finfo(job.dtype).eps)
    # Halved, since a width can overflow.
    spread, width = np.ptp(points / 2, axis=0), job.objective.upper / 2 - job.objective.lower / 2
    size = np.abs(points / 2).max(axis=0)
    if (spread <= 4 * epsilon * np.maximum(size, np.minimum(width, 1.0))).all():
        return True
    costs_agree = np.ptp(costs / 2) <= 8 * epsilon * np.abs(costs).max()
    return bool(costs_agree and (spread <= epsilon**0.25 * width).all())
