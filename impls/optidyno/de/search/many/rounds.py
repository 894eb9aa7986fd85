"""What an adaptive method does with many problems, round by round.

With local searches, the first round is a few scouts, and a problem is solved if they all agree.
Each other round is an epoch, at least twice as long as the last, and a polish of its best point.
Those go on until two rounds agree.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from optidyno.core import rng
from optidyno.de.backends.contract import TO_THE_END, Engine, Epochs, MustStop, new_epochs
from optidyno.de.job import Problems
from optidyno.de.methods import rules
from optidyno.de.search import planning
from optidyno.de.search.local.batched.plain import SAMPLES, Descender, Descents, new_descents

Rows = NDArray[np.intp]
Flags = NDArray[np.bool_]

_VOTES = 2
_SAMPLE, _SAMPLE_GENES = 4096, 2**22
_SCOUTS, _SCOUTS_TO_VOTE, _MOST_STARTS = 4, 3, 8
_SAMPLES_PER_VARIABLE, _MOST_SAMPLES = 64, 320  # for each scout
_FEWEST_STEPS, _FEWEST_PER_VARIABLE = 10, 6  # with fewer, a scout is not begun
_SCOUT_STEPS, _POLISH_STEPS, _STEPS_PER_VARIABLE = 100, 4000, 50
_MOST_RESTARTS = 4
_SAME_BASIN = 1e-3  # of the box's width
_LEVEL = 1000  # roundings
_POLISH_SHARE = 5  # one part in so many of a budget's end is kept for it
_BREVITY = 4, 2  # of the first epoch, and of the others


class Bests(NamedTuple):
    """The arrays have a row for each problem."""

    points: NDArray[Any]
    costs: NDArray[np.float64]
    evaluations: NDArray[np.int64]

    def keep(self, rows: Rows, points: NDArray[Any], costs: Any, evaluations: Any) -> None:
        """A search that made no evaluations has no point."""
        wins = (costs <= self.costs[rows]) & (evaluations > 0)
        self.points[rows[wins]], self.costs[rows[wins]] = points[wins], costs[wins]
        self.evaluations[rows] += evaluations


class _Scouts(NamedTuple):
    """Of one problem, those from `x0` included. The other numbers are each one's."""

    number: int
    samples: int
    allowance: int


def _are_near(a: NDArray[Any], b: NDArray[Any], box: Any) -> Flags:
    """Equal costs far apart may be on a plateau, which only a long epoch drifts off."""
    lower, upper = box
    return np.asarray((np.abs(a / 2 - b / 2) <= _SAME_BASIN * (upper / 2 - lower / 2)).all(axis=1))


