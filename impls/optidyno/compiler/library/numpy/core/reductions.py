"""NumPy's sums and extremes. Signatures follow NumPy's."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from optidyno.compiler.library.numpy.core import creation, elementwise, kernels, shapes, ufuncs
from optidyno.compiler.library.numpy.core.ufuncs import apply
from optidyno.compiler.library.registry import rule
from optidyno.compiler.refusal import NeedsConstant, Unsupported
from optidyno.compiler.values.array import arrays, elements
from optidyno.compiler.values.array.arrays import Array
from optidyno.compiler.values.array.elements import Elements, Index
from optidyno.compiler.values.array.ragged import Ragged, underlying
from optidyno.compiler.values.builder import builder
from optidyno.compiler.values.compound.objects import is_known, known
from optidyno.compiler.values.conversion import as_array, as_ragged
from optidyno.compiler.values.scalar import entries, numbers, raising, scalars
from optidyno.compiler.values.scalar.entries import INT, REAL, Dtype, Entry
from optidyno.compiler.values.scalar.scalars import Scalar

Combine = Callable[[Entry, Entry], Entry]

_PAIRWISE = range(8, 129)
_CALL_SECONDS, _ELEMENT_SECONDS = 3e-6, 5e-10
_SMALLER, _LARGER = (np.minimum, np.fmin), (np.maximum, np.fmax)


def _folded(
    count: Scalar,
    start: Entry,
    combine: Combine,
    term: Callable[[Scalar], Entry],
    is_numpy_sum: bool = False,
) -> Entry:
    def step(total: Any, position: Scalar) -> Any:
        return entries.parts(combine(entries.joined(total), term(position)))

    return entries.joined(scalars.fold(count, entries.parts(start), step, is_numpy_sum))


def _pairwise(count: int, term: Callable[[Scalar], Scalar]) -> Scalar:
    """In NumPy's order, so that it rounds alike: eight interleaved sums, then what is left over."""
    rounds, spare = divmod(count, 8)

    def strand(first: int) -> Scalar:
        return _folded(
            rounds, 0.0, scalars.add, lambda i: term(scalars.add(first, scalars.mul(i, 8)))
        )

    sums = [strand(first) for first in range(8)]
    while len(sums) > 1:
        sums = list(map(scalars.add, sums[::2], sums[1::2]))
    return _folded(spare, sums[0], scalars.add, lambda i: term(scalars.add(8 * rounds, i)))


def _identity(ufunc: Any, dtype: Dtype) -> Entry:
    if ufunc.identity is not None:
        return entries.cast(ufunc.identity, dtype)
    if ufunc not in (*_SMALLER, *_LARGER):
        raise NeedsConstant(f"reduces by {ufunc.__name__}")
    if dtype.kind == "f":
        return (
            math.nan if ufunc in (np.fmin, np.fmax) else math.inf * (1 if ufunc in _SMALLER else -1)
        )
    least, most = (False, True) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return most if ufunc in _SMALLER else least


def _combiner(ufunc: Any, dtype: Dtype) -> Combine:
    kernel = kernels.kernel_for(ufunc, dtype)
    return lambda total, entry: entries.cast(kernel(total, entries.cast(entry, dtype)), dtype)


