"""Staged arrays. One is a shape and a rule for its elements, so whole expressions fuse.

A rule runs whenever an element is wanted, which is sound only if its inputs cannot change. So an
array that the objective writes to lives in a buffer, and rules read a snapshot of it.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.compiler import scalars
from optidyno.compiler.builder import builder
from optidyno.compiler.program import Buffer, Kind, Value
from optidyno.compiler.refusal import NeedsPython, NeedsUnrolling, Restart, Unsupported
from optidyno.compiler.scalars import Scalar

Index = tuple[Scalar, ...]
Shape = tuple[int, ...]

_WORTH_KEEPING = 256  # elements; a larger array is recomputed instead, to spare GPU memory
_KINDS = {"b": Kind.BOOL, "i": Kind.INT, "u": Kind.INT, "f": Kind.REAL}


@dataclass(eq=False)
class Array:
    shape: Shape
    kind: Kind
    element: Callable[[Index], Scalar]
    put: Callable[[Index, Scalar], None] | None = None
    """Set if the objective may write to this array."""
    base: object = None
    """The array that this one is a view of."""
    computed: bool = False
    """Whether an element costs more than a load."""
    buffer: Buffer | None = None
    is_list: bool = False
    """A Python list that a loop filled: `+` and `*` would not mean arithmetic."""

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def at(self, *index: Scalar) -> Scalar:
        if self.put is not None:
            return self.element(index)
        found = builder().recall((self, index))
        if found is None:
            found = scalars.convert(self.element(index), self.kind)
            builder().remember((self, index), found)
        return found

    def view(self, shape: Shape, source: Callable[[Index], Index]) -> Array:
        """The array whose element at `index` is this one's at `source(index)`."""
        write = self.put

        def put(index: Index, scalar: Scalar) -> None:
            assert write is not None
            write(source(index), scalar)

        def element(index: Index) -> Scalar:
            return self.at(*source(index))

        return Array(shape, self.kind, element, put if write else None, self, self.computed)


def is_array(thing: object) -> bool:
    return isinstance(thing, Array | np.ndarray)


def flat_index(index: Index, shape: Shape) -> Scalar:
    flat: Scalar = 0
    for position, extent in zip(index, shape, strict=True):
        flat = scalars.add(scalars.multiply(flat, extent), position)
    return flat


def for_each(shape: Shape, step: Callable[[Index], None], outer: Index = ()) -> None:
    if shape:
        scalars.repeat(shape[0], lambda position: for_each(shape[1:], step, (*outer, position)))
    else:
        step(outer)


def from_data(data: NDArray[Any]) -> Array:
    """A NumPy array, which compiled code reads from a table."""
    if type(data) is not np.ndarray:
        raise NeedsPython(f"computes with a {type(data).__name__}")
    if data.dtype.kind not in _KINDS:
        raise Unsupported(f"computes with an array of {data.dtype}")
    kind = _KINDS[data.dtype.kind]
    low = scalars.bounds(data.min())[0] if data.size else 0
    high = scalars.bounds(data.max())[1] if data.size else 0

    def element(index: Index) -> Scalar:
        if not any(isinstance(position, Value) for position in index):
            return data[index].item()
        if low == high:
            return data.flat[0].item() if data.size else 0
        place = scalars.add(flat_index(index, data.shape), builder().table_offset(data))
        return builder().emit("table", max(kind, Kind.INT), place, low=low, high=high)

    return Array(data.shape, kind, element, base=data)


def in_buffer(buffer: Buffer, shape: Shape) -> Array:
    def element(index: Index) -> Scalar:
        place = scalars.lift(flat_index(index, shape), Kind.INT)
        return builder().emit("load", buffer.kind, place, detail=buffer)

    def put(index: Index, scalar: Scalar) -> None:
        place = scalars.lift(flat_index(index, shape), Kind.INT)
        entry = scalars.lift(scalar, buffer.kind)
        builder().emit("store", buffer.kind, place, entry, detail=buffer)

    return Array(shape, buffer.kind, element, put, buffer=buffer)


def empty(shape: Shape, kind: Kind) -> Array:
    return in_buffer(builder().buffer(kind, math.prod(shape)), shape)


def copy_into(target: Array, source: Array, condition: Scalar = True) -> None:
    def step(index: Index) -> None:
        assert target.put is not None
        entry = scalars.convert(source.at(*index), target.kind)
        if condition is not True:
            entry = scalars.select(condition, entry, target.at(*index))
        target.put(index, entry)

    for_each(target.shape, step)


def writable_copy(array: Array) -> Array:
    copy = empty(array.shape, array.kind)
    copy_into(copy, array)
    return copy


def frozen(array: Array) -> Array:
    """The same buffer, which nothing will write to again."""
    return Array(array.shape, array.kind, array.element)


def stable(array: Array) -> Array:
    """An array that later writes cannot change."""
    return array if array.put is None else frozen(writable_copy(array))


def kept(array: Array) -> Array:
    """Computed once, now, because its elements will be read many times."""
    if array.computed and array.size <= _WORTH_KEEPING:
        return frozen(writable_copy(array))
    return stable(array)


def root(array: object) -> object:
    while isinstance(array, Array | np.ndarray) and array.base is not None:
        array = array.base
    return array


def require_writable(array: Array) -> None:
    """If the objective made this array, stage again with a buffer in its place."""
    if array.put is not None:
        return
    _, site = builder().births.get(id(root(array)), (None, None))
    if site is None and not isinstance(root(array), Array):
        raise NeedsPython("writes to an array that outlives the call")
    if site is None or site in builder().hints.written:
        raise NeedsUnrolling("writes to an array that a branch or a loop chose")
    builder().hints.written.add(site)
    raise Restart


def broadcast(array: Array, shape: Shape) -> Array:
    if array.shape == shape:
        return array
    if np.broadcast_shapes(array.shape, shape) != shape:
        raise ValueError(f"cannot broadcast shape {array.shape} to {shape}")

    def source(index: Index) -> Index:
        own = index[len(shape) - array.ndim :]
        return tuple(0 if n == 1 else i for i, n in zip(own, array.shape, strict=True))

    return (kept(array) if array.size < math.prod(shape) else array).view(shape, source)


def result_kind(rule: Callable[..., Scalar], kinds: Sequence[Kind]) -> Kind:
    """Tries the rule on stand-ins, in a loop body that is then thrown away."""
    with builder().loop(None):
        kind = scalars.kind_of(rule(*(Value("carried", kind, low=1, high=1) for kind in kinds)))
    builder().scopes[-1].body.pop()
    return kind


def elementwise(rule: Callable[..., Scalar], *operands: Array) -> Array | Scalar:
    shape = np.broadcast_shapes(*(operand.shape for operand in operands))
    if not shape:
        return rule(*(operand.at() for operand in operands))
    builder().largest_array = max(builder().largest_array, math.prod(shape))
    inputs = [broadcast(stable(operand), shape) for operand in operands]
    kind = result_kind(rule, [operand.kind for operand in inputs])
    guard = builder().guard

    def element(index: Index) -> Scalar:
        # A fault in the rule belongs to the statement that made the array.
        present, builder().guard = builder().guard, guard
        entry = rule(*(operand.at(*index) for operand in inputs))
        builder().guard = present
        return entry

    return Array(shape, kind, element, computed=True)
