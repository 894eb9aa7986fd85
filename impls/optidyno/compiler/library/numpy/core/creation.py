"""NumPy's ways to make arrays. Signatures follow NumPy's."""

from functools import partial
from typing import Any

import numpy as np

from optidyno.compiler.library.numpy.core import shapes, ufuncs
from optidyno.compiler.library.registry import rule
from optidyno.compiler.refusal import NeedsConstant
from optidyno.compiler.values.array import arrays, elements
from optidyno.compiler.values.array.arrays import Array
from optidyno.compiler.values.array.ragged import Ragged, underlying
from optidyno.compiler.values.builder import builder
from optidyno.compiler.values.compound.objects import List, concrete, is_known, known
from optidyno.compiler.values.conversion import as_array, as_ragged, check_data, converted
from optidyno.compiler.values.scalar import entries, numbers, raising, scalars
from optidyno.compiler.values.scalar.entries import REAL

_CALL_SECONDS = 1e-6


@rule(np.array, always=True)
def array(
    object: Any,
    dtype: Any = None,
    *,
    copy: bool | None = True,
    order: str | None = None,
    ndmin: int = 0,
) -> Any:
    builder().charge(_CALL_SECONDS)
    if is_known(object) and not isinstance(object, Array):
        return _of_known(object, dtype, copy=copy, order=order, ndmin=ndmin)
    source = as_ragged(object)
    is_array, plain = isinstance(object, Array | Ragged), underlying(source)
    wanted = plain.dtype if dtype is None else entries.supported(dtype)
    # The library's own code casts what it will not use, and checks the rest itself.
    if not (is_array and (plain.is_known or builder().is_in_library)):
        ufuncs.defer_unless_fits(source, wanted)
    if dtype is None:
        defer_if_empty(object, source)
    holds_ints = dtype is None and plain.storage.holds_ints
    is_copy = wanted != plain.dtype or bool(copy and is_array)
    made = plain
    if is_copy or plain.storage.holds_ints is not holds_ints:
        content = plain.data().astype(wanted) if plain.is_known else converted(plain.read(), wanted)
        made = arrays.new(content, is_packed=plain.is_packed, holds_ints=holds_ints)
        if not is_copy:  # NumPy copies only if they are integers
            arrays.link(made.storage, {plain.storage, *plain.storage.aliases})
    if order not in (None, "K", "A") and made.ndim > 1 and (order == "F" or not made.is_packed):
        made = made.possible_copy()
        made.is_packed = order == "C"
    return shapes.at_least(ndmin, source.like(made) if isinstance(source, Ragged) else made)


def _of_known(thing: Any, dtype: Any, **options: Any) -> Any:
    given = thing if isinstance(thing, np.ndarray) else concrete(thing)
    check_data(given)
    data = np.array(given, dtype, **options)
    if options["copy"] or numbers.is_number(given) or isinstance(given, list | tuple | range):
        is_lent = False
    else:
        is_lent = data is given or np.may_share_memory(data, np.asarray(given))
    return data if is_lent or data.dtype.kind not in "biufc" else arrays.new(data)


def defer_if_empty(thing: Any, source: Array | Ragged) -> None:
    """An empty list makes an array of floats, whatever it might have held."""
    is_varying_list = isinstance(thing, List) and not builder().is_in_library
    if is_varying_list and isinstance(source, Ragged) and source.array.dtype != REAL:
        raising.defer_if(scalars.eq(source.length, 0), "made an array of an empty list")


@rule(np.asarray, always=True)
def asarray(
    a: Any, dtype: Any = None, order: str | None = None, *, copy: bool | None = None
) -> Any:
    return array(a, dtype, copy=copy, order=order)


@rule(np.asanyarray, always=True)
def _asanyarray(a: Any, dtype: Any = None, order: str | None = None) -> Any:
    if isinstance(a, np.ndarray) and type(a) is not np.ndarray:
        return NotImplemented  # the real function keeps the subclass
    return asarray(a, dtype, order)


