"""Checks of the kinds of argument that every system takes."""

import math
import os
import re
import sys
from collections.abc import Collection, Iterable
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.core.errors import InvalidInput

ROUND_TRIP = 1e-13
"""The share of its size that a number may lose in a CSV file or a spreadsheet."""
_MAX_THREADS = 4096


def real(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or value != value:
        raise InvalidInput(f"{name} must be a number, not {value!r}")
    if isinstance(value, int) and abs(value) > sys.float_info.max:
        raise InvalidInput(f"{name} is too large a number")
    if not low <= float(value) <= high:
        span = f"at least {low:,}" if high == math.inf else f"from {low:,} to {high:,}"
        raise InvalidInput(f"{name} must be {span}, not {value!r}")
    return float(value)


def count(name: str, value: Any, high: float = math.inf) -> int:
    """A whole number from 1 up. `1e6` is as good as `10**6`."""
    if not real(name, value, 1, high).is_integer():
        raise InvalidInput(f"{name} must be a whole number, not {value!r}")
    return int(value)


def asked(n: Any) -> int:
    """The most points that an `Optimizer` is asked for. It may be 0, as when no worker is free."""
    return 0 if real("n", n, 0) == 0 else count("n", n)


def args(value: Any) -> tuple[Any, ...]:
    """An objective's further arguments. One may be given bare."""
    return tuple(value) if isinstance(value, tuple | list) else (value,)


def callback(value: Any) -> Any:
    if value is not None and not callable(value):
        raise InvalidInput(f"callback must be callable, not {value!r:.80}")
    return value


def progress(value: Any) -> Any:
    if value not in (None, True, False):
        raise InvalidInput(f"progress must be True or False, not {value!r:.80}; see callback")
    return value


def box(bounds: Any, dtype: np.dtype[Any], most: int) -> tuple[NDArray[Any], NDArray[Any]]:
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
    if len(pairs) > most:
        raise InvalidInput(f"there are {len(pairs):,} variables, and the limit is {most:,}")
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


def points(name: str, given: Any, lower: NDArray[Any], upper: NDArray[Any]) -> NDArray[Any]:
    """One point or several, inside a box, as rows of the box's type."""
    try:
        array = np.array(given, np.float64, ndmin=1)
    except (TypeError, ValueError):
        raise InvalidInput(f"{name} must be a sequence of numbers, or several as long") from None
    if array.shape == (0,):
        array = array.reshape(0, len(lower))
    if array.ndim > 2 or array.shape[-1] != len(lower):
        raise InvalidInput(f"{name} has shape {array.shape}, but there are {len(lower)} bounds")
    with np.errstate(over="ignore"):  # a point on a bound may round to just outside it
        slack = max(ROUND_TRIP, np.finfo(lower.dtype).eps) * np.maximum(abs(lower), abs(upper))
        inside = (lower - slack <= array) & (array <= upper + slack) & np.isfinite(array)
    if not inside.all():
        place = tuple(np.argwhere(~inside)[0].tolist())
        span = f"[{lower[place[-1]]}, {upper[place[-1]]}]"
        raise InvalidInput(f"{name}{list(place)} = {array[place]} is outside {span}")
    return np.atleast_2d(array.astype(lower.dtype).clip(lower, upper))


def told_values(values: Any, points: int, name: str = "values") -> NDArray[np.float64]:
    """The values that an `Optimizer` is told, one for each point. None is a failure, as NaN is."""
    try:
        given = np.ma.asarray(list(values) if hasattr(values, "__next__") else values)
        if given.dtype.kind not in "biufO" or any(isinstance(n, str | bytes) for n in given.flat):
            raise TypeError
        array: NDArray[np.float64] = np.ma.filled(given.astype(np.float64), np.nan).ravel()
    except (TypeError, ValueError):
        raise InvalidInput(f"{name} must be real numbers, not {values!r:.80}") from None
    if sum(size > 1 for size in given.shape) > 1:
        raise InvalidInput(f"{name} must hold one number for each point, not shape {given.shape}")
    if len(array) != points:
        raise InvalidInput(f"there are {points:,} points, but {len(array):,} {name}")
    return array


def device(name: Any) -> str | None:
    if name is not None and not re.fullmatch(r"cpu|cuda(:[0-9]{1,4})?", str(name)):
        raise InvalidInput(f'device must be "cpu", "cuda" or "cuda:N", not {name!r}')
    return None if name is None else str(name)


def threads(value: Any) -> int | None:
    return None if value is None else count("threads", value, _MAX_THREADS)


def one_of(name: str, value: Any, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value.lower() not in choices:
        raise InvalidInput(f"unknown {name} {value!r}; choose from {', '.join(choices)}")
    return value.lower()


def path(name: str, value: Any) -> Path:
    if not isinstance(value, str | os.PathLike):
        raise InvalidInput(f"{name} must be a path, not {value!r:.80}")
    return Path(value)


def stored_counts(what: str, values: Iterable[Any], least: int = 0, limit: int = 2**63) -> None:
    """For a file's reader, which reports any ValueError as damage."""
    if not all(type(each) is int and least <= each < limit for each in values):
        raise ValueError(f"its {what} are out of range")
