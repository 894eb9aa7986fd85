"""Advances a run until it should stop. When it stops never depends on how the steps are grouped."""

import time
from dataclasses import dataclass

import numpy as np

from optidyno.de.job import Job, Run
from optidyno.result import Stop

_STEP_SECONDS = 0.05  # short enough for Ctrl-C and `max_seconds`, long enough to be free
_STEP_GROWTH = 32
_CONVERGENCE_PERIOD = 50  # generations
_SAMPLE = 64


@dataclass(frozen=True)
class Limits:
    generations: int | None
    seconds: float | None
    until_converged: bool


def drive(job: Job, run: Run, limits: Limits) -> Stop:
    started, step = time.perf_counter(), 1
    while True:
        if limits.generations is not None:
            step = min(step, limits.generations - run.generations)
        if limits.until_converged:
            step = min(step, _CONVERGENCE_PERIOD - run.generations % _CONVERGENCE_PERIOD)
        before = time.perf_counter()
        run.advance(step)
        now = time.perf_counter()

        if job.target is not None and run.best_cost <= job.target:
            return Stop.TARGET
        is_due = limits.until_converged and run.generations % _CONVERGENCE_PERIOD == 0
        # A sample settles most checks without fetching a large population from the GPU.
        if is_due and all(_has_converged(job, run, n) for n in (_SAMPLE, job.population)):
            return Stop.CONVERGED
        if run.generations == limits.generations:
            return Stop.MAX_EVALS
        allowed = _STEP_SECONDS
        if limits.seconds is not None:
            allowed = min(allowed, limits.seconds - (now - started))
            if allowed <= 0:
                return Stop.MAX_SECONDS
        step = max(min(int(step * allowed / max(now - before, 1e-9)), step * _STEP_GROWTH), 1)


def _has_converged(job: Job, run: Run, count: int) -> bool:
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
