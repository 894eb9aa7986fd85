"""Trade-offs on recorded tables and on the published problems, and a tuner's own time.

One rule picks every contender's answer, from the configurations that it measured.
"""

import math
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from optidyno import nemo
from optidyno.harness.compare.contender import Contender
from optidyno.harness.compare.workload import Goal, Request, Run, Workload, timed
from optidyno.harness.compare.workloads.nemo.tables import ZEUS, ZEUS_METRICS, ZEUS_SPACES, needs
from optidyno.harness.compare.workloads.nemo.tuning import Costs, Key, Tuning, costs_of, tune

SHARE, LEEWAY, POWER_MARGIN = 0.14, 0.2, 0.05


@cache
def recorded(metrics: tuple[str, ...], path: Path | None = None, **where: str) -> Tuning:
    """A table's time, and then its power if it has any. With no path, the built-in one."""
    table = nemo.read(path, where=where) if path else nemo.problems.matmul()
    prefer = [nemo.Prefer(metrics[0], LEEWAY), *map(nemo.Prefer, metrics[1:])]
    costs = costs_of(table, prefer)
    return Tuning(table.space, prefer, round(SHARE * len(costs)), costs.get, costs)


matmul = partial(recorded, ("time_ms", "power_w"))


def _published(name: str) -> Tuning:
    problem = nemo.problems.PUBLISHED[name]

    def costs(key: Key) -> Costs:
        return tuple(problem(dict(zip(problem.space, key, strict=True))).values())

    return Tuning(problem.space, problem.prefer, problem.max_evals, costs)


def _vast() -> Tuning:
    def costs(key: Key) -> Costs:
        powers = np.log2(key)
        return 1 + ((powers - np.arange(9)) ** 2).sum() / 20, 100 + powers.sum()

    space = {f"p{axis}": [2**power for power in range(10)] for axis in range(9)}
    return Tuning(space, [nemo.Prefer("time", LEEWAY), nemo.Prefer("power")], 200, costs)


def on_a_table(make: Callable[[], Tuning], contender: Contender, seed: int) -> list[Run]:
    """A hit is within the leeway of the best time, and near the least power among those."""
    tuning = make()
    tried, run = tune(tuning, contender, seed, tuning.budget)
    if not (seen := list(filter(None, tried))):
        return [run | {"hit_rate": 0}]
    everything = list(filter(None, (tuning.table or {}).values()))
    (time, *power), (_, *least) = tuning.answer(seen), tuning.answer(everything)
    slowdown = time / min(everything)[0]
    is_hit = slowdown <= 1 + LEEWAY and sum(power) <= (1 + POWER_MARGIN) * sum(least)
    return [run | {"hit_rate": is_hit, "slowdown": slowdown}]


def on_a_published_problem(name: str, contender: Contender, seed: int) -> list[Run]:
    """The distances from the ideal answer, in objective space."""
    tuning, ideal = _published(name), nemo.problems.PUBLISHED[name].ideal
    tried, run = tune(tuning, contender, seed, tuning.budget)
    seen = list(filter(None, tried))
    efficiency = np.linalg.norm(seen - ideal, axis=1).mean()
    return [run | {"quality": math.dist(tuning.answer(seen), ideal), "efficiency": efficiency}]


def _own_time(make: Callable[[], Tuning], contender: Contender, seed: int) -> list[Run]:
    tuning = make()
    tune(tuning, contender, seed, 12)  # loads its compiled code
    seconds, (_, run) = timed(partial(tune, tuning, contender, seed, tuning.budget))
    return [{"seconds": seconds / run["evaluations"], "notes": run["notes"]}]


def _public_tables() -> Iterator[tuple[str, str, partial[Tuning]]]:
    """Each one's name, its file, and what reads that, given the path."""
    name, file = "A100 convolution, time only", "convolution_a100.json.gz"
    yield name, file, partial(recorded, ("time",))
    for dataset, optimizer in ZEUS_SPACES:
        read = partial(recorded, ZEUS_METRICS, dataset=dataset, optimizer=optimizer)
        yield f"V100 training, {dataset} with {optimizer}", ZEUS, read


def _keep_kernel_tuner_s_best(rows: list[dict[str, Any]]) -> None:
    settings = [row for row in rows if row["contender"] == "kernel_tuner" and not row["failed"]]
    settings.sort(key=lambda row: (-(row["hit_rate"] or 0), row["slowdown"] or math.inf))
    rows[:] = [row for row in rows if row not in settings[1:]]


def plan(request: Request) -> Iterator[Workload]:
    """The timings come first, while no other worker is about."""

    def own_time(name: str, make: Callable[[], Tuning]) -> Workload:
        measure, seeds = partial(_own_time, make), range(1 if request.is_quick else 3)
        goals = [Goal("≤ 0.02 s an evaluation", "seconds", most=0.02)]
        options: Any = {"is_timed": True, "goals": goals, "leaves_out": ("parego", "optuna")}
        return Workload(f"own time, {name}", ("nemo.tune",), measure, seeds, **options)

    def table(name: str, make: Callable[[], Tuning], **options: Any) -> Workload:
        if "absent" not in options:
            name += f", {make().budget} of {len(make().table or ()):,}"
        measure, seeds = partial(on_a_table, make), range(5 if request.is_quick else 40)
        goals = [Goal("hit rate ≥ 0.85", "hit_rate", 0.85)] * (not request.is_quick)
        options["leaves_out"] = ("parego", "optuna") if "time only" in name else ("parego",)
        tasks, finish = ("nemo.tune", "nemo.replay"), _keep_kernel_tuner_s_best
        return Workload(name, tasks, measure, seeds, goals=goals, finish=finish, **options)

    yield own_time("H100 matrix product", matmul)
    if request.is_quick:
        yield table("H100 matrix product", matmul)
        return
    public = [(name, file, request.find(file), read) for name, file, read in _public_tables()]
    yield from (own_time(name, partial(read, path)) for name, _, path, read in public[:1] if path)
    yield own_time("10⁹ points", _vast)
    yield own_time("dtlz2a", partial(_published, "dtlz2a"))
    yield table("H100 matrix product", matmul)
    for name, file, path, read in public:
        absent = {} if path else {"absent": needs(file)}
        yield table(name, partial(read, path), uses_data=True, **absent)
    goals = [Goal(f"better than {each}", "quality", 1, peer=each) for each in ("random", "parego")]
    for name, problem in nemo.problems.PUBLISHED.items():
        title, measure = f"{name}, {problem.max_evals} evaluations", on_a_published_problem
        yield Workload(title, ("nemo.tune",), partial(measure, name), range(30), goals=goals)
