"""Functions that only move elements about.

Most are run for real on arrays of positions, which shows where each element goes.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from optidyno.compiler.library.numpy.core import shapes, ufuncs
from optidyno.compiler.library.registry import refuse, replaces, rule
from optidyno.compiler.refusal import Unsupported
from optidyno.compiler.values.array import arrays, elements
from optidyno.compiler.values.array.arrays import Array
from optidyno.compiler.values.builder import builder
from optidyno.compiler.values.compound.objects import (
    List,
    contents_known,
    is_known,
    known,
    new_list,
)
from optidyno.compiler.values.conversion import as_array, converted, joined
from optidyno.compiler.values.scalar import entries, numbers, raising, scalars

_CALL_SECONDS = 5e-6
_MOST_POSITIONS = 2**24


class _Positions:
    """Numbers the elements of some arrays from 1, so that 0 stands for a zero."""

    def __init__(self) -> None:
        self._sources: list[tuple[Array, Any]] = []
        self._count = 1

    def of(self, thing: Any) -> Any:
        source = as_array(thing)
        positions = np.arange(self._count, self._count + source.size).reshape(source.shape)
        self._sources.append((source, positions))
        self._count += source.size
        return positions

    def gather(self, moved: Any, *, like_first: bool = False) -> Any:
        """What the function would have given for the arrays themselves."""
        builder().charge(_CALL_SECONDS)
        if isinstance(moved, list | tuple):
            parts = [self.gather(each) for each in moved]
            return new_list(parts) if isinstance(moved, list) else tuple(parts)
        if np.size(moved) > _MOST_POSITIONS:
            raise Unsupported(f"rearranges over {_MOST_POSITIONS:,} elements")
        deciding = [each for each, _ in (self._sources[:1] if like_first else self._sources)]
        dtype = np.result_type(*(each.dtype for each in deciding))
        holds_ints = scalars.both(*map(ufuncs.is_whole, deciding))
        if like_first and len(self._sources) > 1 and scalars.varies(holds_ints):
            are_whole = scalars.both(*(ufuncs.is_whole(each) for each, _ in self._sources))
            is_cut = scalars.both(holds_ints, scalars.not_(are_whole))
            raising.defer_if(is_cut, "put floats into an array of integers")
        pieces = [shapes.reshaped(each.read(), (each.size,)) for each, _ in self._sources]
        zero = elements.from_data(np.zeros(1, dtype))
        flat = joined([zero, *(converted(each, entries.supported(dtype)) for each in pieces)], 0)
        flat.keep()
        table = elements.from_data(np.asarray(moved))
        result = arrays.result(
            flat.view(table.shape, lambda index: (table.at(*index),)),
            is_packed=False,
            holds_ints=holds_ints,
        )
        for source, positions in self._sources:
            if isinstance(result, Array) and np.may_share_memory(moved, positions):
                arrays.link(result.storage, {source.storage, *source.storage.aliases})
                result.storage.is_read_only = not moved.flags.writeable
        return result


def _moving(function: Callable[..., Any], a: Any, *args: Any, **keywords: Any) -> Any:
    positions = _Positions()
    options = {
        name: known(each, f"an argument to {function.__name__}") for name, each in keywords.items()
    }
    rest = known(args, f"an argument to {function.__name__}")
    return positions.gather(function(positions.of(a), *rest, **options))


for _function in (
    *(np.tile, np.repeat, np.diag, np.diagflat, np.diagonal, np.triu, np.tril, np.rot90, np.resize),
    *(np.split, np.array_split, np.hsplit, np.vsplit, np.fft.fftshift, np.fft.ifftshift),
    *(np.atleast_3d, np.lib.stride_tricks.sliding_window_view),
):
    rule(_function)(partial(_moving, _function))


@rule(np.delete)
def delete(arr: Any, obj: Any, axis: Any = None) -> Any:
    if numbers.is_number(obj) and not is_known(obj):
        return builder().call(_delete_one, arr, obj, known(axis, "an axis"))
    return _moving(np.delete, arr, obj, axis)


def _delete_one(arr: Any, obj: Any, axis: Any) -> Any:
    if not isinstance(obj, int | np.integer) or isinstance(obj, bool):
        refuse("calls delete with a position that is not an integer")
    source, axis = (np.ravel(arr), 0) if axis is None else (np.asarray(arr), axis)
    place, kept = np.arange(source.shape[axis])[obj], np.arange(source.shape[axis] - 1)
    return np.take(source, kept + (kept >= place), axis)


@replaces(np.diag_indices_from)
def diag_indices_from(arr: Any) -> Any:
    if arr.ndim != 2 or arr.shape[0] != arr.shape[1]:
        refuse("calls diag_indices_from on what is not a square matrix")
    return np.diag_indices(len(arr))


@replaces(np.triu_indices_from)
def triu_indices_from(arr: Any, k: int = 0) -> Any:
    height, width = arr.shape
    return np.triu_indices(height, k, width)


@replaces(np.tril_indices_from)
def tril_indices_from(arr: Any, k: int = 0) -> Any:
    height, width = arr.shape
    return np.tril_indices(height, k, width)


@rule(np.pad)
def pad(array: Any, pad_width: Any, mode: Any = "constant", **options: Any) -> Any:
    if (
        mode not in ("constant", "edge", "reflect", "symmetric", "wrap")
        or "reflect_type" in options
    ):
        raise Unsupported(f"pads an array in the mode {mode}")
    positions = _Positions()
    source = positions.of(array)
    options = {name: positions.of(each) for name, each in options.items()}
    moved = np.pad(source, known(pad_width, "a width of padding"), mode, **options)
    return positions.gather(moved, like_first=True)


@rule(np.insert)
def insert(arr: Any, obj: Any, values: Any, axis: int | None = None) -> Any:
    positions = _Positions()
    moved = np.insert(positions.of(arr), known(obj, "a position"), positions.of(values), axis)
    return positions.gather(moved, like_first=True)


def _nested(positions: _Positions, thing: Any) -> Any:
    if isinstance(thing, List | list):
        return [_nested(positions, each) for each in contents_known(thing)]
    return positions.of(thing)


@rule(np.block)
def block(arrays: Any) -> Any:
    positions = _Positions()
    return positions.gather(np.block(_nested(positions, arrays)))


@replaces(np.dstack)
def dstack(things: Any) -> Any:
    return np.concatenate([np.atleast_3d(each) for each in things], 2)


@replaces(np.meshgrid)
def meshgrid(*axes: Any, indexing: str = "xy") -> Any:
    order = list(range(len(axes)))
    if indexing == "xy" and len(axes) > 1:
        order[0], order[1] = 1, 0
    shaped = [
        np.reshape(each, [-1 if n == place else 1 for n in range(len(axes))])
        for place, each in zip(order, axes, strict=True)
    ]
    return tuple(each.copy() for each in np.broadcast_arrays(*shaped))


@replaces(np.flip)
def flip(m: Any, axis: Any = None) -> Any:
    m = np.asarray(m)
    axes = range(m.ndim) if axis is None else normalize_axis_tuple(axis, m.ndim)
    return m[tuple(slice(None, None, -1 if each in axes else 1) for each in range(m.ndim))]


replaces(np.flipud)(lambda m: np.flip(m, 0))
replaces(np.fliplr)(lambda m: np.flip(m, 1))


def _on_axis(a: Any, axis: int, part: Any) -> Any:
    return a[(*[slice(None)] * normalize_axis_index(axis, a.ndim), part)]


@replaces(np.take)
def take(a: Any, indices: Any, axis: int | None = None) -> Any:
    indices = np.asarray(indices)
    if indices.dtype == bool:  # they are positions here, not a mask
        indices = indices.astype(int)
    return _on_axis(np.ravel(a) if axis is None else np.asarray(a), axis or 0, indices).copy()


@replaces(np.take_along_axis)
def take_along_axis(arr: Any, indices: Any, axis: int = -1) -> Any:
    grids = list(np.indices(arr.shape, sparse=True))
    grids[axis] = indices
    return arr[tuple(grids)]


@replaces(np.diff)
def diff(a: Any, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None) -> Any:
    a = np.asarray(a)
    if n and (prepend is not None or append is not None):
        edge = [1 if each == axis % a.ndim else a.shape[each] for each in range(a.ndim)]
        pieces = [each for each in (prepend, a, append) if each is not None]
        a = np.concatenate([n if np.ndim(n) else np.broadcast_to(n, edge) for n in pieces], axis)
    for _ in tuple(range(n)):
        later, earlier = _on_axis(a, axis, slice(1, None)), _on_axis(a, axis, slice(None, -1))
        a = later != earlier if a.dtype == bool else later - earlier
    return a


@replaces(np.fill_diagonal, always=True)
def fill_diagonal(a: Any, val: Any) -> None:
    if a.ndim != 2 or np.ndim(val) > 1:
        refuse("fills the diagonal of something other than a matrix")
    positions = np.arange(min(a.shape))
    a[positions, positions] = val


@replaces(np.vander)
def vander(x: Any, N: int | None = None, increasing: bool = False) -> Any:
    powers = np.arange(len(x) if N is None else N)
    return np.asarray(x)[:, None] ** (powers if increasing else powers[::-1])


@replaces(np.argwhere)
def argwhere(a: Any) -> Any:
    if np.ndim(a) != 1:
        refuse("calls argwhere on a matrix that varies")
    return np.flatnonzero(a)[:, None]


def add_at(a: Any, indices: Any, b: Any) -> None:
    """`np.add.at`."""
    if np.ndim(indices) != 1 or isinstance(indices, tuple) or np.asarray(indices).dtype == bool:
        refuse("calls np.add.at with something other than a vector of indices")
    amounts = np.broadcast_to(b, (len(indices), *a.shape[1:]))
    for place, amount in zip(indices, amounts, strict=True):
        a[place] += amount


def concatenated(key: Any, is_columns: bool) -> Any:
    """`np.r_[key]` or `np.c_[key]`."""
    given = key if isinstance(key, tuple) else (key,)
    if isinstance(given[0], str):
        refuse("gives np.r_ a string")
    pieces = [np.r_[each] if isinstance(each, slice) else each for each in given]
    whole = (
        np.column_stack(pieces)
        if is_columns
        else np.concatenate([np.atleast_1d(n) for n in pieces])
    )
    # A Python number takes the type of the arrays beside it.
    dtype = np.result_type(*[n if np.isscalar(n) else np.asarray(n) for n in pieces])
    return whole if whole.dtype == dtype else whole.astype(dtype)


class Vectorized:
    """What `np.vectorize` makes."""

    def __init__(self, pyfunc: Any, otypes: Any = None) -> None:
        self.pyfunc, self.otypes, self.signature, self.excluded = pyfunc, otypes, None, None

    def __call__(self, *args: Any) -> Any:
        return call_vectorized(self, *args)


replaces(np.vectorize, always=True)(lambda pyfunc, otypes=None: Vectorized(pyfunc, otypes))


def call_vectorized(self: Any, *args: Any) -> Any:
    if self.signature is not None or self.excluded:
        refuse("calls a vectorised function that has a signature, or excludes arguments")
    columns = [each.ravel() for each in np.broadcast_arrays(*args)]
    results = [self.pyfunc(*[n.item() for n in row]) for row in zip(*columns, strict=True)]
    shape = np.broadcast_shapes(*[np.shape(each) for each in args])
    if self.otypes is not None:
        return np.array(results, self.otypes[0]).reshape(shape)
    # The first result sets the type of them all.
    first, values = self.pyfunc(*[each[0] for each in columns]), np.array(results).reshape(shape)
    if values.dtype == float and isinstance(first, int | np.integer):
        return np.trunc(values) + 0.0
    return values
