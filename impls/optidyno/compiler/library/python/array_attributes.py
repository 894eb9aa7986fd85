"""Attributes and methods of arrays, numbers and series."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from optidyno.compiler.library import pandas
from optidyno.compiler.library.numpy.core import (
    assignment,
    creation,
    elementwise,
    indexing,
    shapes,
    ufuncs,
)
from optidyno.compiler.library.python.methods import Builtin, method
from optidyno.compiler.refusal import NeedsConstant
from optidyno.compiler.values.array.ragged import Ragged
from optidyno.compiler.values.builder import builder
from optidyno.compiler.values.compound import merging
from optidyno.compiler.values.compound.merging import UNSET
from optidyno.compiler.values.compound.objects import Partial
from optidyno.compiler.values.conversion import Series, as_ragged, is_pandas
from optidyno.compiler.values.scalar import numbers
from optidyno.compiler.values.scalar.numbers import Number


def _item(a: Any, *position: Any) -> Any:
    if not position and shapes.size_of(a) != 1:
        raise NeedsConstant("calls .item() on an array of several elements")
    given = numbers.as_number(indexing.getitem(shapes.ravel(a), *(position or [0])))
    dtype = np.dtype(type(given.dtype.type().item()))
    return numbers.number(given.entry, dtype, True, given.is_int)


def _to_list(a: Any) -> Any:
    return a.item() if np.ndim(a) == 0 else [_to_list(each) for each in a]


def _sort(a: Any, *args: Any, **keywords: Any) -> None:
    assignment.setitem(as_ragged(a), ..., builder().call(np.sort, a, *args, **keywords))


def _grouped(given: tuple[Any, ...]) -> Any:
    return given[0] if len(given) == 1 else given or None


def _copy(a: Any, order: str = "C") -> Any:
    return creation.array(a, order=order)


def _conjugate(a: Any) -> Any:
    """An array of reals gives itself."""
    is_complex = ufuncs.dtype_of(ufuncs.operand_of(a)).kind == "c"
    return ufuncs.apply(np.conjugate, a) if is_complex else a


def _flat(a: Any) -> Any:
    flat = shapes.ravel(a)
    if isinstance(flat, Ragged):
        return flat.like(replace(flat.array, is_flat=True))
    return replace(flat, is_flat=True)


_LIKE_FUNCTIONS = {
    *("sum", "prod", "min", "max", "any", "all", "mean", "var", "std", "argmin", "argmax"),
    *("cumsum", "cumprod", "dot", "round", "ravel", "squeeze", "argsort", "searchsorted"),
    *("repeat", "take", "trace", "diagonal", "swapaxes", "nonzero", "clip"),
}
_ARRAY_METHODS: dict[str, Callable[..., Any]] = {
    "astype": lambda a, dtype, copy=True: creation.array(a, dtype, copy=copy or None),
    "copy": _copy,
    "conj": _conjugate,
    "conjugate": _conjugate,
    "flatten": lambda a, order="C": creation.array(shapes.ravel(a, order)),
    "fill": lambda a, value: assignment.setitem(as_ragged(a), ..., value),
    "item": _item,
    "sort": _sort,
    "tolist": lambda a: builder().call(_to_list, a),
    "reshape": lambda a, *shape, order="C": shapes.reshape(a, _grouped(shape), order),
    "transpose": lambda a, *axes: shapes.transpose(a, _grouped(axes)),
}
_ARRAY_FIELDS: dict[str, Callable[[Any], Any]] = {
    "shape": shapes.shape_of,
    "size": shapes.size_of,
    "ndim": lambda a: len(shapes.shape_of(a)),
    "dtype": lambda a: ufuncs.dtype_of(a),
    "device": lambda a: "cpu",
    "T": shapes.transpose,
    "mT": lambda a: builder().call(np.swapaxes, a, -1, -2),
    "real": partial(elementwise.part, 0),
    "imag": partial(elementwise.part, 1),
    "flat": _flat,
}
_OF_PYTHON_NUMBERS = ("real", "imag", "conjugate")


def of_array(thing: Any, name: str) -> Any:
    """Or UNSET."""
    if not isinstance(thing, Number) or name in _OF_PYTHON_NUMBERS or thing.is_python is False:
        return _of_numpy(thing, name)
    if hasattr(thing.dtype.type().item(), name):
        raise NeedsConstant(f"uses .{name} of a number that depends on x")
    if thing.is_python is True:
        return UNSET
    return merging.choose(thing.is_python, UNSET, _of_numpy(thing, name))


def _of_numpy(thing: Any, name: str) -> Any:
    if isinstance(thing, Number):
        if name == "conjugate":
            found = numbers.as_number(ufuncs.apply(np.conjugate, thing))
            return Builtin(lambda: numbers.number(found.entry, found.dtype, thing.is_python))
        if name in ("copy", "astype"):
            return Builtin(
                lambda dtype=None: indexing.getitem(creation.array(thing, dtype), ()), name
            )
    if name in _LIKE_FUNCTIONS:
        return Partial(getattr(np, name), (thing,))
    if name in _ARRAY_METHODS:
        return method(_ARRAY_METHODS[name], thing, name)
    if name in _ARRAY_FIELDS and not isinstance(thing, np.ndarray):
        return _ARRAY_FIELDS[name](thing)
    if isinstance(thing, np.ndarray):
        return getattr(thing, name, UNSET)
    if name == "get" and builder().gpu_example is not None:  # CuPy's way to the host
        return Builtin(lambda: creation.array(thing), name)
    if not hasattr(np.float64 if isinstance(thing, Number) else np.ndarray, name):
        return UNSET
    raise NeedsConstant(f"uses .{name} of a value that depends on x")


def of_series(series: Series, name: str) -> Any:
    if name in pandas.METHODS:
        return method(partial(pandas.call_method, name), series, name)
    if name in ("shape", "size", "ndim", "dtype"):
        return _ARRAY_FIELDS[name](series.values)
    if name in ("values", "iloc"):
        return pandas.values_of(series) if name == "values" else pandas.ByPosition(series)
    if name == "index" and is_pandas(series.index):
        return series.index
    raise NeedsConstant(f"uses .{name} of a series that depends on x")
