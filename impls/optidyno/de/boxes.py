"""Reads the `bounds` and `x0` of `minimize_many`, which may differ from problem to problem."""

from collections.abc import Iterator, ValuesView
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from optidyno.core import checks
from optidyno.core.bounds import Bounds
from optidyno.core.errors import InvalidInput

MOST_SHARED = 8
"""Up to so many problems share the rows of a 2-D `x0`, even if there are as many rows."""
_FORMS = (
    "bounds for each problem must have shape (problems, variables, 2), or be a (lower, upper) pair "
    "for each variable whose ends are numbers or arrays with an entry for each problem"
)


class Boxes(NamedTuple):
    """In the user's units. The bounds' ends and `x0` have a first axis for the problems."""

    bounds: Bounds
    x0: NDArray[Any]
    is_shared: bool
    """The user gave one box for all."""

    def hull(self) -> Bounds:
        lower, upper, is_log = self.bounds
        return Bounds(lower.min(axis=0), upper.max(axis=0), is_log)


def read_bounds(given: Any, dtype: np.dtype[Any], most: int, count: int | None) -> Bounds:
    """Their ends have a row for each problem, if they were given so. `count` is a hint."""
    if hasattr(given, "lb") and hasattr(given, "ub"):  # SciPy's Bounds
        given = np.stack(np.broadcast_arrays(*np.atleast_1d(given.lb, given.ub)), axis=-1)
    if isinstance(given, Iterator | ValuesView):
        given = list(given)
    if not _is_sequence(given):
        return Bounds.of(given, dtype, most)
    if isinstance(given, np.ndarray) and given.dtype.kind in "biuf":
        if given.ndim < 3:
            return Bounds.of(given, dtype, most)
        pairs, is_log = given, False
    elif not any(_is_sequence(end) for each in given if _is_sequence(each) for end in each):
        return Bounds.of(given, dtype, most)
    else:
        pairs, is_log = _by_variable(given) if _is_by_variable(given, count) else _by_problem(given)
    if pairs.ndim != 3 or pairs.shape[2] != 2 or not pairs.size:
        raise InvalidInput(f"{_FORMS}, not shape {pairs.shape}")
    return _checked(pairs, np.broadcast_to(is_log, pairs.shape[1]), dtype, most)


def _is_sequence(thing: Any) -> bool:
    return isinstance(thing, list | tuple) or getattr(thing, "ndim", 0) > 0


def _is_by_variable(given: Any, count: int | None) -> bool:
    """Nested lists can be read either way if there are two problems of two variables."""
    ends = [end for each in given if _is_sequence(each) for end in each]
    if not all(map(_is_sequence, ends)):
        return True
    if any(len(end) != 2 and not any(isinstance(n, str) for n in end) for end in ends):
        return all(len(each) == 2 for each in given if _is_sequence(each))
    if any(len(end) != 2 for end in ends) or len(ends) != 2 * len(given):
        return False
    if count is not None and len(given) != 2:
        return count == 2
    return all(isinstance(each, tuple) for each in given) and not any(
        isinstance(end, tuple) for end in ends
    )


def _scale_of(pair: Any) -> tuple[Any, bool]:
    """The pair without its scale, and whether that is logarithmic."""
    if _is_sequence(pair) and len(pair) == 3 and isinstance(pair[2], str):
        return pair[:2], checks.one_of("scale", pair[2], ("linear", "log")) == "log"
    return pair, False


def _by_variable(given: Any) -> tuple[NDArray[Any], Any]:
    pairs, is_log = zip(*map(_scale_of, given), strict=True)
    try:
        ends = [np.asarray(end, float) for lower, upper in pairs for end in (lower, upper)]
        table = np.stack(np.broadcast_arrays(*ends), axis=-1)
    except (TypeError, ValueError):
        raise InvalidInput(_FORMS) from None
    return table.reshape(*table.shape[:-1], len(pairs), 2), is_log


