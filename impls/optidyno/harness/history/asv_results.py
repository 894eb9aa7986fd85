"""Reads asv's results folder, without asv."""

import heapq
import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self, TypeVar

import msgspec

from optidyno.core.backend import SYSTEMS
from optidyno.core.errors import InvalidInput
from optidyno.harness import commits, units
from optidyno.harness.gate.statistics.rules import Rule
from optidyno.harness.history import versions
from optidyno.harness.machine import hardware

LISTING = "benchmarks.json"
_ASV_VERSION = 2
_HARDWARE = {"machine", "os", "arch", "cpu", "num_cpu", "ram", "gpu"}
_UNTELLING = re.compile(r"\d+|True|False|None")  # without the parameter's name
_Schema = TypeVar("_Schema")


class _Listed(msgspec.Struct):
    unit: str
    version: str | None = None
    code: str | None = None
    pretty_name: str | None = None
    param_names: list[str] | None = None
    higher_is_better: Any = None
    shares_process: Any = None
    measure: Any = None


class _ResultFile(msgspec.Struct):
    commit_hash: Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{7,64}\Z")]
    date: Annotated[float, msgspec.Meta(ge=0, lt=1e14)]  # milliseconds since 1970
    params: dict[str, Any]
    results: dict[str, list[Any]]
    result_columns: list[str] | None = None
    env_vars: dict[str, Any] = {}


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
    system: str
    """Which of optidyno's it measures, or else ""."""
    code: str
    higher_is_better: bool

    def had_version(self, version: object) -> bool:
        """Whether a result with that version measured the same work."""
        if version in (None, self.version):
            return True
        is_hash = self.version == versions.hash_of(self.code)
        return (
            is_hash and isinstance(version, str) and version in versions.before_comments(self.code)
        )

    def write(self, value: float) -> str:
        if self.unit == "bytes" and abs(value) < 10 * 2**20:
            return units.with_prefix(value, "B")
        if self.unit == "bytes":
            return units.mebibytes(value)
        if re.fullmatch(r"seconds(/\w+)?", self.unit):
            return units.with_prefix(value, "s")
        return units.with_prefix(value, "J") if "joules" in self.unit else units.plain(value)


class Commit(NamedTuple):
    """Commits sort oldest first."""

    position: int
    date: datetime
    hash: str
    subject: str

    @property
    def name(self) -> str:
        return self.hash[:7]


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
        texts = (f"{name}={each}" if _UNTELLING.fullmatch(each) else each for name, each in pairs)
        return ", ".join(texts) or "all"


class Run(NamedTuple):
    """One of the `result_files`: a commit's values on one machine, in one environment."""

    commit: str
    date: datetime
    machine: str
    description: dict[str, Any]
    environment: dict[str, str]
    values: list[tuple[Benchmark, tuple[str, ...], float, list[float]]]
    outdated: int


def read_run(listing: dict[str, Benchmark], document: dict[str, Any]) -> Run:
    """Checks one of the `result_files`, and keeps the values of the benchmarks as they now are."""
    _check_version(document)
    stored = _checked(document, _ResultFile, "its content")
    machine = units.short_line(_checked(stored.params.get("machine"), str, "machine"))
    values, outdated = [], 0
    for name, cells in stored.results.items():
        row = dict(zip(stored.result_columns or (), cells, strict=False))
        if (benchmark := listing.get(name)) and benchmark.had_version(row.get("version")):
            found = _values(_checked(row, _Row, name))
            # Our own are all positive, and the report divides by them.
            values += [(benchmark, *each) for each in found if each[1] > 0 or not benchmark.system]
        else:
            outdated += 1
    settings = {name: stored.params[name] for name in stored.params.keys() - _HARDWARE}
    environment = {name: str(each) for name, each in (settings | stored.env_vars).items()}
    date = datetime.fromtimestamp(stored.date / 1000, UTC)
    return Run(stored.commit_hash, date, machine, stored.params, environment, values, outdated)


