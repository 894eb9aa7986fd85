"""Finds the new, allowed configuration with the greatest expected improvement."""

from collections.abc import Sequence
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from optidyno.core.blas import one_blas_thread
from optidyno.nemo.backends.boundary import Boundary
from optidyno.nemo.backends.search import Prior, Search
from optidyno.nemo.backends.surrogates import Aim, Gain, Surrogate
from optidyno.nemo.spaces.moves import Spread
from optidyno.nemo.spaces.space import points_of
from optidyno.nemo.types import Floats, Point

_CANDIDATES, _LISTED_CANDIDATES, _FROM_A_PRIOR = 1024, 4096, 64
_DRAWS_PER_RENEWAL, _RENEWAL_GROWTH = 4096, 1.1
_CLIMBS, _WALKS, _MOST_STEPS, _NEIGHBOURS = 5, 3, 3, 64
_REAL_STEPS, _DISCRETE_STEPS, _MOVES = 1, 5, 96
_MOST_MODELLED, _KEPT, _MOST_PENDING = 256, 160, 128

Scored = tuple[Floats, Floats]
"""Points, and the height of the acquisition at each."""


def _joined(found: Sequence[Scored]) -> Scored:
    places, heights = (np.concatenate(each) for each in zip(*found, strict=True))
    return places, heights


def _highest(found: Sequence[Scored]) -> Floats:
    """Of equals the last, which for a step of a climb is its start."""
    places, heights = _joined(found)
    return np.asarray(places[::-1][heights[::-1].argmax()])


