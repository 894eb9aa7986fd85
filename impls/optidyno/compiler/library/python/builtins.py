"""Python's built-in functions and a few of the standard library's, as plain Python that stages."""

import copy
import dataclasses
import functools
import math
import operator
import statistics
import types
import typing
from typing import Any

import numpy as np

from optidyno.compiler.library import registry
from optidyno.compiler.library.numpy.core import ufuncs
from optidyno.compiler.library.numpy.stand_in import StandIn
from optidyno.compiler.library.python import arithmetic, containers, iteration, operators
from optidyno.compiler.library.python.iteration import fold
from optidyno.compiler.library.registry import defer_if, padded, refuse, replaces, rule
from optidyno.compiler.refusal import NeedsConstant, Unsupported
from optidyno.compiler.values.array.arrays import Array
from optidyno.compiler.values.array.ragged import Ragged
from optidyno.compiler.values.builder import builder
from optidyno.compiler.values.compound import merging, objects
from optidyno.compiler.values.compound.iterators import Generator
from optidyno.compiler.values.compound.objects import Closure, Dict, Instance, List, Partial, Text
from optidyno.compiler.values.conversion import Series, as_array
from optidyno.compiler.values.scalar import numbers, raising, scalars
from optidyno.compiler.values.scalar.entries import INT
from optidyno.compiler.values.scalar.numbers import Number, Staged

_NOTHING: Any = object()


@replaces(math.prod, always=True)
def prod(things: Any, /, *, start: Any = 1) -> Any:
    return fold(things, start, operator.mul)


@replaces(any, always=True)
def any_(things: Any) -> Any:
    if not is_generator(things):  # there is nothing to cut short
        return fold(things, False, lambda found, thing: found | bool(thing))
    return fold(things, False, lambda _, thing: bool(thing), bool)


@replaces(all, always=True)
def all_(things: Any) -> Any:
    if not is_generator(things):
        return fold(things, True, lambda holds, thing: holds & bool(thing))
    return fold(things, True, lambda _, thing: bool(thing), operator.not_)


def is_generator(things: Any) -> bool:
    return isinstance(things, Generator)


rule(is_generator, always=True)(is_generator)


def _extreme(is_better: Any, things: Any, key: Any, default: Any) -> Any:
    """The earlier item is kept unless the later is better."""
    if key is None and len(things) == 2:
        return things[1] if is_better(things[1], things[0]) else things[0]

    def step(held: Any, thing: Any) -> Any:
        rival = thing, thing if key is None else key(thing)
        return rival if held is None or is_better(rival[1], held[1]) else held

    best = fold(things[0] if len(things) == 1 else things, None, step)
    if best is None and default is _NOTHING:
        raise ValueError("the sequence is empty")
    return default if best is None else best[0]


@replaces(min, always=True)
def min_(*things: Any, key: Any = None, default: Any = _NOTHING) -> Any:
    return _extreme(operator.lt, things, key, default)


@replaces(max, always=True)
def max_(*things: Any, key: Any = None, default: Any = _NOTHING) -> Any:
    return _extreme(operator.gt, things, key, default)


@replaces(next, always=True)
def next_(things: Any, default: Any = _NOTHING) -> Any:
    first = fold(things, None, lambda _, thing: (thing,), bool)
    if first is None and default is _NOTHING:
        raise StopIteration
    return default if first is None else first[0]


@replaces(functools.reduce, always=True)
def reduce(function: Any, things: Any, initial: Any = _NOTHING) -> Any:
    total = fold(things, initial, lambda held, n: n if held is _NOTHING else function(held, n))
    if total is _NOTHING:
        raise TypeError("the sequence is empty")
    return total


@replaces(sorted, always=True)
def sorted_(things: Any, /, *, key: Any = None, reverse: bool = False) -> Any:
    items = list(things)
    keys = items if key is None else [key(each) for each in items]
    if registry.is_known(keys):
        return [items[place] for place in _order(keys, reverse)]
    if len(keys) and isinstance(keys[0], tuple | list):
        return [items[place] for place in np.argsort(_ranks(keys, reverse), kind="stable")]
    values = np.array(keys) * (-1 if reverse else 1)
    defer_if(np.any(values != values), "sorted a list that holds NaN")
    values, count = padded(values, math.inf)
    return [items[place] for place in np.argsort(values, kind="stable")[:count]]


