"""Constraints and integer variables, folded into the cost so that every kernel handles them.

The ranking is Deb's (2000): a feasible point beats any other, and the others go by how far they
are from feasible. Their costs lie above a ceiling that no feasible cost may pass.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.compiler.objective import Objective
from optidyno.core import aliases
from optidyno.core.constraints import Constraint, parsed, total_violation
from optidyno.core.errors import InvalidInput
from optidyno.core.math_errors import or_nan
from optidyno.de.variables import Variables

aliases.register("optidyno", {"de.tolerances": "core.tolerances"})  # for pickles

_CEILING_AND_PENALTY = {4: (1e27, 1e33), 8: (1e200, 1e260)}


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
        plain = self.plain.with_box(variables.lower, variables.upper)
        return ConstrainedProblem(self.given, variables, plain, self.constraints)

    def rounded(self, points: Any) -> Any:
        return self.variables.rounded(points)

    def _violation(self, x: Any) -> Any:
        """Of a point in the user's units."""
        return total_violation(self.constraints, x)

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
    checked = parsed(constraints, variables if hull is None else hull, follows_scale)
    if (checked or variables.is_integer.any()) and isinstance(given.func, str):
        raise InvalidInput("constraints and integrality need a Python objective, not CUDA C")
    return ConstrainedProblem(given, variables, variables.searched(given), checked)
