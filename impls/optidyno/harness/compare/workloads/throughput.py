"""How fast differential evolution evaluates: with each library's defaults, and as rand/1/bin."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from optidyno import de, meter
from optidyno.harness.compare.contender import Contender
from optidyno.harness.compare.counting import Answer, BadAnswer, Box, search
from optidyno.harness.compare.store import RAND1BIN
from optidyno.harness.compare.workload import (
    BEST_PEER,
    RATE,
    Goal,
    Request,
    Run,
    Workload,
    energy,
    faster,
    place,
    repeated,
    timed,
    warm_up,
)

PROBLEM, MUTATION, RECOMBINATION = de.problems.rastrigin, 0.5, 0.9
CLASSIC = "optidyno, rand1bin"

_DIM, _CHECK_BUDGET = 30, 3000
_SHIFT = np.linspace(-2.5, 2.5, _DIM)


def _shifted_rastrigin(x: Any) -> Any:
    return PROBLEM(x - _SHIFT)


def _searches(
    contender: Contender, box: Box, budget: float, device: str, seconds: float
) -> list[Run]:
    """Warm runs, timed by the runner.

    One that compiles the objective cannot be counted as it is timed. Its own count is used, once a
    shorter run on the counted objective has shown that to be exact.
    """
    is_cut_short = budget < math.inf or not contender.compiles
    check = search(contender, box, min(budget, _CHECK_BUDGET) if is_cut_short else budget, 0)

    def uncounted(seed: int) -> Run:
        offered = {"func": box.func, "bounds": box.bounds, "max_evals": budget, "device": device}
        taken, answer = timed(lambda: Answer.of(contender(**offered, seed=seed)))
        if check["notes"] or not 0 < (answer.evaluations or 0) <= budget:
            raise BadAnswer(f"its count cannot be trusted: {', '.join(check['notes'])}")
        value = box.func(answer.point(len(box.bounds)))
        return {"value": value, "evaluations": answer.evaluations, "seconds": taken}

    work = uncounted if contender.compiles else partial(search, contender, box, budget)
    first = {"compile_seconds": warm_up(contender, partial(work, 0))} if contender.compiles else {}
    calls, reading = repeated(work, device, seconds)
    used = energy(reading, "evaluation", calls[0][1]["evaluations"]) if contender.compiles else {}
    counter = {"counted_by": "the contender" if contender.compiles else "the runner"}
    return [run | {"error": run.pop("value")} | first | used | counter for _, run in calls]


def _with_defaults(budget: int, device: str, contender: Contender, seconds: float) -> list[Run]:
    box = Box(_shifted_rastrigin, PROBLEM.bounds(_DIM))
    runs = _searches(contender, box, budget, device, seconds)
    return [run | {RATE: run["evaluations"] / run["seconds"] or None} for run in runs]


def _scipy_function(is_compiled: bool, contender: Contender, seconds: float) -> list[Run]:
    """Rosenbrock in 10 variables, until SciPy's own rule ends the run."""
    from scipy.optimize import rosen

    box = Box(rosen, [(-5.0, 10.0)] * 10)
    if is_compiled:
        runs = _searches(contender, box, math.inf, "cpu", seconds)
        return [run | {"seconds_each": run["seconds"] / run["evaluations"]} for run in runs]
    runs = [search(contender, box, math.inf, seed) for seed in range(2)][1:]
    return [
        {"seconds_each": (n["seconds"] - n["objective_seconds"]) / n["evaluations"]} for n in runs
    ]


