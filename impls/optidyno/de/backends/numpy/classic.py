"""The reference. It takes any Python callable, and defines what the other backends must do."""

from contextlib import nullcontext
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.core import rng
from optidyno.de.backends import choices
from optidyno.de.backends.contract import Run
from optidyno.de.job import Costs, Job
from optidyno.de.methods.strategies import BEST, mutant


class NumpyRun(Run):
    def __init__(self, job: Job, rank: Costs | None = None) -> None:
        """`rank` stands in for the Python function and its constraints."""
        job.objective.require_python()
        job.check_host_memory(copies=8)
        self._job, self._rank = job, rank or partial(job.problem.ranked, call=job.call)
        self._chances = choices.run_chances(job)
        self._points = np.zeros((job.population, job.dim), job.dtype)
        self._costs = np.full(job.population, np.inf, job.dtype)

    def advance(self, generations: int) -> None:
        job = self._job
        for _ in range(generations):
            (keys,) = choices.member_keys(job, np.array([self.generations]), np.arange)
            trials = (
                self._trials(keys) if self.generations else job.starting_points(keys, len(job.x0))
            )
            costs = self._rank(trials)
            # A tie goes to the trial, which lets the population drift across a plateau.
            wins = costs <= self._costs
            self._points[wins], self._costs[wins] = trials[wins], costs[wins]
            self.generations += 1
            self.best_cost = float(self._costs.min())
            if job.target is not None and self.best_cost <= job.target:
                break

    def _trials(self, keys: rng.Words) -> NDArray[Any]:
        job = self._job
        by_role = dict(enumerate(choices.donors(job, keys, np.arange)))
        by_role[BEST] = self._costs.argmin()
        terms = [self._points[by_role[role]] for role in job.strategy.roles]
        with np.errstate(over="ignore", invalid="ignore"):  # clipping deals with both
            mutants = job.clipped(mutant(terms, job.dtype.type(job.mutation)))
        crosses = choices.crossing(job, keys, np.arange, self._chances, np.int16)
        return np.where(crosses, mutants, self._points)

    def best_point(self) -> NDArray[Any]:
        return np.array(self._points[self._costs.argmin()])

    def members(self, count: int) -> tuple[NDArray[Any], NDArray[Any]]:
        return self._points[:count].copy(), self._costs[:count].copy()

    def restore(self, points: NDArray[Any], costs: NDArray[Any], generations: int) -> None:
        self._points, self._costs, self.generations = points, costs, generations


def start(name: str, job: Job) -> nullcontext[Run]:
    return nullcontext(NumpyRun(job))
