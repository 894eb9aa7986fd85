"""Calls an objective whose data is on a GPU, with x in a form that it can use."""

import contextlib
import functools
import itertools
import types
from collections import deque
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from optidyno.compiler import math_errors
from optidyno.devices.cuda import arrays

_MOST_THINGS, _MOST_ITEMS = 5000, 100
_OPAQUE = ("builtins", "numpy", "scipy", "pandas", "cupy", "numba", "jax", "logging", "optidyno")
_WRONG_FORM = (TypeError, AttributeError)


class GpuCaller:
    """It gives x as NumPy's array if the function takes that, and otherwise beside the data."""

    def __init__(self, func: Callable[..., Any], found: list[Any], dtype: np.dtype[Any]) -> None:
        self.__wrapped__, self.example = func, found[0]
        self.forms: list[np.dtype[Any] | None] = [None, dtype]
        """None for NumPy's array, or the type of one on the GPU."""
        if arrays.is_tensor(self.example):  # torch multiplies only matrices of one type
            types_found = {arrays.dtype_of(each) for each in found}
            self.forms += [
                np.dtype(n) for n in ("f4", "f8") if np.dtype(n) in types_found - {dtype}
            ]
        self._form: int | None = None

    @property
    def device(self) -> str:
        return f"cuda:{arrays.ordinal_of(self.example)}"

    def __call__(self, x: Any, *args: Any) -> Any:
        if not isinstance(x, np.ndarray):
            return self.__wrapped__(x, *args)
        errors: list[Exception] = []
        for place in range(self._form or 0, len(self.forms)):
            try:
                cost = self._call_as(self.forms[place], x, args)
            except Exception as error:
                is_known_to_work = place == self._form and not isinstance(error, _WRONG_FORM)
                if is_known_to_work or math_errors.is_math_error(error):
                    raise
                errors.append(error)
            else:
                self._form = place
                return np.array(cost.tolist()) if _is_foreign(cost) else cost
        if self._form is not None or not isinstance(errors[0], _WRONG_FORM):
            raise errors[0]
        raise max(reversed(errors), key=_progress)

    def _call_as(self, form: np.dtype[Any] | None, x: Any, args: tuple[Any, ...]) -> Any:
        with arrays.current(self.example):
            own = x.copy() if form is None else arrays.beside(self.example, x, form)
            return self.__wrapped__(own, *args)


def _is_foreign(thing: Any) -> bool:
    return arrays.is_on_gpu(thing) or arrays.is_tensor(thing)


def _progress(error: Exception) -> list[int]:
    """How far the function got. The attempt that got furthest has the error that matters."""
    places, trace = [], error.__traceback__
    while trace:
        if trace.tb_frame.f_globals is not globals():
            places.append(trace.tb_lasti)
        trace = trace.tb_next
    return places


def caller_for(func: Any, args: tuple[Any, ...], dtype: np.dtype[Any]) -> GpuCaller | None:
    """None if neither the args nor anything that the function names is on a GPU."""
    found = _gpu_arrays_in([*args, func]) if arrays.might_exist() else []
    return GpuCaller(func, found, dtype) if found else None


def _gpu_arrays_in(things: Iterable[Any]) -> list[Any]:
    """The nearest first."""
    waiting, seen, found = deque(things), dict[int, Any](), []
    while waiting and len(seen) < _MOST_THINGS:
        if id(thing := waiting.popleft()) not in seen:
            seen[id(thing)] = thing
            if arrays.is_on_gpu(thing):
                found.append(thing)
            else:
                waiting += _parts(thing)
    return found


def _parts(thing: Any) -> Iterable[Any]:
    if isinstance(thing, list | tuple | dict):
        return itertools.islice(thing.values() if isinstance(thing, dict) else thing, _MOST_ITEMS)
    if isinstance(thing, functools.partial):
        return thing.func, thing.args, thing.keywords
    if isinstance(thing, types.MethodType):
        return thing.__self__, thing.__func__
    if isinstance(thing, types.FunctionType):
        return _named_by(thing)
    if isinstance(thing, types.SimpleNamespace):
        return vars(thing).values()
    if _is_opaque(type(thing).__module__) or isinstance(thing, type):
        return ()
    shared = [each for cls in type(thing).__mro__ if _is_users(cls) for each in vars(cls).values()]
    return object.__getstate__(thing), *shared  # its slots too


def _is_opaque(module: Any) -> bool:
    return str(module).partition(".")[0] in _OPAQUE


def _is_users(thing: Any) -> bool:
    return not _is_opaque(thing.__module__) and not str(thing.__module__).startswith("torch")


def _named_by(function: types.FunctionType) -> list[Any]:
    things: list[Any] = [function.__defaults__, function.__kwdefaults__]
    for cell in function.__closure__ or ():
        with contextlib.suppress(ValueError):  # it is empty
            things.append(cell.cell_contents)
    if _is_users(function):
        names = _names_in(function.__code__)
        things += [function.__globals__.get(name) for name in names]
        modules = [each for each in things if isinstance(each, types.ModuleType)]
        things += [vars(module).get(name) for module in modules for name in names]
    return things


def _names_in(code: types.CodeType) -> list[str]:
    inner = (each for each in code.co_consts if isinstance(each, types.CodeType))
    return [*code.co_names, *(name for each in inner for name in _names_in(each))]
