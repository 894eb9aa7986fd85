"""The work of `optidyno bench bayes`: the time for a study, its regret, and large studies."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, product
from typing import Any

import numpy as np

from optidyno import meter
from optidyno.core.backend import why_missing
from optidyno.harness.compare.contender import Contender
from optidyno.harness.compare.counting import Box, search
from optidyno.harness.compare.measures import regret_over
from optidyno.harness.compare.store import label
from optidyno.harness.compare.workload import Goal, Request, Rows, Run, Workload, timed
from optidyno.harness.compare.workloads import functions

_FUNCTIONS, _DIMS, _SEEDS = (1, 6, 10, 15, 20), (5, 20, 40), 10
_WARM_UP_TRIALS = 12
OURS, UNWARPED, GP = "numba", "numba, warp=False", "optuna GPSampler"

_warm: set[str] = set()


def _study(dim: int, trials: int, is_integer: bool, contender: Contender, case: Any) -> list[Run]:
    """A case is a function for each objective, and a seed, which has an instance of its own."""
    chosen, seed = case
    boxes, leasts = zip(*(functions.instance(each, dim, seed) for each in chosen), strict=True)
    scale = 10 if is_integer else 1

    def heights(x: Any) -> Any:
        found = [box.func(x / scale) - least for box, least in zip(boxes, leasts, strict=True)]
        return found if len(found) > 1 else found[0]

    box = Box(heights, [(-50, 50)] * dim if is_integer else boxes[0].bounds)
    if contender.name not in _warm:  # for its imports and compiled code
        with suppress(Exception):  # it may refuse so small a budget
            search(contender, box, _WARM_UP_TRIALS, 0, objectives=len(chosen))
        _warm.add(contender.name)
    run = search(contender, box, trials, seed, objectives=len(chosen))
    own = {"regret": run["value"], "details": {"functions": chosen, "dim": dim, "seed": seed}}
    return [own | {key: run[key] for key in ("seconds", "evaluations", "notes")}]


def _regret(dim: int, trials: int, contender: Contender, case: Any) -> list[Run]:
    return [run | {"seconds": None} for run in _study(dim, trials, False, contender, case)]


def regret_ratio(ours: Sequence[float], theirs: Sequence[float], seeds: int) -> list[float]:
    """The geometric mean ratio of paired runs, and the ends of its 95% interval.

    The functions are fixed, so only the seeds of each are a sample.
    """
    from scipy.stats import t

    cells = np.log(list(map(regret_over, ours, theirs))).reshape(-1, seeds)
    error = math.sqrt(cells.var(axis=1, ddof=1).sum() / seeds) / len(cells)
    # One cell's degrees of freedom, since one cell can hold nearly all the variance.
    margin = error * t.ppf(0.975, seeds - 1)
    return [math.exp(cells.mean() + each) for each in (0, -margin, margin)]


def paired(key: str, rows: Rows) -> list[tuple[dict[str, Any], list[float]]]:
    """The rows that have that figure for every run, each with those."""
    figures = ((row, [run[key] for run in row["runs"]]) for row in rows)
    return [(row, each) for row, each in figures if each and np.isfinite(each).all()]


def _set_against(key: str, others: Sequence[list[float]], seeds: int, rows: Rows) -> None:
    best = min(others, key=lambda each: regret_ratio(each, others[0], seeds))
    for row, each in paired("regret", rows):
        row[key] = regret_ratio(each, best, seeds)
        _, row[f"{key}_start"], row[f"{key}_end"] = row[key]


def set_against_the_best_peer(seeds: int, rows: Rows) -> None:
    """Gives each row its `regret_ratio`."""
    if peers := [each for row, each in paired("regret", rows) if row["is_peer"]]:
        _set_against("regret_ratio", peers, seeds, rows)


def set_against(baselines: Sequence[str], seeds: int, rows: Rows) -> None:
    """Gives each row its `baseline_ratio`, over the best of those named, once all have run."""
    scored = paired("regret", rows)
    found = [each for row, each in scored if label(row["contender"], "") in baselines]
    if len(found) == len(baselines):
        _set_against("baseline_ratio", found, seeds, rows)


def _with_the_pooled(kept: dict[int | str, Rows], dim: int | str, rows: Rows) -> None:
    """The workload for all the dimensions runs nothing, and takes the others' runs."""
    kept[dim] = rows
    for row in rows if dim == "all" else ():
        name, others = row["contender"], (n for each in _DIMS for n in kept.get(each, []))
        parts = [each["runs"] for each in others if each["contender"] == name and each["runs"]]
        row["runs"] = list(chain(*parts)) if len(parts) == len(_DIMS) else []
    set_against_the_best_peer(_SEEDS, rows)
    if dim == "all":
        set_against([GP], _SEEDS, rows)


