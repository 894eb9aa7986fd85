"""What the benchmarks share. asv reads each of their values as positive and lower-is-better.

This suite also runs on old commits, so it takes no part of the package for granted.
"""

import importlib.util
import inspect
import os
from collections.abc import Callable, Iterable
from types import FunctionType, MethodType
from typing import Any

import optidyno

ERROR_FLOOR = 1e-12

_PLACED = {
    "de": ("numpy", "numba", "torch", "pycuda-stepwise", "cupy", "pycuda"),
    "boolgp": ("scalar", "numpy", "numba", "cupy", "pycuda"),
    "bayes": ("sequential", "stacked", "processes", "greenlet", "numba", "cuda"),
    "nemo": ("model", "simplex", "parego", "random", "exhaustive"),
}
"""Each benchmark names which of these it runs, so that no commit can drop one unnoticed."""


def part(name: str) -> Any:
    """A subpackage of optidyno, or None at a commit that has none."""
    name = f"optidyno.{name}"
    return importlib.import_module(name) if importlib.util.find_spec(name) else None


meter = part("meter")


def and_new(system: str, device: str, *named: str) -> list[str]:
    """Those backends, and any other for the device that was registered after this suite."""
    new = (each for each in _backends(system) if each.name not in _PLACED[system])
    return [*named, *(each.name for each in new if device in each.devices)]


def _backends(system: str) -> list[Any]:
    return optidyno.backends(system) if part(system) else []


class Suite:
    """Names each benchmark for asv's pages, and passes it the class's device."""

    title: str
    device: str | None = "cpu"

    def __init_subclass__(cls) -> None:
        for name, shared in inspect.getmembers(cls, lambda each: hasattr(each, "measure")):
            # asv reads these off the function, which the subclasses would share.
            own = FunctionType(shared.__code__, shared.__globals__)
            title = f"{getattr(cls, 'title', '')}: {shared.measure}"
            vars(own).update(vars(shared), pretty_name=title, device=cls.device)
            setattr(cls, name, own)


def tracked(measure: str, unit: str, **attributes: Any) -> Callable[[Any], Any]:
    """Memory needs a process of its own. `optidyno record` lets the rest share one."""

    def decorate(benchmark: Any) -> Any:
        vars(benchmark).update(
            attributes, measure=measure, unit=unit, shares_process=unit != "bytes"
        )
        return benchmark

    return decorate


def tracked_energy(counter: str, each: str) -> Callable[[Any], Any]:
    def setup(counter: str, *params: Any) -> None:
        skip_if(meter.why_no_energy(counter) if meter else "this commit has no meter")

    # Bound, since asv calls a plain function that needs no argument before `setup_cache` too.
    return tracked("energy", f"{counter.upper()} joules/{each}", setup=MethodType(setup, counter))


def tracked_gpu_memory(benchmark: Any) -> Any:
    def setup(backend: str) -> None:
        skip_if(meter.gpu_memory(lambda: None).why_not if meter else "this commit has no meter")

    return tracked("peak memory", "bytes", setup=setup)(benchmark)


def joules(counter: str, work: Callable[[], object]) -> float:
    """For one call."""
    reading = meter.measure(work, gpu=0 if counter == "gpu" else None)
    return float(getattr(reading, counter).joules)


def samples(values: Iterable[float]) -> dict[str, Any]:
    """In this form asv keeps the spread of a `track_` value. A test pins it; asv's docs do not."""
    return {"samples": [float(value) for value in values], "number": 1}


def skip_if(reason: str | None) -> None:
    if reason:
        raise NotImplementedError(reason)


def skip_without(system: str, backend: str) -> None:
    found = [each for each in _backends(system) if each.name == backend]
    skip_if(found[0].why_not() if found else f"this commit has no {system} backend {backend}")


def skip_without_modules(*names: str) -> None:
    for name in names:
        skip_if(None if importlib.util.find_spec(name) else f"{name} is not installed")


def skip_unless_long() -> None:
    is_wanted = os.environ.get("OPTIDYNO_LONG") == "1"
    skip_if(None if is_wanted else "it is in the long tier; pass --long, or set OPTIDYNO_LONG=1")
