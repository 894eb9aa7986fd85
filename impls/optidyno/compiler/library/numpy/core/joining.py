"""NumPy's ways to join and rotate arrays. Signatures follow NumPy's."""

import math
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from optidyno.compiler.library.numpy.core import creation, shapes
from optidyno.compiler.library.registry import padded, rule
from optidyno.compiler.refusal import NeedsConstant
from optidyno.compiler.values.array import arrays
from optidyno.compiler.values.array.arrays import Array
from optidyno.compiler.values.array.elements import Elements
from optidyno.compiler.values.array.ragged import Ragged
from optidyno.compiler.values.builder import builder
from optidyno.compiler.values.compound import merging
from optidyno.compiler.values.compound.objects import List, known
from optidyno.compiler.values.conversion import (
    as_array,
    as_ragged,
    as_rows,
    contents_of,
    converted,
    joined,
    read,
)
from optidyno.compiler.values.scalar import entries, numbers, scalars
from optidyno.compiler.values.scalar.entries import REAL
from optidyno.compiler.values.scalar.scalars import Scalar

_CALL_SECONDS = 1e-6


def _pieces(things: Any) -> list[Any]:
    if isinstance(things, List):
        rows = as_rows(contents_of(things))
        things = map(rows.item, range(scalars.known(rows.length, "a number of arrays")))
    elif not isinstance(things, tuple | list):
        whole = as_array(things)
        things = [_row(whole, place) for place in range(whole.shape[0])]
    return [merging.distribute(_piece, each) for each in things]


def _row(whole: Array, place: int) -> Array:
    return whole.view(whole.shape[1:], lambda index: (place, *index), None, is_packed=True)


def _piece(thing: Any) -> Array | Ragged:
    source = as_ragged(thing)
    creation.defer_if_empty(thing, source)
    return source


@rule(np.concatenate)
def concatenate(things: Any, axis: int | None = 0, *, dtype: Any = None) -> Any:
    pieces = _pieces(things)
    if dtype is not None:
        pieces = [merging.distribute(creation.asarray, each, dtype) for each in pieces]
    return merging.distribute(partial(_concatenate, axis), *pieces)


def _concatenate(axis: int | None, *pieces: Any) -> Any:
    if axis is None:
        pieces, axis = tuple(map(shapes.ravel, pieces)), 0
    if any(isinstance(n, Ragged) and not n.is_usually_full for n in pieces):
        return _concatenate_ragged(axis, pieces)
    sources = [read(each) for each in pieces]
    axis = normalize_axis_index(axis, sources[0].ndim)
    if len({(each.ndim, each.shape[:axis], each.shape[axis + 1 :]) for each in sources}) > 1:
        raise NeedsConstant("joins arrays that differ in shape")
    dtype = entries.supported(np.result_type(*(each.dtype for each in sources)))
    builder().charge(2 * _CALL_SECONDS)
    is_packed = all(as_array(each).is_packed for each in pieces)
    made = arrays.new(
        joined([converted(each, dtype) for each in sources], axis), is_packed=is_packed
    )
    flags = (n.dtype.kind in "biu" or n.storage.holds_ints for n in map(as_array, pieces))
    made.storage.holds_ints = dtype == REAL and scalars.both(*flags)
    return made


def _concatenate_ragged(axis: int, pieces: tuple[Any, ...]) -> Ragged:
    if any(len(shapes.shape_of(each)) != 1 for each in pieces):
        raise NeedsConstant("joins matrices whose sizes vary")
    masks, length = [], 0
    for each in pieces:
        is_ragged = isinstance(each, Ragged)
        size = each.capacity if is_ragged else each.size
        masks.append(Elements((size,), entries.BOOL, each.has if is_ragged else lambda index: True))
        length = scalars.add(length, each.length if is_ragged else size)
    whole = _concatenate(axis, *(n.array if isinstance(n, Ragged) else n for n in pieces))
    return Ragged(whole, 0, length, joined(masks, 0))


@rule(np.stack)
def stack(things: Any, axis: int = 0) -> Any:
    return shapes.permuting(np.moveaxis, creation.array(things), 0, axis)


@rule(np.hstack)
def hstack(things: Any) -> Any:
    pieces = [shapes.at_least(1, each) for each in _pieces(things)]
    return concatenate(pieces, min(len(shapes.shape_of(pieces[0])) - 1, 1))


@rule(np.vstack)
def vstack(things: Any) -> Any:
    if isinstance(things, List) and scalars.varies(as_rows(contents_of(things)).length):
        rows = creation.array(things)
        if len(shapes.shape_of(rows)) == 2:
            return rows
    return concatenate([shapes.at_least(2, each) for each in _pieces(things)])


@rule(np.column_stack)
def column_stack(things: Any) -> Any:
    pieces = [as_array(each) for each in _pieces(things)]
    return concatenate([shapes.reshape(n, (-1, 1)) if n.ndim < 2 else n for n in pieces], 1)


@rule(np.append)
def append(arr: Any, values: Any, axis: int | None = None) -> Any:
    return concatenate([arr, values], axis)


@rule(np.roll)
def roll(a: Any, shift: Any, axis: Any = None) -> Any:
    if axis is None:
        return shapes.reshape(roll(shapes.ravel(a), shift, 0), as_array(a).shape)
    if shapes.shape_of(shift) or shapes.shape_of(axis):
        axes = known(axis, "an axis")
        shifts = shapes.broadcast_arrays(shift, axes)[0]
        for n, each in enumerate(np.broadcast_to(axes, shifts.shape).tolist()):
            a = roll(a, numbers.number(shifts.at(n), shifts.dtype), each)
        return a
    given = as_array(a)
    source = given.read()
    axis = normalize_axis_index(axis, source.ndim)
    extent = max(source.shape[axis], 1)
    back = scalars.divmod_(scalars.neg(numbers.as_integer(shift)), extent)[1]

    def place(position: Scalar) -> Scalar:
        moved = scalars.add(position, back)
        wrapped = scalars.select(scalars.lt(moved, extent), moved, scalars.sub(moved, extent))
        return scalars.narrowed(wrapped, 0, extent - 1)

    builder().charge(8 * _CALL_SECONDS)
    rolled = shapes.along(source, axis, source.shape[axis], place)
    return arrays.new(rolled, is_packed=given.is_packed, holds_ints=given.storage.holds_ints)


@rule(padded, always=True)
def _padded(values: Any, fill: Any) -> tuple[Any, Any]:
    source = as_ragged(values)
    if isinstance(source, Array):
        return source, source.shape[0]
    if source.array.ndim != 1:
        raise NeedsConstant("sorts a matrix whose size varies")
    fill = entries.from_known(fill)
    if source.array.dtype.kind in "iu" and not math.isfinite(fill):
        fill = int(np.iinfo(source.array.dtype).max)
    return source.packed().filled(fill), numbers.python_int(source.length)
