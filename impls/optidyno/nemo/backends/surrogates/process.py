"""A Gaussian process in NumPy, whose covariance is a Matérn 5/2 term plus linear terms.

Each group of columns has a weight: in the squared distance, or as the variance of a linear term.
The weights have log-normal priors, so that they can be fitted to a handful of points.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack, solve_triangular
from scipy.optimize import minimize

from optidyno.nemo.types import Floats

Inputs = NDArray[np.float32]

_SCALE, _NOISE, _LEAST_NOISE = 0.7, 0.01, 1e-3
_GROWTH_BETWEEN_FITS, _LEAST_TO_FIT, _ITERATIONS = 1.3, 3, 12
_WIDEST_LOG = 6.0


class Group(NamedTuple):
    """Columns that share a weight."""

    columns: Floats
    weight: float
    """The median of its prior."""
    is_linear: bool = False
    is_slope: bool = False


def inputs_of(groups: Sequence[Group]) -> Inputs:
    """In single precision, which halves the time to score many candidates."""
    return np.hstack([each.columns for each in groups], dtype=np.float32)


def _roots(first: NDArray[Any], second: NDArray[Any]) -> NDArray[Any]:
    """√5 times the distance between each pair."""
    squares = first @ second.T
    squares *= -2
    squares += np.einsum("ij,ij->i", first, first)[:, None]
    squares += np.einsum("ij,ij->i", second, second)
    return np.asarray(np.sqrt(5 * np.maximum(squares, 0)))


class _Weighted(NamedTuple):
    """Inputs, each times the root of its weight."""

    distant: NDArray[Any]
    linear: NDArray[Any]


class Process:
    """Of values with a prior mean of 0. `offset` is the variance of a constant added to all."""

    def __init__(self, offset: float) -> None:
        self._offset, self._fit_at = offset, float(_LEAST_TO_FIT)
        self._logs = np.empty(0)
        self._screened: _Weighted | None = None
        self._solved = np.empty((0, 0), np.float32)
        """The factor's inverse times the candidates' covariances. It has room for more rows."""
        self._solved_rows = 0

    def update(self, groups: Sequence[Group], values: Floats) -> None:
        """Takes all the data so far, with the same groups each time.

        Rows past the last value are pending: they lower the variance, and leave the mean.
        """
        inputs = inputs_of(groups)
        if not len(self._logs):
            self._groups = np.repeat(np.arange(len(groups)), [n.columns.shape[1] for n in groups])
            self._is_linear = np.array([each.is_linear for each in groups])[self._groups]
            self._logs = self._usual = np.log([*(each.weight for each in groups), _SCALE, _NOISE])
            self._inputs = inputs
        if len(values) >= self._fit_at:
            self._fit(inputs[: len(values)], values)
        self._condition(inputs, values)

    def _weighted(self, inputs: NDArray[Any], logs: Floats) -> _Weighted:
        scaled = inputs * np.exp(logs[self._groups] / 2).astype(inputs.dtype)
        return _Weighted(scaled[:, ~self._is_linear], scaled[:, self._is_linear])

    def _covariance(self, first: _Weighted, second: _Weighted) -> NDArray[Any]:
        roots, scale = _roots(first.distant, second.distant), float(np.exp(self._logs[-2]))
        matern = (scale + roots * (scale + roots * (scale / 3))) * np.exp(-roots)
        return np.asarray(matern + first.linear @ second.linear.T + self._offset)

    def _loss(self, logs: Floats, inputs: Floats, values: Floats) -> tuple[float, Floats]:
        """Minus the log posterior of the weights, and its gradient."""
        (distant, linear), (scale, noise) = self._weighted(inputs, logs), np.exp(logs[-2:])
        decay = scale * np.exp(-(roots := _roots(distant, distant)))
        matern = (1 + roots + roots**2 / 3) * decay
        factor = _factor(matern + linear @ linear.T + self._offset, noise)
        root = lapack.dtrtri(factor, lower=True)[0]
        weights = (inverse := root.T @ root) @ values
        slopes = (inverse - np.outer(weights, weights)) / 2  # of the loss, in each covariance
        pulls = slopes * (1 + roots) * decay * (-5 / 3)
        columns = np.empty(len(self._groups))
        columns[~self._is_linear] = pulls.sum(1) @ distant**2 - (pulls @ distant * distant).sum(0)
        columns[self._is_linear] = (slopes @ linear * linear).sum(0)
        rest, away = [(slopes * matern).sum(), noise * np.trace(slopes)], logs - self._usual
        loss = (values @ weights + away @ away) / 2 + np.log(factor.diagonal()).sum()
        return loss, np.append(np.bincount(self._groups, columns), rest) + away

    def _fit(self, inputs: Inputs, values: Floats) -> None:
        self._fit_at, self._screened = _GROWTH_BETWEEN_FITS * len(values), None
        self._logs = minimize(
            self._loss,
            self._logs,
            (inputs.astype(float), values),
            "L-BFGS-B",
            jac=True,
            bounds=np.add.outer(self._usual, [-_WIDEST_LOG, _WIDEST_LOG]),
            options={"maxiter": _ITERATIONS, "ftol": 1e-3},
        ).x

    def _condition(self, inputs: Inputs, values: Floats) -> None:
        shared = min(self._solved_rows, len(inputs))
        is_same = (inputs[:shared] == self._inputs[:shared]).all(axis=1)
        self._solved_rows = shared if is_same.all() else int(is_same.argmin())
        self._inputs, weighted = inputs, self._weighted(inputs.astype(float), self._logs)
        self._factor = _factor(self._covariance(weighted, weighted), np.exp(self._logs[-1]))
        self._known = self._weighted(inputs, self._logs)
        self._whitened = solve_triangular(
            self._factor[: len(values), : len(values)], values, lower=True, check_finite=False
        ).astype(np.float32)

    def _inverse(self, start: int) -> Inputs:
        """Of the factor's rows and columns from `start` on."""
        block = self._factor[start:, start:]
        return np.asarray(lapack.dtrtri(block, lower=True)[0] if len(block) else block, np.float32)

    def _moments(self, at: _Weighted, solved: Inputs) -> tuple[Floats, Floats]:
        variances = np.einsum("ij,ij->i", at.linear, at.linear) - np.einsum(
            "ij,ij->j", solved, solved
        )
        variances = variances + (np.exp(self._logs[-2]) + self._offset)
        means = self._whitened @ solved[: len(self._whitened)]
        return means.astype(float), np.sqrt(np.maximum(variances, _LEAST_NOISE**2))

    def predict(self, inputs: Inputs) -> tuple[Floats, Floats]:
        """The means and standard deviations."""
        at = self._weighted(inputs, self._logs)
        return self._moments(at, self._inverse(0) @ self._covariance(self._known, at))

    def screen(self, candidates: Inputs) -> None:
        """Sets the inputs of `predict_candidates`."""
        self._candidates, self._screened = candidates, None

    def predict_candidates(self) -> tuple[Floats, Floats]:
        """Only the rows that have changed since the last call are solved for."""
        count = len(self._inputs)
        if self._screened is None or len(self._solved) < count:
            self._screened, self._solved_rows = self._weighted(self._candidates, self._logs), 0
            self._solved = np.empty((2 * count, len(self._candidates)), np.float32)
        done, solved = self._solved_rows, self._solved
        new = self._covariance(_Weighted(*(each[done:] for each in self._known)), self._screened)
        new -= self._factor[done:, :done].astype(np.float32) @ solved[:done]
        solved[done:count], self._solved_rows = self._inverse(done) @ new, count
        return self._moments(self._screened, solved[:count])


def _factor(covariance: Floats, noise: float) -> Floats:
    covariance[np.diag_indices(len(covariance))] += _LEAST_NOISE + noise
    return np.linalg.cholesky(covariance).astype(float, copy=False)
