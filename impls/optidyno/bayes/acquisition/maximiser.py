"""Finds the point where an acquisition function is highest.

It screens Sobol candidates, and climbs from the most promising. A grid is first climbed as if it
were continuous. The result is then rounded, and moved one coordinate at a time while that helps.
"""

from collections.abc import Callable, Iterable
from functools import lru_cache

import numpy as np

from optidyno.bayes.acquisition.function import EXCLUDED, Acquisition, Maxima
from optidyno.bayes.arrays import Flags, Floats
from optidyno.bayes.space import Space

CANDIDATES = 2048
"""A space of no more points is searched whole."""
STARTS = 10
_SCREENED = 1024
_NEARBY_STARTS, _NEARBY_WIDTH = 3, 0.1
_MOST_ROUNDS, _MOST_STEPS = 3, 20
_WORTH_A_STEP = 1e-6
_DRAWS = 256
_NEAR_DRAWS, _SPREAD_SHARE, _LEAST_WIDTH, _REDRAWN_SHARE = 60, 0.7, 0.12, 0.25
_TOLERATED_NATS, _NEAR_SQUARE = 4.0, 0.1
_MOST_LISTED = 100_000


def sobol(count: int, dim: int, seed: int) -> Floats:
    """The first points of a scrambled Sobol sequence in the unit cube."""
    from scipy.stats import qmc  # half a second, which `import` need not take

    return np.asarray(qmc.Sobol(dim, rng=seed).random_base2((count - 1).bit_length())[:count])


@lru_cache(maxsize=4)
def _unshifted(dim: int) -> Floats:
    return sobol(_SCREENED, dim, 0)


