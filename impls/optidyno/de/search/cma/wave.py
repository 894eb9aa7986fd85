"""A wave: runs of CMA-ES that advance in lockstep. wave_kernel.py is the compiled version.

A run samples the pairs mean ± step · z F, for rows z of normal draws. It adapts the factor F rather
than the covariance FᵀF, as MA-ES does (Beyer and Sendhoff, 2017), so nothing is ever decomposed.
The worse half of the points have negative weights (Jastrebski and Arnold, 2006). Equations are
those of Hansen's tutorial; see parameters.py.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from optidyno.core import rng
from optidyno.de.backends.stepper import Stepper
from optidyno.de.job import Task
from optidyno.de.search.cma import parameters
from optidyno.de.search.cma.parameters import MOST_FOR_A_MATRIX, QUANTILES, Rates
from optidyno.de.search.cma.space import MARGIN, Floats, Space, clip, padded, pitch
from optidyno.devices.cpu.memory import aligned_zeros

RUNNING, CONVERGED, LEVEL, BEHIND, STALLED = range(5)
"""How a run has ended. It is `LEVEL` once it has come to the record, and `BEHIND` once its costs
are too close together to reach the best known."""

RUN = np.dtype(
    [
        *((name, np.int64) for name in ("key", "generation", "ending", "idle", "flats")),
        *((name, np.float64) for name in ("step", "best", "mark", "first_worst")),
    ]
)
"""`mark` is its median cost when it last made headway, `idle` generations ago."""
MEAN, STEP_PATH, DRAW_PATH, MOVE_PATH, BEST, VECTORS = range(6)
"""A run's `vectors`. The shape path is kept both as draws and as moves."""

MOST_SPREAD, MOST_CHANGE = 1.0, 0.3
MOST_FLATS, FLAT_GROWTH = 5, 1.4
HEADWAY = 0.5  # of a generation's spread of costs
LEAST_SIZE = 1e-3  # of the box's radius: a variable near 0 says nothing of its scale
_MOST_TERMS = 2**16  # that are multiplied out at once

Rows = NDArray[np.intp]


class Endings(NamedTuple):
    """What ends a run before it has converged."""

    best: float
    """The best cost known when the wave begins."""
    hope: float
    """A run is `BEHIND` at this many times the range of its costs above the best."""
    patience: int
    lifetime: int
    leaders_lifetime: int
    """In generations, all three. The last is for a run that has the best cost known."""
    record: float
    tolerance: float
    point: Floats
    reach: Floats
    """A run is `LEVEL` within `tolerance` of the `record`, or within `reach` of its `point`."""


class State(NamedTuple):
    """Arrays marked * have an entry for each run. Rows of variables are padded."""

    points: NDArray[Any]
    costs: Floats
    runs: NDArray[Any]  # *
    vectors: Floats  # *
    factors: Floats  # *: a matrix, or one row for its diagonal
    draws: Floats  # *: z for each pair, and then the shape path
    moves: Floats  # *: z F, likewise
    has_sampled: NDArray[np.bool_]
    live: NDArray[np.int64]  # this and the next three are the kernel's own
    least: Floats
    spare: Floats  # *
    shares: Floats  # *
    weights: Floats
    normals: Floats
    space: Space
    rates: Rates
    endings: Endings
    dim: int
    has_roots: bool
    epsilon: float


