"""Arrays as the objective sees them: views of storage, which moves to a buffer once written."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.compiler.ir import Buffer, next_serial
from optidyno.compiler.refusal import NeedsConstant, NeedsPython, Unsupported
from optidyno.compiler.values.array import elements
from optidyno.compiler.values.array.elements import Elements, Index, Shape
from optidyno.compiler.values.builder import builder
from optidyno.compiler.values.scalar import entries, numbers, raising, scalars
from optidyno.compiler.values.scalar.entries import Dtype, Entry
from optidyno.compiler.values.scalar.numbers import Staged
from optidyno.compiler.values.scalar.scalars import Scalar

_ALIASED = "writes to an array that may or may not share its memory with another"


class Storage:
    """The memory behind an array and its views. It is known data, a rule or a buffer."""

    def __init__(self, content: Elements | NDArray[Any], *, is_outside: bool = False) -> None:
        self.shape, self.dtype = content.shape, content.dtype
        self.data = content if isinstance(content, np.ndarray) else None
        self._elements = None if isinstance(content, np.ndarray) else content
        self.buffer: Buffer | None = None
        self.is_outside = is_outside
        self.is_read_only = False
        self.aliases: frozenset[Storage] = frozenset()
        """Those that may be this very memory in Python. A write to one makes the others stale."""
        self.is_stale = False
        self.holds_ints: Scalar = False
        """It is float64 here, but an array of integers in Python."""
        state = builder()
        self.scope, self.guard, self.serial = state.scopes[-1], state.guard, next_serial()
        self.read_at = self.written_at = -1

    def note_read(self) -> None:
        if self.is_stale:
            raise NeedsConstant(_ALIASED)
        self.read_at = next_serial()
        builder().note_read(self)

    def elements(self) -> Elements:
        if self._elements is None:
            assert self.data is not None
            with builder().back_in(self.scope):
                self._elements = elements.from_data(self.data)
        return self._elements

    def note_write(self) -> None:
        state = builder()
        if any(each.is_outside for each in (self, *self.aliases)):
            refusal = NeedsPython if self.is_outside else NeedsConstant
            raise refusal("writes to an array that outlives the call")
        if any(each.is_read_only for each in (self, *self.aliases)):
            raise NeedsConstant("writes to an array that is read-only, or that a list also holds")
        self.note_staleness()
        for alias in self.aliases:
            # The next pass of that loop would read it again.
            if any(alias.read_at > loop.serial for loop in state.loops_since(alias.serial)):
                raise NeedsConstant(_ALIASED)
            state.change(alias, "is_stale", True)
        self.written_at = next_serial()
        state.note_read(self)

    def note_staleness(self) -> None:
        if self.is_stale:
            raise NeedsConstant(_ALIASED)

    def write_condition(self) -> Scalar:
        return scalars.both(*(each for each in raising.write_guard() if each not in self.guard))

    def replace_data(self, data: NDArray[Any]) -> None:
        self.data, self._elements = data, None

    def open_for_writing(self) -> Buffer:
        """Whatever is to be written must have been read already."""
        self.note_write()
        if self.buffer is None:
            with builder().back_in(self.scope):
                self.buffer = elements.new_buffer(self.shape, self.dtype)
                elements.copy_into(self.buffer, self.elements())
            for loop in builder().loops_since(self.serial)[:1]:
                loop.is_stale |= self.read_at > loop.serial
            self.data = None
        self.buffer.writes += 1
        return self.buffer

    def may_alias(self, other: Storage) -> bool:
        return other is self or other in self.aliases


def link(storage: Storage, others: Iterable[Storage]) -> None:
    """Python may have the same memory where staging has these apart."""
    others = frozenset(others) - {storage}
    builder().change(storage, "aliases", storage.aliases | others)
    for other in others:
        builder().change(other, "aliases", other.aliases | {storage})


def _same(thing: Any) -> Any:
    return thing


@dataclass(eq=False, repr=False)
class Array(Staged):
    storage: Storage
    shape: Shape
    place: Callable[[Index], Index] = _same
    """From an index of this array to one of its storage."""
    select: Callable[[NDArray[Any]], NDArray[Any]] | None = _same
    """Takes the same view of a NumPy array, if the view is known."""
    is_packed: bool = True
    """NumPy would certainly have it in C order with no gaps."""
    serial: int = field(default_factory=next_serial)
    is_flat: bool = False
    """It stands for `.flat`, whose slices are copies."""

    @property
    def dtype(self) -> Dtype:
        return self.storage.dtype

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def is_known(self) -> bool:
        return self.storage.data is not None and self.select is not None

    def data(self) -> NDArray[Any]:
        assert self.storage.data is not None and self.select is not None
        self.storage.note_read()
        return self.select(self.storage.data)

    def _load(self, buffer: Buffer, index: Index) -> Entry:
        return elements.load(buffer, self.dtype, self.flat_place(index))

    def flat_place(self, index: Index) -> Scalar:
        return elements.flat_index(self.place(index), self.storage.shape)

    def at(self, *index: Scalar) -> Entry:
        """One element, as it is now."""
        self.storage.note_read()
        if self.storage.buffer is not None:
            return self._load(self.storage.buffer, index)
        return self.storage.elements().at(*self.place(index))

    def read(self) -> Elements:
        """All of them, as they are now."""
        self.storage.note_read()
        if (buffer := self.storage.buffer) is not None:
            live = Elements(self.shape, self.dtype, lambda index: self._load(buffer, index))
            return elements.snapshot(buffer, live)
        if self.place is _same:
            return self.storage.elements()
        if self.is_known:
            return elements.from_data(self.data())
        return self.storage.elements().view(self.shape, self.place)

    def view(
        self,
        shape: Shape,
        place: Callable[[Index], Index],
        select: Callable[[NDArray[Any]], NDArray[Any]] | None,
        *,
        is_packed: bool = False,
    ) -> Array:
        outer_place, outer_select = self.place, self.select
        composed = outer_select and select and (lambda data: select(outer_select(data)))
        return Array(self.storage, shape, lambda i: outer_place(place(i)), composed, is_packed)

    def possible_copy(self) -> Array:
        """For where NumPy gives a view or a copy, by strides that staging does not track."""
        content = self.data().copy() if self.is_known else self.read()
        copy = new(content, holds_ints=self.storage.holds_ints)
        link(copy.storage, {self.storage, *self.storage.aliases})
        return copy

    def read_only(self) -> Array:
        copy = self.possible_copy()
        copy.storage.is_read_only = True
        return replace(copy, is_packed=False)


def new(
    content: Elements | NDArray[Any], *, is_packed: bool = True, holds_ints: Scalar = False
) -> Array:
    """An array of the objective's own."""
    if isinstance(content, np.ndarray):
        is_packed = content.flags.c_contiguous
    storage = Storage(content)
    storage.holds_ints = content.dtype == entries.REAL and holds_ints
    return Array(storage, content.shape, is_packed=is_packed or content.ndim < 2)


