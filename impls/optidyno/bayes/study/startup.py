"""The design of the trials that come before the model. Pickled samplers name this module."""

from typing import Any

import numpy as np
from optuna.distributions import BaseDistribution, CategoricalDistribution
from optuna.samplers import BaseSampler
from optuna.study import Study
from optuna.trial import FrozenTrial

from optidyno.bayes.study.parameters import Parameters

_MOST_STRATA = 1000


class LatinHypercube(BaseSampler):
    """Gives each parameter one value from each of its strata, in random order, and then any.

    A number's strata leave out one more at either end of its range. People choose a range around
    the values that they expect to be good, and the model reaches the ends by itself.
    """

    def __init__(self, seed: int, strata: float) -> None:
        self._random, self._strata = np.random.default_rng(seed), int(min(strata, _MOST_STRATA))
        self._shares: dict[str, list[float]] = {}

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
        alone, random = Parameters({param_name: param_distribution}), self._random
        if param_name not in self._shares:
            # With few values, the ones at the ends would never be drawn.
            is_few = alone.space.size <= self._strata + 2
            ends = 0 if is_few or isinstance(param_distribution, CategoricalDistribution) else 1
            places = random.permutation(self._strata) + random.random(self._strata) + ends
            self._shares[param_name] = (places / (self._strata + 2 * ends)).tolist()
        try:
            share = self._shares[param_name].pop()
        except IndexError:
            share = random.random()
        return alone.decode(alone.space.spread(np.array([share])))[param_name]
