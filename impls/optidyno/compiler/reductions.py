"""NumPy's sums, extremes and matrix products. Signatures follow NumPy's."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from optidyno.compiler import arrays, scalars, shapes
from optidyno.compiler.arrays import Array, Index
from optidyno.compiler.builder import builder
from optidyno.compiler.program import Kind
from optidyno.compiler.refusal import Unsupported
from optidyno.compiler.scalars import Scalar

Combine = Callable[[Scalar, Scalar], Scalar]

_RUN = 1024  # longer sums go in two levels, which keeps float32 accurate
_PAIRWISE = range(8, 129)


def minimum(a: Scalar, b: Scalar) -> Scalar:
    """Like NumPy's, and unlike C's, it passes NaN on."""
    return scalars.select(scalars.bitwise("or", scalars.compare("lt", a, b), isnan(a)), a, b)


def maximum(a: Scalar, b: Scalar) -> Scalar:
    return scalars.select(scalars.bitwise("or", scalars.compare("gt", a, b), isnan(a)), a, b)


def isnan(a: Scalar) -> Scalar:
    return scalars.kind_of(a) is Kind.REAL and scalars.compare("ne", a, a)


def logical(op: str, a: Scalar, b: Scalar) -> Scalar:
    return scalars.bitwise(op, scalars.convert(a, Kind.BOOL), scalars.convert(b, Kind.BOOL))


def _fold(count: int, start: Scalar, combine: Combine, term: Callable[[Scalar], Scalar]) -> Scalar:
    def run(length: int, first: Scalar) -> Scalar:
        return scalars.fold(
            length, start, lambda so_far, i: combine(so_far, term(scalars.add(first, i)))
        )

    if count <= _RUN:
        return run(count, 0)
    runs, spare = divmod(count, _RUN)
    return scalars.fold(
        runs,
        run(spare, count - spare),
        lambda so_far, i: combine(so_far, run(_RUN, scalars.multiply(i, _RUN))),
    )


def _pairwise(count: int, term: Callable[[Scalar], Scalar]) -> Scalar:
    """In NumPy's order, so that it rounds alike: eight interleaved sums, then what is left over."""
    rounds, spare = divmod(count, 8)

    def strand(first: int) -> Scalar:
        return _fold(
            rounds, 0.0, scalars.add, lambda i: term(scalars.add(first, scalars.multiply(i, 8)))
        )

    sums = [strand(first) for first in range(8)]
    while len(sums) > 1:
        sums = list(map(scalars.add, sums[::2], sums[1::2]))
    return _fold(spare, sums[0], scalars.add, lambda i: term(scalars.add(8 * rounds, i)))


def _reduce(
    combine: Combine, identity: Scalar, values: Any, axis: Any = None, *, keepdims: bool = False
) -> Any:
    """With no identity, the first element starts the total."""
    source = shapes.as_array(values)
    axes = normalize_axis_tuple(range(source.ndim) if axis is None else axis, source.ndim)
    others = [each for each in range(source.ndim) if each not in axes]
    source = shapes.transpose(arrays.stable(source) if others else source, [*others, *axes])
    kind = Kind.BOOL if isinstance(identity, bool) else source.kind
    if identity is None and not source.size:
        raise ValueError("an empty array has no extreme")
    if type(identity) is int:
        kind = max(kind, Kind.INT)

    def total(index: Index) -> Scalar:
        if len(index) == source.ndim:
            return source.at(*index)
        start = identity
        if identity is None:
            start = source.at(*index, *[0] * (source.ndim - len(index)))
        extent = source.shape[len(index)]
        is_sum = combine is scalars.add and kind is Kind.REAL and source.ndim == 1
        if is_sum and extent in _PAIRWISE and builder().sums_as_numpy:
            return _pairwise(extent, source.at)
        return _fold(extent, scalars.convert(start, kind), combine, lambda i: total((*index, i)))

    totals = Array(source.shape[: len(others)], kind, total, computed=True)
    result = arrays.kept(totals) if others else totals.at()
    if keepdims:
        extents = iter(totals.shape)
        return shapes.reshape(
            result, [1 if a in axes else next(extents) for a in range(source.ndim)]
        )
    return result


sum_ = partial(_reduce, scalars.add, 0)
prod = partial(_reduce, scalars.multiply, 1)
min_ = partial(_reduce, minimum, None)
max_ = partial(_reduce, maximum, None)
any_ = partial(_reduce, partial(logical, "or"), False)
all_ = partial(_reduce, partial(logical, "and"), True)


