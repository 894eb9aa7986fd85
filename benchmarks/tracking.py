"""Helpers for benchmarks that asv reads as positive and lower-is-better."""

from collections.abc import Callable, Iterable
from typing import Any

import optidyno

ERROR_FLOOR = 1e-12


def samples(values: Iterable[float]) -> dict[str, Any]:
    """In this form asv keeps the spread of a `track_` value. A test pins it; asv's docs do not."""
    return {"samples": [float(value) for value in values], "number": 1}


def tracked(unit: str, **attributes: Any) -> Callable[[Any], Any]:
    """Sets what asv reads off a benchmark."""

    def decorate(benchmark: Any) -> Any:
        vars(benchmark).update(attributes, unit=unit)
        return benchmark

    return decorate


def skip_if(reason: str | None) -> None:
    if reason:
        raise NotImplementedError(reason)


def skip_without(system: str, backend: str) -> None:
    listed = optidyno.backends(system) if hasattr(optidyno, system) else []
    found = [each for each in listed if each.name == backend]
    skip_if(found[0].why_not() if found else f"this commit has no {system} backend {backend}")
