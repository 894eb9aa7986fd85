"""Finds the point where an acquisition function is highest.

It screens Sobol candidates, and climbs from the most promising. A grid is first climbed as if it
were continuous. The result is then rounded, and moved one coordinate at a time while that helps.
"""

from collections.abc import Callable, Iterable
from itertools import chain, islice

import numpy as np

from optidyno.bayes.acquisition.function import Acquisition, Maxima
from optidyno.bayes.arrays import Flags, Floats
from optidyno.bayes.space import Space

CANDIDATES = 2048
STARTS = 10
_MOST_ROUNDS, _MOST_STEPS = 3, 20
_WORTH_A_STEP = 1e-6
_DRAWS = 256
_MOST_LISTED = 100_000


def sobol(count: int, dim: int, seed: int) -> Floats:
    """The first points of a scrambled Sobol sequence in the unit cube."""
    from scipy.stats import qmc  # half a second, which `import` need not take

    return np.asarray(qmc.Sobol(dim, rng=seed).random_base2((count - 1).bit_length())[:count])


class Maximiser:
    """Holds a space's candidates, which last from one fit of the model to the next."""

    def __init__(self, space: Space) -> None:
        self._space = space
        self._is_listed = space.size <= CANDIDATES
        self._base = space.listed() if self._is_listed else sobol(CANDIDATES, space.dim, 0)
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

    def any(self, allows: Callable[[Floats], bool], random: np.random.Generator) -> Floats:
        """A random point, that `allows` passes if any does."""
        drawn = self._space.spread(random.random((_DRAWS, self._space.dim)))
        return self._first(allows, drawn, otherwise=drawn[0])

    def _first(
        self, allows: Callable[[Floats], bool], points: Iterable[Floats], otherwise: Floats
    ) -> Floats:
        space = self._space
        rest = islice(space.every_point(), _MOST_LISTED) if space.discrete.all() else ()
        return next(filter(allows, chain(points, rest)), otherwise)

    def _starts(self, values: Floats, incumbents: Floats, random: np.random.Generator) -> Floats:
        """The best candidate, and others with chances in proportion to their improvement."""
        keys = values - np.log(random.standard_exponential(len(values)))
        keys[values.argmax()] = np.inf
        drawn = STARTS - len(incumbents)
        chosen = self.candidates[np.sort(np.argpartition(-keys, drawn)[:drawn])]
        inside = np.where(self._space.categorical, incumbents, incumbents.clip(0, 1))
        return np.concatenate([chosen, inside])

    def _ascend(
        self, acquisition: Acquisition, points: Floats, lengths: Floats, random: np.random.Generator
    ) -> list[tuple[Floats, Floats]]:
        space = self._space

        def climb(starts: Floats, held: Flags) -> Maxima:
            lower, upper = np.where(held, starts, 0.0), np.where(held, starts, 1.0)
            return acquisition.climb(starts, lower, upper, lengths)

        if not space.categorical.all():
            points, values, self.iterations = climb(points, space.categorical)
            if not space.discrete.any():
                return [(points, values)]
        points = space.snap(points)
        seen: list[tuple[Floats, Floats]] = []
        for _ in range(_MOST_ROUNDS):
            before = np.unique(points, axis=0)
            points = self._step_around(acquisition, before.copy(), seen, random)
            if space.discrete.all():
                break
            points, values, _ = climb(points, space.discrete)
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
