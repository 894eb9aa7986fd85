"""The items of a list that a loop grows or indexes, kept in a buffer for each of their leaves."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from optidyno.compiler.ir import Buffer, next_serial
from optidyno.compiler.refusal import NeedsConstant
from optidyno.compiler.values.array import arrays, elements
from optidyno.compiler.values.array.elements import Elements, Index
from optidyno.compiler.values.builder import Retry, builder
from optidyno.compiler.values.compound import layouts
from optidyno.compiler.values.compound.layouts import ARRAY, Fixed, Layout, Leaves, Path
from optidyno.compiler.values.compound.merging import Composite, Identity, Sort, build_number
from optidyno.compiler.values.scalar import entries, numbers, raising, scalars
from optidyno.compiler.values.scalar.scalars import Scalar

_ROWS_FOR_OPEN_LOOP = 1000
_EVERYTHING = 0


def item_leaves(layout: Layout, item: Any) -> tuple[Leaves, bool]:
    """Its leaves, and whether the layout had to widen for them."""
    leaves = layouts.leaves_of(item, None, _EVERYTHING)
    for path, leaf in leaves.items():
        if layouts.is_entry(path):
            layout.setdefault(path, scalars.kind_of(leaf))
    return leaves, layouts.widen(layout, leaves, -1)


class ItemTable:
    def __init__(self, plan: Any, example: Any) -> None:
        """`plan` is of the loop that it is made for, which may start again with a wider layout."""
        self.layout: Layout = {}
        self._capacity = self._needed = 0
        self._asked_at, self.written_at, self._plan = -1, -1, plan
        item_leaves(self.layout, example)

    def filled_with(self, items: Sequence[Any]) -> Rows:
        """Before the loop opens."""
        for item in {id(each): each for each in items}.values():
            item_leaves(self.layout, item)
        sorts = [path[1] for path in self.layout if len(path) == 2]
        if len(sorts) > 1 and any(each.build is not build_number for each in sorts):
            raise NeedsConstant("puts unlike things in a list that a loop fills")
        self._allocate()
        self.grow(len(items))
        if len(items) > elements.FEW and all(each is items[0] for each in items):
            scalars.repeat(len(items), lambda row: self.put(row, items[0], True))
        else:
            for row, item in enumerate(items):
                self.put(row, item, True)
        return Rows(len(items), self.item, self)

    def _allocate(self) -> None:
        self._scope, self.serial = builder().scopes[-1], next_serial()
        self._kept = arrays.new(elements.listed([False], (), entries.BOOL)).storage
        self._kept.is_read_only = True
        self._buffers = {
            path: Buffer(entries.kind_for(self._type(path)[1]), 1, loop=self._scope.loop)
            for path, known in self.layout.items()
            if not isinstance(known, Fixed)
        }

    def _type(self, path: Path) -> Any:
        """The shape and the dtype of a leaf."""
        if self.layout[path] is ARRAY:
            return path[-2].detail
        return (), (entries.BOOL, entries.INT, entries.REAL)[self.layout[path]]

    @property
    def capacity(self) -> int:
        """The most rows that it can have."""
        self._asked_at = next_serial()
        return self._capacity

    def grow(self, rows: int) -> None:
        builder().change(self, "_needed", self._needed + rows)
        if self._needed > self._capacity:
            self._capacity = self._needed
            for loop in builder().loops_since(self.serial)[:1]:  # it has used a smaller figure
                loop.is_stale |= self._asked_at > loop.serial
        for path, buffer in self._buffers.items():
            shape, dtype = self._type(path)
            buffer.size = elements.new_buffer((self._capacity, *shape), dtype).size

    def room_for_append(self) -> None:
        """For as many as the present statement can make."""
        scopes = builder().scopes
        loops = [each.loop for each in scopes[scopes.index(self._scope) + 1 :] if each.loop]
        most = math.prod(math.inf if n.count is None else max(n.count.high, 0) for n in loops)
        self.grow(int(most) if most < 2**24 else _ROWS_FOR_OPEN_LOOP)

    def takes(self, item: Any) -> bool:
        """Whether the item fits, or the table can still be widened for it."""
        is_open = any(scope.plan is self._plan for scope in builder().scopes)
        return is_open or not item_leaves(dict(self.layout), item)[1]

    def put(self, row: Scalar, item: Any, condition: Scalar) -> None:
        state, wider = builder(), dict(self.layout)
        leaves, has_changed = item_leaves(wider, item)
        if has_changed:
            self.layout.update(wider)
            raise Retry(next(scope for scope in state.scopes if scope.plan is self._plan))
        found = {n: self._kept_elements(leaves.get(n), n) for n in self._buffers}
        self.written_at = next_serial()
        state.note_read(self)
        for path, buffer in self._buffers.items():
            if (source := found[path]) is not None:
                buffer.writes += 1
                self._put_leaf(buffer, row, source, condition)

    def _kept_elements(self, leaf: Any, path: Path) -> Elements | None:
        if leaf is None and not layouts.is_flag(path):
            return None
        if self.layout[path] is not ARRAY:
            entry = scalars.lift(leaf if leaf is not None else False, self.layout[path])
            return Elements((), self._type(path)[1], lambda index: entry)
        for storage in (leaf.storage, *leaf.storage.aliases):  # the list would see a later write
            if any(storage.written_at > n.serial for n in builder().loops_since(storage.serial)):
                raise NeedsConstant("keeps an array in a list while it writes to it")
            arrays.link(storage, [self._kept])
        raising.defer_if(leaf.storage.holds_ints, "kept integers in a list that may keep floats")
        source: Elements = leaf.read()
        return source

    def _put_leaf(self, buffer: Buffer, row: Scalar, source: Elements, condition: Scalar) -> None:
        def put(index: Index) -> None:
            place = elements.flat_index((row, *index), (0, *source.shape))
            elements.store(buffer, place, source.at(*index), condition)

        elements.for_each(source.shape, put)

    def only_column(self, dtype: Any) -> Path | None:
        """The leaf that holds the items whole, if they are plain numbers or arrays of that type."""
        paths = [n for n in self.layout if layouts.is_entry(n) or self.layout[n] is ARRAY]
        is_plain = len(paths) == 1 and len(paths[0]) == 3 and self._type(paths[0])[1] == dtype
        return paths[0] if is_plain and sum(len(n) == 2 for n in self.layout) == 1 else None

    def column(self, path: Path, *rows: int, row: Scalar = None) -> Elements:
        """One leaf of one row, or of the first so many rows."""
        buffer, (shape, dtype) = self._buffers[path], self._type(path)
        builder().note_read(self)

        def rule(index: Index) -> Any:
            place = elements.flat_index(index if rows else (row, *index), (0, *shape))
            return elements.load(buffer, dtype, place)

        return elements.snapshot(buffer, Elements((*rows, *shape), dtype, rule))

    def item(self, row: Scalar) -> Any:
        leaves: Leaves = {path: getattr(known, "leaf", None) for path, known in self.layout.items()}
        for path in self._buffers:
            found = self.column(path, row=row)
            is_array = self.layout[path] is ARRAY
            leaves[path] = arrays.new(found) if is_array else found.at()
            if is_array:
                leaves[path].storage.is_read_only = True
        return layouts.things_of(leaves).get(None)


@dataclass(eq=False)
class Rows(Composite):
    """The contents of a list, as a length and a rule for its items."""

    length: Scalar
    item: Callable[[Scalar], Any]
    """It takes a position from 0 to below `capacity`."""
    table: ItemTable | None = None
    reads_table: bool = False

    @property
    def is_live(self) -> bool:
        """Whether a later write to a list could change its items."""
        return self.reads_table or self.table is not None

    @property
    def capacity(self) -> int:
        most = scalars.bounds(self.length)[1]
        if (most := min(most, self.table.capacity if self.table else most)) == math.inf:
            raise NeedsConstant("has a sequence length that is not known before the run")
        return int(most)

    def taken_apart(self) -> tuple[Sort, Sequence[Any]]:
        if self.table is None:
            raise NeedsConstant("keeps a row of a list of lists from one pass of a loop")
        return Sort(_build_rows, Identity(self.table)), (numbers.python_int(self.length),)

    def appended(self, item: Any) -> Rows:
        assert self.table is not None
        self.table.room_for_append()
        last = self.table.capacity - 1
        raising.defer_if(
            scalars.lt(last, self.length), "grew a list past the room set aside for it"
        )
        row = scalars.clamp(self.length, 0, last)
        self.table.put(row, item, scalars.both(*raising.write_guard()))
        return Rows(scalars.add(self.length, 1), self.item, self.table)


def _build_rows(detail: Any, parts: Sequence[Any]) -> Rows:
    return Rows(numbers.as_number(parts[0]).entry, detail.thing.item, detail.thing)
