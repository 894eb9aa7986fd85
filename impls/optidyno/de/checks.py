"""Turns the arguments of `minimize` into clean values, or refuses them with the cause."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.de.strategies import STRATEGIES, Strategy
from optidyno.errors import InvalidInput

MAX_POPULATION = 2**30
MAX_DIM = 2**26


def number_type(dtype: Any) -> np.dtype[Any]:
    try:
        parsed: np.dtype[Any] = np.dtype(dtype)
        if parsed in (np.float64, np.float32):
            return parsed
    except TypeError:
        pass
    raise InvalidInput(f'dtype must be "float64" or "float32", not {dtype!r}')


def box(bounds: Any, dtype: np.dtype[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    if hasattr(bounds, "lb") and hasattr(bounds, "ub"):  # SciPy's Bounds
        bounds = np.column_stack(np.broadcast_arrays(bounds.lb, bounds.ub))
    shape_error = InvalidInput(
        "bounds must hold a (lower, upper) pair of numbers for each variable"
    )
    try:
        pairs = np.array(list(bounds) if hasattr(bounds, "__next__") else bounds, np.float64)
    except (TypeError, ValueError):
        raise shape_error from None
    if pairs.ndim != 2 or pairs.shape[1] != 2 or not len(pairs):
        raise shape_error
    if len(pairs) > MAX_DIM:
        raise InvalidInput(f"there are {len(pairs):,} variables, and the limit is {MAX_DIM:,}")
    with np.errstate(over="ignore"):
        lower, upper = pairs[:, 0].astype(dtype), pairs[:, 1].astype(dtype)
    for wrong, complaint in (
        (~(np.isfinite(lower) & np.isfinite(upper)), f"must be finite in {dtype}"),
        (pairs[:, 0] > pairs[:, 1], "has its lower bound above its upper"),
    ):
        if wrong.any():
            place = wrong.argmax()
            raise InvalidInput(f"bounds[{place}] = {tuple(pairs[place].tolist())} {complaint}")
    # Round inwards, so that a float32 solution is inside the box as given, where one can be.
    inner_lower = np.where(lower < pairs[:, 0], np.nextafter(lower, upper), lower)
    inner_upper = np.where(upper > pairs[:, 1], np.nextafter(upper, inner_lower), upper)
    return inner_lower, inner_upper


def start_point(x0: Any, bounds: Any) -> NDArray[Any] | None:
    if x0 is None:
        return None
    lower, upper = bounds
    try:
        point = np.array(x0, np.float64, ndmin=1)
    except (TypeError, ValueError):
        raise InvalidInput("x0 must be a sequence of numbers") from None
    if point.shape != lower.shape:
        raise InvalidInput(f"x0 has shape {point.shape}, but there are {len(lower)} bounds")
    with np.errstate(over="ignore"):  # a point on a bound may round to just outside it
        inside = (np.nextafter(lower, -np.inf) < point) & (point < np.nextafter(upper, np.inf))
    if not inside.all():
        place = inside.argmin()
        raise InvalidInput(
            f"x0[{place}] = {point[place]} is outside [{lower[place]}, {upper[place]}]"
        )
    return np.asarray(point.astype(lower.dtype).clip(lower, upper))


def strategy(method: Any) -> Strategy:
    name = re.sub(r"^de/|[-/_ ]", "", str(method).lower())
    if name not in STRATEGIES:
        raise InvalidInput(f"unknown method {method!r}; choose from auto, {', '.join(STRATEGIES)}")
    return STRATEGIES[name]
