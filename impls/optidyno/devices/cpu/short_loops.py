"""Compiles kernels whose loops have only a few passes, from functions that `plain` has marked.

LLVM would unroll and vectorise each loop, which makes them slower to run, and to compile.
"""

import math
import sys
from collections.abc import Callable, Iterable
from types import ModuleType
from typing import Any

from numba.core import lowering
from numba.extending import overload

from optidyno.devices.cpu import jit, one_module, plain


class _Lower(lowering.Lower):  # type: ignore[misc]
    def pre_lower(self) -> None:
        super().pre_lower()
        self.function.attributes.add("optsize")


class Pipeline(one_module.Pipeline):
    lower = _Lower


def replace(function: Callable[..., Any], version: Any, is_inlined: bool = True) -> None:
    """Where a kernel calls `function`, it gets `version`."""
    options = jit.INTERNAL | {"pipeline_class": Pipeline, "forceinline": is_inlined}
    overload(function, jit_options=options, strict=False)(lambda *_: version)


replace(plain.exp, lambda x: math.exp(x))


def cached(function: Callable[..., Any], uses: Iterable[ModuleType]) -> Any:
    """As `jit.cached`, for a function that calls those which `plain` has marked."""
    while plain.IS_INLINED:
        marked, is_inlined = plain.IS_INLINED.popitem()
        replace(marked, marked, is_inlined)
    return jit.cached(function, (*uses, sys.modules[__name__]), pipeline_class=Pipeline)
