"""The elements of an array at one moment: a shape and a rule, so that whole expressions fuse.

A rule runs whenever an element is wanted. It never raises, and what it reads never changes.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.compiler.ir import Buffer, Kind, Op, Table, next_serial
from optidyno.compiler.values.builder import builder
from optidyno.compiler.values.scalar import entries, scalars
from optidyno.compiler.values.scalar.entries import Dtype, Entry
from optidyno.compiler.values.scalar.scalars import Scalar

Index = tuple[Scalar, ...]
Shape = tuple[int, ...]
Rule = Callable[[Index], Entry]

FEW = 16
"""So many elements or fewer are worth keeping as separate scalars."""
WORTH_STORING = 1024  # elements; a larger array is recomputed instead, to spare GPU memory
_CHEAP, _COSTLY = 4, 400  # operations for each element


class Elements:
    def __init__(self, shape: Shape, dtype: Dtype, rule: Rule, cost: float = 0) -> None:
        """`cost` is about how many operations the rule takes, beyond loads."""
        self.shape, self.dtype, self.cost, self._rule = shape, dtype, cost, rule
        self._scope, self._serial, self._uses = builder().scopes[-1], next_serial(), 0
        self.parent: Elements | None = None

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def full_cost(self) -> float:
        return self.parent.full_cost if self.parent else min(self.cost, _COSTLY)

    def at(self, *index: Scalar) -> Entry:
        state, key = builder(), (self, index)
        found = state.recall(key)
        if found is None:
            if self.cost > _CHEAP and scalars.varies(*index):
                self._uses += not state.is_hoisting
                if self._uses > 1 or self.cost == math.inf or state.loops_since(self._serial):
                    self.keep()
            found = self._rule(index)
            state.remember(key, found)
        return found

    def keep(self) -> None:
        """Its elements will be read many times, so store them if that pays."""
        if self.parent:
            self.parent.keep()
        elif self.cost >= _COSTLY or (self.cost > _CHEAP and self.size <= WORTH_STORING):
            self._store()

    def _store(self) -> None:
        with builder().back_in(self._scope):
            buffer, is_listed, self.cost = new_buffer(self.shape, self.dtype), self.cost, 0

            def put(index: Index) -> None:
                store(buffer, flat_index(index, self.shape), self.at(*index))

            if is_listed == math.inf:
                for index in np.ndindex(self.shape):
                    put(index)
            else:
                for_each(self.shape, put)
        self._rule = lambda index: load(buffer, self.dtype, flat_index(index, self.shape))

    def view(self, shape: Shape, place: Callable[[Index], Index]) -> Elements:
        """Its element at `index` is this one's at `place(index)`."""
        view = Elements(shape, self.dtype, lambda index: self.at(*place(index)))
        view.parent = self
        return view

    def broadcast(self, shape: Shape) -> Elements:
        if self.shape == shape:
            return self
        if self.size < math.prod(shape) and self.size > 1:
            self.keep()
        elif self.size == 1:
            entry = self.at(*[0] * self.ndim)
            return Elements(shape, self.dtype, lambda index: entry)
        return self.view(shape, broadcasting(self.shape, shape))

    def flat(self) -> list[Entry]:
        builder().spend(self.size)
        return [self.at(*index) for index in np.ndindex(self.shape)]


def broadcasting(own: Shape, shape: Shape) -> Callable[[Index], Index]:
    if np.broadcast_shapes(own, shape) != shape:
        raise ValueError(f"cannot broadcast shape {own} to {shape}")
    first = len(shape) - len(own)
    return lambda index: tuple(0 if n == 1 else i for i, n in zip(index[first:], own, strict=True))


def flat_index(index: Index, shape: Shape) -> Scalar:
    flat: Scalar = 0
    for position, extent in zip(index, shape, strict=True):
        flat = scalars.add(scalars.mul(flat, extent), position)
    return flat


def unravelled(flat: Scalar, shape: Shape) -> Index:
    positions = []
    for axis, extent in reversed(list(enumerate(shape))):
        if extent <= 1:
            positions.append(0)
        elif math.prod(shape[:axis]) == 1:
            positions.append(flat)
        else:
            flat, position = scalars.divmod_(flat, extent)
            positions.append(position)
    return tuple(reversed(positions))


def for_each(shape: Shape, step: Callable[[Index], object], outer: Index = ()) -> None:
    if not shape:
        step(outer)
    elif shape[0] > 1 and math.prod(shape) > FEW:
        with builder().loop(scalars.lift(shape[0], Kind.INT)) as loop:
            for_each(shape[1:], step, (*outer, loop.counter))
    else:
        scalars.repeat(shape[0], lambda position: for_each(shape[1:], step, (*outer, position)))


