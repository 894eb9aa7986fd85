"""How large an epoch is, and when epochs agree. For one problem, or an array of them."""

from typing import Any

import numpy as np

from optidyno.de.job import AdaptiveJob
from optidyno.de.methods.rules import FEWEST_MEMBERS, Method

EVALUATIONS_PER_VARIABLE = 10_000
"""What L-SHADE and jSO were designed for."""
_OPEN_ENDED_PER_VARIABLE = 2_000
_LEAST_GENERATIONS = 200
_LARGEST_ALLOWANCE = 2**42  # keeps the kernels' products within 64 bits
_MOST_MEMBERS, _MOST_GENES = 4096, 2**24
_SAME_POINT = 1e-6  # of the box's width


def plan(job: AdaptiveJob, cycle: int, left: Any, *, is_budgeted: bool) -> Any:
    """A cycle's evaluations. Each doubles the last, and the last takes all that is left."""
    usual = job.dim * EVALUATIONS_PER_VARIABLE
    if job.method.restarts and not is_budgeted:
        usual = job.dim * _OPEN_ENDED_PER_VARIABLE
    if job.is_population_fixed:
        usual = max(usual, _LEAST_GENERATIONS * job.population)
    usual = min(usual * 2 ** min(cycle, 40), _LARGEST_ALLOWANCE)
    takes_all = (left < 2 * usual) | (is_budgeted and not job.method.restarts)
    return np.minimum(np.where(takes_all, left, usual), _LARGEST_ALLOWANCE).astype(np.int64)


def usual_population(method: Method, dim: int, allowance: Any) -> Any:
    """The published sizes, or for `auto`, one that grows with the allowance."""
    if method.restarts:
        size = 0.2 * np.sqrt(float(dim) * allowance)
    else:
        size = 25 * np.sqrt(dim) * np.log(max(dim, 2)) if method.is_jso else 18 * dim
        size = np.minimum(size, allowance // 20)  # leave room for some generations
    most = max(min(_MOST_MEMBERS, _MOST_GENES // dim), FEWEST_MEMBERS)
    return np.clip(np.rint(size), FEWEST_MEMBERS, most).astype(np.int64)


def population(job: AdaptiveJob, allowance: Any, x0_count: int) -> Any:
    """An epoch's first, which has room for so many of `x0`."""
    if job.is_population_fixed:
        return np.minimum(job.population, allowance)
    return np.maximum(usual_population(job.method, job.dim, allowance), x0_count)


def noise(job: AdaptiveJob, cost: Any, first_best: Any) -> Any:
    """How much rounding can change a cost, which a search has brought down from `first_best`."""
    epsilon = float(np.finfo(job.dtype).eps)
    digits = 0.4 if job.problem.has_equalities else 0.8  # their tolerance blurs the cost
    with np.errstate(invalid="ignore", over="ignore"):
        fall = first_best - cost
        fall = np.where(job.problem.is_feasible(fall), fall, 0)
        found = epsilon**digits * np.abs(cost) + epsilon * fall
        return np.where(np.isfinite(found), found, 0)


def agree(
    job: AdaptiveJob, best: tuple[Any, Any], new: tuple[Any, Any], epoch: Any, box: Any = None
) -> Any:
    """Whether two (cost, point) pairs are at one place, or differ in cost only by rounding.

    Adding a constant to the objective changes nothing else, and neither does scaling it.
    `box` stands in for the job's lower and upper bounds.
    """
    (best_cost, best_point), (cost, point) = best, new
    lower, upper = box or (job.objective.lower, job.objective.upper)
    epsilon = float(np.finfo(job.dtype).eps)
    with np.errstate(invalid="ignore", over="ignore"):
        reach = max(_SAME_POINT, epsilon**0.5) * (upper / 2 - lower / 2)
        is_near = (np.abs(point / 2 - best_point / 2) <= reach).all(axis=-1)
        return is_near | (np.abs(cost - best_cost) <= noise(job, cost, epoch["first_best"]))


def votes(box: Any, before: Any, is_same: Any, best_cost: Any, cost: Any, epoch: Any) -> Any:
    """How many epochs have ended at the best, once this one is counted."""
    is_one_point = np.equal(*box).all(axis=-1)
    has_moved = (cost < epoch["first_worst"]) | is_one_point  # on a plateau, it has seen nothing
    return np.where(is_same, before + has_moved, np.where(cost < best_cost, has_moved, before))
