"""Runs one of asv's commands in the environment being measured, with the project from its build.

It is run by its path, with the arguments SITE MODULES SCRIPT COMMAND SUITE and the command's own.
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


def main(site: str, modules: str, *arguments: str) -> None:
    sys.path[:] = [each for each in sys.path if each != _HERE]
    worker: Any = util.spec_from_file_location("_gate", f"{_HERE}/../gate/worker/__init__.py")
    sys.modules["_gate"] = util.module_from_spec(worker)
    origin = import_module("_gate.origin").Origin(site, modules.split())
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
