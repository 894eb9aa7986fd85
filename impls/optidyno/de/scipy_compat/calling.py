"""Calls the user's objective and constraints, with SciPy's conventions and errors."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from optidyno.core.workers import checked_workers, processes
from optidyno.de.scipy_compat.cube import Floats

Map = Callable[..., Any]

_NOT_SCALAR = "func(x, *args) must return a scalar value"
_WRONG_SHAPE = (
    "An array returned from a Constraint has the wrong shape. It must be (M,) for one point, and "
    "with `vectorized`, (M, S) for S points."
)


@dataclass(frozen=True)
class Function:
    """Picklable, for a map that uses other processes."""

    func: Callable[..., Any]
    args: tuple[Any, ...]

    def __call__(self, x: Floats) -> Any:
        return self.func(x, *self.args)


def as_cost(returned: Any) -> float:
    """NaN ranks worst."""
    if not isinstance(returned, float):
        if np.size(returned) != 1:
            raise RuntimeError(_NOT_SCALAR)
        returned = float(np.reshape(returned, ()))
    return math.inf if math.isnan(returned) else returned


def costs_of(function: Function, points: Floats, mapper: Map | None) -> Floats:
    """With no `mapper`, the function takes a column for each point."""
    try:
        returned = (
            function(points.T.copy()) if mapper is None else list(mapper(function, points.copy()))
        )
        costs = np.asarray(returned)
    except (TypeError, ValueError) as error:
        raise RuntimeError(
            "The map-like callable must be of the form f(func, iterable), returning a sequence of "
            f"numbers the same length as 'iterable'; the call raised {error!r}"
        ) from error
    if costs.size != len(points):
        raise RuntimeError(
            _NOT_SCALAR
            if mapper
            else "The vectorized function must return an array of shape (S,) when given an array "
            "of shape (len(x), S)"
        )
    if costs.dtype == object:  # a cast would turn None into NaN
        costs = np.array([float(each) for each in costs.flat])
    return np.asarray(np.fmin(costs.reshape(-1), np.inf, dtype=float))


@contextmanager
def mapping(workers: Any) -> Iterator[Map]:
    if callable(workers) or workers == 1:
        yield workers if callable(workers) else map
        return
    if int(workers) < 1 and int(workers) != -1:
        raise RuntimeError(
            "Number of workers specified must be -1, an int >= 1, or an object with a 'map' method"
        )
    count = checked_workers(int(workers)) or 1
    pool = processes(count)
    try:
        yield lambda function, points: pool.map(
            function, points, chunksize=-(-len(points) // (4 * count))
        )
    finally:
        pool.shutdown(kill_workers=True)


class Constraints:
    """False if there are none."""

    def __init__(self, given: Any, example: Floats, vectorized: bool) -> None:
        self.original, self._vectorized = given, vectorized
        self.given = list(given) if hasattr(given, "__len__") else [given]
        self._functions = [_function_of(each) for each in self.given]
        self._sizes = [np.size(each(example.copy())) for each in self._functions]

    def __bool__(self) -> bool:
        return bool(self.given)

    def each_at(self, x: Floats) -> list[Floats]:
        """How far each component is from holding. `x` is a point, or a column for each."""
        excesses = []
        for given, function, size in zip(self.given, self._functions, self._sizes, strict=True):
            values = np.atleast_1d(function(x.copy())).T
            try:
                if values.ndim == 2 == x.ndim and values.shape != (x.shape[1], size):
                    raise ValueError(f"its shape is {values.T.shape}")
                values = values.reshape(*x.shape[1:], size)
                with np.errstate(invalid="ignore"):
                    excess = np.fmax(given.lb - values, 0) + np.fmax(values - given.ub, 0)
            except ValueError as error:
                raise RuntimeError(_WRONG_SHAPE) from error
            excesses.append(np.where(np.isnan(values), np.inf, excess))
        return excesses

    def at(self, point: Floats) -> Floats:
        return np.concatenate(self.each_at(point), axis=-1)

    def of(self, points: Floats) -> Floats:
        """A row for each point."""
        if not self:
            return np.zeros((len(points), 0))
        return self.at(points.T) if self._vectorized else np.array([self.at(n) for n in points])


def _function_of(constraint: Any) -> Callable[[Floats], Any]:
    from scipy.optimize import Bounds, LinearConstraint, NonlinearConstraint

    if isinstance(constraint, NonlinearConstraint):
        function: Callable[[Floats], Any] = constraint.fun
        return function
    if isinstance(constraint, LinearConstraint):
        return lambda x: np.asarray(constraint.A.dot(x))
    if isinstance(constraint, Bounds):
        return lambda x: x
    raise ValueError("`constraint` of an unknown type is passed.")
