"""Turns the arguments of `minimize` into clean values, or refuses them with the cause."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.core.errors import InvalidInput
from optidyno.de.adaptive.rules import METHODS, Method
from optidyno.de.strategies import STRATEGIES, Strategy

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


def method(given: Any) -> Strategy | Method:
    known: dict[str, Strategy | Method] = {**METHODS, **STRATEGIES}
    name = re.sub(r"^de/|[-/_ ]", "", str(given).lower())
    if name not in known:
        raise InvalidInput(f"unknown method {given!r}; choose from {', '.join(known)}")
    return known[name]
