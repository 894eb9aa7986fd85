"""Things that a `for` loop can run over, each reduced to a length and a rule for its items."""

import itertools
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from functools import partial, reduce
from typing import Any

import numpy as np

from optidyno.compiler import indexing, reductions, scalars, shapes
from optidyno.compiler.arrays import Array
from optidyno.compiler.builder import MAX_OPERATIONS, Scope, builder
from optidyno.compiler.lists import LocalList
from optidyno.compiler.program import Value
from optidyno.compiler.refusal import NeedsPython, NeedsUnrolling, Unsupported
from optidyno.compiler.scalars import Scalar

_FEW_ITEMS = 4
_MOST_ROWS = 100_000


def _present_scope() -> Scope:
    return builder().scopes[-1]


@dataclass(eq=False)
class Items:
    length: Scalar
    item: Callable[[Scalar], Any]
    single_use: bool = False
    """Like Python's `zip`, it is empty after one pass."""
    unused_in: Scope | None = field(default_factory=_present_scope)

    def __iter__(self) -> Iterator[Any]:
        length = scalars.known(self.length, "a sequence length")
        if length > MAX_OPERATIONS:
            raise Unsupported(f"unpacks a sequence of {length:,} items")
        return map(self.item, range(length))


@dataclass(eq=False)
class Generator:
    """A generator that has not started. Its consumer runs it to the end, folding each item in."""

    run: Callable[[Any, Callable[[Any, Any], Any]], Any]
    unused_in: Scope | None = field(default_factory=_present_scope)

    def fold(self, start: Any, combine: Callable[[Any, Any], Any]) -> Any:
        _use(self)
        return self.run(start, combine)

    def to_list(self) -> Any:
        return self.fold(LocalList(), LocalList.push).read()


def _use(iterator: Items | Generator) -> None:
    if iterator.unused_in is None:
        raise NeedsPython("runs over an iterator twice")
    if iterator.unused_in is not _present_scope():
        raise NeedsUnrolling("runs over an iterator in a loop")
    iterator.unused_in = None


def items_of(thing: Any) -> Items:
    if isinstance(thing, Generator):
        thing = thing.to_list()
    if isinstance(thing, Items):
        if thing.single_use:
            _use(thing)
        return Items(thing.length, thing.item)
    if isinstance(thing, range):
        return staged_range(thing.start, thing.stop, thing.step)
    if isinstance(thing, Array):
        return Items(thing.shape[0], partial(indexing.getitem, thing))
    if isinstance(thing, Iterator):
        raise NeedsPython("advances an iterator that outlives the call")
    if not isinstance(thing, Collection):
        raise Unsupported(f"loops over a {type(thing).__name__}")
    if isinstance(thing, LocalList):
        thing.was_looped_over = True
    things = thing if isinstance(thing, list | tuple | np.ndarray) else list(thing)
    return Items(len(things), partial(item_at, things))


def item_at(things: Any, position: Scalar) -> Any:
    """`things[position]` for a list, a tuple or a NumPy array."""
    if not isinstance(position, Value):
        return things[position]
    if not isinstance(things, np.ndarray) and not _is_tabular(things):
        raise NeedsUnrolling("picks one of several unlike things by a position that varies")
    return indexing.getitem(shapes.as_array(things), position)


def _is_tabular(things: list[Any] | tuple[Any, ...]) -> bool:
    """Whether an array can stand in for the list. A few items are better taken one by one."""
    if all(map(scalars.is_scalar, things)):
        return len(set(map(scalars.kind_of, things))) == 1 or len(things) > _FEW_ITEMS
    if len(things) <= _FEW_ITEMS or shapes.is_staged(things):
        return False
    try:
        return np.array(things).dtype.kind in "if"
    except ValueError:  # ragged
        return False


def staged_range(*limits: Scalar) -> Items:
    start, stop, step = (0, *limits, 1) if len(limits) == 1 else (*limits, 1)[:3]
    step = scalars.known(step, "a range step")
    distance = scalars.subtract(stop, start) if step > 0 else scalars.subtract(start, stop)
    length = scalars.divmod_(
        scalars.add(reductions.maximum(distance, 0), abs(step) - 1), abs(step)
    )[0]
    (start_low, start_high), (stop_low, stop_high) = scalars.bounds(start), scalars.bounds(stop)
    low, high = (start_low, stop_high - 1) if step > 0 else (stop_low + 1, start_high)
    # Lanes with a shorter range idle through the others' passes, with items past their own end.
    ends_together = not isinstance(length, Value) or length.shared

    def item(position: Scalar) -> Scalar:
        number = scalars.add(start, scalars.multiply(position, step))
        return scalars.narrowed(number, low, high) if ends_together and low <= high else number

    return Items(length, item)


def staged_zip(*things: Any, strict: bool = False) -> Items:
    columns = [items_of(thing) for thing in things]
    lengths = [column.length for column in columns]
    if strict and len({scalars.known(length, "a zip length") for length in lengths}) > 1:
        raise ValueError("zip() arguments differ in length")
    shortest = reduce(reductions.minimum, lengths)
    return Items(shortest, lambda at: tuple(each.item(at) for each in columns), single_use=True)


def staged_enumerate(thing: Any, start: Scalar = 0) -> Items:
    inner = items_of(thing)
    return Items(inner.length, lambda at: (scalars.add(at, start), inner.item(at)), single_use=True)


def staged_reversed(thing: Any) -> Items:
    inner = items_of(thing)
    last = scalars.known(inner.length, "a reversed length") - 1
    return Items(inner.length, lambda at: inner.item(scalars.subtract(last, at)), single_use=True)


def staged_pairwise(thing: Any) -> Items:
    inner = items_of(thing)
    length = max(scalars.known(inner.length, "a sequence length") - 1, 0)
    return Items(
        length, lambda at: (inner.item(at), inner.item(scalars.add(at, 1))), single_use=True
    )


def staged_map(function: Callable[..., Any], *things: Any) -> Items:
    inner = staged_zip(*things)
    return Items(inner.length, lambda at: function(*inner.item(at)), single_use=True)


def written_out(combine: Callable[..., Iterator[Any]], *things: Any, **options: Any) -> Items:
    """The items of `itertools.product` or its kin, as a table."""
    inputs = [each if isinstance(each, int) else tuple(items_of(each)) for each in things]
    rows = tuple(itertools.islice(combine(*inputs, **options), _MOST_ROWS + 1))
    if len(rows) > _MOST_ROWS:
        raise Unsupported(f"takes over {_MOST_ROWS:,} items from {combine.__name__}")
    return Items(len(rows), partial(item_at, rows), single_use=True)
