"""One fit's search: descents from one start after another, until the best is beyond fair doubt."""

import math
from typing import Any

from optidyno.de.fitting import job
from optidyno.de.fitting.search import answers, descent, starts, steps
from optidyno.de.fitting.search.state import (
    AS_DRAWN,
    BEST,
    CANDIDATE,
    CURVATURE,
    GUESS,
    IS_LINEAR,
    IS_LOG,
    LOWER,
    POINT,
    PUSHES,
    SCREENING,
    SPREAD,
    STARTING,
    TRIAL,
    UPPER,
)
from optidyno.devices.cpu.plain import inlined, internal, square

SAME_COST = 1e-7
WHITE = 10.0
"""Box and Pierce's statistic for two lags stays below this for 99.3% of white noise."""
EXPLAINED, SETTLED = 0.2, 0.05
"""Shares of the variance. Below the second, there is less and less room for a better minimum."""
PLAUSIBLE_HITS, DOUBTFUL_HITS, HITS_PER_DOUBLING = 2.0, 6.0, 0.8
PLAUSIBLE_PATIENCE, DOUBTFUL_PATIENCE, LEAST_WAIT = 8.0, 150.0, 0.1


@inlined
def begin(s: Any, v: Any, key: Any, box: Any, kinds: Any, answer: Any) -> None:
    """`kinds` says which parameters have a log scale, and which are linear."""
    s.key, s.best, s.candidate = key, math.inf, math.inf
    s.evaluations = s.draws = s.members = s.hits = s.misses = s.descents = s.improved_at = 0
    s.free, s.nonlinear, s.wraps, s.room = 0, 0, 0, 1.0
    s.is_bred = s.is_minimum = s.is_sound = s.is_plausible = False
    answers.clear(answer)
    for k in range(v.shape[1]):
        is_log = kinds[0, k] and not kinds[1, k]  # solving for a linear one needs no scale
        v[IS_LOG, k], v[IS_LINEAR, k] = is_log, kinds[1, k]
        for row in range(3):
            v[LOWER + row, k] = math.log(box[row, k]) if is_log else box[row, k]
        is_free = box[0, k] < box[1, k]
        v[SPREAD, k] = starts.uniform(s)
        s.free += is_free
        s.nonlinear += is_free and not kinds[1, k]
    starts.from_guess(s, v)


@inlined
def margin(s: Any) -> Any:
    """Costs that are nearer than this are those of one minimum."""
    return SAME_COST * s.cost + 4 * s.rounding


@inlined
def _screen(s: Any, v: Any, cost: float, sums: Any, lane: int, point: Any) -> Any:
    """Candidates are ranked by their cost once the linear parameters have been solved for."""
    if cost < math.inf:
        descent.read(v, POINT, sums, lane, point)
        for k in range(v.shape[1]):
            v[PUSHES, k] = steps.LINEAR_PUSHES  # so that they may go straight to a bound
        projected = cost - steps.propose(v, POINT, steps.LINEAR_ONLY)
        if projected < s.candidate:
            s.candidate = projected
            for k in range(v.shape[1]):
                v[CANDIDATE, k], v[AS_DRAWN, k] = v[TRIAL, k], v[POINT, k]
    s.unscreened -= 1
    if s.unscreened > 0:
        starts.draw_candidate(s, v)
    elif s.candidate < math.inf:
        s.phase = STARTING
        for k in range(v.shape[1]):
            v[TRIAL, k] = v[CANDIDATE, k]
    else:
        return descent.ABANDONED
    return descent.GOING


@inlined
def _retreat(s: Any, v: Any) -> Any:
    """Solving for the linear parameters may have left the model's domain."""
    for k in range(v.shape[1]):
        v[TRIAL, k] = v[AS_DRAWN, k]
    return descent.GOING if s.candidate < math.inf else descent.ABANDONED


@inlined
def _sharpness(v: Any) -> Any:
    total = 0.0
    for k in range(v.shape[1]):
        if not v[IS_LINEAR, k] and math.isnan(v[GUESS, k]):  # a guess says which alias is meant
            total += v[POINT + CURVATURE + k, k] * square(v[UPPER, k] - v[LOWER, k])
    return total


@inlined
def _keep_best(s: Any, v: Any, settings: Any, box: Any, answer: Any, is_minimum: bool) -> None:
    if s.cost * (1 + 0.1 / max(s.freedom, 1)) < s.best:  # less is no news, next to the noise
        s.misses, s.hits, s.improved_at = s.misses + s.hits, 0, s.evaluations
    s.best, s.is_minimum, s.wraps, s.sharpness = s.cost, is_minimum, 0, _sharpness(v)
    for k in range(v.shape[1]):
        v[BEST, k] = v[POINT, k]
    answers.keep_point(s, v, box, answer)
    s.is_sound = is_minimum and answers.keep_errors(s, v, settings.is_absolute > 0, answer)
    is_white = s.correlation * (s.freedom + s.free) < WHITE
    s.is_plausible = s.is_sound and is_white and 0 <= s.unexplained < EXPLAINED
    if s.is_plausible:
        answer[job.IS_MINIMUM] = job.PLAUSIBLE
    s.room = min(s.unexplained / SETTLED, 1.0) if s.is_plausible else 1.0


