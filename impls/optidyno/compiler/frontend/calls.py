"""Decides what a call means: follow the function, use its stand-in, call it for real, or refuse."""

import contextlib
import functools
import inspect
import types
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from optidyno.compiler.frontend.instructions import HarmlessContext
from optidyno.compiler.frontend.interpreter import Frame
from optidyno.compiler.gpu_caller import GpuCaller
from optidyno.compiler.library import lookup, native, pandas, purity, signatures
from optidyno.compiler.library.gpu import dispatch
from optidyno.compiler.library.numpy.core import (
    elementwise,
    kernels,
    matmul,
    rearranging,
    reductions,
    ufuncs,
)
from optidyno.compiler.library.python import attributes, iteration, operators
from optidyno.compiler.library.python.methods import Builtin
from optidyno.compiler.library.registry import FUNCTIONS, OVERLOADS, Elementwise, Entry, rule
from optidyno.compiler.refusal import NeedsConstant, NeedsPython, Unsupported
from optidyno.compiler.values.builder import builder
from optidyno.compiler.values.compound import merging, objects
from optidyno.compiler.values.compound.objects import Closure, Instance, Partial, is_known

_EFFECTFUL = {"random", "time", "logging", "print", "input", "open", "warnings", "threading"}
_SECONDS_BY_FAMILY = {
    "stats": 6e-5,
    "ode": 2e-3,
    "interpolate": 2e-5,
    "signal": 2e-5,
    "systems": 3e-4,
    "riccati": 7e-4,
    "frames": 5e-5,
    "spectra": 4e-5,
    "rotations": 3e-5,
    "neighbours": 3e-5,
    "python": 1e-7,
}
_USUAL_SECONDS = 8e-6
_UFUNC_METHODS: dict[str, Callable[..., Any]] = {
    "reduce": reductions.reduce,
    "accumulate": reductions.accumulate,
    "outer": matmul.outer,
}


def call(function: Any, /, *args: Any, **keywords: Any) -> Any:
    builder().spend()
    if type(function) is Closure:
        return Frame(function, _bind(function, args, keywords)).call()
    if isinstance(function, Partial | functools.partial):
        inner = function.function if isinstance(function, Partial) else function.func
        return call(inner, *function.args, *args, **(function.keywords | keywords))
    if isinstance(function, Builtin):
        return _by_rule(function.function, function.name, args, keywords)
    if isinstance(function, merging.Union):
        return merging.distribute(lambda option: call(option, *args, **keywords), function)
    if isinstance(function, GpuCaller):
        return dispatch.call_objective(function.__wrapped__, *args)
    if builder().gpu_example is not None:
        if dispatch.only_stops_gradients(function) and not args:
            return HarmlessContext()
        if (result := dispatch.call(function, args, keywords)) is not NotImplemented:
            return result
    for each in args:
        if type(each) is Instance and (overload := OVERLOADS.get(each.cls, {}).get(id(function))):
            return _call_other(overload, args, keywords, native.describe(function))
    if found := None if isinstance(function, Instance) else lookup.entry_for(function):
        entry, owner = found
        has_output = (
            isinstance(function, np.ufunc) and len(args) + ("out" in keywords) > function.nin
        )
        if entry.always or has_output or not is_known((*args, *keywords.values())):
            result = _stand_in(function, entry, (*owner, *args), keywords)
            if result is not NotImplemented:
                return result
    return _call_other(function, args, keywords)


def _family(function: Any) -> list[str]:
    """The parts of its module's name."""
    while isinstance(function, functools.partial):
        function = function.func
    return str(getattr(function, "__module__", "")).split(".")


