"""Takes parsed JSON on no trust: each function returns the shape that it names, or says why not."""

import re
from typing import Any

from optidyno.core.errors import InvalidInput

_LONGEST_TEXT = 400
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_TINIEST, _LARGEST = 1e-100, 1e100  # so that no ratio or axis overflows


def mapping(value: Any, name: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InvalidInput(f"{name:.80} must be an object")
    return value


def sequence(value: Any, name: str) -> list[Any]:
    if not isinstance(value, list):
        raise InvalidInput(f"{name:.80} must be a list")
    return value


def mappings(value: Any, name: str) -> list[dict[str, Any]]:
    return [mapping(each, f"each of {name}") for each in sequence(value, name)]


def text(value: Any, name: str) -> str:
    """On one line, with nothing that a terminal would obey or an encoder refuse."""
    if not isinstance(value, str):
        raise InvalidInput(f"{name:.80} must be a string")
    return _UNSAFE.sub(" ", value[:_LONGEST_TEXT])


def number(value: Any) -> float | None:
    """None for whatever is not a measurement, such as null or NaN."""
    if type(value) not in (int, float) or not abs(value) < _LARGEST:
        return None
    return float(value) if abs(value) > _TINIEST else 0.0


def numbers(value: Any) -> list[float]:
    found = map(number, value if isinstance(value, list) else ())
    return [each for each in found if each is not None]


def hardware(machine: Any, parts: tuple[str, ...] = ("gpu", "cpu")) -> str:
    """The first of those parts that a machine's description has."""
    fields = mapping(machine, "machine")
    name = text(next(filter(None, map(fields.get, (*parts, "machine"))), None), "its name")
    return name.replace("(R)", "").replace("(TM)", "")
