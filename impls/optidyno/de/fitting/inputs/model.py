"""The user's model with its x, as a function of the free parameters alone."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.compiler import math_errors
from optidyno.core.errors import InvalidInput, ObjectiveError
from optidyno.de.fitting.inputs.parameters import Parameters
from optidyno.devices.cuda import arrays

_PROBES = 0.618, 0.236, 0.854, 0.472, 0.09, 0.708, 0.326, 0.944


@dataclass(frozen=True)
class Model:
    function: Callable[..., Any]
    x: Any
    values: tuple[Any, ...]
    """Of all the parameters, with None for each that is free."""
    keywords: tuple[str, ...]
    """The names of the last few, which are passed by name."""
    spread: NDArray[np.intp] | None = None
    """If points were dropped from x, the place in the model's result of each point of y."""
    shape: tuple[int, ...] = ()
    """Of one fit's data."""

    @classmethod
    def of(cls, function: Any, x: Any, parameters: Parameters) -> "Model":
        values = tuple(map(parameters.fixed.get, range(len(parameters.names))))
        return cls(function, x, values, parameters.names[parameters.positional :])

    def call(self, free: Any, call: Callable[..., Any] | None = None) -> Any:
        """What the function returns. Staging gives its own way to `call` it."""
        waiting = iter(free)
        values = [next(waiting) if each is None else each for each in self.values]
        count = len(values) - len(self.keywords)
        named = dict(zip(self.keywords, values[count:], strict=True))
        if call:
            return call(self.function, self.x, *values[:count], **named)
        return self.function(_copied(self.x), *values[:count], **named)

    def __call__(self, free: NDArray[np.float64]) -> NDArray[Any]:
        """The curve, in Python. It is NaN where the model is outside its domain, or falls short."""
        with np.errstate(all="ignore"):
            given = math_errors.or_nan(self.call, free)
        curve = np.array(given)  # a copy, since it may reuse its own array
        if np.ma.is_masked(given):
            curve = np.where(given.mask, np.nan, curve)
        if curve.dtype.kind not in "biufc":
            raise ObjectiveError(f"the model must return numbers, not {curve.tolist()!r:.80}")
        if curve.ndim and self.spread is not None:
            curve = curve[self.spread]
        if self.shape and curve.shape != self.shape:  # a solver that gives up returns fewer points
            return np.full(self.shape, np.nan if curve.ndim else curve)
        return curve

    def example(self, box: NDArray[np.float64], whole: tuple[int, ...]) -> NDArray[Any]:
        """A curve from inside a box: one whose shape ends y's, or else the largest."""
        found = []
        for curve in map(self, probes(box)):
            if curve.ndim and whole[-curve.ndim :] == curve.shape:
                return curve
            found.append(curve)
        return max(found, key=np.size)

    def reads(self, column: Any, box: NDArray[np.float64]) -> bool:
        """Whether it needs that column of an x that is a table or a mapping."""
        others = (
            self.x.drop(columns=column)
            if hasattr(self.x, "columns")
            else {n: self.x[n] for n in self.x if n != column}
        )
        with suppress(Exception):  # whatever the lack of it causes
            return not all(
                np.array_equal(self(n), self.with_x(others)(n), True) for n in probes(box)
            )
        return True

    def with_x(self, x: Any) -> "Model":
        return replace(self, x=x)

    def without(self, is_dropped: NDArray[np.bool_], box: NDArray[np.float64]) -> "Model":
        """It never sees those points of an x that is one array. The others must not need them."""
        places = np.maximum(np.cumsum(~is_dropped) - 1, 0)
        model = replace(self, x=self.x[~is_dropped], spread=None)
        is_kept = (np.arange(len(model.x)) % 3 != 1) | (np.arange(len(model.x)) == len(model.x) - 1)
        point = next(probes(box))
        whole, thinned = model(point), model.with_x(model.x[is_kept])(point)
        if whole.ndim and (np.abs(whole[is_kept] - thinned) > 1e-2 * np.abs(whole).max()).any():
            raise InvalidInput(
                "x has NaN, but the model's value at a point depends on the other points; "
                "fill in x, and put the NaN in y"
            )
        return replace(model, spread=places)


def _copied(x: Any) -> Any:
    """A model may shift or scale its x in place."""
    if type(x) is tuple:
        return tuple(map(_copied, x))
    return x.copy() if isinstance(x, np.ndarray) else x


def probes(box: NDArray[np.float64]) -> Iterator[NDArray[np.float64]]:
    """Points of a fit's box, in no special relation to it, apart from any guess."""
    lower, upper, guess = box
    if not np.isnan(guess).any():
        yield guess.copy()
    reach = np.where(guess == 0, 1, np.abs(guess))
    lower, upper = np.fmax(lower, guess - reach), np.fmin(upper, guess + reach)
    for first in range(len(_PROBES)):
        shares = np.resize(np.roll(_PROBES, -first), len(guess))
        yield (lower * (1 - shares) + upper * shares).clip(lower, upper)


def on_host(given: Any) -> Any:
    """A tensor, or CuPy's array, as NumPy's."""
    if arrays.is_tensor(given):
        return given.detach().cpu().numpy()
    return given.get() if arrays.is_on_gpu(given) else given


def as_x(given: Any) -> Any:
    """Sequences of numbers become arrays of floats, as in `curve_fit`. Other objects pass."""
    given = on_host(given)
    is_series = getattr(given, "ndim", 0) == 1 and hasattr(given, "iloc")
    if not (is_series or isinstance(given, list | tuple | range | np.ndarray)):
        return given
    try:
        array: Any = np.ma.array(given)
    except ValueError:  # predictors of different shapes
        return tuple(map(as_x, given))
    if array.dtype.kind == "O":
        with suppress(TypeError, ValueError):
            array = array.astype(float)
    if array.dtype.kind not in "biufc":
        return given
    return np.array(array.astype(np.result_type(array, float)).filled(np.nan))


def missing_x(model: Model, box: NDArray[np.float64], may_omit: bool) -> list[NDArray[np.bool_]]:
    """Where each predictor that has a NaN has it. Unless it `may_omit` those, it raises."""
    x = model.x
    is_table = isinstance(x, Mapping) or hasattr(x, "columns")
    keys = list(x) if is_table else range(len(x)) if isinstance(x, tuple) else [None]
    found = []
    for key in keys:
        each = as_x(x if key is None else x[key])
        is_nan = (
            np.isnan(each) if isinstance(each, np.ndarray) and each.dtype.kind in "fc" else None
        )
        if is_nan is not None and is_nan.any() and (not is_table or model.reads(key, box)):
            if not may_omit:
                raise nan_refusal("x" if key is None else f"x[{key!r}]", np.argwhere(is_nan)[0])
            found.append(is_nan)
    return found


def nan_refusal(name: str, place: Any) -> InvalidInput:
    return InvalidInput(f'{located(name, place)} is NaN; nan_policy="omit" leaves such points out')


def located(name: str, place: Any) -> str:
    return f"{name}[{', '.join(map(str, place))}]" if len(place) else name