def outside(data: NDArray[Any]) -> Array:
    if type(data) not in (np.ndarray, np.memmap):
        raise NeedsPython(f"computes with a {type(data).__name__}")
    state, key = builder(), (outside, id(data))
    if (found := state.scopes[0].known.get(key)) is None:
        if data.dtype.hasobject:
            raise Unsupported("computes with an array of objects")
        with state.back_in(state.scopes[0]):
            storage = Storage(data, is_outside=True)

        found = Array(storage, data.shape, is_packed=data.flags.c_contiguous)
        found.serial = storage.serial = -1
        state.scopes[0].known[key] = found
    return found


def is_array(thing: object) -> bool:
    return isinstance(thing, Array | np.ndarray)


def wrapped(array: Array | NDArray[Any]) -> Array:
    return array if isinstance(array, Array) else outside(array)


def result(content: Elements, *, is_packed: bool = True, holds_ints: Scalar = False) -> Any:
    """As NumPy's functions give it: a scalar if it has no axes."""
    if content.shape:
        return new(content, is_packed=is_packed, holds_ints=holds_ints)
    return numbers.number(content.at(), content.dtype, False, holds_ints)


def broadcast_shapes(*shapes: Shape) -> Shape:
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError:
        listed = " and ".join(map(str, shapes))
        raise NeedsConstant(f"combines arrays of the shapes {listed}") from None


def write(target: Array, source: Elements, wanted: Callable[[Index], Scalar] | None = None) -> None:
    """`target[...] = source`, at the indices that are wanted."""
    if broadcast_shapes(source.shape, target.shape) != target.shape:
        raise NeedsConstant(f"assigns an array of shape {source.shape} to one of {target.shape}")
    if source.size > 1 and target.storage.buffer is not None:
        source = elements.stored(source)  # it may read what is about to be written
    elif source.size == 1:
        source = elements.listed(source.flat(), source.shape, source.dtype)
    spread, storage = source.broadcast(target.shape), target.storage
    buffer, condition = storage.open_for_writing(), storage.write_condition()

    def put(index: Index) -> None:
        entry = entries.cast(spread.at(*index), target.dtype)
        if storage.holds_ints is not False:
            entry = scalars.select(storage.holds_ints, scalars.call("trunc", entry), entry)
        taken = condition if wanted is None else scalars.both(condition, wanted(index))
        elements.store(buffer, target.flat_place(index), entry, taken)

    elements.for_each(target.shape, put)