@registry.precomputed
def _order(keys: Any, reverse: bool) -> Any:
    return sorted(range(len(keys)), key=keys.__getitem__, reverse=reverse)


def _ranks(keys: Any, reverse: bool) -> Any:
    """For each key, how many come strictly before it."""
    defer_if(any(each != each for each in keys), "sorted a list that holds NaN")
    return np.array([sum(int(a < b if reverse else b < a) for b in keys) for a in keys])


@rule(round)
def round_(thing: Any, ndigits: Any = None) -> Any:
    if ndigits is None:
        return arithmetic.to_int(thing, "rint")
    given, digits = numbers.as_number(thing), objects.known(ndigits, "a number of digits")
    rounded = numbers.as_number(ufuncs.round_(given, digits))
    if given.dtype.kind == "f":  # Python goes by the exact decimal value, and NumPy by this product
        scaled = scalars.mul(given.entry, 10.0**digits)
        is_tie = scalars.eq(
            scalars.absolute(scalars.sub(scaled, scalars.call("rint", scaled))), 0.5
        )
        steps = scalars.mul(given.entry, 1024.0)
        is_exact = scalars.eq(scalars.call("floor", steps), steps)
        is_doubtful = scalars.both(is_tie, scalars.not_(scalars.both(is_exact, digits >= 0)))
        is_doubtful = scalars.either(is_doubtful, scalars.lt(2.0**52, scalars.absolute(scaled)))
        raising.defer_if(
            scalars.both(given.is_python, is_doubtful), "rounded a float at a near tie"
        )
    return numbers.number(rounded.entry, rounded.dtype, given.is_python, given.is_int)


def _classes(thing: Any) -> list[tuple[Any, type]]:
    """Each class that it may have, with the condition."""
    if isinstance(thing, Number):
        options = []
        for flag, dtype in ((thing.is_int, INT), (scalars.not_(thing.is_int), thing.dtype)):
            options.append((scalars.both(flag, thing.is_python), type(np.zeros((), dtype).item())))
            options.append((scalars.both(flag, scalars.not_(thing.is_python)), dtype.type))
        return [each for each in options if each[0] is not False]
    if isinstance(thing, Instance):
        return [(True, thing.cls)]
    for ours, real in ((Array | Ragged, np.ndarray), (List, list), (Dict, dict), (Text, str)):
        if isinstance(thing, ours):
            return [(True, real)]
    if isinstance(thing, Generator):
        return [(True, types.GeneratorType)]
    if isinstance(thing, Series):
        return [(True, type(thing.index.to_series()))]
    if isinstance(thing, Staged):
        raise Unsupported(f"asks for the type of a {type(thing).__name__}")
    return [(True, type(thing))]


@rule(isinstance, always=True)
def isinstance_(thing: Any, classes: Any) -> Any:
    if _is_stand_in(thing) and not _is_decided(thing.cls, classes):
        raise Unsupported(f"asks for the type of {thing.cls._described} that is built from x")
    return numbers.python_bool(
        scalars.either(*(n for n, c in _classes(thing) if issubclass(c, classes)))
    )


def _is_stand_in(thing: Any) -> bool:
    return isinstance(thing, Instance) and issubclass(thing.cls, StandIn)


def _is_decided(cls: type, classes: Any) -> bool:
    """Whether `isinstance` says of this stand-in what it would of the original."""
    listed = classes if isinstance(classes, tuple) else typing.get_args(classes) or (classes,)
    is_foreign = [each.__module__ == "builtins" or issubclass(each, StandIn) for each in listed]
    return issubclass(cls, classes) or all(is_foreign)


@rule(type, always=True)
def type_(thing: Any) -> Any:
    if _is_stand_in(thing):
        raise Unsupported(f"asks for the type of {thing.cls._described} that is built from x")
    return merging.first_of(_classes(thing))


rule(slice, always=True)(slice)
rule(str, repr, format)(lambda *things: Text())
rule(functools.partial, always=True)(
    lambda function, /, *args, **keywords: Partial(function, args, keywords)
)
rule(registry.is_known, always=True)(objects.is_known)
rule(registry.refuse, always=True)(refuse)
rule(registry.defer_if, always=True)(
    lambda condition, reason: raising.defer_if(ufuncs.any_of(condition), reason)
)


