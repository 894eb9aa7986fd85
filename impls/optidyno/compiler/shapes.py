"""NumPy's ways to build and rearrange arrays. Signatures follow NumPy's."""

import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from optidyno.compiler import arrays, scalars
from optidyno.compiler.arrays import Array, Index
from optidyno.compiler.builder import builder
from optidyno.compiler.lists import LocalList
from optidyno.compiler.program import Kind, Value
from optidyno.compiler.refusal import NeedsPython, Unsupported
from optidyno.compiler.scalars import Scalar

_FEW_PIECES = 4


def is_staged(thing: object) -> bool:
    """Whether any part of it is unknown until the run."""
    if isinstance(thing, LocalList) and thing.filled is not None:
        return True
    if isinstance(thing, tuple | LocalList):
        return any(map(is_staged, thing))
    if isinstance(thing, dict):
        return any(map(is_staged, thing.values()))
    if isinstance(thing, slice):
        return is_staged((thing.start, thing.stop, thing.step))
    return isinstance(thing, Value | Array)


def as_array(thing: Any) -> Array:
    if isinstance(thing, LocalList):
        thing = thing.read()
    if isinstance(thing, Array):
        return thing
    if isinstance(thing, np.ndarray):
        return arrays.from_data(thing)
    if scalars.is_scalar(thing):
        return Array((), scalars.kind_of(thing), lambda index: thing)
    if not isinstance(thing, list | tuple | range):
        refusal = Unsupported if isinstance(thing, complex) else NeedsPython
        raise refusal(f"computes with a {type(thing).__name__}; numbers and NumPy arrays compile")
    return stack(thing) if is_staged(thing) else arrays.from_data(np.array(thing))


def apply(rule: Callable[..., Scalar], *operands: Any) -> Any:
    """A rule for scalars, broadcast over its operands."""
    if all(map(scalars.is_scalar, operands)):
        return rule(*operands)
    return arrays.elementwise(rule, *map(as_array, operands))


def kind_for(dtype: Any) -> Kind:
    dtype = np.dtype(dtype)
    if dtype in (np.dtype(np.float64), builder().dtype):
        return Kind.REAL
    if dtype not in (np.dtype(bool), np.dtype(np.int64), np.dtype(np.int32)):
        raise Unsupported(f"converts to {dtype}")
    return Kind.BOOL if dtype == np.dtype(bool) else Kind.INT


def array(values: Any, dtype: Any = None, copy: bool | None = True) -> Any:
    source = as_array(values)
    kind = source.kind if dtype is None else kind_for(dtype)
    if kind is source.kind and not copy and not source.is_list:
        return source
    return arrays.elementwise(lambda entry: scalars.convert(entry, kind), source)


def asarray(values: Any, dtype: Any = None) -> Any:
    return array(values, dtype, copy=None)


def _known_shape(shape: Any) -> tuple[int, ...]:
    extents = shape if isinstance(shape, tuple | list) else (shape,)
    return tuple(int(scalars.known(extent, "an array size")) for extent in extents)


def full(shape: Any, fill_value: Any, dtype: Any = None) -> Any:
    return array(arrays.broadcast(as_array(fill_value), _known_shape(shape)), dtype)


def full_like(model: Any, fill_value: Any, dtype: Any = None) -> Any:
    model = as_array(model)
    return full(model.shape, fill_value, dtype or (bool, int, float)[model.kind])


def reshape(values: Any, shape: Any) -> Array:
    source = as_array(values)
    shape = np.broadcast_to(0, source.shape).reshape(_known_shape(shape)).shape
    before, after = ([extent for extent in each if extent != 1] for each in (source.shape, shape))
    if source.put and source.base is not None and len(before) > 1 and before != after:
        # NumPy gives a view or a copy here, depending on strides that are not tracked.
        raise Unsupported("reshapes a view of an array that it writes to")

    def place(index: Index) -> Index:
        flat, positions = arrays.flat_index(index, shape), []
        for axis, extent in reversed(list(enumerate(source.shape))):
            if extent == 1:
                positions.append(0)
            elif math.prod(source.shape[:axis]) == 1:
                positions.append(flat)
            else:
                flat, position = scalars.divmod_(flat, extent)
                positions.append(position)
        return tuple(reversed(positions))

    return source.view(shape, place)


def ravel(values: Any) -> Array:
    return reshape(values, -1)


