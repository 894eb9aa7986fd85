"""What each point adds to the cost and to the normal equations, for each loss.

It is plain NumPy, which is staged with a model that compiles and is run for any other.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

_EPSILON = float(np.finfo(float).eps)
_LEAST_MEAN = 1e-8  # of a count; it keeps the information finite


def _soft_l1(z: Any) -> tuple[Any, Any, Any]:
    root = np.sqrt(1 + z)
    return 2 * z / (root + 1), 1 / root, 1 / (root * (1 + z))


def _huber(z: Any) -> tuple[Any, Any, Any]:
    root = np.sqrt(np.maximum(z, 1.0))
    return np.where(z <= 1, z, 2 * root - 1), 1 / root, np.where(z <= 1, 1.0, 0.0)


def _cauchy(z: Any) -> tuple[Any, Any, Any]:
    slope = 1 / (1 + z)
    return np.log1p(z), slope, slope * (2 * slope - 1)


def _arctan(z: Any) -> tuple[Any, Any, Any]:
    slope = 1 / (1 + z * z)
    return np.arctan(z), slope, slope * (4 * slope - 3)


ROBUST: dict[str, Callable[[Any], tuple[Any, Any, Any]]] = {
    "soft_l1": _soft_l1,
    "huber": _huber,
    "cauchy": _cauchy,
    "arctan": _arctan,
}
"""From z, a squared residual: SciPy's rho(z), its derivative, and that of psi(r) = r rho'(r²)."""

NOT_CONVEX = "cauchy", "arctan"
"""They add minima that the residuals do not give away."""

LOSSES = ("linear", *ROBUST, "poisson")


class Loss(NamedTuple):
    name: str
    scale: float
    """`f_scale`."""
    is_absolute: bool
    """The size of the noise is known, rather than estimated from the residuals."""
    parameters: int
    """The free ones."""

    def terms(self) -> tuple[Callable[..., Any], tuple[Any, ...]]:
        """A function, and its arguments after the curve, y and the weights.

        For each point it gives half the cost's slope and curvature by the curve, the residual as
        the loss sees it, the cost, and whatever else `summary` needs the total of.
        """
        if self.name in ROBUST:
            return _robust, (ROBUST[self.name], self.scale)
        return _poisson if self.name == "poisson" else _squares, ()

    def summary(self) -> Callable[..., Any]:
        """A function that gives the sums of `job`, up to the gradient.

        It takes the loss, the number of points, the size of the residuals' lagged products,
        and the totals of `terms` from the cost on.
        """
        if self.name in ROBUST:
            return _robust_summary
        return _poisson_summary if self.name == "poisson" else _squares_summary


def _squares(curve: Any, y: Any, weights: Any) -> tuple[Any, ...]:
    residuals, squares = (curve - y) * weights, weights * weights
    moments = squares, y * squares, (y * weights) ** 2
    return residuals * weights, squares, residuals, residuals**2, *moments


def _squares_summary(loss: Loss, points: Any, serial: Any, cost: Any, *moments: Any) -> Any:
    signs = _signs(cost, serial / cost, cost, *moments)
    return cost, points, *signs, cost, 1.0 if loss.is_absolute else cost


def _signs(cost: Any, serial: Any, squares: Any, mass: Any, total: Any, size: Any) -> Any:
    """`ROUNDING`, `CORRELATION` and `UNEXPLAINED`. `size` is the sum of the squares of y."""
    least = 16 * _EPSILON**2 * size
    rounding = least + np.sqrt(least) * np.sqrt(np.fmin(cost, size))
    return rounding, serial**2, squares / (size - total * total / mass)


def _robust(curve: Any, y: Any, weights: Any, rho: Any, scale: float) -> tuple[Any, ...]:
    """Iteratively reweighted least squares, whose quadratic lies above the cost."""
    score, curvature, residuals, squares, *moments = _squares(curve, y, weights)
    cost, slope, bend = rho(squares * (1 / scale**2))
    influence, cost = residuals * slope, np.where(squares < np.inf, cost * scale**2, np.inf)
    totalled = cost, squares, influence**2, slope, bend, bend**2, *moments
    return score * slope, curvature * slope, influence, *totalled


def _robust_summary(loss: Loss, points: Any, serial: Any, cost: Any, *totals: Any) -> Any:
    """Huber's covariance for M-estimates, K² E psi² / (E psi')² (JᵀJ)⁻¹, with JᵀJ from JᵀWJ."""
    squares, energy, slopes, bends, bend_squares, *moments = totals
    bend = np.maximum(bends / points, 1e-12)
    few = 1 + loss.parameters / points * np.maximum(bend_squares / points / bend**2 - 1, 0.0)
    spread = few**2 * slopes / points / bend
    variance = spread if loss.is_absolute else spread * energy / bend
    return cost, points, *_signs(cost, serial / energy, squares, *moments), squares, variance


def _poisson(curve: Any, y: Any, weights: Any) -> tuple[Any, ...]:
    """The deviance, and Fisher's scoring.

    Where nothing was counted, a negative mean has a steep penalty, along which a search can slide.
    """
    inverse, excess = 1 / np.maximum(curve, _LEAST_MEAN), curve - y
    below = np.minimum(curve, 0.0) / _LEAST_MEAN
    deviance = np.maximum(2 * (excess - y * np.log(curve / y)), 0.0)
    cost = np.where(y > 0, deviance, curve * (2 + below))
    residuals, score = excess * np.sqrt(inverse), np.where(y > 0, excess * inverse, 1 + below)
    return score, inverse, residuals, cost, residuals**2, np.where(y >= 0, y, np.nan), y * y


def _poisson_summary(loss: Loss, points: Any, serial: Any, cost: Any, *totals: Any) -> Any:
    pearson, total, size = totals
    unexplained = pearson / (size * points / total - total)
    signs = 4 * _EPSILON * total, (serial / pearson) ** 2, unexplained
    return np.maximum(cost, 0.0), points, *signs, pearson, 1.0
