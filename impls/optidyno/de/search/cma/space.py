"""The coordinates that CMA-ES works in, and their map into the box.

A coordinate is its variable over the box's radius, so that no digit is lost, and it has no bounds.
The map reflects it at `MARGIN` beyond each bound, and rounds that corner off with a parabola. A
least value on a bound is then a smooth minimum, and no point needs repair.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from optidyno.de.job import Task
from optidyno.de.search import scales

Floats = NDArray[np.float64]

MARGIN = 0.06
TILE = 8
"""Rows are padded to a multiple of this."""
_INTEGER_SPREAD = 0.3


def pitch(count: int) -> int:
    return -(-count // TILE) * TILE


def padded(rows: Any) -> Floats:
    dim = np.shape(rows)[-1]
    wider = np.zeros((*np.shape(rows)[:-1], pitch(dim)))
    wider[..., :dim] = rows
    return wider


class Space(NamedTuple):
    """Each is a padded row."""

    low: Floats
    high: Floats
    """The bounds, as coordinates."""
    unit: Floats
    is_root: Floats
    """1 where the coordinate is of the variable's root; see scales.py."""
    lower: Floats
    upper: Floats
    least_spread: Floats
    """It keeps an integer from freezing at one value."""

    @classmethod
    def of(cls, job: Task, roots: NDArray[np.bool_] | None = None) -> "Space":
        box = np.array([job.objective.lower, job.objective.upper], float)
        is_root, integers = np.zeros((2, job.dim), bool)
        if job.problem.integers is not None:
            integers = job.problem.integers
        if roots is not None:
            is_root = roots & ~integers
        low, high = ends = np.where(is_root, scales.root(box), box)
        is_free = (radius := high / 2 - low / 2) > 0
        unit = np.where(is_free, radius, 1)
        low, high = np.where(is_free, ends / unit, [[-1], [1]])
        spread = _INTEGER_SPREAD / np.sqrt(np.sqrt(max(integers.sum(), 1)))
        least = np.divide(spread, unit, out=np.zeros(job.dim), where=integers & (unit > 0.5))
        return cls(*padded([low, high, unit, is_root, *box, least]))

    def to_box(self, coordinates: Floats) -> Floats:
        """Of padded rows."""
        first, last = self.low - MARGIN, self.high + MARGIN
        inside = clip(coordinates, first, last)
        inside = clip(inside + (inside - coordinates), first, last)
        depth = clip(inside, self.low + MARGIN, self.high - MARGIN) - inside
        values = (inside + (0.25 / MARGIN) * depth * np.abs(depth)) * self.unit
        if self.is_root.any():
            values = np.where(self.is_root, scales.power(values), values)
        return clip(values, self.lower, self.upper)

    def of_point(self, point: NDArray[Any]) -> Floats:
        """The inverse of `to_box`, for one point."""
        values = padded(point)
        values = np.where(self.is_root, scales.root(values), values)
        values = clip(values / np.where(self.unit, self.unit, 1), self.low, self.high)
        for bound, sign in ((self.low, 1), (self.high, -1)):
            gap = sign * (values - bound)
            bent = bound + sign * (2 * np.sqrt(MARGIN * np.abs(gap)) - MARGIN)
            values = np.where(gap < MARGIN, bent, values)
        return np.asarray(values * (self.unit > 0))


def clip(values: Floats, least: Any, most: Any) -> Floats:
    return np.asarray(np.fmin(np.fmax(values, least), most))
