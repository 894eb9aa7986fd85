"""Compare the backends and the installed peers on speed, energy and error."""

from __future__ import annotations

import argparse
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from optidyno.backend import SYSTEMS
from optidyno.files import check_writable, write_atomically
from optidyno.harness.units import ABSENT, with_prefix

if TYPE_CHECKING:
    from rich.table import Table

    from optidyno.harness.bench import Comparison


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("system", nargs="?", choices=SYSTEMS, help="default: all")
    parser.add_argument("--quick", action="store_true", help="small workloads, in under a minute")
    parser.add_argument("--device", choices=("cpu", "cuda"), help="only that device's workloads")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the results here")


def run(arguments: argparse.Namespace) -> int:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

    from optidyno.harness import bench, machine

    if arguments.json:
        check_writable(arguments.json)
    errors = Console(stderr=True, markup=False, highlight=False)
    columns = BarColumn(), MofNCompleteColumn(), TextColumn("{task.description}")
    with Progress(*columns, console=errors, transient=True, disable=not errors.is_terminal) as bar:
        task = bar.add_task("")

        def show(done: int, total: int, doing: str) -> None:
            bar.update(task, completed=done, total=total, description=doing)
            if not errors.is_terminal:
                errors.print(f"[{done + 1}/{total}] {doing}")

        comparisons = bench.run(arguments.quick, arguments.device, show)
    if arguments.json:
        write_atomically(arguments.json, bench.to_json(comparisons))

    console = Console(markup=False, highlight=False, emoji=False)
    hardware = machine.describe()
    devices = " and ".join(hardware[key] for key in ("cpu", "gpu") if key in hardware)
    console.print(f"de: Rastrigin, rand/1/bin, on {devices}")
    console.print(table(comparisons))
    for line in footnotes(comparisons):
        console.print(line, soft_wrap=True)
    return int(any(row.failed and not row.is_peer for each in comparisons for row in each.rows))


def table(comparisons: list[Comparison]) -> Table:
    from rich import box
    from rich.table import Table

    grid = Table("", box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for heading in ("evals/s", "time/gen", "energy/eval", "error", "vs peer"):
        grid.add_column(heading, justify="right")
    for each in comparisons:
        rows = [row for row in each.rows if row.runs]
        if rows:
            grid.add_row(each.workload.name, style="bold")
        for row in rows:
            on_gpu = each.workload.device == "cuda"
            joules = row.gpu_joules_per_evaluation if on_gpu else row.cpu_joules_per_evaluation
            ratio = each.ratio(row)
            grid.add_row(
                f"  {row.contender}{' (peer)' if row.is_peer else ''}",
                with_prefix(row.evaluations_per_second, ""),
                with_prefix(row.seconds_per_generation, "s"),
                with_prefix(joules, "J GPU" if on_gpu else "J CPU"),
                f"{row.error:.4g}",
                ABSENT if ratio is None else f"{ratio:.3g}×",
            )
    return grid


def footnotes(comparisons: list[Comparison]) -> Iterator[str]:
    affected: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for each in comparisons:
        for target in each.targets():
            verdict = "met" if target.is_met else "MISSED"
            yield f"Target {verdict}: {each.workload.name}: {target.goal} ({target.measured:.3g}×)"
        on_gpu = each.workload.device == "cuda"
        for row in each.rows:
            for label, reason in (
                ("Skipped", row.skipped),
                ("FAILED", row.failed),
                ("No energy for", row.why_no_gpu_energy if on_gpu else row.why_no_cpu_energy),
            ):
                if reason:
                    affected[label, reason][row.contender + (" (GPU)" if on_gpu else "")] = None
    for (label, reason), names in affected.items():
        yield f"{label} {', '.join(names)}: {reason}"
