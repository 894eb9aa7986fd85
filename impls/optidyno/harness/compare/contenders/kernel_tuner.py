"""Kernel Tuner, replaying a table in its simulation mode."""

import json
import math
import random
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from optidyno.harness.compare.contender import contender

# Those of its 23 settings that were the best on at least one of the public tables. The best counts.
_SETTINGS = """bayes_opt:time dual_annealing:time dual_annealing:energy genetic_algorithm:time
    greedy_ils:energy greedy_mls:energy"""
_MOST_STARTS = 20
_UNUSED = {"compile_time": 0.0, "verification_time": 0.0, "benchmark_time": 0.0}


def _cache(table: Any, space: Any) -> dict[str, Any]:
    entries = {}
    for key, costs in table.items():
        entry = dict(zip(space, key, strict=True)) | _UNUSED
        if costs:
            entry |= {"time": costs[0], "energy": math.prod(costs)}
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


def tune(
    strategy: str, metric: str, table: Any, func: Any, space: Any, max_evals: int, seed: int
) -> None:
    """It replays a file, so the runner is then told of each configuration that it tried, in order.

    It knows in advance which configurations fail. If it stops early, it starts again.
    """
    from kernel_tuner import tune_cache

    options = {"strategy": strategy, "strategy_options": {"max_fevals": max_evals}}
    aim = {"objective": metric, "objective_higher_is_better": False}
    told = set()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "cache.json")
        path.write_text(json.dumps(_cache(table, space)))
        for each_seed in range(seed * _MOST_STARTS, (seed + 1) * _MOST_STARTS):
            random.seed(each_seed)
            np.random.seed(each_seed)
            results, _ = tune_cache(str(path), quiet=True, seed=each_seed, **options, **aim)
            for config in filter(None, results):
                if (key := tuple(config[name] for name in space)) in table and key not in told:
                    told.add(key)
                    func(config)
            if len(told) >= max_evals:
                return


for _strategy, _metric in (each.split(":") for each in _SETTINGS.split()):
    contender(
        "nemo.replay",
        "kernel_tuner",
        setup=f"{_strategy}, {_metric}",
        needs=("kernel_tuner",),
        restarts=True,
        is_slow=True,
    )(partial(tune, _strategy, _metric))
