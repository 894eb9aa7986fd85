"""The report's charts of each benchmark from commit to commit, for each machine."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from optidyno.harness import units
from optidyno.harness.history.asv_results import History, Reading
from optidyno.harness.report import charts
from optidyno.harness.report.cards import Card, Table, Topic, pivot
from optidyno.harness.report.charts import Axis, Mark

_NOTE = (
    "Each line is over its first value, and names its latest. Less is better. Times also move with "
    "the machine's other load: `optidyno gate BASE HEAD` tells a change from that."
)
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
        moving = [each for each in machines[machine] if _moves(each)]
        cards = [
            _trend(each) for each in sorted(moving, key=lambda n: "time" not in n[0].benchmark.name)
        ]
        if level := [each for each in machines[machine] if not _moves(each)]:
            cards.append(_level(level))
        note = (_NOTE + _change_of_processor(history, machines[machine])) * bool(moving)
        yield Topic(f"History on {machine}", cards, note, machine != ranked[0])


def _change_of_processor(history: History, series: Sequence[Sequence[Reading]]) -> str:
    names = defaultdict(list)
    for machine, commit in sorted({(n.machine, n.commit) for each in series for n in each}):
        names[history.processors[machine, commit]].append(commit.name)
    if len(names) == 1:
        return ""
    listed = "; ".join(f"{processor} ({', '.join(each)})" for processor, each in names.items())
    return f" The CPU differs between these commits, which moves times and energy too: {listed}."


def _by_label(readings: Sequence[Reading]) -> dict[str, list[Reading]]:
    lines = defaultdict(list)
    for each in readings:
        lines[each.label].append(each)
    return lines


def _moves(readings: Sequence[Reading]) -> bool:
    return any(
        each.value != line[0].value for line in _by_label(readings).values() for each in line
    )


def _trend(readings: Sequence[Reading]) -> Card:
    benchmark = readings[0].benchmark
    places = {commit: n for n, commit in enumerate(dict.fromkeys(n.commit for n in readings))}
    lines = {
        Mark(f"{label}: {benchmark.write(line[-1].value)}"): [
            (places[each.commit], each.value / line[0].value) for each in line
        ]
        for label, line in _by_label(readings).items()
    }
    across = Axis("", str, {n: commit.name for commit, n in places.items()}, is_log=False)
    chart = charts.plot(lines, across, Axis("", units.times, takes_in=_NOISE))
    table = pivot("Commit", ((n.commit.name, n.label, benchmark.write(n.value)) for n in readings))
    return Card(benchmark.title, benchmark.unit, table, chart)


def _level(benchmarks: Sequence[Sequence[Reading]]) -> Card:
    rows = []
    for line in (line for readings in benchmarks for line in _by_label(readings).values()):
        (benchmark, *_), span = line[0], dict.fromkeys(n.commit.name for n in (line[0], line[-1]))
        value = benchmark.write(line[0].value)
        rows.append([benchmark.title, line[0].label, value, benchmark.unit, " to ".join(span)])
    table = Table(["Benchmark", "Case", "Value", "Of", "Commits"], rows)
    return Card("Unchanged, or measured once", "Less is better", table)


def commits(history: History) -> Topic:
    """The table of the commits that have results."""
    machines = defaultdict(set)
    for each in history.readings:
        machines[each.commit].add(each.machine)
    rows = [
        [commit.name, commit.subject, f"{commit.date:%Y-%m-%d %H:%M}", ", ".join(sorted(names))]
        for commit, names in sorted(machines.items(), reverse=True)
    ]
    table = Table(["Commit", "Message", "Date, UTC", "Machines"], rows)
    note = f"{history.outdated:,} results are left out, since their benchmarks have changed."
    return Topic("Those with stored results", [Card("", "", table)], note * bool(history.outdated))
