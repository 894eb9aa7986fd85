"""SciPy: `differential_evolution`, and `least_squares` on a budget."""

from functools import partial
from typing import Any

import numpy as np

from optidyno.harness.compare.contender import contender
from optidyno.harness.compare.counting import Answer
from optidyno.harness.compare.workloads.throughput import MUTATION, PROBLEM, RECOMBINATION

_scipy = partial(contender, needs=("scipy",))


@_scipy("de.minimize", "scipy", restarts=True, setup="differential_evolution, tol=0")
def minimize(func: Any, bounds: Any, max_evals: int, seed: int) -> None:
    """Its default population is 15 for each variable. A tenth of the budget is left to polish."""
    from scipy.optimize import differential_evolution

    generations = max(int(0.9 * max_evals / (15 * len(bounds))) - 1, 1)
    differential_evolution(func, bounds, maxiter=generations, tol=0, atol=1e-10, rng=seed)


@_scipy("de.no_budget", "scipy", setup="differential_evolution's defaults")
@_scipy("de.scipy_function", "scipy")
def scipy_function(func: Any, bounds: Any, seed: int) -> Any:
    from scipy.optimize import differential_evolution

    return differential_evolution(func, bounds, rng=seed)


@_scipy("de.least_squares", "scipy least_squares", restarts=True, setup="from random starts")
def least_squares(residuals: Any, bounds: Any, x0: Any) -> None:
    from scipy.optimize import least_squares

    try:
        least_squares(residuals, x0, bounds=np.transpose(bounds), x_scale="jac")
    except ValueError:  # the residuals are not finite there, so the runner starts it elsewhere
        return


@_scipy("de.rand1bin", "scipy", setup="vectorized=True")
def rand1bin(generations: int, population: int, dim: int, rng: Any) -> Any:
    from scipy.optimize import differential_evolution

    result = differential_evolution(
        lambda columns: PROBLEM(columns.T),
        PROBLEM.bounds(dim),
        strategy="rand1bin",
        maxiter=generations,
        init=rng.uniform(PROBLEM.low, PROBLEM.high, (population, dim)),
        mutation=MUTATION,
        recombination=RECOMBINATION,
        tol=0,
        polish=False,
        updating="deferred",
        vectorized=True,
        rng=rng,
    )
    return Answer(result.x, result.fun, (result.nit + 1) * population)
