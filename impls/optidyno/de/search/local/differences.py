"""Gradients by finite differences, from points that are all inside the box.

bfgs_kernel.py rounds as this does.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.de.job import Task

Floats = NDArray[np.float64]

FORWARD_POWER, CENTRAL_POWER = 0.5, 0.38
"""A probe lies this power of epsilon away, relative to the variable's size."""
LEAST_SIZE = 1e-3  # of the box's radius: a variable near 0 says nothing of its scale


def free_axes(job: Task) -> NDArray[np.intp]:
    """An axis that is fixed in only some of many problems counts as free."""
    is_free = (job.objective.lower < job.objective.upper) | (job.problems.variables is not None)
    return np.flatnonzero(
        is_free if job.problem.integers is None else is_free & ~job.problem.integers
    )


class Differences:
    """Moves and gradients have a column for each free axis, in units of the box's radius.

    The values that probes give to the axes, and their costs, are shaped (points, sides, axes).
    """

    def __init__(self, job: Task) -> None:
        self.job, self.axes, box = job, free_axes(job), job.objective
        self.lower, self.upper = (each[self.axes].astype(float) for each in (box.lower, box.upper))
        self.radius = np.where(self.lower < self.upper, self.upper / 2 - self.lower / 2, 1)
        self._dtype = job.dtype
        self.epsilon, self.least = float(np.finfo(self._dtype).eps), LEAST_SIZE * self.radius
        is_all = len(self.axes) == job.dim
        self._columns = slice(len(self.axes)) if is_all else self.axes  # a slice is quicker
        self._places = np.arange(len(self.axes))

    def free(self, points: NDArray[Any]) -> Floats:
        return np.asarray(points[:, self._columns], np.float64)

    def moved(self, points: NDArray[Any], moves: Floats) -> NDArray[Any]:
        points = points.copy()
        points[:, self._columns] = self._inside(self.free(points) + moves * self.radius)
        return points

    def between(self, starts: NDArray[Any], ends: NDArray[Any]) -> Floats:
        return np.asarray((self.free(ends) - self.free(starts)) / self.radius)

    def sides(self, points: NDArray[Any], is_central: bool) -> Floats:
        """One on each side, or else one towards the farther bound."""
        here = self.free(points)[:, None]
        share = self.epsilon ** (CENTRAL_POWER if is_central else FORWARD_POWER)
        steps = np.minimum(share * np.maximum(np.abs(here), self.least), self.least)
        if is_central:
            return self._inside(np.concatenate([here - steps, here + steps], axis=1))
        return self._inside(here + np.where(here - self.lower < self.upper - here, steps, -steps))

    def probes(self, points: NDArray[Any], sides: Floats) -> NDArray[Any]:
        """Rows, each with one axis set to its value."""
        probes = points.repeat(sides[0].size, 0)
        probes.reshape(*sides.shape, -1)[:, :, self._places, self.axes] = sides
        return probes

    def slopes(
        self, points: NDArray[Any], costs: Floats, sides: Floats, found: Floats
    ) -> tuple[Floats, Floats]:
        """The gradients, and the curvature along each axis, or 0 where it is not known."""
        spans = (sides - self.free(points)[:, None]) / self.radius
        rises = found - costs[:, None, None]
        if sides.shape[1] == 1:
            return finite(rises[:, 0] / spans[:, 0]), np.zeros(spans[:, 0].shape)
        spans = np.where(np.isfinite(found), spans, 0)
        rises = np.where(spans, rises, 0)
        width, slopes = spans[:, 1] - spans[:, 0], rises / spans
        gradients = (rises[:, 1] - rises[:, 0]) / width
        return finite(gradients), finite(2 * (slopes[:, 1] - slopes[:, 0]) / width)

    def _inside(self, values: Floats) -> Floats:
        """Rounded to the points' type. The sum clears a -0, on which processors' `fmax` differ."""
        inside = np.fmin(np.fmax(values, self.lower), self.upper) + 0.0
        return np.asarray(np.asarray(inside, self._dtype), np.float64)


def finite(values: Floats) -> Floats:
    return np.where(np.isfinite(values), values, 0.0)
