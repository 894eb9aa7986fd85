"""The parameters' names, bounds, scales and guesses, from the forms that `de.fit` takes."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.core.errors import InvalidInput
from optidyno.de.fitting.inputs.names import names_of

_PAIR = (
    'a (lower, upper) pair, (lower, upper, "log"), or one number to fix it (for each fit, (v, v))'
)
_UNBOUNDED = -np.inf, np.inf


@dataclass(frozen=True)
class Parameters:
    names: tuple[str, ...]
    positional: int
    """So many are passed by position, and the rest by name."""
    box: NDArray[np.float64]
    """Of shape (..., 3, parameters): the lower bounds, the upper, and the guesses or NaN."""
    is_log: NDArray[np.bool_]
    fixed: dict[int, Any]
    """By place, those that have one value in every fit, as it was given."""
    is_undefined: NDArray[np.bool_]
    """Fits whose own bounds, or needed guess, are NaN. They have been given another's box."""

    @property
    def free(self) -> list[int]:
        return [n for n in range(len(self.names)) if n not in self.fixed]

    @classmethod
    def of(cls, model: Callable[..., Any], bounds: Any, p0: Any) -> "Parameters":
        if bounds is None and p0 is None:
            raise InvalidInput("give bounds for the parameters, or p0, or both")
        ranges, guesses = _by_parameter(bounds), _guesses(p0)
        names, positional = names_of(model, ranges, guesses)
        entries = [_range(name, _entry(ranges, n, name)) for n, name in enumerate(names)]
        lows, highs, is_log = zip(*entries, strict=True)
        starts = [_guess(name, _entry(guesses, n, name)) for n, name in enumerate(names)]
        box = _stacked([*lows, *highs, *starts])
        is_undefined = _replace_undefined(box)
        for place, name in enumerate(names):
            _check(name, is_log[place], *np.moveaxis(box[..., place], -1, 0))
        np.copyto(box[..., 2, :], box[..., 0, :], where=box[..., 0, :] == box[..., 1, :])
        pairs = enumerate(zip(lows, highs, strict=True))
        fixed = {
            n: low.item() for n, (low, high) in pairs if low.ndim == high.ndim == 0 and low == high
        }
        if len(fixed) == len(names):
            raise InvalidInput("bounds fix every parameter, so there is nothing to fit")
        return cls(names, positional, box, np.array(is_log), fixed, is_undefined)

    def with_fixed(self, free: NDArray[np.float64]) -> NDArray[np.float64]:
        """All the parameters, from the free ones on the last axis."""
        if not self.fixed:
            return free
        whole = np.empty((*free.shape[:-1], len(self.names)))
        whole[..., self.free], whole[..., list(self.fixed)] = free, list(self.fixed.values())
        return whole

    def rows(self, fits: tuple[int, ...]) -> NDArray[np.float64]:
        """The free parameters' `box`, with one row that all the fits share, or a row for each."""
        own, box = self.box.shape[:-2], self.box[..., self.free]
        try:
            box = np.broadcast_to(box, (*fits, *box.shape[-2:])) if own else box
        except ValueError:
            raise InvalidInput(
                f"bounds or p0 are for fits of shape {own}, but y holds "
                + (f"fits of shape {fits}" if fits else "one fit")
            ) from None
        return np.array(box.reshape(-1, *box.shape[-2:]), order="C")


def _stacked(columns: list[NDArray[Any]]) -> NDArray[np.float64]:
    try:
        spread = np.broadcast_arrays(*columns)
    except ValueError:
        shapes = sorted({each.shape for each in columns if each.ndim})
        raise InvalidInput(f"bounds and p0 are for different numbers of fits: {shapes}") from None
    return np.stack(spread, -1, dtype=float).reshape(*spread[0].shape, 3, -1)


def _replace_undefined(box: NDArray[np.float64]) -> Any:
    """They may come from a dead pixel's data, which must not refuse the other fits."""
    has_no_start = np.isinf(box[..., :2, :]).any(-2) & np.isnan(box[..., 2, :])
    is_undefined = (np.isnan(box[..., :2, :]).any(-2) | has_no_start).any(-1)
    if is_undefined.any() and not is_undefined.all():
        box[is_undefined] = box[~is_undefined][0]
    return is_undefined


