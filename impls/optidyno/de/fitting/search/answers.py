"""Writes a search's present point, and its covariance, as the fit's answer."""

import math
from typing import Any

from optidyno.de.fitting import job
from optidyno.de.fitting.search import steps
from optidyno.de.fitting.search.state import (
    IS_LINEAR,
    IS_LOG,
    IS_UNKNOWN,
    LOWER,
    POINT,
    RIGHT,
    UPPER,
)
from optidyno.devices.cpu.plain import exp, inlined, internal

EXACT = 1e4
"""A parameter must matter so much more than rounding does, even where there is no noise."""


@inlined
def natural(v: Any, box: Any, row: int, k: int) -> Any:
    """A parameter in the user's units. On a bound it is exactly the bound."""
    value = v[row, k]
    if not v[IS_LOG, k]:
        return value
    if value <= v[LOWER, k] or value >= v[UPPER, k]:
        return box[int(value > v[LOWER, k]), k]
    return min(max(exp(value), box[0, k]), box[1, k])


@internal
def clear(answer: Any) -> None:
    for at in range(len(answer)):
        answer[at] = math.nan
    answer[job.VALUE], answer[job.IS_MINIMUM] = math.inf, False


@internal
def keep_point(s: Any, v: Any, box: Any, answer: Any) -> None:
    clear(answer)
    answer[job.VALUE], answer[job.FREEDOM] = s.cost, s.freedom
    answer[job.REDUCED_CHI_SQUARE] = s.chi_square / s.freedom if s.freedom else math.nan
    for k in range(v.shape[1]):
        answer[job.FIRST_PARAMETER + k] = natural(v, box, POINT, k)


@internal
def keep_errors(s: Any, v: Any, is_absolute: bool, answer: Any) -> Any:
    """For a minimum. Gives whether each parameter has an error, or is a linear one on a bound."""
    dim, is_sound = v.shape[1], True
    inverse, at = len(v) - dim, job.FIRST_PARAMETER + dim
    variance = s.variance if is_absolute else s.variance / s.freedom
    least = variance if is_absolute else max(variance, EXACT * s.rounding)
    steps.invert(v)
    answer[job.IS_MINIMUM] = True
    for i in range(dim):
        chain = answer[job.FIRST_PARAMETER + i] if v[IS_LOG, i] else 1.0
        own, width = v[inverse + i, i] * variance, v[UPPER, i] - v[LOWER, i]
        is_on_bound = v[POINT, i] <= v[LOWER, i] or v[POINT, i] >= v[UPPER, i]
        is_known = own == own and v[inverse + i, i] * least < width * width and not is_on_bound
        v[IS_UNKNOWN, i] = width > 0 and not is_known and not (is_on_bound and v[IS_LINEAR, i] > 0)
        is_sound &= not v[IS_UNKNOWN, i]
        v[RIGHT, i] = chain if is_known else math.nan if width else 0.0
        for j in range(i):
            entry = v[inverse + i, j] * variance * v[RIGHT, i] * v[RIGHT, j]
            answer[at + j] = entry if v[RIGHT, i] != 0 and v[RIGHT, j] != 0 else 0.0
        unknown = 0.0 if not width else math.nan if is_on_bound else math.inf
        answer[at + i] = own * chain * chain if is_known else unknown
        at += i + 1
    return is_sound