def _by_rule(function: Any, name: str, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    try:
        return _distributed(function, args, keywords)
    except (TypeError, ValueError) as error:
        signatures.check(function, name, args, keywords)
        if {"numpy", "array_attributes"}.isdisjoint(_family(function)):
            raise
        # As a rule NumPy has rejected a shape or an axis, or one of them varies.
        raise NeedsConstant(f"calls {name} with arguments that do not compile: {error}") from error


def _distributed(function: Any, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    def with_options(*things: Any) -> Any:
        return function(
            *things[: len(args)], **dict(zip(keywords, things[len(args) :], strict=True))
        )

    return merging.distribute(with_options, *args, *keywords.values())


def _stand_in(function: Any, entry: Entry, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    family = _family(entry.function)
    if function is reversed and any(map(pandas.is_labelled, args)):
        raise Unsupported("calls reversed on a series, which goes by label; use its .values")
    takes_labels = "python" in family or "frames" in family
    if not takes_labels and any(map(pandas.is_labelled, (*args, *keywords.values()))):
        if id(function) in FUNCTIONS:
            return pandas.call(function, args, keywords)
        args = tuple(map(pandas.plain_key, args))
    if entry.is_rule:
        if function is iteration.fold:  # its state may be a union
            return entry.function(*args, **keywords)
        return _by_rule(entry.function, native.describe(function), args, keywords)
    builder().charge(
        next((_SECONDS_BY_FAMILY[n] for n in family if n in _SECONDS_BY_FAMILY), _USUAL_SECONDS)
    )
    result = _call_other(entry.function, args, keywords, native.describe(function))
    if isinstance(function, np.ufunc) and "special" in family:
        return merging.distribute(functools.partial(_as_the_ufunc_gives, function), result, *args)
    return result


def _as_the_ufunc_gives(ufunc: Any, result: Any, *operands: Any) -> Any:
    """From 1.18, SciPy gives float32 for Booleans and short integers too."""
    return call(np.float32, result) if ufuncs.gives_float32(ufunc, operands) else result


def _call_other(
    function: Any, args: tuple[Any, ...], keywords: dict[str, Any], name: str = ""
) -> Any:
    owner, are_known = getattr(function, "__self__", None), is_known((*args, *keywords.values()))
    if isinstance(function, Elementwise):
        return _by_rule(
            functools.partial(_elementwise, function.function),
            name or native.describe(function),
            args,
            keywords,
        )
    if isinstance(function, np.vectorize):
        return call(rearranging.call_vectorized, function, *args, **keywords)
    if isinstance(owner, np.ufunc) and owner in kernels.KERNELS:
        if function.__name__ == "at" and owner is np.add:
            return call(rearranging.add_at, *args)
        if function.__name__ in _UFUNC_METHODS and not are_known:
            method = functools.partial(_UFUNC_METHODS[function.__name__], owner)
            name = f"{owner.__name__}.{function.__name__}"
            if any(map(pandas.is_labelled, args)):
                raise Unsupported(f"calls {name} on a series; use its .values")
            return _by_rule(method, name, args, keywords)
    if pandas.is_labelled(owner) and function.__name__ in pandas.METHODS and not are_known:
        return pandas.call_method(function.__name__, owner, *args, **keywords)
    if not isinstance(function, Instance) and purity.is_pure(function):
        if are_known:
            return native.call(function, args, keywords)
        if any(isinstance(each, merging.Union) for each in args):
            return merging.distribute(lambda *given: call(function, *given, **keywords), *args)
        is_numpy = (
            native.package_of(function) != "scipy"
            and "scipy" not in type(function if owner is None else owner).__module__
        )
        refusal = NeedsConstant if is_numpy or builder().loops_since(-1) else NeedsPython
        raise refusal(f"calls {native.describe(function)} on a value that varies")
    return _follow(function, args, keywords, name)


def _elementwise(function: Any, *things: Any) -> Any:
    return elementwise.each_of(
        function, *(ufuncs.apply(np.multiply, each, np.float64(1)) for each in things)
    )


def _follow(function: Any, args: tuple[Any, ...], keywords: dict[str, Any], name: str) -> Any:
    """The user's own code."""
    owner, described = getattr(function, "__self__", None), native.describe(function)
    places = {*native.module_of(function).split("."), *type(owner).__module__.split(".")}
    if _EFFECTFUL & places or (
        described in _EFFECTFUL and "builtins" in places and not hasattr(function, "__code__")
    ):
        raise NeedsPython(f"calls {described}, which has effects")
    if hasattr(function, "py_func") and type(function).__module__.startswith("numba"):
        with builder().setting(is_speculative=True):  # Numba's errors are not Python's
            return call(function.py_func, *args, **keywords)
    if isinstance(function, type) and issubclass(function, BaseException):
        return attributes.construct(function, args, keywords)
    if attributes.is_exception_init(function):
        return None
    if isinstance(function, functools._lru_cache_wrapper):
        # Every caller gets the same object.
        return native.make_read_only(call(function.__wrapped__, *args, **keywords))
    if isinstance(owner, type) and described == "_make" and issubclass(owner, tuple):
        return call(owner, *iteration.tuple_(*args))
    if native.package_of(function) not in native.LIBRARIES:
        if isinstance(function, types.MethodType):
            return call(function.__func__, owner, *args, **keywords)
        if isinstance(function, types.FunctionType):
            defaults = function.__defaults__ or (), function.__kwdefaults__ or {}
            closure = Closure(
                function.__code__, function.__globals__, *defaults, function.__closure__ or ()
            )
            return Frame(closure, _bind(closure, args, keywords, name)).call()
        if isinstance(function, type):
            return attributes.construct(function, args, keywords)
        if method := operators.own_method(function, "__call__"):
            return call(method, function, *args, **keywords)
    raise NeedsPython(f"calls {described}")


def _bind(
    function: Closure, args: tuple[Any, ...], keywords: dict[str, Any], name: str = ""
) -> dict[str, Any]:
    code, keywords = function.code, dict(keywords)
    count, names = code.co_argcount, code.co_varnames
    end = count + code.co_kwonlyargcount
    bound = dict(zip(names[:count], args, strict=False))
    for each in names[max(len(bound), code.co_posonlyargcount) : end] if keywords else ():
        if each in keywords:
            bound[each] = keywords.pop(each)
    defaults = dict(zip(reversed(names[:count]), reversed(function.defaults), strict=False))
    bound = defaults | function.keyword_defaults | bound
    has_rest, has_keywords = (
        code.co_flags & inspect.CO_VARARGS,
        code.co_flags & inspect.CO_VARKEYWORDS,
    )
    is_twice = any(each in keywords for each in names[code.co_posonlyargcount : count])
    if (
        len(bound) != end
        or is_twice
        or (len(args) > count and not has_rest)
        or (keywords and not has_keywords)
    ):
        what = ", ".join(keywords) or "these arguments"
        raise Unsupported(f"calls {name or code.co_name} with {what}")
    if has_rest:
        bound[names[end]] = args[count:]
    if has_keywords:
        bound[names[end + bool(has_rest)]] = objects.new_dict(keywords)
    return bound


@rule(np.errstate, always=True)
def _errstate(**modes: Any) -> HarmlessContext:
    if not set(modes.values()) <= {"ignore", "warn"}:
        raise NeedsPython("has NumPy raise or report its floating-point errors")
    return HarmlessContext()


@rule(warnings.catch_warnings, always=True)
def _catch_warnings(action: str = "ignore", category: Any = None) -> HarmlessContext:
    _filter_warnings(action)
    return HarmlessContext()


@rule(warnings.simplefilter, warnings.filterwarnings, always=True)
def _filter_warnings(action: str, *args: Any, **keywords: Any) -> None:
    if action != "ignore":
        raise NeedsPython("changes how warnings are handled")


rule(contextlib.nullcontext, always=True)(HarmlessContext)
