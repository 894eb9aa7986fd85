"""Imports asv_runner without two costs that every restart would pay, 0.3 s between them."""

from __future__ import annotations

import importlib
import importlib.metadata
import sys
from pathlib import Path
from types import SimpleNamespace
from typing import Any

_SIZER = "pympler.asizeof"


def import_asv_runner() -> None:
    metadata: Any = importlib.metadata
    modules: Any = sys.modules
    every_distribution, metadata.distributions = metadata.distributions, _plug_ins
    modules[_SIZER] = SimpleNamespace(asizeof=_size_of)
    try:
        importlib.import_module("asv_runner.benchmarks")
    finally:
        metadata.distributions = every_distribution
        del modules[_SIZER]


def _plug_ins() -> list[Any]:
    """asv_runner would find these by parsing the metadata of every installed package."""
    found = (path for folder in sys.path for path in Path(folder).glob("asv_bench*-info"))
    return [importlib.metadata.Distribution.at(path) for path in found]


def _size_of(value: object) -> Any:
    """Pympler imports NumPy, and only `mem_` benchmarks need it."""
    return importlib.import_module(_SIZER).asizeof(value)
