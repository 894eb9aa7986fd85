"""Draws allowed points from a restricted space: by rejection, or if it is tight, by a walk."""

import warnings
from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from optidyno.nemo.spaces import finding
from optidyno.nemo.spaces.moves import Moves, Spread
from optidyno.nemo.spaces.space import MOST_DRAWS, Space, points_of
from optidyno.nemo.types import Floats, Point

_WALKERS, _MOST_KNOWN, _KEPT = 64, 8, 1024
_LEAST_STEPS, _STEPS_PER_SPREAD = 8, 8
_STAGE_ROUNDS, _MOST_STAGES, _GROWTH = 8, 16, 1.2
_MOST_IDLE, _DRAWS, _STUCK, _SHORT = 16, 4096, 1e-6, 16


class Sampler:
    """For one search. The walk is a Markov chain whose points are uniform over what is allowed.

    Beside reals, one value of a short parameter can leave them a thousandth of the room that
    another does, and uniform points would never have it. So half the walkers keep such values.
    """

    def __init__(
        self, space: Space, random: np.random.Generator, known: Callable[[], Floats]
    ) -> None:
        """`known` gives the allowed points that the user has supplied."""
        self._space, self._random, self._known = space, random, known
        self.moves = Moves(space, random)
        self._held = np.flatnonzero((space.sizes <= _SHORT) & (len(space.reals) > 0))
        self._walkers = self._latest = np.empty((0, len(space.names)))

    @cached_property
    def _found(self) -> Floats:
        known = self._known()
        found = finding.allowed_points(self._space, is_thorough=not len(known))
        return np.vstack([known[:_MOST_KNOWN], self._random.permutation(found)])

    def _walk(self, rounds: int) -> Floats:
        """Each round moves every walker about once along each axis, and keeps where it ends."""
        space, walkers = self._space, self._walkers
        for _ in range(rounds):
            for step in range(_LEAST_STEPS + len(space.free)):
                if step % _STEPS_PER_SPREAD == 0:
                    spread = Spread.of(space, walkers)
                moved = self.moves.of(walkers, spread)
                is_changed = moved != walkers
                is_changed[::2][is_changed[::2, self._held].any(axis=1)] = False
                rows = np.flatnonzero(is_changed.any(axis=1))
                rows = rows[space.allowed(moved[rows])]
                walkers[rows] = moved[rows]
            self._latest = np.vstack([walkers, self._latest[: _KEPT - _WALKERS]])
        return self._latest[:_WALKERS]

    def _burn_in(self) -> None:
        space = self._space
        first = self._found[np.arange(_WALKERS) % len(self._found)]
        if len(self._held):
            distinct = np.sort(np.unique(self._found[:, self._held], True, axis=0)[1])
            if len(distinct) > 1:
                holding = first[_MOST_KNOWN::2]
                holding[:] = self._found[np.resize(distinct, len(holding))]
        self._walkers = first.copy()
        scales = np.zeros(len(space.names))
        for _ in range(_MOST_STAGES):  # until the walkers stop spreading
            self._latest, before = self._latest[:0], scales
            scales = Spread.of(space, self._walk(_STAGE_ROUNDS)).scales
            if np.median(before[space.free] / scales[space.free]) * _GROWTH > 1:
                break
        travel = np.median(np.abs(space.shares(self._walkers) - space.shares(first)), axis=0)
        solved = {axis for each in space.equalities for axis in each.reals}
        if stuck := [space.names[n] for n in space.reals if travel[n] < _STUCK and n not in solved]:
            warnings.warn(
                f"the restrictions leave {stuck[0]!r} all but no room, so it is hardly searched. "
                "Write an equality of reals as an expression, such as 'a + 2 * b == 1'",
                RuntimeWarning,
                stacklevel=2,
            )

    def draw(self) -> Floats:
        """Up to 1,024 points. Under tight restrictions, most were also in the last draw."""
        space = self._space
        if space.listed is not None:
            return space.listed[self._random.integers(len(space.listed), size=_KEPT)]
        if not space.is_tight:
            fresh = self._latest[:0]
            for _ in range(_DRAWS // _KEPT):
                if len(fresh) < _KEPT:
                    places = space.draw(_KEPT, self._random)
                    fresh = np.vstack([fresh, places[space.allowed(places)]])
            self._latest = np.vstack([fresh, self._latest])[:_KEPT]
        elif len(self._walkers):
            self._walk(1)
        elif len(self._found):
            self._burn_in()
        return self._latest

    def shuffled(self, is_new: Callable[[Point], bool]) -> Iterator[Point]:
        """As `Space.shuffled`, however tight the restrictions are."""
        space = self._space
        if space.listed is None and space.is_tight:
            if not len(self._found) and space.combinations > MOST_DRAWS:
                return
            idle = 0
            while idle < _MOST_IDLE and len(self._found):
                idle += 1
                places = self._walk(4) if len(self._walkers) else self.draw()[:_WALKERS]
                for point in filter(is_new, points_of(self._random.permutation(places))):
                    idle = 0
                    yield point
            yield from filter(is_new, points_of(self._found))
        yield from space.shuffled(is_new, self._random)
