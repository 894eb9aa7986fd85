"""What a tuner gains from another GPU's or shape's table, and loses to a table that misleads."""

import itertools
import operator
import random
import statistics
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from optidyno.harness.compare.contender import Contender
from optidyno.harness.compare.measures import error_of
from optidyno.harness.compare.workload import Goal, Request, Run, Workload
from optidyno.harness.compare.workloads.nemo import budgets, tables
from optidyno.harness.compare.workloads.nemo.budgets import Case
from optidyno.harness.compare.workloads.nemo.tables import Progress, Tables, Times
from optidyno.harness.compare.workloads.nemo.tuning import Key

Prior = dict[Key, float | None]
"""The time of each configuration, with the fastest first and the failures last."""
Pairs = Callable[[list[Times], int], list[tuple[Times, Prior]]]
"""From tables and a seed: each table to tune, and its prior."""

BUDGETS = 50, 100
_RESAMPLES = 200
_ROUNDING = 1e-12
_UNAIDED: dict[tuple[Times, str, int], list[Progress]] = {}
"""The runs with no prior, which several workloads share."""


@cache
def _prior(source: Times, target: Times) -> Prior:
    """Those of the source's configurations that the target has."""
    places = [list(source.tuning.space).index(name) for name in target.tuning.space]
    ranked = sorted(source.times.items(), key=lambda row: row[1] or np.inf)
    rows = ((tuple(key[n] for n in places), time) for key, time in ranked)
    return {key: time for key, time in rows if key in target.configs}


def from_the_first(found: list[Times], seed: int) -> list[tuple[Times, Prior]]:
    """The first table is the prior for the others."""
    return [(each, _prior(found[0], each)) for each in found[1:]]


def _misleading(table: Times, reorder: Callable[[list[Key]], Any]) -> tuple[Times, Prior]:
    """The same times, given to other configurations. What failed still fails."""
    true = _prior(table, table)
    working = [key for key in true if true[key]]
    failed = list(true)[len(working) :]
    return table, dict(zip([*reorder(working), *failed], true.values(), strict=True))


def reversed_(found: list[Times], seed: int) -> list[tuple[Times, Prior]]:
    """Each table's prior has its slowest configuration as the fastest, and so on."""
    return [_misleading(each, reversed) for each in found]


def shuffled(found: list[Times], seed: int) -> list[tuple[Times, Prior]]:
    """Each table's prior has its times in a random order."""
    rng = random.Random(f"prior {seed}")  # not the stream that a tuner gets from this seed
    return [_misleading(each, lambda keys: rng.sample(keys, len(keys))) for each in found]


def _unaided(table: Times, contender: Contender, seed: int) -> list[Progress]:
    if (key := (table, contender.name, seed)) not in _UNAIDED:
        _UNAIDED[key] = budgets.on_each_budget(table, contender, seed, BUDGETS, prior=None)
    return _UNAIDED[key]


def _measure(
    read: Tables, pairs: Pairs, sizes: Sequence[int], contender: Contender, case: Case
) -> list[Run]:
    """On `BUDGETS`, it also keeps the progress with the prior and without, for `_pool`."""
    if (seed := budgets.seed_for(contender, case)) is None:
        return []
    paired = pairs(read(), seed)
    seeded = list(zip(paired, budgets.seeds_for(seed, len(paired)), strict=True))
    aided = budgets.mean_of(
        [budgets.on_each_budget(n, contender, each, sizes, prior=p) for (n, p), each in seeded]
    )
    if sizes != BUDGETS:
        return [budgets.figures(aided)]
    unaided = budgets.mean_of([_unaided(n, contender, each) for (n, _), each in seeded])
    both = zip(BUDGETS, aided, unaided, strict=True)
    curves = {budget: (a.slowdowns, b.slowdowns) for budget, a, b in both}
    return [budgets.figures(aided) | {"details": curves}]


def evaluations_needed(curves: Any) -> tuple[int, int]:
    """With the prior and without, for the best mean answer that both reach.

    `curves` has, for each seed, the slowdown after each evaluation with the prior, and without.
    """
    means = np.mean(curves, 0)
    aided, unaided = 1 + (means <= means[:, -1].max() + _ROUNDING).argmax(1)
    return int(aided), int(unaided)


_COMPARED: dict[str, Callable[[int, int], float]] = {
    "share": operator.truediv,
    "extra": operator.sub,
}


def _pool(figure: str, runs: Sequence[Run]) -> dict[str, float]:
    """The figure is no mean, so its standard error comes from resampling the seeds."""
    pooled, compare = budgets.standard_errors(runs), _COMPARED[figure]
    resamples = np.random.default_rng(0).integers(len(runs), size=(_RESAMPLES, len(runs)))
    for budget in BUDGETS:
        key, curves = f"{figure}_{budget}", np.array([run["details"][budget] for run in runs])
        pooled[key] = float(compare(*evaluations_needed(curves)))
        again = (compare(*evaluations_needed(curves[each])) for each in resamples)
        pooled[error_of(key)] = statistics.stdev(again)
    return pooled


def workload(
    name: str, read: Tables, pairs: Pairs, seeds: Sequence[Case], **options: Any
) -> Workload:
    """Each contender with a prior, against itself with none."""
    if pairs is from_the_first:
        figure, most, text = "share", 0.5, "≤ half the evaluations"
    else:
        figure, most, text = "extra", 10, "≤ 10 more evaluations"
    return Workload(
        f"priors, {name}",
        ("nemo.prior",),
        partial(_measure, read, pairs, BUDGETS),
        seeds,
        goals=[Goal(f"at {n}, {text}", f"{figure}_{n}", most=most) for n in BUDGETS],
        pool=partial(_pool, figure),
        **options,
    )


def plan(request: Request) -> Iterator[Workload]:
    """`--quick` has none of them."""
    if request.is_quick:
        return
    files, seeds = {}, budgets.cases(request, 15)
    for (kernel, source), (other, gpu) in itertools.permutations(tables.PUBLIC, 2):
        if kernel == other:
            files[kernel, gpu] = tables.PUBLIC[kernel, gpu]
            both = tables.PUBLIC[kernel, source], files[kernel, gpu]
            read, options = tables.from_files(request, tables.public, *both)
            name = f"{kernel} on {gpu} from {source}"
            yield workload(name, read, from_the_first, seeds, **options)
    read, options = tables.from_files(request, tables.public, *files.values())
    fewer = budgets.cases(request, 9)  # each is a run on every table
    yield workload("misleading, reversed", read, reversed_, fewer, **options)
    yield workload("misleading, shuffled", read, shuffled, fewer, **options)
    for kernel in tables.TRITON:
        yield Workload(
            f"priors, Triton {kernel} from its first shape",
            ("nemo.prior",),
            partial(_measure, partial(tables.triton, kernel), from_the_first, (10,)),
            seeds,
            goals=[budgets.near_the_best(10)],
            pool=budgets.standard_errors,
        )
