"""The single tuning runs that `nemo.py` gathers."""

import math
import time
from typing import Any

from optidyno import nemo
from optidyno.harness.bench.nemo_tables import Source, truth_of
from optidyno.harness.bench.peers import kernel_tuner, optuna

OPTUNA, KERNEL_TUNER = "optuna", "kernel_tuner"
VAST = "10⁹ points"

_VAST_SPACE = {f"p{axis}": [2**power for power in range(10)] for axis in range(9)}
_VAST_EVALS = 200


def on_table(source: Source, contender: str, setting: tuple[str, ...], seed: int) -> dict[str, Any]:
    truth = truth_of(source)
    if contender == OPTUNA:
        tried = optuna.tried(truth, setting[0], seed)
    elif contender == KERNEL_TUNER:
        tried = kernel_tuner.tried(truth, setting[0], setting[1], seed)
    else:
        options: dict[str, Any] = {"max_evals": truth.budget, "backend": contender, "seed": seed}
        result = nemo.tune(truth.table, prefer=source.prefer, **options)
        tried = [tuple(each.config.values()) for each in result.trials]
    return truth.score(tried)


def on_published(name: str, backend: str, seed: int) -> dict[str, Any]:
    problem = nemo.problems.PUBLISHED[name]
    options: dict[str, Any] = {"max_evals": problem.max_evals, "backend": backend, "seed": seed}
    result = nemo.tune(problem, problem.space, prefer=problem.prefer, noisy=False, **options)
    return {"quality": problem.quality(result), "efficiency": problem.efficiency(result)}


def _vast(config: dict[str, int]) -> dict[str, float]:
    powers = [math.log2(each) for each in config.values()]
    return {
        "time": 1 + sum((each - axis) ** 2 for axis, each in enumerate(powers)) / 20,
        "power": 100 + sum(powers),
    }


def seconds_each(work: Source | str, seed: int) -> float:
    """The default backend's, for an evaluation. The objective's own microseconds are included."""
    options: dict[str, Any]
    if isinstance(work, Source):
        truth = truth_of(work)
        options = {"objective": truth.table, "prefer": work.prefer, "max_evals": truth.budget}
    elif work == VAST:
        options = {"objective": _vast, "space": _VAST_SPACE, "prefer": ["time:20%", "power"]}
        options |= {"max_evals": _VAST_EVALS, "restrictions": "p0 * p1 <= 1024"}
    else:
        problem = nemo.problems.PUBLISHED[work]
        options = {"objective": problem, "space": problem.space, "prefer": problem.prefer}
        options |= {"max_evals": problem.max_evals}
    brief: dict[str, Any] = options | {"max_evals": 12}
    nemo.tune(noisy=False, **brief)  # loads the compiled code
    started = time.perf_counter()
    result = nemo.tune(noisy=False, seed=seed, **options)
    return (time.perf_counter() - started) / result.evaluations