def _guess(name: str, given: Any) -> NDArray[Any]:
    return _numbers(f"p0 for {name}", np.nan if given is None else given)


def _numbers(what: str, given: Any) -> NDArray[Any]:
    with suppress(ValueError):
        if (array := np.asarray(given)).dtype.kind in "iuf" and array.size:
            return array
    raise InvalidInput(f"{what} must be a real number, or one for each fit, not {given!r:.80}")


def _guesses(p0: Any) -> Any:
    """None, a mapping, or a list with an entry for each parameter."""
    if p0 is None or isinstance(p0, Mapping):
        return p0
    if isinstance(p0, list | tuple) and len({np.ndim(each) for each in p0}) > 1:
        return list(p0)
    return list(np.moveaxis(np.atleast_1d(_numbers("each entry of p0", p0)), -1, 0))


def _by_parameter(bounds: Any) -> Any:
    """None, a mapping, or a list with an entry for each parameter."""
    if bounds is None or isinstance(bounds, Mapping):
        return bounds
    if hasattr(bounds, "lb") and hasattr(bounds, "ub"):
        bounds = np.stack(np.broadcast_arrays(*np.atleast_1d(bounds.lb, bounds.ub)), -1)
    if isinstance(bounds, np.ndarray) and bounds.ndim > 2 and bounds.shape[-1] == 2:
        return [tuple(each) for each in np.moveaxis(bounds, (-2, -1), (0, 1))]
    if isinstance(bounds, str) or not np.iterable(bounds):
        raise InvalidInput(f"bounds must have {_PAIR} for each parameter, not {bounds!r:.80}")
    entries = list(bounds)
    if len(entries) == 2 and all(isinstance(each, Real) for each in entries):  # as curve_fit's
        return defaultdict(lambda: entries)
    return entries


def _entry(entries: Any, place: int, name: str) -> Any:
    if isinstance(entries, Mapping):
        return entries[name] if isinstance(entries, defaultdict) else entries.get(name)
    return entries and entries[place]


def _range(name: str, given: Any) -> tuple[NDArray[Any], NDArray[Any], bool]:
    """The lower bound, the upper, and whether it has a log scale. None is no bound."""
    parts = list(given) if np.iterable(given) and not isinstance(given, str) else [given] * 2
    scale = parts.pop().lower() if len(parts) == 3 and isinstance(parts[2], str) else "linear"
    if len(parts) != 2 or scale not in ("linear", "log"):
        raise InvalidInput(f"the bounds of {name} must be {_PAIR}, not {given!r:.80}")
    low, high = (
        _numbers(f"a bound of {name}", open_end if each is None else each)
        for each, open_end in zip(parts, _UNBOUNDED, strict=True)
    )
    return low, high, scale == "log"


def _check(name: str, is_log: bool, low: Any, high: Any, guess: Any) -> None:
    has_no_guess, is_outside = np.isnan(guess), (guess < low) | (guess > high) | np.isinf(guess)
    faults = {
        "needs its (lower, upper) pair in that order, unlike curve_fit's bounds": ~(low <= high),
        "has a log scale, so its bounds must be above 0": is_log & (low <= 0),
        "needs finite bounds, or a p0": has_no_guess & (np.isinf(low) | np.isinf(high)),
        "is fixed at infinity": (low == high) & np.isinf(low),
        "has a p0 outside its bounds": (low < high) & is_outside,
    }
    for what, is_wrong in faults.items():
        if is_wrong.any():
            fit = np.unravel_index(is_wrong.argmax(), is_wrong.shape)
            start = "" if has_no_guess[fit] else f", p0 {guess[fit]}"
            place = f", in fit {list(map(int, fit))}" if fit else ""
            raise InvalidInput(f"{name} {what}: bounds ({low[fit]}, {high[fit]}){start}{place}")
