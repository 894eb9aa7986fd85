"""The file that `optidyno bench --json` writes, and the shape that it is read into.

Programs read this file, so names and shapes stay as the first release wrote them, and keys are
only ever added. The fuller names that people see are made on reading.
"""

import os
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from optidyno.core.errors import InvalidInput
from optidyno.harness import commits, machine, units
from optidyno.harness.compare.measures import MEASURES, Measure, error_of

FORMAT, FORMAT_VERSION = "optidyno-bench", 1
RAND1BIN = ", rand1bin"
_VARIANTS = {"optuna": "GPSampler", "deap": "gp.compile"}

Schema = TypeVar("Schema")


class Target(msgspec.Struct):
    """One of our goals, as a run judged it."""

    goal: str
    measured: float | None
    is_met: bool


class Record(msgspec.Struct):
    """A workload, with a row for each contender."""

    name: str
    rows: list[dict[str, Any]]
    targets: list[Target] = []
    device: str | None = None
    dtype: str | None = None
    population: int | None = None
    dim: int | None = None
    generations: int | None = None
    max_evals: int | None = None
    max_seconds: float | None = None


class Document(msgspec.Struct, kw_only=True):
    """A whole file."""

    format: str = FORMAT
    version: int = FORMAT_VERSION
    date: str = ""
    commit: str | None = None
    command: str | None = None
    is_complete: bool = True
    machine: dict[str, Any]
    systems: dict[str, list[Record]]

    @staticmethod
    def begin(command: str) -> "Document":
        """An empty one, for a run that starts now on this machine."""
        date = datetime.now(UTC).isoformat(timespec="seconds")
        run: dict[str, Any] = {"date": date, "commit": _commit(), "command": command}
        return Document(**run, is_complete=False, machine=machine.describe(), systems={})

    def put(self, system: str, record: Record) -> None:
        """Add a record, or replace that of the same name."""
        others = [each for each in self.systems.get(system, []) if each.name != record.name]
        self.systems[system] = [*others, record]

    def encode(self) -> bytes:
        """As JSON, where a figure that is not finite is null."""
        return msgspec.json.format(msgspec.json.encode(self), indent=1) + b"\n"


def _commit() -> str | None:
    """Of optidyno, where it runs from a clone or OPTIDYNO_COMMIT names it."""
    if named := os.environ.get("OPTIDYNO_COMMIT"):
        return named
    with suppress(InvalidInput):
        folder = Path(__file__).parent
        commits.git(folder, "ls-files", "--error-unmatch", __file__)
        return commits.git(folder, "describe", "--always", "--dirty", "--exclude=*")
    return None


@dataclass(frozen=True)
class Score:
    """One contender's, on one workload."""

    name: str
    is_peer: bool
    figures: dict[str, float]
    runs: dict[str, list[float]] = field(default_factory=dict)
    """Each figure that was kept for every run."""
    intervals: dict[str, tuple[float, float]] = field(default_factory=dict)
    reasons: dict[str, str] = field(default_factory=dict)
    """Such as "skipped" and "failed"."""
    setup: str = ""
    notes: Sequence[str] = ()

    def written(self, measure: Measure) -> str:
        if measure.key not in self.figures:
            return units.ABSENT
        if (error := self.figures.get(error_of(measure.key))) is not None:
            return f"{measure.write(self.figures[measure.key])}±{measure.write(error)}"
        ends = "–".join(map(measure.write, self.intervals.get(measure.key, ())))
        return measure.write(self.figures[measure.key]) + (f" ({ends})" if ends else "")


@dataclass(frozen=True)
class Comparison:
    """The scores on one workload."""

    system: str
    machine: str
    name: str
    scores: list[Score]
    targets: list[Target] = field(default_factory=list)

    @property
    def measures(self) -> list[Measure]:
        return [each for each in MEASURES[self.system] if self.having(each.key)]

    @property
    def device(self) -> str:
        """The one whose energy counts."""
        return "gpu" if self.name.startswith("GPU") else "cpu"

    @property
    def is_of_speed(self) -> bool:
        return any("second" in each.key for each in self.measures[:1])

    def having(self, key: str) -> list[Score]:
        return [each for each in self.scores if key in each.figures]

    def gain(self, key: str, ours: float, theirs: float) -> float:
        """How many times better one figure is than another."""
        is_rate = any(n.key == key and n.higher_is_better for n in MEASURES[self.system])
        more, less = (ours, theirs) if is_rate else (theirs, ours)
        return more / less if less else float("nan")

    @property
    def ours(self) -> Score | None:
        """The default, which is listed first; or of backends that do the same work, the fastest."""
        ranked = self._ranked(is_peer=False)
        has_default = any(each.name == "optidyno" for each in ranked)
        if self.is_of_speed and self.system != "nemo" and not has_default:
            return next(iter(ranked), None)
        return next((each for each in self.scores if each in ranked), None)

    @property
    def best_peer(self) -> Score | None:
        return next(iter(self._ranked(is_peer=True)), None)

    def _ranked(self, *, is_peer: bool) -> list[Score]:
        """By the first measure. A quick answer counts only if it is mostly right."""
        if (first := next(iter(self.measures), None)) is None:
            return []
        side = (each for each in self.having(first.key) if each.is_peer == is_peer)
        right = (n for n in side if n.figures.get("right", n.figures.get("good", 1)) > 0.5)
        return sorted(right, key=lambda n: n.figures[first.key], reverse=first.higher_is_better)


