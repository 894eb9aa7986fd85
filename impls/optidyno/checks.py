"""Checks of the kinds of argument that every system takes."""

import math
import os
import re
from collections.abc import Collection
from numbers import Real
from pathlib import Path
from typing import Any

from optidyno.errors import InvalidInput

_MAX_THREADS = 4096


def real(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or math.isnan(value):
        raise InvalidInput(f"{name} must be a number, not {value!r}")
    if not low <= float(value) <= high:
        span = f"at least {low:,}" if high == math.inf else f"from {low:,} to {high:,}"
        raise InvalidInput(f"{name} must be {span}, not {value!r}")
    return float(value)


def count(name: str, value: Any, high: float = math.inf) -> int:
    """A whole number from 1 up. `1e6` is as good as `10**6`."""
    if not real(name, value, 1, high).is_integer():
        raise InvalidInput(f"{name} must be a whole number, not {value!r}")
    return int(value)


def device(name: Any) -> str | None:
    if name is not None and not re.fullmatch(r"cpu|cuda(:[0-9]{1,4})?", str(name)):
        raise InvalidInput(f'device must be "cpu", "cuda" or "cuda:N", not {name!r}')
    return None if name is None else str(name)


def threads(value: Any) -> int | None:
    return None if value is None else count("threads", value, _MAX_THREADS)


def one_of(name: str, value: Any, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value.lower() not in choices:
        raise InvalidInput(f"unknown {name} {value!r}; choose from {', '.join(choices)}")
    return value.lower()


def host_memory(needed: int, by: str) -> None:
    """Refuse now what would otherwise end with the process being killed."""
    if not hasattr(os, "sysconf"):
        return
    installed = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    if needed > installed:
        raise InvalidInput(
            f"{by} needs {needed / 2**30:,.0f} GiB, and this machine has {installed / 2**30:,.0f}"
        )


def path(name: str, value: Any) -> Path:
    if not isinstance(value, str | os.PathLike):
        raise InvalidInput(f"{name} must be a path, not {value!r:.80}")
    return Path(value)