def _by_problem(given: Any) -> tuple[NDArray[Any], Any]:
    try:
        boxes = [[_scale_of(pair) for pair in box] for box in given]
        pairs = np.array([[pair for pair, _ in box] for box in boxes], float)
    except InvalidInput:
        raise
    except (TypeError, ValueError):
        raise InvalidInput(_FORMS) from None
    is_log = np.array([[scale for _, scale in box] for box in boxes], bool)
    if (differs := is_log != is_log[0]).any():
        place = np.argwhere(differs)[0, 1]
        raise InvalidInput(f"variable {place} has a log scale in some problems, but not in all")
    return pairs, is_log[0]


def _checked(pairs: NDArray[Any], is_log: NDArray[Any], dtype: np.dtype[Any], most: int) -> Bounds:
    def check(problem: int) -> None:
        scales = np.where(is_log, "log", "linear").tolist()
        box = [(*pair, n) for pair, n in zip(pairs[problem].tolist(), scales, strict=True)]
        try:
            Bounds.of(box, dtype, most)
        except InvalidInput as error:
            raise InvalidInput(f"in problem {problem}, {error}") from None

    with np.errstate(over="ignore"):
        ends = pairs.astype(dtype)
    is_wrong = ~np.isfinite(ends).all(axis=2) | (pairs[..., 0] > pairs[..., 1])
    check(int((is_wrong | (is_log & (pairs[..., 0] <= 0))).any(axis=1).argmax()))
    box = checks.box(pairs.reshape(-1, 2), dtype, pairs.size)
    lower, upper = (each.reshape(pairs.shape[:2]) for each in box)
    return Bounds(lower, upper, is_log)


def read_starts(x0: Any) -> NDArray[np.float64]:
    try:
        return np.array([] if x0 is None else x0, np.float64, ndmin=1)
    except (TypeError, ValueError):
        raise InvalidInput("x0 must be a sequence of numbers, or several as long") from None


def by_problem(
    bounds: Bounds, x0: NDArray[Any], count: int, room: float
) -> tuple[NDArray[Any], list[str]]:
    """`x0` with a first axis for the problems if each has its own, and a note if that is in doubt.

    `room` is the most rows that the population and the budget would take.
    """
    if x0.shape == (count,) and len(bounds.is_log) == 1 < count:
        return x0[:, None, None], []
    if x0.ndim == 3 and len(x0) == 1:
        return x0[0], []
    if x0.ndim != 2 or len(x0) != count or count == 1:
        return x0, []
    if bounds.lower.ndim > 1:
        return x0[:, None], []
    if count <= min(MOST_SHARED, room):
        return x0, [f"Each problem began with all {count} rows of x0; x0[:, None] gives it one."]
    return x0[:, None], ["Each problem began with its own row of x0; x0[None] gives it them all."]


def own_boxes(bounds: Bounds, x0: NDArray[Any], count: int) -> Boxes:
    """Checks that each problem's starts are inside its box."""
    dim, is_shared = len(bounds.is_log), bounds.lower.ndim == 1
    x0 = x0.reshape(0, dim) if x0.shape == (0,) else np.atleast_2d(x0)
    if x0.ndim > 3 or x0.shape[-1] != dim:
        raise InvalidInput(f"x0 has shape {x0.shape}, but there are {dim} bounds")
    x0 = np.broadcast_to(x0, (count, *x0.shape[-2:]))
    lower, upper = (np.broadcast_to(each, (count, dim)) for each in bounds[:2])
    # As one point in one long box.
    rows = x0.transpose(1, 0, 2).reshape(-1, count * dim)
    try:
        rows = Bounds(lower.ravel(), upper.ravel(), np.tile(bounds.is_log, count)).points("", rows)
    except InvalidInput:
        is_inside = (lower[:, None] <= x0) & (x0 <= upper[:, None])
        for problem in np.flatnonzero(~is_inside.all(axis=(1, 2))):
            box = Bounds(lower[problem], upper[problem], bounds.is_log)
            try:
                box.points("x0", x0[problem, 0] if x0.shape[1] == 1 else x0[problem])
            except InvalidInput as error:
                raise InvalidInput(f"in problem {problem}, {error}") from None
        raise
    starts = rows.reshape(-1, count, dim).transpose(1, 0, 2)
    return Boxes(Bounds(lower, upper, bounds.is_log), starts, is_shared)
