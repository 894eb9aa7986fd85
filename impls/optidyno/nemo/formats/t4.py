"""Tuning results in the T4 format."""

import json
import re
from collections.abc import Mapping, Sequence
from statistics import median
from typing import Any

import msgspec

import optidyno
from optidyno.core.errors import InvalidInput
from optidyno.nemo.formats import cells
from optidyno.nemo.history import FAILED, OK, TIMEOUT, WRONG, Measurement, Trial
from optidyno.nemo.objectives.table import Row, Table
from optidyno.nemo.spaces.parameters import is_number, label_of

VERSION = "1.0.0"
_AUTOTUNER = "optidyno"
_INVALIDITIES = {OK: "correct", FAILED: "runtime", WRONG: "correctness", TIMEOUT: "timeout"}
_STATUSES = {kind: status for status, kind in _INVALIDITIES.items()} | {"compile": FAILED}
_FAILED_BUILD = re.compile(r"compile\b|the build step|\w*Compil\w+|OutOfResources")
_TIME_UNITS = {"s": "seconds", "ms": "milliseconds", "us": "microseconds", "ns": "nanoseconds"}
_NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
_SYMBOLS = {each: symbol for symbol, name in _TIME_UNITS.items() for each in (name, name[:-1])}
_SYMBOLS |= {"miliseconds": "ms", "msec": "ms", "μs": "us", "usec": "us", "sec": "s"}
_NUMBER_AS_TEXT = re.compile(r"-?(0|[1-9][0-9]{0,19})(\.[0-9]{6})?")  # as std::to_string has it


class _Reading(msgspec.Struct, gc=False):
    name: str
    value: Any = None
    unit: str | None = None


class _Times(msgspec.Struct, gc=False):
    runtimes: Any = None
    compilation_time: Any = None
    compilation: Any = None
    """Kernel Tuner's spelling."""


class _Entry(msgspec.Struct, gc=False):
    configuration: dict[str, Any]
    invalidity: str
    correctness: float | bool | None = None
    times: _Times | None = None
    measurements: list[_Reading] | None = None
    objectives: list[Any] | str | None = None
    detail: str = ""
    """Our own addition."""


class _Metadata(msgspec.Struct):
    timeunit: str | None = None
    autotuner: Any = None


class _Document(msgspec.Struct):
    results: list[_Entry]
    metadata: _Metadata | None = None
    schema_version: str = VERSION


def _symbol(unit: str | None) -> str:
    """One spelling for each unit of time. Any other unit stays as it is."""
    unit = (unit or "").strip()
    return _SYMBOLS.get(unit.casefold(), unit)


def parse(record: Mapping[str, Any]) -> Table:
    """A row for each result, apart from those that break the constraints."""
    document = cells.converted(record, _Document, "results", "valid T4")
    if document.schema_version.partition(".")[0] not in ("0", "1"):
        raise InvalidInput(
            f"it is T4 of version {document.schema_version!r:.40}, and this release reads {VERSION}"
        )
    metadata, entries = document.metadata or _Metadata(), document.results
    names = list({name: None for each in entries for name in each.configuration})
    units = _Units(_symbol(metadata.timeunit))
    rows: list[Row] = []
    for number, entry in enumerate(entries, 1):
        try:
            if (kind := entry.invalidity.strip().casefold()) != "constraints":
                config = cells.config_of(entry.configuration, names)
                rows.append((config, _measurement(entry, kind, units)))
        except InvalidInput as error:
            raise InvalidInput(f"result {number:,}: {error}") from None
    if entries and not (rows and names):
        raise InvalidInput("none of its results has a configuration that meets the constraints")
    if metadata.autotuner != _AUTOTUNER:
        _restore_numbers(rows, names)
    return Table(rows, {name: unit for name, unit in units.first.items() if unit})


class _Units:
    """Keeps each metric in the unit that it first had."""

    def __init__(self, timeunit: str) -> None:
        self.timeunit = timeunit
        self.first: dict[str, str] = {}

    def scale(self, name: str, unit: str | None) -> float:
        unit = _symbol(unit) or (self.timeunit if name == "time" else "")
        if (first := self.first.setdefault(name, unit)) == unit:
            return 1.0
        if unit in _NANOSECONDS and first in _NANOSECONDS:
            return _NANOSECONDS[unit] / _NANOSECONDS[first]
        raise InvalidInput(
            f"its {name} has the unit {unit!r:.40}, and an earlier one {first!r:.40}"
        )


