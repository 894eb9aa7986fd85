"""lmfit: its default, `leastsq`; and where there is no start, differential evolution before it."""

from functools import partial
from typing import Any

import numpy as np

from optidyno.harness.compare.contender import contender
from optidyno.harness.compare.counting import Fitted
from optidyno.harness.compare.workloads.fitting.speed import LMFIT

_lmfit = partial(contender, name=LMFIT, needs=("lmfit",), is_slow=True)
_MOST_CALLS = 100_000  # its default, 2,000 for each parameter, would cut the evolution short


@_lmfit("de.fit_one", setup="leastsq; with no start, after differential_evolution")
def fit_one(curve: Any, model: Any, x: Any, bounds: Any, p0: Any, seed: int) -> Fitted:
    import lmfit

    def residuals(parameters: Any) -> Any:
        # Python's own floats would raise an error where a model divides by a bound of 0.
        return model(x, *map(np.float64, parameters.valuesdict().values())) - curve

    def finite_residuals(parameters: Any) -> Any:
        """lmfit raises an error at a NaN, which a wide box is apt to hold."""
        return np.nan_to_num(residuals(parameters), nan=1e100).clip(-1e100, 1e100)

    start = lmfit.Parameters()
    for n, (low, high) in enumerate(bounds):
        start.add(f"b{n}", (low + high) / 2 if p0 is None else p0[n], min=low, max=high)
    if p0 is None:
        method = "differential_evolution"
        start = lmfit.minimize(
            finite_residuals, start, method, max_nfev=_MOST_CALLS, calc_covar=False, seed=seed
        ).params
    found = lmfit.minimize(finite_residuals if p0 is None else residuals, start).params.values()
    return Fitted([each.value for each in found], [each.stderr for each in found])


@_lmfit("de.fit", loops=True, setup="leastsq in a loop")
def fit(curves: Any, model: Any, x: Any, bounds: Any, p0: Any, seed: int) -> Any:
    return np.array([fit_one(each, model, x, bounds, p0, seed).x for each in curves])
