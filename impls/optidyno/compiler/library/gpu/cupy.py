"""CuPy's functions stage as NumPy's and SciPy's of the same name."""

import importlib
import sys
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from optidyno.compiler.values.array import on_gpu

_MODULES = {
    "cupy": "numpy",
    "cupy.linalg": "numpy.linalg",
    "cupy.fft": "numpy.fft",
    "cupyx.scipy.special": "scipy.special",
}
_ONE_INPUT = """
    sum prod mean var std min max amin amax ptp argmin argmax any all median count_nonzero
    nansum nanmean nanvar nanstd nanmin nanmax nanmedian cumsum cumprod diff round argsort unique
    nonzero flatnonzero reshape ravel flatten squeeze transpose swapaxes moveaxis expand_dims flip
    roll tile repeat diag diagonal trace tril triu stack concatenate hstack vstack column_stack
    astype asarray ascontiguousarray norm inv pinv det cholesky fft rfft cov item tolist get
"""
_INPUTS = dict.fromkeys(_ONE_INPUT.split(), 1) | dict.fromkeys(("where", "clip", "interp"), 3)
_INPUTS |= dict.fromkeys(("dot", "outer", "inner", "take", "searchsorted", "solve"), 2)
"""The functions and methods that only read, and how many arrays: any more are outputs."""


@cache
def _counterparts(modules: tuple[Any, ...]) -> dict[int, Any]:
    found: dict[int, Any] = {}
    for module in modules:
        twin = vars(importlib.import_module(_MODULES[module.__name__]))
        for name, each in vars(module).items():
            is_function = callable(each) and not isinstance(each, type)
            if is_function and twin.get(name, each) is not each:
                found.setdefault(id(each), twin[name])  # some are in several modules
        if "asnumpy" in vars(module):
            found[id(module.asnumpy)] = np.array
    return found


def counterpart(function: Any) -> Any:
    """Or None."""
    modules = tuple(sys.modules[name] for name in _MODULES if sys.modules.get(name))
    return _counterparts(modules).get(id(function))


def may_run_once(name: str, args: Sequence[Any]) -> bool:
    """Whether the call has no effects. A method's first argument is its array."""
    ufunc = getattr(np, name, None)
    inputs = ufunc.nin if isinstance(ufunc, np.ufunc) else _INPUTS.get(name)
    return inputs is not None and not any(map(on_gpu.is_foreign, args[inputs:]))
