"""Runs one of asv's commands in the environment being measured, with the project from its build.

It is run by its path, with the arguments SITE MODULES CHECKOUT COPY, and then asv's own, from
SCRIPT COMMAND SUITE on.
Like the gate's worker, it imports no part of optidyno by name, and must run on Python 3.10.
"""

from __future__ import annotations

import functools
import inspect
import os
import runpy
import sys
from importlib import import_module, util
from typing import Any

_HERE = os.path.dirname(os.path.abspath(__file__))
_LAZY = (inspect.iscoroutinefunction, inspect.isgeneratorfunction, inspect.isasyncgenfunction)


def main(site: str, modules: str, checkout: str, copy: str, *arguments: str) -> None:
    sys.path[:] = [each for each in sys.path if each != _HERE]
    worker: Any = util.spec_from_file_location("_gate", f"{_HERE}/../gate/worker/__init__.py")
    sys.modules["_gate"] = util.module_from_spec(worker)
    older_suite = os.path.normpath(f"{copy}/{os.path.relpath(arguments[2], checkout)}") + os.sep

    class Origin(import_module("_gate.origin").Origin):  # type: ignore[misc]
        """All of the repository comes from the commit, but for the suite."""

        def find_spec(self, *details: Any) -> Any:
            found = super().find_spec(*details)
            return None if found and str(found.origin).startswith(older_suite) else found

    origin = Origin(site, modules.split(), [checkout, copy])
    stray = "timeraw_" in arguments[3] and origin.stray_without_hook
    _complete_lazy_benchmarks()
    sys.argv[:] = arguments
    try:
        if not stray:
            runpy.run_path(arguments[0], run_name="__main__")
    finally:
        if stray := stray or origin.loaded_stray():
            sys.exit(f"the benchmarks would load {stray} instead of the commit's own code")


def _complete_lazy_benchmarks() -> None:
    """asv would time only the making of a coroutine or a generator."""
    from asv_runner.benchmarks._base import Benchmark

    original = Benchmark.__init__

    def initialise(self: Any, *arguments: Any) -> None:
        original(self, *arguments)
        self.func = _completing(self.func, needs_value=not hasattr(self, "benchmark_timing"))
        self._setup_cache = _completing(self._setup_cache)
        for hooks in (self._setups, self._teardowns):
            hooks[:] = map(_completing, hooks)

    Benchmark.__init__ = initialise


def _completing(function: Any, needs_value: bool = True) -> Any:
    if not function or not any(is_lazy(inspect.unwrap(function)) for is_lazy in _LAZY):
        return function
    completion = import_module("_gate.completion")

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        lazy = function(*arguments)
        return completion.outcome(lazy) if needs_value else completion.exhaust([lazy])

    return call


if __name__ == "__main__":
    main(*sys.argv[1:])
