"""The report's charts of each benchmark from commit to commit, and its change points."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from optidyno.harness import units
from optidyno.harness.history import changes
from optidyno.harness.history.changes import Change
from optidyno.harness.history.readings import History, Reading
from optidyno.harness.report import charts
from optidyno.harness.report.cards import Card, Table, Topic, pivot
from optidyno.harness.report.charts import Axis, Mark, Ring

_NOTE = (
    "Several lines in one chart are each over their first value, and name their latest. A ring "
    "marks a change point. Times also move with the machine's other load: "
    "`optidyno gate BASE HEAD` tells a change from that."
)
_CHANGES_NOTE = (
    "Each is a lasting step that noise would seldom give, at the likeliest commit. Where there is "
    "a range A..B, `optidyno gate A B --bisect` settles which commit it was."
)
_NOISE = (0.75, 1.33)
"""Always on the axis, so that a few percent does not look like a cliff."""
_MOST_LINES, _MOST_CHARTS = 8, 120

Line = Sequence[Reading]
Changes = Mapping[tuple[str, str, tuple[str, ...]], Sequence[Change]]


def topics(history: History, system: str, found: Sequence[Change] = ()) -> Iterator[Topic]:
    """One for each machine. The one with the most readings is open."""
    machines: dict[str, list[list[Reading]]] = defaultdict(list)
    for (machine, _), readings in history.series(system).items():
        machines[machine].append(readings)
    if not machines:
        yield Topic("History", [], "None is stored: `optidyno record` measures commits.")
    by_line = defaultdict(list)
    for change in found:
        by_line[_key(change.reading)].append(change)
    ranked = sorted(machines, key=lambda name: -sum(map(len, machines[name])))
    for machine in ranked:
        cards = _cards([changes.by_case(each) for each in machines[machine]], by_line)
        note = _NOTE + _change_of_processor(history, machines[machine])
        has_chart = any(each.chart for each in cards)
        yield Topic(f"History on {machine}", cards, note * has_chart, machine != ranked[0])


def _key(reading: Reading) -> tuple[str, str, tuple[str, ...]]:
    return reading.machine, reading.benchmark.name, reading.parameters


def _cards(benchmarks: Sequence[Sequence[Line]], found: Changes) -> list[Card]:
    """Charts with a change point come first, and then the times."""
    moving = [
        lines[start : start + _MOST_LINES]
        for lines in benchmarks
        if _moves(lines)
        for start in range(0, len(lines), _MOST_LINES)
    ]
    moving.sort(
        key=lambda lines: (
            not any(_key(line[0]) in found for line in lines),
            "time" not in lines[0][0].benchmark.name,
        )
    )
    tabled = {
        "Too many to draw: their latest values": moving[_MOST_CHARTS:],
        "Unchanged, or measured once": [each for each in benchmarks if not _moves(each)],
    }
    return [
        *(_trend(each, found) for each in moving[:_MOST_CHARTS]),
        *(_latest(title, each) for title, each in tabled.items() if each),
    ]


def _change_of_processor(history: History, series: Sequence[Sequence[Reading]]) -> str:
    names = defaultdict(list)
    for machine, commit in sorted({(n.machine, n.commit) for each in series for n in each}):
        names[history.processors[machine, commit]].append(commit.name)
    if len(names) == 1:
        return ""
    listed = "; ".join(f"{processor} ({', '.join(each)})" for processor, each in names.items())
    return f" The CPU differs between these commits, which moves times and energy too: {listed}."


def _moves(lines: Sequence[Line]) -> bool:
    return any(each.value != line[0].value for line in lines for each in line)


def _trend(lines: Sequence[Line], found: Changes) -> Card:
    benchmark = lines[0][0].benchmark
    readings = sorted((each for line in lines for each in line), key=lambda each: each.commit)
    places = {commit: n for n, commit in enumerate(dict.fromkeys(n.commit for n in readings))}
    is_positive = all(each.value > 0 for each in readings)
    is_relative = is_positive and len(lines) > 1
    series, rings = {}, []
    for line in lines:
        unit = line[0].value if is_relative else 1
        label = line[0].label if line[0].parameters else "latest"
        mark = Mark(f"{label}: {benchmark.write(line[-1].value)}")
        series[mark] = [(places[each.commit], each.value / unit) for each in line]
        for change in found.get(_key(line[0]), ()):
            commit, value = change.reading.commit, change.reading.value
            rings.append(Ring(places[commit], value / unit, commit.name, change.is_worse))
    first = 1 if is_relative else readings[0].value
    room = [first * each for each in _NOISE] * is_positive
    up = Axis("", units.times if is_relative else benchmark.write, takes_in=room)
    across = Axis("", str, {n: commit.name for commit, n in places.items()}, is_log=False)
    table = pivot("Commit", ((n.commit.name, n.label, benchmark.write(n.value)) for n in readings))
    subtitle = f"{benchmark.unit}; {'more' if benchmark.higher_is_better else 'less'} is better"
    return Card(benchmark.title, subtitle, table, charts.plot(series, across, up, rings=rings))


def _latest(title: str, benchmarks: Sequence[Sequence[Line]]) -> Card:
    rows = []
    for line in (line for lines in benchmarks for line in lines):
        (benchmark, *_), span = line[0], dict.fromkeys(n.commit.name for n in (line[0], line[-1]))
        value = benchmark.write(line[-1].value)
        rows.append([benchmark.title, line[0].label, value, benchmark.unit, " to ".join(span)])
    return Card(title, "", Table(["Benchmark", "Case", "Value", "Of", "Commits"], rows))


def change_points(history: History, found: Sequence[Change]) -> Topic:
    """The table of them all, newest first."""
    if not found:
        note = "None stands out from the noise. A benchmark needs results at three commits or more."
        return Topic("With their commits", [], note)
    has_machines = len(history.hardware) > 1
    rows = [
        [
            each.case,
            each.reading.commit.name,
            "worse" if each.is_worse else "better",
            each.size,
            each.values,
            each.reading.commit.subject,
            "; ".join(each.doubts),
            *[each.reading.machine] * has_machines,
        ]
        for each in found
    ]
    headings = ["Benchmark", "Commit", "", "By", "Median", "Message", "Doubts"]
    table = Table(headings + ["Machine"] * has_machines, rows)
    return Topic("With their commits", [Card("", "", table)], _CHANGES_NOTE)


def commits(history: History, uncommitted: int = 0) -> Topic:
    """The table of the commits that have results."""
    machines = defaultdict(set)
    for each in history.readings:
        machines[each.commit].add(each.machine)
    rows = [
        [commit.name, commit.subject, f"{commit.date:%Y-%m-%d %H:%M}", ", ".join(sorted(names))]
        for commit, names in sorted(machines.items(), reverse=True)
    ]
    table = Table(["Commit", "Message", "Date, UTC", "Machines"], rows)
    counts = {
        "results are left out, since their benchmarks have changed.": history.outdated,
        "of pytest-benchmark's runs are left out, since their code was not committed.": uncommitted,
    }
    note = " ".join(f"{count:,} {text}" for text, count in counts.items() if count)
    return Topic("Those with stored results", [Card("", "", table)], note)
