"""Chooses the contenders to measure again, since the best of many noisy readings is partly luck.

The noise is estimated from the repeats. The choice is then made many times over, on costs shaken by
that much, and whichever configurations keep leading are measured next.
"""

from collections import Counter
from collections.abc import Collection

import numpy as np

from optidyno.nemo.history import OK, History
from optidyno.nemo.types import Floats, Point

_RESAMPLES = 48
_LEAST_CHANCE = 0.05
_RIVALS, _MOST_CONTENDERS = 6, 12
"""Repeats go to doubtful rivals for as long as this many full sets take, and then to leaders."""
_NEAR_SHARE, _NEAR_RANGE = 0.2, 0.05


def next_contender(
    history: History,
    pending: Collection[Point],
    is_noisy: bool | None,
    repeats: int,
    random: np.random.Generator,
) -> Point | None:
    """The next to measure again, of those not pending. With `is_noisy` None, it finds out."""
    if is_noisy is False or repeats == 1 or not history.successes:
        return None
    counts = np.array([len(each) for each in history.measurements])
    wanted, spent = history.verdict().leaders[::-1], int((counts - 1).sum()) + len(pending)
    if is_noisy is None and not any(_varies(history, int(n)) for n in np.flatnonzero(counts > 1)):
        wanted = wanted[:1] if counts[wanted[0]] == 1 and _is_close(history) else []
    elif spent >= _MOST_CONTENDERS * repeats:
        return None
    elif spent < _RIVALS * repeats:
        # Every contender gets a second reading before any gets a third.
        wanted = sorted(wanted + _rivals(history, counts, random), key=counts.__getitem__)
    points = (history.point(row) for row in wanted if counts[row] < repeats)
    return next((each for each in points if each not in pending), None)


def _varies(history: History, row: int) -> bool:
    first, *rest = map(history.costs_of, history.measurements[row])
    return not all(np.array_equal(first, each, equal_nan=True) for each in rest)


def _is_close(history: History) -> bool:
    """Whether ordinary noise could have put another configuration behind one of the leaders."""
    costs = history.costs / 4
    spans = np.nanmax(costs, axis=0) - np.nanmin(costs, axis=0)
    verdict = history.verdict()
    is_within = ~np.isnan(costs[:, 0])
    for level, row in enumerate(verdict.leaders):
        column, best = costs[:, level], costs[row, level]
        margin = max(_NEAR_SHARE * abs(best), _NEAR_RANGE * spans[level])
        if (column[is_within] <= best + margin).sum() > 1:
            return True
        if level < len(verdict.thresholds):
            is_within &= column <= verdict.thresholds[level] / 4 + margin
    return False


def _noise(history: History) -> Floats:
    """One reading's standard deviation for each objective, pooled over the repeated rows."""
    squares, freedom = np.zeros(len(history.ranking)), 0
    for measurements in history.measurements:
        if len(good := [each for each in measurements if each.status == OK]) > 1:
            squares += np.var([history.costs_of(each) for each in good], axis=0) * len(good)
            freedom += len(good) - 1
    return np.sqrt(squares / max(freedom, 1))


def _rivals(history: History, counts: Floats, random: np.random.Generator) -> list[int]:
    """The likeliest first."""
    with np.errstate(over="ignore", invalid="ignore"):
        doubt = np.nan_to_num(_noise(history), posinf=0) / np.sqrt(counts)[:, None]
    leads: Counter[int] = Counter()
    for _ in range(_RESAMPLES):
        shaken = history.costs + doubt * random.standard_normal(doubt.shape)
        leads.update(set(history.ranking.judge(shaken).leaders))
    return [row for row, count in leads.most_common() if count > _LEAST_CHANCE * _RESAMPLES]
