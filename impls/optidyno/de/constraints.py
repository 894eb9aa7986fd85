"""Constraints and integer variables, folded into the cost so that every kernel handles them.

The ranking is Deb's (2000): a feasible point beats any other, and the others go by how far they
are from feasible. Their costs lie above a ceiling that no feasible cost may pass.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.compiler.math_errors import or_nan
from optidyno.compiler.objective import Objective
from optidyno.core.errors import InvalidInput, ObjectiveError
from optidyno.de import tolerances
from optidyno.de.variables import Variables

_CEILING_AND_PENALTY = {4: (1e27, 1e33), 8: (1e200, 1e260)}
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
    variables: Variables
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


@dataclass(frozen=True, eq=False)
class ConstrainedProblem:
    """An objective with its constraints and integer variables. False if it has neither.

    Its methods take points in the search's coordinates.
    """

    given: Objective
    """The user's own function and box."""
    variables: Variables
    plain: Objective
    """The same, in the search's coordinates."""
    constraints: tuple[Constraint, ...]

    @property
    def integers(self) -> NDArray[np.bool_] | None:
        return self.variables.integers

    def __bool__(self) -> bool:
        return bool(self.constraints) or self.integers is not None

    @property
    def has_equalities(self) -> bool:
        return any((each.low == each.high).any() for each in self.constraints)

    def with_variables(self, variables: Variables) -> "ConstrainedProblem":
        """Those of another problem, among many that each have their own."""
        constraints = tuple(replace(each, variables=variables) for each in self.constraints)
        plain = self.plain.with_box(variables.lower, variables.upper)
        return ConstrainedProblem(self.given, variables, plain, constraints)

    def rounded(self, points: Any) -> Any:
        return self.variables.rounded(points)

    def _violation(self, x: Any) -> Any:
        """Of a point in the user's units."""
        total = 0.0
        for each in self.constraints:
            total += each.violation(x)
        return total

    def violations(self, points: NDArray[Any]) -> NDArray[Any]:
        with np.errstate(all="ignore"):
            rows = self.variables.rows_to_user(points)
            return np.array([or_nan(self._violation, n.copy()) for n in rows], points.dtype)

    @property
    def ceiling(self) -> float:
        """The greatest cost of a feasible point."""
        return self._scale[0] if self.constraints else math.inf

    def is_feasible(self, cost: Any) -> Any:
        return (cost <= self._scale[0]) | (not self.constraints)

    def ranked(self, points: NDArray[Any], call: Callable[[Any], Any]) -> NDArray[Any]:
        """`call` gets only the feasible points."""
        points = self.rounded(points)
        if not self.constraints:
            return np.asarray(np.fmin(call(points), np.inf))
        violations, costs = self.violations(points), np.zeros(len(points), points.dtype)
        if (feasible := violations == 0).any():
            costs[feasible] = call(points[feasible])
        return self._merged(costs, violations)

    def ranks(self, points: NDArray[Any], costs: NDArray[Any]) -> NDArray[Any]:
        """As `ranked`, for points whose costs are known."""
        if not self.constraints:
            return costs
        return self._merged(costs.astype(points.dtype), self.violations(points))

    def _merged(self, costs: NDArray[Any], violations: NDArray[Any]) -> NDArray[Any]:
        ceiling, penalty = self._scale
        capped = np.where(costs <= ceiling, costs, np.inf)
        penalised = penalty * np.sqrt(np.sqrt(np.sqrt(violations)))
        return np.asarray(np.fmin(np.where(violations == 0, capped, penalised), np.inf))

    @property
    def _scale(self) -> tuple[float, float]:
        return _CEILING_AND_PENALTY[self.plain.lower.itemsize]

    def folded(self) -> Objective:
        """`ranked`, as a function of one point for the compiler."""
        if not self:
            return self.plain
        func, is_batched = self.given.require_python(), self.given.vectorized
        (ceiling, penalty), has_constraints = self._scale, bool(self.constraints)
        own = len(self.variables.data)

        def cost(x: Any, *args: Any) -> Any:
            x, args = self.variables.to_user(self.rounded(x), *args[:own]), args[own:]
            violation = self._violation(x)
            if violation != 0:
                return penalty * math.sqrt(math.sqrt(math.sqrt(violation)))
            value = np.asarray(func(x[None] if is_batched else x, *args)).item()
            return math.inf if has_constraints and value > ceiling else value

        return replace(self.plain, func=cost, vectorized=False)


def checked(
    given: Objective,
    variables: Variables,
    constraints: Any,
    follows_scale: bool = True,
    hull: Variables | None = None,
) -> ConstrainedProblem:
    """Unless it `follows_scale`, each equality has the usual tolerance.

    With many problems, the tolerances must suit a `hull` that holds every box.
    """
    listed = constraints if isinstance(constraints, list | tuple) else [constraints]
    checked = tuple(
        _constraint(
            f"constraints[{place}]", each, variables if hull is None else hull, follows_scale
        )
        for place, each in enumerate(() if constraints is None else listed)
    )
    if (checked or variables.is_integer.any()) and isinstance(given.func, str):
        raise InvalidInput("constraints and integrality need a Python objective, not CUDA C")
    return ConstrainedProblem(given, variables, variables.searched(given), checked)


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
    exact = Constraint(func, low, high, low, high, data, variables)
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
