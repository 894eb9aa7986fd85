"""Where descents start: at draws over the box, or bred from the best ends so far."""

import math
from typing import Any

import numpy as np

from optidyno.de.fitting.search.state import (
    BEST,
    FIRST_MEMBER,
    GUESS,
    IS_LINEAR,
    IS_LOG,
    IS_REDRAWN,
    IS_UNKNOWN,
    LOWER,
    MEMBERS,
    POINT,
    SCREENING,
    SPREAD,
    STARTING,
    TRIAL,
    UPPER,
)
from optidyno.devices.cpu.plain import draw, exp, inlined, internal

BRED_SHARE, MUTANT_SHARE, RUN_SHARE, LOG_SHARE = 0.55, 0.3, 0.55, 0.2
FEWEST_SCREENED, MOST_SCREENED = 3, 12
NO_BOUND = 1e12
"""A range so much wider than its guess, as 1e30 is, says nothing."""
LOG_RANGE = math.log(1e6)
STRIDES = (5**0.5 / 2 - 0.5, *(n**0.5 % 1 for n in (2, 3, 7, 11, 13, 17, 19, 23, 29, 31, 37)))
"""Of Weyl's sequences, which cover a range more evenly than random draws do."""


@inlined
def uniform(s: Any) -> Any:
    s.draws += 1
    return np.int64(draw(s.key, s.draws) >> np.uint64(11)) * 2.0**-53


@inlined
def _inside(v: Any, k: int, value: float) -> Any:
    return min(max(value, v[LOWER, k]), v[UPPER, k])


@inlined
def _is_nonlinear(v: Any, k: int) -> Any:
    return not v[IS_LINEAR, k] and v[LOWER, k] < v[UPPER, k]


@inlined
def from_guess(s: Any, v: Any) -> None:
    """Or from the middle of the box."""
    s.phase, s.cost = STARTING, math.inf
    for k in range(v.shape[1]):
        guess = v[GUESS, k]
        v[TRIAL, k] = v[LOWER, k] / 2 + v[UPPER, k] / 2 if math.isnan(guess) else guess


@inlined
def _near_guess(s: Any, v: Any, k: int) -> Any:
    """A multiple of it, or up to 12 times its size away."""
    guess, share = v[GUESS, k], 2 * uniform(s) - 1
    power, has_size = 5 * uniform(s) - 2.5, guess != 0 and not v[IS_LOG, k]
    moved = guess + math.copysign((abs(guess) if has_size else 1.0) * exp(power), share)
    is_multiple = has_size and (abs(share) < 0.5 or _inside(v, k, moved) != moved)
    return guess * exp(2 * power * share) if is_multiple else moved


@inlined
def _drawn(s: Any, v: Any, k: int, rank: Any) -> Any:
    """`rank` counts the nonlinear parameters before it."""
    lower, upper, choice = v[LOWER, k], v[UPPER, k], uniform(s)
    is_open = upper - lower > NO_BOUND * max(abs(v[GUESS, k]), 1.0)
    if not math.isnan(v[GUESS, k]) and (choice < 0.25 or is_open):
        return _near_guess(s, v, k)
    # Wide bounds say little of a parameter's size, so some draws are even in its logarithm.
    near, far = max(lower, -upper, 0.0), max(upper, -lower)
    if choice > 1 - LOG_SHARE and not v[IS_LOG, k] and far > 30 * near:
        size = far * exp(-uniform(s) * min(LOG_RANGE, math.log(far / near)))
        return -size if size > upper or (-size >= lower and uniform(s) < 0.5) else size
    stride = uniform(s) if v[IS_LINEAR, k] or rank >= len(STRIDES) else STRIDES[rank]
    share = v[SPREAD, k] + stride
    v[SPREAD, k] = share = share - (share >= 1)
    return lower * (1 - share) + upper * share


@internal
def draw_candidate(s: Any, v: Any) -> None:
    rank = np.intp(0)
    for k in range(v.shape[1]):
        v[TRIAL, k] = _inside(v, k, _drawn(s, v, k, rank)) if v[IS_REDRAWN, k] else v[BEST, k]
        rank += _is_nonlinear(v, k)