def new_buffer(shape: Shape, dtype: Dtype) -> Buffer:
    size = max(math.prod(shape), 1) * (1 + (dtype.kind == "c"))
    return Buffer(entries.kind_for(dtype), size, loop=builder().scopes[-1].loop)


def _places(place: Scalar, is_complex: bool) -> list[Any]:
    pair = (scalars.add(scalars.mul(place, 2), n) for n in range(2))
    return [scalars.lift(each, Kind.INT) for each in (pair if is_complex else [place])]


def load(buffer: Buffer, dtype: Dtype, place: Scalar) -> Entry:
    places = _places(place, dtype.kind == "c")
    return entries.joined([builder().emit(Op.LOAD, buffer.kind, n, detail=buffer) for n in places])


def store(buffer: Buffer, place: Scalar, entry: Entry, condition: Scalar = True) -> None:
    parts = entries.parts(entry)
    for spot, part in zip(_places(place, len(parts) == 2), parts, strict=True):
        if condition is not True:
            old = builder().emit(Op.LOAD, buffer.kind, spot, detail=buffer)
            part = scalars.select(condition, part, old)
        builder().emit(Op.STORE, buffer.kind, spot, scalars.lift(part, buffer.kind), detail=buffer)


def in_buffer(buffer: Buffer, shape: Shape, dtype: Dtype) -> Elements:
    """Nothing may write to the buffer while these are in use."""
    return Elements(shape, dtype, lambda index: load(buffer, dtype, flat_index(index, shape)))


def copy_into(buffer: Buffer, source: Elements, condition: Scalar = True) -> Buffer:
    shape = source.shape
    for_each(shape, lambda i: store(buffer, flat_index(i, shape), source.at(*i), condition))
    return buffer


def stored(source: Elements) -> Elements:
    """Computed now."""
    if source.size <= scalars.ALWAYS_WRITTEN_OUT:
        return listed(source.flat(), source.shape, source.dtype)
    buffer = copy_into(new_buffer(source.shape, source.dtype), source)
    return in_buffer(buffer, source.shape, source.dtype)


def snapshot(buffer: Buffer, live: Elements) -> Elements:
    """What `live` reads from the buffer now. The copy is dead code unless a write intervenes."""
    writes, serial, copy = buffer.writes, next_serial(), stored(live)

    def rule(index: Index) -> Entry:
        is_intact = buffer.writes == writes and not builder().loops_since(serial)
        return live._rule(index) if is_intact else copy.at(*index)

    return (
        copy if live.size <= scalars.ALWAYS_WRITTEN_OUT else Elements(live.shape, live.dtype, rule)
    )


def listed(flat: Sequence[Entry], shape: Shape, dtype: Dtype) -> Elements:
    """They go into a buffer only if an index varies."""
    if not any(map(entries.varies, flat)):
        return from_data(np.array([entries.to_known(each) for each in flat], dtype).reshape(shape))
    if len(flat) == 1:
        return Elements(shape, dtype, lambda index: flat[0])
    newest = max(part.serial for n in flat for part in entries.parts(n) if scalars.varies(part))
    home = next(each for each in reversed(builder().scopes) if each.serial < newest)
    with builder().back_in(home):  # so that a loop does not store them again in every pass
        return Elements(shape, dtype, lambda index: flat[flat_index(index, shape)], math.inf)


def from_table(table: Table, shape: Shape, dtype: Dtype, within: Any) -> Elements:
    kind, (low, high) = max(entries.kind_for(dtype), Kind.INT), within

    def rule(index: Index) -> Entry:
        places = _places(flat_index(index, shape), dtype.kind == "c")
        found = [
            builder().emit(Op.TABLE, kind, n, detail=table, low=low, high=high) for n in places
        ]
        return scalars.ne(found[0], 0) if dtype.kind == "b" else entries.joined(found)

    return Elements(shape, dtype, rule)


def from_data(data: NDArray[Any]) -> Elements:
    dtype = entries.supported(data.dtype)
    flat = data.ravel().view(float) if dtype.kind == "c" else data.ravel()
    low, high = (flat.min().item(), flat.max().item()) if flat.size else (0, 0)
    is_uniform = low == high and dtype.kind != "c" and not (low == 0 and np.signbit(flat).any())
    is_bounded = max(-low, high) <= scalars.EXACT_INTEGERS  # which NaN is not
    within = (low, high) if is_bounded else (-math.inf, math.inf)
    table = from_table(Table(flat), data.shape, dtype, within)

    def rule(index: Index) -> Entry:
        if not data.size:
            return entries.cast(0, dtype)
        if scalars.varies(*index) and not is_uniform:
            return table.at(*index)
        entry = entries.from_known(data.flat[0] if is_uniform else data[index])
        builder().inputs.update(entries.parts(entry))
        return entry

    return Elements(data.shape, dtype, rule)