def squeeze(values: Any) -> Array:
    return reshape(values, [extent for extent in as_array(values).shape if extent != 1])


def at_least(ndim: int, values: Any) -> Array:
    source = as_array(values)
    return reshape(source, (1,) * (ndim - source.ndim) + source.shape)


def transpose(values: Any, axes: Any = None) -> Array:
    source = as_array(values)
    order = [axis % source.ndim for axis in axes or reversed(range(source.ndim))]
    shape = tuple(source.shape[axis] for axis in order)
    return source.view(shape, lambda index: tuple(index[order.index(a)] for a in range(len(order))))


def along(source: Array, axis: int, extent: int, position: Callable[[Scalar], Scalar]) -> Array:
    """A view that rearranges one axis."""
    axis = normalize_axis_index(axis, source.ndim)
    shape = (*source.shape[:axis], extent, *source.shape[axis + 1 :])
    return source.view(shape, lambda i: (*i[:axis], position(i[axis]), *i[axis + 1 :]))


def window(source: Array, axis: int, start: int, extent: int) -> Array:
    return along(source, axis, extent, lambda position: scalars.add(position, start))


def flip(values: Any, axis: int | None = None) -> Array:
    source = as_array(values)
    for each in range(source.ndim) if axis is None else [axis]:
        last = source.shape[each] - 1
        source = along(source, each, last + 1, lambda i, last=last: scalars.subtract(last, i))  # type: ignore[misc]
    return source


def roll(values: Any, shift: Scalar, axis: int | None = None) -> Any:
    source = as_array(values)
    if axis is None:
        return array(reshape(roll(ravel(source), shift, 0), source.shape))
    extent = source.shape[axis]

    def position(index: Scalar) -> Scalar:
        return scalars.divmod_(scalars.subtract(index, shift), extent)[1]

    return array(along(source, axis, extent, position))


def diff(values: Any, n: int = 1, axis: int = -1) -> Array:
    source = as_array(values)
    for _ in range(n):
        extent = source.shape[axis] - 1
        later, earlier = window(source, axis, 1, extent), window(source, axis, 0, extent)
        source = apply(scalars.subtract, later, earlier)
    return source


def concatenate(sequence: Any, axis: int = 0) -> Array:
    if isinstance(sequence, Array):
        raise Unsupported("concatenates the rows of one array")
    pieces = [arrays.stable(as_array(piece)) for piece in sequence]
    axis = normalize_axis_index(axis, pieces[0].ndim)
    if len({piece.shape[:axis] + piece.shape[axis + 1 :] for piece in pieces}) > 1:
        raise ValueError("the arrays to join differ in shape")
    starts = [0, *itertools.accumulate(piece.shape[axis] for piece in pieces)]
    shape = (*pieces[0].shape[:axis], starts[-1], *pieces[0].shape[axis + 1 :])
    kind = max(piece.kind for piece in pieces)
    placed = [(start, piece) for start, piece in zip(starts, pieces, strict=False) if piece.size]
    if len(placed) > _FEW_PIECES:
        joined = arrays.empty(shape, kind)
        for start, piece in placed:
            arrays.copy_into(window(joined, axis, start, piece.shape[axis]), piece)
        return arrays.frozen(joined)

    def element(index: Index) -> Scalar:
        chosen: Scalar = scalars.convert(0, kind)
        for start, piece in placed:
            inside = scalars.clamp(scalars.subtract(index[axis], start), 0, piece.shape[axis] - 1)
            entry = piece.at(*index[:axis], inside, *index[axis + 1 :])
            chosen = scalars.select(scalars.compare("ge", index[axis], start), entry, chosen)
        return chosen

    return Array(shape, kind, element, computed=True)


def stack(sequence: Any, axis: int = 0) -> Array:
    if isinstance(sequence, Array) and axis == 0:
        return as_array(array(sequence))
    pieces = [as_array(piece) for piece in sequence]
    axis = normalize_axis_index(axis, pieces[0].ndim + 1)
    widened = [reshape(piece, (*piece.shape[:axis], 1, *piece.shape[axis:])) for piece in pieces]
    return concatenate(widened, axis)


def hstack(sequence: Any) -> Array:
    pieces = [at_least(1, piece) for piece in sequence]
    return concatenate(pieces, min(pieces[0].ndim - 1, 1))
