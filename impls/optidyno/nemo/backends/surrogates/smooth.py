"""The sampler's Gaussian process as a surrogate, for reals and long ranges of integers."""

import numpy as np

from optidyno import bayes
from optidyno.nemo.backends.search import Search
from optidyno.nemo.backends.surrogates import Aim, Gain, Surrogate
from optidyno.nemo.types import Floats

_MARGIN, _NARROWEST = 0.5, 1e-6
_LIE_QUANTILE = 0.25
_SMALL_SPAN = 0.5
"""A small space gets few evaluations, so the prior counts. This makes it expect broad trends."""


class Smooth(Surrogate):
    """With `is_fixed` False, past costs may change from step to step, and it is always refitted."""

    def __init__(self, search: Search, *, is_fixed: bool = True) -> None:
        space = self._space = search.space
        self._axes, self._is_fixed = space.free if len(space.free) else np.arange(1), is_fixed
        self._held = space.categorical[self._axes]
        self._model = bayes.Model(self._held.tolist(), warp=is_fixed)
        self._lows = np.zeros(len(self._axes))
        self._widths = np.where(self._held | (not search.is_whole), 1, 1 / _SMALL_SPAN)
        if space.is_tight and not search.is_whole:
            self._magnify(np.vstack([search.sampler.draw(), search.history.places]))

    def _magnify(self, sample: Floats) -> None:
        """So that a small allowed region fills the model's cube, as a whole space would."""
        features = self._features(sample)
        margins = _MARGIN * features.std(axis=0)
        lows = (features.min(axis=0) - margins).clip(0)
        widths = (features.max(axis=0) + margins).clip(max=1) - lows
        is_kept = self._held | (widths < _NARROWEST)
        self._lows, self._widths = np.where(is_kept, 0, lows), np.where(is_kept, 1, widths)

    def _features(self, places: Floats) -> Floats:
        """A column for each parameter that can vary."""
        columns = np.where(self._space.categorical, places, self._space.shares(places))
        return np.ascontiguousarray((columns[:, self._axes] - self._lows) / self._widths)

    def screen(self, candidates: Floats) -> None:
        self._screened = self._features(candidates)

    def gain(self, places: Floats, costs: Floats, pending: Floats, aim: Aim) -> Gain:
        if len(pending):
            # A constant liar: taken as good but not the best, they turn the search elsewhere.
            lie = np.nanquantile(costs, _LIE_QUANTILE, axis=0, method="higher")
            places, costs = np.vstack([places, pending]), np.vstack([costs, *[lie] * len(pending)])
        marks, points = dict(enumerate(aim.marks)), self._features(places)
        self._model.update(points, costs, straight_to=marks, refit=not self._is_fixed)
        gain = self._model.improvement(aim.level, aim.best, dict(enumerate(aim.marks[: aim.level])))

        def climb(starts: Floats) -> Floats:
            if self._held.all():
                return starts
            shares, summits = (
                self._space.shares(starts),
                gain.climb(self._features(starts), self._held),
            )
            shares[:, self._axes] = self._lows + summits * self._widths
            return np.where(self._space.categorical, starts, self._space.places(shares))

        return Gain(
            lambda others: gain.at(self._features(others)),
            lambda: gain.at(self._screened, again=True),
            climb,
        )
