"""What a `for` loop gets from each sort of thing, and the folds that consume generators."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from optidyno.compiler.ir import next_serial
from optidyno.compiler.library.numpy.core import creation, indexing, shapes
from optidyno.compiler.library.registry import as_staged, rule
from optidyno.compiler.refusal import NeedsConstant, NeedsPython, Unsupported
from optidyno.compiler.values import conversion
from optidyno.compiler.values.array import on_gpu
from optidyno.compiler.values.array.arrays import Array
from optidyno.compiler.values.array.ragged import Ragged
from optidyno.compiler.values.builder import builder
from optidyno.compiler.values.compound import merging
from optidyno.compiler.values.compound.iterators import Generator, Items
from optidyno.compiler.values.compound.layouts import Mutable
from optidyno.compiler.values.compound.merging import Union
from optidyno.compiler.values.compound.objects import (
    Container,
    Dict,
    Instance,
    List,
    Pairs,
    described,
)
from optidyno.compiler.values.compound.tables import Rows
from optidyno.compiler.values.conversion import Series, as_rows, contents_of, pick
from optidyno.compiler.values.scalar import scalars
from optidyno.compiler.values.scalar.numbers import as_integer, python_int
from optidyno.compiler.values.scalar.scalars import Scalar

MOST_ROWS = _MOST_PASSES_AHEAD = 100_000
_COLLECTIONS: tuple[type, ...] = (
    list,
    tuple,
    str,
    set,
    frozenset,
    Mapping,
    type({}.keys()),
    type({}.values()),
    type({}.items()),
)


def items_of(thing: Any) -> Items:
    thing = merging.possible(thing)
    if isinstance(thing, Items):
        if not thing.is_reusable:
            thing.use()
        thing.check()
        return Items(thing.length, thing.item, thing.checks, is_unrolled=thing.is_unrolled)
    if isinstance(thing, range):
        return _range(thing.start, thing.stop, thing.step)
    if isinstance(thing, List):
        return _of_list(thing)
    if isinstance(thing, Array | Ragged | np.ndarray):
        return _of_array(conversion.as_ragged(thing))
    if isinstance(thing, Generator):
        return _run_ahead(thing)
    if isinstance(thing, Union):
        options = [(flag, items_of(each)) for flag, each in thing.options]
        rows = conversion.rows_of(options)
        return Items(rows.length, rows.item, sum((each.checks for _, each in options), ()))
    if isinstance(thing, Dict):
        return of_dict(thing, lambda key, value: key)
    if isinstance(thing, Series):
        inner = _of_array(thing.values)
        return Items(inner.length, lambda at: builder().call(_as_python, inner.item(at)))
    return _of_other(thing)


def _as_python(number: Any) -> Any:
    return number.item()


def _of_other(thing: Any) -> Items:
    if on_gpu.is_foreign(thing):
        return items_of(builder().call(as_staged, thing))
    if isinstance(thing, Iterator):
        raise NeedsPython("advances an iterator that outlives the call")
    cls = thing.cls if isinstance(thing, Instance) else type(thing)
    is_own = any(hasattr(getattr(cls, n, None), "__code__") for n in ("__iter__", "__getitem__"))
    if conversion.is_pandas(thing) or (isinstance(thing, _COLLECTIONS) and not is_own):
        things = thing if isinstance(thing, list | tuple) else list(thing)
        return Items(len(things), partial(pick, things))
    if hasattr(getattr(cls, "__iter__", None), "__code__"):
        return items_of(builder().call(cls.__iter__, thing))  # type: ignore[attr-defined]
    raise Unsupported(f"loops over {described(thing)}")


def _of_array(array: Array | Ragged) -> Items:
    length = as_integer(shapes.shape_of(array)[0])
    if isinstance(array, Ragged) and not array.axis:
        array = array.packed().array
    last = max((array.array if isinstance(array, Ragged) else array).shape[0] - 1, 0)
    return Items(length, lambda at: indexing.getitem(array, python_int(scalars.clamp(at, 0, last))))


def _of_list(things: List) -> Items:
    first, seen = as_rows(contents_of(things)), things.slot.last

    def item(position: Scalar) -> Any:
        rows = first if things.slot.last is seen else as_rows(contents_of(things))
        return rows.item(scalars.clamp(position, 0, max(rows.capacity - 1, 0)))

    def check() -> None:
        if things.slot.last is not seen and things.resized_at > began:
            raise Unsupported("changes the length of a list while looping over it")

    began = next_serial()
    return Items(first.length if first.capacity else 0, item, (check,))


def of_dict(mapping: Dict, view: Callable[[Any, Any], Any]) -> Items:
    def pairs() -> dict[Any, Any]:
        contents = merging.possible(mapping.slot.read())
        if isinstance(contents, Union) or (keys is not None and list(contents.items) != keys):
            raise NeedsConstant("loops over a dict whose keys vary")
        return contents.items  # type: ignore[no-any-return]

    def item(position: Scalar) -> Any:
        return view(*list(pairs().items())[scalars.known(position, "a key")])

    keys: list[Any] | None = None
    keys = list(pairs())
    return Items(len(keys), item, (pairs,))  # type: ignore[arg-type]


@contextmanager
def watching(reads: set[Any]) -> Iterator[None]:
    """Collects the mutable things that the block touches."""
    state = builder()
    with state.setting(reads=reads):
        yield
    if state.reads is not None:
        state.reads |= reads


def check_unchanged(things: set[Any], since: int) -> None:
    if any(each.serial < since < each.written_at for each in things):
        raise Unsupported("changes what a generator or an iterator reads while looping over it")


def _run_ahead(generator: Generator) -> Items:
    """Python would run it in step with the loop, so neither may disturb the other."""
    state, began, touched = builder(), next_serial(), set[Any]()
    with state.setting(is_speculative=True, most_passes=_MOST_PASSES_AHEAD), watching(touched):
        made = generator.fold(List(()), partial(_appended_for_good, began))
    check_unchanged(touched, began)
    items = _of_list(made)
    return Items(items.length, items.item, (partial(check_unchanged, touched, began),))


def _appended_for_good(since: int, items: Any, item: Any) -> Any:
    _freeze(item, since)
    return appended(items, item)


def _freeze(thing: Any, since: int) -> None:
    """What the generator made, it could change again before the loop has seen it."""


@rule(_freeze, always=True)
def _freeze_rule(thing: Any, since: int) -> None:
    state = builder()
    for _, each in merging.options_of(thing):
        memory = each.storage if isinstance(each, Array) else getattr(each, "slot", each)
        if isinstance(each, tuple):
            for part in each:
                _freeze_rule(part, since)
        elif isinstance(each, Array | Mutable) and getattr(memory, "serial", each.serial) > since:
            written_at = getattr(memory, "written_at", math.inf)
            if any(written_at > loop.serial for loop in state.loops_since(each.serial)):
                raise NeedsConstant("yields one changing object again and again")
            if isinstance(each, Array):
                state.change(each.storage, "is_read_only", True)
            elif isinstance(each, Container | Instance):
                _freeze_rule(tuple(each.frozen_parts()[1]), since)
                each.freeze()
        elif isinstance(each, Pairs):
            _freeze_rule(tuple(each.items.values()), since)


def _listed(things: Any) -> Any:
    return fold(things, [], appended)


def appended(items: Any, item: Any) -> Any:
    items.append(item)
    return items


def fold(things: Any, state: Any, step: Any, until: Any = None) -> Any:
    """`state = step(state, item)` for each item, but no further than `until(state)` holds."""
    for thing in things:
        state = step(state, thing)
        if until is not None and until(state):
            break
    return state


@rule(fold, always=True)
def _fold(things: Any, state: Any, step: Any, until: Any = None) -> Any:
    return things.fold(state, step, until) if isinstance(things, Generator) else NotImplemented


def contents_from(things: Any) -> tuple[Any, ...] | Rows:
    """What `list(things)` would hold."""
    if isinstance(things, List):
        contents = contents_of(things)
        if not isinstance(contents, Rows) or not contents.is_live:
            return contents
    if isinstance(things, Array | Ragged):  # its items are numbers or views, so need no copy
        is_vector = len(shapes.shape_of(things)) == 1
        items = _of_array(creation.array(things) if is_vector else things)
        return tuple(items) if _is_short(items) else Rows(items.length, items.item)
    if not isinstance(things, Generator):
        items = items_of(things)
        if _is_short(items) or isinstance(things, tuple | list):
            return tuple(things if isinstance(things, tuple | list) else items)
        things = items
    return contents_of(builder().call(_listed, things))


def _is_short(items: Items) -> bool:
    return not scalars.varies(items.length) and items.length <= 64


@rule(list, always=True)
def list_(things: Any = ()) -> List:
    return List(contents_from(things))


@rule(tuple, always=True)
def tuple_(things: Any = ()) -> tuple[Any, ...]:
    if isinstance(things, tuple):
        return tuple(things)
    return tuple(items_of(list_(things) if isinstance(things, Generator) else things))


def _range(start: Scalar, stop: Scalar, step: int) -> Items:
    distance = scalars.sub(stop, start) if step > 0 else scalars.sub(start, stop)
    if (fixed := scalars.fixed_difference(distance, 0)) is not None:
        distance = fixed
    length = scalars.maximum(distance, 0)
    if abs(step) > 1:
        length = scalars.divmod_(scalars.add(length, abs(step) - 1), abs(step))[0]
    (start_low, start_high), (stop_low, stop_high) = scalars.bounds(start), scalars.bounds(stop)
    low, high = (start_low, stop_high - 1) if step > 0 else (stop_low + 1, start_high)

    def item(position: Scalar) -> Any:
        number = scalars.add(start, scalars.mul(position, step))
        # Lanes with a shorter range idle through the others' passes, with items past their end.
        is_inside = not scalars.varies(length) or (length.shared and _counts(position, length))
        return python_int(
            scalars.narrowed(number, low, high) if is_inside and low <= high else number
        )

    return Items(length, item, is_reusable=True)


def _counts(position: Scalar, length: Scalar) -> bool:
    return any(
        n.loop and n.loop.counter is position and n.loop.count is length for n in builder().scopes
    )


@rule(range)
def range_(*limits: Any) -> Items:
    start, stop, step = (0, *limits, 1) if len(limits) == 1 else (*limits, 1)[:3]
    return _range(
        as_integer(start), as_integer(stop), scalars.known(as_integer(step), "a range step")
    )


def listed_natively(things: Any) -> Items:
    """For an iterator that a real function has just made from known things."""
    rows = list(itertools.islice(things, MOST_ROWS + 1))
    if len(rows) > MOST_ROWS:
        raise Unsupported(f"takes over {MOST_ROWS:,} items from an iterator")
    return Items(len(rows), partial(pick, rows))
