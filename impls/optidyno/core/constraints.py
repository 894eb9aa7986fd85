"""The `constraints` argument: SciPy's objects and dicts, and how far a point breaks them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.core import tolerances
from optidyno.core.errors import InvalidInput, ObjectiveError
from optidyno.core.tolerances import Variables

NONE_MET = "No point met the constraints; the solution is the one that came closest."
_MISMATCH = "a constraint returned shape {}, but its limits have {}"


@dataclass(frozen=True, eq=False)
class Constraint:
    """`low <= func(x) <= high`, for x in the user's units."""

    func: Callable[[Any], Any]
    low: NDArray[np.float64]
    high: NDArray[np.float64]
    least: NDArray[np.float64]
    most: NDArray[np.float64]
    """`low` and `high`, with a tolerance around each equality."""
    data: Any
    """Its matrix or its args, if it has either."""
    nudge: tolerances.Nudge | None = None
    """Where an equality's terms may be so large that their rounding adds to its tolerance."""

    def values(self, x: Any) -> Any:
        values = np.asarray(self.func(x))
        if self.low.size > 1 and values.shape != self.low.shape:
            raise ObjectiveError(_MISMATCH.format(values.shape, self.low.shape))
        return values

    def violation(self, x: Any) -> Any:
        least, most = self.least, self.most
        if self.nudge is None:
            values = self.values(x)
        else:
            beside, values = self.values(self.nudge.moved(x)), self.values(x)
            rounding = np.abs(beside - values)
            rounding = np.where((self.low == self.high) & (rounding < np.inf), rounding, 0.0)
            least, most = least - rounding, most + rounding
        excess = np.maximum(least - values, values - most)
        return np.sum(np.where((values >= least) & (values <= most), 0.0, excess))


def total_violation(constraints: tuple[Constraint, ...], x: Any) -> Any:
    """0 at a feasible point. NaN where a constraint is."""
    total = 0.0
    for each in constraints:
        total += each.violation(x)
    return total


def parsed(given: Any, variables: Variables, follows_scale: bool = True) -> tuple[Constraint, ...]:
    """From None, one, or a list. Unless it `follows_scale`, an equality has the usual tolerance."""
    listed = given if isinstance(given, list | tuple) else [given]
    return tuple(
        _constraint(f"constraints[{place}]", each, variables, follows_scale)
        for place, each in enumerate(() if given is None else listed)
    )


def _constraint(name: str, given: Any, variables: Variables, follows_scale: bool) -> Constraint:
    func, *limits = _parts(name, given, len(variables.least))
    try:
        low, high = (np.array(each, np.float64) for each in np.broadcast_arrays(*limits))
    except (TypeError, ValueError):
        raise InvalidInput(f"the limits of {name} must be numbers, in matching shapes") from None
    if not callable(func):
        raise InvalidInput(f"the function of {name} is not callable")
    if not ((low <= high) & (low < np.inf) & (high > -np.inf)).all():
        raise InvalidInput(f"{name} has limits that nothing lies between: {low} and {high}")
    data = given.get("args") if isinstance(given, Mapping) else getattr(given, "A", None)
    exact = Constraint(func, low, high, low, high, data)
    limit = np.where(low == high, low, np.nan)
    tolerance, nudge = tolerances.usual(limit, variables.least.dtype), None
    if follows_scale and (low == high).any():
        tolerance, nudge = tolerances.measured(exact.values, limit, variables)
    slack = np.where(low == high, tolerance, 0)
    return replace(exact, least=np.asarray(low - slack), most=np.asarray(high + slack), nudge=nudge)


def _parts(name: str, given: Any, dim: int) -> tuple[Any, Any, Any]:
    if isinstance(given, Mapping) and str(given.get("type")).lower() in ("eq", "ineq"):
        func, args = given.get("fun"), tuple(given.get("args", ()))
        high = 0 if given["type"].lower() == "eq" else np.inf
        return (lambda x: func(x, *args)) if callable(func) else func, 0, high
    if not (hasattr(given, "lb") and hasattr(given, "ub")):
        raise InvalidInput(
            f"{name} must be SciPy's LinearConstraint, NonlinearConstraint or Bounds, or a dict "
            f'such as {{"type": "ineq", "fun": g}} for g(x) >= 0, not {given!r:.80}'
        )
    if hasattr(given, "fun"):
        return given.fun, given.lb, given.ub
    if not hasattr(given, "A"):
        return (lambda x: x), given.lb, given.ub
    matrix = np.array(given.A.toarray() if hasattr(given.A, "toarray") else given.A, float, ndmin=2)
    if matrix.shape[1] != dim:
        raise InvalidInput(f"{name} has {matrix.shape[1]} columns, but there are {dim} variables")
    return (lambda x: matrix @ x), given.lb, given.ub