def _fixed_work(
    sizes: dict[str, Any], device: str, contender: Contender, seconds: float
) -> list[Run]:
    """Each library evaluates its own Rastrigin, so the work is fixed rather than counted.

    The runner times whole calls and scores the points, whose error shows that the work was done.
    """
    members = sizes["population"] * sizes.get("runs", 1)
    evaluations = members * (sizes["generations"] + 1)

    def work(seed: int) -> Answer:
        return Answer.of(contender(**sizes, seed=seed, device=device))

    def start() -> None:
        shared["compile_seconds"] = warm_up(contender, partial(work, 0))

    shared: Run = {}
    # From before it starts, because a library's memory pool keeps what warming up took.
    if device == "cpu":
        start()
    elif (memory := meter.gpu_memory(start)).peak and memory.before:
        shared["gpu_bytes"] = used = memory.peak - memory.before
        shared["populations"] = used / (members * sizes["dim"] * np.dtype(sizes["dtype"]).itemsize)
    calls, reading = repeated(work, device, seconds)
    if any(answer.evaluations not in (None, evaluations) for _, answer in calls):
        raise BadAnswer(f"it did not make the {evaluations:,} evaluations that were asked for")
    shared |= energy(reading, "evaluation", evaluations)
    if len(calls) > 2:
        low, median, high = np.percentile([1 / taken for taken, _ in calls], (25, 50, 75))
        shared["spread"] = (high - low) / median
    return [
        shared
        | {RATE: evaluations / taken, "seconds_per_generation": taken / (sizes["generations"] + 1)}
        | {"error": np.median(PROBLEM(np.asarray(answer.x, float))) - PROBLEM.minimum}
        for taken, answer in calls
    ]


def plan(request: Request) -> Iterator[Workload]:
    """Each timed workload's one case is how long to repeat it for."""

    def work(name: str, task: str, measure: Any, device: str = "cpu", **options: Any) -> Workload:
        name, cases = f"{place(device)}, {name}", [request.seconds]
        return Workload(name, (task,), measure, cases, device=device, is_timed=True, **options)

    def rand1bin(device: str, dtype: str, shape: Any, *goals: Goal, runs: int = 0) -> Workload:
        sizes = dict(zip(("population", "dim", "generations"), shape, strict=True), dtype=dtype)
        name = f"{dtype}, {f'{runs} runs of ' * bool(runs)}{shape[0]} × {shape[1]}{RAND1BIN}"
        measure = partial(_fixed_work, (sizes | {"runs": runs}) if runs else sizes, device)
        task = "de.many_runs" if runs else "de.rand1bin"
        return work(name, task, measure, device, sizes=sizes, goals=goals)

    def defaults(device: str, budget: int) -> Workload:
        name = f"default settings, {budget:,} evaluations of {_DIM} variables"
        timing = work(name, "de.minimize", partial(_with_defaults, budget, device), device)
        if request.is_quick or device != "cpu":
            return timing
        return replace(timing, tasks=("de.minimize", "de.variant"), goals=[faster(0.5, CLASSIC)])

    if request.is_quick:
        yield rand1bin("cpu", "float64", (256, 30, 300))
        yield rand1bin("cuda", "float32", (256, 30, 2000))
        yield defaults("cpu", 10_000)
        return
    on_a_core = faster(8, BEST_PEER), faster(100, "scipy")
    small = faster(50, "evosax"), faster(50, BEST_PEER)
    memory = Goal("memory ≤ 2.2× the population", "populations", most=2.2)
    yield rand1bin("cpu", "float64", (256, 30, 1000), *on_a_core)
    yield rand1bin("cpu", "float64", (4096, 30, 60), *on_a_core)
    yield rand1bin("cuda", "float32", (2**20, 128, 200), faster(1.5, "evox"), memory)
    yield rand1bin("cuda", "float32", (256, 30, 10_000), *small)
    yield rand1bin("cuda", "float64", (2**20, 128, 100), memory)
    yield rand1bin("cuda", "float64", (256, 30, 10_000))
    yield rand1bin("cuda", "float32", (256, 30, 1000), runs=256)
    yield from (defaults(device, 300_000) for device in ("cpu", "cuda"))
    for name, times, is_compiled in (("compiled", 20, True), ("overhead in Python", 5, False)):
        goals = [faster(times, "scipy", "seconds_each")]
        measure = partial(_scipy_function, is_compiled)
        yield work(f"SciPy's function, {name}", "de.scipy_function", measure, goals=goals)
