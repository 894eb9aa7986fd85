"""A local search under constraints, by SciPy's SLSQP."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.de.constraints import Constraint
from optidyno.de.search.local.differences import Differences, Floats

_MOST_ITERATIONS = 200
_MARGIN = 1e3  # roundings: it aims this far inside an inequality, so as to end on the right side


class _Undefined(Exception):
    """SLSQP cannot go on from a NaN."""


def descend(
    differences: Differences, constraints: tuple[Constraint, ...], start: NDArray[Any]
) -> None:
    """The best point is kept where it is evaluated, so nothing is returned."""
    from scipy.optimize import minimize

    known: dict[bytes, Floats] = {}

    def at(move: Floats) -> NDArray[Any]:
        if not np.isfinite(move).all():
            raise _Undefined
        return differences.moved(start[None], move)

    def cost(move: Floats) -> Floats:
        if (key := move.tobytes()) not in known:
            known[key] = differences.costs(at(move))
        return known[key]

    def gradient(move: Floats) -> Floats:
        return np.asarray(differences.central(at(move), cost(move))[0][0])

    origin = np.zeros(len(differences.axes))
    if not np.isfinite(base := cost(origin)[0]):
        return
    scale = float(np.abs(gradient(origin)).max()) or 1.0
    here = start[differences.axes]
    reach = (
        (np.array([differences.lower, differences.upper]) / 2 - here / 2) / differences.radius * 2
    )
    conditions = [
        {"type": kind, "fun": lambda move, kind=kind: _slack(constraints, kind, at(move)[0])}
        for kind in ("eq", "ineq")
    ]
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


def _slack(constraints: tuple[Constraint, ...], kind: str, x: NDArray[Any]) -> Floats:
    """What should be zero, or what should not be negative."""
    parts, margin = [], min(_MARGIN * np.finfo(x.dtype).eps, 1e-5)
    for each in constraints:
        if kind == "eq" and not (each.low == each.high).any():
            continue
        values, low, high = np.broadcast_arrays(
            np.atleast_1d(each.func(x.copy())), each.low, each.high
        )
        if kind == "eq":
            parts.append((values - low)[low == high])
        else:
            for gaps, limit in ((values - low, low), (high - values, high)):
                gaps = gaps - margin * np.maximum(np.abs(limit), 1)
                parts.append(gaps[np.isfinite(limit) & (low != high)])
    return np.concatenate([np.zeros(0), *parts])
