"""What `optidyno bench` prints."""

from collections.abc import Iterator, Sequence

from rich import box
from rich.table import Table

from optidyno.harness import units
from optidyno.harness.bench.measures import MEASURES
from optidyno.harness.bench.stored import Workload, absences


def table(system: str, workloads: Sequence[Workload]) -> Table:
    shown = [each for each in MEASURES[system] if any(n.having(each.key) for n in workloads)]
    grid = Table("", box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for measure in shown:
        grid.add_column(measure.heading, justify="right", no_wrap=True)
    for workload in workloads:
        scores = [n for n in workload.scores if any(each.key in n.figures for each in shown)]
        if scores:
            grid.add_row(workload.name, style="bold")
        for score in scores:
            grid.add_row(f"  {score.name}{' (peer)' * score.is_peer}", *map(score.written, shown))
    return grid


def footnotes(workloads: Sequence[Workload]) -> Iterator[str]:
    for workload in workloads:
        for target in workload.targets:
            verdict, measured = "met" if target.is_met else "MISSED", units.plain(target.measured)
            yield f"Target {verdict}: {workload.name}: {target.goal} ({measured})"
    for label, names, reason in absences(workloads):
        yield f"{label} {names}: {reason}"
