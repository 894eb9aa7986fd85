"""Moves a point onto the constraints by Newton's method, as if its integers were continuous."""

import math

import numpy as np

from optidyno.bayes.arrays import Flags, Floats
from optidyno.bayes.minimizing.box import Box
from optidyno.bayes.minimizing.feasible.conditions import Conditions

_MOST_STEPS, _MOST_HALVINGS = 50, 12
_LEAST_GAIN = 1e-3
_GIVE = 1e-4
"""How far each condition yields to a step, so that those in conflict or repeated still give one."""
_LONGEST_STEP = 1e6  # in units of the largest shortfall


def projected(box: Box, conditions: Conditions, point: Floats, held: Flags) -> tuple[Floats, bool]:
    """Where it ends, and whether that meets the conditions, to rounding. `held` axes stay."""
    is_equality, free = conditions.is_equality, np.flatnonzero(~held)
    for _ in range(_MOST_STEPS):
        gaps, slopes, roundings = conditions.linearised(point)
        if np.where(is_equality, abs(gaps) <= roundings, gaps >= 0).all():
            return point, True
        norms = np.linalg.norm(slopes[:, free], axis=1)
        if not (moves := np.flatnonzero((norms > 0) & np.isfinite(gaps))).size:
            break
        # It aims just inside an inequality, so as to end on the right side.
        rows = np.r_[moves, moves[is_equality[moves]]]
        scales = np.where(np.arange(len(rows)) < len(moves), 1, -1) / norms[rows]
        aims = np.where(is_equality, 0.0, roundings)[rows]
        shortfalls, room = (aims - gaps[rows]) * scales, np.array([box.low, box.high]) - point
        if not shortfalls.max() > 0:
            break
        step = np.zeros(len(point))
        step[free] = _shortest(slopes[rows][:, free] * scales[:, None], shortfalls, room[:, free])
        enough = (1 - _LEAST_GAIN) * math.hypot(*shortfalls.clip(0))
        for halving in range(_MOST_HALVINGS):
            trial = (point + step / 2**halving).clip(box.low, box.high)
            if math.hypot(*((aims - conditions.gaps(trial)[rows]) * scales).clip(0)) < enough:
                point = trial
                break
        else:
            break
    gaps, _, roundings = conditions.linearised(point)
    return point, bool((np.where(is_equality, -abs(gaps), gaps) >= -2 * roundings).all())


def _shortest(normals: Floats, shortfalls: Floats, room: Floats) -> Floats:
    """The least step with `normals @ step >= shortfalls`, between the two rows of `room`.

    That is a least-distance problem, whose dual is non-negative least squares (Lawson and Hanson).
    """
    from scipy.optimize import nnls

    (count, dim), unit = normals.shape, shortfalls.max()
    rows = np.zeros((count + 2 * dim, dim + count + 1))
    rows[:, :dim] = np.concatenate([normals, np.eye(dim), -np.eye(dim)])
    rows[:count, dim:-1] = _GIVE * np.eye(count)
    rows[:, -1] = (np.concatenate([shortfalls, room[0], -room[1]]) / unit).clip(-_LONGEST_STEP)
    wanted = np.zeros(dim + count + 1)
    wanted[-1] = 1
    try:
        weights = nnls(rows.T, wanted)[0]
    except RuntimeError:  # it went round in circles
        return np.zeros(dim)
    residual = weights @ rows - wanted
    step = np.nan_to_num(-unit * residual[:dim] / residual[-1])
    # A little past each bound that it meets, so that the point ends exactly on it.
    meets = weights[count:].reshape(2, dim) > 0
    return np.asarray(step + 1e-6 * unit * (1.0 * meets[1] - meets[0]))
