"""Makes the project's modules come from this side's build, and checks that they did."""

from __future__ import annotations

import importlib.util
import os
import re
import sys
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any

TEST_NAME = re.compile(
    r"(\w+_|unit)?tests?|tests?_\w+|conftest|bench(es|marks?|marking)?(_\w+)?|perf(ormance)?"
)
"""A folder or module that belongs to a pytest suite, and not to the code being measured."""


class Origin:
    """An import hook. An editable install could otherwise lend BASE the working tree's code."""

    def __init__(self, site: str, modules: list[str], tree: str | None = None) -> None:
        """`tree` is this side's source with a pytest suite laid over it."""
        self._site, self._modules = os.path.realpath(site), modules
        self._tree = tree and os.path.realpath(tree) + os.sep
        self._prefixes = tuple(f"{name}." for name in modules)
        self.stray_without_hook = self._find_stray()
        """What a `timeraw_` benchmark would load, in its process of its own."""
        self.go_first()

    def go_first(self) -> None:
        sys.meta_path[:] = [self, *(each for each in sys.meta_path if each is not self)]

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if not self._is_of_project(name):
            return None
        if name in self._modules:
            path = [os.path.join(self._site, *name.split(".")[:-1])]
        if found := self._find_test(name) or PathFinder.find_spec(name, path):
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
                if path and self._is_stray(name, path):
                    return str(path)
        return None

    def _find_test(self, name: str) -> ModuleSpec | None:
        """Tests that are kept inside the package come from the suite, not from the build."""
        *packages, _ = parts = name.split(".")
        if not self._tree or not any(TEST_NAME.fullmatch(part) for part in parts[1:]):
            return None
        roots = [each for each in sys.path if f"{each}{os.sep}".startswith(self._tree)]
        return PathFinder.find_spec(name, [os.path.join(root, *packages) for root in roots])

    def _find_stray(self) -> str | None:
        for name in self._modules:
            if (
                "." not in name
                and name not in sys.modules
                and PathFinder.find_spec(name, [self._site])
            ):
                found = importlib.util.find_spec(name)
                if found and found.has_location and self._is_stray(name, str(found.origin)):
                    return found.origin
        return None

    def _is_of_project(self, name: str) -> bool:
        return f"{name}.".startswith(self._prefixes)

    def _is_stray(self, name: str, path: str) -> bool:
        # The tree has the right revision, but none of what the build compiles or generates.
        is_test = self._tree and any(map(TEST_NAME.fullmatch, name.split(".")[1:]))
        homes = (self._site + os.sep, self._tree) if is_test else (self._site + os.sep,)
        return not os.path.realpath(path).startswith(tuple(filter(None, homes)))
