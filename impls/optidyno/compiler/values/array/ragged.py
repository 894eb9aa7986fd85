"""Arrays with one axis whose length depends on x, such as `r[r > 0]` or `y[:i]`."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from optidyno.compiler.ir import Kind
from optidyno.compiler.refusal import NeedsConstant
from optidyno.compiler.values.array import arrays, elements
from optidyno.compiler.values.array.arrays import Array
from optidyno.compiler.values.array.elements import Elements, Index
from optidyno.compiler.values.builder import builder
from optidyno.compiler.values.scalar import entries, raising, scalars
from optidyno.compiler.values.scalar.entries import Entry
from optidyno.compiler.values.scalar.numbers import Staged
from optidyno.compiler.values.scalar.scalars import Scalar


@dataclass(eq=False)
class Ragged(Staged):
    """The first `length` positions along the axis, or with a mask, those where it holds."""

    array: Array
    axis: int
    length: Scalar
    mask: Elements | None = None
    is_usually_full: bool = False

    @property
    def capacity(self) -> int:
        return self.array.shape[self.axis]

    def has(self, index: Index) -> Scalar:
        position = index[self.axis]
        return scalars.lt(position, self.length) if self.mask is None else self.mask.at(position)

    def like(self, array: Array, axis: int | None = None) -> Ragged:
        return replace(self, array=array, axis=self.axis if axis is None else axis)

    def filled(self, fill: Entry) -> Array:
        """At its full size, with that entry in the positions that it lacks."""
        source = self.array.read()
        fill = entries.cast(fill, source.dtype)

        def rule(index: Index) -> Entry:
            return entries.select(self.has(index), source.at(*index), fill)

        content = Elements(source.shape, source.dtype, rule, source.full_cost + 2)
        return arrays.new(content)

    def packed(self) -> Ragged:
        """With no mask."""
        if self.mask is None:
            return self
        mask, source, axis = self.mask, self.array.read(), self.axis
        buffer = elements.new_buffer(source.shape, source.dtype)
        others = (*source.shape[:axis], *source.shape[axis + 1 :])

        def step(counts: Any, position: Scalar) -> list[Scalar]:
            # An entry that is not kept is overwritten by the next that is.
            spot = scalars.narrowed(counts[0], 0, self.capacity - 1)

            def move(index: Index) -> None:
                place = elements.flat_index((*index[:axis], spot, *index[axis:]), source.shape)
                elements.store(buffer, place, source.at(*index[:axis], position, *index[axis:]))

            elements.for_each(others, move)
            return [scalars.add(counts[0], mask.at(position))]

        scalars.fold(self.capacity, [0], step)
        content = elements.in_buffer(buffer, source.shape, source.dtype)
        packed = arrays.new(content, holds_ints=self.array.storage.holds_ints)
        arrays.link(packed.storage, [self.array.storage])
        return Ragged(packed, axis, self.length)

    def whole(self) -> Array:
        """For a function that knows nothing of ragged arrays."""
        if not self.is_usually_full:
            raise NeedsConstant("uses an array whose length varies where a fixed one is needed")
        raising.defer_if(scalars.ne(self.length, self.capacity), "had an array that was cut short")
        return self.array

    def has_positions_of(self, other: Ragged) -> bool:
        if self.capacity != other.capacity or (self.mask is None) != (other.mask is None):
            return False
        if self.mask is None or other.mask is None or self.mask is other.mask:
            return self.length is other.length or self.mask is not None
        state, count = builder(), scalars.lift(self.capacity, Kind.INT)
        with state.setting(is_hoisting=True), state.loop(count) as probe:  # it is dead code
            return self.mask.at(probe.counter) is other.mask.at(probe.counter)


def underlying(source: Array | Ragged) -> Array:
    """At its full capacity, whatever its length."""
    return source.array if isinstance(source, Ragged) else source


def possible_copy(source: Array | Ragged) -> Array | Ragged:
    copy = underlying(source).possible_copy()
    copy.is_packed = underlying(source).is_packed
    return source.like(copy) if isinstance(source, Ragged) else copy


def masked(array: Array, axis: int, mask: Elements) -> Ragged:
    count = scalars.fold(mask.size, [0], lambda n, i: [scalars.add(n[0], mask.at(i))])[0]
    return Ragged(array, axis, scalars.narrowed(count, 0, mask.size), mask)
