"""The linear algebra of a bounded Levenberg–Marquardt step, and of the covariance.

`v` is a search's table, and `q` the first row of a quadratic in it.
"""

import math
from typing import Any

import numpy as np

from optidyno.de.fitting.search.state import (
    CURVATURE,
    GRADIENT,
    IS_FREE,
    IS_LINEAR,
    LOWER,
    PIVOTS,
    POINT,
    PUSHES,
    RIGHT,
    SCALE,
    STEP,
    TRIAL,
    UPPER,
)
from optidyno.devices.cpu.plain import inlined, internal, square

LEAST_DAMPING, LEAST_CURVATURE = 1e-15, 1e-290
LINEAR_ONLY = 0.0
"""As a damping: only the linear parameters move."""
LEAST_PIVOT = 1e-13  # of its diagonal entry; below that, rounding would show in an error
LEAST_SHARE = 1e-20  # of a parameter in a direction that the data cannot see
PART_WAY, PATIENT_PUSHES, LINEAR_PUSHES = 0.7, 2, 5


@inlined
def curvature(v: Any, q: int, i: Any, j: Any) -> Any:
    return v[q + CURVATURE + max(i, j), min(i, j)]


@inlined
def _damping_of(v: Any, q: int, k: int, damping: float) -> Any:
    """Linear parameters are hardly damped, which acts as variable projection."""
    if v[IS_LINEAR, k]:
        return v[q + CURVATURE + k, k] * max(damping * min(damping * 1e-2, 1.0), LEAST_DAMPING)
    return v[SCALE, k] * damping


@inlined
def _solve_free(v: Any, q: int, damping: float) -> None:
    """By LDLᵀ. A parameter that is not free has a pivot of 0, and keeps its step."""
    dim = v.shape[1]
    factor = POINT + 2 * (CURVATURE + dim)
    for i in range(dim):
        right, pivot = v[RIGHT, i], v[q + CURVATURE + i, i] + _damping_of(v, q, i, damping)
        for j in range(i):
            entry = v[q + CURVATURE + i, j]
            for k in range(j):
                entry -= v[factor + k, i] * v[factor + j, k]
            ratio = entry * v[PIVOTS, j]
            v[factor + j, i], v[factor + i, j] = entry, ratio
            pivot -= entry * ratio
            right -= ratio * v[factor + j, j]
        v[PIVOTS, i] = 1 / pivot if v[IS_FREE, i] and pivot > 0 else 0.0
        v[factor + i, i] = right
    for i in range(dim - 1, -1, -1):
        step = v[factor + i, i] * v[PIVOTS, i]
        for j in range(i + 1, dim):
            step -= v[factor + j, i] * v[factor + j, j]
        v[factor + i, i] = step
        if v[IS_FREE, i]:
            v[STEP, i] = step


@internal
def propose(v: Any, q: int, damping: float) -> Any:
    """Sets the trial, inside the bounds. Gives the fall in cost that the quadratic predicts."""
    dim, q, is_linear_only = v.shape[1], max(q, 0), damping == LINEAR_ONLY  # no index is negative
    for k in range(dim):
        point, slope = v[q, k], v[q + GRADIENT, k]
        is_held = (point <= v[LOWER, k] and slope >= 0) or (point >= v[UPPER, k] and slope <= 0)
        is_left_out = is_linear_only and not v[IS_LINEAR, k]
        v[IS_FREE, k] = not (is_held or is_left_out) and v[q + CURVATURE + k, k] > LEAST_CURVATURE
        v[STEP, k], v[RIGHT, k], v[TRIAL, k] = 0.0, -slope, point
    while True:
        _solve_free(v, q, damping)
        first: Any = np.intp(-1)  # the parameter that meets its bound first
        least = 1.0
        for k in range(dim):
            if v[IS_FREE, k]:
                moved = v[q, k] + v[STEP, k]
                v[TRIAL, k] = min(max(moved, v[LOWER, k]), v[UPPER, k])
                if v[TRIAL, k] != moved:
                    share = (v[TRIAL, k] - v[q, k]) / v[STEP, k]
                    if share <= least:
                        first, least = k, share
        if first < 0:
            break
        # At a bound the model often degenerates, so only a parameter that keeps pushing gets there.
        if v[PUSHES, first] < (LINEAR_PUSHES if v[IS_LINEAR, first] else PATIENT_PUSHES):
            v[TRIAL, first] += (1 - PART_WAY) * (v[q, first] - v[TRIAL, first])
        v[PUSHES, first] += 1
        v[IS_FREE, first], v[STEP, first] = False, v[TRIAL, first] - v[q, first]
        for k in range(dim):
            v[RIGHT, k] -= curvature(v, q, k, first) * v[STEP, first]
    fall = 0.0  # -2 g·step - step·H·step, where RIGHT is -g - H·(the steps that were cut short)
    for k in range(dim):
        pull = -v[q + GRADIENT, k]
        if v[IS_FREE, k]:
            pull, v[PUSHES, k] = _damping_of(v, q, k, damping) * v[STEP, k], 0
        fall += v[STEP, k] * (v[RIGHT, k] + pull)
    return fall


@inlined
def distance(v: Any, a: int, b: int) -> Any:
    """Between two rows: the sum of the squares by which their curves differ, to first order."""
    total = 0.0
    for i in range(v.shape[1]):
        row = 0.0
        for j in range(i):
            row += v[POINT + CURVATURE + i, j] * (v[a, j] - v[b, j])
        gap = v[a, i] - v[b, i]
        total += gap * (2 * row + v[POINT + CURVATURE + i, i] * gap)
    return total


@internal
def invert(v: Any) -> None:
    """Leaves the curvature's inverse in the second matrix, by Goodnight's sweeps (1979).

    A parameter that others can stand in for gets an infinite variance, and so do they.
    """
    dim = v.shape[1]
    inverse = POINT + 2 * (CURVATURE + dim)
    for i in range(dim):
        own = v[POINT + CURVATURE + i, i]
        v[PIVOTS, i] = (
            1 / math.sqrt(own) if own > LEAST_CURVATURE and v[LOWER, i] < v[UPPER, i] else 0.0
        )
    for i in range(dim):
        for j in range(dim):
            v[inverse + i, j] = curvature(v, POINT, i, j) * v[PIVOTS, i] * v[PIVOTS, j]
    for k in range(dim):
        pivot = v[inverse + k, k]
        v[IS_FREE, k] = pivot > LEAST_PIVOT
        if v[IS_FREE, k]:
            v[inverse + k, k] = 1.0
            for j in range(dim):
                v[inverse + k, j] *= 1 / pivot
            for i in range(dim):
                if i != k:
                    ratio, v[inverse + i, k] = v[inverse + i, k], 0.0
                    for j in range(dim):
                        v[inverse + i, j] -= ratio * v[inverse + k, j]
    for i in range(dim):
        is_known = v[IS_FREE, i] > 0 and v[inverse + i, i] * LEAST_PIVOT < 1
        for j in range(dim):
            is_known = is_known and (v[IS_FREE, j] > 0 or square(v[inverse + i, j]) < LEAST_SHARE)
            v[inverse + i, j] *= v[PIVOTS, i] * v[PIVOTS, j]
        if not is_known:
            v[inverse + i, i] = math.inf
