"""Lists, tuples and dicts: their subscripts, operators and methods."""

import itertools
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from optidyno.compiler.ir import next_serial
from optidyno.compiler.library.numpy.core import indexing
from optidyno.compiler.library.python import iteration
from optidyno.compiler.library.registry import defer_if, rule
from optidyno.compiler.refusal import NeedsConstant, NeedsPython, Unsupported
from optidyno.compiler.values.array import elements
from optidyno.compiler.values.builder import Retry, builder
from optidyno.compiler.values.compound import merging
from optidyno.compiler.values.compound.iterators import Generator, Items
from optidyno.compiler.values.compound.merging import UNSET
from optidyno.compiler.values.compound.objects import (
    Dict,
    Instance,
    List,
    Pairs,
    concrete,
    contents_known,
    is_known,
    known,
    new_dict,
    new_list,
)
from optidyno.compiler.values.compound.tables import ItemTable, Rows
from optidyno.compiler.values.conversion import as_rows, contents_of, is_pandas
from optidyno.compiler.values.scalar import numbers, raising, scalars
from optidyno.compiler.values.scalar.numbers import as_integer
from optidyno.compiler.values.scalar.scalars import Scalar


def is_sequence(thing: object) -> bool:
    return isinstance(thing, List | list | tuple)


def _like(model: Any, items: Any) -> Any:
    return tuple(items) if isinstance(model, tuple) else new_list(items)


def item_of(things: Any, key: Any) -> Any:
    contents = contents_of(things) if isinstance(things, List) else things
    if isinstance(key, slice):
        return _slice_of(things, contents, key)
    rows = as_rows(contents)
    position = indexing.checked(as_integer(key), rows.length if rows.capacity else 0, rows.capacity)
    return rows.item(position)


def _slice_of(things: Any, contents: Any, key: slice) -> Any:
    if not isinstance(contents, Rows) and is_known(key):
        return _like(things, contents[key])
    rows = as_rows(contents)
    start, step, count, most = indexing.span(key, rows.length, rows.capacity)

    def item(position: Scalar) -> Any:
        place = scalars.add(start, scalars.mul(step, position))
        return rows.item(scalars.clamp(place, 0, max(rows.capacity - 1, 0)))

    count = scalars.narrowed(count, 0, most) if most else 0
    if isinstance(things, tuple):
        return tuple(Items(count, item))
    return iteration.list_(Items(count, item)) if rows.is_live else List(Rows(count, item))


def _tabled(target: List, example: Any) -> None:
    """If a loop is open that the list is older than, start it again with the list in a table."""
    for scope in builder().loops_since(target.serial)[:1]:
        if target in scope.plan.tables:
            raise NeedsConstant("rebuilds a list while a loop grows it")
        contents_known(target)
        scope.plan.tables[target] = ItemTable(scope.plan, example)
        raise Retry(scope)


def _has_room(contents: Any, item: Any) -> bool:
    return isinstance(contents, Rows) and contents.table is not None and contents.table.takes(item)


def _resize(target: List, change: Callable[[Any], Any]) -> None:
    target.slot.write(merging.distribute(change, target.slot.read()))
    target.resized_at = next_serial()


def append(target: List, item: Any) -> None:
    def appended(contents: Any) -> Any:
        if _has_room(contents, item):
            return contents.appended(item)
        _tabled(target, item)
        return (*contents_known(List(contents)), item)

    _resize(target, appended)


def extend(target: List, things: Any) -> None:
    if isinstance(things, Generator):  # an error partway leaves the earlier items
        things.fold(target, iteration.appended)
        return
    more, contents = iteration.contents_from(things), contents_of(target)
    are_plain = isinstance(more, tuple) and isinstance(contents, tuple)
    if are_plain and not builder().loops_since(target.serial):
        _resize(target, lambda _: (*contents, *more))  # type: ignore[misc]
    else:
        builder().call(_append_each, target, List(more))


def _append_each(target: Any, things: Any) -> None:
    for thing in things:
        target.append(thing)


