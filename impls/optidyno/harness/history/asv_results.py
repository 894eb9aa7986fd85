"""Reads asv's results folder, without asv."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from optidyno.core.backend import SYSTEMS
from optidyno.core.errors import InvalidInput
from optidyno.harness import commits, shapes, units

LISTING = "benchmarks.json"
_ASV_VERSION, _LAST_MILLISECOND = 2, 1e14


class Benchmark(NamedTuple):
    name: str
    title: str
    unit: str
    version: str
    parameter_names: tuple[str, ...]

    @property
    def system(self) -> str:
        return re.split("[._]", self.name)[0]

    def write(self, value: float) -> str:
        if self.unit == "bytes":
            return units.mebibytes(value)
        if re.fullmatch(r"seconds(/\w+)?", self.unit):
            return units.with_prefix(value, "s")
        return units.with_prefix(value, "J") if "joules" in self.unit else units.plain(value)


class Commit(NamedTuple):
    date: datetime
    name: str
    subject: str


class Reading(NamedTuple):
    benchmark: Benchmark
    parameters: tuple[str, ...]
    machine: str
    commit: Commit
    value: float
    samples: list[float]

    @property
    def label(self) -> str:
        names = itertools.chain(self.benchmark.parameter_names, itertools.repeat(""))
        pairs = zip(names, self.parameters, strict=False)
        return ", ".join(f"{n}={each}" if each.isdecimal() else each for n, each in pairs) or "all"


@dataclass
class History:
    readings: list[Reading] = field(default_factory=list)
    """Skipped and failed benchmarks have none."""
    outdated: int = 0
    """How many were left out, since their benchmark's work has changed."""
    hardware: dict[str, str] = field(default_factory=dict)
    """By machine."""
    processors: dict[tuple[str, Commit], str] = field(default_factory=dict)
    """By machine and commit. A rented GPU keeps its name while its host changes."""

    def add(self, listing: dict[str, Benchmark], document: dict[str, Any], folder: Path) -> None:
        _check_version(document)
        description = shapes.mapping(document.get("params"), "params")
        machine = shapes.text(description.get("machine"), "machine")
        self.hardware[machine] = shapes.hardware(description)
        commit = _commit(document, folder)
        self.processors[machine, commit] = shapes.hardware(description, ("cpu",))
        columns = [shapes.text(n, "a column") for n in _part(document, "result_columns")]
        for name, cells in shapes.mapping(document.get("results"), "results").items():
            row = dict(zip(columns, shapes.sequence(cells, name), strict=False))
            benchmark = listing.get(name)
            if benchmark is None or row.get("version") not in (None, benchmark.version):
                self.outdated += 1
            elif benchmark.system in SYSTEMS:
                for parameters, value, samples in _values(row):
                    reading = Reading(benchmark, parameters, machine, commit, value, samples)
                    self.readings.append(reading)

    def series(self, system: str) -> dict[tuple[str, Benchmark], list[Reading]]:
        """By machine and benchmark, oldest first."""
        found = defaultdict(list)
        for each in sorted(self.readings, key=lambda each: each.commit):
            if each.benchmark.system == system:
                found[each.machine, each.benchmark].append(each)
        return dict(sorted(found.items()))

    def latest(self, system: str) -> Iterator[list[Reading]]:
        """For each machine and benchmark, the newest commit's."""
        for readings in self.series(system).values():
            yield [each for each in readings if each.commit == readings[-1].commit]

    def latest_of(self, name: str) -> list[list[Reading]]:
        """For each machine, with the most recent last."""
        found = (n for n in self.latest(name.partition(".")[0]) if n[0].benchmark.name == name)
        return sorted(found, key=lambda readings: readings[0].commit)

    def origin(self, reading: Reading) -> str:
        return f"{self.hardware[reading.machine]}, at {reading.commit.name}"


def result_files(folder: Path) -> list[Path]:
    return sorted(each for each in folder.glob("*/*.json") if each.name != "machine.json")


def benchmarks(document: dict[str, Any]) -> dict[str, Benchmark]:
    _check_version(document)
    found = {}
    for name in document.keys() - {"version"}:
        fields = shapes.mapping(document[name], name)
        texts = name, fields.get("pretty_name") or name, fields.get("unit"), fields.get("version")
        own, title, unit, version = (shapes.text(each, f"each field of {name}") for each in texts)
        names = tuple(shapes.text(each, "a parameter") for each in _part(fields, "param_names"))
        found[name] = Benchmark(own, title, unit, version, names)
    return found


def _check_version(document: dict[str, Any]) -> None:
    if document.get("version") != _ASV_VERSION:
        raise InvalidInput(f"it is not in version {_ASV_VERSION} of asv's format; run `asv update`")


def _part(document: dict[str, Any], key: str) -> list[Any]:
    return shapes.sequence(document.get(key) or [], key)


def _commit(document: dict[str, Any], folder: Path) -> Commit:
    name, date = document.get("commit_hash"), shapes.number(document.get("date"))
    if not (isinstance(name, str) and re.fullmatch("[0-9a-f]{7,64}", name)):
        raise InvalidInput("commit_hash must be a commit's hash")
    if date is None or not 0 <= date < _LAST_MILLISECOND:
        raise InvalidInput("date must be milliseconds since 1970")
    try:
        subject = shapes.text(commits.subject(folder, name), "a subject")
    except InvalidInput:  # the results may have travelled without their repository
        subject = ""
    return Commit(datetime.fromtimestamp(date / 1000, UTC), name[:7], subject)


def _values(row: dict[str, Any]) -> Iterator[tuple[tuple[str, ...], float, list[float]]]:
    axes = [
        [shapes.text(each, "a parameter").strip("'") for each in shapes.sequence(axis, "params")]
        for axis in _part(row, "params")
    ]
    samples = itertools.chain(_part(row, "samples"), itertools.repeat(None))
    cells = zip(itertools.product(*axes), _part(row, "result"), samples, strict=False)
    for parameters, result, kept in cells:
        if (value := shapes.number(result)) is not None and value > 0:
            yield parameters, value, shapes.numbers(kept)
