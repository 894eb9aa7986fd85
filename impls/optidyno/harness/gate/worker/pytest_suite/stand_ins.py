"""Takes the place of the benchmark plugins, and turns off plugins that would spoil a timing."""

from __future__ import annotations

import importlib.util
import sys
from importlib.machinery import ModuleSpec
from typing import Any

import pytest

from .fixture import BenchmarkFixture

_FLAGS_ON = "benchmark-enable benchmark-only"
_FLAGS_OFF = """benchmark-autosave benchmark-disable benchmark-disable-gc benchmark-quiet
    benchmark-save-data benchmark-skip benchmark-verbose codspeed"""
_OPTIONS = """calibration-precision columns compare confidence cprofile cprofile-dump cprofile-loops
    cprofile-top group-by histogram json max-time min-rounds min-time name netrc precision save sort
    storage time-unit timer warmup warmup-iterations"""
_CODSPEED_OPTIONS = "max-rounds max-time mode warmup-time"
_MODULES = {"pytest_benchmark": ("fixture", "plugin"), "pytest_codspeed": ("plugin",)}
_REPLACED_PLUGINS = ("benchmark", "pytest-benchmark", "pytest_benchmark", "codspeed", "speed")
# Whatever `addopts` says, every benchmark runs: once, here, and untraced.
_OVERRIDES = {
    "keyword": "",
    "markexpr": "",
    "maxfail": 0,
    "collectonly": False,
    "doctestmodules": False,
    "usepdb": False,
    "lf": False,
    "numprocesses": 0,
    "dist": "no",
    "forked": False,
    "reruns": 0,
    "memray": False,
}
MARKERS = ("benchmark", "codspeed_benchmark", "optidyno")


def supply_missing_modules() -> None:
    """Suites import the plugins for type hints, or to see whether they are there."""
    for package, children in _MODULES.items():
        if importlib.util.find_spec(package) is None:
            for name in (package, *(f"{package}.{child}" for child in children)):
                spec = ModuleSpec(name, None, is_package=True)
                sys.modules[name] = module = importlib.util.module_from_spec(spec)
                vars(module)["BenchmarkFixture"] = BenchmarkFixture
                if name != package:
                    setattr(sys.modules[package], name.partition(".")[2], module)


class StandIns:
    """A pytest plugin."""

    def pytest_addoption(self, parser: Any, pluginmanager: Any) -> None:
        for name in _REPLACED_PLUGINS:  # pytest loads no plugin whose name is taken
            pluginmanager.register(type("Replaced", (), {})(), name)
        pluginmanager.check_pending = lambda: None  # a conftest may have hooks for those
        for name in f"{_FLAGS_ON} {_FLAGS_OFF}".split():
            parser.addoption(f"--{name}", action="store_true")
        for prefix, names in (("benchmark", _OPTIONS), ("codspeed", _CODSPEED_OPTIONS)):
            for name in names.split():
                parser.addoption(f"--{prefix}-{name}", nargs="?")
        parser.addoption("--benchmark-compare-fail", nargs="+")

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: Any) -> Any:
        vars(early_config.known_args_namespace).update(cov_source=[])  # coverage starts here
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: Any) -> Any:
        options = vars(config.option)
        options.update({name: value for name, value in _OVERRIDES.items() if name in options})
        for name in f"{_FLAGS_ON} {_FLAGS_OFF}".split():
            options[name.replace("-", "_")] = name in _FLAGS_ON.split()
        for name in MARKERS:
            config.addinivalue_line("markers", f"{name}: a benchmark")
        yield

    @pytest.hookimpl(optionalhook=True, tryfirst=True)
    def pytest_timeout_set_timer(self) -> bool:
        """The test waits for the gate, which has a timeout of its own."""
        return True
