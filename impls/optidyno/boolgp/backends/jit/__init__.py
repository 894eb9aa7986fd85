"""Numba's decorators for the circuit kernels: those of `devices/cpu/jit.py`, on `pipeline.py`."""

import sys
from collections.abc import Callable, Iterable
from types import ModuleType
from typing import Any, cast

import numba
import numpy as np

from optidyno.boolgp.backends.jit import pipeline
from optidyno.devices.cpu import jit
from optidyno.devices.cpu.jit import Function, announce, count_ones
from optidyno.devices.cpu.references import reference

__all__ = ["announce", "count_ones", "reference"]


def once(function: Function, is_inlined: bool = False) -> Function:
    """For a function that only a `cached` kernel calls. Each signed integer is passed as an int64.

    Numba would compile it again for each narrower type, and for each constant that it is given.
    """
    options = jit.INTERNAL | {"pipeline_class": pipeline.Pipeline, "forceinline": is_inlined}
    compiled = numba.njit(**options)(function)
    template_for = compiled.get_call_template

    def widened(kind: Any) -> Any:
        if isinstance(kind, numba.types.BaseAnonymousTuple):
            return numba.types.Tuple([widened(each) for each in kind])
        is_signed = isinstance(kind, numba.types.Integer) and kind.signed
        return numba.int64 if is_signed else numba.types.unliteral(kind)

    compiled.get_call_template = lambda args, named: template_for([*map(widened, args)], named)
    return cast(Function, compiled)


def once_inlined(function: Function) -> Function:
    return once(function, is_inlined=True)


def cached(function: Any, uses: Iterable[ModuleType]) -> Any:
    own = sys.modules[__name__], pipeline
    return jit.cached(function, (*own, *uses), pipeline_class=pipeline.Pipeline)


draw, below = once_inlined(jit.draw.py_func), once_inlined(jit.below.py_func)

# For `int`, `max` and `min`, which Numba compiles to machine code for each type and each constant.
int64: Callable[[Any], int] = np.int64  # type: ignore[assignment]


@once_inlined
def larger(first: int, second: int) -> int:
    return second if second > first else first


@once_inlined
def smaller(first: int, second: int) -> int:
    return second if second < first else first
