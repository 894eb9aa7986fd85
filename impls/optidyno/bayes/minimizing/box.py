"""The variables of `minimize` and `Optimizer`, in the user's units and in the model's.

A solution has every variable, in the user's units. A point has a coordinate for each one that is
not fixed. Those run from 0 to 1 over the bounds, or after `focus`, over a part of them.
"""

import math
from typing import Any

import numpy as np

from optidyno.bayes.arrays import Floats
from optidyno.bayes.space import Axis, Space
from optidyno.core.bounds import Bounds

_MOST_VARIABLES = 1000


class Box:
    """Converts between solutions and points, one at a time or as rows."""

    def __init__(self, bounds: Any, integrality: Any = None) -> None:
        self.bounds = Bounds.of(bounds, np.dtype(np.float64), _MOST_VARIABLES)
        self.least, self.most, self.is_integer = self.bounds.with_integers(integrality)
        is_free = self.least < self.most
        self.is_one_point, self.is_log = not is_free.any(), self.bounds.is_log & is_free
        self.modelled = np.flatnonzero(is_free | self.is_one_point)
        """The variable behind each coordinate."""
        columns = self.least, self.most, 1.0 * (self.is_integer & is_free), self.is_log
        self.space = Space([Axis(*(n[axis].item() for n in columns)) for axis in self.modelled])
        self.size = 1 if self.is_one_point else self.space.size
        """How many solutions there are. Infinite if any is continuous."""
        self.focus(np.zeros(self.space.dim), np.ones(self.space.dim))

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A pickle from before integers has only the bounds."""
        is_old = "bounds" not in state
        vars(self).update(vars(Box(np.c_[state["lower"], state["upper"]])) if is_old else state)

    def focus(self, origin: Floats, widths: Floats) -> None:
        """Makes that part of the bounds, given as shares of them, the model's unit cube."""
        self.origin, self.widths = origin, widths
        self.low, self.high = self.points_of(self.least), self.points_of(self.most)
        """The bounds, as points."""

    def points_of(self, solutions: Floats) -> Floats:
        return self.from_shares(self.space.encode(solutions[..., self.modelled]))

    def from_shares(self, shares: Floats) -> Floats:
        """The points at those shares of the bounds."""
        return np.ascontiguousarray((shares - self.origin) / self.widths)

    def solution_at(self, points: Floats) -> Floats:
        """The nearest that is allowed."""
        # Rounding must not pull a point off the end of its range.
        shares = np.where(points <= self.low, 0.0, self.origin + points * self.widths)
        return self._at_shares(np.where(points >= self.high, 1.0, shares))

    def _at_shares(self, shares: Floats) -> Floats:
        solutions = np.empty((*shares.shape[:-1], len(self.least)))
        solutions[...] = self.least
        solutions[..., self.modelled] = self.space.decode(shares)
        return self.rounded(solutions)

    def rounded(self, solutions: Floats) -> Floats:
        """With each integer variable at its nearest value."""
        if not self.is_integer.any():
            return solutions
        whole = np.rint(solutions).clip(self.least, self.most) + 0.0  # the sum clears a -0
        return np.where(self.is_integer, whole, solutions)

    def snap(self, points: Floats) -> Floats:
        """The nearest points within the bounds whose integers are whole."""
        points = points.clip(self.low, self.high)
        if not self.space.discrete.any():
            return points
        return np.where(self.space.discrete, self.points_of(self.solution_at(points)), points)

    def neighbours(self, point: Floats, random: np.random.Generator) -> Floats:
        """The point with one integer changed, as rows."""
        shares = self.origin + point[None] * self.widths
        around = self.from_shares(self.space.neighbours(shares, random)[0])
        return np.where(self.space.discrete, around, point)

    def samples(self, count: int) -> Floats:
        """Solutions from all over the bounds, which are the same at each call."""
        return self._at_shares(np.random.default_rng(0).random((count, self.space.dim)))

    def every_solution(self) -> Floats:
        """Of a box of finite size."""
        sizes = (self.most - self.least + 1).astype(np.int64)
        strides = np.cumprod(sizes) // sizes
        return np.asarray(self.least + np.arange(math.prod(sizes))[:, None] // strides % sizes)
