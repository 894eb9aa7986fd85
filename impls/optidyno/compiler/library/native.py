"""Calls that do not depend on x. They are made once, while staging, so must have no effects."""

import contextlib
import enum
import functools
import inspect
import operator
import types
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from optidyno.compiler import math_errors
from optidyno.compiler.library.python import iteration
from optidyno.compiler.library.registry import PRECOMPUTED
from optidyno.compiler.refusal import NeedsPython, Unsupported
from optidyno.compiler.values.array import arrays
from optidyno.compiler.values.array.arrays import Array
from optidyno.compiler.values.array.ragged import Ragged, underlying
from optidyno.compiler.values.builder import builder
from optidyno.compiler.values.compound import merging
from optidyno.compiler.values.compound.iterators import SingleUse
from optidyno.compiler.values.compound.objects import (
    Closure,
    Container,
    Instance,
    Pairs,
    Partial,
    concrete,
    new_list,
)
from optidyno.compiler.values.compound.slots import Slot
from optidyno.compiler.values.conversion import Series
from optidyno.compiler.values.scalar import raising

LIBRARIES = ("numpy", "scipy", "pandas", "torch", "jax", "numba", "sklearn", "cupy", "matplotlib")
"""Their Python source is never followed."""

_TYPES = (type, types.UnionType)
_PLAIN = (int, float, complex, str, bytes, type(None), range, slice, type(...), enum.Enum, *_TYPES)
_OWNED = (*_PLAIN, np.generic, np.dtype, np.ndarray, Array, Container, list, tuple, dict, set)
"""Arguments whose memory, if a result shares it, staging can trace."""
_CALL_SECONDS = 5e-8


def describe(function: Any) -> str:
    return str(getattr(function, "__name__", type(function).__name__))


def module_of(thing: Any) -> str:
    """Where its code is from. `functools.wraps` gives a wrapper another's `__module__`."""
    if isinstance(thing, functools._lru_cache_wrapper):
        return module_of(thing.__wrapped__)
    claimed = real = str(getattr(thing, "__module__", None) or "")
    if isinstance(thing, types.FunctionType):
        real = str(thing.__globals__.get("__name__", ""))
    elif callable(thing) and isinstance(type(thing).__call__, types.FunctionType):
        real = claimed if isinstance(thing, type) else type(thing).__module__
    return claimed if real.partition(".")[0] in LIBRARIES else real


def package_of(thing: Any) -> str:
    return module_of(thing).partition(".")[0]


def is_followed(function: Any) -> bool:
    """Whether it is Python code that might do anything, and so must not run unseen."""
    is_python = isinstance(function, types.FunctionType)
    return is_python and package_of(function) not in (*LIBRARIES, "enum", "fractions")


def is_library_class(cls: type) -> bool:
    return (
        package_of(cls) in LIBRARIES or issubclass(cls, enum.Enum) or cls.__module__ == "fractions"
    )


def evaluate(function: Any, *args: Any, **keywords: Any) -> Any:
    """An error that it raises is the objective's own."""
    builder().charge(_CALL_SECONDS)
    try:
        return function(*args, **keywords)
    except (Unsupported, MemoryError, RecursionError):
        raise
    except Exception as error:
        if "read-only" in str(error):
            raise NeedsPython(f"changes an array with {describe(function)}") from None
        is_whole = function in (operator.floordiv, operator.mod) and all(
            isinstance(n, int) for n in args
        )
        is_harmless = math_errors.is_math_error(error) or (
            math_errors.is_float_error(error) and not is_whole
        )
        raising.throw(
            type(error), f"raised {type(error).__name__}: {error}", is_fatal=not is_harmless
        )


def _inspected(thing: Any, function: Any, found: list[Any]) -> None:
    """Collects the arrays and lists in an argument. Refuses what might run the user's code."""
    if isinstance(thing, Array | np.ndarray):
        found.append(thing)
        if thing.dtype.hasobject:
            raise Unsupported("computes with an array of objects")
    elif isinstance(thing, Container):
        found.append(thing)
        contents = thing.slot.read()
        _inspected(contents.items if isinstance(contents, Pairs) else contents, function, found)
    elif isinstance(thing, str):
        if thing.lower() in ("now", "today") and package_of(function) == "numpy":
            raise NeedsPython("reads the clock")
    elif isinstance(thing, list | tuple | set | frozenset | dict):
        found += [thing] * isinstance(thing, list)
        for each in thing.values() if isinstance(thing, Mapping) else thing:
            if type(each) not in (int, float):
                _inspected(each, function, found)
    elif isinstance(thing, Iterator) or "random" in type(thing).__module__:
        raise NeedsPython("advances an iterator or a generator that outlives the call")
    elif (
        not isinstance(thing, _PLAIN)
        and not is_library_class(type(thing))
        and function not in PRECOMPUTED
    ):
        what = "function" if callable(thing) else type(thing).__name__
        raise NeedsPython(f"passes a {what} to {describe(function)}")


