"""The box as a cube from -1 to 1, and the point that is evaluated for any place in or around it."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.compiler.math_errors import or_nan
from optidyno.de.job import Task
from optidyno.de.search.noisy.distribution import Distribution, Floats

_INTEGER_SPREAD = 0.3  # a tenth of the draws from an integer then go to its neighbours
_NEWTON_STEPS = 12


class Cube:
    def __init__(self, job: Task) -> None:
        self._job, self.problem, self.epsilon = job, job.problem, float(np.finfo(job.dtype).eps)
        lower, upper = job.objective.lower.astype(float), job.objective.upper.astype(float)
        self._centre, self._radius = lower / 2 + upper / 2, upper / 2 - lower / 2
        self._radius[self._radius == 0] = 1
        integers = np.zeros(job.dim, bool) if job.problem.integers is None else job.problem.integers
        self._axes = np.flatnonzero(~integers)
        spread = _INTEGER_SPREAD / max(integers.sum(), 1) ** 0.15
        self._least_spreads = np.divide(spread, self._radius, out=0 * lower, where=integers)
        self._equalities = [
            each for each in job.problem.constraints if (each.low == each.high).any()
        ]

    def places(self, points: NDArray[Any]) -> Floats:
        return np.asarray((points - self._centre) / self._radius)

    def points(self, places: Floats) -> NDArray[Any]:
        """Reflected at the bounds, with whole integers, and moved onto any equalities."""
        reflected = np.where(np.abs(places) > 1, 1 - np.abs((places + 1) % 4 - 2), places)
        return self.on_equalities(self.problem.rounded(self._inside(reflected)))

    def on_equalities(self, points: NDArray[Any]) -> NDArray[Any]:
        return np.array([self._projected(each) for each in points]) if self._equalities else points

    def centred(self, distribution: Distribution) -> tuple[Distribution, NDArray[Any]]:
        """With its mean on any equalities, lest that drift; and the point at its mean."""
        (point,), mean = self.points(distribution.mean[None]), distribution.mean.copy()
        if not self._equalities:
            return distribution, point
        mean[self._axes] = self.places(point)[self._axes]
        return replace(distribution, mean=mean), point

    def is_feasible(self, point: NDArray[Any]) -> bool:
        return not (self.problem.constraints and self.problem.violations(point[None])[0])

    def kept_in_reach(self, distribution: Distribution) -> Distribution:
        """So that no integer freezes at one value, and no spread falls below rounding."""
        least = np.maximum(self._least_spreads, self._rounding(distribution) / 4)
        return distribution.scaled(np.maximum(least / distribution.spreads, 1))

    def is_one_point(self, distribution: Distribution) -> bool:
        return bool((distribution.spreads <= self._rounding(distribution)).all())

    def _rounding(self, distribution: Distribution) -> Floats:
        sizes = np.maximum(np.abs(self._centre / self._radius), np.abs(distribution.mean))
        return np.asarray(4 * self.epsilon * np.maximum(sizes, 1e-3))

    def _inside(self, places: Floats) -> NDArray[Any]:
        with np.errstate(over="ignore"):
            return self._job.clipped((self._centre + self._radius * places).astype(self._job.dtype))

    def _gaps(self, point: NDArray[Any]) -> Floats:
        """How far each equality is from its limit, in tolerances."""
        x, parts = self.problem.variables.to_user(point), []
        for each in self._equalities:
            gaps = (or_nan(each.values, x.copy()) - each.low) / (each.most - each.low)
            parts.append(gaps[np.broadcast_to(each.low == each.high, gaps.shape)])
        return np.concatenate(parts)

    def _projected(self, point: NDArray[Any]) -> NDArray[Any]:
        """By Gauss and Newton's shortest steps. No random point would meet an equality."""
        job, axes, point = self._job, self._axes, point.copy()
        with np.errstate(all="ignore"):
            for _ in range(_NEWTON_STEPS):
                if not (len(axes) and np.abs(gaps := self._gaps(point)).max() > 0.5):
                    break
                places, probes = self.places(point)[axes], np.tile(point, (len(axes), 1))
                steps = np.copysign(self.epsilon**0.5, -places)
                probes[np.arange(len(axes)), axes] += steps * self._radius[axes]
                slopes = np.array([self._gaps(n) - gaps for n in job.clipped(probes)]).T / steps
                if not np.isfinite(slopes).all():
                    break
                sizes = np.abs(slopes).max(axis=1) + np.finfo(float).tiny
                move = np.linalg.lstsq(slopes / sizes[:, None], -gaps / sizes)[0]
                is_held = (np.abs(places) > 1 - 4 * self.epsilon) & (move * places > 0)
                if is_held.any():
                    move = np.linalg.lstsq(slopes * ~is_held / sizes[:, None], -gaps / sizes)[0]
                point[axes] += move * self._radius[axes]
                point = job.clipped(point)
        return point
