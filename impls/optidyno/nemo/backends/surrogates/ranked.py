"""The surrogate for lists of values, such as a kernel's, and for any search with a prior.

Timings have cliffs, and a few are a hundred times the rest, so it models their ranks.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.special import log_ndtr, ndtr

from optidyno.nemo.backends.search import Search
from optidyno.nemo.backends.surrogates import Aim, Gain, Surrogate, scales
from optidyno.nemo.backends.surrogates.encoding import Encoding
from optidyno.nemo.backends.surrogates.guide import Guide, PastFailures
from optidyno.nemo.backends.surrogates.process import Group, Inputs, Process, inputs_of
from optidyno.nemo.types import Floats

_PESSIMISM = 0.7
"""The quantile of the costs so far that is expected far from all of them."""
_BOLDNESS = 1.5
"""Multiplies the uncertainty, which a fit to the points that the search chose understates."""
_TRUST, _DOUBT = 0.9, 0.1
"""The mean and variance of the priors' coefficient, while they are trusted."""
_LATER_TRUST, _LATER_DOUBT = 0.25, 0.3
_PRIOR_DISTANCE = 0.03
_FAILURE_SLOPE = 7.0
"""Multiplies the variance of the slopes, since most failures are of something that is too large."""
_FENCE, _FENCED = 1.3, -1e3
"""A success counts as 0 and a failure as 2. A point past the fence is ranked last: the metrics'
models never hear from where points fail, and go on promising gains there."""
_PAST_FAILURE = np.log(0.01)
"""For a point that failed in the priors. Another GPU may have room for it."""


class _Quantity:
    """One metric, or the failures. Its values are as the model sees them."""

    def __init__(
        self, encode: Callable[[Floats], tuple[list[Group], Floats]], offset: float
    ) -> None:
        self._groups_of, self._process = encode, Process(offset)
        self._candidates: Floats | None = None
        self._expected = np.empty(0)

    def _encoded(self, places: Floats) -> tuple[Inputs, Floats]:
        groups, expected = self._groups_of(places)
        return inputs_of(groups), expected

    def update(self, places: Floats, values: Floats, pending: Floats) -> None:
        groups, expected = self._groups_of(np.vstack([places, pending]))
        self._process.update(groups, values - expected[: len(values)])

    def predict(self, places: Floats, is_screened: bool) -> tuple[Floats, Floats]:
        """`is_screened` says that the same array will be asked about after every update."""
        if not is_screened:
            inputs, expected = self._encoded(places)
            means, deviations = self._process.predict(inputs)
            return means + expected, deviations
        if places is not self._candidates:
            self._candidates, (inputs, self._expected) = places, self._encoded(places)
            self._process.screen(inputs)
        means, deviations = self._process.predict_candidates()
        return means + self._expected, deviations


class Ranked(Surrogate):
    """While it trusts the priors, it models how today's costs differ from theirs.

    After that they are only inputs, whose worth is learned like any other's.
    """

    def __init__(self, search: Search, *, is_trusting: bool = False) -> None:
        self._encoding, levels = Encoding(search.space), range(len(search.history.ranking))
        self._guides = [Guide(self._encoding, search.priors, level) for level in levels]
        self._past_failures = PastFailures(self._encoding, search.priors)
        self._failures = _Quantity(self._for_failures, 1)
        self._begin(is_trusting)

    def stop_trusting(self) -> None:
        self._begin(False)

    def _begin(self, is_trusting: bool) -> None:
        self._is_trusting = is_trusting
        self._metrics = [
            _Quantity(partial(self._for_metric, guide), is_trusting and bool(guide))
            for guide in self._guides
        ]

    def _for_metric(self, guide: Guide, places: Floats) -> tuple[list[Group], Floats]:
        groups, expected = self._encoding.of(places, self._is_trusting and bool(guide))
        if not guide:
            return groups, expected
        scores = guide.at(places)
        mean = np.average(scores, axis=1, weights=guide.weights, keepdims=True)
        doubt = _DOUBT if self._is_trusting else _LATER_DOUBT
        groups += Group(mean, _PRIOR_DISTANCE), Group(mean, doubt, is_linear=True)
        if len(guide) > 1:  # which of them today is most like
            groups.append(Group((scores - mean) / len(guide) ** 0.5, 1, is_linear=True))
        if self._is_trusting:
            return groups, _TRUST * mean[:, 0]
        return groups, expected + _LATER_TRUST * mean[:, 0]

    def _for_failures(self, places: Floats) -> tuple[list[Group], Floats]:
        groups, _ = self._encoding.of(places)
        steeper = [
            n._replace(weight=n.weight * _FAILURE_SLOPE) if n.is_slope else n for n in groups
        ]
        return steeper, np.zeros(len(places))

    def screen(self, candidates: Floats) -> None:
        self._candidates, self._screened_failures = candidates, self._past_failures.at(candidates)

    def _update(
        self, level: int, places: Floats, costs: Floats, pending: Floats, limit: float
    ) -> float:
        """Returns the limit, on the model's scale."""
        guide, values = self._guides[level], costs
        if len(costs):
            is_guided = self._is_trusting and bool(guide)
            scale = guide.scale(costs) if is_guided else scales.normal_scores(costs)
            values = scale(np.append(costs, limit))
            values -= 0 if is_guided else np.quantile(values[:-1], _PESSIMISM)
            values, limit = values[:-1], values[-1]
        self._metrics[level].update(places, values, pending)
        return limit

    def gain(self, places: Floats, costs: Floats, pending: Floats, aim: Aim) -> Gain:
        failed = np.isnan(costs[:, 0])
        *limits, best = (
            self._update(level, places[~failed], costs[~failed, level], pending, limit)
            for level, limit in enumerate([*aim.marks[: aim.level], aim.best])
        )
        if failed.any():
            self._failures.update(places, 2.0 * failed, pending[:0])

        def at(others: Floats, is_screened: bool = False) -> Floats:
            means, deviations = self._metrics[aim.level].predict(others, is_screened)
            below = means.min() if np.isnan(best) else best
            heights = _log_improvement(below - means, _BOLDNESS * deviations)
            for metric, limit in zip(self._metrics, limits, strict=False):
                means, deviations = metric.predict(others, is_screened)
                heights += log_ndtr((limit - means) / deviations)
            if failed.any():
                means, deviations = self._failures.predict(others, is_screened)
                heights += 2 * log_ndtr((1 - means) / deviations)
                if failed.sum() > 1:  # one may be chance
                    heights += _FENCED * (means > _FENCE)
            past = self._screened_failures if is_screened else self._past_failures.at(others)
            return np.asarray(heights + _PAST_FAILURE * past)

        return Gain(at, lambda: at(self._candidates, True), lambda starts: starts)


def _log_improvement(leads: Floats, deviations: Floats) -> Floats:
    """Far behind, where the difference would cancel, it falls as the density does."""
    z = leads / deviations
    near = np.maximum(z, -6)
    gains = near * ndtr(near) + np.exp(-(near**2) / 2) / np.sqrt(2 * np.pi)
    return np.asarray(np.log(deviations * gains) + (near**2 - z**2) / 2)
