"""The sums from the model as Python runs it, with finite differences for its derivatives."""

import math
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.core.errors import ObjectiveError
from optidyno.de.fitting import job as layout
from optidyno.de.fitting.backends.contract import CalledBack
from optidyno.de.fitting.inputs.model import probes
from optidyno.de.fitting.job import Job, Piece

_STEP, _FURTHER_STEPS = 1e-5, (1e-2, 1e2, 1e-4, 1e4, 1e-6)
_SMOOTH, _BROKEN = 1e-4, 0.3  # second differences, as a share of the first
_EPSILON, _SHARE = np.finfo(float).eps, 0.37


class Fitted:
    """One fit's data, against which the model is run in Python."""

    def __init__(self, job: Job, piece: Piece) -> None:
        seen, self._job, self._box = job.observations, job, piece.boxes[0]
        y, weights = np.split(piece.rows[0], [math.prod(seen.layout)])
        shared = 1.0 if seen.weights is None else seen.weights.ravel()
        weights = np.broadcast_to(weights if len(weights) else shared, y.shape)
        is_used = ~(np.isnan(y) | np.isnan(weights)) if seen.may_omit else np.True_
        self._used = slice(None) if is_used.all() else is_used
        self._y, self._weights = y[self._used], weights[self._used]

    def curve(self, point: NDArray[np.float64]) -> NDArray[np.float64]:
        """As real numbers, at the points that are used."""
        seen, curve = self._job.observations, self._job.model(point)
        if curve.dtype.kind == "c" and not seen.is_complex:
            if curve.imag.any():
                raise ObjectiveError(
                    f"the model returned complex numbers at {point}, but y is real"
                )
            curve = curve.real
        curve = curve if seen.whitening is None else seen.whitening @ curve
        flat = np.asarray(curve, complex if seen.is_complex else float).ravel()
        return flat.view(float)[self._used]

    def residuals(self, point: NDArray[np.float64]) -> Any:
        """Over sigma."""
        return (self._y - self.curve(point)) * self._weights

    def _totals(self, curve: NDArray[np.float64]) -> tuple[Any, Any, list[Any]]:
        """Each point's slope and curvature, and the sums up to the gradient."""
        loss, (terms, extra) = self._job.loss, self._job.loss.terms()
        score, curvature, influence, *rest = terms(curve, self._y, self._weights, *extra)
        parts, spread = self._job.observations.layout[-1], influence
        if isinstance(self._used, np.ndarray):
            (spread := np.zeros(len(self._used)))[self._used] = influence
        serial = np.hypot(*(spread[n:] @ spread[:-n] for n in (parts, 2 * parts)))
        totals = np.float64(len(curve)), serial, *(each.sum() for each in rest)
        return score, curvature, loss.summary()(loss, *totals)

    @np.errstate(all="ignore")
    def summary(self, point: NDArray[np.float64]) -> list[Any]:
        return self._totals(self.curve(point))[2]

    @np.errstate(all="ignore")
    def linearised(self, point: NDArray[np.float64]) -> tuple[Any, Any, Any, list[Any]]:
        """The Jacobian's transpose, which is 0 where the cost is not finite, and `_totals`."""
        score, curvature, sums = self._totals(curve := self.curve(point))
        slopes = np.zeros((len(point), len(curve)))
        for place in range(len(point) * bool(sums[layout.COST] < math.inf)):
            slopes[place] = self._slope(point, curve, place)
        return slopes, score, curvature, sums

    @np.errstate(all="ignore")
    def sums(self, point: NDArray[np.float64]) -> NDArray[np.float64]:
        slopes, score, curvature, sums = self.linearised(point)
        matrix = (slopes * curvature) @ slopes.T
        return np.concatenate([sums, slopes @ score, matrix[np.tri(len(point), dtype=bool)]])

    def _slope(self, point: NDArray[np.float64], curve: Any, place: int) -> NDArray[np.float64]:
        """From three values. Their second difference shows a step too long, or lost in noise."""
        (lower, upper, _), value = self._box[:, place], point[place]
        size, width = abs(value), upper - lower if upper - lower < math.inf else max(abs(value), 1)
        scales = size, min(1e-3 * width, 1), 1e-3 * width, width
        further = (size * each for each in _FURTHER_STEPS)
        rounding = _EPSILON * np.linalg.norm(curve * self._weights)
        best, least = np.zeros(len(curve)), _BROKEN
        for step in (_STEP * each for each in dict.fromkeys([*scales, *further])):
            step = (value + step) - value
            if not 0 < step <= 0.02 * width:
                continue
            side = 1 if value - step < lower else -1 if value + step > upper else 0
            before, middle, after = (
                self.curve(np.where(np.arange(len(point)) == place, value + n * step, point))
                if n
                else curve
                for n in (side - 1, side, side + 1)
            )
            first, second = after - before, after - 2 * middle + before
            # A kink at a few points says nothing against the step, and gives them no slope.
            is_kinked = np.abs(second) > np.maximum(
                np.abs(first) / 2, 1e3 * _EPSILON * np.abs(curve)
            )
            if np.count_nonzero(is_kinked) <= 1 + np.count_nonzero(first) // 10:
                first[is_kinked] = second[is_kinked] = 0
            error, change = (np.linalg.norm(each * self._weights) for each in (second, first))
            if (share := (error + rounding) / change) < least:
                best, least = (first / 2 - side * second) / step, share
            if least <= _SMOOTH:
                break
        return best


class PythonSums(CalledBack):
    def __init__(self, job: Job) -> None:
        super().__init__(job, _linear_parameters(job))
        self._job = job

    def load(self, piece: Piece) -> None:
        self._fitted = Fitted(self._job, piece)

    def at(self, point: NDArray[np.float64]) -> NDArray[np.float64]:
        return self._fitted.sums(point)


@np.errstate(all="ignore")
def _linear_parameters(job: Job) -> NDArray[np.bool_]:
    """A mistake here costs time, but no step is taken on trust."""
    start, end = islice(probes(job.widest), 1, 3)
    first, is_linear = job.model(start), np.zeros(job.dim, bool)

    def is_affine(is_moved: NDArray[np.bool_]) -> bool:
        near, far = (
            np.nan_to_num(job.model(np.where(is_moved, each, start)) - first * 1.0)
            for each in (start + _SHARE * (end - start), end)
        )
        return bool(np.linalg.norm(near - _SHARE * far) < 1e-9 * np.linalg.norm(far))

    for place, alone in enumerate(np.eye(job.dim, dtype=bool)):
        is_linear[place] = is_affine(alone) and is_affine(alone | is_linear)
    return is_linear