def _measurement(entry: _Entry, kind: str, units: _Units) -> Measurement:
    if kind not in _STATUSES:
        kinds = ", ".join([*_STATUSES, "constraints"])
        raise InvalidInput(f"its invalidity is {entry.invalidity!r:.40}, and not one of {kinds}")
    readings, times = list(entry.measurements or ()), entry.times or _Times()
    # Kernel Tuner names a failure where a number should be, even in a result marked correct.
    objectives = entry.objectives if isinstance(entry.objectives, list) else [entry.objectives]
    texts = (n for n in readings if isinstance(n.value, str) and not _numbers(n.value))
    reason = next((n.value for n in texts if n.name in ("time", "__error__", *objectives)), None)
    if kind != "correct":
        detail = entry.detail or (f"{kind}: {reason}" if reason else kind)
        return Measurement.of_failure(_STATUSES[kind], detail)
    if reason is not None:
        return Measurement.of_failure(FAILED, reason)
    if entry.correctness is not None and not entry.correctness >= 1:
        return Measurement.of_failure(WRONG, f"its correctness is {entry.correctness:g}")
    named = {each.name for each in readings}
    compilation = times.compilation if times.compilation_time is None else times.compilation_time
    timed = {"time": times.runtimes, "compile_time": compilation}
    readings += [_Reading(name, timed[name], units.timeunit) for name in timed if name not in named]
    found: dict[str, list[float]] = {}
    for each in readings:
        if numbers := _numbers(each.value):
            scale = units.scale(each.name, each.unit)
            found.setdefault(each.name, []).extend(scale * number for number in numbers)
    medians = {name: median(numbers) for name, numbers in found.items()}
    return Measurement({name: n for name, n in medians.items() if is_number(n)}, OK, entry.detail)


def _numbers(value: Any) -> list[float]:
    """A list is of repeats, and counts only if each of them is a number."""
    listed = value if isinstance(value, list) else [value]
    numbers = [cells.value_of(each) if isinstance(each, str) else each for each in listed]
    return numbers if all(map(is_number, numbers)) else []


def _restore_numbers(rows: list[Row], names: list[str]) -> None:
    """Some releases of KTT write every parameter's value as text."""
    if all(isinstance(value, str) for config, _ in rows for value in config.values()):
        for name in names:
            texts = {config[name] for config, _ in rows}
            if all(map(_NUMBER_AS_TEXT.fullmatch, texts)):
                numbers = {text: cells.value_of(text) for text in texts}
                for config, _ in rows:
                    config[name] = numbers[config[name]]


def joined_units(known: Mapping[str, str], given: Mapping[str, str]) -> dict[str, str]:
    """A unit that is given may not contradict one that is known, since no value is converted."""
    units = {name: _symbol(unit) for name, unit in known.items()}
    for name, unit in given.items():
        if not isinstance(unit, str):
            raise InvalidInput(f'the unit of {name} must be a text such as "ms", not {unit!r:.80}')
        if units.setdefault(name, _symbol(unit)) != _symbol(unit):
            raise InvalidInput(f"{name} was measured in {units[name]}, not in {unit}")
    return units


def written(trials: Sequence[Trial], objectives: Sequence[str], units: Mapping[str, str]) -> str:
    """With a line for each trial. What was not recorded, such as compile times, is left out."""
    timeunit = _TIME_UNITS.get(units.get("time", ""))

    def entry(trial: Trial) -> dict[str, Any]:
        is_unbuilt = trial.status == FAILED and _FAILED_BUILD.match(trial.detail)
        is_timed = timeunit and "time" in trial.metrics
        return {
            "configuration": {name: label_of(value) for name, value in trial.config.items()},
            "times": {"runtimes": [trial.metrics["time"]]} if is_timed else {},
            "invalidity": "compile" if is_unbuilt else _INVALIDITIES[trial.status],
            "correctness": int(trial.status == OK),
            "objectives": objectives,
            "measurements": [
                {"name": name, "value": value, "unit": units.get(name, "")}
                for name, value in trial.metrics.items()
            ],
        } | ({"detail": trial.detail} if trial.detail else {})

    metadata = {"autotuner": _AUTOTUNER, "autotuner_version": optidyno.__version__}
    metadata |= {"timeunit": timeunit} if timeunit else {}
    opening = json.dumps({"schema_version": VERSION, "metadata": metadata})[:-1]
    results = ",\n".join(json.dumps(entry(each)) for each in trials)
    return f'{opening}, "results": [\n{results}\n]}}\n'
