"""The design of the trials that come before the model. Pickled samplers name this module."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from optuna.distributions import BaseDistribution, CategoricalDistribution
from optuna.samplers import BaseSampler
from optuna.study import Study
from optuna.trial import FrozenTrial

from optidyno.bayes.study.parameters import Parameters, axis_of

_MOST_STRATA = 1000


class LatinHypercube(BaseSampler):
    """Gives each parameter one value from each of its strata, in random order, and then any.

    A number's strata leave out one more at either end of its range. People choose a range around
    the values that they expect to be good, and the model reaches the ends by itself.
    """

    _decoded: Mapping[str, tuple[BaseDistribution, dict[float, Any]]] = {}
    """The values of each parameter's shares, which are far quicker to find together."""

    def __init__(self, seed: int, strata: float) -> None:
        self._random, self._strata = np.random.default_rng(seed), int(min(strata, _MOST_STRATA))
        self._shares: dict[str, list[float]] = {}

    def __getstate__(self) -> dict[str, Any]:
        """Without what is decoded, which holds the user's choices."""
        return {name: each for name, each in vars(self).items() if name != "_decoded"}

    def reseed_rng(self) -> None:
        self._random = np.random.default_rng()

    def infer_relative_search_space(self, study: Study, trial: FrozenTrial) -> dict[str, Any]:
        return {}

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        return {}

    def sample_independent(
        self,
        study: Study,
        trial: FrozenTrial,
        param_name: str,
        param_distribution: BaseDistribution,
    ) -> Any:
        if param_name not in self._shares:
            self._shares[param_name] = self._stratified(param_name, param_distribution)
        left = self._shares[param_name]
        try:
            share = left.pop()
        except IndexError:
            share = self._random.random()
        distribution, values = self._decoded.get(param_name, (None, {}))
        if distribution != param_distribution or share not in values:
            values = _values_of([share, *left], param_name, param_distribution)
            self._decoded = {**self._decoded, param_name: (param_distribution, values)}
        return values[share]

    def _stratified(self, name: str, distribution: BaseDistribution) -> list[float]:
        # With few values, the ones at the ends would never be drawn.
        is_few = axis_of(name, distribution).size <= self._strata + 2
        ends = 0 if is_few or isinstance(distribution, CategoricalDistribution) else 1
        places = self._random.permutation(self._strata) + self._random.random(self._strata) + ends
        return list((places / (self._strata + 2 * ends)).tolist())


def _values_of(shares: list[float], name: str, distribution: BaseDistribution) -> dict[float, Any]:
    alone = Parameters({name: distribution})
    rows = alone.space.decode(alone.space.spread(np.array(shares)[:, None])).tolist()
    return {share: alone.named(row)[name] for share, row in zip(shares, rows, strict=True)}
