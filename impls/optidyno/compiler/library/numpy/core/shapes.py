"""The shapes of arrays, and NumPy's views of them. Signatures follow NumPy's."""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from optidyno.compiler.library.registry import rule
from optidyno.compiler.refusal import Unsupported
from optidyno.compiler.values.array import arrays, elements
from optidyno.compiler.values.array.arrays import Array
from optidyno.compiler.values.array.elements import Elements, Index, Shape
from optidyno.compiler.values.array.ragged import Ragged, underlying
from optidyno.compiler.values.compound import merging
from optidyno.compiler.values.compound.objects import concrete, is_known, known
from optidyno.compiler.values.conversion import as_array, as_ragged
from optidyno.compiler.values.scalar import numbers, scalars
from optidyno.compiler.values.scalar.scalars import Scalar


def known_shape(shape: Any) -> Shape:
    extents = known(shape, "an array size")
    return tuple(np.array(extents, ndmin=1).tolist())


@rule(np.shape)
def shape_of(a: Any) -> tuple[Any, ...]:
    source = as_ragged(a)
    if isinstance(source, Array):
        return source.shape
    shape, axis = source.array.shape, source.axis
    return (*shape[:axis], numbers.python_int(source.length), *shape[axis + 1 :])


@rule(np.size)
def size_of(a: Any) -> Any:
    source = as_ragged(a)
    if isinstance(source, Array):
        return source.size
    return numbers.python_int(
        scalars.mul(source.length, source.array.size // max(source.capacity, 1))
    )


rule(np.ndim)(lambda a: len(shape_of(a)))
rule(np.isscalar)(numbers.is_number)


@rule(np.result_type)
def result_type(*things: Any) -> Any:
    def example(thing: Any) -> Any:
        if isinstance(thing, numbers.Number):  # a Python number takes the type of what it meets
            zero = thing.dtype.type()
            return zero.item() if thing.is_python else zero
        return (
            thing
            if is_known(thing) and not isinstance(thing, Array)
            else underlying(as_ragged(thing)).dtype
        )

    split = [merging.by_flavour(n) if isinstance(n, numbers.Number) else n for n in things]
    return merging.distribute(lambda *given: np.result_type(*map(example, given)), *split)


def reshaped(source: Elements, shape: Shape) -> Elements:
    return source.view(shape, _reshaping(source.shape, shape))


def _reshaping(old: Shape, new: Shape) -> Callable[[Index], Index]:
    if [n for n in old if n != 1] != [n for n in new if n != 1]:
        return lambda index: elements.unravelled(elements.flat_index(index, new), old)

    def place(index: Index) -> Index:
        positions = iter(i for i, n in zip(index, new, strict=True) if n != 1)
        return tuple(0 if n == 1 else next(positions) for n in old)

    return place


def is_fortran(order: str | None) -> bool:
    if order not in ("C", "F", None):
        raise Unsupported(f"passes order={order!r}, which depends on the layout in memory")
    return order == "F"


@rule(np.reshape, always=True)
def reshape(a: Any, shape: Any, order: str = "C") -> Any:
    if is_fortran(order):
        return transpose(reshape(transpose(a), known_shape(shape)[::-1]))
    if isinstance(a, np.ndarray) and is_known(shape):
        data = a.reshape(concrete(shape))
        return data if np.may_share_memory(data, a) else arrays.new(data)
    source, asked = as_ragged(a), known_shape(shape)
    if isinstance(source, Ragged) and source.array.ndim == 1 and math.prod(asked) == -1:
        return source.like(reshape(source.array, asked), asked.index(-1))
    source = as_array(source)
    shape = np.broadcast_to(0, source.shape).reshape(asked).shape
    is_view = sum(n != 1 for n in source.shape) < 2 or source.is_packed
    is_view |= [n for n in source.shape if n != 1] == [n for n in shape if n != 1]
    source = source if is_view else source.possible_copy()
    select = operator.methodcaller("reshape", shape)
    return source.view(shape, _reshaping(source.shape, shape), select, is_packed=source.is_packed)


@rule(np.ravel, always=True)
def ravel(a: Any, order: str = "C") -> Any:
    source = as_ragged(transpose(a) if is_fortran(order) else a)
    if isinstance(source, Ragged) and source.array.ndim == 1:
        return source
    return reshape(contiguous(source), -1)


def contiguous(a: Any) -> Array:
    source = as_array(a)
    return source if source.is_packed else source.possible_copy()


@rule(np.squeeze, always=True)
def squeeze(a: Any, axis: Any = None) -> Any:
    return reshape(a, np.broadcast_to(0, as_array(a).shape).squeeze(axis).shape)


@rule(np.expand_dims, always=True)
def expand_dims(a: Any, axis: Any) -> Any:
    return reshape(a, np.expand_dims(np.broadcast_to(0, as_array(a).shape), axis).shape)


def at_least(ndim: int, a: Any) -> Any:
    shape = shape_of(a)
    return as_ragged(a) if len(shape) >= ndim else reshape(a, (1,) * (ndim - len(shape)) + shape)


rule(np.atleast_1d, always=True)(partial(at_least, 1))
rule(np.atleast_2d, always=True)(partial(at_least, 2))


@rule(np.transpose, always=True)
def transpose(a: Any, axes: Any = None) -> Any:
    source = as_ragged(a)
    ndim = len(shape_of(source))
    order = normalize_axis_tuple(range(ndim)[::-1] if axes is None else concrete(axes), ndim)
    if isinstance(source, Ragged):
        return source.like(transpose(source.array, order), order.index(source.axis))
    return source.view(
        tuple(source.shape[axis] for axis in order),
        lambda index: tuple(index[order.index(axis)] for axis in range(ndim)),
        partial(np.transpose, axes=order),
        is_packed=source.is_packed and order == tuple(range(ndim)),
    )


def permuting(function: Any, a: Any, *args: Any, **keywords: Any) -> Any:
    axes = np.broadcast_to(0, range(len(shape_of(a))))
    return transpose(a, function(axes, *args, **keywords).shape)


rule(np.moveaxis, always=True)(partial(permuting, np.moveaxis))
rule(np.swapaxes, always=True)(partial(permuting, np.swapaxes))


@rule(np.broadcast_to)
def broadcast_to(array: Any, shape: Any) -> Array:
    source, shape = as_array(array).read_only(), known_shape(shape)
    source.read().broadcast(shape)  # stores it, if that pays
    return source.view(shape, elements.broadcasting(source.shape, shape), None)


@rule(np.broadcast_arrays)
def broadcast_arrays(*things: Any) -> tuple[Array, ...]:
    shape = arrays.broadcast_shapes(*(as_array(each).shape for each in things))
    return tuple(broadcast_to(each, shape) for each in things)


def along(source: Elements, axis: int, extent: int, place: Callable[[Scalar], Scalar]) -> Elements:
    """A view that rearranges one axis."""
    shape = (*source.shape[:axis], extent, *source.shape[axis + 1 :])
    return source.view(shape, lambda i: (*i[:axis], place(i[axis]), *i[axis + 1 :]))