def remarks(found: Sequence[Comparison]) -> list[tuple[str, str, str]]:
    """What happened, such as "Skipped"; to whom; and why."""
    affected: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for each in found:
        labels = {"skipped": "Skipped", "failed": "FAILED"}
        labels[f"why_no_{each.device}_energy"] = "No energy for"
        place = " (GPU)" if each.device == "gpu" else ""
        for score in each.scores:
            for key in labels.keys() & score.reasons.keys():
                affected[labels[key], score.reasons[key]][score.name + place] = None
            for note in score.notes:
                affected["Note on", f"{each.name}: {note}"][score.name] = None
    return [(label, ", ".join(names), reason) for (label, reason), names in affected.items()]


def converted(parsed: Any, schema: type[Schema]) -> Schema:
    """Parsed JSON in that shape, or an error that names the place where it differs."""
    try:
        return msgspec.convert(parsed, schema)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise InvalidInput(str(error)) from None


def read(parsed: dict[str, Any]) -> list[Comparison]:
    """From a parsed file."""
    if (version := parsed.get("version")) != FORMAT_VERSION:
        raise InvalidInput(f"it has format version {version!r:.20}; upgrade optidyno to read it")
    return comparisons(converted(parsed, Document))


def comparisons(document: Document) -> list[Comparison]:
    """Those of the systems that this version knows."""
    main, cpu = machine.hardware(document.machine), machine.hardware(document.machine, ("cpu",))
    return [
        comparison(system, cpu if each.device == "cpu" else main, each)
        for system, records in document.systems.items()
        if system in MEASURES
        for each in records
    ]


def comparison(system: str, hardware: str, record: Record) -> Comparison:
    """A record, with its text made safe to show, and only what was measured."""
    name = units.short_line(record.name) + RAND1BIN * bool(record.generations)
    targets = [
        Target(units.short_line(each.goal), measured, each.is_met)
        for each in record.targets
        if (measured := units.measured(each.measured)) is not None
    ]
    return Comparison(system, hardware, name, list(map(_score, record.rows)), targets)


def label(contender: str, setup: str) -> str:
    """The name that is shown. Where a library has several rows, it says which this is."""
    return f"{contender} {setup or _VARIANTS[contender]}" if contender in _VARIANTS else contender


def _numbers(values: Any) -> list[float]:
    found = map(units.measured, values if isinstance(values, list | tuple) else ())
    return [each for each in found if each is not None]


def _score(row: dict[str, Any]) -> Score:
    texts = {key: units.short_line(each) for key, each in row.items() if isinstance(each, str)}
    figures = {key: n for key, each in row.items() if (n := units.measured(each)) is not None}
    intervals = {}
    for key in ("regret_ratio", "baseline_ratio"):
        if len(ratio := _numbers(row.get(key))) == 3:
            figures[key], intervals[key] = ratio[0], (ratio[1], ratio[2])
    name, setup = units.short_line(converted(row.get("contender"), str)), texts.get("setup", "")
    return Score(
        label(name, setup),
        row.get("is_peer") is True,
        figures,
        _runs(row),
        intervals,
        {key: each for key, each in texts.items() if key.startswith(("skipped", "failed", "why"))},
        "" if name in _VARIANTS else setup,
        [units.short_line(each) for each in converted(row.get("notes", []), list[str])],
    )


def _runs(row: dict[str, Any]) -> dict[str, list[float]]:
    """A list for each figure, from any of the shapes that the systems keep their runs in."""
    runs = row.get("by_run", row.get("runs"))
    columns: dict[str, Any] = {"error": row.get("errors")}
    if isinstance(runs, dict):
        columns = runs
    elif isinstance(runs, list):
        columns = defaultdict(list)
        for run in converted(runs, list[dict[str, Any]]):
            for key, value in run.items():
                columns[key].append(value)
    return {key: found for key, each in columns.items() if (found := _numbers(each))}
