"""What `optidyno bench` prints."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from rich import box
from rich.table import Table

from optidyno.harness import bayes_bench, bench, boolgp_bench, nemo_bench
from optidyno.harness.targets import Findings
from optidyno.harness.units import ABSENT, with_prefix


def _grid(*headings: str) -> Table:
    grid = Table("", box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for heading in headings:
        grid.add_column(heading, justify="right")
    return grid


def de_table(comparisons: list[bench.Comparison]) -> Table:
    grid = _grid("evals/s", "time/gen", "energy/eval", "error", "vs peer")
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


def de_footnotes(comparisons: list[bench.Comparison]) -> Iterator[str]:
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


def boolgp_table(comparisons: list[boolgp_bench.Comparison]) -> Table:
    grid = _grid("GPop/s", "time", "energy/op", "memory")
    for each in comparisons:
        if rows := [row for row in each.rows if row.runs]:
            grid.add_row(each.name, style="bold")
        for row in rows:
            grid.add_row(
                f"  {row.contender}{' (peer)' if row.is_peer else ''}",
                f"{row.operations_per_second:.2e}" if row.operations_per_second else ABSENT,
                with_prefix(row.seconds, "s"),
                with_prefix(row.gpu_joules_per_operation, "J"),
                f"{row.gpu_bytes / 2**20:,.0f} MiB" if row.gpu_bytes else ABSENT,
            )
    return grid


def bayes_table(comparisons: list[bayes_bench.Comparison]) -> Table:
    grid = _grid("time", "vs peer", "cold", "energy", "memory")
    for each in comparisons:
        if rows := [row for row in each.rows if row.seconds or row.regret_ratio]:
            grid.add_row(each.name, style="bold")
        for row in rows:
            ratio = f"{row.speed_ratio:.3g}×" if row.speed_ratio else ABSENT
            grid.add_row(
                f"  {row.contender}{' (peer)' if row.is_peer else ''}",
                with_prefix(row.seconds, "s"),
                "{:.2f} ({:.2f}–{:.2f})".format(*row.regret_ratio) if row.regret_ratio else ratio,
                with_prefix(row.cold_seconds, "s"),
                with_prefix(row.gpu_joules, "J"),
                f"{row.gpu_bytes / 2**20:,.0f} MiB" if row.gpu_bytes else ABSENT,
            )
    return grid


def nemo_table(comparisons: list[nemo_bench.Comparison]) -> Table:
    grid = _grid("hits", "slowdown", "quality", "efficiency", "time/eval")
    for each in comparisons:
        grid.add_row(each.name, style="bold")
        for row in (row for row in each.rows if row.runs):
            figures = row.slowdown, row.quality, row.efficiency
            grid.add_row(
                f"  {row.contender}{f' (peer): {row.setup}' if row.is_peer else ''}",
                ABSENT if row.hit_rate is None else f"{row.hit_rate:.0%}",
                *(ABSENT if figure is None else f"{figure:.3g}" for figure in figures),
                with_prefix(row.seconds, "s"),
            )
    return grid


def footnotes(comparisons: Sequence[Findings[Any]]) -> Iterator[str]:
    for each in comparisons:
        for target in each.targets:
            verdict = "met" if target.is_met else "MISSED"
            yield f"Target {verdict}: {each.name}: {target.goal} ({target.measured:.3g})"
    skips = (
        f"Skipped {row.contender}: {row.skipped}"
        for each in comparisons
        for row in each.rows
        if row.skipped
    )
    yield from dict.fromkeys(skips)
