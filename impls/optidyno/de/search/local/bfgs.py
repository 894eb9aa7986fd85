"""Projected BFGS from several starts at once, so that their points are evaluated together.

SciPy's local methods take one start and one point at a time, which would leave SIMD lanes, the GPU
and other workers idle.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.de.search.local.differences import Differences, Floats

_FIRST_MOVE, _LONGEST_MOVE = 0.05, 0.5  # in radii of the box
_MOST_MISSES = 8
_HOPE, _MOST_DOUBTS = 10, 3


def _rows(array: NDArray[Any], places: NDArray[np.intp]) -> NDArray[Any]:
    """Several times as quick as an index array, on arrays this small."""
    return array.take(places, 0)


class Bfgs:
    """`is_precise` takes central differences, and goes on for as long as anything is gained.

    Otherwise a search is dropped once its gains are too small to take it below the best known.
    """

    def __init__(self, differences: Differences, slots: int, is_precise: bool, best: float) -> None:
        self._differences, self._is_precise, self._best = differences, is_precise, best
        axes = len(differences.axes)
        self._costs, self._lengths = np.zeros((2, slots))
        self._gradients, self._directions = np.zeros((2, slots, axes))
        self._inverses, self._identity = np.zeros((slots, axes, axes)), np.eye(axes)
        self._misses, self._doubts, self._steps = np.zeros((3, slots), int)

    def run(self, starts: Iterator[NDArray[Any]]) -> None:
        """A slot whose search has ended takes the next start."""
        first = [next(starts) for _ in self._costs]
        self._points, live = np.array(first), np.arange(len(first))
        self._begin(live)
        while len(live):
            ended = self._step(live)
            for slot in live[ended]:
                if (start := next(starts, None)) is None:
                    live = live[live != slot]
                else:
                    self._points[slot] = start
                    self._begin(slot)

    def _begin(self, slots: Any) -> None:
        self._costs[slots], self._directions[slots], self._lengths[slots] = np.inf, 0, 1
        self._misses[slots] = self._doubts[slots] = self._steps[slots] = 0

    def _step(self, live: NDArray[np.intp]) -> NDArray[np.bool_]:
        differences, points = self._differences, _rows(self._points, live)
        trials = differences.moved(
            points, self._lengths[live][:, None] * _rows(self._directions, live)
        )
        costs, moves = differences.costs(trials), differences.between(points, trials)
        gains = self._costs[live] - costs
        hits = (gains > 0) & np.isfinite(costs)
        (hit,), (missed,) = hits.nonzero(), (~hits).nonzero()
        if len(missed):
            self._shorten(live[missed], _rows(moves, missed), gains[missed])
        if len(hit):
            self._accept(live[hit], _rows(trials, hit), costs[hit], _rows(moves, hit), gains[hit])
        is_stuck = ~(_rows(self._directions, live).any(axis=1) & (hits | moves.any(axis=1)))
        return np.asarray(
            is_stuck | (self._misses[live] > _MOST_MISSES) | (self._doubts[live] >= _MOST_DOUBTS)
        )

    def _shorten(self, slots: NDArray[np.intp], moves: Floats, gains: Floats) -> None:
        """To the bottom of the parabola through what is known."""
        expected = -(_rows(self._gradients, slots) * moves).sum(axis=1)
        self._lengths[slots] *= np.fmin(np.fmax(expected / (expected - gains) / 2, 0.1), 0.5)
        self._misses[slots] += 1

    def _accept(
        self,
        slots: NDArray[np.intp],
        points: NDArray[Any],
        costs: Floats,
        moves: Floats,
        gains: Floats,
    ) -> None:
        differences, here = self._differences, points[:, self._differences.columns]
        if self._is_precise:
            gradients, curvatures = differences.central(points, costs)
        else:
            gradients, curvatures = differences.forward(points, costs), np.zeros(moves.shape)
        is_free = np.where(gradients > 0, here > differences.lower, here < differences.upper)
        changes = (gradients - _rows(self._gradients, slots)) * (moves != 0)
        inverses = self._updated(slots, moves, changes)
        if len(new := (self._steps[slots] == 0).nonzero()[0]):
            steep = np.abs(_rows(gradients, new)).max(axis=1, keepdims=True) / _FIRST_MOVE
            known = _rows(curvatures, new)
            inverses[new] = (1 / np.where(known > 0, known, steep))[:, None] * self._identity
        directions = -np.einsum("sij,sj->si", inverses, gradients * is_free) * is_free
        reaches = np.abs(directions).max(axis=1)
        if not (is_finite := np.isfinite(reaches)).all():
            directions[~is_finite] = reaches[~is_finite] = 0

        self._best = min(self._best, costs.min())
        promise = gains - (directions * gradients).sum(axis=1)
        is_doubtful = promise <= 8 * differences.epsilon * np.abs(costs)
        if not self._is_precise:
            is_doubtful |= _HOPE * promise < costs - self._best
        self._doubts[slots] = (self._doubts[slots] + 1) * is_doubtful
        self._points[slots], self._costs[slots], self._gradients[slots] = points, costs, gradients
        self._inverses[slots], self._directions[slots], self._misses[slots] = (
            inverses,
            directions,
            0,
        )
        self._lengths[slots] = np.fmin(_LONGEST_MOVE / reaches, 1)
        self._steps[slots] += 1

    def _updated(self, slots: NDArray[np.intp], s: Floats, y: Floats) -> Floats:
        """The inverse Hessians after steps s that changed the gradients by y."""
        inverses, bend = _rows(self._inverses, slots), (s * y).sum(axis=1)
        pulled = np.einsum("sij,sj->si", inverses, y)
        ratio = (pulled * y).sum(axis=1) / bend
        is_convex = (bend > 0) & np.isfinite(ratio) & (ratio > 0)
        # A step that fell short stretches the whole estimate, as no line search goes further.
        stretch = np.where(is_convex, np.fmin(np.fmax(1 / ratio, 1), 4), 3)
        if not self._is_precise:
            stretch = np.where(is_convex & (self._steps[slots] == 1), 1 / ratio, stretch)
        pulled, ratio = pulled * stretch[:, None], ratio * stretch
        half = np.where(
            is_convex[:, None], ((1 + ratio[:, None]) * s / 2 - pulled) / bend[:, None], 0
        )
        change = half[:, :, None] * s[:, None, :]
        return np.asarray(stretch[:, None, None] * inverses + change + change.transpose(0, 2, 1))
