"""Imports asv_runner without two costs that every restart would pay, 0.3 s between them."""

from __future__ import annotations

import importlib
import os
import sys
from types import SimpleNamespace
from typing import Any

_SIZER = "pympler.asizeof"


def import_asv_runner() -> None:
    """Puts stand-ins for the slow modules in `sys.modules` while it loads."""
    # Pympler imports NumPy, and only `mem_` benchmarks need it.
    stand_ins = {_SIZER: SimpleNamespace(asizeof=_size_of)}
    if not _has_plug_ins():  # asv_runner would parse every installed package's metadata to see
        stand_ins["importlib.metadata"] = SimpleNamespace(distributions=list)
    modules: Any = sys.modules
    originals = {name: modules[name] for name in stand_ins if name in modules}
    modules.update(stand_ins)
    try:
        importlib.import_module("asv_runner.benchmarks")
    finally:
        for name in stand_ins:
            del modules[name]
        modules.update(originals)


def _has_plug_ins() -> bool:
    folders = filter(os.path.isdir, sys.path)
    return any(name.startswith("asv_bench") for folder in folders for name in os.listdir(folder))


def _size_of(value: object) -> Any:
    return importlib.import_module(_SIZER).asizeof(value)
