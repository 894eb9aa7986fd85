"""Reads what `optidyno bench --json` writes, into one shape for all the systems."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from optidyno.core.errors import InvalidInput
from optidyno.harness import shapes
from optidyno.harness.bench.findings import Target
from optidyno.harness.bench.measures import MEASURES, Measure
from optidyno.harness.units import ABSENT

FORMAT, FORMAT_VERSION = "optidyno-bench", 1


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

    def written(self, measure: Measure) -> str:
        if measure.key not in self.figures:
            return ABSENT
        ends = "–".join(map(measure.write, self.intervals.get(measure.key, ())))
        return measure.write(self.figures[measure.key]) + (f" ({ends})" if ends else "")


@dataclass(frozen=True)
class Workload:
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

    def having(self, key: str) -> list[Score]:
        return [each for each in self.scores if key in each.figures]

    def best(self, *, is_peer: bool) -> Score | None:
        """By the workload's first measure."""
        if (first := next(iter(self.measures), None)) is None:
            return None
        pick = max if first.higher_is_better else min
        side = (each for each in self.having(first.key) if each.is_peer == is_peer)
        return pick(side, key=lambda each: each.figures[first.key], default=None)


def absences(found: Sequence[Workload]) -> list[tuple[str, str, str]]:
    """What happened, such as "Skipped"; to whom; and why."""
    affected: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for workload in found:
        labels = {"skipped": "Skipped", "failed": "FAILED"}
        labels[f"why_no_{workload.device}_energy"] = "No energy for"
        place = " (GPU)" if workload.device == "gpu" else ""
        for score in workload.scores:
            for key in labels.keys() & score.reasons.keys():
                affected[labels[key], score.reasons[key]][score.name + place] = None
    return [(label, ", ".join(names), reason) for (label, reason), names in affected.items()]


def workloads(document: dict[str, Any]) -> list[Workload]:
    if (version := document.get("version")) != FORMAT_VERSION:
        raise InvalidInput(f"it has format version {version!r:.20}; upgrade optidyno to read it")
    machine = shapes.hardware(document.get("machine"))
    return [
        _workload(system, machine, each)
        for system, records in shapes.mapping(document.get("systems"), "systems").items()
        if system in MEASURES
        for each in shapes.mappings(records, system)
    ]


def _workload(system: str, machine: str, record: dict[str, Any]) -> Workload:
    rows = shapes.mappings(record.get("rows"), "rows")
    names = [shapes.text(each.get("contender"), "contender") for each in rows]
    targets = [
        Target(shapes.text(each.get("goal"), "goal"), measured, each.get("is_met") is True)
        for each in shapes.mappings(record.get("targets", []), "targets")
        if (measured := shapes.number(each.get("measured"))) is not None
    ]
    scores = [
        _score(name, row, names.count(name) > 1) for name, row in zip(names, rows, strict=True)
    ]
    return Workload(system, machine, shapes.text(record.get("name"), "name"), scores, targets)


def _score(name: str, row: dict[str, Any], has_namesake: bool) -> Score:
    texts = {key: shapes.text(each, key) for key, each in row.items() if isinstance(each, str)}
    figures = {key: n for key, each in row.items() if (n := shapes.number(each)) is not None}
    intervals = {}
    if len(ratio := shapes.numbers(row.get("regret_ratio"))) == 3:
        figures["regret_ratio"], intervals["regret_ratio"] = ratio[0], (ratio[1], ratio[2])
    setup = texts.get("setup", "")
    return Score(
        f"{name} {setup}".strip() if has_namesake else name,
        row.get("is_peer") is True,
        figures,
        _runs(row),
        intervals,
        {key: each for key, each in texts.items() if key.startswith(("skipped", "failed", "why"))},
        "" if has_namesake else setup,
    )


def _runs(row: dict[str, Any]) -> dict[str, list[float]]:
    """They are kept as a list for each figure, as an object for each run, or as DE's errors."""
    runs = row.get("runs")
    columns: dict[str, Any] = {"error": row.get("errors")}
    if isinstance(runs, dict):
        columns = runs
    elif isinstance(runs, list):
        columns = defaultdict(list)
        for run in runs:
            for key, value in shapes.mapping(run, "a run").items():
                columns[key].append(value)
    return {key: found for key, each in columns.items() if (found := shapes.numbers(each))}