def set_item(target: List, key: Any, item: Any) -> None:
    if isinstance(key, slice):
        _edit(operator.setitem, target, known(key, "a slice of a list"), iteration.tuple_(item))
        return

    def replaced(contents: Any) -> Any:
        rows = as_rows(contents)
        place = indexing.checked(as_integer(key), rows.length, rows.capacity)
        if rows.table and rows.table.takes(item):
            rows.table.put(place, item, scalars.both(*raising.write_guard()))
            return contents
        if scalars.varies(place) and rows.capacity > elements.FEW // 2:
            _tabled(target, item)
        items = contents_known(List(contents))
        builder().spend(len(items) // 8)
        return tuple(merging.choose(scalars.eq(place, n), item, old) for n, old in enumerate(items))

    before = target.slot.read()
    if (after := merging.distribute(replaced, before)) is not before or target.slot.is_frozen:
        target.slot.write(after)


def _edit(method: Callable[..., Any], target: List, *args: Any) -> Any:
    """Any method of a real list that only moves its items."""
    items = list(contents_known(target))
    try:
        result = method(items, *args)
    except IndexError:
        raising.throw(IndexError, "indexed outside a list")
    _resize(target, lambda contents: tuple(items))
    return result


def _pop_item(target: List, at: Any = -1) -> Any:
    if is_known(at):
        return _edit(list.pop, target, concrete(at))
    items = contents_known(target)
    place = indexing.checked(as_integer(at), len(items), len(items))
    builder().spend(len(items))
    pairs = enumerate(itertools.pairwise(items))
    rest = tuple(merging.choose(scalars.lt(n, place), own, after) for n, (own, after) in pairs)
    _resize(target, lambda contents: rest)
    return as_rows(tuple(items)).item(place)


def _remove(target: Any, wanted: Any) -> None:
    defer_if(wanted != wanted, "looked for NaN in a list")
    target.pop(target.index(wanted))


@rule(operator.delitem, always=True)
def delete_item(target: Any, key: Any) -> None:
    if isinstance(target, Dict):
        _pop(target, key)
    elif not isinstance(target, List):
        raise NeedsPython(f"deletes an item of a {type(target).__name__}")
    elif isinstance(key, slice):
        _edit(operator.delitem, target, known(key, "a slice of a list"))
    else:
        _pop_item(target, key)


def _sort(target: List, **options: Any) -> None:
    contents = contents_of(builder().call(sorted, target, **options))
    _resize(target, lambda old: contents)


def _index(things: Any, wanted: Any) -> int:
    for place, thing in enumerate(things):
        if thing == wanted:
            return place
    raise ValueError("it is not in the list")


def _count(things: Any, wanted: Any) -> int:
    return sum(1 for thing in things if thing == wanted)


def has(things: Any, wanted: Any) -> bool:
    defer_if(wanted != wanted, "looked for NaN in a list")  # Python finds the very same NaN
    return any(thing == wanted for thing in things)


def joined(a: Any, b: Any) -> Any:
    if isinstance(a, tuple) != isinstance(b, tuple):
        raising.throw(TypeError, "added a list to a tuple")
    try:
        return _like(a, (*contents_known(a), *contents_known(b)))
    except NeedsConstant:
        return iteration.list_(builder().call(itertools.chain, a, b))


def repeated(things: Any, count: Any) -> Any:
    items, count = contents_known(things), scalars.known(as_integer(count), "a list's length")
    builder().spend(len(items) * max(count, 0) // 64)
    return _like(things, tuple(items) * count)


def is_less(a: Any, b: Any, or_equal: bool) -> Any:
    for p, q in zip(a, b, strict=False):
        if p != q:
            return p < q
    return len(a) <= len(b) if or_equal else len(a) < len(b)


def are_equal(a: Any, b: Any) -> bool:
    return len(a) == len(b) and all(p == q for p, q in zip(a, b, strict=False))


SEQUENCE_METHODS: dict[str, Callable[..., Any]] = {
    "index": lambda things, wanted: builder().call(_index, things, wanted),
    "count": lambda things, wanted: builder().call(_count, things, wanted),
    "copy": iteration.list_,
}
LIST_METHODS: dict[str, Callable[..., Any]] = SEQUENCE_METHODS | {
    "append": append,
    "extend": extend,
    "sort": _sort,
    "insert": lambda target, at, item: _edit(list.insert, target, known(at, "a position"), item),
    "pop": _pop_item,
    "remove": lambda target, wanted: builder().call(_remove, target, wanted),
    "reverse": partial(_edit, list.reverse),
    "clear": partial(_edit, list.clear),
}


def _pairs(mapping: Any) -> Any:
    return mapping.slot.read() if isinstance(mapping, Dict) else Pairs(mapping)


def find(mapping: Any, key: Any) -> Any:
    """The value for that key, or UNSET."""

    def within(pairs: Pairs, key: Any) -> Any:
        if is_known(key):
            return pairs.items.get(concrete(key), UNSET)
        builder().spend(len(pairs.items))
        if numbers.is_number(key) and key.entry.shared and builder().loops_since(-1):
            raise NeedsConstant("has a key that is not known before the run")
        tests = [
            (numbers.as_number(builder().call(operator.eq, key, n)).entry, v)
            for n, v in pairs.items.items()
        ]
        return merging.first_of([*tests, (True, UNSET)])

    return merging.distribute(within, _pairs(mapping), key)


def value_of(mapping: Any, key: Any) -> Any:
    found = find(mapping, key)
    if missing := getattr(type(mapping), "__missing__", None):
        return merging.distribute(
            lambda n: builder().call(missing, mapping, key) if n is UNSET else n, found
        )
    return merging.without_unset(found, KeyError, "looked up a missing key")


def has_key(mapping: Any, key: Any) -> Any:
    options = merging.options_of(find(mapping, key))
    return numbers.python_bool(scalars.not_(scalars.either(*(n for n, v in options if v is UNSET))))


def get(mapping: Any, key: Any, default: Any = None) -> Any:
    options = merging.options_of(find(mapping, key))
    return merging.first_of([(flag, default if each is UNSET else each) for flag, each in options])


def _picks_among(key: Any, items: dict[Any, Any]) -> bool:
    """Whether it is an integer that depends on x, and the keys so far are integers."""
    is_integer = type(key) is numbers.Number and key.dtype.kind == "i"
    are_integers = len(items) > 1 and all(type(each) is int for each in items)
    return is_integer and scalars.varies(key.entry) and not key.entry.shared and are_integers


def set_value(mapping: Dict, key: Any, value: Any) -> None:
    def with_value(pairs: Pairs, key: Any) -> Pairs:
        if _picks_among(key, pairs.items):
            builder().spend(len(pairs.items))
            is_chosen = {n: scalars.eq(key.entry, n) for n in pairs.items}
            is_new = scalars.not_(scalars.either(*is_chosen.values()))
            raising.defer_if(is_new, "added a key that depends on x to a dict")
            return Pairs(
                {n: merging.choose(is_chosen[n], value, v) for n, v in pairs.items.items()}
            )
        builder().spend(len(pairs.items) // 16)
        return Pairs(pairs.items | {known(key, "a key"): value})

    mapping.slot.write(merging.distribute(with_value, mapping.slot.read(), key))


def _pairs_by_key(mapping: Any) -> Any:
    return [(key, mapping[key]) for key in mapping.keys()]  # noqa: SIM118, as `dict` does


def pairs_from(things: Any) -> dict[Any, Any]:
    if isinstance(things, Dict):
        return dict(iteration.of_dict(things, lambda key, value: (key, value)))
    cls = things.cls if isinstance(things, Instance) else type(things)
    if hasattr(cls, "keys") and not is_pandas(things):
        is_own = any(hasattr(getattr(cls, name), "__code__") for name in ("keys", "__getitem__"))
        if not is_own:
            return dict(things)
        things = builder().call(_pairs_by_key, things)
    elif is_pandas(things):
        return dict(things)
    return {
        known(key, "a key"): value for key, value in map(iteration.tuple_, iteration.tuple_(things))
    }


@rule(dict, always=True)
def dict_(things: Any = (), /, **more: Any) -> Dict:
    return new_dict(pairs_from(things) | more)


def update(mapping: Dict, things: Any = (), /, **more: Any) -> None:
    for key, value in (pairs_from(things) | more).items():
        set_value(mapping, key, value)


def _pop(mapping: Dict, key: Any, default: Any = UNSET) -> Any:
    found = value_of(mapping, key) if default is UNSET else get(mapping, key, default)
    key = known(key, "a key")
    without = lambda pairs: Pairs({k: v for k, v in pairs.items.items() if k != key})  # noqa: E731
    mapping.slot.write(merging.distribute(without, mapping.slot.read()))
    return found


def _set_default(mapping: Dict, key: Any, default: Any = None) -> Any:
    set_value(mapping, key, found := get(mapping, key, default))
    return found


def _view(view: Callable[[Any, Any], Any], mapping: Any) -> Items:
    items = iteration.of_dict(mapping, view)
    items.is_reusable = True
    return items


def _copy(mapping: Any) -> Dict:
    if type(mapping) not in (Dict, dict):
        raise Unsupported(f"copies a {type(mapping).__name__}")
    return dict_(mapping)


MAPPING_METHODS: dict[str, Callable[..., Any]] = {"get": get, "copy": _copy}
DICT_METHODS: dict[str, Callable[..., Any]] = MAPPING_METHODS | {
    "keys": partial(_view, lambda key, value: key),
    "values": partial(_view, lambda key, value: value),
    "items": partial(_view, lambda key, value: (key, value)),
    "update": update,
    "pop": _pop,
    "setdefault": _set_default,
}
