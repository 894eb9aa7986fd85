"""optidyno against its peers: the charts, the targets, and where it is behind."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from optidyno.harness import units
from optidyno.harness.compare.measures import Measure
from optidyno.harness.compare.store import Comparison, remarks
from optidyno.harness.report import charts
from optidyno.harness.report.cards import Card, Table, Topic, by_contender, by_measure, direction
from optidyno.harness.report.charts import Mark
from optidyno.harness.report.sources import Evidence

_MOST_BAR_CHARTS, _MOST_DOTS = 6, 14


class Lead(NamedTuple):
    """Our figure beside the best peer's."""

    workload: Comparison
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
        if not self.workload.is_of_speed or min(self.ours, self.theirs) <= 0:
            return None
        return self.workload.gain(self.measure.key, self.ours, self.theirs)


def leads(workloads: Sequence[Comparison]) -> Iterator[Lead]:
    """For those that both we and a peer finished."""
    for each in workloads:
        if (ours := each.ours) and (theirs := each.best_peer):
            key = each.measures[0].key
            if key != "least_covered":  # an interval that covers too often is no better
                yield Lead(each, theirs.name, ours.figures[key], theirs.figures[key])


def beside_the_best_peer(found: Iterable[Lead]) -> Table:
    """A row for each."""
    rows = [
        [
            f"{each.workload.name}: {each.measure.heading}",
            each.measure.write(each.ours),
            f"{each.peer}: {each.measure.write(each.theirs)}",
            units.times(each.speed) if each.speed else "",
        ]
        for each in found
    ]
    return Table(["Work", "optidyno", "The best peer", "Speed"], rows)


def topic(evidence: Evidence, system: str) -> Topic:
    """One system's."""
    workloads, groups = evidence.of(system), defaultdict(list)
    for each in workloads:
        if each.measures:
            groups[each.machine, each.measures[0]].append(each)
    cards = [card for (_, measure), group in groups.items() for card in _cards(group, measure)]
    if behind := [each for each in leads(workloads) if not each.is_level]:
        cards.append(Card("Where a peer is ahead", "", beside_the_best_peer(behind)))
    if table := targets(workloads):
        cards.append(Card("Targets", "Each as the bench judged it", table))
    note = "" if cards else f"Not measured: `optidyno bench {system} --json FILE` measures it."
    if rows := [[f"{label} {names}", reason] for label, names, reason in remarks(workloads)]:
        cards.append(Card("What is absent, or went wrong", "", Table(["", "Why"], rows)))
    return Topic("Backends against peers", cards, note)


def _values(workload: Comparison, key: str) -> dict[Mark, float]:
    return {Mark(each.name, each.is_peer): each.figures[key] for each in workload.having(key)}


def _cards(group: Sequence[Comparison], measure: Measure) -> Iterator[Card]:
    machine, key = group[0].machine, measure.key
    rows = {each.name: _values(each, key) for each in group}
    marks = {mark for row in rows.values() for mark in row}
    has_peer = any(each.is_peer for each in marks)
    if (len(group) > (_MOST_BAR_CHARTS if has_peer else 1) and len(marks) <= _MOST_DOTS) or len(
        marks
    ) == 1:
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


def targets(workloads: Sequence[Comparison]) -> Table | None:
    """Each with its verdict, if there are any."""
    rows = [
        [each.name, n.goal, units.plain(n.measured or 0), "met" if n.is_met else "missed"]
        for each in workloads
        for n in each.targets
    ]
    return Table(["Work", "Target", "Measured", "Verdict"], rows) if rows else None
