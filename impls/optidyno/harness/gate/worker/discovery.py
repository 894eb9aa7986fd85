"""Lists and loads benchmarks with asv_runner, keeping what it would drop or stop at."""

from __future__ import annotations

import importlib
import itertools
import pkgutil
import re
import sys
import traceback
from pathlib import Path
from typing import Any

from asv_runner import discovery
from asv_runner.benchmarks.time import TimeBenchmark

_SETTINGS = ("threshold", "floor", "higher_is_better")
_make_benchmark = discovery._get_benchmark


def discover(suite: str, avoid: list[str], progress: Path) -> dict[str, Any]:
    """Describes every benchmark. `progress` names each module as it loads, in case of a crash."""
    failures: dict[str, str] = {}
    found: dict[str, dict[str, Any]] = {}

    def import_all(name: str) -> None:
        progress.write_text(name)
        try:
            module = importlib.import_module(name)
        except BaseException:
            failures[name] = traceback.format_exc()
            return
        for child in pkgutil.iter_modules(getattr(module, "__path__", []), f"{name}."):
            import_all(child.name)

    def note(attribute: str, module: Any, owner: Any, function: Any) -> None:
        holders = [name for name, each in vars(module).items() if owner and each is owner]
        place = (module.__name__, holders[0] if holders else None, attribute)
        try:
            benchmark = load(*place)
            if benchmark is not None:
                details = {"place": place, "settings": _settings(benchmark, owner, module)}
                found[benchmark.name] = _describe(benchmark) | details
        except Exception:
            failures[".".join(filter(None, place))] = traceback.format_exc()

    modules: Any = sys.modules
    modules.update(dict.fromkeys(avoid))  # None makes an import fail
    import_all(suite)
    progress.write_text("")
    discovery._get_benchmark = note
    list(discovery.disc_benchmarks(suite, ignore_import_errors=True))
    # As in asv, a shared setup_cache gets the longest timeout of those that share it.
    longest: dict[str | None, float] = {}
    for each in sorted(found.values(), key=lambda each: -each["cache_timeout"]):
        each["cache_timeout"] = longest.setdefault(each["cache_key"], each["cache_timeout"])
    return {"benchmarks": list(found.values()), "failures": failures}


def load(module_name: str, class_name: str | None, attribute: str) -> Any:
    """Loads a benchmark, even under `@skip_benchmark`, so that newly skipping it gets noticed."""
    module = importlib.import_module(module_name)
    owner = getattr(module, class_name) if class_name else None
    function = getattr(owner or module, attribute)
    if getattr(function, "skip_benchmark", False):
        vars(function).update(skip_benchmark=False, _switched_off=True)
    return _make_benchmark(attribute, module, owner, function)


def is_switched_off(benchmark: Any) -> bool:
    """Whether `load` found it under `@skip_benchmark`."""
    return hasattr(benchmark.func, "_switched_off")


def labels(benchmark: Any) -> list[list[str]]:
    """Each combination of parameters, in words that are the same in every process."""
    columns = []
    for values in benchmark.params:
        plain = [re.sub(r" at 0x[0-9a-fA-F]+", "", value) for value in values]
        is_unique = len(set(plain)) == len(plain)
        columns.append(plain if is_unique else [f"{each} ({i})" for i, each in enumerate(plain)])
    return [list(combination) for combination in itertools.product(*columns)]


def _describe(benchmark: Any) -> dict[str, Any]:
    is_timed = isinstance(benchmark, TimeBenchmark)
    return {
        "name": benchmark.name,
        "version": benchmark.version,
        "unit": str(benchmark.unit),
        "labels": labels(benchmark),
        "param_names": benchmark.param_names,
        "is_timed": is_timed,
        "times_first_call": is_timed and benchmark.repeat == 1 and benchmark.warmup_time == 0,
        "timeout": benchmark.timeout and float(benchmark.timeout),
        "cache_key": benchmark.setup_cache_key,
        "cache_timeout": float(benchmark.setup_cache_timeout or benchmark.timeout or 0),
    }


def _settings(benchmark: Any, owner: Any, module: Any) -> dict[str, Any]:
    settings = {}
    for name in _SETTINGS:
        # A suite may use the names `threshold` and `floor` for its own data.
        is_data = re.search(rf"\bself\.{name}\b", benchmark.code)
        wider = (owner, module) if name == "higher_is_better" else () if is_data else (owner,)
        values = (getattr(source, name, None) for source in (benchmark.func, *wider))
        value = next((each for each in values if each is not None), None)
        if value is not None and not callable(value):
            settings[name] = value if isinstance(value, (int, float)) else repr(value)
    return settings
