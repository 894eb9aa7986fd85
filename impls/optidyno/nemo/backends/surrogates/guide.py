"""What the priors say of one metric at any point: their own value, or else a model's."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from optidyno.nemo.backends.search import Prior
from optidyno.nemo.backends.surrogates import scales
from optidyno.nemo.backends.surrogates.encoding import Encoding
from optidyno.nemo.backends.surrogates.process import Process, inputs_of
from optidyno.nemo.spaces.space import points_of
from optidyno.nemo.types import Floats

_MOST_MODELLED = 160
_PESSIMISM = 0.75
"""The quantile of a prior's values that is expected far from all of them."""


class _Recalled:
    """One prior. A parameter that it did not have makes no difference to it."""

    def __init__(self, encoding: Encoding, places: Floats, scores: Floats) -> None:
        order = np.argsort(scores, kind="stable")
        self._encoding, self._is_unknown = encoding, np.isnan(places[0])
        self._places, self._scores = self._blanked(places[order]), scores[order]
        self._known = dict(zip(points_of(self._places[::-1]), self._scores[::-1], strict=True))
        self._usual = float(np.quantile(scores, _PESSIMISM))

    def _blanked(self, places: Floats) -> Floats:
        return np.where(self._is_unknown, self._encoding.corner, places)

    @cached_property
    def _process(self) -> Process:
        """Of the best rows, and of others at even steps of rank."""
        count, half = len(self._scores), _MOST_MODELLED // 2
        rows = np.union1d(np.arange(min(half, count)), np.linspace(0, count - 1, half).astype(int))
        groups, expected = self._encoding.of(self._places[rows])
        process = Process(0)
        process.update(groups, self._scores[rows] - self._usual - expected)
        return process

    def at(self, places: Floats) -> Floats:
        places = self._blanked(places)
        scores = np.array([self._known.get(each, np.nan) for each in points_of(places)])
        if (is_new := np.isnan(scores)).any():
            groups, expected = self._encoding.of(places[is_new])
            guesses = self._process.predict(inputs_of(groups))[0] + self._usual + expected
            scores[is_new] = np.maximum(guesses, self._scores[0] + 1e-3)  # a guess never leads
        return scores


class Guide:
    """For the column `level`, from those priors that have it."""

    def __init__(self, encoding: Encoding, priors: Sequence[Prior], level: int) -> None:
        kept = [(each, ~each.failed & ~np.isnan(each.costs[:, level])) for each in priors]
        runs = [(each.places[rows], each.costs[rows, level]) for each, rows in kept if rows.any()]
        self.weights = [each.weight for each, rows in kept if rows.any()]
        ratios = scales.Ratios.of([costs for _, costs in runs]) if runs else None
        self.scale = ratios.scale if ratios else scales.normal_scores
        """Gives a run's costs the scale of the scores."""
        self._priors = [_Recalled(encoding, n, self.scale(costs)(costs)) for n, costs in runs]

    def __len__(self) -> int:
        return len(self._priors)

    def at(self, places: Floats) -> Floats:
        """A column of scores for each prior."""
        return np.column_stack([each.at(places) for each in self._priors])


class PastFailures:
    """Where the priors failed."""

    def __init__(self, encoding: Encoding, priors: Sequence[Prior]) -> None:
        some = (each for each in priors if each.failed.any())
        self._priors = [_Recalled(encoding, each.places, 2.0 * each.failed - 1) for each in some]

    def at(self, places: Floats) -> Floats:
        """From 0 for a point that is like those that worked, to 1 for one that always failed."""
        chances = ((0.5 + each.at(places)).clip(0, 1) / len(self._priors) for each in self._priors)
        return sum(chances, np.zeros(len(places)))
