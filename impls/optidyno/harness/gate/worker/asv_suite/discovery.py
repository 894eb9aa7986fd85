"""Lists and loads benchmarks with asv_runner, keeping what it would drop or stop at."""

from __future__ import annotations

import importlib
import inspect
import itertools
import pkgutil
import re
import sys
import traceback
from pathlib import Path
from typing import Any

from asv_runner import discovery
from asv_runner.benchmarks.mem import MemBenchmark
from asv_runner.benchmarks.peakmem import PeakMemBenchmark
from asv_runner.benchmarks.time import TimeBenchmark

from ..prepared import SETTINGS, as_setting

_make_benchmark = discovery._get_benchmark


def discover(suite: str, avoid: list[str], progress: Path) -> dict[str, Any]:
    """Describes every benchmark. `progress` names each module as it loads, in case of a crash."""
    failures: dict[str, str] = {}
    found: dict[str, dict[str, Any]] = {}
    candidates: list[tuple[str, Any, Any, Any]] = []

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
        # asv takes any class or function in sight for a benchmark, though it may be a helper.
        may_be_helper = id(owner or function) in imported
        try:
            if may_be_helper and owner and not _accepts(owner, 0):
                return
            benchmark = load(*place)
            if benchmark is None or (may_be_helper and not _takes_its_parameters(benchmark)):
                return
            found[benchmark.name] = _describe(benchmark, may_be_helper) | {
                "place": place,
                "module": module.__name__,
                "settings": _settings(benchmark, owner, module),
                "cache_key": _cache_key(benchmark),
            }
        except Exception as error:
            excuse = f"Skipped: it does not load, and may be a helper: {error!r}" * may_be_helper
            failures[".".join(filter(None, place))] = traceback.format_exc() + excuse

    modules: Any = sys.modules
    modules.update(dict.fromkeys(avoid))  # None makes an import fail
    import_all(suite)
    progress.write_text("")
    discovery._get_benchmark = lambda *candidate: candidates.append(candidate)
    list(discovery.disc_benchmarks(suite, ignore_import_errors=True))
    imported = {
        id(owner or function)
        for _, module, owner, function in candidates
        if (owner or function).__module__ != module.__name__
    }
    for candidate in candidates:
        note(*candidate)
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


def times_first_call(benchmark: Any) -> bool:
    return bool(benchmark.repeat == 1 and benchmark.warmup_time == 0)


def labels(benchmark: Any) -> list[list[str]]:
    """Each combination of parameters, in words that are the same in every process."""
    columns = []
    for values in benchmark.params:
        plain = [re.sub(r" at 0x[0-9a-fA-F]+", "", value) for value in values]
        is_unique = len(set(plain)) == len(plain)
        columns.append(plain if is_unique else [f"{each} ({i})" for i, each in enumerate(plain)])
    return [list(combination) for combination in itertools.product(*columns)]


def _describe(benchmark: Any, may_be_helper: bool) -> dict[str, Any]:
    is_timed = isinstance(benchmark, TimeBenchmark)
    return {
        "name": benchmark.name,
        "version": benchmark.version,
        "unit": str(benchmark.unit),
        "labels": labels(benchmark),
        "param_names": benchmark.param_names,
        "is_timed": is_timed,
        "times_first_call": is_timed and times_first_call(benchmark),
        "timeout": benchmark.timeout and float(benchmark.timeout),
        "is_peak_memory": isinstance(benchmark, PeakMemBenchmark),
        "may_fail_on_both": may_be_helper or isinstance(benchmark, MemBenchmark),
        "cache_timeout": float(benchmark.setup_cache_timeout or benchmark.timeout or 0),
    }


def _cache_key(benchmark: Any) -> str | None:
    """asv's own is a line of source, which subclasses and closures with different data share."""
    function = benchmark._setup_cache
    if function is None:
        return None
    holder = getattr(function, "__self__", function)
    is_instance = holder is not function and not inspect.isclass(holder)
    return f"{benchmark.setup_cache_key} {id(type(holder) if is_instance else holder)}"


def _takes_its_parameters(benchmark: Any) -> bool:
    count = len(benchmark.params)
    has_cache = benchmark.setup_cache_key is not None
    return _accepts(benchmark.func, count) or _accepts(benchmark.func, count + has_cache)


def _accepts(function: Any, count: int) -> bool:
    try:
        inspect.signature(function).bind(*range(count))
    except (TypeError, ValueError) as error:
        return isinstance(error, ValueError)  # which means that it has no signature
    return True


def _settings(benchmark: Any, owner: Any, module: Any) -> dict[str, Any]:
    settings = {}
    for name in SETTINGS:
        # A suite may use the names `threshold` and `floor` for its own data.
        is_data = re.search(rf"\bself\.{name}\b", benchmark.code)
        wider = (owner, module) if name == "higher_is_better" else () if is_data else (owner,)
        values = (getattr(source, name, None) for source in (benchmark.func, *wider))
        value = next((each for each in values if each is not None), None)
        if value is not None and not callable(value):
            settings[name] = as_setting(value)
    return settings
