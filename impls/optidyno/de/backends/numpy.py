"""The reference. It takes any Python callable, and defines what the other backends must do."""

from contextlib import nullcontext
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno import rng
from optidyno.de import choices
from optidyno.de.job import Job, Run
from optidyno.de.strategies import BEST, mutant


class NumpyRun(Run):
    def __init__(self, job: Job) -> None:
        job.objective.require_python()
        job.check_host_memory(copies=8)
        self._job = job
        self._chances = choices.run_chances(job)
        self._points = np.zeros((job.population, job.dim), job.dtype)
        self._costs = np.full(job.population, np.inf, job.dtype)

    def advance(self, generations: int) -> None:
        job = self._job
        for _ in range(generations):
            (keys,) = choices.member_keys(job, np.array([self.generations]), np.arange)
            with np.errstate(over="ignore", invalid="ignore"):  # clipping deals with both
                trials = self._trials(keys) if self.generations else self._starting_points(keys)
            costs = np.fmin(job.objective.costs(trials), np.inf)
            # A tie goes to the trial, which lets the population drift across a plateau.
            wins = costs <= self._costs
            self._points[wins], self._costs[wins] = trials[wins], costs[wins]
            self.generations += 1
            self.best_cost = float(self._costs.min())
            if job.target is not None and self.best_cost <= job.target:
                break

    def _starting_points(self, keys: rng.Words) -> NDArray[Any]:
        job = self._job
        shares = rng.uniform(rng.draw(keys, np.arange(job.dim)))
        points = rng.between(shares, job.objective.lower, job.objective.upper)
        points = self._clip(points.astype(job.dtype))
        if job.x0 is not None:
            points[0] = job.x0
        return points

    def _trials(self, keys: rng.Words) -> NDArray[Any]:
        job = self._job
        by_role = dict(enumerate(choices.donors(job, keys, np.arange)))
        by_role[BEST] = self._costs.argmin()
        terms = [self._points[by_role[role]] for role in job.strategy.roles]
        mutants = self._clip(mutant(terms, job.dtype.type(job.mutation)))
        crosses = choices.crossing(job, keys, np.arange, self._chances, np.int16)
        return np.where(crosses, mutants, self._points)

    def _clip(self, points: NDArray[Any]) -> NDArray[Any]:
        box = self._job.objective
        return np.asarray(np.fmin(np.fmax(points, box.lower), box.upper))

    def best_point(self) -> NDArray[Any]:
        return np.array(self._points[self._costs.argmin()])

    def members(self, count: int) -> tuple[NDArray[Any], NDArray[Any]]:
        return self._points[:count].copy(), self._costs[:count].copy()


def start(job: Job) -> nullcontext[Run]:
    return nullcontext(NumpyRun(job))
