"""Kernel Tuner's strategies, with their defaults."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from optidyno.harness.compare.contender import contender
from optidyno.harness.compare.replay import Key, replay

# Those of its 23 settings that were the best on at least one of the public tables. The best counts.
_TRADE_OFFS = """bayes_opt:time dual_annealing:time dual_annealing:energy genetic_algorithm:time
    greedy_ils:energy greedy_mls:energy"""
# Where time alone counts, those that were the best or near it for some table and budget; and the
# share of the seeds that each gets.
_FASTEST = {
    **dict.fromkeys(("genetic_algorithm", "adaptive_tabu_greywolf", "diff_evo"), 1.0),
    **dict.fromkeys(("pso", "firefly_algorithm"), 1.0),
    **dict.fromkeys(("hybrid_vndx", "simulated_annealing"), 2 / 3),
    **dict.fromkeys(("bayes_opt", "dual_annealing", "minimize"), 1 / 4),
}
_FROM_A_START = "genetic_algorithm", "greedy_ils", "simulated_annealing"
_PACED_BY_THE_BUDGET = "simulated_annealing", "dual_annealing"
_MOST_STARTS = 20
_FAILURES = {"bayes_opt": 1e20}
"""Its own mark of a failure. The greatest float, which it would get, makes its model NaN."""


def _search(
    strategy: str,
    cost: Callable[[dict[str, Any]], float | None],
    space: Any,
    configs: frozenset[Key],
    max_evals: int,
    seed: int,
    **first_options: Any,
) -> None:
    """If it stops early it starts again, and what it has measured before is free."""
    known: dict[Key, float | None] = {}

    def look_up(key: Key) -> float | None:
        if key not in known:
            known[key] = cost(dict(zip(space, key, strict=True))) or _FAILURES.get(strategy)
        return known[key]

    for start in range(_MOST_STARTS):
        options = {"max_fevals": max_evals} | ({} if start else first_options)
        replay(strategy, options, space, configs, look_up, seed * _MOST_STARTS + start)
        if len(known) >= min(max_evals, len(configs)):
            return


def trade_off(
    strategy: str, metric: str, table: Any, func: Any, space: Any, max_evals: int, seed: int
) -> None:
    """As under `tune_cache`, it knows in advance which configurations fail."""

    def cost(config: dict[str, Any]) -> float:
        costs = list(func(config).values())
        return float(costs[0] if metric == "time" else math.prod(costs))

    _search(strategy, cost, space, frozenset(n for n in table if table[n]), max_evals, seed)


def fastest(
    strategy: str, func: Any, space: Any, configs: Any, max_evals: int, seed: int, prior: Any = None
) -> None:
    """It finds a failure by trying it, as on a GPU. The prior's best is its `x0`."""

    def cost(config: dict[str, Any]) -> float | None:
        return next(iter((func(config) or {}).values()), None)

    start = {"x0": list(next(iter(prior)))} if prior else {}
    _search(strategy, cost, space, configs, max_evals, seed, **start)


_kernel_tuner = partial(contender, needs=("kernel_tuner",), restarts=True, is_slow=True)
for _strategy, _metric in (each.split(":") for each in _TRADE_OFFS.split()):
    _kernel_tuner("nemo.replay", "kernel_tuner", setup=f"{_strategy}, {_metric}")(
        partial(trade_off, _strategy, _metric)
    )
for _task, _strategies in (("nemo.fastest", _FASTEST), ("nemo.prior", _FROM_A_START)):
    for _strategy in _strategies:
        _kernel_tuner(
            _task,
            f"kernel_tuner {_strategy}",
            ignores_budget=_strategy not in _PACED_BY_THE_BUDGET,
            seed_share=_FASTEST.get(_strategy, 1),
        )(partial(fastest, _strategy))
