"""Makes the project's modules come from this side's build, and checks that they did."""

from __future__ import annotations

import importlib.util
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any


class Origin:
    """An import hook. An editable install could otherwise lend BASE the working tree's code."""

    def __init__(
        self, site: str, modules: list[str], checkout: Sequence[str] = (), tests: Sequence[str] = ()
    ) -> None:
        """`checkout` holds the user's and this side's copy of it, or is empty.

        `tests` are the folders and files of a pytest suite, which may lie inside a package.
        """
        self._site, self._modules = os.path.realpath(site), modules
        self._checkout, self._tests = checkout, tuple(each + os.sep for each in tests)
        self._prefixes = tuple(f"{name}." for name in modules)
        self._asking: set[str] = set()
        self.stray_without_hook = self._find_stray()
        """What a `timeraw_` benchmark would load, in its process of its own."""
        self.go_first()

    def go_first(self) -> None:
        sys.meta_path[:] = [self, *(each for each in sys.meta_path if each is not self)]

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name in self._asking:  # another hook is asking all the rest, as this one does
            return None
        if not self._is_of_project(name):
            return self._from_own_copy(self._ask_others(name, path))
        if name in self._modules:
            path = [os.path.join(self._site, *name.split(".")[:-1])]
        if found := self._find_test(name) or PathFinder.find_spec(name, path):
            return found
        found = self._ask_others(name, path if "." in name else None)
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

    def _ask_others(self, name: str, path: Any) -> ModuleSpec | None:
        self._asking.add(name)
        try:
            finders = (each for each in list(sys.meta_path) if hasattr(each, "find_spec"))
            return next(filter(None, (each.find_spec(name, path, None) for each in finders)), None)
        finally:
            self._asking.discard(name)

    def _from_own_copy(self, found: ModuleSpec | None) -> ModuleSpec | None:
        """Code of the checkout that is not in the build, such as a workspace's other packages."""
        if not self._checkout or not found or not found.has_location:
            return found
        theirs, ours = self._checkout
        path = os.path.realpath(str(found.origin))
        copy = ours + path.removeprefix(theirs)
        if not path.startswith(theirs + os.sep) or not os.path.isfile(copy):
            return found
        moved = importlib.util.spec_from_file_location(found.name, copy)
        if moved and moved.submodule_search_locations:  # for what git ignores, such as extensions
            moved.submodule_search_locations += found.submodule_search_locations or []
        return moved

    def _find_test(self, name: str) -> ModuleSpec | None:
        """Tests that are kept inside the package come from the suite, not from the build."""
        *packages, _ = name.split(".")
        if not self._tests or not packages:
            return None
        for root in sys.path:
            found = PathFinder.find_spec(name, [os.path.join(root, *packages)])
            if found and found.has_location and self._is_test(str(found.origin)):
                return found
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

    def _is_test(self, path: str) -> bool:
        return (path + os.sep).startswith(self._tests)

    def _is_stray(self, path: str) -> bool:
        is_built = os.path.realpath(path).startswith(self._site + os.sep)
        return not is_built and not self._is_test(path)
