"""A search along each axis through one point, over the axis's whole range.

All the axes advance together. Each round bisects the intervals where the least curvature would hide
a better value (STEP; Langerman, Seront and Bersini, 1994), and tries the bottoms of parabolas
(Baudiš and Pošík, 2015). The best values are then combined, which solves a problem whose variables
do not interact. The first round also shows whether they do, and which axes are flat.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.core import rng
from optidyno.de.job import Task
from optidyno.de.search import scales
from optidyno.de.search.local.evaluations import Evaluations

Floats = NDArray[np.float64]

MOST_VARIABLES = 1000
_STRATA = 4  # of the first round, which also tries both ends
_INSET = 1e-3  # of the box's width; many objectives are not defined on their bounds
_SMALL = np.array([1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-8, 1e-10, 1e-12, 1e-15])  # of a bound
_FEWEST_BISECTIONS, _GROWTH, _PARABOLAS = 4, 4, 2
_TESTS, _MOST_INTERACTION = 2, 0.02
_LEAST_GAIN = 1e-3  # of an axis's usual rise
_NUDGE, _STEPPED_SHARE = 1e-3, 0.25  # of the box's radius, and of the axes
_COMBINATIONS = 4


def survey_size(dim: int) -> int:
    """The evaluations of the shortest sweep."""
    return (_STRATA + 3) * dim + _TESTS + _COMBINATIONS


class Sweep:
    """`first_best` is the best cost among random points, which gives the objective's scale."""

    _evaluations: Evaluations

    def __init__(self, job: Task, point: NDArray[Any], cost: float, first_best: float) -> None:
        self._job, self._point, self._cost, box = job, point, cost, job.objective
        self._epsilon = float(np.finfo(job.dtype).eps)
        self._lower, self._upper = (each.astype(float)[:, None] for each in (box.lower, box.upper))
        self._radius = self._upper / 2 - self._lower / 2
        # A row for each axis: what has been tried, in order along it.
        self._values, self._costs = point.astype(float)[:, None], np.full((job.dim, 1), cost)
        self.rounds = 0
        """After the first."""
        self.first_best = first_best
        """It falls to an axis's median cost, since a few random points may all be astronomical."""
        self.is_separable = self.is_stepped = self.was_gaining = False
        """The last is whether it found a new valley so late that a longer one may find more."""
        self.is_flat = np.zeros(job.dim, bool)
        """For each axis, whether most of it has the point's cost."""
        self.is_plateau = self.is_flat
        """Whether all of it does, but for a sliver near zero."""

    def run(self, evaluations: Evaluations, key: NDArray[np.int64], is_thorough: bool) -> None:
        """Unless it is thorough, it ends after a round if the variables interact."""
        # So it gives ranks, and calls the objective only at feasible points.
        evaluations.job = replace(
            evaluations.job, problem=replace(self._job.problem, constraints=())
        )
        self._evaluations, before = evaluations, 0
        with np.errstate(all="ignore"):
            self._survey(key)
            goes_on = self.is_separable or is_thorough
            while goes_on and evaluations.spent > before:
                before = evaluations.spent
                room = (evaluations.allowance - before - _COMBINATIONS) // self._job.dim
                wanted = max(_FEWEST_BISECTIONS, self._values.shape[1] // _GROWTH)
                if room > _PARABOLAS:
                    self.rounds += 1
                    least, least_gain = self._costs.min(axis=1), self._least_gain()
                    costs = self._probe(
                        self._promising(min(wanted, room - _PARABOLAS), least_gain)
                    )[1]
                    if 2 * evaluations.spent > evaluations.allowance:
                        self.was_gaining |= bool((costs < least[:, None] - least_gain).any())
            self._combine()

    def _survey(self, key: NDArray[np.int64]) -> None:
        dim, axes = self._job.dim, np.arange(self._job.dim)
        jitter = rng.uniform(rng.draw(key, np.arange(dim * (_STRATA + 2)))).reshape(dim, -1)
        shares = ((np.arange(-1, _STRATA + 1) + jitter) / _STRATA).clip(_INSET, 1 - _INSET)
        values, costs = self._probe(rng.between(shares, self._lower, self._upper))
        is_level = np.abs(costs - self._cost) <= 4 * self._epsilon * abs(self._cost)
        self.is_flat = (is_level & (values != self._point[:, None])).sum(axis=1) >= _STRATA

        middles = np.sort(costs[:, 1:-1], axis=1)[:, _STRATA // 2]
        is_raised = middles - self._cost > self._epsilon**0.5 * abs(self._cost)
        self.first_best = first_best = float(middles[is_raised].min(initial=self.first_best))

        nudges = np.where(self._point[:, None] < values[:, -1:], _NUDGE, -_NUDGE) * self._radius
        nudged = self._probe(self._point[:, None] + nudges)[1][:, 0]
        is_step = (nudged == self._cost) & ~self.is_flat
        self.is_stepped = bool(is_step.mean() >= _STEPPED_SHARE)

        # If the variables do not interact, their effects add up.
        picks = (axes + np.arange(_TESTS)[:, None]) % _STRATA + 1
        rises = costs[axes, picks] - self._cost
        errors = self._evaluate(values[axes, picks]) - self._cost - rises.cumsum(axis=1)[:, -1]
        sizes = np.sqrt((rises * rises).cumsum(axis=1)[:, -1])
        self.is_separable = bool((np.abs(errors) < _MOST_INTERACTION * sizes).all())

        small = np.hstack([self._lower * _SMALL, self._upper * _SMALL])
        is_wanted = (self._lower < small) & (small < self._upper)
        is_wanted &= (scales.spans_decades(self._job) | self.is_flat)[:, None]
        if is_wanted.any() and self._has_room(int(is_wanted.sum())):
            small_costs = self._probe(np.where(is_wanted, small, np.nan))[1]
            fall = first_best - self._cost if self._job.problem.is_feasible(first_best) else 0
            noticeable = self._epsilon**0.5 * (abs(self._cost) + np.nan_to_num(fall, posinf=0))
            differs = (np.abs(small_costs - self._cost) > noticeable).reshape(dim, 2, -1)
            is_sliver = differs.any(axis=(1, 2)) & ~differs[:, :, :2].any(axis=(1, 2))
            self.is_plateau = self.is_flat & is_level[:, 1:-1].all(axis=1) & is_sliver
            self.is_plateau &= not self.is_stepped  # among steps, it is one more

    def _has_room(self, count: int) -> bool:
        return self._evaluations.spent + count <= self._evaluations.allowance

    def _evaluate(self, points: Floats) -> Floats:
        return self._evaluations.costs(self._job.clipped(points.astype(self._job.dtype)))

    def _probe(self, values: Floats) -> tuple[Floats, Floats]:
        """Gives the values as they were tried, and their costs. NaN stands for the point's own."""
        job, own = self._job, self._point[:, None]
        inside = job.clipped(np.where(np.isnan(values), own, values).T.astype(job.dtype))
        values, costs = (
            job.problem.rounded(inside).T.astype(float),
            np.full(values.shape, self._cost),
        )
        if len(axes := (is_new := values != own).nonzero()[0]):
            points = self._point[None].repeat(len(axes), 0)
            points[np.arange(len(axes)), axes] = values[is_new]
            costs[is_new] = self._evaluations.costs(points)
        all_values = np.hstack([self._values, values])
        order = all_values.argsort(axis=1, kind="stable")
        order += np.arange(0, order.size, order.shape[1])[:, None]
        self._values = all_values.take(order)
        self._costs = np.hstack([self._costs, costs]).take(order)
        return values, costs

    def _least_gain(self) -> Floats:
        """That is worth looking for, along each axis."""
        costs = np.sort(self._costs, axis=1)
        return np.asarray(_LEAST_GAIN * (costs[:, costs.shape[1] // 4, None] - costs[:, :1]))

    def _promising(self, bisections: int, least_gain: Floats) -> Floats:
        """The next round's values, or NaN where there are too few."""
        values, rows = self._values, np.arange(self._job.dim)[:, None]
        rises = self._costs - self._costs.min(axis=1, keepdims=True)
        starts, ends = values[:, :-1], values[:, 1:]
        widths = (ends / 2 - starts / 2) / self._radius
        centres = starts / 2 + ends / 2
        tried = self._job.problem.rounded(centres.T.astype(self._job.dtype)).T
        depths = np.sqrt(np.fmin(rises + least_gain, 1e300) + 1e-300)
        scores = (depths[:, :-1] + depths[:, 1:]) / widths  # the root of that curvature
        scores[(tried <= starts) | (tried >= ends)] = np.inf
        picks = scores.argsort(axis=1, kind="stable")[:, :bisections]
        halves = np.where(scores[rows, picks] < np.inf, centres[rows, picks], np.nan)

        slopes = (rises[:, 1:] - rises[:, :-1]) / widths
        bends = (slopes[:, 1:] - slopes[:, :-1]) / (widths[:, 1:] + widths[:, :-1])
        moves = -(slopes[:, :-1] / bends + widths[:, :-1]) / 2
        gains = bends * moves * moves
        is_worthy = (slopes[:, :-1] < 0) & (slopes[:, 1:] > 0) & (gains > 1e-6 * least_gain)
        bottoms = np.where(is_worthy & (gains >= rises[:, 1:-1]), rises[:, 1:-1] - gains, np.inf)
        picks = bottoms.argsort(axis=1, kind="stable")[:, :_PARABOLAS]
        moves = moves[rows, picks] * 2 * self._radius
        return np.hstack([halves, values[rows, picks + 1] + moves + 0 * bottoms[rows, picks]])

    def _combine(self) -> None:
        """The best values of all the axes that gained, then of the better half, and so on."""
        gains = self._cost - self._costs.min(axis=1)
        best = self._values[np.arange(len(gains)), self._costs.argmin(axis=1)]
        counts = np.count_nonzero(gains > 0) >> np.arange(_COMBINATIONS)[::-1]
        if len(counts := counts[counts > 1]):
            ranks = (-gains).argsort(kind="stable").argsort()
            self._evaluate(np.where(ranks < counts[:, None], best, self._point))