def _count(values: Any, axis: Any) -> int:
    shape = shapes.as_array(values).shape
    axes = normalize_axis_tuple(range(len(shape)) if axis is None else axis, len(shape))
    return math.prod(shape[each] for each in axes)


def mean(values: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return shapes.apply(scalars.divide, sum_(values, axis, keepdims=keepdims), _count(values, axis))


def var(values: Any, axis: Any = None, *, ddof: int = 0) -> Any:
    deviations = shapes.apply(scalars.subtract, values, mean(values, axis, keepdims=True))
    squares = sum_(shapes.apply(scalars.multiply, deviations, deviations), axis)
    return shapes.apply(scalars.divide, squares, _count(values, axis) - ddof)


def std(values: Any, axis: Any = None, *, ddof: int = 0) -> Any:
    return shapes.apply(partial(scalars.call, "sqrt"), var(values, axis, ddof=ddof))


def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    is_vector = isinstance(axis, int) or shapes.as_array(x).ndim == 1
    if ord is None or ord == (2 if is_vector else "fro"):
        squares = sum_(shapes.apply(scalars.multiply, x, x), axis, keepdims=keepdims)
        return shapes.apply(partial(scalars.call, "sqrt"), squares)
    if not is_vector or ord not in (1, math.inf):
        raise Unsupported(f"takes a norm of order {ord}")
    return (sum_ if ord == 1 else max_)(shapes.apply(scalars.absolute, x), axis, keepdims=keepdims)


def arg_extreme(better: str, values: Any) -> Scalar:
    source = shapes.ravel(values)
    last = source.size - 1

    def step(best: Scalar, position: Scalar) -> Scalar:
        holder, rival = source.at(scalars.narrowed(best, 0, last)), source.at(position)
        wins = logical("or", scalars.compare(better, rival, holder), isnan(rival))
        return scalars.select(
            logical("and", wins, scalars.logical_not(isnan(holder))), position, best
        )

    return scalars.narrowed(scalars.fold(source.size, 0, step), 0, last)


def accumulate(combine: Combine, values: Any, axis: int | None = None) -> Array:
    source = shapes.ravel(values) if axis is None else shapes.as_array(values)
    axis = normalize_axis_index(axis or 0, source.ndim)
    totals = arrays.empty(source.shape, max(source.kind, Kind.INT))
    arrays.copy_into(totals, source)
    extent = max(source.shape[axis] - 1, 0)
    earlier, later = shapes.window(totals, axis, 0, extent), shapes.window(totals, axis, 1, extent)
    # Unbuffered on purpose: each step reads what the one before it wrote.
    steps = Array(later.shape, totals.kind, lambda i: combine(earlier.at(*i), later.at(*i)))
    arrays.copy_into(later, steps)
    return arrays.frozen(totals)


def matmul(a: Any, b: Any) -> Any:
    left, right = shapes.as_array(a), shapes.as_array(b)
    if not (0 < left.ndim <= 2 and 0 < right.ndim <= 2) or left.kind is right.kind is Kind.BOOL:
        raise Unsupported("takes a matrix product of something other than vectors and matrices")
    if left.shape[-1] != right.shape[0]:
        raise ValueError(f"shapes {left.shape} and {right.shape} do not align")
    if right.ndim == 2:
        left = shapes.reshape(arrays.kept(left), (*left.shape, 1))
    return sum_(shapes.apply(scalars.multiply, left, right), axis=-right.ndim)


def dot(a: Any, b: Any) -> Any:
    if scalars.is_scalar(a) or scalars.is_scalar(b):
        return shapes.apply(scalars.multiply, a, b)
    return matmul(a, b)


def outer(a: Any, b: Any) -> Any:
    return shapes.apply(scalars.multiply, shapes.reshape(a, (-1, 1)), shapes.ravel(b))


def polyval(p: Any, x: Any) -> Any:
    coefficients = arrays.kept(shapes.as_array(p))

    def horner(point: Scalar) -> Scalar:
        def step(total: Scalar, i: Scalar) -> Scalar:
            return scalars.add(scalars.multiply(total, point), coefficients.at(i))

        return scalars.fold(coefficients.size, np.float64(0), step)

    return shapes.apply(horner, x)
