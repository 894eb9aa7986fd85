"""The second choice on a CPU: Numba compiles the objective as it stands, a point at a time.

Numba covers more of NumPy than staging does (sorting, masks, complex numbers, linear algebra),
but its maths functions are scalar and it takes a second or two to compile.
"""

import types
import warnings
from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from optidyno.compiler.evaluator import Evaluator
from optidyno.compiler.program import FAULT_SLOT
from optidyno.compiler.refusal import NeedsPython, Unsupported

_OPTIONS = {"error_model": "numpy", "boundscheck": True}
_EFFECTFUL_NAMES = {"random", "print"}


def compile_whole(
    func: Callable[..., Any], args: tuple[Any, ...], dim: int, dtype: np.dtype[Any]
) -> Evaluator:
    func = getattr(func, "py_func", func)
    if not isinstance(func, types.FunctionType):
        raise Unsupported("is not a plain function")
    objective = _jitted(func, {})
    cost_of = numba.njit(lambda x: objective(x, *args))  # Numba cannot unpack inside a `try`

    def evaluate(rows: Any, count: int, costs: Any, reals: Any, ints: Any, scratch: Any) -> None:
        try:
            for lane in range(count):
                costs[lane] = cost_of(numba.carray(rows[lane], dim).copy())
        except Exception:
            ints[FAULT_SLOT] = 1

    pointer, real = numba.types.CPointer, numba.from_dtype(dtype)
    unused = numba.types.voidptr
    signature = numba.void(
        pointer(pointer(real)), numba.int64, pointer(real), unused, pointer(numba.int64), unused
    )
    try:
        with warnings.catch_warnings(action="ignore"):
            compiled = numba.cfunc(signature)(evaluate)
    except Exception as error:  # Numba raises several unrelated types
        raise Unsupported("is beyond Numba") from error
    tables = np.zeros(1, dtype), np.zeros(1, np.int64)
    return Evaluator(compiled.address, compiled, 0, *tables, ["raised an exception"])


def _jitted(function: types.FunctionType, done: dict[Any, Any]) -> Any:
    """A fresh compiled copy, with its helpers compiled too and its globals as they are now."""
    if function in done:
        return done[function]
    names = _names_in(function.__code__)
    if names & _EFFECTFUL_NAMES:
        raise NeedsPython("prints or draws random numbers")
    scope = dict(function.__globals__)
    cells = tuple(types.CellType() for _ in function.__closure__ or ())
    copy = types.FunctionType(function.__code__, scope, None, function.__defaults__, cells)
    done[function] = numba.njit(**_OPTIONS)(copy)

    def compiled(thing: Any) -> Any:
        if isinstance(getattr(thing, "__self__", None), np.random.RandomState):
            raise NeedsPython("draws random numbers")
        return _jitted(thing, done) if isinstance(thing, types.FunctionType) else thing

    scope.update({name: compiled(scope[name]) for name in names & scope.keys()})
    for cell, original in zip(cells, function.__closure__ or (), strict=True):
        cell.cell_contents = compiled(original.cell_contents)
    return done[function]


def _names_in(code: types.CodeType) -> set[str]:
    inner = [_names_in(const) for const in code.co_consts if isinstance(const, types.CodeType)]
    return set(code.co_names).union(*inner)
