"""Values that depend on the path taken: where two paths meet, a `SELECT` picks between theirs."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from optidyno.compiler.ir import Kind
from optidyno.compiler.refusal import NeedsConstant, Unsupported
from optidyno.compiler.values.array import arrays
from optidyno.compiler.values.array.elements import Elements
from optidyno.compiler.values.builder import TooLong, builder
from optidyno.compiler.values.scalar import entries, numbers, raising, scalars
from optidyno.compiler.values.scalar.entries import BOOL, INT, REAL
from optidyno.compiler.values.scalar.numbers import Number, Staged
from optidyno.compiler.values.scalar.raising import PathEnded
from optidyno.compiler.values.scalar.scalars import Scalar

_MOST_ALTERNATIVES = 64


class _Unset:
    def __repr__(self) -> str:
        return "UNSET"


UNSET = _Unset()
"""The value of a variable that has none."""


@dataclass(eq=False)
class Union(Staged):
    """One of several things of unlike sorts, each with the condition under which it is the one."""

    options: list[tuple[Scalar, Any]]


class Sort(NamedTuple):
    """Two things of one sort merge part by part, and `build(detail, parts)` puts them together."""

    build: Callable[[Any, Sequence[Any]], Any]
    detail: Hashable


class Composite(Staged, ABC):
    """An unchanging thing that is made of others."""

    @abstractmethod
    def taken_apart(self) -> tuple[Sort, Sequence[Any]]: ...


@dataclass(frozen=True)
class Identity:
    """Equal only for the very same object."""

    thing: Any

    def __hash__(self) -> int:
        return id(self.thing)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Identity) and other.thing is self.thing


def build_same(detail: Any, parts: Sequence[Any]) -> Any:
    return detail.thing if isinstance(detail, Identity) else detail


def build_array(detail: Any, parts: Sequence[Any]) -> Any:
    return parts[0]


def build_number(detail: Any, parts: Sequence[Any]) -> Any:
    """Its parts are scalars: `is_python`, `is_int`, and those of its entry."""
    (dtype, _), (is_python, is_int, *entry) = detail, parts
    if dtype == REAL and scalars.kind_of(entry[0]) is Kind.INT:
        dtype, is_int = INT, False
    return numbers.number(entries.joined(entry), dtype, is_python, is_int)


def _build_tuple(detail: Any, parts: Sequence[Any]) -> Any:
    return tuple.__new__(detail[0], parts)


def taken_apart(thing: Any) -> tuple[Sort, Sequence[Any]]:
    if numbers.is_number(thing) and not numbers.is_subclassed(thing):
        given = numbers.as_number(thing)
        # The two Booleans add differently, so are never confused.
        detail = (
            REAL if given.dtype == INT else given.dtype,
            given.dtype == BOOL and given.is_python,
        )
        is_int = given.dtype == INT or given.is_int
        return Sort(build_number, detail), (given.is_python, is_int, *entries.parts(given.entry))
    if arrays.is_array(thing):
        return Sort(build_array, (thing.shape, thing.dtype)), (arrays.wrapped(thing),)
    if isinstance(thing, tuple):
        return Sort(_build_tuple, (type(thing), len(thing))), thing
    if isinstance(thing, Composite):
        return thing.taken_apart()
    return Sort(build_same, thing if type(thing) is str else Identity(thing)), ()


def options_of(thing: Any) -> list[tuple[Scalar, Any]]:
    return thing.options if type(thing) is Union else [(True, thing)]


def union(options: list[tuple[Scalar, Any]]) -> Any:
    options = [(flag, thing) for flag, thing in options if flag is not False] or options[:1]
    if len(options) > _MOST_ALTERNATIVES:
        raise NeedsConstant("gives a variable too many unlike values")
    return options[0][1] if len(options) == 1 else Union(options)


def choose(condition: Scalar, a: Any, b: Any) -> Any:
    """`a if condition else b`."""
    if a is b or not scalars.varies(condition):
        return b if condition is False else a
    theirs = {taken_apart(thing)[0]: (flag, thing) for flag, thing in options_of(b)}
    options = []
    for flag, thing in options_of(a):
        sort, parts = taken_apart(thing)
        other_flag, other = theirs.pop(sort, (False, thing))
        if other is not thing:
            thing = _choose_parts(condition, sort, parts, taken_apart(other)[1])
        options.append((scalars.select(condition, flag, other_flag), thing))
    rest = [(scalars.select(condition, False, flag), thing) for flag, thing in theirs.values()]
    return union(options + rest)


def _choose_parts(condition: Scalar, sort: Sort, ours: Any, theirs: Any) -> Any:
    pairs = list(zip(ours, theirs, strict=True))
    if sort.build is build_array:
        return _choose_array(condition, *pairs[0])
    if sort.build is build_number:
        return build_number(sort.detail, [scalars.select(condition, p, q) for p, q in pairs])
    return sort.build(sort.detail, [choose(condition, p, q) for p, q in pairs])


def _choose_array(condition: Scalar, a: arrays.Array, b: arrays.Array) -> arrays.Array:
    p, q = a.read(), b.read()
    rule = lambda index: entries.select(condition, p.at(*index), q.at(*index))  # noqa: E731
    chosen = arrays.new(Elements(a.shape, a.dtype, rule, p.full_cost + q.full_cost + 1))
    chosen.is_packed = a.is_packed and b.is_packed
    chosen.storage.holds_ints = scalars.select(
        condition, a.storage.holds_ints, b.storage.holds_ints
    )
    arrays.link(chosen.storage, {a.storage, b.storage} | a.storage.aliases | b.storage.aliases)
    return chosen


def first_of(options: Sequence[tuple[Scalar, Any]]) -> Any:
    """The conditions exclude each other, and one of them holds."""
    chosen = options[-1][1]
    for flag, thing in reversed(options[:-1]):
        chosen = choose(flag, thing, chosen)
    return chosen


def possible(thing: Any) -> Any:
    """Without the options that the present guard rules out."""
    if type(thing) is not Union:
        return thing
    guard = builder().guard
    certain = [each for flag, each in thing.options if flag is True or flag in guard]
    left = [each for each in thing.options if scalars.not_(each[0]) not in guard]
    return certain[0] if certain else union(left or thing.options)


def branches(options: Sequence[tuple[Scalar, Callable[[], Any]]]) -> Any:
    """Stages each function under its own condition, and merges what they return."""
    results = []
    for flag, function in options:
        if not scalars.varies(flag):
            if flag:
                return function()
            continue
        try:
            with raising.under(flag):
                results.append((flag, function()))
        except PathEnded:
            continue
    if not results:
        raise PathEnded
    return first_of(results)


def distribute(function: Callable[..., Any], *operands: Any) -> Any:
    """`function(*operands)`, for each option of each union among them."""
    place = next((n for n, each in enumerate(operands) if type(each) is Union), None)
    if place is None:
        return function(*operands)

    def with_option(thing: Any) -> Callable[[], Any]:
        def run() -> Any:
            try:
                return distribute(function, *operands[:place], thing, *operands[place + 1 :])
            except Unsupported as refusal:
                if thing is not None or isinstance(refusal, TooLong):
                    raise
                raising.defer_if(True, "computed with None")  # as a rule it has tested for that
                raise PathEnded from None

        return run

    return branches(
        [(flag, with_option(each)) for flag, each in options_of(possible(operands[place]))]
    )


def by_flavour(given: Number) -> Any:
    """A number that may be Python's or NumPy's, as a union of the two."""
    if not scalars.varies(given.is_python):
        return given
    flags = given.is_python, scalars.not_(given.is_python)
    pair = (Number(given.entry, given.dtype, each, given.is_int) for each in (True, False))
    return Union(list(zip(flags, pair, strict=True)))


def without_unset(thing: Any, error: type[Exception], what: str) -> Any:
    """Raises that error where the thing is unset."""
    if type(thing) is not Union and thing is not UNSET:
        return thing
    options = options_of(possible(thing))
    raising.raise_if(scalars.either(*(flag for flag, n in options if n is UNSET)), error, what)
    return union([(flag, each) for flag, each in options if each is not UNSET])