@inlined
def _cross(s: Any, v: Any, rate: float, is_run: bool) -> None:
    """Chooses what differs from the best point, by binomial or else exponential crossover.

    A component's parameters tend to stand together, so the second can move one peak of several.
    """
    has_linear = s.best == math.inf or not s.nonlinear or uniform(s) < 0.25
    before, is_open = int(uniform(s) * s.nonlinear), True
    takes_unknown = is_run and s.is_minimum and not s.is_sound and uniform(s) < 0.5
    for k in range(v.shape[1]):
        if not _is_nonlinear(v, k):
            v[IS_REDRAWN, k] = has_linear
            continue
        is_taken = not before or uniform(s) < rate
        if is_run:
            is_open = is_open and (before >= 0 or is_taken)
            is_taken = v[IS_UNKNOWN, k] > 0 if takes_unknown else is_open and before <= 0
        v[IS_REDRAWN, k], before = is_taken, before - 1


@inlined
def _mutate(s: Any, v: Any) -> None:
    """DE/best/1. Where that leaves the box, it goes half of the way to the bound."""
    a = int(uniform(s) * s.members)
    b = (a + 1 + int(uniform(s) * (s.members - 1))) % s.members
    factor = uniform(s)
    for k in range(v.shape[1]):
        base = v[BEST, k]
        mutant = base + factor * (v[FIRST_MEMBER + a, k] - v[FIRST_MEMBER + b, k])
        inside = _inside(v, k, mutant)
        mutant = mutant if inside == mutant else base / 2 + inside / 2
        v[TRIAL, k] = mutant if v[IS_REDRAWN, k] else base


@inlined
def choose(s: Any, v: Any) -> None:
    """Sets the first candidate for the next start, and how many there will be."""
    may_breed = s.best < math.inf and s.nonlinear > 0 and (s.misses >= 3 or not s.is_plausible)
    s.is_bred = may_breed and uniform(s) < BRED_SHARE
    s.phase, s.candidate, s.cost, s.unscreened = SCREENING, math.inf, math.inf, 1
    is_mutant = s.is_bred and s.members > 1 and (s.nonlinear == 1 or uniform(s) < MUTANT_SHARE)
    is_run = s.is_bred and not is_mutant and uniform(s) < RUN_SHARE
    rate = 1.0 if not s.is_bred else 0.7 if is_mutant else 0.5 if is_run else 0.6 * uniform(s)
    _cross(s, v, rate, is_run)
    if is_mutant:
        _mutate(s, v)
        return
    if s.nonlinear:
        s.unscreened = min(FEWEST_SCREENED + s.misses + s.is_bred * s.descents // 2, MOST_SCREENED)
    draw_candidate(s, v)


@inlined
def wrap(s: Any, v: Any) -> Any:
    """Starts with the next parameter that is on a bound at its other, as a phase may need."""
    while s.wraps < v.shape[1]:
        k, s.wraps = s.wraps, s.wraps + 1
        lower, upper = v[LOWER, k], v[UPPER, k]
        if _is_nonlinear(v, k) and upper - lower < math.inf and not lower < v[BEST, k] < upper:
            for j in range(v.shape[1]):
                v[TRIAL, j] = v[BEST, j]
            v[TRIAL, k] = upper if v[BEST, k] == lower else lower
            s.phase, s.cost, s.is_bred = STARTING, math.inf, True
            return True
    return False


@inlined
def add_member(s: Any, v: Any) -> None:
    """The end of a descent takes the worst member's place, unless one has its cost already."""
    worst = 0
    for n in range(s.members):
        if abs(s.member_costs[n] - s.cost) <= 1e-3 * s.cost and s.cost >= s.best:
            return
        worst = n if s.member_costs[n] > s.member_costs[worst] else worst
    if s.members < MEMBERS:
        worst, s.members = s.members, s.members + 1
    elif s.member_costs[worst] < s.cost:
        return
    s.member_costs[worst] = s.cost
    for k in range(v.shape[1]):
        v[FIRST_MEMBER + worst, k] = v[POINT, k]
