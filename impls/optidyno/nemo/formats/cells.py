"""The values in a table's cells."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

from optidyno.core.errors import InvalidInput
from optidyno.nemo.spaces.parameters import label_of
from optidyno.nemo.types import Config

MOST_ROWS = 2**18
_TO_ASCII = {ord("−"): "-"} | {ord(each) + 0xFEE0: each for each in "0123456789+-."}  # full width
_INTEGER = re.compile(r"[-+]?[0-9]{1,18}")
_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")


def check_count(rows: int) -> None:
    if rows > MOST_ROWS:
        raise InvalidInput(f"it has {rows:,} rows, and the limit is {MOST_ROWS:,}")


def value_of(text: str) -> Any:
    """A number or a truth value if it reads as one, and otherwise the text."""
    plain = text.strip().translate(_TO_ASCII)
    if _INTEGER.fullmatch(plain):
        return int(plain)
    if _NUMBER.fullmatch(plain) and math.isfinite(number := float(plain)):
        return number
    return {"true": True, "false": False}.get(plain.lower(), text)


def config_of(record: Mapping[str, Any], names: Sequence[str]) -> Config:
    """From JSON. A value that is a list stays as its text."""
    if missing := [name for name in names if name not in record]:
        raise InvalidInput(f"an entry has no value for the parameter {missing[0]!r}")
    return {name: label_of(record[name]) for name in names}


def rows_with(name: str, wanted: Any, column: Sequence[Any]) -> list[int]:
    """Text is matched as it is, or failing that, in any letter case."""
    value = value_of(wanted) if isinstance(wanted, str) else wanted
    folded = str(wanted).casefold()
    kept = [row for row, cell in enumerate(column) if cell in (value, wanted)]
    kept = kept or [row for row, cell in enumerate(column) if str(cell).casefold() == folded]
    if not kept:
        values = json.dumps(list(dict.fromkeys(column))[:12], ensure_ascii=False)
        raise InvalidInput(f"no row is left with {name}={wanted}; that column has {values[1:-1]}")
    return kept