class Rounds:
    """`most` is each problem's limit of evaluations."""

    def __init__(
        self,
        engine: Engine,
        descender: Descender | None,
        bests: Bests,
        keys: NDArray[np.int64],
        most: float,
        must_stop: MustStop,
    ) -> None:
        self._engine, self._descender, self._job = engine, descender, engine.job
        self._bests, self._keys, self._must_stop = bests, keys, must_stop
        self._most, self._votes = int(min(most, TO_THE_END)), np.zeros(len(keys), np.int64)
        self._step = 2 * self._job.dim + 1  # a descent's evaluations
        self._scouts = self._plan_scouts() if descender else None

    def _plan_scouts(self) -> _Scouts | None:
        """They get half of the budget, or nearly all if it is too small for several."""
        job, given = self._job, len(self._job.x0)
        has_integers = job.problem.integers is not None  # which they would not search
        if has_integers or job.is_population_fixed or given > _MOST_STARTS:
            return None
        least = SAMPLES + (_FEWEST_STEPS + _FEWEST_PER_VARIABLE * job.dim) * self._step
        fitting = self._most // (2 * least)
        count = min(max(fitting, given, 1), given + _SCOUTS)
        each = (self._most // 2 if fitting > 1 else 9 * self._most // 10) // count
        samples = min(_SAMPLES_PER_VARIABLE * job.dim, _MOST_SAMPLES, each // 8)
        samples = max(samples // SAMPLES, 1) * SAMPLES
        if each < samples + 2 * self._step:
            return None
        steps = _SCOUT_STEPS + _STEPS_PER_VARIABLE * job.dim
        return _Scouts(count, samples, min(samples + steps * self._step, each))

    def left(self, rows: Rows) -> NDArray[np.int64]:
        return self._most - self._bests.evaluations[rows]

    def run(self, rows: Rows, number: int) -> Flags:
        """That round. Gives which have converged."""
        if self._scouts and not number:
            return self._scout(rows, *self._scouts)
        return self._evolve(rows, number - bool(self._scouts))

    def _box(self, rows: Rows) -> tuple[NDArray[Any], NDArray[Any]]:
        return self._job.box_of(Problems([], self._job.problems.variables)[rows])

    def _keep(self, rows: Rows, points: NDArray[Any], records: Any) -> None:
        rounded = self._job.problem.rounded(points)
        self._bests.keep(rows, rounded, records["best"], records["evaluations"])

    def _descend(self, rows: Rows, descents: Descents, points: NDArray[Any]) -> None:
        assert self._descender
        self._descender.finish(descents, points, self._job.problems[rows], self._must_stop)
        costs, spent = descents["best"], descents["evaluations"]
        wins = np.arange(len(rows)), costs.argmin(axis=1)  # the first, which has begun if any has
        rounded = self._job.problem.rounded(points[wins])
        self._bests.keep(rows, rounded, costs[wins], spent.sum(axis=1))

    def _scout(self, rows: Rows, count: int, samples: int, allowance: int) -> Flags:
        """A descent from each of `x0`, and from the best of each of a few samples."""
        job, given, own = self._job, len(self._job.x0), self._job.problems.variables
        keys = rng.draw(self._keys[rows, None], -2 - np.arange(count))  # epochs count up from 0
        descents = new_descents(keys, samples, allowance)
        descents["samples"][:, :given] = 0
        points = np.zeros((len(rows), count, job.dim), job.dtype)
        points[:, :given] = job.x0 if own is None else own.x0[rows]
        self._descend(rows, descents, points)

        box, best = self._box(rows), (self._bests.costs[rows], self._bests.points[rows])
        # The scale of the costs, which an `x0` that is already good would hide.
        first_bests = descents["first_best"][:, min(given, count - 1) :].min(axis=1)
        at_best = np.zeros(len(rows), np.int64)
        for descent, point in zip(descents.T, points.swapaxes(0, 1), strict=True):
            # A descent that gained nothing may be on a plateau.
            has_moved = (descent["best"] < descent["first_best"]) | (descent["samples"] == 0)
            is_same = self._are_level(best[0], descent["best"], first_bests)
            is_same &= _are_near(best[1], point, box)
            at_best += is_same & has_moved & (descent["ending"] == rules.CONVERGED)
        at_best *= job.problem.is_feasible(best[0])
        self._votes[rows], is_sure = at_best >= _SCOUTS_TO_VOTE, at_best == given + _SCOUTS
        unsure = rows[~is_sure]
        points, costs = self._bests.points[unsure], self._bests.costs[unsure]
        self._polish(unsure, points, costs, first_bests[~is_sure], self.left(unsure) // 2)
        return np.asarray(is_sure)

    def _are_level(self, a: Any, b: Any, first_best: Any) -> Any:
        """Descents that stall at a kink end close together, but their costs show it."""
        with np.errstate(invalid="ignore", over="ignore"):
            noise = _LEVEL * planning.noise(self._job, b, b)
            return np.abs(a - b) <= noise + planning.noise(self._job, b, first_best)

    def _polish(
        self, rows: Rows, points: NDArray[Any], costs: NDArray[Any], first_bests: Any, left: Any
    ) -> None:
        """Improves the points and costs in place, with up to `left` evaluations.

        It starts afresh while that helps, which rids a descent of a stale curvature.
        """
        job, target = self._job, -np.inf if self._job.target is None else self._job.target
        is_gaining = np.isfinite(costs) & job.problem.is_feasible(costs)
        left = np.minimum(left, (_POLISH_STEPS + _STEPS_PER_VARIABLE * job.dim) * self._step)
        for _ in range(_MOST_RESTARTS):
            is_gaining &= (left > self._step) & (self._bests.costs[rows] > target)
            if not len(going := np.flatnonzero(is_gaining)) or self._must_stop():
                return
            descents = new_descents(np.zeros((len(going), 1), np.int64), 0, left[going, None])
            descents["first_best"][:, 0] = first_bests[going]
            self._descend(rows[going], descents, ends := points[going, None])
            found, gains = descents["best"][:, 0], costs[going] - descents["best"][:, 0]
            points[going[gains > 0]], costs[going[gains > 0]] = ends[gains > 0, 0], found[gains > 0]
            is_gaining[going] = gains > planning.noise(job, found, first_bests[going])
            left[going] -= descents["evaluations"][:, 0]

    def _new_epochs(self, rows: Rows, cycle: int) -> Epochs:
        job, left, x0_count = self._job, self.left(rows), len(self._job.x0) * (not cycle)
        keys = rng.draw(self._keys[rows], np.array([2 * cycle]))
        if not self._descender:
            allowances = planning.plan(job, cycle, left, is_budgeted=not job.method.restarts)
            sizes = planning.population(job, allowances, x0_count)
            return new_epochs(job, keys, allowances, sizes, x0_count)
        # The polish finds the last digits, so the same population needs fewer generations.
        usual = planning.plan(job, cycle, np.array(TO_THE_END), is_budgeted=False)
        kept = np.minimum(left // _POLISH_SHARE, _SCOUT_STEPS * self._step)
        brief = usual // _BREVITY[min(cycle, 1)]
        allowances = np.where(left - kept < 2 * brief, left - kept, brief)
        sizes = planning.population(job, np.minimum(usual, left), x0_count).clip(max=left)
        return new_epochs(job, keys, np.maximum(allowances, sizes), sizes, x0_count)

    def _evolve(self, rows: Rows, cycle: int) -> Flags:
        job, bests, epochs = self._job, self._bests, self._new_epochs(rows, cycle)
        points = self._engine.finish(epochs, job.problems[rows], self._must_stop)
        points, costs = job.problem.rounded(points), epochs["best"].copy()
        before, has_gathered = (
            (bests.costs[rows], bests.points[rows]),
            epochs["ending"] == rules.CONVERGED,
        )
        self._keep(rows, points, epochs)
        if not job.method.restarts:
            return np.asarray(has_gathered)
        if self._descender:
            self._polish(rows, points, costs, epochs["first_best"], self.left(rows))

        box, votes = self._box(rows), self._votes
        is_same = planning.agree(job, before, (costs, points), epochs, box)
        if self._descender:
            is_same &= has_gathered | self._are_level(before[0], costs, epochs["first_best"])
        votes[rows] = planning.votes(box, votes[rows], is_same, before[0], costs, epochs)
        if not self._must_stop():
            self._sample(rows[bests.costs[rows] == np.inf], cycle)
        return np.asarray((votes[rows] >= _VOTES) & (epochs["ending"] != rules.RUNNING))

    def _sample(self, rows: Rows, cycle: int) -> None:
        """With no finite cost an epoch only drifts, so even draws must show that there is none."""
        size = min(_SAMPLE, max(_SAMPLE_GENES // self._job.dim, rules.FEWEST_MEMBERS))
        if len(rows := rows[self.left(rows) >= 2 * size]):
            keys = rng.draw(self._keys[rows], np.array([2 * cycle + 1]))
            epochs = new_epochs(self._job, keys, size, size, 0)
            points = self._engine.finish(epochs, self._job.problems[rows], self._must_stop)
            self._keep(rows, points, epochs)
