"""Stand-ins for the 19 easier fits in NIST's Statistical Reference Datasets.

The models, parameters, ranges of x and noise are NIST's, rounded. The data are synthetic, at even
steps of x. Each parameter lies between 0 and ten times the larger of NIST's two starts, or on both
sides of 0 where that has the wrong sign.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from optidyno.harness.compare.counting import Box


class Fit(NamedTuple):
    model: Callable[..., Any]
    truth: tuple[float, ...]
    ends: tuple[float, ...]
    x: tuple[float, float, int]
    noise: float


def _chwirut(x: Any, a: Any, b: Any, c: Any) -> Any:
    return np.exp(-a * x) / (b + c * x)


def _lanczos(x: Any, *b: Any) -> Any:
    return sum(b[n] * np.exp(-b[n + 1] * x) for n in (0, 2, 4))


def _gauss(x: Any, *b: Any) -> Any:
    peaks = (b[n] * np.exp(-(((x - b[n + 1]) / b[n + 2]) ** 2)) for n in (2, 5))
    return b[0] * np.exp(-b[1] * x) + sum(peaks)


def _rational(x: Any, *b: Any) -> Any:
    above, below = b[: len(b) // 2 + 1], (1, *b[len(b) // 2 + 1 :])
    top, bottom = (sum(each * x**n for n, each in enumerate(terms)) for terms in (above, below))
    return top / bottom


def _nelson(x: Any, a: Any, b: Any, c: Any) -> Any:
    weeks, degrees = 2.0 ** (x % 8), np.array([180, 225, 250, 275])[x.astype(int) // 32]
    return a - b * weeks * np.exp(-c * degrees)


def _enso(x: Any, *b: Any) -> Any:
    cycles = ((12, b[1], b[2]), b[3:6], b[6:9])
    return b[0] + sum(
        c * np.cos(2 * np.pi * x / period) + s * np.sin(2 * np.pi * x / period)
        for period, c, s in cycles
    )


_MISRA_X, _GAUSS_X = (77.6, 760, 14), (1, 250, 250)
_LANCZOS = _lanczos, (0.0951, 1, 0.861, 3, 1.56, 5), (12, 7, 56, 55, 65, 76), (0, 1.15, 24)
_GAUSS_ENDS = 970, 0.105, 1000, 1060, 250, 730, 1510, 200

FITS = {
    "Misra1a": Fit(
        lambda x, a, b: a * (1 - np.exp(-b * x)), (239, 5.5e-4), (5000, 5e-3), _MISRA_X, 0.1
    ),
    "Misra1b": Fit(
        lambda x, a, b: a * (1 - (1 + b * x / 2) ** -2), (338, 3.9e-4), (5000, 2e-3), _MISRA_X, 0.08
    ),
    "Misra1c": Fit(
        lambda x, a, b: a * (1 - (1 + 2 * b * x) ** -0.5),
        (636, 2.1e-4),
        (6000, 2e-3),
        _MISRA_X,
        0.06,
    ),
    "Misra1d": Fit(
        lambda x, a, b: a * b * x / (1 + b * x), (437, 3e-4), (5000, 3e-3), _MISRA_X, 0.07
    ),
    "Chwirut1": Fit(_chwirut, (0.19, 0.00613, 0.0105), (1.5, 0.1, 0.2), (0.5, 6, 214), 3.4),
    "Chwirut2": Fit(_chwirut, (0.167, 0.00517, 0.0122), (1.5, 0.1, 0.2), (0.5, 6, 54), 3.2),
    "DanWood": Fit(lambda x, a, b: a * x**b, (0.769, 3.86), (10, 50), (1.309, 1.68, 6), 0.033),
    "Lanczos1": Fit(*_LANCZOS, 9e-14),
    "Lanczos2": Fit(*_LANCZOS, 1.1e-6),
    "Lanczos3": Fit(*_LANCZOS, 3e-5),
    "Gauss1": Fit(
        _gauss, (98.8, 0.0105, 100, 67.5, 23.1, 72, 179, 18.4), _GAUSS_ENDS, _GAUSS_X, 2.3
    ),
    "Gauss2": Fit(_gauss, (99, 0.011, 102, 107, 23.6, 72, 153, 19.5), _GAUSS_ENDS, _GAUSS_X, 2.3),
    "Gauss3": Fit(
        _gauss, (98.9, 0.0109, 101, 112, 23.3, 73.7, 148, 19.7), _GAUSS_ENDS, _GAUSS_X, 2.3
    ),
    "Kirby2": Fit(
        _rational,
        (1.67, -0.139, 0.0026, -0.00172, 2.17e-5),
        (20, -1.5, 0.03, -0.015, 2e-4),
        (9.65, 371.3, 151),
        0.16,
    ),
    "Hahn1": Fit(
        _rational,
        (1.08, -0.123, 0.00409, -1.43e-6, -0.00576, 2.41e-4, -1.23e-7),
        (100, -10, 0.5, -1e-4, -0.5, 0.01, -1e-5),
        (14.13, 851.61, 236),
        0.082,
    ),
    "Nelson": Fit(_nelson, (2.59, 5.62e-9, -0.0577), (25, 1e-3, -0.5), (0, 127, 128), 0.17),
    "MGH17": Fit(
        lambda x, a, b, c, d, e: a + b * np.exp(-d * x) + c * np.exp(-e * x),
        (0.375, 1.94, -1.46, 0.0129, 0.0221),
        (500, 1500, -1000, 10, 20),
        (0, 320, 33),
        0.0014,
    ),
    "Roszman1": Fit(
        lambda x, a, b, c, d: a - b * x - np.arctan(c / (x - d)) / np.pi,
        (0.202, -6.2e-6, 1200, -181),
        (2, -1e-4, 12_000, -1500),
        (-4868.68, -464.17, 25),
        0.0049,
    ),
    "ENSO": Fit(
        _enso,
        (10.5, 3.08, 0.533, 44.3, -1.62, 0.526, 26.9, 0.212, 1.5),
        (110, 30, 5, 440, -15, -13, 260, -3, 15),
        (1, 168, 168),
        2.2,
    ),
}


def data(name: str) -> tuple[Any, Any]:
    """x and y."""
    fit = FITS[name]
    x = np.linspace(*fit.x)
    return x, fit.model(x, *fit.truth) + np.random.default_rng(0).normal(0, fit.noise, len(x))


def instance(name: str) -> tuple[Box, float]:
    """The sum of squares; and its least value, as a local fit from the true parameters finds it."""
    from scipy.optimize import least_squares

    fit = FITS[name]
    (x, y), truth, ends = data(name), np.array(fit.truth), np.array(fit.ends)
    others = np.where(ends * truth > 0, 0, -ends)
    lower, upper = np.minimum(ends, others), np.maximum(ends, others)

    def residuals(points: Any) -> Any:
        with np.errstate(all="ignore"):
            return y - fit.model(x, *(points if points.ndim == 1 else points.T[..., None]))

    def squares(points: Any) -> Any:
        with np.errstate(over="ignore"):
            return (residuals(points) ** 2).sum(-1)

    tight = dict.fromkeys(("ftol", "xtol", "gtol"), 1e-14)
    found = least_squares(residuals, truth, "3-point", (lower, upper), x_scale=abs(truth), **tight)
    return Box(squares, list(zip(lower, upper, strict=True))), float(squares(found.x))
