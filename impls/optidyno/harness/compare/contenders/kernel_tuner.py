"""Kernel Tuner, replaying a table in its simulation mode."""

import json
import math
import random
import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from optidyno.harness.bench.nemo_tables import Key, Truth

_STRATEGIES = """adaptive_tabu_greywolf bayes_opt diff_evo dual_annealing firefly_algorithm
    genetic_algorithm greedy_ils greedy_mls hybrid_vndx pso simulated_annealing"""
_MOST_STARTS = 20
_UNUSED = {"compile_time": 0.0, "verification_time": 0.0, "benchmark_time": 0.0}


def settings(metrics: int) -> list[tuple[str, str]]:
    """Each strategy, with each thing that it could be asked to minimise. It has no leeway."""
    objectives = ["time", "energy"][:metrics]
    single = [(name, objective) for name in _STRATEGIES.split() for objective in objectives]
    return single + [("nsga2", "both")] * (metrics > 1)


def _cache(truth: Truth) -> dict[str, Any]:
    space, entries = truth.table.space, {}
    for key, costs in truth.costs.items():
        entry = dict(zip(space, key, strict=True)) | _UNUSED
        if costs:
            entry |= {"time": costs[0], "power": costs[-1], "energy": math.prod(costs)}
        else:
            entry |= {"__error__": "RuntimeFailedConfig"}
        entries[",".join(map(str, key))] = entry
    return {
        "device_name": "table",
        "kernel_name": "table",
        "problem_size": [1],
        "tune_params_keys": list(space),
        "tune_params": {name: sorted(values) for name, values in space.items()},
        "objective": "time",
        "cache": entries,
    }


def tried(truth: Truth, strategy: str, objective: str, seed: int) -> list[Key]:
    """It is told in advance which configurations fail, as its own replay does.

    A strategy that stops early starts again with another seed, and its repeats are free.
    """
    from kernel_tuner import tune_cache

    aim: dict[str, Any] = {"objective": objective, "objective_higher_is_better": False}
    if objective == "both":
        aim = {"objectives": {"time": False, "power": False}}
    keys: dict[Key, None] = {}
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        path = Path(folder, "cache.json")
        path.write_text(json.dumps(_cache(truth)))
        for each_seed in range(seed * _MOST_STARTS, (seed + 1) * _MOST_STARTS):
            random.seed(each_seed)
            np.random.seed(each_seed)
            options = {"strategy": strategy, "strategy_options": {"max_fevals": truth.budget}}
            results, _ = tune_cache(str(path), quiet=True, seed=each_seed, **options, **aim)
            found = (tuple(each[name] for name in truth.table.space) for each in results if each)
            keys |= {key: None for key in found if key in truth.costs}
            if len(keys) >= truth.budget:
                break
    return list(keys)
