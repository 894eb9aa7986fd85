"""One run of CMA-ES under noise, and how it tells that noise has stopped its progress.

Its population then doubles, as in Hellwig and Beyer's pcCMSA-ES (2016).
"""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from optidyno.de.search.noisy.cube import Cube
from optidyno.de.search.noisy.distribution import Distribution, Floats
from optidyno.de.search.noisy.estimate import Estimate

_LEVEL, _SPREAD, _NOISE = range(3)
_NOISY = 0.3  # of the values' spread
_PROPORTIONAL = 0.25  # of the level
_ERRORS = 1.5
_SIGNAL = 4
_WINDOWS_IF_PROPORTIONAL, _WINDOWS_IF_QUIET = 3, 10


@dataclass(frozen=True, eq=False)
class Run:
    distribution: Distribution
    size: int
    point: NDArray[Any]
    """Its centre: the mean, or the last generation's best if the mean will not do."""
    trend: Floats = field(default_factory=lambda: np.zeros((0, 3)))
    """A row for each generation at this size: its level, its spread, and the noise."""
    estimate: Estimate | None = None
    """At the last centre that had a value."""
    is_positive: bool = True
    """All of its values have been."""
    earlier_noise: float = 0.0
    """At its last size."""

    @property
    def _window(self) -> int:
        """The generations over which a trend shows."""
        return 2 + 4 * len(self.point) // self.size

    @cached_property
    def level(self) -> float:
        """Its usual value of late."""
        recent = np.sort(self.trend[-self._window :, _LEVEL])
        return float(recent[len(recent) // 2]) if len(recent) else math.inf

    @cached_property
    def noise(self) -> float:
        """A standard deviation, which outliers do not sway."""
        is_new = len(self.trend) < 2 * self._window
        return max(self._usual(_NOISE), self.earlier_noise * is_new)

    def _usual(self, column: int) -> float:
        recent = np.sort(self.trend[-2 * self._window :, column])
        kept = recent[: -(len(recent) // 4) or None]
        return float((kept / len(kept)).sum())

    @property
    def _may_be_proportional(self) -> bool:
        """If noise is a share of the value, narrowing gains even while little else shows."""
        return self.is_positive and self.noise > _PROPORTIONAL * self.level

    def after(
        self, cube: Cube, draws: Floats, points: NDArray[Any], costs: Floats, estimate: Estimate
    ) -> Self:
        """A generation, and the estimate at its centre."""
        distribution, trend = self.distribution.updated(draws, costs), self.trend
        if costs.min() == math.inf:  # back to the last point that had a value
            distribution = replace(distribution, mean=cube.places(self.point)).scaled(0.6)
        elif costs.min() == costs.max():
            distribution = distribution.scaled(1.4)
        values = np.sort(costs[np.isfinite(costs) & cube.problem.is_feasible(costs)])
        if count := len(values):
            inner = values[count // 5 : count - count // 5]  # 1.6 standard deviations wide
            spread = (inner[-1] / 2 - inner[0] / 2) / 0.8 or values[-1] / 2 - values[0] / 2
            row = (inner / len(inner)).sum(), spread, estimate.robust_noise
            trend = np.vstack([trend[-2 * _WINDOWS_IF_QUIET * self._window :], row])
        distribution, point = cube.centred(cube.kept_in_reach(distribution))
        if estimate.mean == math.inf or not cube.is_feasible(point):
            point = points[costs.argmin()] if costs.min() < math.inf else self.point
        latest = estimate if estimate.mean < math.inf else self.estimate
        is_positive = self.is_positive and bool((values > 0).all())
        return type(self)(
            distribution, self.size, point, trend, latest, is_positive, self.earlier_noise
        )

    def _has_fallen(self, windows: int, errors: float) -> bool:
        """From so many windows to the next as many, by more than so many standard errors."""
        if len(self.trend) < 2 * (length := windows * self._window):
            return True
        earlier, later = (self.trend[-2 * length :, _LEVEL] / length).reshape(2, -1).sum(axis=1)
        return bool(earlier > later + errors * self.noise * math.sqrt(2 / (length * self.size)))

    @cached_property
    def is_stalled(self) -> bool:
        """Noise is a good part of what tells its points apart, and its level no longer falls."""
        windows = _WINDOWS_IF_PROPORTIONAL if self._may_be_proportional else 1
        is_noisy = self.noise > _NOISY * self._usual(_SPREAD)
        return is_noisy and not self._has_fallen(windows, _ERRORS)

    def has_converged(self, cube: Cube, tol: float) -> bool:
        """It would do no better with more points, or no more than `tol` better."""
        if len(self.trend) >= 2 * self._window:
            spread = max(self.trend[-self._window :, _SPREAD].max(), self.noise)
            if spread <= max(tol / 4, 4 * cube.epsilon * abs(self.level)):
                return True
        is_stuck = not (self._has_fallen(_WINDOWS_IF_QUIET, 0) or self.is_stalled)
        return is_stuck or cube.is_one_point(self.distribution)

    def grown(self, most: int) -> Self:
        """With more points, spread so that the objective's share of their values suits that many.

        A narrow sample shows only noise, and a wide one is misled where the objective is lopsided.
        """
        share = self.noise / max(self._usual(_SPREAD), self.noise, math.ulp(0))
        signal = math.sqrt(max(1 - share**2, 0.1)) / max(share, 0.1)  # over the noise
        factor = math.sqrt(_SIGNAL * (len(self.point) / self.size) ** (1 / 3) / signal)
        factor = min(factor, 1) if self._may_be_proportional else factor
        distribution = self.distribution.scaled(factor)
        size = max(min(2 * self.size, most), self.size)
        return replace(
            self,
            distribution=distribution,
            size=size,
            trend=self.trend[:0],
            earlier_noise=self.noise,
        )
