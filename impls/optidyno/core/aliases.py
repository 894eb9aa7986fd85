"""Keeps the old names of moved modules importable, since users' pickles hold those names."""

import importlib
import sys
from collections.abc import Mapping
from functools import partial
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_HOMES: dict[str, str] = {}


def register(package: str, moves: Mapping[str, str]) -> None:
    """Maps each old module of a package to the module that holds its names today."""
    for old, home in moves.items():
        _HOMES[f"{package}.{old}"] = f"{package}.{home}"


def _find(old: str, name: str) -> Any:
    if not name.startswith("__") and hasattr(home := importlib.import_module(_HOMES[old]), name):
        return getattr(home, name)
    raise AttributeError(f"module {old!r} has no attribute {name!r}")


class _Importer:
    """Python asks it last, so only about modules that have no file."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        loader: Any = self
        return ModuleSpec(name, loader, is_package=True) if name in _HOMES else None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = partial(_find, module.__name__)


sys.meta_path.append(_Importer())
