"""Feasible points from all over the region, to start with and to screen."""

import math
from typing import Any

import numpy as np

from optidyno.bayes.acquisition.maximiser import CANDIDATES, sobol
from optidyno.bayes.arrays import Floats
from optidyno.bayes.minimizing.feasible.region import Region

SAME = 1e-6
"""Continuous coordinates this close differ only by the constraints' tolerances."""
_LISTED_AT_ONCE, _MOST_LISTED = 2**14, 2**18
_ENOUGH, _PROJECTED = 256, 64
_BLENDINGS, _BLENDS, _REPAIRED = 3, 256, 40
_MOST_DRAWS, _MOST_GENERATIONS = 2**16, 200
_LEAST_WIDTH, _SMALL_WIDTH = 1e-11, 0.5


class Sample:
    """Distinct feasible points, in an order that the seed fixes. It grows when all are tried."""

    def __init__(self, region: Region, seed: int, x0: Floats, focus: Floats | None) -> None:
        """Focuses the box on the region, or on a resumed search's `focus`.

        The model's prior on length scales would take all that varies within a tiny one for noise.
        """
        box, self._region, self._seed = region.box, region, seed
        self.solutions, self.points = np.empty((0, len(box.least))), np.empty((0, box.space.dim))
        self.is_whole = box.size <= _LISTED_AT_ONCE
        """It holds every feasible point."""
        self.closest, self.least_violation = box.least, math.inf
        """Of all the solutions that were checked."""
        self._batches = self._tried = 0
        self._is_spent = False
        with np.errstate(all="ignore"):
            found = self._listed() if self.is_whole else self._batch(self._feasible(x0))
        if not (len(found) or self.is_whole) and box.size <= _MOST_LISTED:
            found, self.is_whole = self._listed(), True
        box.focus(*(self._extent(box.points_of(found)) if focus is None else focus))
        self._add(found)
        self.candidates = self.points
        """The first batch, which a resumed search has too."""

    def untried(self, tried: Floats) -> tuple[Floats, Floats] | None:
        """The first solution whose point is none of those, and that point. `tried` only grows."""
        apart = SAME * ~self._region.box.space.discrete
        while self._tried < len(self.points) or self._grow():
            if not (abs(tried - self.points[self._tried]) <= apart).all(axis=1).any():
                return self.solutions[self._tried], self.points[self._tried]
            self._tried += 1
        return None

    def _grow(self) -> bool:
        """Whether it found more."""
        if self.is_whole or self._is_spent or not len(self.points):
            return False
        before, is_small = len(self.points), self._region.box.size <= _MOST_LISTED
        with np.errstate(all="ignore"):
            self._add(self._listed() if is_small else self._batch(self.solutions))
        self.is_whole, self._is_spent = is_small, len(self.points) == before
        return not self._is_spent

    def _add(self, solutions: Floats) -> None:
        box, solutions = self._region.box, np.concatenate([self.solutions, solutions])
        points = box.points_of(solutions)
        cells = np.where(box.space.discrete, points, np.rint(points / SAME)) + 0.0
        firsts = np.sort(np.unique(cells, axis=0, return_index=True)[1])
        self.solutions, self.points = solutions[firsts], points[firsts]
        self._batches += 1

    def _extent(self, points: Floats) -> tuple[Floats, Floats]:
        """On each axis where they fill a small part of the bounds: its start and its width."""
        if not len(points):
            return self._region.box.origin, self._region.box.widths
        widths = np.ptp(points, axis=0)
        is_pinned = widths < (SAME if self._region.has_equalities else _LEAST_WIDTH)
        is_small = (widths < _SMALL_WIDTH) & ~is_pinned
        return np.where(is_small, points.min(axis=0), 0.0), np.where(is_small, widths, 1.0)

    def _feasible(self, solutions: Floats) -> Floats:
        violations = self._region.violations(solutions)
        if violations.min(initial=math.inf) < self.least_violation:
            self.closest, self.least_violation = solutions[violations.argmin()], violations.min()
        return np.asarray(solutions[violations == 0])

    def _feasible_at(self, points: Any) -> Floats:
        box = self._region.box
        return self._feasible(box.solution_at(np.reshape(points, (-1, box.space.dim))))

    def _listed(self) -> Floats:
        found = self._feasible(self._region.box.every_solution())
        return np.random.default_rng(self._seed).permutation(found)

    def _batch(self, known: Floats) -> Floats:
        """Sobol points that are feasible. If they are few, others that were made so follow."""
        region, box = self._region, self._region.box
        random = np.random.default_rng([self._seed, self._batches])
        drawn = box.from_shares(sobol(CANDIDATES, box.space.dim, int(random.integers(2**63))))
        if len(hits := self._feasible_at(drawn)) >= _ENOUGH:
            return hits
        starts = drawn[:_PROJECTED]
        ends = np.array([region.nearest(each) for each in starts])
        if len(moved := self._feasible_at(ends)) < _PROJECTED:
            # From far away, they end in corners, where integers have no room to be rounded.
            moved = np.concatenate([moved, self._blends(ends, random)])
        found = np.concatenate([hits, moved, known])
        if not len(found) and not len(found := self._sought(random)):
            return found
        inside = box.points_of(found)
        if len(hits) + len(moved) < _PROJECTED / 2:
            edges = region.edges(random.choice(inside, _PROJECTED), starts)
            found = np.concatenate([found, self._feasible_at(edges)])
        if self._batches and box.space.discrete.any():
            near = [region.around(each, random) for each in random.permutation(inside)[:_PROJECTED]]
            found = np.concatenate([found, self._feasible_at(np.concatenate(near))])
        blends = found
        for _ in range(_BLENDINGS):
            if len(blends):
                blends = self._blends(box.points_of(blends), random)
                found = np.concatenate([found, blends])
        return np.concatenate([hits, random.permutation(found[len(hits) :])])

    def _blends(self, points: Floats, random: np.random.Generator) -> Floats:
        """Points between two others, since those that were moved all lie on the region's edge."""
        first, second = random.choice(points, (2, _BLENDS))
        between = first + random.random((_BLENDS, 1)) * (second - first)
        repaired = [self._region.nearest(each) for each in between[:_REPAIRED]]
        return self._feasible_at([*repaired, *between[_REPAIRED:]])

    def _sought(self, random: np.random.Generator) -> Floats:
        """A longer search, for when slopes led to no feasible point."""
        from scipy.optimize import differential_evolution

        region, box = self._region, self._region.box
        end = differential_evolution(
            region.violation_at,
            np.c_[box.low, box.high],
            maxiter=_MOST_GENERATIONS,
            tol=1e-9,
            rng=random,
            callback=lambda intermediate_result: not intermediate_result.fun,
            polish=False,
            init=box.from_shares(random.random((_PROJECTED, box.space.dim))),
        ).x
        found = self._feasible_at([end, region.nearest(end)])
        # A yes or a no gives that search nothing to go by.
        for _ in range(0 if region.has_equalities else _MOST_DRAWS // CANDIDATES):
            if not len(found):
                shares = random.random((CANDIDATES, box.space.dim))
                found = self._feasible_at(box.from_shares(shares))
        return found