class Maximiser:
    """Holds a space's candidates, which last from one fit of the model to the next."""

    def __init__(self, space: Space) -> None:
        self._space = space
        listed = space.listed(CANDIDATES)
        self._is_listed = listed is not None
        self._base = _unshifted(space.dim) if listed is None else listed
        self.candidates = self._base
        self.iterations = 0.0
        """Of the last suggestion's first climb, as the mean over its starts."""

    def renew(self, seed: list[int]) -> None:
        """A shift around the unit cube leaves Sobol points as even, and is quicker to draw."""
        if not self._is_listed:
            shares = self._base + np.random.default_rng(seed).random(self._space.dim)
            shares -= shares >= 1
            self.candidates = self._space.spread(shares)

    def best(
        self,
        acquisition: Acquisition,
        incumbents: Floats,
        lengths: Floats,
        allows: Callable[[Floats], bool],
        random: np.random.Generator,
    ) -> Floats:
        """The best point that `allows` passes, or if there is none, the best."""
        seen = [(self.candidates, acquisition.values(self.candidates, again=True))]
        if not self._is_listed:
            starts = self._starts(seen[0][1], incumbents, random)
            seen += self._ascend(acquisition, starts, lengths, random)
        points, values = max(seen, key=lambda each: each[1].max())
        if allows(highest := points[values.argmax()]):
            return np.asarray(highest)
        points, values = (np.concatenate(each) for each in zip(*seen, strict=True))
        ranked = (points[place] for place in np.argsort(-values, kind="stable"))
        return self._first(allows, ranked, otherwise=highest)

    def near(
        self,
        leaders: Floats,
        highest: Floats,
        acquisition: Acquisition,
        allows: Callable[[Floats], bool],
        random: np.random.Generator,
    ) -> Floats:
        """The best of some draws around good trials, unless it is far worse than `highest`.

        A rough objective has lucky spots that no smooth model foresees. Its maximum would be
        tried again and again, where nearly as good a point is a new chance.
        """
        space, centres = self._space, leaders[random.integers(len(leaders), size=_NEAR_DRAWS)]
        widths = np.maximum(_SPREAD_SHARE * leaders.std(axis=0), _LEAST_WIDTH)
        is_redrawn = space.categorical & (
            (random.random(centres.shape) < _REDRAWN_SHARE) | (centres < 0)
        )
        centres = np.where(is_redrawn, space.categories(random.random(centres.shape)), centres)
        drawn = space.snap(self._scattered(centres, widths, random))
        values = acquisition.values(np.vstack([drawn, highest]))
        ranked = np.argsort(-values[:-1])[: np.sum(values[:-1] > values[-1] - _TOLERATED_NATS)]
        return np.asarray(next(filter(allows, drawn[ranked]), highest))

    def swapped(
        self,
        leader: Floats,
        tried: Floats,
        acquisition: Acquisition,
        lengths: Floats,
        random: np.random.Generator,
    ) -> Floats | None:
        """The leader with one choice changed, to one that no trial has made near it.

        A choice that was only ever tried at poor points looks poor itself.
        """
        categorical, around = self._space.categorical, self._space.neighbours(leader[None], random)
        swaps = around[0, (around[0] != leader)[:, categorical].any(axis=1)]
        swaps = swaps[(swaps == leader)[:, list(self._space.deciding)].all(axis=1)]
        if not len(swaps):
            return None
        weights, values = np.where(categorical, 1.0, lengths**-2), acquisition.values(swaps)
        ranked = swaps[np.argsort(-values)[: np.count_nonzero(values > EXCLUDED)]]
        return next((n for n in ranked if ((tried - n) ** 2 @ weights).min() > _NEAR_SQUARE), None)

    def any(self, allows: Callable[[Floats], bool], random: np.random.Generator) -> Floats:
        """A random point, that `allows` passes if any does."""
        drawn = self._space.spread(random.random((_DRAWS, self._space.dim)))
        return self._first(allows, drawn, otherwise=drawn[0])

    def _first(
        self, allows: Callable[[Floats], bool], points: Iterable[Floats], otherwise: Floats
    ) -> Floats:
        if (found := next(filter(allows, points), None)) is not None:
            return found
        rest = self._space.listed(_MOST_LISTED)
        return otherwise if rest is None else next(filter(allows, rest), otherwise)

    def _scattered(
        self, centres: Floats, widths: Floats | float, random: np.random.Generator
    ) -> Floats:
        """With normal steps in the numbers, reflected at the bounds."""
        numbers = 1 - abs(1 - abs(centres + widths * random.standard_normal(centres.shape)))
        return np.where(self._space.categorical, centres, numbers.clip(0, 1))

    def _starts(self, values: Floats, incumbents: Floats, random: np.random.Generator) -> Floats:
        """The incumbents, the best candidate, and others in proportion to their improvement."""
        space = self._space
        own = np.where(space.categorical, incumbents, incumbents.clip(0, 1))
        if len(own) == 1:  # or a coordinate that has reached its bound may never leave it
            nearby = self._scattered(own.repeat(_NEARBY_STARTS, axis=0), _NEARBY_WIDTH, random)
            own = np.concatenate([nearby, own])
        keys = values - np.log(random.standard_exponential(len(values)))
        keys[values.argmax()] = np.inf
        drawn = STARTS - len(own)
        chosen = self.candidates[np.sort(np.argpartition(-keys, drawn)[:drawn])]
        return np.concatenate([chosen, own if space.is_box else space.snap(own)])

    def _ascend(
        self, acquisition: Acquisition, points: Floats, lengths: Floats, random: np.random.Generator
    ) -> list[tuple[Floats, Floats]]:
        space = self._space

        def climb(starts: Floats, held: Flags) -> Maxima:
            lower, upper = np.where(held, starts, 0.0), np.where(held, starts, 1.0)
            return acquisition.climb(starts, lower, upper, lengths, race=True)

        if not space.categorical.all():
            points, values, self.iterations = climb(points, space.held(points))
            if space.is_box and not space.discrete.any():
                return [(points, values)]
        points = space.snap(points)
        if not space.discrete.any():
            return [(points, acquisition.values(points))]
        seen: list[tuple[Floats, Floats]] = []
        for _ in range(_MOST_ROUNDS):
            before = np.unique(points, axis=0)
            points = self._step_around(acquisition, before.copy(), seen, random)
            if space.discrete.all():
                break
            points, values, _ = climb(points, space.discrete | space.held(points))
            if not space.is_box:  # a number may have crossed into another branch
                values = acquisition.values(points := space.snap(points))
            seen.append((points, values))
            if np.array_equal(points[:, space.discrete], before[:, space.discrete]):
                break
        return seen

    def _step_around(
        self,
        acquisition: Acquisition,
        points: Floats,
        seen: list[tuple[Floats, Floats]],
        random: np.random.Generator,
    ) -> Floats:
        """Moves each point to its best neighbour, until none is better."""
        values, moving = acquisition.values(points), np.arange(len(points))
        seen.append((points.copy(), values.copy()))
        for _ in range(_MOST_STEPS):
            around = self._space.neighbours(points[moving], random)
            flat = around.reshape(-1, self._space.dim)
            seen.append((flat, acquisition.values(flat)))
            heights = seen[-1][1].reshape(len(moving), -1)
            rises = heights.max(axis=1) > values[moving] + _WORTH_A_STEP
            if not len(moving := moving[rises]):
                break
            best = heights[rises].argmax(axis=1)
            points[moving], values[moving] = around[rises, best], heights[rises, best]
        return points
