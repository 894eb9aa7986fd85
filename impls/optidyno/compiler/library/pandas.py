"""pandas columns as data. A series aligns by label, and its reductions skip NaN."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from optidyno.compiler.library import native, signatures
from optidyno.compiler.library.frames import windows
from optidyno.compiler.library.numpy.core import indexing, shapes, ufuncs
from optidyno.compiler.library.python.methods import Builtin
from optidyno.compiler.library.registry import Elementwise, defer_if, refuse
from optidyno.compiler.refusal import NeedsConstant, Unsupported
from optidyno.compiler.values.array import ragged
from optidyno.compiler.values.array.ragged import Ragged, underlying
from optidyno.compiler.values.builder import builder
from optidyno.compiler.values.compound.objects import concrete, is_known
from optidyno.compiler.values.conversion import Series, as_array, as_ragged, is_pandas
from optidyno.compiler.values.scalar import numbers, raising

_CALL_SECONDS = 5e-5


@dataclass(eq=False)
class ByPosition(numbers.Staged):
    """A series' `iloc`."""

    series: Series


def is_labelled(thing: Any) -> bool:
    return isinstance(thing, Series) or (is_pandas(thing) and hasattr(thing, "iloc"))


def plain_key(key: Any) -> Any:
    return as_ragged(key) if is_labelled(key) else key


def values_of(thing: Any) -> Any:
    """Whether a series' array sees a later `+=` depends on the version of pandas."""
    return ragged.possible_copy(thing.values) if isinstance(thing, Series) else plain_key(thing)


def check_divisor(dividend: Any, divisor: Any) -> None:
    """pandas makes floats of integers that `//` or `%` divides by zero."""
    operands = [ufuncs.operand_of(each) for each in (dividend, divisor)]
    if all(ufuncs.dtype_of(each).kind in "biu" for each in operands):
        is_zero = ufuncs.any_of(ufuncs.apply(np.equal, operands[1], 0))
        raising.defer_if(is_zero, "divided a series of integers by zero")


def elementwise(
    function: Callable[..., Any], things: Sequence[Any], is_product: bool = False
) -> Any:
    labelled = [each for each in things if is_labelled(each)]
    builder().charge(_CALL_SECONDS)
    result = function(*(as_ragged(n) if is_labelled(n) or is_pandas(n) else n for n in things))
    frames = [each for each in labelled if hasattr(each, "columns")]
    if is_product and frames and len(labelled) == 1 and len(shapes.shape_of(result)) == 1:
        return Series(result, frames[0].index if frames[0] is things[0] else frames[0].columns)
    if frames or not labelled:
        raise Unsupported("computes with a whole DataFrame or an Index; use its columns or .values")
    index = labelled[0].index
    if any(each.index is not index and not each.index.equals(index) for each in labelled):
        raise Unsupported("combines series whose labels differ")
    if is_product and numbers.is_number(result):
        return result
    if is_product or len(shapes.shape_of(result)) != 1:
        raise Unsupported("combines a series with a matrix")
    return Series(result, index)


def getitem(thing: Any, key: Any) -> Any:
    if type(thing).__name__ == "_iLocIndexer" and thing.obj.ndim == 1:
        thing = ByPosition(Series(as_ragged(thing.obj), thing.obj.index))
    series = thing.series if isinstance(thing, ByPosition) else thing
    if (
        not is_labelled(series)
        or hasattr(series, "columns")
        or isinstance(as_ragged(series), Ragged)
    ):
        raise NeedsConstant("indexes a pandas object by something that varies")
    index, values = series.index, as_ragged(series)
    builder().charge(_CALL_SECONDS / 8)
    if is_known(key):
        positions = type(index.to_series())(np.arange(len(index)), index)
        picked = (positions.iloc if isinstance(thing, ByPosition) else positions)[concrete(key)]
        if not is_labelled(picked):
            return indexing.getitem(values, int(picked))
        return Series(indexing.getitem(values, picked.to_numpy()), picked.index)
    if numbers.is_number(key):
        is_counted = np.array_equal(index, np.arange(len(index)))
        if isinstance(thing, ByPosition) or (
            is_counted and key.entry.low >= 0 and key.entry.high < len(index)
        ):
            return indexing.getitem(values, key)
    elif ufuncs.dtype_of(mask := as_ragged(key)).kind == "b" and (
        not is_labelled(key) or key.index.equals(index)
    ):
        labels = _Selection(index, mask, underlying(mask).storage.written_at)
        return Series(indexing.getitem(values, mask), labels)
    raise NeedsConstant("indexes a series by a label that varies")


