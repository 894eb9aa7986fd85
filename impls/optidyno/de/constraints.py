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

_CEILING_AND_PENALTY = {4: (1e27, 1e33), 8: (1e200, 1e260)}
_MISMATCH = "a constraint returned shape {}, but its limits have {}"


@dataclass(frozen=True, eq=False)
class Constraint:
    """`low <= func(x) <= high`."""

    func: Callable[[Any], Any]
    low: NDArray[np.float64]
    high: NDArray[np.float64]
    least: NDArray[np.float64]
    most: NDArray[np.float64]
    """`low` and `high`, with a tolerance around each equality."""
    data: Any
    """Its matrix or its args, if it has either."""

    def violation(self, x: Any) -> Any:
        values = np.asarray(self.func(x))
        if self.low.size > 1 and values.shape != self.low.shape:
            raise ObjectiveError(_MISMATCH.format(values.shape, self.low.shape))
        excess = np.maximum(self.least - values, values - self.most)
        return np.sum(np.where((values >= self.least) & (values <= self.most), 0.0, excess))


@dataclass(frozen=True, eq=False)
class ConstrainedProblem:
    """An objective with its constraints and integer variables. False if it has neither."""

    plain: Objective
    constraints: tuple[Constraint, ...]
    integers: NDArray[np.bool_] | None

    def __bool__(self) -> bool:
        return bool(self.constraints) or self.integers is not None

    @property
    def has_equalities(self) -> bool:
        return any((each.low == each.high).any() for each in self.constraints)

    def rounded(self, points: Any) -> Any:
        if self.integers is None:
            return points
        return np.where(self.integers, np.rint(points) + 0.0, points)  # the sum clears a -0

    def violation(self, x: Any) -> Any:
        total = 0.0
        for each in self.constraints:
            total += each.violation(x)
        return total

    def violations(self, points: NDArray[Any]) -> NDArray[Any]:
        with np.errstate(all="ignore"):
            return np.array([or_nan(self.violation, n.copy()) for n in points], points.dtype)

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
        func, is_batched = self.plain.require_python(), self.plain.vectorized
        (ceiling, penalty), has_constraints = self._scale, bool(self.constraints)

        def cost(x: Any, *args: Any) -> Any:
            x = self.rounded(x)
            violation = self.violation(x)
            if violation != 0:
                return penalty * math.sqrt(math.sqrt(math.sqrt(violation)))
            value = np.asarray(func(x[None] if is_batched else x, *args)).item()
            return math.inf if has_constraints and value > ceiling else value

        return replace(self.plain, func=cost, vectorized=False)


def checked(plain: Objective, constraints: Any, integrality: Any) -> ConstrainedProblem:
    """The objective has its box widened, so that each integer has an equal share."""
    listed = constraints if isinstance(constraints, list | tuple) else [constraints]
    checked = tuple(
        _constraint(f"constraints[{place}]", each, plain)
        for place, each in enumerate(() if constraints is None else listed)
    )
    integers = _integers(integrality, len(plain.lower))
    problem = ConstrainedProblem(
        plain if integers is None else _widened(plain, integers), checked, integers
    )
    if problem and isinstance(plain.func, str):
        raise InvalidInput("constraints and integrality need a Python objective, not CUDA C")
    return problem


def _integers(integrality: Any, dim: int) -> NDArray[np.bool_] | None:
    if integrality is None:
        return None
    flags = np.asarray(integrality, object)
    if flags.shape not in ((), (1,), (dim,)) or not all(n in (0, 1) for n in flags.flat):
        raise InvalidInput(f"integrality must hold True or False for each of the {dim} variables")
    return np.resize(flags.astype(bool), dim) if flags.any() else None


def _widened(plain: Objective, integers: NDArray[np.bool_]) -> Objective:
    least, most = np.ceil(plain.lower), np.floor(plain.upper)
    if (empty := integers & (least > most)).any():
        raise InvalidInput(f"bounds[{empty.argmax()}] holds no integer")
    lower, upper = np.nextafter(least - 0.5, least), np.nextafter(most + 0.5, most)
    lower, upper = np.minimum(lower, least), np.maximum(upper, most)
    return replace(
        plain,
        lower=np.where(integers, lower, plain.lower),
        upper=np.where(integers, upper, plain.upper),
    )


def _constraint(name: str, given: Any, plain: Objective) -> Constraint:
    func, *limits = _parts(name, given, len(plain.lower))
    try:
        low, high = (np.array(each, np.float64) for each in np.broadcast_arrays(*limits))
    except (TypeError, ValueError):
        raise InvalidInput(f"the limits of {name} must be numbers, in matching shapes") from None
    if not callable(func):
        raise InvalidInput(f"the function of {name} is not callable")
    if not ((low <= high) & (low < np.inf) & (high > -np.inf)).all():
        raise InvalidInput(f"{name} has limits that nothing lies between: {low} and {high}")
    tolerance = math.sqrt(np.finfo(plain.lower.dtype).eps)
    slack = np.where(low == high, tolerance * np.maximum(np.abs(low), 1), 0)
    data = given.get("args") if isinstance(given, Mapping) else getattr(given, "A", None)
    return Constraint(func, low, high, np.asarray(low - slack), np.asarray(high + slack), data)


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
