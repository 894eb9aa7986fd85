"""The last step: SciPy's local search, or the user's."""

import copy
import warnings
from functools import partial
from typing import Any

import numpy as np

from optidyno.de.scipy_compat.calling import costs_of
from optidyno.de.scipy_compat.cube import Floats
from optidyno.de.scipy_compat.search import Search

_RETREATS = (0, 1e-8, 1e-6, 1e-4, 1e-2)


def polish(search: Search, result: Any, how: Any, disp: bool) -> None:
    """Improves `result` in place, if it can."""
    from scipy import optimize

    cube, constraints = search.cube, search.constraints
    lower, upper = (np.where(cube.integers, result.x, each) for each in (cube.lower, cube.upper))
    if constraints and constraints.at(result.x).any():
        warnings.warn(
            "differential evolution didn't find a solution satisfying the constraints, attempting "
            "to polish from the least infeasible solution",
            stacklevel=3,
        )

    def cost(x: Floats) -> float:
        result.nfev += 1
        return float(costs_of(search.function, x[None], search.mapper)[0])

    bounds, start = optimize.Bounds(lower, upper), result.x.copy()
    if callable(how):
        found = how(search.function.func, start, bounds=bounds, constraints=constraints.original)
        if not isinstance(found, optimize.OptimizeResult):
            raise ValueError(
                "The result from a user defined polishing function should return an OptimizeResult."
            )
        result.nfev += found.get("nfev", 0)
    else:
        method = "trust-constr" if constraints else "L-BFGS-B"
        if disp:
            print(f"Polishing solution with '{method}'")
        fenced = [_fenced(each, cube.clipped) for each in constraints.given]
        found = optimize.minimize(
            partial(_extended, cost, cube.clipped),
            start,
            method=method,
            bounds=bounds,
            constraints=fenced,
        )
        ended = np.where(cube.integers, result.x, found.x)
        if constraints and (inside := _drawn_in(search, ended, result.x)) is not None:
            found.update(x=inside, fun=cost(inside))

    if found.fun < result.fun and found.success and ((lower <= found.x) & (found.x <= upper)).all():
        result.update(x=found.x, fun=found.fun, jac=found.get("jac"))
        result.population_energies[0] = found.fun


def _drawn_in(search: Search, x: Floats, start: Floats) -> Floats | None:
    """For an `x` that is a hair outside the box or a constraint, an allowed point next to it."""
    for share in _RETREATS:
        point = search.cube.clipped(x + share * (start - x))
        if not search.constraints.at(point).any():
            return None if np.array_equal(point, x) else point
    return None


def _fenced(constraint: Any, clipped: Any) -> Any:
    if not hasattr(constraint, "fun"):
        return constraint
    fenced = copy.copy(constraint)
    fenced.fun = partial(_extended, constraint.fun, clipped)
    for name in ("jac", "hess"):
        if callable(derivative := getattr(constraint, name)):
            setattr(fenced, name, lambda x, *rest, of=derivative: of(clipped(x), *rest))
    return fenced


def _extended(function: Any, clipped: Any, x: Floats) -> Any:
    """trust-constr steps outside the box. There it gets a mirror image, which leaves no kink."""
    if np.array_equal(edge := clipped(x), x):
        return function(x)
    return 2 * np.asarray(function(edge.copy())) - function(clipped(2 * edge - x))
