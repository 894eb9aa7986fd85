"""A Gaussian process that does little work for each new trial.

It keeps W, the inverse of the covariance's Cholesky factor. While the hyperparameters stand, a
trial adds one row to W, in N² operations. The candidates' covariances, multiplied by W, gain one
row too, so screening them costs N operations each rather than N².

K⁻¹ itself is never used to predict: with so little noise, its rounding swamps small variances.
"""

import numpy as np

from optidyno.bayes.arrays import Floats, OnDevice
from optidyno.bayes.backends.tuned import newton_fit
from optidyno.bayes.backends.tuned.algebra import Algebra, Kernel, Posterior
from optidyno.bayes.engine import Model
from optidyno.bayes.model import prior

_SPARE_ROWS = 8  # kernels may read a few rows of zeros past the last
_ENTRIES_AT_ONCE = 2**24


def _begins(array: Floats, start: Floats | None) -> bool:
    return start is not None and np.array_equal(array[: len(start)], start)


class TunedModel(Model):
    """A Gaussian process that appends to its factor until the next fit."""

    lengths = prior.OPTUNAS
    _noises: Floats | None = None  # of the observed points; an older pickle has none

    def __init__(self, algebra: Algebra, is_noisy: bool, logs: Floats) -> None:
        super().__init__(algebra.categorical, is_noisy, logs)
        self._algebra = algebra
        self._start_over()

    def _start_over(self) -> None:
        weights, scale, noise = prior.unpack(self.logs, self.is_noisy)
        self._kernel, self._noise = Kernel(self._algebra.put(weights), float(scale)), float(noise)
        self._observed = np.empty((0, len(weights)))
        self._rows = 0  # the observed points, and then the pending ones
        self._whitener = self._algebra.zeros(0, 0)
        self._known = self._algebra.zeros(len(weights), 0)
        self._watched: Floats | None = None
        self._watched_rows = 0

    def fit(self, points: Floats, values: Floats, noises: Floats | None = None) -> None:
        algebra, count = self._algebra, min(len(points), self._algebra.most_fitted)
        noises = np.zeros(len(points)) if noises is None else noises
        self._start_over()  # frees memory for the fit
        chosen = np.linspace(0, len(points) - 1, count).round().astype(int)
        fitted, targets, known = (algebra.put(each[chosen]) for each in (points, values, noises))
        data = newton_fit.Data(fitted, targets, known, self.lengths)
        self.logs, whitener = newton_fit.most_probable(algebra, data, self.logs, self.is_noisy)
        self._start_over()
        if whitener is not None and count == len(points):
            self._append(fitted, whitener)
            self._observed, self._noises = points, noises

    def condition(
        self, points: Floats, values: Floats, pending: Floats, noises: Floats | None = None
    ) -> None:
        noises = np.zeros(len(points)) if noises is None else noises
        if not (_begins(points, self._observed) and _begins(noises, self._noises)):
            self._start_over()
        kept = len(self._observed)
        if self._rows > kept:
            self._whitener[kept : self._rows] = 0
            self._rows, self._watched_rows = kept, min(self._watched_rows, kept)
        self._extend(points[kept:], self._noise + noises[kept:])
        self._extend(pending, np.full(len(pending), prior.LEAST_NOISE))
        self._observed, self._noises = points, noises
        self._values, self._diagonal = values, self._noise + noises
        whitener = self._whitener[: self._rows, : self._rows]
        self._whitened = whitener[:, : len(points)] @ self._algebra.put(values)
        self._whitened[len(points) :] = 0  # a pending point brings no surprise
        self._alpha = self._whitened @ whitener
        self._foreseen: tuple[Floats, Floats] | None = None

    def _extend(self, points: Floats, noises: Floats) -> None:
        if not len(points):
            return
        algebra, kernel, rows = self._algebra, self._kernel, self._rows
        new, old = algebra.put(points), self._whitener[:rows, :rows]
        shared = self._project(new) if rows else None
        while True:
            unexplained = algebra.gram(kernel, new)[0]
            if shared is not None:
                unexplained -= shared @ shared.T
            if (corner := algebra.whitener(unexplained, algebra.put(noises))) is not None:
                break
            noises = 10 * noises  # rounding has outweighed them, as among near duplicates
        self._append(new, corner)
        if shared is not None:
            self._whitener[rows : self._rows, :rows] = -corner @ (shared @ old)

    def _append(self, points: OnDevice, corner: OnDevice) -> None:
        old, new = self._rows, self._rows + len(points)
        if new + _SPARE_ROWS > len(self._whitener):
            room = new + new // 5 + 2 * _SPARE_ROWS  # enough until the next fit
            whitener = self._algebra.zeros(room, room)
            known = self._algebra.zeros(len(self._known), room)
            whitener[:old, :old], known[:, :old] = self._whitener[:old, :old], self._known[:, :old]
            self._whitener, self._known, self._watched = whitener, known, None
        self._whitener[old:new, old:new], self._known[:, old:new] = corner, points.T
        self._rows = new

    def _project(self, points: OnDevice) -> OnDevice:
        """Wk for each point's covariances k, one to a row."""
        covariance = self._algebra.covariance(self._kernel, points, self._known, self._rows)
        return self._algebra.times_lower(covariance, self._whitener[: self._rows, : self._rows])

    def smoothed(self) -> Floats:
        # Kα is y less the noise times α.
        alpha = self._algebra.get(self._alpha[: len(self._values)])
        return np.asarray(self._values - self._diagonal * alpha)

    def surprises(self, alternatives: Floats) -> Floats:
        count = len(self._observed)
        whitened = self._whitener[:count, :count] @ self._algebra.put(alternatives)
        return self._algebra.get((whitened * whitened).sum(0))

    def predict(self, points: Floats) -> tuple[Floats, Floats]:
        algebra, at_once = self._algebra, max(_ENTRIES_AT_ONCE // self._rows, 1)
        means, variances = np.empty((2, len(points)))
        for start in range(0, len(points), at_once):
            part = slice(start, start + at_once)
            projected = self._project(algebra.put(points[part]))
            means[part] = algebra.get(projected @ self._whitened)
            projected *= projected
            variances[part] = self._kernel.scale - algebra.get(projected.sum(1))
        return means, variances

    def predict_again(self, points: Floats) -> tuple[Floats, Floats]:
        if points is not self._watched or self._foreseen is None:
            self._foreseen = self._predict_watched(points)
        return self._foreseen

    def _predict_watched(self, points: Floats) -> tuple[Floats, Floats]:
        algebra, rows, observed = self._algebra, self._rows, len(self._observed)
        if points is not self._watched:
            self._watched, self._watched_rows = points, 0
            self._watched_axes = algebra.put(points.T)
            self._cross = algebra.zeros(len(self._whitener), len(points))
            self._explained = algebra.zeros(len(points))
        done = self._watched_rows
        new = algebra.put(self._known[:, done:rows].T)
        self._cross[done:rows] = algebra.covariance(
            self._kernel, new, self._watched_axes, len(points)
        )
        cross, whitener = self._cross[:rows], self._whitener[done:rows, :rows]
        squares = whitener @ cross if done else algebra.lower_times(whitener, cross)
        squares *= squares
        self._explained += squares[: observed - done].sum(0)
        self._watched_rows = observed
        explained = algebra.get(self._explained + squares[observed - done :].sum(0))
        return algebra.get(self._alpha @ cross), self._kernel.scale - explained

    @property
    def posterior(self) -> Posterior:
        return Posterior(self._kernel, self._known, self._whitener, self._alpha)

    def moments(self, points: Floats, out: Floats) -> None:
        """As `Algebra.moments`."""
        self._algebra.moments(self.posterior, points, out)
