"""The variables of `minimize` and `Optimizer`, in the user's units and in the model's."""

from typing import Any

import numpy as np

from optidyno.bayes.arrays import Floats
from optidyno.bayes.space import Axis, Space
from optidyno.core import checks

_MOST_VARIABLES = 1000


class Box:
    """Converts between solutions within bounds and the model's points, which omit fixed axes."""

    def __init__(self, bounds: Any) -> None:
        self.lower, self.upper = checks.box(bounds, np.dtype(np.float64), _MOST_VARIABLES)
        is_free = self.lower < self.upper
        self.is_one_point = not is_free.any()
        self._modelled = np.flatnonzero(is_free | self.is_one_point)
        self.space = Space([Axis(self.lower[axis], self.upper[axis]) for axis in self._modelled])

    def solution_at(self, point: Floats) -> Floats:
        solution = self.lower.copy()
        solution[self._modelled] = self.space.decode(point)
        return np.asarray(solution)

    def points_of(self, solutions: Floats) -> Floats:
        return np.ascontiguousarray(self.space.encode(solutions[..., self._modelled]))