def reduce(
    ufunc: Any,
    a: Any,
    axis: Any = 0,
    dtype: Any = None,
    *,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Any:
    given, counts, axis = as_ragged(a), {}, known(axis, "an axis")
    holds_ints = dtype is None and underlying(given).storage.holds_ints
    if where is not True:
        if ufunc.identity is None and initial is None:
            raise Unsupported(f"reduces by {ufunc.__name__} with where and no initial")
        given = _selected(given, where, _identity(ufunc, ufuncs.dtype_of(given)))
    ndim = len(shapes.shape_of(given))
    axes = normalize_axis_tuple(range(ndim) if axis is None or not ndim else axis, ndim)
    dtype = entries.supported(ufunc.reduce(np.ones(1, ufuncs.dtype_of(given)), dtype=dtype).dtype)
    start, combine = _identity(ufunc, dtype), _combiner(ufunc, dtype)
    if ufunc.identity is None and initial is None:
        lengths = (numbers.as_number(shapes.shape_of(given)[each]).entry for each in axes)
        is_empty = scalars.either(*(scalars.eq(each, 0) for each in lengths))
        raising.raise_if(is_empty, ValueError, "took the extreme of an empty array")
    if isinstance(given, Ragged):
        if given.axis not in axes:
            inner = reduce(ufunc, given.array, axis, dtype, keepdims=keepdims, initial=initial)
            inner.storage.holds_ints = dtype == REAL and holds_ints
            return given.like(
                inner, given.axis - (not keepdims) * sum(n < given.axis for n in axes)
            )
        if given.mask is None and given.length.shared:
            counts, given = (
                {given.axis: scalars.clamp(given.length, 0, given.capacity)},
                given.array,
            )
        else:
            given = given.filled(_identity(ufunc, given.array.dtype))
    source, others = given.read(), [each for each in range(ndim) if each not in axes]
    order, builder_ = [*others, *sorted(axes)], builder()
    builder_.charge(_CALL_SECONDS, source.size * _ELEMENT_SECONDS)

    def total(index: Index) -> Entry:
        if len(index) == ndim:
            return entries.cast(source.at(*(index[order.index(n)] for n in range(ndim))), dtype)
        count = counts.get(order[len(index)], source.shape[order[len(index)]])
        is_sum = ufunc is np.add and dtype == REAL and ndim == 1 and not counts
        if is_sum and count in _PAIRWISE and builder_.sums_as_numpy:
            return _pairwise(count, lambda i: total((i,)))
        is_open = ufunc is np.add and dtype.kind in "fc"
        return _folded(count, start, combine, lambda i: total((*index, i)), is_open)

    shape = tuple(source.shape[each] for each in others)
    cost = (source.full_cost + 2) * math.prod(source.shape[each] for each in axes)
    totals = Elements(shape, dtype, total, cost)
    if keepdims:
        totals = shapes.reshaped(
            totals, tuple(1 if n in axes else e for n, e in enumerate(source.shape))
        )
    result = arrays.result(totals, is_packed=given.is_packed, holds_ints=holds_ints)
    if initial is None:
        return result
    is_cut = scalars.both(holds_ints, scalars.not_(ufuncs.is_whole(ufuncs.operand_of(initial))))
    raising.defer_if(is_cut, "reduced integers from a float")
    return apply(ufunc, result, creation.array(initial, None if holds_ints is not False else dtype))


def _selected(given: Array | Ragged, where: Any, fill: Entry) -> Array | Ragged:
    """With that entry wherever the mask does not hold."""
    dtype, operands = ufuncs.dtype_of(given), [ufuncs.operand_of(where), given]
    kernel = partial(entries.select, b=fill)
    return as_ragged(ufuncs.combined(kernel, operands, (entries.BOOL, dtype), dtype))


def _over_all(
    ufunc: Any,
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Any:
    return ufuncs.into(
        out, reduce(ufunc, a, axis, dtype, keepdims=keepdims, initial=initial, where=where)
    )


def _without_dtype(
    ufunc: Any,
    a: Any,
    axis: Any = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Any:
    return _over_all(ufunc, a, axis, None, out, keepdims, initial, where)


sum_ = rule(np.sum)(partial(_over_all, np.add))
rule(np.prod)(partial(_over_all, np.multiply))
min_ = rule(np.min, np.amin)(partial(_without_dtype, np.minimum))
max_ = rule(np.max, np.amax)(partial(_without_dtype, np.maximum))
rule(np.any)(partial(_without_dtype, np.logical_or))
rule(np.all)(partial(_without_dtype, np.logical_and))


def _count(a: Any, axis: Any) -> Any:
    shape, count = shapes.shape_of(a), 1
    for each in normalize_axis_tuple(range(len(shape)) if axis is None else axis, len(shape)):
        count = scalars.mul(count, numbers.as_integer(shape[each]))
    return numbers.python_int(count)


@rule(np.mean)
def mean(
    a: Any, axis: Any = None, dtype: Any = None, *, keepdims: bool = False, where: Any = True
) -> Any:
    a, axis = _as_floats(a, dtype, "mean"), known(axis, "an axis")
    dtype = REAL if ufuncs.dtype_of(a).kind in "biu" else None
    builder().charge(_CALL_SECONDS)
    total, count = sum_(a, axis, dtype, keepdims=keepdims, where=where), _count(a, axis)
    if where is not True:
        count = sum_(creation.full_like(a, 1), axis, dtype, keepdims=keepdims, where=where)
    return apply(np.divide, total, count)


def _as_floats(a: Any, dtype: Any, name: str) -> Any:
    if dtype is None:
        return as_ragged(a)
    if np.dtype(dtype).kind not in "fc":
        raise Unsupported(f"calls {name} with dtype={np.dtype(dtype)}")
    return creation.asarray(as_ragged(a), dtype)


def _squares(a: Any) -> Any:
    if ufuncs.dtype_of(ufuncs.operand_of(a)).kind != "c":
        return apply(np.multiply, a, a)
    return apply(np.add, *(_squares(elementwise.part(each, a)) for each in range(2)))


@rule(np.var)
def var(
    a: Any, axis: Any = None, dtype: Any = None, *, ddof: Any = 0, keepdims: bool = False
) -> Any:
    a, axis = _as_floats(a, dtype, "var"), known(axis, "an axis")
    squares = _squares(apply(np.subtract, a, mean(a, axis, keepdims=True)))
    count, lost = numbers.as_integer(_count(a, axis)), numbers.as_number(ddof).cast(REAL)
    freedom = numbers.python_float(scalars.maximum(scalars.sub(count, lost), 0.0))
    return apply(np.divide, sum_(squares, axis, keepdims=keepdims), freedom)


@rule(np.std)
def std(
    a: Any, axis: Any = None, dtype: Any = None, *, ddof: Any = 0, keepdims: bool = False
) -> Any:
    return apply(np.sqrt, var(a, axis, dtype, ddof=ddof, keepdims=keepdims))


@rule(np.linalg.norm)
def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    x = as_ragged(x)
    x = creation.array(x, float) if ufuncs.dtype_of(x).kind in "biu" else x
    is_vector = isinstance(axis, int) or len(shapes.shape_of(x)) == 1
    if ord is None or ord == (2 if is_vector else "fro"):
        return apply(np.sqrt, sum_(_squares(x), axis, keepdims=keepdims))
    sizes = apply(np.absolute, x)
    if not is_vector and ord in (1, math.inf) and axis is None and not keepdims:
        return max_(sum_(sizes, int(ord != 1)))
    if not is_vector or not is_known(ord) or not ord:
        raise Unsupported(f"takes a norm of order {ord}")
    if math.isinf(ord):
        return (max_ if ord > 0 else min_)(sizes, axis, keepdims=keepdims)
    return apply(np.power, sum_(apply(np.power, sizes, ord), axis, keepdims=keepdims), 1 / ord)


def _arg_extreme(ufunc: Any, a: Any, axis: int | None = None, *, keepdims: bool = False) -> Any:
    axis = known(axis, "an axis")
    if keepdims:
        kept = tuple(range(as_array(a).ndim)) if axis is None else axis
        return shapes.expand_dims(_arg_extreme(ufunc, a, axis), kept)
    given = as_ragged(shapes.ravel(a) if axis is None else a)
    axis = normalize_axis_index(axis or 0, len(shapes.shape_of(given)))
    if isinstance(given, Ragged) and given.axis != axis:
        return given.like(_arg_extreme(ufunc, given.array, axis), given.axis - (axis < given.axis))
    is_empty = scalars.eq(numbers.as_integer(shapes.shape_of(given)[axis]), 0)
    raising.raise_if(is_empty, ValueError, "took the extreme of an empty array")
    worst = _identity(ufunc, ufuncs.dtype_of(given))
    source = (given.packed().filled(worst) if isinstance(given, Ragged) else given).read()
    extent = source.shape[axis]

    def best(index: Index) -> Scalar:
        def step(state: Any, position: Scalar) -> tuple[Scalar, Scalar]:
            (place, held), rival = state, source.at(*index[:axis], position, *index[axis:])
            is_better = scalars.lt(*((rival, held) if ufunc is np.minimum else (held, rival)))
            wins = scalars.either(is_better, scalars.isnan(rival))
            wins = scalars.both(wins, scalars.not_(scalars.isnan(held)))
            return scalars.select(wins, position, place), scalars.select(wins, rival, held)

        return scalars.narrowed(scalars.fold(extent, (0, worst), step)[0], 0, extent - 1)

    builder().charge(_CALL_SECONDS, source.size * _ELEMENT_SECONDS)
    shape = (*source.shape[:axis], *source.shape[axis + 1 :])
    return arrays.result(Elements(shape, INT, best, (source.full_cost + 4) * extent))


rule(np.argmin)(partial(_arg_extreme, np.minimum))
rule(np.argmax)(partial(_arg_extreme, np.maximum))


def accumulate(ufunc: Any, a: Any, axis: int = 0, dtype: Any = None) -> Any:
    given = as_ragged(a)
    if isinstance(given, Ragged):
        packed = given.packed()
        return packed.like(accumulate(ufunc, packed.array, axis, dtype))
    source, holds_ints = given.read(), dtype is None and given.storage.holds_ints
    axis = normalize_axis_index(known(axis, "an axis"), source.ndim)
    dtype = entries.supported(ufunc.accumulate(np.ones(1, source.dtype), dtype=dtype).dtype)
    if ufunc is np.power and dtype.kind == "i":
        raise Unsupported("accumulates powers of integers")
    buffer, combine = elements.new_buffer(source.shape, dtype), _combiner(ufunc, dtype)

    def line(index: Index) -> None:
        def put(total: Entry | None, position: Scalar) -> Any:
            spot = (*index[:axis], position, *index[axis:])
            entry = source.at(*spot)
            total = entries.cast(entry, dtype) if total is None else combine(total, entry)
            elements.store(buffer, elements.flat_index(spot, source.shape), total)
            return entries.parts(total)

        rest = source.shape[axis] - 1
        scalars.fold(rest, put(None, 0), lambda n, i: put(entries.joined(n), scalars.add(i, 1)))

    if source.size:
        elements.for_each((*source.shape[:axis], *source.shape[axis + 1 :]), line)
    builder().charge(_CALL_SECONDS, 4 * source.size * _ELEMENT_SECONDS)
    totals = arrays.new(elements.in_buffer(buffer, source.shape, dtype), is_packed=given.is_packed)
    totals.storage.holds_ints = dtype == REAL and holds_ints
    return totals


def _running(
    ufunc: Any, a: Any, axis: int | None = None, dtype: Any = None, out: Any = None
) -> Any:
    a, axis = (shapes.ravel(a), 0) if axis is None else (a, axis)
    return ufuncs.into(out, accumulate(ufunc, a, axis, dtype))


rule(np.cumsum)(partial(_running, np.add))
rule(np.cumprod)(partial(_running, np.multiply))
