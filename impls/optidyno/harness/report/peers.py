"""Backends against peers."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from optidyno.harness import units
from optidyno.harness.bench.measures import Measure
from optidyno.harness.bench.stored import Workload, absences
from optidyno.harness.report import charts
from optidyno.harness.report.cards import Card, Table, Topic, by_contender, by_measure, direction
from optidyno.harness.report.charts import Mark
from optidyno.harness.report.sources import Evidence

_MOST_BAR_CHARTS = 6


class Lead(NamedTuple):
    """Of our best backend over the best peer."""

    workload: Workload
    peer: str
    ours: float
    theirs: float

    @property
    def measure(self) -> Measure:
        return self.workload.measures[0]

    @property
    def is_level(self) -> bool:
        """Or ahead."""
        return (
            self.ours >= self.theirs if self.measure.higher_is_better else self.ours <= self.theirs
        )

    @property
    def speed(self) -> float | None:
        if "second" not in self.measure.key or min(self.ours, self.theirs) <= 0:
            return None
        return self.ours / self.theirs if self.measure.higher_is_better else self.theirs / self.ours


def leads(workloads: Sequence[Workload]) -> Iterator[Lead]:
    for each in workloads:
        ours, theirs = each.best(is_peer=False), each.best(is_peer=True)
        if ours and theirs:
            key = each.measures[0].key
            yield Lead(each, theirs.name, ours.figures[key], theirs.figures[key])


def topic(evidence: Evidence, system: str) -> Topic:
    workloads, groups = evidence.of(system), defaultdict(list)
    for each in workloads:
        if each.measures:
            groups[each.machine, each.measures[0]].append(each)
    cards = [card for (_, measure), group in groups.items() for card in _cards(group, measure)]
    if table := targets(workloads):
        cards.append(Card("Targets", "Each as the bench judged it", table))
    note = "" if cards else f"Not measured: `optidyno bench {system} --json FILE` measures it."
    if rows := [[f"{label} {names}", reason] for label, names, reason in absences(workloads)]:
        cards.append(Card("What is absent", "", Table(["", "Why"], rows)))
    return Topic("Backends against peers", cards, note)


def _values(workload: Workload, key: str) -> dict[Mark, float]:
    return {Mark(each.name, each.is_peer): each.figures[key] for each in workload.having(key)}


def _cards(group: Sequence[Workload], measure: Measure) -> Iterator[Card]:
    machine, key = group[0].machine, measure.key
    rows = {each.name: _values(each, key) for each in group}
    marks = {mark for row in rows.values() for mark in row}
    has_peer = any(each.is_peer for each in marks)
    if len(group) > (_MOST_BAR_CHARTS if has_peer else 1) or len(marks) == 1:
        if len(marks) == 1:
            values = {Mark(name, n.is_peer): row[n] for name, row in rows.items() for n in row}
            chart = charts.bars(values, measure.write)
        else:
            chart = charts.dots(rows, measure.write)
        yield Card(direction(measure), machine, by_contender(group, measure), chart)
        return
    for each in group:
        sign = -1 if measure.higher_is_better else 1
        values = dict(sorted(rows[each.name].items(), key=lambda pair: sign * pair[1]))
        chart = charts.bars(values, measure.write, next((n for n in values if not n.is_peer), None))
        yield Card(each.name, f"{direction(measure)}. {machine}", by_measure(each), chart)


def targets(workloads: Sequence[Workload]) -> Table | None:
    rows = [
        [each.name, n.goal, units.plain(n.measured), "met" if n.is_met else "missed"]
        for each in workloads
        for n in each.targets
    ]
    return Table(["Work", "Target", "Measured", "Verdict"], rows) if rows else None
