"""Gradients by finite differences, from points that are all inside the box."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.de.job import Task
from optidyno.de.search.local.evaluations import Evaluations

Floats = NDArray[np.float64]

_LEAST_SIZE = 1e-3  # of the box's radius: a variable near 0 says nothing of its scale


def free_axes(job: Task) -> NDArray[np.intp]:
    is_free = job.objective.lower < job.objective.upper
    return np.flatnonzero(
        is_free if job.problem.integers is None else is_free & ~job.problem.integers
    )


class Differences:
    """Moves and gradients have a column for each free axis, in units of the box's radius."""

    def __init__(self, evaluations: Evaluations) -> None:
        self.costs, self._dtype = evaluations.costs, evaluations.job.dtype
        self.axes, box = free_axes(evaluations.job), evaluations.job.objective
        self.lower, self.upper = (each[self.axes].astype(float) for each in (box.lower, box.upper))
        self.radius = self.upper / 2 - self.lower / 2
        self.epsilon, self._least = float(np.finfo(self._dtype).eps), _LEAST_SIZE * self.radius
        self.columns = slice(None) if len(self.axes) == evaluations.job.dim else self.axes
        """The same axes, as a slice where that is possible, since it is quicker."""
        self._diagonal = np.arange(len(self.axes)) * evaluations.job.dim + self.axes

    def moved(self, points: NDArray[Any], moves: Floats) -> NDArray[Any]:
        points = points.copy()
        points[:, self.columns] = self._inside(points[:, self.columns] + moves * self.radius)
        return points

    def between(self, starts: NDArray[Any], ends: NDArray[Any]) -> Floats:
        return np.asarray((ends[:, self.columns] - starts[:, self.columns]) / self.radius)

    def forward(self, points: NDArray[Any], costs: Floats) -> Floats:
        """Towards the farther bound."""
        here = points[:, self.columns]
        steps = self._steps(here, 0.5) * np.where(here - self.lower < self.upper - here, 1, -1)
        (there,), (found,) = self._probe(points, here + steps[None])
        return _finite((found - costs[:, None]) / (there - here) * self.radius)

    def central(self, points: NDArray[Any], costs: Floats) -> tuple[Floats, Floats]:
        """The curvature along each axis too, or 0 where it is not known."""
        here = points[:, self.columns]
        steps = self._steps(here, 0.38)
        sides, found = self._probe(points, here + np.array([-steps, steps]))
        spans = np.where(np.isfinite(found), (sides - here) / self.radius, 0)
        rises = np.where(spans, found - costs[:, None], 0)
        width, slopes = spans[1] - spans[0], rises / spans
        return _finite((rises[1] - rises[0]) / width), _finite(2 * (slopes[1] - slopes[0]) / width)

    def _steps(self, here: NDArray[Any], power: float) -> Floats:
        sizes = np.maximum(np.abs(here), self._least)
        return np.asarray(np.minimum(self.epsilon**power * sizes, self._least))

    def _inside(self, values: Floats) -> NDArray[Any]:
        return np.asarray(np.fmin(np.fmax(values, self.lower), self.upper), self._dtype)

    def _probe(self, points: NDArray[Any], values: Floats) -> tuple[NDArray[Any], Floats]:
        """The costs with one axis at a time set to its value: (sides, points, axes)."""
        values = self._inside(values)
        probes = points[None].repeat(len(values), 0).repeat(len(self.axes), 1)
        probes.reshape(*values.shape[:2], -1)[:, :, self._diagonal] = values
        return values, self.costs(probes.reshape(-1, points.shape[1])).reshape(values.shape)


def _finite(values: Floats) -> Floats:
    return np.where(np.isfinite(values), values, 0.0)
