"""`zip`, `map`, `itertools` and the other functions that make one iterator of others."""

import itertools
import operator
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial, reduce
from typing import Any

from optidyno.compiler.ir import next_serial
from optidyno.compiler.library.python.iteration import (
    MOST_ROWS,
    check_unchanged,
    items_of,
    list_,
    watching,
)
from optidyno.compiler.library.registry import replaces, rule
from optidyno.compiler.refusal import Unsupported
from optidyno.compiler.values.compound.iterators import Generator, Items
from optidyno.compiler.values.conversion import pick
from optidyno.compiler.values.scalar import raising, scalars
from optidyno.compiler.values.scalar.numbers import as_integer, python_int
from optidyno.compiler.values.scalar.scalars import Scalar


@rule(zip, always=True)
def zip_(*things: Any, strict: bool = False) -> Items:
    if len(things) > 1 and not strict and _is_one_iterator(things):
        return _grouped(items_of(things[0]), len(things))
    columns = [items_of(each) for each in things]
    lengths = [each.length for each in columns] or [0]
    differs = scalars.either(*(scalars.ne(each, lengths[0]) for each in lengths[1:]))
    if strict:  # Python finds out only at the end
        raising.defer_if(differs, "zipped sequences of different lengths")
    checks = sum((each.checks for each in columns), ())
    return Items(
        reduce(scalars.minimum, lengths), lambda at: tuple(n.item(at) for n in columns), checks
    )


def _is_one_iterator(things: tuple[Any, ...]) -> bool:
    first = things[0]
    return isinstance(first, Items) and not first.is_reusable and all(n is first for n in things)


def _grouped(inner: Items, size: int) -> Items:
    """`zip(*[iter(things)] * size)`."""

    def item(position: Scalar) -> Any:
        return tuple(inner.item(scalars.add(scalars.mul(position, size), n)) for n in range(size))

    return Items(scalars.divmod_(inner.length, size)[0], item, inner.checks)


@rule(enumerate, always=True)
def enumerate_(iterable: Any, start: Any = 0) -> Items:
    inner, first = items_of(iterable), as_integer(start)
    return Items(
        inner.length, lambda at: (python_int(scalars.add(at, first)), inner.item(at)), inner.checks
    )


@rule(reversed, always=True)
def reversed_(thing: Any) -> Items:
    inner = items_of(thing)
    last = scalars.sub(inner.length, 1)
    return Items(
        inner.length, lambda at: inner.item(scalars.maximum(scalars.sub(last, at), 0)), inner.checks
    )


@rule(itertools.pairwise, always=True)
def pairwise(thing: Any) -> Items:
    inner = items_of(thing)
    length, began, reads = (
        scalars.maximum(scalars.sub(inner.length, 1), 0),
        next_serial(),
        set[Any](),
    )

    def item(position: Scalar) -> Any:
        with watching(reads):
            return inner.item(position), inner.item(scalars.add(position, 1))

    # Python reads each item once, for two pairs.
    return Items(length, item, (*inner.checks, partial(check_unchanged, reads, began)))


@rule(iter, always=True)
def iter_(thing: Any) -> Any:
    if isinstance(thing, Generator) or (isinstance(thing, Items) and not thing.is_reusable):
        return thing
    return replace(items_of(thing), is_reusable=False)


def _combined(combine: Callable[..., Iterator[Any]], *things: Any, **options: Any) -> Items:
    """`itertools.product` or its kin, through a table of positions."""
    pools = [items_of(list_(each)) for each in things if not isinstance(each, int)]
    counts = [each for each in things if isinstance(each, int)]
    ranges = [range(scalars.known(each.length, "a sequence length")) for each in pools]
    rows = list(itertools.islice(combine(*ranges, *counts, **options), MOST_ROWS + 1))
    if len(rows) > MOST_ROWS:
        raise Unsupported(f"takes over {MOST_ROWS:,} items from {combine.__name__}")

    def item(position: Scalar) -> tuple[Any, ...]:
        places = zip(itertools.cycle(pools), pick(rows, position), strict=False)
        return tuple(pool.item(as_integer(place)) for pool, place in places)

    return Items(len(rows), item)


for _name in ("product", "combinations", "permutations", "combinations_with_replacement"):
    rule(getattr(itertools, _name), always=True)(partial(_combined, getattr(itertools, _name)))


@replaces(map, always=True)
def map_(function: Any, *things: Any) -> Any:
    for row in zip(*things, strict=False):
        yield function(*row)


@replaces(filter, always=True)
def filter_(function: Any, things: Any) -> Any:
    for thing in things:
        if thing if function is None else function(thing):
            yield thing


@replaces(itertools.chain, always=True)
def chain(*sequences: Any) -> Any:
    for sequence in sequences:
        for thing in sequence:  # noqa: UP028, since `yield from` does not stage
            yield thing


@replaces(itertools.accumulate, always=True)
def accumulate(things: Any, func: Any = operator.add, *, initial: Any = None) -> Any:
    total = initial
    if total is not None:
        yield total
    for thing in things:
        total = thing if total is None else func(total, thing)
        yield total
