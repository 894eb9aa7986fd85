"""Subscripts of arrays, with NumPy's meaning. No subscript can reach outside its array."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from optidyno.compiler.library.numpy.core import creation, shapes, ufuncs
from optidyno.compiler.library.registry import rule
from optidyno.compiler.refusal import NeedsConstant, Unsupported
from optidyno.compiler.values.array import arrays, elements, ragged
from optidyno.compiler.values.array.arrays import Array
from optidyno.compiler.values.array.elements import Index
from optidyno.compiler.values.array.ragged import Ragged, underlying
from optidyno.compiler.values.builder import builder
from optidyno.compiler.values.compound.objects import concrete, is_known
from optidyno.compiler.values.conversion import as_array, as_ragged
from optidyno.compiler.values.scalar import entries, numbers, raising, scalars
from optidyno.compiler.values.scalar.entries import BOOL, INT
from optidyno.compiler.values.scalar.scalars import Scalar

_ALL = slice(None)
_SECONDS, _GATHER_SECONDS = 1.2e-7, 3e-9
_OUTSIDE = "indexed outside an array"


def _is_outside(position: Scalar, length: Scalar) -> Scalar:
    return scalars.either(scalars.lt(position, scalars.neg(length)), scalars.le(length, position))


def _from_start(position: Scalar, length: Scalar, capacity: int) -> Scalar:
    position = scalars.select(scalars.lt(position, 0), scalars.add(position, length), position)
    return scalars.clamp(position, 0, max(capacity - 1, 0))


def checked(position: Scalar, length: Scalar, capacity: int | None = None) -> Scalar:
    """A position inside the axis. Negative ones count from the end."""
    raising.raise_if(True if length == 0 else _is_outside(position, length), IndexError, _OUTSIDE)
    return _from_start(position, length, length if capacity is None else capacity)


def _position(part: Any) -> Scalar:
    given = ufuncs.operand_of(part)
    assert isinstance(given, numbers.Number)
    if given.dtype == BOOL:
        raise Unsupported("indexes an array with a single Boolean")
    raising.raise_if(scalars.not_(given.is_whole), IndexError, "indexed with a float")
    return entries.cast(given.entry, INT)


def _is_scalar(part: Any) -> bool:
    return numbers.is_number(part) or (arrays.is_array(part) and not part.shape)


def _is_lookup(part: Any) -> bool:
    return isinstance(part, Array | Ragged)


def _is_mask(part: Any) -> bool:
    return _is_lookup(part) and ufuncs.dtype_of(part) == BOOL


def _parts(key: Any, shape: tuple[int, ...]) -> list[Any]:
    """A scalar, a slice or an array for each axis, and None for each new one."""
    parts: list[Any] = []
    for part in key if isinstance(key, tuple) else (key,):
        if part is None or part is Ellipsis or isinstance(part, slice):
            parts.append(part)
        else:
            parts.append(_position(part) if _is_scalar(part) else as_ragged(part))
    widths = [
        len(shapes.shape_of(n)) if _is_mask(n) else n is not None and n is not ... for n in parts
    ]
    if (spare := len(shape) - sum(widths)) < 0:
        raising.throw(IndexError, "used too many indices")
    expanded: list[Any] = []
    for part in parts if any(each is ... for each in parts) else [*parts, ...]:
        if part is ...:
            expanded += [_ALL] * spare
            continue
        if _is_mask(part) and isinstance(part, Array):
            axis = sum(each is not None for each in expanded)
            if part.shape != shape[axis : axis + part.ndim]:
                raising.throw(IndexError, "used a mask of the wrong shape")
            if part.is_known:
                expanded += map(arrays.new, part.data().nonzero())
                continue
            if part.ndim > 1:
                raise NeedsConstant("uses a mask on several of an array's axes, but not all")
        expanded.append(part)
    return expanded


def span(part: slice, length: Scalar, capacity: int) -> tuple[Scalar, int, Scalar, int]:
    """A slice's start, step and count, and the most that the count can be."""
    if is_known(part) and not scalars.varies(length):
        taken = range(length)[part]
        return taken.start, taken.step, len(taken), len(taken)
    start, stop, step = (
        None if each is None else numbers.as_integer(each)
        for each in (part.start, part.stop, part.step)
    )
    step = scalars.known(1 if step is None else step, "a slice step")
    least, most = (0, length) if step > 0 else (-1, scalars.sub(length, 1))

    def resolved(end: Scalar, default: Scalar) -> Scalar:
        if end is None:
            return default
        end = scalars.select(scalars.lt(end, 0), scalars.add(end, length), end)
        end = scalars.select(scalars.lt(end, least), least, end)
        return scalars.narrowed(scalars.select(scalars.lt(most, end), most, end), least, capacity)

    ends = (least, most) if step > 0 else (most, least)
    first, last = resolved(start, ends[0]), resolved(stop, ends[1])
    near, far = (first, last) if step > 0 else (last, first)
    distance = scalars.fixed_difference(far, near)
    distance = scalars.maximum(scalars.sub(far, near) if distance is None else distance, 0)
    count = distance
    if abs(step) > 1:
        count = scalars.divmod_(scalars.add(distance, abs(step) - 1), abs(step))[0]
    return first, step, count, int(min(scalars.bounds(count)[1], -(-capacity // abs(step))))


def _window_width(part: slice) -> int | None:
    """Of a slice such as `i : i + 3`, which is shorter only if it runs off an end."""
    if part.start is None or part.stop is None or part.step is not None:
        return None
    width = scalars.fixed_difference(numbers.as_integer(part.stop), numbers.as_integer(part.start))
    return width if width and width > 0 else None


def _sliced(source: Array | Ragged, parts: list[Any], select: Any = None) -> Array | Ragged:
    """A view, for scalars, slices and new axes."""
    varying, pattern = None, None
    if isinstance(source, Ragged):
        own = [each for each in parts if each is not None][source.axis]
        pattern = source if own is _ALL or own == _ALL else source.packed()
        source = pattern.array
    shape: list[int] = []
    axes: list[tuple[Scalar, int, int | None, bool]] = []  # start, step, new axis, needs clamping
    for part in parts:
        if part is None:
            shape.append(1)
            continue
        length = extent = source.shape[len(axes)]
        along = pattern if pattern and pattern.axis == len(axes) else None
        if along:
            length = along.length
        if not isinstance(part, slice):
            axes.append((checked(part, length, extent), 0, None, False))
            continue
        start, step, count, most = span(part, length, extent)
        if scalars.varies(count):
            if varying:
                raise NeedsConstant("takes a slice in which two lengths vary")
            width = None if along else _window_width(part)
            most = min(most, width or most)
            is_full = width is not None or bool(along and along.is_usually_full)
            mask = along.mask if along else None
            varying = (
                len(shape),
                length if mask else scalars.narrowed(count, 0, most),
                mask,
                is_full,
            )
        axes.append((start, step, len(shape), scalars.varies(start)))
        shape.append(most)
    extents = source.shape

    def place(index: Index) -> Index:
        positions = []
        for (start, step, axis, may_overrun), extent in zip(axes, extents, strict=True):
            position = start if axis is None else scalars.add(start, scalars.mul(step, index[axis]))
            positions.append(
                scalars.clamp(position, 0, max(extent - 1, 0)) if may_overrun else position
            )
        return tuple(positions)

    kept = [
        (step, shape[axis], n)
        for (_, step, axis, _), n in zip(axes, extents, strict=True)
        if axis is not None
    ]
    leading = [axis is None for _, _, axis, _ in axes]
    is_packed = source.is_packed and leading == sorted(leading, reverse=True)
    is_packed &= all(step == 1 for step, _, _ in kept) and all(a == b for _, a, b in kept[1:])
    view = source.view(tuple(shape), place, None if varying else select, is_packed=is_packed)
    return Ragged(view, *varying) if varying else view


def _lookup(part: Any, length: Scalar, capacity: int) -> Array | Ragged:
    """An index array's positions, counted from the start."""
    if not _is_lookup(part):
        part = as_array(numbers.python_int(part))
    if ufuncs.dtype_of(part).kind not in "iu" and shapes.size_of(part) != 0:
        raise NeedsConstant("indexes with an array of floats")
    if isinstance(part, Array) and part.is_known and not scalars.varies(length):
        positions = part.data().astype(np.int64)
        raising.raise_if(
            bool(((positions < -length) | (positions >= length)).any()), IndexError, _OUTSIDE
        )
        return arrays.new(np.where(positions < 0, positions + length, positions))
    is_outside = ufuncs.combined(lambda n: _is_outside(n, length), [part], [INT], BOOL)
    raising.raise_if(ufuncs.any_of(is_outside), IndexError, _OUTSIDE)
    return as_ragged(
        ufuncs.combined(lambda n: _from_start(n, length, capacity), [part], [INT], INT, 0)
    )


def _gathered(source: Array | Ragged, parts: list[Any]) -> Array | Ragged:
    """A view, though NumPy makes a copy. Scalars count as index arrays too."""
    picked = [n for n, part in enumerate(parts) if part is not None and not isinstance(part, slice)]
    rest = _sliced(source, [_ALL if n in picked else part for n, part in enumerate(parts)])
    lengths: list[Scalar] = list(rest.array.shape if isinstance(rest, Ragged) else rest.shape)
    if isinstance(rest, Ragged) and rest.axis in picked:
        lengths[rest.axis], rest = rest.length, rest.packed().array
    rest = as_array(rest)
    lookups = [_lookup(parts[axis], lengths[axis], rest.shape[axis]) for axis in picked]
    plain, pattern = ufuncs.aligned(lookups)
    middle = arrays.broadcast_shapes(*(as_array(each).shape for each in plain))
    readers = [as_array(each).read().broadcast(middle) for each in plain]
    others = [axis for axis in range(rest.ndim) if axis not in picked]
    first = picked[0] if picked[-1] - picked[0] < len(picked) else 0
    after = first + len(middle)

    def place(index: Index) -> Index:
        found = dict(zip(others, (*index[:first], *index[after:]), strict=True))
        for axis, reader in zip(picked, readers, strict=True):
            found[axis] = scalars.clamp(
                reader.at(*index[first:after]), 0, max(rest.shape[axis] - 1, 0)
            )
        return tuple(found[axis] for axis in range(rest.ndim))

    extents = [rest.shape[axis] for axis in others]
    view = rest.view((*extents[:first], *middle, *extents[first:]), place, None)
    builder().charge(8 * _SECONDS, view.size * _GATHER_SECONDS)
    return pattern.like(view, after + pattern.axis - pattern.array.ndim) if pattern else view


def _masked(source: Array | Ragged, parts: list[Any]) -> Ragged:
    place = next(n for n, part in enumerate(parts) if _is_mask(part))
    if sum(map(_is_lookup, parts)) > 1:
        raise NeedsConstant("mixes a mask that depends on x with another index array")
    scalar_places = [
        n for n, each in enumerate(parts) if not (each is None or isinstance(each, slice))
    ]
    if scalar_places[-1] - scalar_places[0] >= len(scalar_places):
        raise NeedsConstant("puts a slice between a mask and an index")
    mask, axis = parts[place], sum(n is None or isinstance(n, slice) for n in parts[:place])
    rest = _sliced(source, [*parts[:place], _ALL, *parts[place + 1 :]])
    if isinstance(rest, Array) and isinstance(mask, Array):
        builder().charge(8 * _SECONDS, rest.size * _GATHER_SECONDS)
        return ragged.masked(rest, axis, mask.read())
    if isinstance(rest, Ragged) and isinstance(mask, Ragged) and rest.axis == axis:
        if not rest.has_positions_of(mask):
            raising.raise_if(
                scalars.ne(rest.length, mask.length), IndexError, "used a mask of the wrong shape"
            )
            rest, mask = rest.packed(), mask.packed()
        if rest.capacity == mask.capacity:
            return ragged.masked(rest.array, axis, mask.filled(False).read())
    return ragged.masked(as_array(rest), axis, as_array(mask).read())


def selection(source: Array | Ragged, key: Any) -> tuple[Array | Ragged, bool]:
    """A view of what the key picks, and whether NumPy would give a copy."""
    shape = underlying(source).shape
    if isinstance(key, Array) and key.dtype == BOOL and key.shape == shape and key.ndim > 1:
        flat = as_array(source).view((key.size,), lambda i: elements.unravelled(i[0], shape), None)
        return selection(flat, shapes.ravel(key))
    if isinstance(source, Ragged) and isinstance(key, Array | np.ndarray) and key.dtype == BOOL:
        return selection(source.whole(), key)
    parts = _parts(key, shape)
    if any(map(_is_mask, parts)):
        return _masked(source, parts), True
    if any(map(_is_lookup, parts)):
        return _gathered(source, parts), True
    select: Callable[[Any], Any] | None = None
    if is_known(key):
        select = operator.itemgetter((*parts, ...))
    view = _sliced(source, parts, select)
    # An index array with no axes makes a copy too.
    has_array = any(map(arrays.is_array, key if isinstance(key, tuple) else (key,)))
    return view, bool(underlying(view).shape) and (has_array or underlying(source).is_flat)


def getitem(source: Array | Ragged, key: Any) -> Any:
    builder().charge(_SECONDS)
    view, is_copy = selection(source, key)
    holds_ints = underlying(view).storage.holds_ints
    if isinstance(view, Ragged):
        if not is_copy:
            return view
        return view.like(arrays.new(view.array.read(), is_packed=False, holds_ints=holds_ints))
    if is_copy:
        if isinstance(source, Array) and source.is_known and is_known(key):
            content = source.data()[concrete(key)]
        else:
            content = view.read()
        view = arrays.new(content, is_packed=False, holds_ints=holds_ints)
    if view.shape or any(each is ... for each in (key if isinstance(key, tuple) else [key])):
        return view
    if view.is_known:
        return view.data()[()]
    return numbers.number(view.at(), view.dtype, False, holds_ints)


@rule(np.flatnonzero)
def flatnonzero(a: Any) -> Ragged:
    flags = creation.array(shapes.ravel(a), bool, copy=None)
    flags = flags.packed().filled(False) if isinstance(flags, Ragged) else flags
    return ragged.masked(arrays.new(np.arange(flags.size)), 0, flags.read())


@rule(np.nonzero)
def nonzero(a: Any) -> tuple[Ragged, ...]:
    flat = flatnonzero(a)
    if len(shape := shapes.shape_of(a)) == 1:
        return (flat,)
    return tuple(
        flat.like(arrays.new(each.ravel())) for each in np.indices(as_array(a).shape or shape)
    )


@rule(np.where)
def where(condition: Any, *choices: Any) -> Any:
    return ufuncs.where_(condition, *choices) if choices else nonzero(condition)