@dataclass(eq=False)
class _Selection:
    """The labels where a mask holds."""

    index: Any
    mask: Any
    written_at: int
    """When the mask had last been changed."""

    def equals(self, other: Any) -> bool:
        if not isinstance(other, _Selection):
            return False
        is_same_mask = other.mask is self.mask and other.written_at == self.written_at
        return is_same_mask and bool(self.index.equals(other.index))

    def to_series(self) -> Any:
        return self.index.to_series()


def _running(ufunc: Any, values: Any) -> Any:
    if values.dtype.kind in "biu":
        return ufunc.accumulate(values)
    is_missing = np.isnan(values)
    skipped = (
        ufunc.identity if ufunc.identity is not None else -np.inf if ufunc is np.maximum else np.inf
    )
    return np.where(is_missing, values, ufunc.accumulate(np.where(is_missing, skipped, values)))


def _shifted(values: Any, periods: int = 1) -> Any:
    places = np.arange(len(values)) - periods
    return np.where((places >= 0) & (places < len(values)), values[places % len(values)], np.nan)


def _differences(values: Any, periods: int = 1) -> Any:
    if values.dtype == bool:
        refuse("calls diff on a series of Booleans")
    return values - _shifted(values, periods)


def _relative_changes(values: Any, periods: int = 1) -> Any:
    """Older versions of pandas fill the gaps first."""
    defer_if(
        np.isnan(values[1:]) & ~np.isnan(values[:-1]), "took the changes of a series with gaps"
    )
    return values / _shifted(values, periods) - 1


def _extreme(ufunc: Any, values: Any) -> Any:
    if values.dtype.kind == "f":
        return ufunc.reduce(values, initial=np.nan)
    defer_if(len(values) == 0, "took the extreme of an empty series of integers")
    return np.min(values) if ufunc is np.fmin else np.max(values)


def _clipped(values: Any, lower: Any = None, upper: Any = None) -> Any:
    """A bound that is NaN is no bound."""
    if lower is not None and upper is not None:
        defer_if(np.greater(lower, upper), "clipped a series to bounds in the wrong order")
    values = values.copy() if lower is None else np.where(values < lower, lower, values)
    return values if upper is None else np.where(values > upper, upper, values)


def _converted(values: Any, dtype: Any) -> Any:
    converted = values.astype(dtype)
    if values.dtype.kind == "f" and converted.dtype.kind in "iu":
        defer_if(converted != np.trunc(values), "made an integer of NaN or a huge number")
    return converted


_REDUCTIONS: dict[str, Any] = {
    "sum": lambda values, axis=0: np.nansum(values, axis),
    "prod": lambda values, axis=0: np.nanprod(values, axis),
    "mean": lambda values, axis=0: np.nanmean(values, axis),
    "median": lambda values, axis=0: np.nanmedian(values, axis),
    "min": lambda values: _extreme(np.fmin, values),
    "max": lambda values: _extreme(np.fmax, values),
    "var": lambda values, axis=0, *, ddof=1: np.nanvar(values, axis, ddof=ddof),
    "std": lambda values, axis=0, *, ddof=1: np.nanstd(values, axis, ddof=ddof),
    "quantile": lambda values, q=0.5: np.nanpercentile(values, 100 * float(q)),
    "count": lambda values: np.sum(values == values),
    "any": lambda values: np.any((values == values) & (values != 0)),
    "all": lambda values: np.all(values),
    "to_numpy": lambda values, dtype=None: np.asarray(values, dtype),
    "tolist": lambda values: values.tolist(),
}
_TRANSFORMS: dict[str, Callable[..., Any]] = {
    "abs": lambda values: np.abs(values),
    "pow": lambda values, exponent: values**exponent,
    "copy": lambda values: values.copy(),
    "round": lambda values, decimals=0: np.round(values, decimals),
    "astype": _converted,
    "clip": _clipped,
    "where": lambda values, cond, other=np.nan: np.where(cond, values, other),
    "fillna": lambda values, value: np.where(np.isnan(values), value, values),
    "isna": lambda values: np.isnan(values),
    "cumsum": lambda values: _running(np.add, values),
    "cumprod": lambda values: _running(np.multiply, values),
    "cummax": lambda values: _running(np.maximum, values),
    "cummin": lambda values: _running(np.minimum, values),
    "shift": _shifted,
    "diff": _differences,
    "pct_change": _relative_changes,
}
_WINDOWS: dict[str, Callable[..., Any]] = {"rolling": windows.rolling, "ewm": windows.ewm}
METHODS = {*_REDUCTIONS, *_TRANSFORMS, *_WINDOWS, "dot", "dropna"}


