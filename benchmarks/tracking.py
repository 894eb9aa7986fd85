"""Helpers for benchmarks that asv reads as positive and lower-is-better."""

from collections.abc import Callable, Iterable
from typing import Any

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
