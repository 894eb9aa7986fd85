"""Finds the new, allowed configuration with the greatest expected improvement."""

from collections.abc import Sequence
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from optidyno import bayes
from optidyno.nemo.backends.boundary import Boundary
from optidyno.nemo.backends.features import Features
from optidyno.nemo.backends.search import Search
from optidyno.nemo.spaces.moves import Spread
from optidyno.nemo.spaces.space import Space, points_of
from optidyno.nemo.types import Floats, Point

_CANDIDATES, _MOST_SCREENED = 1024, 2**13
_DRAWS_PER_RENEWAL, _RENEWAL_GROWTH = 4096, 1.1
_CLIMBS, _WALKS, _MOST_STEPS, _NEIGHBOURS = 5, 3, 3, 64
_REAL_STEPS, _DISCRETE_STEPS, _MOVES = 1, 5, 96
_MARGIN, _NARROWEST = 0.5, 1e-6
_MOST_MODELLED, _KEPT = 256, 160
_MOST_PENDING, _LIE_QUANTILE = 128, 0.25
_SMALL_SPAN = 0.5
"""A small space gets few evaluations, so the prior counts. This makes it expect broad trends."""

Scored = tuple[Floats, Floats]
"""Points, and the height of the acquisition at each."""


def _joined(found: Sequence[Scored]) -> Scored:
    places, heights = (np.concatenate(each) for each in zip(*found, strict=True))
    return places, heights


def _highest(found: Sequence[Scored]) -> Floats:
    """Of equals the last, which for a step of a climb is its start."""
    places, heights = _joined(found)
    return np.asarray(places[::-1][heights[::-1].argmax()])


class _Magnified(Features):
    """Stretched so that a small allowed region fills the model's cube, as a whole space would."""

    def __init__(self, space: Space, sample: Floats) -> None:
        super().__init__(space, 1.0)
        features = super().of(sample)
        margins = _MARGIN * features.std(axis=0)
        lows = (features.min(axis=0) - margins).clip(0)
        widths = (features.max(axis=0) + margins).clip(max=1) - lows
        is_kept = self.held | (widths < _NARROWEST)
        self._lows, self._widths = np.where(is_kept, 0, lows), np.where(is_kept, 1, widths)

    def of(self, places: Floats) -> Floats:
        return (super().of(places) - self._lows) / self._widths

    def moved(self, places: Floats, features: Floats) -> Floats:
        return super().moved(places, self._lows + features * self._widths)


