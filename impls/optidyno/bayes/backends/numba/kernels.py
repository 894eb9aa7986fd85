"""How the numerical kernels are compiled."""

import sys
from typing import Any

import numba

from optidyno.bayes.acquisition import function as constants
from optidyno.devices.cpu import jit

# Sums may be reordered, so that they vectorise. NaN and infinity keep their meaning.
_FAST_MATH = {"reassoc", "contract", "nsz"}

inlined = numba.njit(forceinline=True, fastmath=_FAST_MATH, **jit.INTERNAL)


def kernel(function: Any) -> Any:
    """Compiles a function that Python calls, and caches it on disk."""
    return jit.cached(function, (sys.modules[__name__], constants), fastmath=_FAST_MATH)