def _resumed(trials: int, device: str, contender: Contender, suggestions: int) -> list[Run]:
    """A new sampler takes over a study of random trials."""
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    box, _ = functions.instance(15, 20, 1)

    def objective(trial: Any) -> Any:
        return box.func(np.array([trial.suggest_float(f"x{n}", -5, 5) for n in range(20)]))

    for count in (_WARM_UP_TRIALS, trials):  # the first loads its libraries
        study = optuna.create_study(sampler=optuna.samplers.RandomSampler(seed=0))
        study.optimize(objective, n_trials=count)
        study.sampler = contender(seed=0)
        suggest = partial(study.optimize, objective, n_trials=1)
        run = {"cold_seconds": timed(suggest)[0]}
    warm = [timed(suggest)[0] for _ in range(suggestions)]
    run |= {"seconds": sum(warm) / suggestions, "longest_seconds": max(warm)}
    if device == "cpu":
        return [run]
    import torch

    used, peak = meter.measure(suggest).gpu, torch.cuda.max_memory_allocated()
    return [
        {**run, "gpu_joules": used.joules, "why_no_gpu_energy": used.why_not, "gpu_bytes": peak}
    ]


def plan(request: Request) -> Iterator[Workload]:
    """Optuna's GPSampler takes minutes for a larger study, so `--jobs` may time several at once."""
    no_bbob = why_missing("ioh", "peers")

    def speed(name: str, cases: Any, dim: int, trials: int, times: int, **options: Any) -> Workload:
        is_integer = "integers" in name
        task = "bayes.study" if is_integer or len(cases[0]) > 1 else "bayes.minimize"
        return Workload(
            f"1 CPU core, {trials} trials, {name}",
            ("bayes.study", task),
            partial(_study, dim, trials, is_integer),
            list(product(cases, [1])),
            is_timed=len(cases) == 1 or (request.jobs or 1) == 1,
            goals=[Goal(f"speed ≥ {times}× optuna", "seconds", times, peer=GP)] * bool(times),
            **options,
        )

    def regret(name: str, dim: int, trials: int, cases: Any, **options: Any) -> Workload:
        name, measure = f"regret after {trials} trials, {name}", partial(_regret, dim, trials)
        tasks = "bayes.study", "bayes.minimize", "bayes.variant"
        return Workload(name, tasks, measure, list(cases), **options)

    def large(device: str, trials: int) -> Workload:
        goals = [Goal("≤ 20 ms", "seconds", most=0.02), Goal("≤ 2 s cold", "cold_seconds", most=2)]
        return Workload(
            "1 CPU core, " * (device == "cpu") + f"a suggestion after {trials:,} trials, D=20",
            ("bayes.sampler",),
            partial(_resumed, trials, device),
            [100 if trials <= 2000 else 10],
            device=device,
            is_timed=True,
            goals=goals * ((device, trials) == ("cuda", 2000)),
            absent=no_bbob,
        )

    yield speed("D=5", [("rastrigin",)], 5, 60, 0)
    yield large("cuda", 2000)
    if request.is_quick:
        return
    shifted, finish = product(zip(functions.SHIFTED), (1, 2, 3)), set_against_the_best_peer
    yield regret("five shifted functions, D=5", 5, 50, shifted, finish=partial(finish, 3))
    for dim in _DIMS:
        yield speed(f"D={dim}", list(zip(_FUNCTIONS)), dim, 300, 50, absent=no_bbob)
    yield speed("10 integers", [(15,)], 10, 100, 10, absent=no_bbob)
    yield speed("2 objectives, D=5", [(1, 15)], 5, 100, 10, absent=no_bbob)
    yield speed("3 objectives, D=5", [(1, 6, 15)], 5, 100, 10, absent=no_bbob)
    pooling, on_bbob = partial(_with_the_pooled, {}), partial(regret, absent=no_bbob)
    goals = [Goal("interval starts at or below 1", "regret_ratio_start", most=1)]
    for dim in _DIMS:
        cases = product(zip(_FUNCTIONS), range(1, _SEEDS + 1))
        yield on_bbob(f"D={dim}", dim, 100, cases, goals=goals, finish=partial(pooling, dim))
    goals = [Goal("≤ 0.25× GPSampler's", "baseline_ratio", most=0.25, of=OURS)]
    yield on_bbob("D=all", 0, 100, [], goals=goals, finish=partial(pooling, "all"))
    yield from (large("cuda", trials) for trials in (500, 1000, 5000, 10_000))
    yield from (large("cpu", trials) for trials in (500, 1000, 2000) if request.is_long)
