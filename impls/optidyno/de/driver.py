"""Advances a classic run until it should stop, which never depends on how steps are grouped."""

from typing import Any

import numpy as np

from optidyno.core.result import Stop
from optidyno.de.job import Job, Run
from optidyno.de.watch import Watch

CONVERGENCE_PERIOD = 50  # generations
_SAMPLE = 64


class Driver:
    def __init__(self, job: Job, run: Run, watch: Watch) -> None:
        self._job, self._run, self._watch = job, run, watch

    def drive(self) -> Stop:
        """Any end but convergence raises `Halt`."""
        job, run, watch = self._job, self._run, self._watch
        while not self._has_converged():
            step, before = watch.allow(job.population), run.generations
            if watch.limits.is_open:
                step = min(step, CONVERGENCE_PERIOD - before % CONVERGENCE_PERIOD)
            run.advance(step)
            done = run.generations - before
            watch.pace(done)
            watch.offer(run.best_cost, run.best_point())
            watch.count(done * job.population, done, job.population, "evolve")
        watch.check()
        return Stop.CONVERGED

    def state(self) -> dict[str, Any]:
        points, costs = self._run.members(self._job.population)
        return {"points": points, "costs": costs}

    def restore(self, state: dict[str, Any]) -> None:
        job, points, costs = self._job, state["points"], state["costs"]
        job.check_members(points, costs, job.population)
        self._run.restore(points, costs, self._watch.tally.generations)

    def _has_converged(self) -> bool:
        job, done = self._job, self._run.generations
        is_due = self._watch.limits.is_open and done and done % CONVERGENCE_PERIOD == 0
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