@inlined
def _has_enough(s: Any, effort: float) -> Any:
    """Enough fresh starts have led to the best, or enough evaluations have found none better.

    The more minima there are, the more hits it takes to show that no small basin was missed.
    """
    hits = (PLAUSIBLE_HITS if s.is_plausible else DOUBTFUL_HITS) * math.sqrt(effort)
    hits += s.room * HITS_PER_DOUBLING * math.log2(1 + s.misses)
    patience = PLAUSIBLE_PATIENCE * (0.25 + s.room) if s.is_plausible else DOUBTFUL_PATIENCE
    patience *= effort * square(min(1 + s.nonlinear, 10))
    doubt = min(4 * s.misses / (1 + s.hits + s.misses), 1.0) if s.is_sound else 1.0
    least = 0.0 if s.is_plausible else LEAST_WAIT * doubt * patience
    waited = s.evaluations - s.improved_at
    return waited > patience or (s.hits >= hits and waited >= least)


@internal
def _end_descent(s: Any, v: Any, settings: Any, box: Any, answer: Any, outcome: int) -> Any:
    is_finite, is_minimum = s.cost < math.inf, outcome == descent.AT_MINIMUM
    is_same = is_finite and abs(s.cost - s.best) <= margin(s)
    is_hit = is_same or outcome == descent.NEAR_BEST
    if is_finite and not is_hit:
        starts.add_member(s, v)
    # Of two equal minima the broader is the natural one, and the other an alias.
    is_preferred = is_same and is_minimum and (not s.is_minimum or 4 * _sharpness(v) < s.sharpness)
    if s.cost < s.best - margin(s) or is_preferred:
        _keep_best(s, v, settings, box, answer, is_minimum)
        is_hit = True
        if s.cost <= settings.target:
            return job.ON_TARGET
        if is_minimum and s.cost <= 1e3 * s.rounding:
            return job.CONVERGED
    s.hits += is_hit and not s.is_bred
    s.misses += not is_hit and not s.is_bred
    s.descents += 1
    if settings.effort and s.best < math.inf and starts.wrap(s, v):
        return job.UNFINISHED
    # Solving for the linear parameters at once can merge two components, so it tries without.
    if (
        not (settings.effort or s.is_sound)
        and s.descents == 1
        and is_finite
        and s.nonlinear < s.free
    ):
        starts.from_guess(s, v)
        return job.UNFINISHED
    if not settings.effort or _has_enough(s, settings.effort):
        return (
            job.CONVERGED if s.is_minimum else job.STALLED if s.best < math.inf else job.NOT_FINITE
        )
    starts.choose(s, v)
    return job.UNFINISHED


@inlined
def advance(
    s: Any, v: Any, settings: Any, box: Any, sums: Any, lane: int, point: Any, answer: Any
) -> Any:
    """Takes in the sums at the trial, and sets the next. Gives how the fit ended, if it has."""
    dim, cost = v.shape[1], sums[job.COST, lane]
    if cost == job.FAULTED:
        return job.NEEDS_PYTHON
    s.freedom = sums[job.POINTS, lane] - s.free
    if not (s.evaluations or (sums[job.ROUNDING, lane] < math.inf and s.freedom >= 0)):
        return job.BAD_DATA
    s.evaluations += 1
    trace, at = 0.0, job.FIRST_GRADIENT + dim - 1
    for k in range(dim):
        at += k + 1
        trace += sums[at, lane]
    cost = cost if cost + trace < math.inf else math.inf
    if s.phase == SCREENING:
        outcome = _screen(s, v, cost, sums, lane, point)
    elif s.phase == STARTING:
        outcome = descent.start(s, v, sums, lane, point) if cost < math.inf else _retreat(s, v)
        s.candidate = math.inf
    else:
        outcome = descent.advance(s, v, cost, sums, lane, point)
    ending = job.UNFINISHED
    if outcome != descent.GOING:
        ending = _end_descent(s, v, settings, box, answer, outcome)
    is_spent = ending == job.UNFINISHED and s.evaluations >= settings.most_evaluations
    return job.SPENT if is_spent else ending


@internal
def report(s: Any, v: Any, box: Any, answer: Any, ending: int) -> None:
    """Completes the answer. It changes nothing in the search, which may go on."""
    if s.cost < s.best - margin(s):
        answers.keep_point(s, v, box, answer)
    answer[job.EVALUATIONS], answer[job.ENDING] = s.evaluations, ending