def _overwrites(function: Any, args: Sequence[Any], keywords: dict[str, Any]) -> bool:
    """LAPACK and pandas take no notice of an array's being read-only."""
    if package_of(function) in ("scipy", "pandas"):
        with contextlib.suppress(ValueError):  # it is written in C
            keywords = (
                dict(zip(inspect.signature(function).parameters, args, strict=False)) | keywords
            )
    return any(on for name, on in keywords.items() if name.startswith(("inplace", "overwrite")))


def call(function: Any, args: Sequence[Any], keywords: dict[str, Any]) -> Any:
    if _overwrites(function, args, keywords):
        raise NeedsPython(f"lets {describe(function)} work in place")
    inputs: list[Any] = []
    _inspected((*args, *keywords.values()), function, inputs)
    if isinstance(owner := getattr(function, "__self__", None), np.ndarray):
        inputs.append(owner)
        function = getattr(concrete(owner), function.__name__)
    with warnings.catch_warnings(action="ignore"):
        result = evaluate(
            function, *map(concrete, args), **{k: concrete(v) for k, v in keywords.items()}
        )
    # Anything else might give out an array that it keeps.
    is_fresh = isinstance(owner, types.ModuleType | np.ndarray | np.generic | None)
    is_fresh &= all(isinstance(each, _OWNED) for each in (*args, *keywords.values()))
    return _adopted(result, inputs, is_fresh)


def _adopted(result: Any, inputs: list[Any], is_fresh: bool) -> Any:
    if type(result) is np.ndarray and result.dtype.kind in "biufc":
        builder().charge(1e-6, 2e-9 * result.size)
        shared = [
            n
            for n in inputs
            if arrays.is_array(n)
            and np.may_share_memory(result, n.data() if isinstance(n, Array) else n)
        ]
        if not is_fresh or any(isinstance(each, np.ndarray) for each in shared):
            return result
        array = arrays.new(result)
        array.storage.is_read_only = not result.flags.writeable
        arrays.link(
            array.storage, {n for each in shared for n in (each.storage, *each.storage.aliases)}
        )
        return array
    if type(result) is list and not any(result is each for each in inputs):
        if any(isinstance(each, list | dict) for each in result):  # they may be copies of its own
            make_read_only(tuple(each for each in inputs if isinstance(each, Container)))
        return new_list(_adopted(each, inputs, is_fresh) for each in result)
    if isinstance(result, tuple) and (type(result) is tuple or hasattr(result, "_fields")):
        return tuple.__new__(type(result), (_adopted(each, inputs, is_fresh) for each in result))
    if not isinstance(result, (*_PLAIN, np.generic, set, frozenset)):  # it may hold on to them
        make_read_only(tuple(inputs))
    return iteration.listed_natively(result) if isinstance(result, Iterator) else result


def make_read_only(thing: Any) -> Any:
    """Refuses any later change to it or its parts, since Python would see that elsewhere too."""
    state, waiting, seen = builder(), [thing], dict[int, Any]()
    while waiting:
        if id(each := waiting.pop()) in seen:
            continue
        seen[id(each)] = each
        if isinstance(each, Array | Ragged):
            state.change(underlying(each).storage, "is_read_only", True)
        elif isinstance(each, Container | Instance):
            each.freeze()
        elif isinstance(each, Slot):
            state.change(each, "is_frozen", True)
        elif isinstance(each, SingleUse) and not getattr(each, "is_reusable", False):
            raise NeedsPython("keeps an iterator that outlives the call")
        waiting += _parts(each)
    return thing


def _parts(thing: Any) -> Sequence[Any]:
    match thing:
        case tuple():
            return thing
        case merging.Union():
            return [each for _, each in thing.options]
        case Container():
            return [thing.slot]
        case Slot():
            return [thing.read()]
        case Pairs():
            return list(thing.items.values())
        case Instance():
            return list(thing.slots.values())
        case Closure():
            return [*thing.cells, *thing.defaults, thing.attributes]
        case Partial():
            return [thing.function, *thing.args, *thing.keywords.values()]
        case Series():
            return [thing.values]
    return ()
