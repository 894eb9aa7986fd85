"""How every system's Numba kernels are compiled and cached."""

import pickle
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any, TypeVar

import numba
import numpy as np
from numba.core import caching, event, serialize
from numba.core.runtime import rtsys
from numba.extending import intrinsic

from optidyno.core import rng
from optidyno.devices import cache
from optidyno.devices.cpu import one_module, plain, references

Function = TypeVar("Function", bound=Callable[..., Any])

# No reference counts: kernels allocate nothing, and they would cost an atomic for each call.
_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    "_nrt": False,
    "pipeline_class": one_module.Pipeline,
}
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


class _Timer(event.Listener):  # type: ignore[misc]
    def __init__(self, note: Callable[[float], None]) -> None:
        self._note, self._depth, self._began = note, 0, 0.0

    def on_start(self, _: Any) -> None:
        self._began = self._began if self._depth else time.perf_counter()
        self._depth += 1

    def on_end(self, _: Any) -> None:
        self._depth -= 1
        if not self._depth:
            self._note(time.perf_counter() - self._began)


def timing(note: Callable[[float], None]) -> AbstractContextManager[Any]:
    """In the block, `note` gets the seconds of each wait for a kernel to compile or load."""
    timer: AbstractContextManager[Any] = event.install_listener("numba:compiler_lock", _Timer(note))
    return timer


def announce(what: str, *kernels: Any) -> None:
    """To a person at a terminal."""
    if sys.stderr is not None and sys.stderr.isatty():
        event.register("numba:compile", Notice(what, kernels))


class _KernelFiles:
    """Stands in for Numba's index and data files, which it loads with no check for damage."""

    def __init__(self, source: str) -> None:
        self._source = source

    def _key(self, overload: Any) -> str:
        return cache.key_of(self._source, overload[:2])  # its signature, and the CPU

    def load(self, overload: Any) -> Any:
        content = cache.load(self._key(overload))
        return None if content is None else pickle.loads(content)

    def save(self, overload: Any, compiled: Any) -> None:
        cache.save(self._key(overload), serialize.dumps(compiled))


class _KernelImpl(caching.CompileResultCacheImpl):  # type: ignore[misc]
    """It needs no folder beside the source."""

    def __init__(self, function: Any) -> None:
        self._filename_base, self._lineno = function.__qualname__, function.__code__.co_firstlineno
        self._locator = SimpleNamespace(
            ensure_cache_path=lambda: None,
            get_cache_path=lambda: str(cache.folder()),
            get_source_stamp=str,
        )


class _KernelCache(caching.FunctionCache):  # type: ignore[misc]
    _impl_class = _KernelImpl

    def __init__(self, function: Any, source: str) -> None:
        super().__init__(function)
        self._cache_file = _KernelFiles(source)

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba's own first imports all that it needs to compile, which takes most of the time."""
        rtsys.initialize(context)
        return self._load_overload(signature, context)


def cached(function: Any, uses: Iterable[ModuleType], **options: Any) -> Any:
    """Numba's own disk cache watches one file's date. This goes by all the source that goes in."""
    modules = (rng, one_module, plain, references, *uses)
    paths = [__file__, function.__code__.co_filename, *(str(each.__file__) for each in modules)]
    versions = sys.version, numba.__version__, np.__version__, function.__qualname__
    source = cache.key_of(versions, *(Path(path).read_bytes() for path in paths))
    function.__qualname__ += f"_{source[:16]}"
    kernel = numba.njit(no_cfunc_wrapper=True, **_OPTIONS | options)(function)
    kernel._cache = _KernelCache(function, source)
    return kernel


draw = inlined(plain.draw)


@inlined
def below(bits: Any, limit: int) -> Any:
    """A number from 0 to `limit` - 1, from the low 32 bits."""
    return (np.int64(np.uint32(bits)) * limit) >> 32


@intrinsic
def count_ones(typing: Any, word: Any) -> Any:
    def write(context: Any, code: Any, signature: Any, args: Any) -> Any:
        return code.ctpop(args[0])

    return word(word), write
