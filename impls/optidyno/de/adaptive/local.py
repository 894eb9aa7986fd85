"""The local stages. Each leaves its best point in the ledger."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.core import rng
from optidyno.de.adaptive import constrained
from optidyno.de.adaptive.descent import Descent
from optidyno.de.adaptive.ledger import Ledger
from optidyno.de.adaptive.slopes import Slopes, free_axes
from optidyno.de.backends.numpy import starting_points
from optidyno.de.job import Task

MOST_VARIABLES = 1000
"""A local search keeps a matrix with this many rows."""
_MOST_SLOTS, _MOST_ENTRIES = 64, 2**20
_FEWEST_STEPS, _STEPS_PER_AXIS = 20, 4
_LAST_START = 0.8  # of the allowance, so that most searches can finish
_CONSTRAINED_STARTS = 6


def applies(job: Task) -> bool:
    return job.dim <= MOST_VARIABLES and len(free_axes(job)) > 0


def scout(ledger: Ledger, key: NDArray[np.int64], x0: NDArray[Any] | None, best: float) -> None:
    job, slopes = ledger.job, Slopes(ledger)
    if (steps := ledger.allowance // (len(slopes.axes) + 1)) < _FEWEST_STEPS:
        return
    with np.errstate(all="ignore"):
        starts = _starts(job, key, x0)
        if job.terms.constraints:
            for start in itertools.islice(starts, _CONSTRAINED_STARTS):
                constrained.descend(slopes, job.terms.constraints, start)
        else:
            steps_each = _FEWEST_STEPS + _STEPS_PER_AXIS * len(slopes.axes)
            slots = min(steps // steps_each, _MOST_SLOTS, _MOST_ENTRIES // job.dim**2)
            timely = itertools.takewhile(
                lambda _: ledger.spent < _LAST_START * ledger.allowance, starts
            )
            Descent(slopes, max(slots, 1), False, best).run(timely)


def polish(ledger: Ledger, start: NDArray[Any], cost: float) -> None:
    """Starts afresh for as long as that helps, which rids it of a stale curvature."""
    terms, slopes = ledger.job.terms, Slopes(ledger)
    start = terms.rounded(start)
    with np.errstate(all="ignore"):
        while True:
            if terms.constraints:
                constrained.descend(slopes, terms.constraints, start)
            else:
                Descent(slopes, 1, True, math.inf).run(iter([start]))
            if not cost - ledger.cost > slopes.epsilon**0.8 * abs(ledger.cost):
                return
            cost, start = ledger.cost, ledger.point


def _starts(job: Task, key: NDArray[np.int64], x0: NDArray[Any] | None) -> Iterator[NDArray[Any]]:
    for first in itertools.count(0, _MOST_SLOTS):
        keys = rng.draw(key, first + np.arange(_MOST_SLOTS))[:, None]
        yield from job.terms.rounded(starting_points(job, keys, None if first else x0))
