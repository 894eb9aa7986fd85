"""Assignment to a subscript of an array."""

from typing import Any

import numpy as np

from optidyno.compiler.library.numpy.core import indexing, shapes, ufuncs
from optidyno.compiler.refusal import NeedsConstant
from optidyno.compiler.values.array import arrays, elements
from optidyno.compiler.values.array.arrays import Array
from optidyno.compiler.values.array.elements import Elements
from optidyno.compiler.values.array.ragged import Ragged, underlying
from optidyno.compiler.values.builder import builder
from optidyno.compiler.values.compound.objects import concrete, is_known
from optidyno.compiler.values.conversion import as_array, as_ragged, check_data
from optidyno.compiler.values.scalar import numbers, raising, scalars
from optidyno.compiler.values.scalar.entries import INT
from optidyno.compiler.values.scalar.scalars import Scalar

_SECONDS = 1.2e-7


def setitem(target: Array | Ragged, key: Any, values: Any) -> None:
    builder().charge(_SECONDS)
    if isinstance(target, Array) and _set_known(target, key, values):
        return
    (view, is_gathered), source = indexing.selection(target, key), as_ragged(values)
    dtype = ufuncs.dtype_of(view)
    if ufuncs.dtype_of(source).kind == "c" and dtype.kind != "c":
        raise NeedsConstant("stores a complex number in an array of reals")
    if numbers.is_number(values) and dtype.kind in "iu":
        number, limits = numbers.as_number(values), np.iinfo(dtype)
        entry = number.entry
        fits = scalars.both(scalars.le(limits.min, entry), scalars.le(entry, limits.max))
        if number.dtype.kind == "f" or dtype != INT:
            raising.defer_if(scalars.not_(fits), "stored a number that its array cannot hold")
    elif not builder().is_in_library:
        ufuncs.defer_unless_fits(source, dtype)
    if not is_gathered:
        _check_overlap(view, source)
    if isinstance(view, Ragged):
        _set_ragged(view, source)
        return
    if isinstance(source, Ragged) and source.axis - source.array.ndim >= -view.ndim:
        source = as_array(ufuncs.aligned([source, view])[0][0])
    given = as_array(source).read()
    if given.ndim > view.ndim > 0 and set(given.shape[: -view.ndim]) == {1}:
        given = shapes.reshaped(given, given.shape[-view.ndim :])
    arrays.write(view, given)


def _progression(vector: Array) -> tuple[Scalar, Scalar]:
    """Where it starts in its storage, and its stride."""
    first, second = vector.flat_place((0,)), vector.flat_place((1,))
    stride = scalars.fixed_difference(second, first)
    return first, scalars.sub(second, first) if stride is None else stride


def _check_overlap(view: Array | Ragged, source: Array | Ragged) -> None:
    """Between vectors whose strides differ in size, NumPy may read what it has just written."""
    target, origin = underlying(view), underlying(source)
    are_vectors = all(each.ndim == 1 and each.size > 1 for each in (target, origin))
    if target.storage is not origin.storage or not are_vectors:
        return
    (start, stride), (read_start, read_stride) = _progression(target), _progression(origin)
    is_mixed = scalars.both(
        scalars.ne(stride, read_stride), scalars.lt(0, scalars.mul(stride, read_stride))
    )
    reads_ahead = len(target.storage.shape) == 1 and scalars.both(
        scalars.le(start, read_start), scalars.lt(0, stride), scalars.lt(stride, read_stride)
    )
    if (is_risky := scalars.both(is_mixed, scalars.not_(reads_ahead))) is False:
        return
    length = view.length if isinstance(view, Ragged) else view.size

    def clashes(position: Scalar) -> Scalar:
        """Whether what is read for this position is written for another."""
        place = scalars.add(read_start, scalars.mul(position, read_stride))
        other, gap = scalars.divmod_(scalars.sub(place, start), stride)
        are_inside = scalars.le(0, other), scalars.lt(other, length), scalars.lt(position, length)
        return scalars.both(scalars.eq(gap, 0), scalars.ne(other, position), *are_inside)

    if scalars.varies(start, stride, read_start, read_stride, length):
        (found,) = scalars.fold(
            target.size, [False], lambda n, i: [scalars.either(n[0], clashes(i))]
        )
        raising.defer_if(scalars.both(is_risky, found), "assigned between overlapping slices")
    elif any(map(clashes, range(length))):
        raise NeedsConstant("assigns between overlapping slices with different steps")


def _set_known(target: Array, key: Any, values: Any) -> bool:
    """An array that is built from constants stays a constant."""
    storage = target.storage
    is_plain = storage.scope is builder().scopes[-1] and storage.write_condition() is True
    if not (is_plain and target.is_known and is_known(key) and is_known(values)):
        return False
    assert storage.data is not None and target.select is not None
    data = storage.data.copy(order="K")
    if isinstance(values, Array) and values.storage is storage and values.select:
        given = values.select(data)  # so that they overlap as they do in Python
    else:
        check_data(given := concrete(values))
    try:
        target.select(data)[concrete(key)] = given
    except (IndexError, ValueError, OverflowError) as error:
        raising.throw(type(error), f"raised {type(error).__name__}")
    storage.note_write()
    storage.replace_data(data)
    return True


def _set_ragged(view: Ragged, source: Array | Ragged) -> None:
    end = view.axis - view.array.ndim
    if isinstance(source, Array) and (source.ndim < -end or source.shape[end] == 1):
        arrays.write(view.array, source.read(), view.has)
        return
    if isinstance(source, Ragged) and source.axis - source.array.ndim != end:
        raise NeedsConstant("assigns between axes whose lengths vary")
    if isinstance(source, Ragged) and source.has_positions_of(view):
        arrays.write(view.array, source.array.read(), view.has)
        return
    length = source.length if isinstance(source, Ragged) else source.shape[end]
    differs = scalars.ne(length, view.length)
    raising.defer_if(
        scalars.both(differs, scalars.eq(length, 1)), "broadcast a selection of one element"
    )
    raising.raise_if(differs, ValueError, "assigned an array of another length")
    given = (source.packed().array if isinstance(source, Ragged) else source).read()
    if not given.size:
        return
    ranks = _ranks(view.mask) if view.mask else None
    last = given.shape[end] - 1

    def place(position: Scalar) -> Scalar:
        return scalars.clamp(ranks.at(position) if ranks else position, 0, last)

    arrays.write(view.array, shapes.along(given, given.ndim + end, view.capacity, place), view.has)


def _ranks(mask: Elements) -> Elements:
    """How many true entries come before each."""
    buffer = elements.new_buffer(mask.shape, INT)

    def step(counts: Any, position: Scalar) -> list[Scalar]:
        elements.store(buffer, position, counts[0])
        return [scalars.add(counts[0], mask.at(position))]

    scalars.fold(mask.size, [0], step)
    return elements.in_buffer(buffer, mask.shape, INT)
