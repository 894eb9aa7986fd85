"""Reads the files of the first release's `calibration.de`, whose work `bench` has taken on."""

import re
from collections import defaultdict
from typing import Any

from optidyno.harness import machine
from optidyno.harness.compare import store

_PARTS = {
    "bbob": ("share", "BBOB's 24 functions, D={dim}"),
    "nist": ("solved", "NIST's hard fits, {of} runs at unequal budgets"),
    "fits": ("fits_per_second", "{fits} curve fits, beside SciPy's differential evolution"),
    "runs": ("evaluations_per_second", "GPU, float32, 4,096 runs of 256 × 30"),
    "dropin": ("seconds_each", "SciPy's function, {objective}"),
}
START = re.compile(r'\s*\{\s*"machine":\s*\{[^{}]*\},\s*"(bbob|nist|fits|dropin|cluster)"')


def read(parsed: dict[str, Any]) -> list[store.Comparison]:
    """None, if it is another kind of file."""
    hardware = machine.hardware(store.converted(parsed.get("machine", {}), dict[str, Any]))
    return [
        store.comparison("de", hardware, _record(key, name, row))
        for part, (key, name) in _PARTS.items()
        for row in store.converted(parsed.get(part, []), list[dict[str, Any]])
        if key in row
    ]


def _record(key: str, name: str, row: dict[str, Any]) -> store.Record:
    runs = store.converted(row.get("runs", {}) if key == "share" else {}, dict[str, Any])
    rows = [
        {"contender": who, "is_peer": who != "optidyno", key: figure, "runs": {key: runs.get(who)}}
        for who, figure in store.converted(row[key], dict[str, Any]).items()
    ]
    return store.Record(name.format_map(defaultdict(str, row)), rows)
