"""How near a tuner gets to a table's least time, on each of several budgets."""

import math
import statistics
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from optidyno.harness.compare.contender import Contender
from optidyno.harness.compare.measures import error_of
from optidyno.harness.compare.workload import Goal, Request, Run, Workload
from optidyno.harness.compare.workloads.nemo import tables
from optidyno.harness.compare.workloads.nemo.tables import Progress, Tables, Times

KERNEL_TUNER, NEAR, NOISE = "kernel_tuner ", 1.05, 2
"""How its rows' names begin; a slowdown that is near the best; and noise, in standard errors."""
_FEWEST_SEEDS = 3
_LEAST_ERROR = 1e-6
_LEFT_OUT = "model", "simplex", "parego", "random", "optuna"

Case = tuple[int, int]
"""A seed, and how many there are."""


def cases(request: Request, usual: int) -> list[Case]:
    """`--long` has four times the seeds."""
    count = usual * (4 if request.is_long else 1)
    return [(seed, count) for seed in range(count)]


def seed_for(contender: Contender, case: Case) -> int | None:
    """None if it sits this one out, since it is too slow for every seed."""
    seed, count = case
    return seed if seed < max(contender.seed_share * count, _FEWEST_SEEDS) else None


def on_each_budget(
    table: Times, contender: Contender, seed: int, budgets: Sequence[int], **more: Any
) -> list[Progress]:
    """A run for each, unless the longest run begins with the others."""
    if not contender.ignores_budget:
        return [table.progress(contender, seed, each, **more) for each in budgets]
    slowdowns, notes = table.progress(contender, seed, max(budgets), **more)
    return [Progress(slowdowns[:each], notes) for each in budgets]


def mean_of(by_table: Sequence[Sequence[Progress]]) -> list[Progress]:
    """For each budget, the mean over tables."""
    return [
        Progress(np.mean([n.slowdowns for n in runs], 0), [n for each in runs for n in each.notes])
        for runs in zip(*by_table, strict=True)
    ]


def seeds_for(seed: int, count: int) -> range:
    """One for each of so many tables, so that a lucky start is not shared by all."""
    return range(seed * count, (seed + 1) * count)


def figures(by_budget: Sequence[Progress]) -> Run:
    """The slowdown at the end of each budget, and their mean."""
    ends = {f"after_{len(each.slowdowns)}": each.slowdowns[-1] for each in by_budget}
    notes = sorted({note for each in by_budget for note in each.notes})
    return ends | {"slowdown": statistics.fmean(ends.values()), "notes": notes}


def _measure(read: Tables, budgets: Sequence[int], contender: Contender, case: Case) -> list[Run]:
    if (seed := seed_for(contender, case)) is None:
        return []
    seeded = zip(read(), seeds_for(seed, len(read())), strict=True)
    return [figures(mean_of([on_each_budget(n, contender, each, budgets) for n, each in seeded]))]


def standard_errors(runs: Sequence[Run]) -> dict[str, float]:
    """Of the mean slowdown on each budget."""
    keys = (key for key in runs[0] if key.startswith("after_"))
    return {
        error_of(key): statistics.stdev(each[key] for each in runs) / math.sqrt(len(runs))
        for key in keys
    }


def _beside_kernel_tuner(budgets: Sequence[int], rows: list[dict[str, Any]]) -> None:
    """Gives our rows the most standard errors by which any of its strategies is ahead."""
    for budget in budgets:
        key, error = f"after_{budget}", error_of(f"after_{budget}")
        scored = [row for row in rows if error in row]
        theirs = [row for row in scored if row["contender"].startswith(KERNEL_TUNER)]
        for ours in (row for row in scored if theirs and not row["is_peer"]):
            ours[f"behind_{budget}"] = max(
                (ours[key] - each[key]) / max(math.hypot(ours[error], each[error]), _LEAST_ERROR)
                for each in theirs
            )


def workload(
    name: str,
    read: Tables,
    budgets: Sequence[int],
    seeds: Sequence[Case],
    *goals: Goal,
    **options: Any,
) -> Workload:
    """A run's figures are means over the tables."""
    level = (
        Goal(f"after {n}, ≤ {NOISE} standard errors behind Kernel Tuner", f"behind_{n}", most=NOISE)
        for n in budgets
    )
    return Workload(
        f"budgets, {name}",
        ("nemo.fastest", "nemo.tune"),
        partial(_measure, read, budgets),
        seeds,
        goals=[*goals, *level],
        leaves_out=_LEFT_OUT,
        pool=standard_errors,
        finish=partial(_beside_kernel_tuner, budgets),
        **options,
    )


def near_the_best(budget: int) -> Goal:
    """The goal for a Triton kernel."""
    return Goal(f"after {budget}, ≤ {NEAR}× the best", f"after_{budget}", most=NEAR)


def plan(request: Request) -> Iterator[Workload]:
    """`--quick` has none of them."""
    if request.is_quick:
        return
    for (kernel, gpu), file in tables.PUBLIC.items():
        read, options = tables.from_files(request, tables.public, file)
        name = f"{kernel} on {gpu}"
        yield workload(name, read, (20, 50, 100, 200), cases(request, 30), **options)
    read, options = tables.from_files(request, tables.zeus, tables.ZEUS)
    # A budget of 50 would cover most of each space.
    yield workload("training on V100", read, (10, 20), cases(request, 15), **options)
    for kernel in tables.TRITON:
        read, seeds = partial(tables.triton, kernel), cases(request, 15)
        yield workload(f"Triton {kernel}", read, (20, 30, 50), seeds, near_the_best(30))
