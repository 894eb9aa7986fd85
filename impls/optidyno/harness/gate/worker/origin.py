"""Makes the project's modules come from this side's build, and checks that they did."""

from __future__ import annotations

import importlib.util
import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any


class Origin:
    """An import hook. An editable install could otherwise lend BASE the working tree's code."""

    def __init__(self, site: str, modules: list[str]) -> None:
        self._site, self._modules = os.path.realpath(site), modules
        self._prefixes = tuple(f"{name}." for name in modules)
        self.stray_without_hook = self._find_stray()
        """What a `timeraw_` benchmark would load, in its process of its own."""
        sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if not self._is_of_project(name):
            return None
        if name in self._modules:
            path = [os.path.join(self._site, *name.split(".")[:-1])]
        if found := PathFinder.find_spec(name, path):
            return found
        for finder in sys.meta_path:
            if finder is not self and hasattr(finder, "find_spec"):
                found = finder.find_spec(name, path if "." in name else None)
                if found and found.has_location:
                    raise ModuleNotFoundError(f"No module named {name!r} in this build", name=name)
        return None

    def loaded_stray(self) -> str | None:
        for name, module in list(sys.modules.items()):
            if self._is_of_project(name):
                attributes = getattr(module, "__dict__", {})
                # Packages such as six list other libraries' modules under their own name.
                path = attributes.get("__file__") if attributes.get("__name__") == name else None
                if path and self._is_stray(path):
                    return str(path)
        return None

    def _find_stray(self) -> str | None:
        for name in self._modules:
            if (
                "." not in name
                and name not in sys.modules
                and PathFinder.find_spec(name, [self._site])
            ):
                found = importlib.util.find_spec(name)
                if found and found.has_location and self._is_stray(str(found.origin)):
                    return found.origin
        return None

    def _is_of_project(self, name: str) -> bool:
        return f"{name}.".startswith(self._prefixes)

    def _is_stray(self, path: str) -> bool:
        return not os.path.realpath(path).startswith(self._site + os.sep)
