"""One local search: Levenberg–Marquardt within bounds, a step for each evaluation.

`s` and `v` are a search's record and table, as `state` describes them.
"""

import math
from typing import Any

import numpy as np

from optidyno.de.fitting import job
from optidyno.de.fitting.search import steps
from optidyno.de.fitting.search.state import (
    BEST,
    CURVATURE,
    DESCENDING,
    GRADIENT,
    IS_LOG,
    LOWER,
    POINT,
    PUSHES,
    RIGHT,
    SCALE,
    TRIAL,
    UPPER,
)
from optidyno.de.fitting.search.steps import LEAST_DAMPING, LINEAR_ONLY
from optidyno.devices.cpu.plain import cube, inlined, internal, square

GOING, AT_MINIMUM, NEAR_BEST, ABANDONED = range(4)

FIRST_DAMPING, MOST_EASING = 0.015, 0.05
SCALE_MEMORY, SCALE_FLOOR = 0.4, 4.0
POOR_RATIO, WORTH_CORRECTING = 0.8, 0.25
TOLERANCE, NEAR, HOPELESS = 1e-12, 0.15, 0.003
MOST_SLACK, LARGE_RESIDUALS = 1e6, 0.2
MOST_STEPS, MOST_STEPS_BEHIND = 2000, 60


@internal
def read(v: Any, q: int, sums: Any, lane: int, point: Any) -> None:
    """The quadratic at the trial, into the rows from `q`. `point` is in the user's units."""
    dim, q = v.shape[1], max(q, 0)
    at = job.FIRST_GRADIENT + dim
    for i in range(dim):
        v[q, i] = v[TRIAL, i]
        v[RIGHT, i] = chain = point[i] if v[IS_LOG, i] else 1.0
        v[q + GRADIENT, i] = sums[job.FIRST_GRADIENT + i, lane] * chain
        for j in range(i + 1):
            v[q + CURVATURE + i, j] = sums[at, lane] * chain * v[RIGHT, j]
            at += 1


@inlined
def _accept(s: Any, v: Any, sums: Any, lane: int, point: Any) -> None:
    s.cost, s.rounding = sums[job.COST, lane], sums[job.ROUNDING, lane]
    s.correlation, s.unexplained = sums[job.CORRELATION, lane], sums[job.UNEXPLAINED, lane]
    s.chi_square, s.variance = sums[job.CHI_SQUARE, lane], sums[job.VARIANCE, lane]
    read(v, POINT, sums, lane, point)


@inlined
def start(s: Any, v: Any, sums: Any, lane: int, point: Any) -> Any:
    """From the trial. A start that was not screened first has its linear parameters solved for."""
    _accept(s, v, sums, lane, point)
    s.phase, s.steps, s.damping, s.growth = DESCENDING, 0, FIRST_DAMPING, 2.0
    s.gain, s.is_corrected = math.inf, False
    for k in range(v.shape[1]):
        v[SCALE, k] = v[PUSHES, k] = 0.0
    if not s.descents and s.nonlinear < s.free:
        s.predicted = steps.propose(v, POINT, LINEAR_ONLY)
        if s.predicted > 0.1 * s.cost:
            s.is_corrected = True
            return GOING
    return _next_trial(s, v, np.False_)


@inlined
def advance(s: Any, v: Any, cost: float, sums: Any, lane: int, point: Any) -> Any:
    """Takes in the trial's sums, and sets the next trial if it is still `GOING`."""
    ratio = (s.cost - cost) / s.predicted
    # In a curved valley, a step often fails only because its linear parameters lag behind.
    if ratio < POOR_RATIO and cost < math.inf and s.nonlinear < s.free and not s.is_corrected:
        tried = POINT + CURVATURE + v.shape[1]
        read(v, tried, sums, lane, point)
        corrected = ratio + steps.propose(v, tried, LINEAR_ONLY) / s.predicted
        if corrected > max(ratio, 0) + WORTH_CORRECTING:
            s.is_corrected = True
            return GOING
        for k in range(v.shape[1]):
            v[TRIAL, k] = v[tried, k]
    s.is_corrected, is_rejected = False, not cost < s.cost
    if is_rejected:
        s.growth *= 2
        s.damping *= s.growth
    else:
        if s.steps:  # Nielsen's rule (1999)
            s.damping = max(s.damping * max(MOST_EASING, 1 - cube(2 * ratio - 1)), LEAST_DAMPING)
        s.growth, s.gain = 2.0, s.cost - cost
        _accept(s, v, sums, lane, point)
    outcome = _next_trial(s, v, is_rejected)
    # Against the edge of the model's domain, the lowest point may be further along.
    return ABANDONED if outcome == AT_MINIMUM and cost == math.inf else outcome


@internal
def _next_trial(s: Any, v: Any, is_rejected: Any) -> Any:
    s.steps += 1
    for k in range(v.shape[1]):
        # The floor keeps a parameter that hardly matters here from leaping across its range.
        width = v[UPPER, k] - v[LOWER, k]
        floor = SCALE_FLOOR * s.cost / (width * width) if width else 0.0
        v[SCALE, k] = max(v[SCALE, k] * SCALE_MEMORY, v[POINT + CURVATURE + k, k], floor)
    # Large residuals converge slowly, and there the last digits are not worth waiting for.
    is_large = s.unexplained > LARGE_RESIDUALS
    slack = min(1 + cube(square(s.steps / 8)), MOST_SLACK) if is_large else 1.0
    enough = TOLERANCE * slack * s.cost + s.rounding
    s.predicted = steps.propose(v, POINT, s.damping)
    if not s.predicted > enough:
        if is_rejected or not steps.propose(v, POINT, LEAST_DAMPING) > enough:
            return AT_MINIMUM
        while not s.predicted > enough and s.damping > LEAST_DAMPING:
            s.damping = max(s.damping * 1e-2, LEAST_DAMPING)
            s.predicted = steps.propose(v, POINT, s.damping)
    gap = s.cost - s.best
    if gap > 0:
        is_level = s.cost - s.predicted > 0.9 * s.best and (s.is_sound or s.descents > 1)
        if is_level and steps.distance(v, TRIAL, BEST) < NEAR * min(s.predicted, gap):
            return NEAR_BEST
        if max(s.predicted, s.gain) < HOPELESS * gap or s.steps > MOST_STEPS_BEHIND:
            return ABANDONED
    return ABANDONED if s.steps > MOST_STEPS else GOING