@rule(registry.in_float64, always=True)
def _in_float64(number: Any) -> Any:
    builder().needs_float64 = True
    return number


@rule(registry.unrolled, always=True)
def _unrolled(things: Any) -> Any:
    items = iteration.items_of(things)
    items.is_unrolled = True
    return items


@rule(registry.usually_whole)
def _usually_whole(rows: Any, count: Any) -> Ragged:
    array = as_array(rows)
    return Ragged(array, 0, scalars.clamp(numbers.as_integer(count), 0, array.shape[0]), None, True)


@rule(callable, always=True)
def callable_(thing: Any) -> bool:
    if isinstance(thing, Instance):
        return bool(operators.own_method(thing, "__call__"))
    return isinstance(thing, Closure | Partial) or callable(thing)


@replaces(operator.itemgetter, always=True)
def itemgetter(*keys: Any) -> Any:
    return lambda thing: thing[keys[0]] if len(keys) == 1 else tuple(thing[key] for key in keys)


@replaces(operator.attrgetter, always=True)
def attrgetter(name: str) -> Any:
    return lambda thing: functools.reduce(getattr, name.split("."), thing)


@replaces(statistics.mean, statistics.fmean)
def mean(data: Any) -> Any:
    items = list(data)
    defer_if(len(items) == 0, "took the mean of nothing")
    if isinstance(items[0], int | np.integer):
        refuse("takes the mean of integers with the statistics module")
    return sum(items) / len(items)


@replaces(dataclasses.replace, always=True)
def replace(instance: Any, /, **changes: Any) -> Any:
    kept = {name: getattr(instance, name) for name in _field_names(type(instance))}
    return type(instance)(**(kept | changes))


@replaces(dataclasses.astuple, always=True)
def astuple(instance: Any) -> Any:
    return tuple(_plain_field(instance, name) for name in _field_names(type(instance)))


@replaces(dataclasses.asdict, always=True)
def asdict(instance: Any) -> Any:
    return {name: _plain_field(instance, name) for name in _field_names(type(instance))}


def _plain_field(instance: Any, name: str) -> Any:
    value = getattr(instance, name)
    if not isinstance(value, int | float | complex | str | np.generic | np.ndarray):
        refuse("takes apart a dataclass that holds more than numbers and arrays")
    return copy.copy(value)


@registry.precomputed
def _field_names(cls: Any) -> tuple[str, ...]:
    return tuple(each.name for each in dataclasses.fields(cls) if each.init)


def _copied(thing: Any, inner: Any) -> Any:
    if numbers.is_number(thing) or isinstance(thing, str | None):
        return thing
    if isinstance(thing, Array | Ragged | np.ndarray):
        return builder().call(np.array, thing)
    if containers.is_sequence(thing):
        items = map(inner, objects.contents_known(thing))
        return (
            tuple.__new__(type(thing), items)
            if isinstance(thing, tuple)
            else objects.new_list(items)
        )
    if isinstance(thing, Dict) or type(thing) is dict:
        return objects.new_dict({k: inner(v) for k, v in containers.pairs_from(thing).items()})
    cls = _classes(thing)[0][1]
    is_plain = dataclasses.is_dataclass(cls) or all(
        "__reduce_ex__" not in vars(n) for n in cls.__mro__[:-1]
    )
    hooks = ("__copy__", "__deepcopy__", "__setstate__", "__slots__")
    if not is_plain or any(hasattr(cls, each) for each in hooks) or callable_(thing):
        raise NeedsConstant(f"copies a {cls.__name__}")
    fields = thing.fields() if isinstance(thing, Instance) else vars(thing)
    return Instance(cls, {name: inner(each) for name, each in fields.items()})


@rule(copy.deepcopy, always=True)
def deepcopy(thing: Any) -> Any:
    copies: dict[int, tuple[Any, Any]] = {}

    def once(each: Any) -> Any:
        if id(each) not in copies:
            copies[id(each)] = each, merging.distribute(lambda option: _copied(option, once), each)
        return copies[id(each)][1]

    return once(thing)


rule(copy.copy, always=True)(lambda thing: _copied(thing, lambda each: each))