@rule(np.ascontiguousarray, always=True)
def ascontiguousarray(a: Any, dtype: Any = None) -> Array:
    return shapes.contiguous(array(a, dtype, copy=None, ndmin=1))


@rule(np.copy, always=True)
def copy(a: Any, order: str = "K") -> Any:
    return array(a, order=order)


@rule(np.full)
def full(shape: Any, fill_value: Any, dtype: Any = None, order: str = "C") -> Any:
    source = as_array(array(fill_value, dtype))
    holds_ints, extent = source.storage.holds_ints, shape
    if isinstance(shape, tuple) and len(shape) == 1:
        (extent,) = shape
    is_ragged = numbers.is_number(extent) and not is_known(extent)
    if is_ragged:
        extent = numbers.as_integer(extent)
        if (most := scalars.bounds(extent)[1]) > elements.WORTH_STORING:
            raise NeedsConstant("has an array size that is not known before the run")
        raising.raise_if(scalars.lt(extent, 0), ValueError, "made an array of a negative size")
        shape = max(int(most), 0)
    content = source.read().broadcast(shapes.known_shape(shape))
    filled = arrays.new(content, is_packed=not shapes.is_fortran(order), holds_ints=holds_ints)
    return Ragged(filled, 0, scalars.clamp(extent, 0, shape)) if is_ragged else filled


@rule(np.full_like)
def full_like(a: Any, fill_value: Any, dtype: Any = None) -> Any:
    model = as_ragged(a)
    if isinstance(model, Ragged):
        return model.like(full_like(model.array, fill_value, dtype))
    wanted = model.dtype if dtype is None else dtype
    if is_known(fill_value) and model.storage.holds_ints is False:
        made = arrays.new(np.full(model.shape, concrete(fill_value), wanted))
    else:
        made = full(model.shape, fill_value, wanted)
        made.storage.holds_ints = dtype is None and model.storage.holds_ints
    made.is_packed = model.is_packed or model.ndim < 2
    return made


def _filled(value: int, shape: Any, dtype: Any = None, order: Any = "C") -> Any:
    dtype = float if dtype is None else dtype
    if is_known(shape):
        return arrays.new(np.full(concrete(shape), value, dtype, order))
    return full(shape, value, dtype, order)


rule(np.zeros, np.empty, always=True)(partial(_filled, 0))
rule(np.ones)(partial(_filled, 1))
rule(np.zeros_like, np.empty_like, always=True)(lambda a, dtype=None: full_like(a, 0, dtype))
rule(np.ones_like)(lambda a, dtype=None: full_like(a, 1, dtype))


def _make_scalar(dtype: Any, value: Any) -> Any:
    made = array(value, dtype, copy=None)
    if shapes.shape_of(made):
        return made
    return numbers.number(as_array(made).at(), made.dtype)


for _type in (np.float64, np.float32, np.int64, np.int32, np.bool_, np.complex128):
    rule(_type)(partial(_make_scalar, _type))


@rule(np.arange)
def arange(start: Any, stop: Any = None, step: Any = 1, dtype: Any = None) -> Any:
    """Of integers, with ends that vary within bounds."""
    start, stop = (0, start) if stop is None else (start, stop)
    if any(numbers.as_number(each).dtype.kind != "i" for each in (start, stop, step)):
        raise NeedsConstant("has an array size that is not known before the run")
    step = int(known(step, "a step of arange"))
    if not step:
        raise NeedsConstant("calls arange with a step of zero")
    near, far = map(numbers.as_integer, (start, stop) if step > 0 else (stop, start))
    length = scalars.maximum(scalars.sub(far, near), 0)
    if abs(step) > 1:
        length = scalars.divmod_(scalars.add(length, abs(step) - 1), abs(step))[0]
    blank = as_ragged(full(numbers.python_int(length), 0))
    counts = step * np.arange(blank.capacity if isinstance(blank, Ragged) else blank.size)
    made = array(ufuncs.apply(np.add, counts, start), dtype)
    return blank.like(made) if isinstance(blank, Ragged) else made
