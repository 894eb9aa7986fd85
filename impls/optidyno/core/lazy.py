"""Loads a package's public names on first use, so that a program imports only what it runs."""

import importlib
import sys
from collections.abc import Mapping
from typing import Any


def export(package: str, homes: Mapping[str, str]) -> None:
    """`homes` gives each name's module, within the package. A module's home is its own name."""
    namespace = vars(sys.modules[package])

    def load(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        home = importlib.import_module(f"{package}.{homes[name]}")
        return namespace.setdefault(name, home if homes[name] == name else getattr(home, name))

    namespace.update(__getattr__=load, __dir__=lambda: sorted({*namespace, *homes}))
