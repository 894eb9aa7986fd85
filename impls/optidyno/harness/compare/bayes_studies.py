"""The Optuna studies that `bayes.py` measures, each in a worker process with one thread."""

import gc
import statistics
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from optidyno import bayes, de, meter

PEER = "optuna"
PLAIN = "numba, warp=False"
RASTRIGIN = 0
"""Stands among BBOB's numbers for a shifted Rastrigin function, which needs no `ioh`."""
_WARM_UP_TRIALS = 12


class Task(NamedTuple):
    functions: tuple[int, ...]
    """BBOB's numbers, one for each objective."""
    dim: int
    trials: int
    seed: int
    is_integer: bool = False


def _height(function: int, task: Task) -> Callable[[list[float]], float]:
    """Above the function's optimum. Every seed has an instance of its own."""
    if function == RASTRIGIN:
        optimum = np.random.default_rng(task.seed).uniform(-4, 4, task.dim)
        return lambda x: float(de.problems.rastrigin(x - optimum))
    import ioh

    problem: Any = ioh.get_problem(function, task.seed + 1, task.dim)
    return lambda x: problem(x) - problem.optimum.y


def _objective(task: Task) -> Callable[[Any], list[float]]:
    heights = [_height(each, task) for each in task.functions]
    names = [f"x{axis}" for axis in range(task.dim)]

    def objective(trial: Any) -> list[float]:
        if task.is_integer:
            x = [trial.suggest_int(name, -50, 50) / 10 for name in names]
        else:
            x = [trial.suggest_float(name, -5, 5) for name in names]
        return [height(x) for height in heights]

    return objective


def _study(contender: str, task: Task) -> Any:
    import optuna

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sampler: Any
    if contender == PEER:
        sampler = optuna.samplers.GPSampler(seed=task.seed)
    elif contender == PLAIN:
        sampler = bayes.GPSampler(backend="numba", seed=task.seed, warp=False)
    else:
        sampler = bayes.GPSampler(backend=contender, seed=task.seed)
    return optuna.create_study(sampler=sampler, directions=["minimize"] * len(task.functions))


def _seconds(study: Any, objective: Callable[[Any], list[float]], trials: int) -> float:
    started = time.perf_counter()
    study.optimize(objective, n_trials=trials)
    return time.perf_counter() - started


def warm_up(contender: str) -> float:
    """The seconds for imports, compiled code and, on a GPU, its libraries."""
    task, started = Task((RASTRIGIN,), 20, _WARM_UP_TRIALS, 0), time.perf_counter()
    _study(contender, task).optimize(_objective(task), n_trials=task.trials)
    return time.perf_counter() - started


def whole(contender: str, task: Task) -> dict[str, Any]:
    """From the first trial to the last, with Optuna's own bookkeeping and the objective."""
    study = _study(contender, task)
    seconds = _seconds(study, _objective(task), task.trials)
    regret = study.best_value if len(task.functions) == 1 else None
    return {
        "functions": task.functions,
        "dim": task.dim,
        "seed": task.seed,
        "seconds": seconds,
        "regret": regret,
    }


def resumed(backend: str, task: Task, suggestions: int) -> dict[str, Any]:
    """A new sampler takes over a study of random trials."""
    import optuna

    gc.collect()  # an earlier study's model would count towards this one's memory
    objective, random = _objective(task), np.random.default_rng(task.seed)
    kinds: Any = {
        f"x{axis}": optuna.distributions.FloatDistribution(-5, 5) for axis in range(task.dim)
    }
    study = _study(backend, task)
    for x in random.uniform(-5, 5, (task.trials, task.dim)).tolist():
        params = dict(zip(kinds, x, strict=True))
        values = objective(optuna.trial.FixedTrial(params))
        study.add_trial(
            optuna.trial.create_trial(params=params, distributions=kinds, values=values)
        )
    cold, *warm = (_seconds(study, objective, 1) for _ in range(suggestions + 1))
    run: dict[str, Any] = {
        "cold_seconds": cold,
        "seconds": statistics.mean(warm),
        "longest_seconds": max(warm),
    }
    if backend != "cuda":
        return run
    import torch

    energy = meter.measure(lambda: study.optimize(objective, n_trials=1)).gpu
    peak = torch.cuda.max_memory_allocated()
    torch.cuda.reset_peak_memory_stats()
    return run | {
        "gpu_joules": energy.joules,
        "why_no_gpu_energy": energy.why_not,
        "gpu_bytes": peak,
    }
