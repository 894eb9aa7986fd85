"""Reads the files of `calibration.de`, which sets DE's answers beside its peers'."""

import re
import statistics
from typing import Any

from optidyno.harness import shapes
from optidyno.harness.bench.stored import Score, Workload

_OURS, _BBOB_FUNCTIONS = "optidyno", 24
_PARTS = {
    "bbob": ("share", "BBOB's 24 functions, D={dim}"),
    "nist": ("solved", "NIST's hard fits, {of} runs"),
    "fits": ("fits_per_second", "{fits} curve fits in one call"),
    "runs": ("evaluations_per_second", "GPU, float32, 4,096 runs of 256 × 30"),
    "dropin": ("seconds_each", "SciPy's function, {call}"),
}
_START = re.compile(r'\s*\{\s*"machine":\s*\{[^{}]*\},\s*"(bbob|nist|fits|dropin|cluster)"')


def is_in(text: str) -> bool:
    return bool(_START.match(text))


def workloads(document: dict[str, Any]) -> list[Workload]:
    return [
        Workload(
            "de", shapes.hardware(document.get("machine")), _name(name, row), _scores(key, row)
        )
        for part, (key, name) in _PARTS.items()
        for row in shapes.mappings(document.get(part, []), part)
        if key in row
    ]


def _name(template: str, row: dict[str, Any]) -> str:
    sizes = {key: f"{shapes.number(row.get(key)) or 0:,.0f}" for key in ("dim", "of", "fits")}
    if row.get("objective") == "uncompilable":
        call = "overhead with a Python objective"
    else:
        call = "a process's first call" if row.get("is_met") is None else "compiled"
    return template.format(call=call, **sizes)


def _scores(key: str, row: dict[str, Any]) -> list[Score]:
    runs = shapes.mapping(row.get("runs", {}), "runs")
    return [
        Score(shapes.text(name, key), name != _OURS, {key: figure}, _by_instance(runs.get(name)))
        for name, value in shapes.mapping(row[key], key).items()
        if (figure := shapes.number(value)) is not None
    ]


def _by_instance(runs: Any) -> dict[str, list[float]]:
    shares = shapes.numbers(runs)
    count = len(shares) // _BBOB_FUNCTIONS
    return {"share": [statistics.fmean(shares[n::count]) for n in range(count)]} if count else {}
