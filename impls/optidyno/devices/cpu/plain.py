"""For code that runs as plain Python, and that `short_loops.cached` compiles to the same numbers.

Plain, it must run under `np.errstate(all="ignore")`, and take its numbers from arrays and from
`records`, so that they are NumPy's: Python's own raise where compiled code gives an infinity.
It must not use `**`, which Numba rounds differently. This module imports no compiler.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from optidyno.core import rng

Function = TypeVar("Function", bound=Callable[..., Any])

IS_INLINED: dict[Callable[..., Any], bool] = {}
"""Each function that a kernel may call."""


def internal(function: Function) -> Function:
    IS_INLINED[function] = False
    return function


def inlined(function: Function) -> Function:
    IS_INLINED[function] = True
    return function


def exp(x: float) -> float:
    """As C's, which overflows to infinity."""
    try:
        return math.exp(x)
    except OverflowError:
        return math.inf


@inlined
def square(x: Any) -> Any:
    return x * x


@inlined
def cube(x: Any) -> Any:
    return x * (x * x)


@inlined
def draw(key: Any, counter: int) -> Any:
    """`rng.draw`, for one unsigned word."""
    z = np.uint64(key) + np.uint64(counter + 1) * np.uint64(rng.GAMMA)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(rng.FIRST_MULTIPLIER)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(rng.SECOND_MULTIPLIER)
    return z ^ (z >> np.uint64(31))


def records(array: NDArray[np.void]) -> list[Any]:
    """Views with the fields as attributes, as Numba has them. `np.recarray`'s are much slower."""
    return [_record_type(array.dtype)(each) for each in array]


class _Record:
    def __init__(self, row: np.void) -> None:
        self._row = row


@cache
def _record_type(dtype: np.dtype[np.void]) -> type[_Record]:
    def field(name: str) -> property:
        return property(lambda s: s._row[name], lambda s, value: s._row.__setitem__(name, value))

    return type("Record", (_Record,), {name: field(name) for name in dtype.names or ()})
