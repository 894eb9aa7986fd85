"""Runs one of Kernel Tuner's strategies on a function, as its simulation mode does on a file.

`tune_cache` reads its file and builds its search space for every run, which takes far longer than
the search does. Here a space is built once, and the strategies are called as they are.
"""

import copy
import random
import types
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np

Key = tuple[Any, ...]

_NO_LIMIT_ON_THREADS = 10**9
_MOST_REPEATS = 500
"""In a row. Some strategies would go on for ever once their population has converged."""


class _Runner:
    """What a strategy uses of Kernel Tuner's runners. A repeat is free, and a failure is not."""

    dev = types.SimpleNamespace(max_threads=_NO_LIMIT_ON_THREADS)

    def __init__(self, cost: Callable[[Key], float | None]) -> None:
        self._cost, self._repeats = cost, 0
        self._results: dict[Key, dict[str, Any]] = {}

    def add_strategy_time(self, seconds: float) -> None:
        """No time is kept."""

    def run(self, configs: Iterable[Sequence[Any]], options: Any) -> list[dict[str, Any] | None]:
        return [self._result(tuple(each), options) for each in configs]

    def _result(self, key: Key, options: Any) -> dict[str, Any] | None:
        from kernel_tuner.util import RuntimeFailedConfig

        if options.budget.is_done() or self._repeats > _MOST_REPEATS:
            return None
        self._repeats += 1
        if key not in self._results:
            cost, self._repeats = self._cost(key), 0
            outcome = {"__error__": RuntimeFailedConfig()} if cost is None else {"time": cost}
            self._results[key] = dict(zip(options.tune_params, key, strict=True)) | outcome
            options.budget.add_evaluations(1)
        return self._results[key]


@cache
def _searchspace(parameters: tuple[tuple[str, Key], ...], configs: frozenset[Key]) -> Any:
    from kernel_tuner.searchspace import Searchspace
    from kernel_tuner.util import infer_restrictions_from_cache

    lists = {name: list(values) for name, values in parameters}
    entries = {key: dict(zip(lists, key, strict=True)) for key in configs}
    exists = infer_restrictions_from_cache({"tune_params_keys": list(lists), "cache": entries})
    searchspace = Searchspace(lists, [exists], _NO_LIMIT_ON_THREADS)
    searchspace.get_list_param_indices_numpy()  # kept, so that no run has to make it again
    return searchspace


def _unused(searchspace: Any) -> Any:
    """A copy that remembers no neighbours, since those steer a strategy's random choices."""
    fresh = copy.copy(searchspace)
    vars(fresh).update({k: copy.deepcopy(v) for k, v in vars(fresh).items() if "neighbor" in k})
    return fresh


def replay(
    strategy: str,
    options: dict[str, Any],
    space: dict[str, list[Any]],
    configs: frozenset[Key],
    cost: Callable[[Key], float | None],
    seed: int,
) -> None:
    """One run among `configs`, with those `strategy_options`. A cost of None is a failure."""
    from kernel_tuner.interface import Options, strategy_map
    from kernel_tuner.util import StopCriterionReached, TuningBudget

    parameters = tuple((name, tuple(sorted(values))) for name, values in space.items())
    searchspace = _unused(_searchspace(parameters, configs))
    tuning_options = Options(
        strategy_options=Options(options),
        tune_params=searchspace.tune_params,
        budget=TuningBudget(None, min(options["max_fevals"], len(configs))),
        objective=["time"],
        objective_higher_is_better=[False],
        verbose=False,
    )
    random.seed(seed)
    np.random.seed(seed)
    with suppress(StopCriterionReached):
        strategy_map[strategy].tune(searchspace, _Runner(cost), tuning_options)
