"""Kernel Tuner's cache files."""

import json
from typing import Any

from optidyno.core.errors import InvalidInput
from optidyno.nemo.formats import cells
from optidyno.nemo.history import FAILED, Measurement
from optidyno.nemo.objectives.table import Row
from optidyno.nemo.spaces.parameters import is_number

_BOOKKEEPING = {f"{each}_time" for each in ("verification", "benchmark", "strategy", "framework")}


def _loaded(text: str) -> Any:
    try:
        return json.loads(text)
    except RecursionError:
        raise InvalidInput("its JSON is nested too deeply") from None
    except ValueError as error:
        try:  # Kernel Tuner leaves the file open-ended until its run is over
            return json.loads(text.rstrip().removesuffix(",") + "}}")
        except (ValueError, RecursionError):
            raise InvalidInput(f"it is not valid JSON: {error}") from None


def parse(text: str) -> list[Row]:
    """A row for each entry of the cache."""
    document = _loaded(text)
    names, entries = document.get("tune_params_keys"), document.get("cache")
    if not (names and isinstance(names, list) and isinstance(entries, dict)):
        raise InvalidInput('it is not a Kernel Tuner cache, with "tune_params_keys" and "cache"')
    if len(entries) > cells.MOST_ROWS:
        raise InvalidInput(f"it has {len(entries):,} rows, and the limit is {cells.MOST_ROWS:,}")
    names, objective = list(map(str, names)), str(document.get("objective", "time"))
    return [_row(key, entry, names, objective) for key, entry in entries.items()]


def _row(key: str, entry: Any, names: list[str], objective: str) -> Row:
    if not isinstance(entry, dict):
        raise InvalidInput(f"the entry {key!r:.80} is not an object")
    config = cells.config_of(entry, names)
    # A failure is named where a number should be, or in newer files, under a key of its own.
    for field in ("__error__", "time", objective):
        if isinstance(reason := entry.get(field), str):
            if is_number(cells.value_of(reason)):
                raise InvalidInput(f"the entry {key!r:.80} has its {field} as text, not a number")
            return config, Measurement.of_failure(FAILED, reason)
    others = (name for name in entry if name not in names and name not in _BOOKKEEPING)
    return config, Measurement({n: float(entry[n]) for n in others if is_number(entry[n])})