def call_method(name: str, series: Any, *args: Any, **keywords: Any) -> Any:
    call = builder().call
    if name == "dot":
        return elementwise(lambda a, b: call(np.matmul, a, b), [series, *args], is_product=True)
    if hasattr(series, "columns"):
        raise Unsupported("computes with a whole DataFrame; use its columns or .values")
    if name in _WINDOWS:
        builder().charge(2 * _CALL_SECONDS)
        label = Builtin(lambda values: Series(values, series.index))
        given = (label, as_array(values_of(series)), *args)
        signatures.check(_WINDOWS[name], f"Series.{name}", given, keywords)
        return call(_WINDOWS[name], *given, **keywords)
    if name == "dropna":
        signatures.check(lambda: None, "Series.dropna", args, keywords)
        return getitem(series, call(np.equal, as_ragged(series), as_ragged(series)))
    signatures.check((_REDUCTIONS | _TRANSFORMS)[name], f"Series.{name}", (series, *args), keywords)
    if name in _REDUCTIONS:
        builder().charge(_CALL_SECONDS)
        values = values_of(series) if name == "to_numpy" else as_ragged(series)
        return call(_REDUCTIONS[name], values, *args, **keywords)

    def transform(*given: Any) -> Any:
        named = dict(zip(keywords, given[len(args) + 1 :], strict=True))
        return call(_TRANSFORMS[name], *given[: len(args) + 1], **named)

    return elementwise(transform, [series, *args, *keywords.values()])


# NumPy hands these to the series' own method.
_DELEGATED_NAMES = (
    "sum",
    "prod",
    "mean",
    "min",
    "max",
    "any",
    "all",
    "cumsum",
    "cumprod",
    "round",
    "clip",
)
_DELEGATED: dict[Any, str] = {np.amin: "min", np.amax: "max", np.around: "round"}
_DELEGATED |= {getattr(np, name): name for name in _DELEGATED_NAMES}
_DELEGATED_BUT_LACKING = (
    *(np.argmin, np.argmax, np.argsort, np.take, np.repeat, np.squeeze, np.transpose, np.flip),
)
_KEEP_LABELS = (np.isposinf, np.isneginf, np.fix)


def call(function: Any, args: Sequence[Any], keywords: dict[str, Any]) -> Any:
    """A function of NumPy's or SciPy's, with a series among its arguments."""
    staged, name = builder().call, native.describe(function)
    if isinstance(function, np.ufunc | Elementwise) or function in _KEEP_LABELS:
        if keywords or len(args) > getattr(function, "nin", len(args)):
            raise Unsupported(f"calls {name} on a series with {', '.join(keywords) or 'out'}")
        if function in (np.floor_divide, np.remainder):
            check_divisor(*args)
        return elementwise(lambda *given: staged(function, *given), args, function is np.matmul)
    if args and is_labelled(args[0]):
        if function in (np.std, np.var):
            return call_method(function.__name__, *args, **({"ddof": 0} | keywords))
        if function in _DELEGATED:
            return call_method(_DELEGATED[function], *args, **keywords)
        if native.module_of(function).startswith("numpy.polynomial") and name.endswith("val"):
            rest = [plain_key(each) for each in args[1:]]
            return elementwise(lambda points: staged(function, points, *rest, **keywords), args[:1])
        if function in _DELEGATED_BUT_LACKING:
            raise NeedsConstant(f"calls {function.__name__} on a series; use its .values")
    plain = {name: plain_key(each) for name, each in keywords.items()}
    return staged(function, *map(values_of, args), **plain)