@dataclass
class History:
    """All that some results folders hold."""

    readings: list[Reading] = field(default_factory=list)
    """Skipped and failed benchmarks have none."""
    outdated: int = 0
    """How many were left out, since their benchmark's work has changed."""
    hardware: dict[str, str] = field(default_factory=dict)
    """By machine."""
    processors: dict[tuple[str, Commit], str] = field(default_factory=dict)
    """By machine and commit. A rented GPU keeps its name while its host changes."""
    repository: Path = Path()
    """Where git is asked about the commits."""

    @classmethod
    def of(cls, runs: Sequence[Run], repositories: Sequence[Path]) -> Self:
        """The commits are looked up in whichever of `repositories` has the most of them."""
        dates = {each.commit: each.date for each in runs}
        known = {each: _ancestors_first(each, list(dates)) for each in repositories}
        history = cls(repository=max(known, key=lambda each: len(known[each])))
        placed, names = _in_order(dates, known[history.repository]), _machine_names(runs)
        for run, machine in zip(runs, names, strict=True):
            commit = placed[run.commit]
            history.outdated += run.outdated
            history.hardware[machine] = hardware(run.description)
            history.processors[machine, commit] = hardware(run.description, ("cpu",))
            for benchmark, parameters, value, kept in run.values:
                history.readings.append(
                    Reading(benchmark, parameters, machine, commit, value, kept)
                )
        return history

    def series(self, system: str) -> dict[tuple[str, Benchmark], list[Reading]]:
        """By machine and benchmark, oldest first. Another project's have "" as their system."""
        found: dict[tuple[str, Benchmark], dict[Any, Reading]] = defaultdict(dict)
        for each in sorted(self.readings, key=lambda each: each.commit):
            if each.benchmark.system == system:  # a commit that is stored twice counts once
                found[each.machine, each.benchmark][each.commit, each.parameters] = each
        return {key: list(found[key].values()) for key in sorted(found)}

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
        # Any project may have a file named de.py, but only our suite sets these attributes.
        system = re.split("[._]", own)[0]
        if system not in SYSTEMS or None in (entry.measure, entry.shares_process):
            system = ""
        is_higher = entry.higher_is_better
        if not isinstance(is_higher, bool):
            is_higher = Rule.of(unit, {}, 0).higher_is_better
        version, code = entry.version or "", entry.code or ""
        found[name] = Benchmark(own, title, unit, version, parameters, system, code, is_higher)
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


def _ancestors_first(repository: Path, hashes: list[str]) -> dict[str, str]:
    try:
        return commits.subjects(repository, hashes)
    except InvalidInput:  # the results may have travelled without their repository
        return {}


def _in_order(dates: dict[str, datetime], subjects: dict[str, str]) -> dict[str, Commit]:
    """Git's order comes before the dates, since a rebase gives many commits the same second."""
    strays = sorted(dates.keys() - subjects.keys(), key=lambda each: (dates[each], each))
    order = heapq.merge(subjects, strays, key=dates.__getitem__)
    return {
        each: Commit(position, dates[each], each, units.short_line(subjects.get(each, "")))
        for position, each in enumerate(order)
    }


def _machine_names(runs: Sequence[Run]) -> Iterator[str]:
    """Where a machine has several environments, each is named by what sets it apart."""
    settings = defaultdict(list)
    for run in runs:
        settings[run.machine].append(set(run.environment.items()))
    shared = {machine: set.intersection(*each) for machine, each in settings.items()}
    for run in runs:
        own = sorted(run.environment.items() - shared[run.machine])
        yield units.short_line(", ".join([run.machine, *map(" ".join, own)]))


def _values(row: _Row) -> Iterator[tuple[tuple[str, ...], float, list[float]]]:
    axes = [[units.short_line(each).strip("'") for each in axis] for axis in row.params or ()]
    samples = itertools.chain(row.samples or (), itertools.repeat(None))
    cells = zip(itertools.product(*axes), row.result or (), samples, strict=False)
    for parameters, result, kept in cells:
        if (
            value := units.measured(int(result) if isinstance(result, bool) else result)
        ) is not None:
            numbers = map(units.measured, kept if isinstance(kept, list) else ())
            yield parameters, value, [each for each in numbers if each is not None]
