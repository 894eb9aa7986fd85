"""A local search under constraints, by SciPy's SLSQP."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.de.constraints import ConstrainedProblem
from optidyno.de.search.local.derivatives import (
    STEPS_BY_DIFFERENCES,
    Derivatives,
    match_differences,
)
from optidyno.de.search.local.differences import Differences, Floats
from optidyno.de.search.local.evaluations import Evaluations

_MOST_ITERATIONS = 200
_MARGIN = 1e3  # roundings: it aims this far inside an inequality, so as to end on the right side
_LEAST_TERM = 0.1  # of a constraint's slope, which keeps the margin above SLSQP's own accuracy


class _Undefined(Exception):
    """SLSQP cannot go on from a NaN."""


def descend(evaluations: Evaluations, start: NDArray[Any]) -> None:
    """The best point is kept where it is evaluated, so nothing is returned."""
    from scipy.optimize import minimize

    differences, problem = Differences(evaluations.job), evaluations.job.problem
    known: dict[bytes, Floats] = {}

    def at(move: Floats) -> NDArray[Any]:
        if not np.isfinite(move).all():
            raise _Undefined
        return differences.moved(start[None], move)

    def cost(move: Floats) -> Floats:
        if (key := move.tobytes()) not in known:
            known[key] = evaluations.costs(at(move))
        return known[key]

    gradients = _Gradients(evaluations, differences)

    def gradient(move: Floats) -> Floats:
        return gradients.at(at(move), cost(move))

    origin = np.zeros(len(differences.axes))
    if not np.isfinite(base := cost(origin)[0]):
        return
    scale = float(np.abs(gradient(origin)).max()) or 1.0
    here = start[differences.axes]
    reach = (
        (np.array([differences.lower, differences.upper]) / 2 - here / 2) / differences.radius * 2
    )
    sizes = np.abs(here) / differences.radius
    conditions = [_Conditions(problem, kind, at).scaled(reach, sizes) for kind in ("eq", "ineq")]
    options = {
        "maxiter": _MOST_ITERATIONS,
        "ftol": 10 * differences.epsilon,
        "eps": differences.epsilon**0.5,
    }
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Values in x were outside bounds")
            minimize(
                lambda move: (cost(move)[0] - base) / scale,
                origin,
                jac=lambda move: gradient(move) / scale,
                method="SLSQP",
                bounds=reach.T,
                constraints=conditions,
                options=options,
            )
    except _Undefined:
        pass


class _Gradients:
    """By central differences, and in a long search, by exact derivatives where they hold."""

    def __init__(self, evaluations: Evaluations, differences: Differences) -> None:
        self._evaluations, self._differences, self._count = evaluations, differences, 0
        self._derivatives: Derivatives | None = None

    def at(self, points: NDArray[Any], costs: Floats) -> Floats:
        """Of one row."""
        evaluations, differences, (point,) = self._evaluations, self._differences, points
        if self._derivatives:
            if np.isfinite(exact := evaluations.charge(self._derivatives.at(point))).all():
                return exact * differences.radius
            self._derivatives = None
        sides, self._count = differences.sides(points, True), self._count + 1
        found = evaluations.costs(differences.probes(points, sides)).reshape(sides.shape)
        first = self._count == STEPS_BY_DIFFERENCES and evaluations.first_derivatives(point)
        if first and match_differences(differences, first[1], point, costs[0], sides, found):
            self._derivatives = first[0]
        return np.asarray(differences.slopes(points, costs, sides, found)[0][0])


class _Conditions:
    """The equalities, which should be zero, or the inequalities, which should not be negative."""

    def __init__(self, problem: ConstrainedProblem, kind: str, at: Callable[[Floats], Any]) -> None:
        self._kind, self._at, self._variables = kind, at, problem.variables
        self._constraints = [
            n for n in problem.constraints if kind == "ineq" or (n.low == n.high).any()
        ]

    def _rows(self, move: Floats) -> Floats:
        """Each one's distance from its limit, the limit, and the tolerance."""
        parts, x = [np.zeros((3, 0))], self._variables.to_user(self._at(move)[0])
        for each in self._constraints:
            values, low, high, least = np.broadcast_arrays(
                np.atleast_1d(each.func(x.copy())), each.low, each.high, each.least
            )
            if self._kind == "eq":
                parts.append(np.array([values - low, low, low - least])[:, low == high])
            else:
                for gaps, limit in ((values - low, low), (high - values, high)):
                    rows = np.array([gaps, limit, np.zeros(limit.shape)])
                    parts.append(rows[:, np.isfinite(limit) & (low != high)])
        return np.concatenate(parts, axis=1)

    def scaled(self, reach: Floats, sizes: Floats) -> dict[str, Any]:
        """For SciPy. SLSQP has one accuracy for all, so each is divided by its steepest slope.

        `sizes` are the variables' own, in the units of a move.
        """
        origin = np.zeros(len(sizes))
        epsilon = float(np.finfo(self._variables.lower.dtype).eps)
        gaps, limits, tolerances = self._rows(origin)
        if not len(gaps):
            return {"type": self._kind, "fun": lambda move: gaps}
        steps = np.diag(
            np.where(reach.sum(axis=0) > 0, 1, -1) * epsilon**0.5 * np.maximum(sizes, 1)
        )
        slopes = np.array([(self._rows(step)[0] - gaps) / step.sum() for step in steps])
        slopes = np.where(np.isfinite(slopes), np.abs(slopes), 0)
        scales = np.where(slopes.any(axis=0), slopes.max(axis=0), 1)
        margins = 0.0
        if self._kind == "eq":  # so that its accuracy is well within the tolerance
            scales = np.minimum(scales, tolerances / epsilon**0.8)
        else:
            terms = np.maximum(np.abs(limits), np.maximum(sizes @ slopes, _LEAST_TERM * scales))
            margins = min(_MARGIN * epsilon, 1e-5) * terms
        return {"type": self._kind, "fun": lambda move: (self._rows(move)[0] - margins) / scales}
