"""Projected BFGS from several starts at once, so that their points are evaluated together.

SciPy's local methods take one start and one point at a time, which would leave SIMD lanes, the GPU
and other workers idle. Batches alternate: a trial for each search, then the probes around those
that gained, or the exact derivatives there. bfgs_kernel.py is the compiled version.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from optidyno.compiler.ir import padded
from optidyno.de.backends.stepper import Stepper
from optidyno.de.search.local.derivatives import (
    STEPS_BY_DIFFERENCES,
    Derivatives,
    match_differences,
)
from optidyno.de.search.local.differences import (
    CENTRAL_POWER,
    FORWARD_POWER,
    Differences,
    Floats,
    finite,
)
from optidyno.de.search.local.evaluations import Evaluations
from optidyno.devices.cpu.memory import aligned_zeros

FIRST_MOVE, LONGEST_MOVE = 0.05, 0.5  # in radii of the box
MOST_MISSES = 8
HOPE, MOST_DOUBTS = 10, 3

RENEWING, TRYING, PROBING, DERIVING, PAUSED = range(5)
PHASE, LIVE, HITS, STARTS, HAS_ALL_STARTS, SPENT, LAST_START, PAUSE_AT, IS_EXACT = range(9)
"""Places in `counts`."""

Slots = NDArray[np.int64]


class State(NamedTuple):
    """Arrays marked * have a row for each slot, which holds one search at a time."""

    points: NDArray[Any]
    costs: Floats
    counts: NDArray[np.int64]
    best: Floats  # one number
    starts: NDArray[Any]  # those yet to be taken, the next one last
    live: Slots
    hits: Slots  # those whose last trial gained
    iterates: NDArray[Any]  # *: the best point of each search
    values: Floats  # *: its cost
    gains: Floats  # *
    lengths: Floats  # *: of the next trial, as a share of the direction
    misses: NDArray[np.int64]  # *
    doubts: NDArray[np.int64]  # *
    steps: NDArray[np.int64]  # *
    has_ended: NDArray[np.bool_]  # *
    gradients: Floats  # *: this and the next four have padded rows
    directions: Floats  # *
    moves: Floats  # *
    inverses: Floats  # *: of the Hessians
    spare: Floats  # *: the kernel's working rows
    sides: Floats  # *
    axes: NDArray[np.intp]
    lower: Floats
    upper: Floats
    radius: Floats
    least: Floats
    dim: int
    epsilon: float
    probe_share: float
    is_precise: bool
    is_derived: NDArray[np.bool_]
    derivative: tuple[int, int, int]  # this and the rest are `Derivatives.for_kernel`, or blank
    rows: NDArray[Any]
    words: NDArray[np.int64]
    lanes: NDArray[Any]
    pace: NDArray[np.int64]


class Runner(Protocol):
    def run(self, stepper: Stepper) -> None:
        """Evaluates its batches until it has no more."""


def _rows(array: NDArray[Any], places: NDArray[Any]) -> NDArray[Any]:
    """Several times as quick as an index array, on arrays this small."""
    return array.take(places, 0)


def _dots(a: Floats, b: Floats) -> Floats:
    return np.asarray((a * b).cumsum(axis=1)[:, -1] + 0.0)


def _products(matrices: Floats, vectors: Floats) -> Floats:
    """The matrices are symmetric, and NumPy adds their rows in order."""
    return np.asarray((matrices * vectors[:, :, None]).sum(axis=1, initial=0.0))


class Bfgs(Stepper):
    """`is_precise` takes central differences, and goes on for as long as anything is gained.

    Otherwise a search is dropped once its gains are too small to take it below the best known.
    """

    kernel = "optidyno.de.search.local.bfgs_kernel"
    state: State
    _derivatives: Derivatives

    def __init__(self, differences: Differences, slots: int, is_precise: bool, best: float) -> None:
        self._differences, job = differences, differences.job
        axes, pitch, sides = len(differences.axes), padded(len(differences.axes)), 1 + is_precise
        super().__init__(job, slots * sides * axes)
        vectors = np.zeros((3, slots, pitch))
        self.state = State(
            points=self.points,
            costs=self.costs,
            counts=np.array([RENEWING, slots, 0, 0, 0, 0, 0, 0, 0], np.int64),
            best=np.array([best], np.float64),
            starts=self.points[:0],
            live=np.arange(slots),
            hits=np.arange(slots),
            iterates=np.zeros((slots, padded(job.dim)), job.dtype),
            values=np.zeros(slots),
            gains=np.zeros(slots),
            lengths=np.zeros(slots),
            misses=np.zeros(slots, np.int64),
            doubts=np.zeros(slots, np.int64),
            steps=np.zeros(slots, np.int64),
            has_ended=np.ones(slots, bool),
            gradients=vectors[0],
            directions=vectors[1],
            moves=vectors[2],
            inverses=aligned_zeros(slots * pitch**2, np.float64).reshape(slots, pitch, pitch),
            spare=np.zeros((slots, 4, pitch)),
            sides=np.zeros((slots, sides, axes)),
            axes=differences.axes,
            lower=differences.lower,
            upper=differences.upper,
            radius=differences.radius,
            least=differences.least,
            dim=job.dim,
            epsilon=differences.epsilon,
            probe_share=differences.epsilon ** (CENTRAL_POWER if is_precise else FORWARD_POWER),
            is_precise=is_precise,
            is_derived=self.is_derived,
            derivative=(0, 0, 0),
            rows=self.points[:0],
            words=np.zeros((0, 0), np.int64),
            lanes=self.points[:0],
            pace=np.zeros(0, np.int64),
        )
        self._gradients, self._directions, self._moves = vectors[:, :, :axes]
        self._inverses = self.state.inverses[:, :axes, :axes]

    def run(
        self, runner: Runner, starts: Iterator[NDArray[Any]], last_start: float = math.inf
    ) -> None:
        """A slot whose search has ended takes the next start, until `last_start` evaluations.

        `starts` gives points, or rows of them, which is quicker. It is read ahead.
        """
        counts = self.state.counts
        counts[LAST_START] = math.ceil(min(last_start, 2**62))
        while counts[LIVE] and counts[PHASE] != PAUSED:
            self._read_ahead(starts)
            runner.run(self)

    def refine(self, evaluations: Evaluations, start: NDArray[Any]) -> None:
        """One precise search. If it is long, it goes on with exact derivatives where they hold."""
        self.state.counts[PAUSE_AT], dim = STEPS_BY_DIFFERENCES, len(start)
        self.run(evaluations, iter([start]))
        if (state := self.state).counts[PHASE] != PAUSED:
            return
        point, found = state.iterates[0, :dim], self.costs.reshape(state.sides.shape)
        if first := evaluations.first_derivatives(point):
            self._derivatives, exact = first
            if match_differences(
                self._differences, exact, point, state.values[0], state.sides, found
            ):
                self.state, self.closure = state._replace(**self._derivatives.for_kernel), None
                state.counts[IS_EXACT] = True
        evaluations.run(self)

    def _read_ahead(self, starts: Iterator[NDArray[Any]]) -> None:
        """More than enough for every slot, if there are so many."""
        state, dim = self.state, self._differences.job.dim
        blocks = [state.starts[: state.counts[STARTS], :dim][::-1]]
        while sum(map(len, blocks)) <= len(state.live) and not state.counts[HAS_ALL_STARTS]:
            if (block := next(starts, None)) is None:
                state.counts[HAS_ALL_STARTS] = True
            else:
                blocks.append(np.atleast_2d(block))
        rows = np.concatenate(blocks)
        if len(rows) > len(state.starts):
            room = np.zeros((len(rows) + len(state.live), self.points.shape[1]), self.points.dtype)
            self.state, self.closure = state._replace(starts=room), None
        self.state.starts[: len(rows), :dim], state.counts[STARTS] = rows[::-1], len(rows)

    def step(self) -> int:
        state, counts = self.state, self.state.counts
        self.is_derived[0], axes = False, len(state.axes)
        if counts[PHASE] == TRYING:
            self._judge(state.live[: counts[LIVE]])
            if counts[HITS] and counts[IS_EXACT]:
                self.costs[:axes] = self._derivatives.at(state.iterates[0, : state.dim])
                self.is_derived[0], counts[PHASE] = True, DERIVING
                return axes
            if counts[HITS]:
                return self._batch(PROBING, self._probes(state.hits[: counts[HITS]]))
        elif counts[PHASE] == DERIVING and not np.isfinite(self.costs[:axes]).all():
            counts[IS_EXACT] = False
            return self._batch(PROBING, self._probes(state.hits[:1]))
        elif counts[PHASE] in (PROBING, DERIVING):
            self._turn(state.hits[: counts[HITS]])
            if counts[PAUSE_AT] and state.steps[0] == counts[PAUSE_AT] and not state.has_ended[0]:
                counts[PHASE] = PAUSED
                return 0
        counts[PHASE] = RENEWING
        if not self._renew():
            return 0
        live = state.live[: counts[LIVE]]
        moves = state.lengths[live][:, None] * _rows(self._directions, live)
        return self._batch(TRYING, self._differences.moved(_rows(state.iterates, live), moves))

    def _batch(self, phase: int, points: NDArray[Any]) -> int:
        self.points[: len(points)], self.state.counts[PHASE] = points, phase
        self.state.counts[SPENT] += len(points)
        return len(points)

    def _renew(self) -> bool:
        """Gives ended slots new starts, or drops them. False if it must wait for more starts."""
        state, counts = self.state, self.state.counts
        live = state.live[: counts[LIVE]]
        if not len(ended := live[state.has_ended[live]]):
            return True
        left = counts[STARTS] if counts[SPENT] < counts[LAST_START] else 0
        if left < len(ended) and counts[SPENT] < counts[LAST_START] and not counts[HAS_ALL_STARTS]:
            return False
        new = ended[:left]
        state.iterates[new] = state.starts[left - len(new) : left][::-1]
        state.values[new], state.lengths[new], state.has_ended[new] = np.inf, 1, False
        state.directions[new] = state.misses[new] = state.doubts[new] = state.steps[new] = 0
        kept = live[~state.has_ended[live]]
        state.live[: len(kept)], counts[LIVE] = kept, len(kept)
        counts[STARTS] -= len(new)
        return True

    def _judge(self, live: Slots) -> None:
        state, trials, costs = self.state, self.points[: len(live)], self.costs[: len(live)]
        moves = self._moves[live] = self._differences.between(_rows(state.iterates, live), trials)
        gains = state.gains[live] = state.values[live] - costs
        is_hit = (gains > 0) & np.isfinite(costs)
        (hit,), (missed,) = is_hit.nonzero(), (~is_hit).nonzero()
        if len(missed):
            self._shorten(live[missed], _rows(moves, missed), gains[missed])
        state.hits[: len(hit)], state.counts[HITS] = live[hit], len(hit)
        if len(hit):
            state.iterates[live[hit]], state.values[live[hit]] = _rows(trials, hit), costs[hit]
            state.best[0] = min(state.best[0], costs[hit].min())

    def _shorten(self, slots: Slots, moves: Floats, gains: Floats) -> None:
        """To the bottom of the parabola through what is known."""
        state, expected = self.state, -_dots(_rows(self._gradients, slots), moves)
        state.lengths[slots] *= np.fmin(np.fmax(expected / (expected - gains) / 2, 0.1), 0.5)
        state.misses[slots] += 1
        state.has_ended[slots] = (state.misses[slots] > MOST_MISSES) | ~moves.any(axis=1)

    def _probes(self, slots: Slots) -> NDArray[Any]:
        points = _rows(self.state.iterates, slots)
        sides = self.state.sides[slots] = self._differences.sides(points, self.state.is_precise)
        return self._differences.probes(points, sides)

    def _turn(self, slots: Slots) -> None:
        """Takes in the gradients, and finds the next directions."""
        state, differences = self.state, self._differences
        points, costs, sides = (
            _rows(n, slots) for n in (state.iterates, state.values, state.sides)
        )
        found = self.costs[: sides.size].reshape(sides.shape)
        if state.counts[IS_EXACT]:  # never at the first step, which alone needs curvatures
            gradients = curvatures = finite(found[:, 0] * state.radius)
        else:
            gradients, curvatures = differences.slopes(points, costs, sides, found)
        here, moves = differences.free(points), _rows(self._moves, slots)
        is_free = np.where(gradients > 0, here > differences.lower, here < differences.upper)
        changes = np.where(moves, gradients - _rows(self._gradients, slots), 0)
        inverses = self._updated(slots, moves, changes)
        if len(new := (state.steps[slots] == 0).nonzero()[0]):
            steep = np.abs(_rows(gradients, new)).max(axis=1, keepdims=True) / FIRST_MOVE
            known = _rows(curvatures, new)
            diagonals = (1 / np.where(known > 0, known, steep))[:, None]
            inverses[new] = np.where(np.eye(len(state.axes), dtype=bool), diagonals, 0)
        directions = np.where(is_free, -_products(inverses, np.where(is_free, gradients, 0)), 0)
        reaches = np.abs(directions).max(axis=1)
        if not (is_finite := np.isfinite(reaches)).all():
            directions[~is_finite] = reaches[~is_finite] = 0

        promise = state.gains[slots] - _dots(directions, gradients)
        is_doubtful = promise <= 8 * state.epsilon * np.abs(costs)
        if not state.is_precise:
            is_doubtful |= HOPE * promise < costs - state.best
        doubts = state.doubts[slots] = (state.doubts[slots] + 1) * is_doubtful
        self._gradients[slots], self._directions[slots] = gradients, directions
        self._inverses[slots], state.lengths[slots] = inverses, np.fmin(LONGEST_MOVE / reaches, 1)
        state.has_ended[slots], state.misses[slots] = (reaches == 0) | (doubts >= MOST_DOUBTS), 0
        state.steps[slots] += 1

    def _updated(self, slots: Slots, s: Floats, y: Floats) -> Floats:
        """The inverse Hessians after steps s that changed the gradients by y."""
        inverses, bend = self._inverses[slots], _dots(s, y)
        pulled = _products(inverses, y)
        ratio = _dots(pulled, y) / bend
        is_convex = (bend > 0) & np.isfinite(ratio) & (ratio > 0)
        # A step that fell short stretches the whole estimate, as no line search goes further.
        stretch = np.where(is_convex, np.fmin(np.fmax(1 / ratio, 1), 4), 3)
        if not self.state.is_precise:
            stretch = np.where(is_convex & (self.state.steps[slots] == 1), 1 / ratio, stretch)
        pulled, ratio = pulled * stretch[:, None], ratio * stretch
        half = np.where(
            is_convex[:, None], ((1 + ratio[:, None]) * s / 2 - pulled) / bend[:, None], 0
        )
        change = half[:, :, None] * s[:, None, :]
        return np.asarray(stretch[:, None, None] * inverses + (change + change.transpose(0, 2, 1)))
