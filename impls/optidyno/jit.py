"""How every system's Numba kernels are compiled and cached, and given memory."""

import hashlib
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import numba
import numpy as np
from numba.core import event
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


class Notice(event.Listener):  # type: ignore[misc]
    """Says why a first run is slow. Numba raises the event only for what its disk cache lacks."""

    def __init__(self, what: str, kernels: Sequence[Any] | None = None) -> None:
        self._what, self._kernels, self._is_given = what, kernels, False

    def on_start(self, compiling: Any) -> None:
        is_ours = self._kernels is None or compiling.data["dispatcher"] in self._kernels
        if is_ours and not self._is_given and sys.stderr is not None:
            line = f"optidyno: compiling {self._what}; this takes a few seconds, once per install"
            print(line, file=sys.stderr, flush=True)
            self._is_given = True

    def on_end(self, _: Any) -> None:
        pass


def announce(what: str, *kernels: Any) -> None:
    """To a person at a terminal."""
    if sys.stderr is not None and sys.stderr.isatty():
        event.register("numba:compile", Notice(what, kernels))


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
