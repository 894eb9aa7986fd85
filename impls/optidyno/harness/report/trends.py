"""History by commit and machine."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from optidyno.harness import units
from optidyno.harness.report import charts
from optidyno.harness.report.asv_results import History, Reading
from optidyno.harness.report.cards import Card, Table, Topic, pivot
from optidyno.harness.report.charts import Axis, Mark

_NOISE = (0.75, 1.33)
"""Always on the axis, so that a few percent does not look like a cliff."""


def topics(history: History, system: str) -> Iterator[Topic]:
    """One for each machine. The one with the most readings is open."""
    machines: dict[str, list[list[Reading]]] = defaultdict(list)
    for (machine, _), readings in history.series(system).items():
        machines[machine].append(readings)
    if not machines:
        yield Topic("History", [], "None is stored: `optidyno record` measures commits.")
    ranked = sorted(machines, key=lambda name: -sum(map(len, machines[name])))
    for machine in ranked:
        several = [each for each in machines[machine] if each[0].commit != each[-1].commit]
        cards = [_trend(each) for each in several]
        if once := [n for each in machines[machine] if each not in several for n in each]:
            cards.append(_single(once))
        note = "Each line is over its first value, and names its latest. Less is better."
        yield Topic(f"History on {machine}", cards, note * bool(several), machine != ranked[0])


def _trend(readings: Sequence[Reading]) -> Card:
    benchmark = readings[0].benchmark
    places = {commit: n for n, commit in enumerate(dict.fromkeys(n.commit for n in readings))}
    by_label = defaultdict(list)
    for each in readings:
        by_label[each.label].append(each)
    lines = {
        Mark(f"{label}: {benchmark.write(line[-1].value)}"): [
            (places[each.commit], each.value / line[0].value) for each in line
        ]
        for label, line in by_label.items()
    }
    across = Axis("", str, {n: commit.name for commit, n in places.items()}, is_log=False)
    chart = charts.plot(lines, across, Axis("", units.times, takes_in=_NOISE))
    table = pivot("Commit", ((n.commit.name, n.label, benchmark.write(n.value)) for n in readings))
    return Card(benchmark.title, benchmark.unit, table, chart)


def _single(readings: Sequence[Reading]) -> Card:
    rows = [
        [n.benchmark.title, n.label, n.benchmark.write(n.value), n.benchmark.unit, n.commit.name]
        for n in readings
    ]
    table = Table(["Benchmark", "Case", "Value", "Of", "Commit"], rows)
    return Card("Measured at one commit", "Less is better", table)


def commits(history: History) -> Topic:
    machines = defaultdict(set)
    for each in history.readings:
        machines[each.commit].add(each.machine)
    rows = [
        [commit.name, commit.subject, f"{commit.date:%Y-%m-%d %H:%M}", ", ".join(sorted(names))]
        for commit, names in sorted(machines.items(), reverse=True)
    ]
    table = Table(["Commit", "Message", "Date, UTC", "Machines"], rows)
    note = f"{history.outdated:,} results are left out, since their benchmarks have changed."
    return Topic("Commits", [Card("", "", table)], note * bool(history.outdated))