class Wave(Stepper):
    """Each key begins a run of `size` points a generation, which is even.

    `runs`, `vectors` and `factors` are all that a checkpoint needs. A wave that is given them
    begins by drawing the same points again.
    """

    kernel = "optidyno.de.search.cma.wave_kernel"
    state: State

    def __init__(
        self,
        job: Task,
        space: Space,
        size: int,
        keys: NDArray[np.int64],
        means: Floats,
        steps: Any,
        endings: Endings,
    ) -> None:
        count, dim, width, rows = (
            len(keys),
            job.dim,
            pitch(job.dim),
            parameters.factor_rows(job.dim),
        )
        super().__init__(job, count * size)
        runs, vectors = np.zeros(count, RUN), np.zeros((count, VECTORS, width))
        runs["key"], runs["step"], vectors[:, MEAN] = keys, steps, means
        runs["best"] = runs["mark"] = math.inf
        draws, moves = _zeros(2, count, size // 2 + 4, width)  # products take rows in fours
        factors = _zeros(count, rows, width)
        factors[:, :, :dim] = np.eye(dim) if rows > 1 else 1
        weights, rates = parameters.settings(dim, size)
        self.state = State(
            self.points,
            self.costs,
            runs,
            vectors,
            factors,
            draws=draws,
            moves=moves,
            has_sampled=np.zeros(1, bool),
            live=np.zeros(count, np.int64),
            least=np.zeros(1),
            spare=_zeros(count, rows + 8, width),
            shares=np.zeros((count, 2, size)),
            weights=weights,
            normals=parameters.normals(),
            space=space,
            rates=rates,
            endings=endings,
            dim=dim,
            has_roots=bool(space.is_root.any()),
            epsilon=float(np.finfo(job.dtype).eps),
        )
        self._size, self._pairs = size, size // 2

    def step(self) -> int:
        state = self.state
        if state.has_sampled[0]:
            self._update(np.flatnonzero(state.runs["ending"] == RUNNING))
        state.has_sampled[0] = True
        if len(live := np.flatnonzero(state.runs["ending"] == RUNNING)):
            self._sample(live)
        return len(live) * self._size

    def _sample(self, live: Rows) -> None:
        state, runs, pairs, dim = self.state, self.state.runs[live], self._pairs, self.state.dim
        keys = rng.draw(runs["key"], runs["generation"])[:, None]
        words = rng.draw(keys, np.arange(pairs * ((dim + 3) // 4)))
        picks = words.view(np.uint16).reshape(len(live), pairs, -1)[:, :, :dim] % QUANTILES
        draws, factors = padded(state.normals.take(picks)), state.factors[live]
        if factors.shape[1] > 1:
            moves = _product(draws[:, :, :dim].transpose(2, 0, 1), factors.transpose(1, 0, 2))
        else:
            moves = draws * factors
        state.draws[live, :pairs], state.moves[live, :pairs] = draws, moves
        steps = runs["step"][:, None, None, None] * np.array([[1.0], [-1.0]])
        coordinates = state.vectors[live, MEAN, None, None] + steps * moves[:, :, None]
        points = state.space.to_box(coordinates.reshape(-1, draws.shape[2]))
        self.points[: len(points), :dim] = points[:, :dim]

    def _update(self, live: Rows) -> None:
        state, size, dim, endings = self.state, self._size, self.state.dim, self.state.endings
        runs, vectors, factors = state.runs[live], state.vectors[live], state.factors[live]
        costs, rows = self.costs[: len(live) * size].reshape(-1, size), np.arange(len(live))
        order = costs.argsort(axis=1, kind="stable")
        least, middle, worst = (costs[rows, order[:, n]] for n in (0, size // 2, -1))
        is_first, bar = runs["generation"] == 0, min(endings.best, state.runs["best"].min())
        wins = (least < runs["best"]) | is_first
        vectors[wins, BEST, :dim] = self.points[(rows * size + order[:, 0])[wins], :dim]

        rounding = 4 * state.epsilon * np.abs(least)
        is_flat = ~(middle - least > rounding) & ((middle < np.inf) | (least == np.inf))
        mark = np.where(middle < np.inf, middle, least)
        has_headway = mark < runs["mark"] - HEADWAY * (mark - least)
        runs["flats"] = runs["flats"] * ~(least < runs["best"] - rounding) + is_flat
        runs["mark"] = np.where(has_headway, mark, runs["mark"])
        runs["idle"] = (runs["idle"] + 1) * ~has_headway
        runs["first_worst"] = np.where(is_first, worst, runs["first_worst"])
        runs["best"] = best = np.minimum(runs["best"], least)
        runs["generation"] += 1

        self._adapt(live, runs, vectors, factors, state.weights[:, order.argsort(axis=1)])
        runs["step"] *= np.where(is_flat, FLAT_GROWTH, 1)
        has_gathered = self._limit_spreads(runs["step"], vectors[:, MEAN, :dim], factors)

        is_near = (np.abs(vectors[:, BEST] - endings.point) < endings.reach)[:, :dim].all(axis=1)
        is_level = np.maximum(middle - endings.record, endings.record - best) <= endings.tolerance
        lifetimes = np.where(best > bar, endings.lifetime, endings.leaders_lifetime)
        for ending, holds in (  # the last that holds
            (STALLED, (runs["idle"] > endings.patience) | (runs["generation"] > lifetimes)),
            (BEHIND, ~is_flat & (endings.hope * (worst - least) < best - bar)),
            (CONVERGED, has_gathered | (runs["flats"] >= MOST_FLATS)),
            (LEVEL, is_level | (is_near & (best >= endings.record))),
        ):
            runs["ending"][holds] = ending
        state.runs[live], state.vectors[live], state.factors[live] = runs, vectors, factors

    def _adapt(
        self, live: Rows, runs: NDArray[Any], vectors: Floats, factors: Floats, weights: Floats
    ) -> None:
        state, rates, pairs, dim = self.state, self.state.rates, self._pairs, self.state.dim
        draws, moves = state.draws[live, : pairs + 1], state.moves[live, : pairs + 1]
        pulls = (weights[0, :, ::2] - weights[0, :, 1::2])[:, :, None]
        draw, move = ((pulls * each[:, :pairs]).sum(axis=1) for each in (draws, moves))
        mean = vectors[:, MEAN] + runs["step"][:, None] * move  # (42)
        vectors[:, MEAN] = clip(mean, state.space.low - MARGIN, state.space.high + MARGIN)

        path = (1 - rates.step_path) * vectors[:, STEP_PATH] + rates.step_gain * draw  # (43)
        vectors[:, STEP_PATH], length = path, _squares(path) / dim
        change = np.minimum(rates.damping * (length - 1), MOST_CHANGE)
        runs["step"] *= (1 + change) / (1 - change)  # (44), with no exponential to round
        gain = (rates.shape_gain * (length < rates.longest_path))[:, None]
        for row, rows, new in ((DRAW_PATH, draws, draw), (MOVE_PATH, moves, move)):  # (45)
            vectors[:, row] = rows[:, pairs] = (1 - rates.shape_path) * vectors[:, row] + gain * new

        shrinking = (dim / _squares(draws[:, :pairs])).repeat(2, axis=1)  # (46)
        shares = np.where(weights[1] < 0, weights[1] * shrinking, weights[1])
        moves[:, :pairs] *= (shares[:, ::2] + shares[:, 1::2])[:, :, None]
        moves[:, pairs] *= rates.rank_one
        if factors.shape[1] > 1:
            changes = _product(draws[:, :, :dim].transpose(1, 0, 2), moves.transpose(1, 0, 2))
        else:
            changes = (draws * moves).sum(axis=1, keepdims=True)
        factors[:] = rates.kept * factors + changes  # (47), to first order

    def _limit_spreads(self, steps: Floats, means: Floats, factors: Floats) -> NDArray[np.bool_]:
        """Gives whether each run has become one point."""
        dim = self.state.dim
        spreads = steps[:, None] * np.sqrt((factors * factors).sum(axis=1)[:, :dim])
        least = self.state.space.least_spread[:dim]
        allowed = clip(spreads, least, MOST_SPREAD)
        factors[:, :, :dim] *= np.where(spreads > 0, allowed / spreads, 1)[:, None]
        reach = self.state.epsilon * np.maximum(np.abs(means), LEAST_SIZE) + 2 * least
        return np.asarray((spreads <= reach).all(axis=1))


def usual_limits(dim: int, size: int) -> tuple[int, int, int]:
    """A run's patience and its two lifetimes."""
    learning = (1000 + 100 * min(dim, MOST_FOR_A_MATRIX)) * dim
    return 20 + 25 * dim // size, 200 + learning // (2 * size), 400 + learning // size


def _zeros(*shape: int) -> Floats:
    return aligned_zeros(math.prod(shape), np.float64).reshape(shape)


def _squares(rows: Floats) -> Floats:
    return np.asarray((rows * rows).cumsum(axis=-1)[..., -1])


def _product(left: Floats, right: Floats) -> Floats:
    """The sum, in order, of the outer products of left[term, run] and right[term, run]."""
    left, right = left[:, :, :, None], right[:, :, None]
    if left.size * right.shape[-1] <= _MOST_TERMS:
        return np.asarray(np.multiply(left, right, order="C").sum(axis=0))
    total = left[0] * right[0]
    for term in range(1, len(left)):
        total += left[term] * right[term]
    return np.asarray(total)
