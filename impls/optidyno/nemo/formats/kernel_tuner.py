"""Kernel Tuner's cache files."""

from collections.abc import Mapping
from typing import Annotated, Any

import msgspec

from optidyno.core.errors import InvalidInput
from optidyno.nemo.formats import cells
from optidyno.nemo.history import FAILED, Measurement
from optidyno.nemo.objectives.table import Row, Table
from optidyno.nemo.spaces.parameters import is_number

_BOOKKEEPING = {f"{each}_time" for each in ("verification", "benchmark", "strategy", "framework")}


class _Cache(msgspec.Struct):
    tune_params_keys: Annotated[list[Any], msgspec.Meta(min_length=1)]
    cache: dict[str, Any]
    objective: Any = "time"


def closed(text: str) -> str:
    """Kernel Tuner leaves the file open-ended until its run is over."""
    return text.rstrip().removesuffix(",") + "}}"


def parse(record: Mapping[str, Any]) -> Table:
    """A row for each entry of the cache."""
    document = cells.converted(record, _Cache, "cache", "a Kernel Tuner cache")
    names, objective = list(map(str, document.tune_params_keys)), str(document.objective)
    rows = [_row(key, entry, names, objective) for key, entry in document.cache.items()]
    return Table(rows, {"time": "ms", "compile_time": "ms"})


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
