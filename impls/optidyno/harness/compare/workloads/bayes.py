"""The work of `optidyno bench bayes`: the time for a study, its regret, and large studies."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from optidyno import meter
from optidyno.core.backend import why_missing
from optidyno.harness.compare.contender import Contender
from optidyno.harness.compare.counting import Box, search
from optidyno.harness.compare.measures import regret_over
from optidyno.harness.compare.workload import Goal, Request, Run, Workload, place, timed
from optidyno.harness.compare.workloads import functions

_FUNCTIONS, _DIMS, _SEEDS = (1, 6, 10, 15, 20), (5, 20, 40), 10
_WARM_UP_TRIALS = 12
_PEER = "optuna GPSampler"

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
    return [{"regret": run["value"]} | {n: run[n] for n in ("seconds", "evaluations", "notes")}]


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


def _set_against_the_best_peer(seeds: int, rows: list[dict[str, Any]]) -> None:
    scored = [row for row in rows if row["runs"] and np.isfinite(row["runs"]["regret"]).all()]
    if peers := [row["runs"]["regret"] for row in scored if row["is_peer"]]:
        best = min(peers, key=lambda each: regret_ratio(each, peers[0], seeds))
        for row in scored:
            row["regret_ratio"] = ratio = regret_ratio(row["runs"]["regret"], best, seeds)
            row["regret_ratio_end"] = ratio[-1]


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
    run["seconds"] = timed(partial(suggest, n_trials=suggestions))[0] / suggestions
    if device == "cpu":
        return [run]
    import torch

    used, peak = meter.measure(suggest).gpu, torch.cuda.max_memory_allocated()
    return [
        {**run, "gpu_joules": used.joules, "why_no_gpu_energy": used.why_not, "gpu_bytes": peak}
    ]


def plan(request: Request) -> Iterator[Workload]:
    """Optuna's GPSampler takes minutes for each of the long tier's studies."""
    no_bbob = why_missing("ioh", "peers")

    def speed(name: str, cases: Any, dim: int, trials: int, times: int, **options: Any) -> Workload:
        is_integer = "integers" in name
        task = "bayes.study" if is_integer or len(cases[0]) > 1 else "bayes.minimize"
        return Workload(
            f"1 CPU core, {trials} trials, {name}",
            ("bayes.study", task),
            partial(_study, dim, trials, is_integer),
            list(product(cases, [1])),
            is_timed=True,
            goals=[Goal(f"speed ≥ {times}× {_PEER}", "seconds", times, peer=_PEER)] * bool(times),
            **options,
        )

    def regret(
        name: str, chosen: Any, dim: int, trials: int, seeds: int, **options: Any
    ) -> Workload:
        return Workload(
            f"regret after {trials} trials, {name}",
            ("bayes.study", "bayes.minimize"),
            partial(_regret, dim, trials),
            list(product(zip(chosen), range(1, seeds + 1))),
            finish=partial(_set_against_the_best_peer, seeds),
            **options,
        )

    def large(device: str, trials: int) -> Workload:
        goals = [Goal("≤ 0.15 s", "seconds", most=0.15), Goal("≤ 2 s cold", "cold_seconds", most=2)]
        return Workload(
            f"{place(device)}, a suggestion after {trials:,} trials, D=20",
            ("bayes.sampler",),
            partial(_resumed, trials, device),
            [100 if trials <= 2000 else 10],  # a hundred are enough to take in one fit
            device=device,
            is_timed=True,
            goals=goals * ((device, trials) == ("cuda", 2000)),
            absent=no_bbob,
        )

    yield speed("D=5", [("rastrigin",)], 5, 40 if request.is_quick else 100, 0)
    yield large("cuda", 2000)
    if request.is_quick:
        return
    if not request.is_long:
        yield regret("five shifted functions, D=5", functions.SHIFTED, 5, 50, 3)
        return
    for dim in _DIMS:
        yield speed(f"D={dim}", list(zip(_FUNCTIONS)), dim, 300, 25, absent=no_bbob)
    yield speed("10 integers", [(15,)], 10, 100, 10, absent=no_bbob)
    yield speed("2 objectives, D=5", [(1, 15)], 5, 100, 10, absent=no_bbob)
    yield speed("3 objectives, D=5", [(1, 6, 15)], 5, 100, 10, absent=no_bbob)
    yield from (large("cuda", trials) for trials in (500, 1000, 5000, 10_000))
    yield from (large("cpu", trials) for trials in (500, 1000, 2000))
    goals = [Goal("ratio ≤ 1", "regret_ratio", most=1)]
    goals += [Goal("interval ends below 1.15", "regret_ratio_end", most=1.15)]
    for dim in _DIMS:
        yield regret(f"D={dim}", _FUNCTIONS, dim, 100, _SEEDS, goals=goals, absent=no_bbob)
