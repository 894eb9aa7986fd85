"""Accuracy over seeds."""

import math
import statistics
from collections.abc import Iterator, Mapping, Sequence

from optidyno.harness import units
from optidyno.harness.compare.measures import regret_over
from optidyno.harness.compare.store import Comparison
from optidyno.harness.history.readings import History
from optidyno.harness.report import charts
from optidyno.harness.report.cards import Card, Table, Topic
from optidyno.harness.report.charts import Mark, Write
from optidyno.harness.report.sources import Evidence

_BY_RUN = {
    "error": "Error; less is better",
    "share": "Share of the targets reached; more is better",
    "generations": "Generations to a proved circuit; less is better",
    "regret": "Regret over the best peer's in the same run; less is better",
    "quality": "The answer's distance from the ideal; less is better",
    "slowdown": "The answer's time over the best",
}
_UNITS = ("error", "generations")
_FEWEST_RUNS = 2


def topic(evidence: Evidence, system: str) -> Topic:
    """One system's, from the bench files and the asv suite."""
    cards = [*_of_benches(evidence.of(system)), *_of_the_suite(evidence.history, system)]
    if not cards:
        return Topic("Accuracy over seeds", [], "No accuracy was measured over several seeds.")
    return Topic("Accuracy over seeds", cards, "Each dot is a run, and each bar the median.")


def _card(title: str, subtitle: str, runs: Mapping[Mark, Sequence[float]], write: Write) -> Card:
    rows = [
        [mark.name, str(len(each)), *map(write, (min(each), statistics.median(each), max(each)))]
        for mark, each in runs.items()
    ]
    table = Table(["", "Runs", "Least", "Median", "Most"], rows)
    return Card(title, subtitle, table, charts.strips(runs, write))


def _of_benches(workloads: Sequence[Comparison]) -> Iterator[Card]:
    for key, meaning in _BY_RUN.items():
        for workload in workloads:
            runs = {
                Mark(each.name, each.is_peer): each.runs[key]
                for each in workload.scores
                if len(each.runs.get(key, ())) >= _FEWEST_RUNS
            }
            if key == "regret":
                runs = _over_the_best_peer(runs)
            if runs:
                subtitle = f"{meaning}. {workload.machine}"
                yield _card(workload.name, subtitle, runs, units.plain)


def _over_the_best_peer(runs: Mapping[Mark, list[float]]) -> dict[Mark, list[float]]:
    """The runs are paired, and of functions whose scales differ widely."""
    peers = (each for mark, each in runs.items() if mark.is_peer)
    theirs = min(peers, key=lambda each: sum(math.log(regret_over(n, 1)) for n in each), default=[])
    return {
        mark: list(map(regret_over, ours, theirs))
        for mark, ours in runs.items()
        if ours is not theirs and len(ours) == len(theirs)
    }


def _of_the_suite(history: History, system: str) -> Iterator[Card]:
    """A seed gives much the same answer anywhere, so one machine is enough: the most recent."""
    oldest_first = sorted(history.latest(system), key=lambda readings: readings[0].commit)
    for benchmark, readings in sorted({each[0].benchmark: each for each in oldest_first}.items()):
        runs = {Mark(n.label): n.samples for n in readings if len(n.samples) >= _FEWEST_RUNS}
        if runs and benchmark.unit in _UNITS:
            subtitle = f"Less is better. {history.origin(readings[0])}"
            yield _card(benchmark.title, subtitle, runs, benchmark.write)
