"""How every system's Numba kernels are compiled and cached, and given memory."""

import hashlib
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from optidyno import rng

_CACHE_LINE = 64

# No reference counts: kernels allocate nothing, and they would cost an atomic for each call.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False}
# Wrappers for calls from Python would take most of the compile time.
INTERNAL = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, **_OPTIONS}

internal = numba.njit(**INTERNAL)
inlined = numba.njit(forceinline=True, **INTERNAL)
expanded = numba.njit(inline="always", **INTERNAL)
"""Slower to compile, but the only way for a function to return part of an array."""


def cached(function: Any, uses: Iterable[ModuleType], **options: Any) -> Any:
    """Numba's disk cache watches one file's date. This keys it by all the source that goes in."""
    modules = (rng, *uses)
    paths = [__file__, function.__code__.co_filename, *(str(each.__file__) for each in modules)]
    digest = hashlib.sha256(b"".join(Path(path).read_bytes() for path in paths)).hexdigest()
    function.__qualname__ += f"_{digest[:16]}"
    try:
        return numba.njit(cache=True, no_cfunc_wrapper=True, **_OPTIONS, **options)(function)
    except RuntimeError:  # no folder for the cache is writable
        return numba.njit(**_OPTIONS, **options)(function)


def aligned_zeros(size: int, dtype: Any) -> NDArray[Any]:
    """Starts on a cache line, so that no vector load straddles two."""
    length = size * np.dtype(dtype).itemsize
    raw = np.zeros(length + _CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % _CACHE_LINE
    return np.asarray(raw[start : start + length].view(dtype))


@inlined
def draw(key: Any, counter: int) -> Any:
    """`rng.draw`, for one unsigned word."""
    z = np.uint64(key) + np.uint64(counter + 1) * np.uint64(rng.GAMMA)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(rng.FIRST_MULTIPLIER)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(rng.SECOND_MULTIPLIER)
    return z ^ (z >> np.uint64(31))


@inlined
def below(bits: Any, limit: int) -> Any:
    """A number from 0 to `limit` - 1, from the low 32 bits."""
    return (np.int64(np.uint32(bits)) * limit) >> 32