class Proposer:
    """The candidates that a surrogate scores, and the climbs from the best of them."""

    def __init__(self, search: Search, surrogate: Surrogate) -> None:
        self._search, self._space, self._random = search, search.space, search.random
        self._surrogate, self._boundary = surrogate, Boundary(self._space)
        self._discrete = np.setdiff1d(self._space.free, self._space.reals)
        self._modelled, self._seen = np.empty(0, np.intp), 0
        self._candidates, self._renew_at = np.empty((0, len(self._space.names))), 0.0

    @property
    def candidates(self) -> Floats:
        """Every allowed point, or a sample that is renewed as the history grows."""
        if len(self._search.history) >= self._renew_at:
            self._renew()
        return self._candidates

    def change_to(self, surrogate: Surrogate) -> None:
        """The candidates stay, since restrictions can make them slow to draw."""
        self._surrogate = surrogate
        surrogate.screen(self._candidates)

    @one_blas_thread()
    def propose(self, costs: Floats, leader: int | None, aim: Aim) -> Point | None:
        """`leader` is the row to beat, if any has worked."""
        search = self._search
        if not len(places := self.candidates):
            return None
        leaders, known = [] if leader is None else [leader], search.history.places
        rows = self._rows(costs, leaders)
        pending = np.vstack([known[:0], *list(search.pending)[-_MOST_PENDING:]])
        gain = self._surrogate.gain(known[rows], costs[rows], pending, aim)
        heights = gain.at_candidates()
        if leaders and not search.is_whole:
            starts = np.vstack([known[leaders], places[np.argsort(-heights)[:_CLIMBS]]])
            found = [(places, heights), *self._explore(gain, starts)]
            if self._space.restrictions:
                found = self._within_restrictions(gain, starts[0], found)
            places, heights = _joined(found)
        ranked = (tuple(places[row].tolist()) for row in np.argsort(-heights, kind="stable"))
        return next(filter(search.is_new, ranked), None) or next(search.shuffled, None)

    def _rows(self, costs: Floats, leaders: list[int]) -> NDArray[np.intp]:
        """A long run's model keeps the best rows and a sample of the rest, to stay quick."""
        self._modelled = np.append(self._modelled, np.arange(self._seen, len(costs)))
        self._seen = len(costs)
        if len(self._modelled) > _MOST_MODELLED:
            ranks = costs.argsort(axis=0).argsort(axis=0)
            merit = np.minimum(ranks[:, 0], ranks.sum(axis=1).argsort().argsort())
            order = merit.argsort(kind="stable")
            rest = self._random.choice(order[_KEPT // 2 :], _KEPT // 2, replace=False)
            self._modelled = np.unique([*leaders, *order[: _KEPT // 2], *rest])
        return self._modelled

    def _renew(self) -> None:
        search, space, random = self._search, self._space, self._random
        later = _RENEWAL_GROWTH * len(search.history) + 4
        self._renew_at = np.inf if search.is_whole else later
        if space.listed is not None:
            order = random.permutation(len(space.listed))
            self._candidates = space.listed[
                order if search.is_whole else order[:_LISTED_CANDIDATES]
            ]
        elif space.restrictions:
            self._candidates = np.vstack([search.sampler.draw(), search.history.places[:1]])
        else:
            self._candidates = space.draw(_DRAWS_PER_RENEWAL, random)[:_CANDIDATES]
        if space.restrictions and not search.is_whole and len(self._candidates):
            self._spread = Spread.of(space, self._candidates[:_CANDIDATES])
            if len(space.reals):
                self._boundary.survey(self._candidates)
        if not search.is_whole:
            self._candidates = np.vstack([self._candidates, *map(self._best_of, search.priors)])
        self._surrogate.screen(self._candidates)

    def _best_of(self, prior: Prior) -> Floats:
        """Its best allowed points, with a parameter that it did not have drawn at random."""
        rows = np.argsort(prior.costs, axis=0)[:_FROM_A_PRIOR].ravel()
        places, drawn = prior.places[rows], self._space.draw(len(rows), self._random)
        places = np.where(np.isnan(places), drawn, places)
        return np.asarray(places[self._space.allowed(places)])

    def _explore(self, gain: Gain, starts: Floats) -> list[Scored]:
        """Climbs along the ordered parameters, and then walks between discrete neighbours."""

        def scored(places: Floats) -> Scored:
            return places, gain.at(places)

        found = [scored(gain.climb(starts))]
        if len(self._discrete):
            walkers = np.vstack([starts[0], self._best_allowed(*found[0], _WALKS - 1)])
            for _ in range(_MOST_STEPS):
                found.append(scored(self._neighbours(walkers)))
                if not len(walkers := self._best_allowed(*found[-1], _WALKS)):
                    break
        return found

    def _within_restrictions(self, gain: Gain, leader: Floats, found: list[Scored]) -> list[Scored]:
        """Adds climbs that keep to the restrictions, unless the best that was found meets them."""
        space, moves = self._space, self._search.sampler.moves

        def score(places: Floats) -> Floats:
            heights, is_allowed = np.full(len(places), -np.inf), space.allowed(places)
            if is_allowed.any():
                heights[is_allowed] = gain.at(places[is_allowed])
            return heights

        places, heights = _joined(found[1:])
        is_allowed = space.allowed(places)
        kept = [found[0], (places[is_allowed], heights[is_allowed])]
        if is_allowed[heights.argmax()] and not space.is_tight:
            return kept
        start = leader if self._search.count % 2 else _highest(kept)
        for _ in range(_DISCRETE_STEPS if len(self._discrete) else _REAL_STEPS):
            kept.append(moves.climbed(start, score, self._spread, _MOVES))
            start = _highest(kept[-1:])
        if len(space.reals):
            places = self._boundary.climb(start, gain.at)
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
            axes = random.choice(self._discrete, len(rows))
            sizes = space.sizes[axes]
            jumps = np.floor(random.random(len(rows)) * sizes)
            steps = around[rows, axes] + random.choice([-2, -1, -1, 1, 1, 2], len(rows))
            is_jump = space.categorical[axes] | (random.random(len(rows)) < 0.25)
            around[rows, axes] = np.where(is_jump, jumps, steps.clip(0, sizes - 1))
        return around
