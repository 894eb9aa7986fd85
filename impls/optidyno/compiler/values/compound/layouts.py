"""Takes a thing apart into scalars and arrays, so that a loop or a table can hold it.

A layout records, for each such leaf, what all the things seen so far have in common there.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from optidyno.compiler.ir import Kind, Value
from optidyno.compiler.refusal import NeedsConstant
from optidyno.compiler.values.array.arrays import Array
from optidyno.compiler.values.builder import builder
from optidyno.compiler.values.compound import merging
from optidyno.compiler.values.compound.merging import Sort, build_array, build_number, build_same
from optidyno.compiler.values.scalar import scalars
from optidyno.compiler.values.scalar.numbers import Staged

Path = tuple[Any, ...]
"""A root, and then a sort and a part's number for each level. A flag's path ends at the sort."""
Leaves = dict[Path, Any]

IS_PYTHON, IS_INT, ENTRY = range(3)
_DEEPEST = 24


class Mutable(Staged):
    """An object that the objective has made, and may change."""

    serial: int
    is_copy = False

    def frozen_parts(self) -> tuple[Sort, Sequence[Any]]:
        """Its sort builds a copy that cannot be changed."""
        raise NeedsConstant("keeps a function or an iterator from one pass of a loop")

    def freeze(self) -> None:
        """Refuse any later change."""


@dataclass(frozen=True)
class Fixed:
    """The leaf has always been this."""

    leaf: Any


ARRAY = "array"
Layout = dict[Path, Any]
"""Each leaf is `Fixed`, a `Kind` of scalar, or `ARRAY`."""


def leaves_of(thing: Any, root: Any, since: int) -> Leaves:
    """A mutable object made since that serial is copied, and an older one stands for itself."""
    return dict(_leaves(thing, (root,), since))


@dataclass(eq=False)
class _Copy(merging.Composite):
    sort: Sort
    parts: Sequence[Any]

    def taken_apart(self) -> tuple[Sort, Sequence[Any]]:
        return self.sort, self.parts


def _as_kept(thing: Any, since: int) -> Any:
    if not isinstance(thing, Mutable) or thing.serial < since:
        return thing
    copy = _Copy(*thing.frozen_parts())
    thing.freeze()
    return copy


def _kept_options(thing: Any, since: int) -> list[tuple[Any, Any]]:
    """No two are of one sort. Objects that were told apart by identity may be, once copied."""
    options = [(flag, _as_kept(each, since)) for flag, each in merging.options_of(thing)]
    others = [(flag, each) for flag, each in options if not isinstance(each, _Copy)]
    copies: dict[Sort, tuple[Any, _Copy]] = {}
    for flag, each in reversed(options):
        if not isinstance(each, _Copy):
            continue
        if each.sort in copies:
            other_flag, other = copies[each.sort]
            pairs = zip(each.parts, other.parts, strict=True)
            each = _Copy(each.sort, [merging.choose(flag, *pair) for pair in pairs])
            flag = scalars.either(flag, other_flag)
        copies[each.sort] = flag, each
    options = [*others, *copies.values()]
    return options if len(options) > 1 else [(True, options[0][1])]


def _leaves(thing: Any, path: Path, since: int) -> Iterator[tuple[Path, Any]]:
    if len(path) > _DEEPEST:
        raise NeedsConstant("nests objects ever deeper in a loop")
    for flag, option in _kept_options(thing, since):
        builder().spend()
        sort, parts = merging.taken_apart(option)
        if sort.build is build_same and _is_new_and_opaque(option):
            raise NeedsConstant(f"keeps a {type(option).__name__} from one pass of a loop")
        yield (*path, sort), flag
        for place, part in enumerate(parts):
            if sort.build in (build_number, build_array):
                yield (*path, sort, place), part
            else:
                yield from _leaves(part, (*path, sort, place), since)


def _is_new_and_opaque(thing: Any) -> bool:
    return isinstance(thing, slice) or (
        isinstance(thing, Staged) and not isinstance(thing, Mutable)
    )


def is_flag(path: Path) -> bool:
    return type(path[-1]) is Sort


def is_entry(path: Path) -> bool:
    return not is_flag(path) and path[-2].build is build_number and path[-1] >= ENTRY


def things_of(leaves: Leaves) -> dict[Any, Any]:
    """By root."""
    tree: dict[Any, Any] = {}
    for path, leaf in leaves.items():
        node = tree
        for step in path if is_flag(path) else path[:-1]:
            node = node.setdefault(step, {})
        node[None if is_flag(path) else path[-1]] = leaf
    return {root: _built(options) for root, options in tree.items()}


def _built(options: dict[Sort, Any]) -> Any:
    built = []
    for sort, node in options.items():
        if node[None] is not False or len(options) == 1:
            parts = [node[place] for place in range(len(node) - 1)]
            if sort.build not in (build_number, build_array):
                parts = list(map(_built, parts))
            built.append((node[None], sort.build(sort.detail, parts)))
    return merging.union(built or [(True, merging.UNSET)])


def widen(layout: Layout, leaves: Leaves, since: int) -> bool:
    """Make room for these too. Whether anything had to change."""
    before, parents = dict(layout), {path[:-1] for path in layout if is_flag(path)}
    present = {path[:-1] for path in leaves if is_flag(path)}
    absent = {n: False for n in layout if is_flag(n) and n not in leaves and n[:-1] in present}
    for path, leaf in (leaves | absent).items():
        if path not in layout and is_flag(path) and path[:-1] in parents:
            layout[path] = Fixed(False)
        layout[path] = _widened(layout.get(path), leaf, since)
    return any(before.get(path) is not each for path, each in layout.items())


def _widened(known: Any, leaf: Any, since: int) -> Any:
    if isinstance(leaf, Array):
        if known is None:  # even a view of an older array may differ from pass to pass
            return Fixed(leaf) if leaf.serial < since else ARRAY
        return known if known is ARRAY or known.leaf is leaf else ARRAY
    kind = scalars.kind_of(leaf)
    if known is None:
        return kind if isinstance(leaf, Value) and leaf.serial >= since else Fixed(leaf)
    if isinstance(known, Kind):
        return max(known, kind)
    return known if scalars.is_same(known.leaf, leaf) else max(kind, scalars.kind_of(known.leaf))
