"""The bounds of `minimize` and `Optimizer`, and the points that users give within them."""

from typing import Any

import numpy as np

from optidyno.bayes.acquisition.maximiser import MOST_AXES
from optidyno.bayes.arrays import Floats
from optidyno.bayes.space import Axis, Space
from optidyno.core import checks

_ROUNDING = 0.01
"""The share of each variable's range by which a told solution may miss the one that was asked."""


class Box:
    """Converts between the user's solutions and the model's points, which omit fixed variables."""

    def __init__(self, bounds: Any) -> None:
        self.lower, self.upper = checks.box(bounds, np.dtype(np.float64), MOST_AXES)
        is_free = self.lower < self.upper
        self.is_one_point = not is_free.any()
        self._modelled = np.flatnonzero(is_free | self.is_one_point)
        self.space = Space([Axis(self.lower[axis], self.upper[axis]) for axis in self._modelled])
        self._half_ranges = np.where(is_free, self.upper / 2 - self.lower / 2, abs(self.lower) / 2)

    def solution_at(self, point: Floats) -> Floats:
        solution = self.lower.copy()
        solution[self._modelled] = self.space.decode(point)
        return np.asarray(solution)

    def points_of(self, solutions: Floats) -> Floats:
        return np.ascontiguousarray(self.space.encode(solutions[..., self._modelled]))

    def match(self, told: Floats, asked: Floats) -> dict[int, int]:
        """Pairs rows of `told` with the rows of `asked` that they were rounded from.

        The nearest pairs are made first, so an exact one is never broken up.
        """
        pairs = []
        for row, solution in enumerate(told):
            with np.errstate(over="ignore"):
                gaps = abs(asked / 2 - solution / 2) / np.maximum(self._half_ranges, 1e-300)
            near = np.flatnonzero(gaps.max(axis=1) <= _ROUNDING)
            pairs += [(gaps[place].sum(), row, place) for place in near.tolist()]
        matched: dict[int, int] = {}
        for _, row, place in sorted(pairs):
            if row not in matched and place not in matched.values():
                matched[row] = place
        return matched
