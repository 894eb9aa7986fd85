"""Reads asv's results folder, without asv."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, NamedTuple, TypeVar

import msgspec

from optidyno.core.backend import SYSTEMS
from optidyno.core.errors import InvalidInput
from optidyno.harness import commits, units
from optidyno.harness.machine import hardware

LISTING = "benchmarks.json"
_ASV_VERSION = 2
_Schema = TypeVar("_Schema")


class _Listed(msgspec.Struct):
    unit: str
    version: str
    pretty_name: str | None = None
    param_names: list[str] | None = None


class _ResultFile(msgspec.Struct):
    commit_hash: Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{7,64}\Z")]
    date: Annotated[float, msgspec.Meta(ge=0, lt=1e14)]  # milliseconds since 1970
    params: dict[str, Any]
    results: dict[str, list[Any]]
    result_columns: list[str] | None = None


class _Row(msgspec.Struct):
    params: list[list[str]] | None = None
    result: list[Any] | None = None
    samples: list[Any] | None = None


class Benchmark(NamedTuple):
    """An entry of benchmarks.json."""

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
    """Commits sort by date. `name` is the short hash."""

    date: datetime
    name: str
    subject: str


class Reading(NamedTuple):
    """One benchmark's value at one combination of parameters, machine and commit."""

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
    """All that a results folder holds."""

    readings: list[Reading] = field(default_factory=list)
    """Skipped and failed benchmarks have none."""
    outdated: int = 0
    """How many were left out, since their benchmark's work has changed."""
    hardware: dict[str, str] = field(default_factory=dict)
    """By machine."""
    processors: dict[tuple[str, Commit], str] = field(default_factory=dict)
    """By machine and commit. A rented GPU keeps its name while its host changes."""

    def add(self, listing: dict[str, Benchmark], document: dict[str, Any], folder: Path) -> None:
        """Takes in one of the `result_files` of `folder`."""
        _check_version(document)
        stored = _checked(document, _ResultFile, "its content")
        machine = units.short_line(_checked(stored.params.get("machine"), str, "machine"))
        commit = _commit(stored, folder)
        self.hardware[machine] = hardware(stored.params)
        self.processors[machine, commit] = hardware(stored.params, ("cpu",))
        for name, cells in stored.results.items():
            row = dict(zip(stored.result_columns or (), cells, strict=False))
            benchmark = listing.get(name)
            if benchmark is None or row.get("version") not in (None, benchmark.version):
                self.outdated += 1
            elif benchmark.system in SYSTEMS:
                for parameters, value, samples in _values(_checked(row, _Row, name)):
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
    """One for each machine and commit."""
    return sorted(each for each in folder.glob("*/*.json") if each.name != "machine.json")


def benchmarks(document: dict[str, Any]) -> dict[str, Benchmark]:
    """The entries of benchmarks.json, by name."""
    _check_version(document)
    found = {}
    for name in document.keys() - {"version"}:
        entry = _checked(document[name], _Listed, name)
        own, title, unit = map(units.short_line, (name, entry.pretty_name or name, entry.unit))
        parameters = tuple(map(units.short_line, entry.param_names or ()))
        found[name] = Benchmark(own, title, unit, entry.version, parameters)
    return found


def _check_version(document: dict[str, Any]) -> None:
    if document.get("version") != _ASV_VERSION:
        raise InvalidInput(f"it is not in version {_ASV_VERSION} of asv's format; run `asv update`")


def _checked(value: Any, schema: type[_Schema], name: str) -> _Schema:
    """Python has parsed it already, since asv writes NaN, which msgspec's parser refuses."""
    try:
        return msgspec.convert(value, schema)
    except ValueError as error:
        message = f"{name:.80} is not as asv writes it: {error}"
        raise InvalidInput(units.short_line(message)) from None


def _commit(stored: _ResultFile, folder: Path) -> Commit:
    try:
        subject = units.short_line(commits.subject(folder, stored.commit_hash))
    except InvalidInput:  # the results may have travelled without their repository
        subject = ""
    return Commit(datetime.fromtimestamp(stored.date / 1000, UTC), stored.commit_hash[:7], subject)


def _values(row: _Row) -> Iterator[tuple[tuple[str, ...], float, list[float]]]:
    axes = [[units.short_line(each).strip("'") for each in axis] for axis in row.params or ()]
    samples = itertools.chain(row.samples or (), itertools.repeat(None))
    cells = zip(itertools.product(*axes), row.result or (), samples, strict=False)
    for parameters, result, kept in cells:
        if (value := units.measured(result)) is not None and value > 0:
            numbers = map(units.measured, kept if isinstance(kept, list) else ())
            yield parameters, value, [each for each in numbers if each is not None]
