"""A digest of the data in an objective's `args`, by which a checkpoint knows its problem."""

import hashlib
import time
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import fields, is_dataclass
from datetime import date, timedelta
from enum import Enum
from functools import partial
from numbers import Integral, Number
from os import PathLike
from types import ModuleType, NoneType, SimpleNamespace
from typing import Any

import numpy as np

from optidyno.core.run import gpu_checksum

_MOST_OBJECTS_DEEP = 3
_SLOW_SECONDS = 0.1
_TEXTS = str, bytes, PathLike, Enum, range, date, timedelta, NoneType


class ArgsDigests:
    """Of `args` at a run's first call and at its latest save: an objective may change its own."""

    def __init__(self, saved: Iterable[str] = ()) -> None:
        self._digests, self._args, self._evaluations = list(saved), None, 0

    def accept(self, args: Any, evaluations: int) -> bool:
        """Whether they are the saved run's. From here on, they are the ones that are recorded."""
        digest, self._args, self._evaluations = fingerprint(args, True), args, evaluations
        self._digests = self._digests or [digest]
        # The saved run may have had its data on the host, or read it there.
        return digest in self._digests or fingerprint(args) in self._digests

    def record(self, evaluations: int) -> list[str]:
        """For a checkpoint. Large data that evaluations have left alone is not read again."""
        if self._args is not None:
            began, digest = time.perf_counter(), fingerprint(self._args, True)
            is_constant = evaluations > self._evaluations and digest == self._digests[-1]
            if is_constant and time.perf_counter() - began >= _SLOW_SECONDS:
                self._args = None
            self._digests[1:] = [digest]
        return self._digests


def fingerprint(data: Any, on_gpu: bool = False) -> str:
    """The same in every process for equal data, whether that is in a list, an array or a Series.

    Of an object that is not plain data, only arrays and fractional numbers count. Its text and
    integers are more often a name, a handle or a counter, which differ from one process to another.
    With `on_gpu`, a large array that is on one is summed there, and so differs from its host copy.
    """
    digest = hashlib.sha256()
    for part in _parts(data, on_gpu):
        digest.update(hashlib.sha256(part).digest())
    return digest.hexdigest()


def _parts(data: Any, on_gpu: bool) -> Iterator[bytes]:
    """`depth` counts the objects that are not plain data on the way to a value."""
    waiting, seen, count = [(data, 0)], dict[int, Any](), 0
    while waiting:
        value, depth = waiting.pop()
        if isinstance(value, _TEXTS) or (
            isinstance(value, Integral) and (depth or not _is_small_integer(value))
        ):
            yield from () if depth else [str(value).encode(errors="backslashreplace")]
        elif on_gpu and gpu_checksum.is_large_on_gpu(value):
            yield gpu_checksum.checksum(value)
        elif (array := _as_numbers(value)) is not None:
            yield from _of_array(array)
        elif id(value) in seen and not isinstance(value, tuple):
            yield from () if depth else [b"again %d" % seen[id(value)][0]]
        elif not isinstance(value, type | ModuleType):
            is_plain, children = _contents(value)
            count += is_plain and not depth
            seen[id(value)] = count, value  # kept alive, so that its id is not used again
            if (depth := depth + (not is_plain)) <= _MOST_OBJECTS_DEEP:
                yield from () if depth else [b"%d" % len(children)]
                waiting += [(each, depth) for each in children]


def _order(key: Any) -> str:
    """The same in every process. Keys that are objects stay in the order that they came in."""
    return repr(key) if isinstance(key, (*_TEXTS, Number, tuple)) else ""


def _is_small_integer(value: Any) -> bool:
    """A float holds it exactly."""
    return isinstance(value, Integral) and abs(int(value)) < 2**53


def _as_numbers(value: Any) -> Any:
    """An array of real or complex numbers, or None."""
    if isinstance(value, list | tuple | deque):
        is_flat = all(isinstance(n, float | np.floating) or _is_small_integer(n) for n in value)
        return np.array(value, float) if value and is_flat else None
    if getattr(value, "ndim", 0) == 1 and hasattr(value, "iloc"):  # a Series
        is_unlabelled = np.array_equal(value.index, np.arange(len(value)))
        return _as_numbers(value.to_numpy()) if is_unlabelled else None
    if isinstance(value, Number) and not isinstance(value, np.generic):
        return np.array(value if isinstance(value, complex) else float(value))  # type: ignore[arg-type]
    is_plain = isinstance(value, np.ndarray | np.generic) and not np.ma.is_masked(value)
    return np.asarray(value) if is_plain and value.dtype.kind in "biufcmM" else None


def _of_array(array: Any) -> Iterator[bytes]:
    kind = array.dtype.kind
    is_exact = kind in "bf" or (kind in "iu" and np.abs(array).max(initial=0) < 2**53)
    yield repr(array.shape).encode()
    yield np.asarray(array, "<f8" if is_exact else None).tobytes()


def _contents(value: Any) -> tuple[bool, list[Any]]:
    """Whether it is plain data, and what it holds."""
    if isinstance(value, list | tuple | deque):
        return True, list(value)
    if isinstance(value, Mapping):
        return True, sorted(value.items(), key=lambda item: _order(item[0]))
    if isinstance(value, Set):
        return True, sorted(value, key=_order)
    if isinstance(value, np.ndarray | np.generic):  # of text, records or objects, or masked
        return True, [value.tolist()]
    if isinstance(value, partial):
        return True, [value.args, value.keywords]
    if isinstance(value, SimpleNamespace):
        return True, [vars(value)]
    if is_dataclass(value):
        return True, [getattr(value, each.name, None) for each in fields(value)]
    if hasattr(value, "tocoo"):  # SciPy's sparse arrays
        entries = value.tocoo()
        return True, [entries.shape, entries.coords, entries.data]
    if hasattr(value, "iloc"):  # pandas
        return True, list(value.items()) if value.ndim > 1 else [value.index, value.to_numpy()]
    if hasattr(value, "to_numpy"):
        return True, [value.to_numpy()]
    if hasattr(value, "tolist"):  # torch, CuPy, JAX and the standard library's arrays
        return True, [np.array(value.tolist())]
    return False, [object.__getstate__(getattr(value, "__self__", value))]  # its slots too
