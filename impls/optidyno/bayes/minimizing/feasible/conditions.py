"""The constraints as smooth functions of a point, for methods that follow slopes.

A constraint is only ever called with whole integers. Between those, it is interpolated.
"""

from typing import NamedTuple

import numpy as np

from optidyno.bayes.arrays import Floats
from optidyno.bayes.minimizing.box import Box
from optidyno.core.constraints import Constraint
from optidyno.core.math_errors import or_nan

_STEP, _LEAST_SHARE = 1e-7, 1e-12  # of a difference: as a coordinate, and of the bounds
_MARGIN = 256 * np.finfo(np.float64).eps


class Linearised(NamedTuple):
    """A row for each condition."""

    gaps: Floats
    slopes: Floats
    roundings: Floats
    """By how much a gap may be blurred, with room to spare."""


class Conditions:
    """A gap for each limit: 0 if an equality holds, and 0 or more if an inequality does."""

    def __init__(self, box: Box, constraints: tuple[Constraint, ...], point: Floats) -> None:
        """The constraints must have values at `point`, which shows how many each has."""
        self._box, self._constraints, solution = box, constraints, box.solution_at(point)
        limits = [
            np.broadcast_arrays(n.values(solution.copy()), n.low, n.high) for n in constraints
        ]
        low, high = (np.concatenate([each[end].ravel() for each in limits]) for end in (1, 2))
        ends = np.cumsum([0, *(each[0].size for each in limits)]).tolist()
        self._columns, self._width = list(map(slice, ends, ends[1:])), ends[-1]
        above, below = np.flatnonzero(low > -np.inf), np.flatnonzero((high < np.inf) & (low < high))
        self._picks, self._limits = np.r_[above, below], np.r_[low[above], high[below]]
        self._signs = np.repeat([1.0, -1.0], [len(above), len(below)])
        self.is_equality = (low == high)[self._picks]
        self._last: tuple[bytes, Linearised] | None = None

    def _gaps_at(self, solutions: Floats) -> Floats:
        values = np.empty((len(solutions), self._width))
        for each, columns in zip(self._constraints, self._columns, strict=True):
            for row, solution in zip(values[:, columns], solutions, strict=True):
                row.flat = or_nan(each.values, solution.copy())
        return np.asarray((values[:, self._picks] - self._limits) * self._signs)

    def gaps(self, point: Floats) -> Floats:
        if self._box.space.discrete.any():
            return self.linearised(point).gaps
        return np.asarray(self._gaps_at(self._box.solution_at(point[None]))[0])

    def linearised(self, point: Floats) -> Linearised:
        """By forward differences. An integer's is to the next value on the point's side."""
        if self._last and self._last[0] == point.tobytes():
            return self._last[1]
        box, axes = self._box, self._box.modelled
        solution, sizes = box.solution_at(point), np.maximum(_STEP, _LEAST_SHARE / box.widths)
        base, is_discrete = box.points_of(solution), box.space.discrete
        offsets = np.where(is_discrete, point - base, 0.0)
        sides = np.where((offsets < 0) | (base + sizes > box.high), -1.0, 1.0)
        here, moved = solution[axes], box.solution_at(base + sides * sizes)
        moved[axes] += sides * (is_discrete & (moved[axes] == here))
        moved = moved.clip(box.least, box.most)
        probes = np.tile(solution, (len(axes) + 1, 1))
        probes[np.arange(len(axes)), axes] = moved[axes]
        gaps, steps = self._gaps_at(probes), box.points_of(moved) - base
        slopes = _finite((gaps[:-1] - gaps[-1]).T / steps)
        magnitudes = abs(base + box.origin / box.widths)
        magnitudes += _finite(abs(here * steps / (moved[axes] - here)))
        roundings = _MARGIN * (abs(self._limits) + abs(slopes) @ magnitudes)
        self._last = point.tobytes(), Linearised(gaps[-1] + slopes @ offsets, slopes, roundings)
        return self._last[1]


def _finite(numbers: Floats) -> Floats:
    return np.where(np.isfinite(numbers), numbers, 0.0)
