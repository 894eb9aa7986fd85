"""The values in a tuning table's cells."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import msgspec

from optidyno.core.errors import InvalidInput
from optidyno.nemo.spaces.parameters import label_of
from optidyno.nemo.types import Config

MOST_ROWS = 2**18
NUMBERS = int, float
"""The types of the cells that are numbers. Test with `type`, since a bool is an int."""

_Schema = TypeVar("_Schema")
_TO_ASCII = {ord("−"): "-"} | {ord(each) + 0xFEE0: each for each in "0123456789+-."}  # full width
_NUMBER = re.compile(r"([-+]?[0-9]{1,300})|[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
_PLAIN_COLUMNS = (
    (re.compile(r"(?:-?[0-9]{1,18},)*+"), int),
    (re.compile(r"(?:-?[0-9]{1,18}(?:\.[0-9]+(?:e[-+][0-9]{2})?|e-[0-9]{2}),)*+"), float),
)
_TRUTHS = {"true": True, "false": False}
_DURATION = re.compile(r"(?:(\d{1,6})(?:-| days? ))?(\d{1,6}):(\d\d):(\d\d(?:\.\d+)?)")
_VERSION_NAME = re.compile(
    r"version|(^|[\W_])(ver|release|rev|cuda|cudnn|rocm|gcc|clang|llvm|python|driver|compiler|sdk"
    r"|toolkit|toolchain|(py)?torch|tensorflow|numpy|go|jdk)$",
    re.I,
)
_HASH = re.compile(r"(?=.*\d)[0-9a-f]{4,}")
_PADDED_MINOR = re.compile(r"\d+\.\d*[1-9]0+")
_VERSION = re.compile(r"\d+(\.(0|[1-9]\d*))*|")
_SURELY_REAL = re.compile(r"[-−]?0?\.\d*[1-9].*|[-−].*\..*|\d+\.\d{3,}|[\d.]+[eE](-|\+\d\d).*")


def value_of(text: str) -> Any:
    """A number or a truth value if it reads as one, and otherwise the text."""
    plain = text.strip() if text.isascii() else text.strip().translate(_TO_ASCII)
    if not (found := _NUMBER.fullmatch(plain)):
        return _TRUTHS.get(plain.lower(), text)
    if found[1]:
        return int(plain)
    return number if math.isfinite(number := float(plain)) else text


def values_of(column: Sequence[str]) -> list[Any]:
    """Each cell's value. A column of plain numbers, the usual case, is read in one step."""
    joined = ",".join(column) + ","
    for pattern, kind in _PLAIN_COLUMNS:
        if pattern.fullmatch(joined) and joined.count(",") == len(column):
            return list(map(kind, column))
    known = {text: value_of(text) for text in dict.fromkeys(column)}
    return [known[text] for text in column]


def seconds_of(value: Any) -> Any:
    """The seconds in a duration as Slurm or pandas writes it. Any other value stays as it is."""
    if not (isinstance(value, str) and (found := _DURATION.fullmatch(value))):
        return value
    days, hours, minutes, seconds = map(float, found.groups("0"))
    return ((days * 24 + hours) * 60 + minutes) * 60 + seconds


def are_labels(name: str, texts: Sequence[str], values: Sequence[Any]) -> bool:
    """Whether a column must stay text, since as numbers 9.10 would be 9.1, or 007 would be 7."""
    if _VERSION_NAME.search(name) and any(map(_PADDED_MINOR.fullmatch, texts)):
        return True
    known = set(texts)
    tenths = [text for text in known if text.endswith((".10", ".20"))]
    if any(text[:-1] in known for text in tenths) and all(map(_VERSION.fullmatch, known)):
        return True
    if {"0.9", "0.10", "0.11"} <= known:
        return True
    if float in map(type, values) and any(map(_SURELY_REAL.fullmatch, texts)):
        return False
    if any(isinstance(value, str) and _HASH.fullmatch(value) for value in values):
        return True  # beside a3f9, 12e4 is no number
    if len(set(values)) < len(known):
        plain = {re.sub(r"^\+|\.0*$", "", text.translate(_TO_ASCII).lower()) for text in known}
        if len(set(values)) < len(plain):
            return True
    return any(text.endswith(".10") and f"{text[:-2]}9" in known for text in tenths)


def converted(document: Mapping[str, Any], schema: type[_Schema], rows: str, what: str) -> _Schema:
    """A JSON object as a schema's class. `rows` is the key of its rows, which are counted first."""
    if isinstance(listed := document.get(rows), list | dict) and len(listed) > MOST_ROWS:
        raise InvalidInput(f"it has {len(listed):,} rows, and the limit is {MOST_ROWS:,}")
    try:
        return msgspec.convert(document, schema)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise InvalidInput(f"it is not {what}: {error}") from None


def config_of(record: Mapping[str, Any], names: Sequence[str]) -> Config:
    """A configuration from a JSON object. A value that is a list stays as its text."""
    if missing := [name for name in names if name not in record]:
        raise InvalidInput(f"an entry has no value for the parameter {missing[0]!r}")
    return {name: label_of(record[name]) for name in names}


def rows_with(name: str, wanted: Any, column: Sequence[Any]) -> list[int]:
    """The rows that hold a value. Text is matched as it is, or failing that, in any letter case."""
    value = value_of(wanted) if isinstance(wanted, str) else wanted
    folded = str(wanted).casefold()
    kept = [row for row, cell in enumerate(column) if cell in (value, wanted)]
    kept = kept or [row for row, cell in enumerate(column) if str(cell).casefold() == folded]
    if not kept:
        values = json.dumps(list(dict.fromkeys(column))[:12], ensure_ascii=False)
        raise InvalidInput(f"no row is left with {name}={wanted}; that column has {values[1:-1]}")
    return kept
