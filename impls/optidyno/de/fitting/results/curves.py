"""The data and the fitted curves behind a result. For many fits, they are made only on demand."""

import math
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from optidyno.core import memory
from optidyno.core.errors import InvalidInput
from optidyno.de.fitting import audit
from optidyno.de.fitting import job as layout
from optidyno.de.fitting.job import Job

_MOST_KEPT = 2**25  # points
_SMOOTH_POINTS = 400


class Curves(NamedTuple):
    """y and the residuals have a row for each fit."""

    x: NDArray[np.float64] | None
    """If it is one real number for each point."""
    y: NDArray[Any]
    residuals: NDArray[Any]

    def read(self, first: int, end: int) -> "Curves":
        return Curves(self.x, self.y[first:end], self.residuals[first:end])

    def between(self, fit: int) -> None:
        """The model is not kept."""

    def kept(self, first: int, end: int) -> "Curves":
        return self.read(first, end)


class LiveCurves(NamedTuple):
    """It refers to the user's model and data."""

    job: Job
    answers: NDArray[np.float64]

    def _point(self, fit: int) -> NDArray[np.float64]:
        return layout.point_of(self.answers[fit], self.job.dim)

    def read(self, first: int, end: int) -> Curves:
        job, seen = self.job, self.job.observations
        memory.require(16 * (end - first) * math.prod(seen.layout), by="the residuals")
        is_solved = self.answers[first:end, layout.VALUE] < math.inf
        for fit in (first + n for n in audit.sample(is_solved, 3 * bool(seen.fits))):
            if not audit.has_value(job, job.piece(fit, fit + 1), self.answers[fit]):
                raise InvalidInput(
                    "y or the model has changed since the fit, so its residuals are lost"
                )
        residuals = (y := np.array(seen.values(first, end))).copy()
        for n, has_curve in enumerate(is_solved):
            residuals[n] -= job.model(self._point(first + n)) if has_curve else math.nan
        x = job.model.x
        is_plain = (
            isinstance(x, np.ndarray) and x.dtype.kind == "f" and x.ndim == len(seen.shape) == 1
        )
        x = x[job.model.spread] if is_plain and job.model.spread is not None else x
        return Curves(x if is_plain and x.shape == seen.shape else None, y, residuals)

    def between(self, fit: int) -> tuple[NDArray[np.float64], NDArray[Any]] | None:
        """A finer x and the curve on it, if the model takes each point by itself."""
        model, point = self.job.model, self._point(fit)
        with suppress(Exception), np.errstate(all="ignore"):  # it need not take another x
            spaced = np.geomspace if is_logarithmic(model.x) else np.linspace
            finer = np.union1d(model.x, spaced(model.x.min(), model.x.max(), _SMOOTH_POINTS))
            curve = np.asarray(model.with_x(finer).call(point))
            if np.allclose(curve[finer.searchsorted(model.x)], model.call(point), atol=0):
                return finer, curve
        return None

    def kept(self, first: int, end: int) -> Curves | None:
        """For a result that then needs no model. Very large data is left out."""
        points = (end - first) * math.prod(self.job.observations.shape)
        return self.read(first, end) if points <= _MOST_KEPT else None


def is_logarithmic(x: NDArray[np.float64]) -> bool:
    """Whether most of its points would crowd into one end of a linear axis."""
    return bool(x.min() > 0 and np.median(x) < x.max() / 20)
