"""The stages of `auto` that are local searches. Each leaves its best point in `evaluations`."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.core import rng
from optidyno.de.job import Task
from optidyno.de.search import scales
from optidyno.de.search.local import slsqp
from optidyno.de.search.local.bfgs import Bfgs
from optidyno.de.search.local.differences import Differences, free_axes
from optidyno.de.search.local.evaluations import Evaluations

MOST_VARIABLES = 1000
"""A local search keeps a matrix with this many rows."""
_MOST_SLOTS, _MOST_ENTRIES = 64, 2**20
_FEWEST_STEPS, _STEPS_PER_AXIS = 20, 4
_LAST_START = 0.8  # of the allowance, so that most searches can finish
_CONSTRAINED_STARTS = 6
_ROOT_PERIOD = 3  # of the starts that are drawn on the scale of scales.py


def applies(job: Task) -> bool:
    return job.dim <= MOST_VARIABLES and len(free_axes(job)) > 0


def scout(evaluations: Evaluations, key: NDArray[np.int64], x0_count: int, best: float) -> None:
    job, differences = evaluations.job, Differences(evaluations.job)
    if (steps := evaluations.allowance // (len(differences.axes) + 1)) < _FEWEST_STEPS:
        return
    with np.errstate(all="ignore"):
        starts = _starts(job, key, x0_count)
        if job.problem.constraints:
            for start in next(starts)[:_CONSTRAINED_STARTS]:
                slsqp.descend(evaluations, start)
        else:
            steps_each = _FEWEST_STEPS + _STEPS_PER_AXIS * len(differences.axes)
            slots = min(steps // steps_each, _MOST_SLOTS, _MOST_ENTRIES // job.dim**2)
            last_start = _LAST_START * evaluations.allowance
            Bfgs(differences, max(slots, 1), False, best).run(evaluations, starts, last_start)


def descend(evaluations: Evaluations, start: NDArray[Any]) -> None:
    """One scout, which takes half the evaluations that `polish` does for each step."""
    if not (problem := evaluations.job.problem).constraints:
        with np.errstate(all="ignore"):
            search = Bfgs(Differences(evaluations.job), 1, False, math.inf)
            search.run(evaluations, iter([problem.rounded(start)]))


def polish(evaluations: Evaluations, start: NDArray[Any], cost: float) -> None:
    """Starts afresh for as long as that helps, which rids it of a stale curvature."""
    problem, differences = evaluations.job.problem, Differences(evaluations.job)
    start = problem.rounded(start)
    with np.errstate(all="ignore"):
        while True:
            if problem.constraints:
                slsqp.descend(evaluations, start)
            else:
                Bfgs(differences, 1, True, math.inf).refine(evaluations, start)
            if not cost - evaluations.cost > differences.epsilon**0.8 * abs(evaluations.cost):
                return
            cost, start = evaluations.cost, evaluations.point


def _starts(job: Task, key: NDArray[np.int64], x0_count: int) -> Iterator[NDArray[Any]]:
    """Some rows at a time."""
    lower, upper, roots = job.objective.lower, job.objective.upper, scales.spans_decades(job)
    for first in itertools.count(0, _MOST_SLOTS):
        keys = rng.draw(key, first + np.arange(_MOST_SLOTS))[:, None]
        points = job.starting_points(keys, given := 0 if first else x0_count)
        if roots.any():
            some = slice(given + 1, None, _ROOT_PERIOD)
            shares = rng.uniform(rng.draw(keys[some], np.arange(job.dim)))
            small = scales.power(rng.between(shares, scales.root(lower), scales.root(upper)))
            points[some] = np.where(roots, job.clipped(small), points[some])
        yield job.problem.rounded(points)