class Proposer:
    """A Gaussian process of the history, and the candidates that it scores."""

    def __init__(self, search: Search, *, warp: bool) -> None:
        self._search, self._space, self._random = search, search.space, search.random
        listed = self._space.listed
        self._is_whole = listed is not None and len(listed) <= _MOST_SCREENED
        self._features = Features(search.space, _SMALL_SPAN if self._is_whole else 1.0)
        self._model = bayes.Model(self._features.categorical, warp=warp)
        self._modelled, self._seen = np.empty(0, np.intp), 0
        self._candidates, self._renew_at = np.empty((0, len(self._space.names))), 0.0
        self._boundary = Boundary(self._space)

    def propose(
        self,
        costs: Floats,
        level: int,
        leader: int,
        marks: Sequence[float] = (),
        *,
        refit: bool = False,
    ) -> Point | None:
        """To beat the row `leader` in the column `level`, with the earlier ones within bounds.

        `marks` has each column's threshold, and for the last column, the answer's cost.
        """
        history = self._search.history
        if self._space.is_tight and not self._is_whole and not self._seen:
            sample = np.vstack([self._search.sampler.draw(), history.places])
            self._features = _Magnified(self._space, sample)
        rows = self._rows(costs, leader)
        places, values = history.places[rows], costs[rows]
        if pending := list(self._search.pending)[-_MOST_PENDING:]:
            # A constant liar: taken as good but not the best, they turn the search elsewhere.
            lie = np.nanquantile(costs, _LIE_QUANTILE, axis=0, method="higher")
            places = np.vstack([places, pending])
            values = np.vstack([values, *[lie] * len(pending)])
        points = self._features.of(places)
        self._model.update(points, values, straight_to=dict(enumerate(marks)), refit=refit)
        limits = dict(enumerate(marks[:level]))
        gain = self._model.improvement(level, costs[leader, level], limits)
        if len(history) >= self._renew_at:
            self._renew()
        places, heights = self._candidates, gain.at(self._screened, again=True)
        if not self._is_whole:
            starts = np.vstack([history.places[leader], places[np.argsort(-heights)[:_CLIMBS]]])
            found = [(places, heights), *self._explore(gain, starts)]
            if self._space.restrictions:
                found = self._within_restrictions(gain, starts[0], found)
            places, heights = _joined(found)
        ranked = (tuple(places[row].tolist()) for row in np.argsort(-heights, kind="stable"))
        return next(filter(self._search.is_new, ranked), None) or next(self._search.shuffled, None)

    def _rows(self, costs: Floats, leader: int) -> NDArray[np.intp]:
        """A long run's model keeps the best rows and a sample of the rest, to stay quick."""
        self._modelled = np.append(self._modelled, np.arange(self._seen, len(costs)))
        self._seen = len(costs)
        if len(self._modelled) > _MOST_MODELLED:
            ranks = costs.argsort(axis=0).argsort(axis=0)
            merit = np.minimum(ranks[:, 0], ranks.sum(axis=1).argsort().argsort())
            order = merit.argsort(kind="stable")
            rest = self._random.choice(order[_KEPT // 2 :], _KEPT // 2, replace=False)
            self._modelled = np.unique([leader, *order[: _KEPT // 2], *rest])
        return self._modelled

    def _renew(self) -> None:
        space, random = self._space, self._random
        later = _RENEWAL_GROWTH * len(self._search.history) + 4
        self._renew_at = np.inf if self._is_whole else later
        first = self._search.history.places[0]
        if space.listed is not None:
            self._candidates = space.listed[random.permutation(len(space.listed))[:_MOST_SCREENED]]
        elif space.restrictions:
            self._candidates = np.vstack([self._search.sampler.draw(), first])
        else:
            self._candidates = space.draw(_DRAWS_PER_RENEWAL, random)[:_CANDIDATES]
        if space.restrictions and not self._is_whole:
            self._spread = Spread.of(space, self._candidates[:_CANDIDATES])
            if len(space.reals):
                self._boundary.survey(self._candidates)
        self._screened = self._features.of(self._candidates)

    def _explore(self, gain: bayes.Improvement, starts: Floats) -> list[Scored]:
        """Climbs along the ordered parameters, and then walks between discrete neighbours."""
        features = self._features

        def scored(places: Floats) -> Scored:
            return places, gain.at(features.of(places))

        summits = starts
        if not features.held.all():
            summits = features.moved(starts, gain.climb(features.of(starts), features.held))
        found = [scored(summits)]
        if len(features.discrete):
            walkers = np.vstack([starts[0], self._best_allowed(*found[0], _WALKS - 1)])
            for _ in range(_MOST_STEPS):
                found.append(scored(self._neighbours(walkers)))
                if not len(walkers := self._best_allowed(*found[-1], _WALKS)):
                    break
        return found

    def _within_restrictions(
        self, gain: bayes.Improvement, leader: Floats, found: list[Scored]
    ) -> list[Scored]:
        """Adds climbs that keep to the restrictions, unless the best that was found meets them."""
        space, moves = self._space, self._search.sampler.moves

        def height(places: Floats) -> Floats:
            return gain.at(self._features.of(places))

        def score(places: Floats) -> Floats:
            heights, is_allowed = np.full(len(places), -np.inf), space.allowed(places)
            if is_allowed.any():
                heights[is_allowed] = height(places[is_allowed])
            return heights

        places, heights = _joined(found[1:])
        is_allowed = space.allowed(places)
        kept = [found[0], (places[is_allowed], heights[is_allowed])]
        if is_allowed[heights.argmax()] and not space.is_tight:
            return kept
        start = leader if self._search.count % 2 else _highest(kept)
        for _ in range(_DISCRETE_STEPS if len(self._features.discrete) else _REAL_STEPS):
            kept.append(moves.climbed(start, score, self._spread, _MOVES))
            start = _highest(kept[-1:])
        if len(space.reals):
            places = self._boundary.climb(start, height)
            kept.append((places, score(places)))
        return kept

    def _best_allowed(self, places: Floats, heights: Floats, count: int) -> Floats:
        ranked = points_of(places[np.argsort(-heights)])
        allowed = filter(self._space.allows, dict.fromkeys(ranked))
        return np.array(list(islice(allowed, count))).reshape(-1, places.shape[1])

    def _neighbours(self, places: Floats) -> Floats:
        """One discrete parameter changed, or two, since a restriction may tie them together."""
        space, random = self._space, self._random
        around = places[random.integers(len(places), size=_NEIGHBOURS)]
        for rows in (np.arange(_NEIGHBOURS), np.arange(_NEIGHBOURS // 3)):
            axes = random.choice(self._features.discrete, len(rows))
            sizes = space.sizes[axes]
            jumps = np.floor(random.random(len(rows)) * sizes)
            steps = around[rows, axes] + random.choice([-2, -1, -1, 1, 1, 2], len(rows))
            is_jump = space.categorical[axes] | (random.random(len(rows)) < 0.25)
            around[rows, axes] = np.where(is_jump, jumps, steps.clip(0, sizes - 1))
        return around
