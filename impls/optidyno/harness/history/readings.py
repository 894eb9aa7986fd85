"""A history of results, whichever kind of file they were read from."""

import heapq
import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

from optidyno.core.errors import InvalidInput
from optidyno.harness import commits, units
from optidyno.harness.history import versions
from optidyno.harness.machine import hardware

_UNTELLING = re.compile(r"\d+|True|False|None")  # without the parameter's name


class Benchmark(NamedTuple):
    """As an entry of asv's benchmarks.json describes it."""

    name: str
    title: str
    unit: str
    version: str = ""
    parameter_names: tuple[str, ...] = ()
    system: str = ""
    """Which of optidyno's it measures, or else ""."""
    code: str = ""
    higher_is_better: bool = False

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
    """A commit's values on one machine, in one environment."""

    commit: str
    date: datetime
    machine: str
    description: dict[str, Any]
    environment: dict[str, str]
    values: list[tuple[Benchmark, tuple[str, ...], float, list[float]]]
    outdated: int = 0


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
        return {key: each for key, each in self._series.items() if key[1].system == system}

    @cached_property
    def _series(self) -> dict[tuple[str, Benchmark], list[Reading]]:
        found: dict[tuple[str, Benchmark], dict[Any, Reading]] = defaultdict(dict)
        for each in sorted(self.readings, key=lambda each: each.commit.position):
            # A commit that is stored twice counts once.
            found[each.machine, each.benchmark][each.commit.position, each.parameters] = each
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
