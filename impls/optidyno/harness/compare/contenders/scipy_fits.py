"""SciPy's `curve_fit` and `least_squares`, on curves."""

from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from optidyno.harness.compare.contender import contender
from optidyno.harness.compare.counting import Fitted
from optidyno.harness.compare.workloads.fitting.speed import CURVE_FIT, LEAST_SQUARES

_curve_fit = partial(contender, name=CURVE_FIT, needs=("scipy",))
_least_squares = partial(contender, name=LEAST_SQUARES, needs=("scipy",))
_STARTS, _REWEIGHTINGS = 20, 3
_THOROUGH = {"x_scale": "jac", "max_nfev": 2000, "ftol": 1e-12, "xtol": 1e-12, "gtol": 1e-12}


def _fitted(model: Any, x: Any, curve: Any, p0: Any, **options: Any) -> Fitted:
    from scipy.optimize import curve_fit

    try:
        found, covariance = curve_fit(model, x, curve, p0, **options)
    except (RuntimeError, ValueError):  # it did not converge, or the model is not finite at p0
        return Fitted(*np.full((2, len(p0)), np.nan))
    return Fitted(found, np.sqrt(np.diag(covariance)))


@_curve_fit("de.fit_one", setup="with no bounds; with no start, from the middle of the box")
def curve_fit_one(curve: Any, model: Any, x: Any, bounds: Any, p0: Any) -> Fitted:
    """Bounds would choose `trf`, which is several times slower than MINPACK."""
    if p0 is not None:
        return _fitted(model, x, curve, p0)
    box = np.transpose(bounds)
    return _fitted(model, x, curve, box.mean(0), bounds=box, **_THOROUGH)


@_curve_fit("de.fit", loops=True, setup="in a loop")
def curve_fit_each(curves: Any, model: Any, x: Any, p0: Any) -> Any:
    return np.array([_fitted(model, x, each, p0).x for each in curves])


@_curve_fit("de.intervals", setup="in a loop; for counts, weighted by the last fit")
def intervals(
    replicates: Any, model: Any, x: Any, p0: Any, sigma: Any, loss: str, f_scale: float
) -> Any:
    """Student's t where the noise is estimated, and the normal distribution where it is known."""
    from scipy import stats

    is_known = sigma is not None or loss == "poisson"

    def one(curve: Any) -> Fitted:
        if loss == "linear":
            return _fitted(model, x, curve, p0, sigma=sigma, absolute_sigma=is_known)
        if loss != "poisson":
            return _fitted(model, x, curve, p0, method="trf", loss=loss, f_scale=f_scale)
        found = _fitted(model, x, curve, p0)
        for _ in range(_REWEIGHTINGS):  # this converges on the most likely parameters
            deviations = np.sqrt(model(x, *found.x).clip(0.1))
            found = _fitted(model, x, curve, found.x, sigma=deviations, absolute_sigma=True)
        return found

    found, errors = np.swapaxes(list(map(one, replicates)), 0, 1)
    reach = errors * stats.t.ppf(0.975, np.inf if is_known else replicates.shape[1] - len(p0))
    return found - reach, found + reach


@_least_squares("de.fit_one", setup=f"in the box; with no start, the best of {_STARTS} at random")
def least_squares_one(curve: Any, model: Any, x: Any, bounds: Any, p0: Any, rng: Any) -> Fitted:
    from scipy.optimize import least_squares

    box, size = np.transpose(bounds), len(bounds)
    search = partial(least_squares, lambda p: model(x, *p) - curve, bounds=box, x_scale="jac")
    if p0 is not None:
        return Fitted(search(p0).x, None)
    ends = []
    for start in rng.uniform(box[0], box[1], (_STARTS, size)):
        with suppress(ValueError):  # the model is not finite there
            ends.append(search(start))
    best = search(min(ends, key=lambda each: each.cost).x, **_THOROUGH)
    lengths = np.linalg.norm(best.jac, axis=0).clip(1e-300)
    errors = np.linalg.norm(np.linalg.pinv(best.jac / lengths), axis=1) / lengths
    return Fitted(best.x, errors * np.sqrt(2 * best.cost / (len(curve) - size)))


@_least_squares("de.fit", loops=True, setup="in a loop, in the box")
def least_squares_each(curves: Any, model: Any, x: Any, bounds: Any, p0: Any) -> Any:
    return np.array([least_squares_one(each, model, x, bounds, p0, None).x for each in curves])
