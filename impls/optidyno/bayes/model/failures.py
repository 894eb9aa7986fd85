"""Keeps the search away from where trials fail.

A model of the failure rate becomes one more constraint. It has to be nearly a hard one: the
objective's model never hears from a failing region, so it goes on promising gains there that
outweigh any small chance of success.
"""

import math

import numpy as np

from optidyno.bayes.acquisition.function import EXCLUDED, Acquisition, Maxima
from optidyno.bayes.arrays import Flags, Floats
from optidyno.bayes.engine import Model
from optidyno.bayes.model import prior
from optidyno.bayes.model.surrogate import Surrogate

_STEP = 0.2  # from success to failure; small, so that the prior lets chance failures be noise
_SHORTEST_LENGTH = 0.3
_LEAST_NOISE = _STEP**2 / 40
_DOUBT = 0.01
_SLACK = 0.05
_SAFER_SHARE, _TOLERATED_EXCESS, _RECENT_TRIALS = 0.25, 0.17, 3
_STREAK_PER_STEP, _MOST_BOLDNESS = 5, 3


class FailureRate(Surrogate):
    """Of outcomes that are 1 for a failure and 0 for a success."""

    def _scaled(self, raw: Floats) -> Floats:
        return np.asarray((raw - raw.mean()) * _STEP)

    def _fit(self, points: Floats, raw: Floats, stderr: Floats | None) -> None:
        self.model.logs = prior.first_guess(points.shape[1])
        super()._fit(points, raw, stderr)
        logs = self.model.logs.copy()
        # Left alone, the fit follows a region's edge so closely that it forgets the region.
        logs[:-2] = np.minimum(logs[:-2], -2 * math.log(_SHORTEST_LENGTH))
        logs[-1] = max(logs[-1], math.log(_LEAST_NOISE))
        logs[-2:] += math.log(_DOUBT)  # shrinks the variances, and leaves the means
        self.model = self._engine.model(self.model.categorical, True, logs)

    def limit(self, points: Floats, failed: Flags) -> float:
        """A little over the rate around the safer successes.

        Less so after a failure, and more so after a run of successes, or the search would only
        creep towards a region's edge.
        """
        usual = np.quantile(self.model.predict(points[~failed])[0], _SAFER_SHARE)
        caution = 1 - failed[-_RECENT_TRIALS:].mean()
        boldness = min(1 + failed[::-1].argmax() / _STREAK_PER_STEP, _MOST_BOLDNESS)
        return float(usual + _TOLERATED_EXCESS * _STEP * caution * boldness)


class Fenced(Acquisition):
    """Ranks last the points whose failure rate is well past the limit.

    Once the safe region is known to hold no improvement, even a firm constraint is outweighed.
    """

    def __init__(self, inner: Acquisition, rate: Model, limit: float) -> None:
        self._inner, self._rate, self._fence = inner, rate, limit + _SLACK * _STEP

    def _fenced(self, values: Floats, rates: Floats) -> Floats:
        return np.where(rates > self._fence, EXCLUDED * (1 + rates - self._fence), values)

    def values(self, points: Floats, again: bool = False) -> Floats:
        rates, _ = (self._rate.predict_again if again else self._rate.predict)(points)
        return self._fenced(self._inner.values(points, again), rates)

    def climb(
        self, starts: Floats, lower: Floats, upper: Floats, lengths: Floats, race: bool = False
    ) -> Maxima:
        # No race, since the leader may end up past the fence.
        points, values, iterations = self._inner.climb(starts, lower, upper, lengths)
        return Maxima(points, self._fenced(values, self._rate.predict(points)[0]), iterations)
