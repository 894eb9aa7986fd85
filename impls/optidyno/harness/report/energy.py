"""Speed against energy."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from optidyno.harness import units
from optidyno.harness.compare.measures import Measure
from optidyno.harness.compare.store import Comparison
from optidyno.harness.compare.workloads.nemo.trade_offs import LEEWAY, matmul
from optidyno.harness.history.readings import History
from optidyno.harness.report import charts
from optidyno.harness.report.cards import Card, Table, Topic
from optidyno.harness.report.charts import Axis, Line, Mark
from optidyno.harness.report.sources import Evidence

Spots = dict[Mark, tuple[float, float]]


def topic(evidence: Evidence, system: str) -> Topic:
    """One system's, from the bench files, or else from the asv suite."""
    workloads = evidence.of(system)
    cards = list(_of_benches(workloads)) or list(_of_the_suite(evidence.history, system))
    note = "Energy is the whole device's, with its idle draw."
    if not cards:
        reasons = (
            each.reasons[key]
            for workload in workloads
            for each in workload.scores
            if (key := f"why_no_{workload.device}_energy") in each.reasons
        )
        note = f"No energy was measured: {next(reasons, 'it needs an NVIDIA GPU or RAPL')}."
    return Topic("Speed against energy", [*cards, *([_trade_off()] * (system == "nemo"))], note)


def _card(
    title: str, subtitle: str, spots: Spots, speed: Axis, energy: Axis, *, cloud: Line = ()
) -> Card:
    rows = [[mark.name, speed.write(x), energy.write(y)] for mark, (x, y) in spots.items()]
    series = {mark: [spot] for mark, spot in spots.items()}
    chart = charts.plot(series, speed, energy, is_joined=False, cloud=cloud)
    return Card(title, subtitle, Table(["", speed.label, energy.label], rows), chart)


def _of_benches(workloads: Sequence[Comparison]) -> Iterator[Card]:
    """Workloads with one metered contender share a chart."""
    groups: dict[tuple[str, str, Measure, Measure], Spots] = defaultdict(dict)
    for workload in workloads:
        for energy in (each for each in workload.measures if "joules" in each.key):
            speed = workload.measures[0]
            scores = [each for each in workload.having(energy.key) if speed.key in each.figures]
            for each in scores:
                title, name = workload.name, each.name
                if len(scores) == 1:
                    title, name = name, title
                spot = each.figures[speed.key], each.figures[energy.key]
                groups[title, workload.machine, speed, energy][Mark(name, each.is_peer)] = spot
    for (title, machine, *measures), spots in groups.items():
        speed_axis, energy_axis = (Axis(each.meaning, each.write) for each in measures)
        yield _card(title, machine, spots, speed_axis, energy_axis)


def _of_the_suite(history: History, system: str) -> Iterator[Card]:
    latest = list(history.latest(system))
    times = {(n.machine, n.commit, n.benchmark.name, n.label): n for each in latest for n in each}
    for readings in (each for each in latest if "joules" in each[0].benchmark.unit):
        first = readings[0]
        energy, origin = first.benchmark, history.origin(first)
        place = first.machine, first.commit, f"{energy.name.rpartition('.')[0]}.track_time"
        pairs = [(times[*place, n.label], n) for n in readings if (*place, n.label) in times]
        if pairs:
            spots = {Mark(used.label): (taken.value, used.value) for taken, used in pairs}
            axes = (Axis(each.unit, each.write) for each in (pairs[0][0].benchmark, energy))
            yield _card(energy.title, origin, spots, *axes)
        else:
            rows = [[each.label, energy.write(each.value)] for each in readings]
            yield Card(energy.title, origin, Table(["", energy.unit], rows))


def _trade_off() -> Card:
    costs = [(each[0], each[1]) for each in (matmul().table or {}).values() if each]
    time, power = matmul().answer(costs)
    spots = {
        Mark("the fastest"): min(costs),
        Mark(f"least power within {LEEWAY:.0%}"): (time, power),
    }
    return _card(
        "What the tuner chooses among",
        f"The built-in table: {len(costs)} configurations of a matrix product, recorded on an H100",
        spots,
        Axis("Time, ms", units.plain),
        Axis("Power, W", units.plain, is_log=False),
        cloud=costs,
    )
