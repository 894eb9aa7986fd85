"""The part of a box that meets the constraints, and ways into it."""

import math
from functools import partial
from typing import Any

import numpy as np

from optidyno.bayes.arrays import Flags, Floats
from optidyno.bayes.minimizing.box import Box
from optidyno.bayes.minimizing.feasible.conditions import Conditions
from optidyno.bayes.minimizing.feasible.projection import projected
from optidyno.core.constraints import parsed, total_violation
from optidyno.core.math_errors import or_nan
from optidyno.core.run.fingerprint import fingerprint

_HALVINGS = 24
_PAIRS, _MOST_TRADES = 512, 4


class Region:
    """False if there are no constraints.

    Call the methods that move a point with NumPy's floating-point warnings off.
    """

    def __init__(self, box: Box, given: Any) -> None:
        self.box, self._given, self.constraints = box, given, parsed(given, box)
        self.has_equalities = any((each.low == each.high).any() for each in self.constraints)
        data = [(each.low, each.high, each.data) for each in self.constraints]
        self.digest = fingerprint(data) if data else None
        """Of the limits, matrices and `args`. The functions cannot be compared."""
        self._total = partial(total_violation, self.constraints)

    def __reduce__(self) -> tuple[Any, ...]:
        """The parsed constraints hold lambdas."""
        return Region, (self.box, self._given)

    def __bool__(self) -> bool:
        return bool(self.constraints)

    def violations(self, solutions: Floats) -> Floats:
        """Of rows. 0 where the constraints hold, and infinite where one is NaN."""
        if not self:
            return np.zeros(len(solutions))
        with np.errstate(all="ignore"):
            totals = [or_nan(self._total, each.copy()) for each in solutions]
        return np.asarray(np.fmin(np.array(totals, np.float64), np.inf))

    def is_feasible(self, solution: Floats) -> bool:
        return not self.violations(solution[None])[0]

    def violation_at(self, point: Floats) -> float:
        return float(self.violations(self.box.solution_at(point[None]))[0])

    def holds(self, point: Floats) -> bool:
        return not self.violation_at(point)

    def conditions(self, point: Floats) -> Conditions:
        """For a point whose violation is finite."""
        return Conditions(self.box, self.constraints, point)

    def nearest(self, point: Floats, held: Flags | None = None) -> Floats:
        """A feasible point nearby, or one that is as nearly so as slopes lead to."""
        box, is_discrete = self.box, self.box.space.discrete
        if not 0 < self.violation_at(point) < math.inf:
            return box.snap(point)
        conditions = self.conditions(point)
        held = np.zeros(len(point), bool) if held is None else held.copy()
        point, is_met = projected(box, conditions, point.clip(box.low, box.high), held)
        # Integers are rounded one at a time, the steepest first, and the rest make up for each.
        steepness = abs(conditions.linearised(point).slopes).sum(axis=0) / self._cells()
        for axis in np.argsort(-steepness, kind="stable").tolist():
            if is_discrete[axis] and not held[axis]:
                if not is_met or self.holds(point):
                    break
                held[axis] = True
                point, is_met = self._with_whole(conditions, point, axis, held)
        if is_discrete.all() and not self.holds(point):
            return self._stepped_in(conditions, box.snap(point))
        return box.snap(point)

    def _cells(self) -> Floats:
        """How many whole numbers a unit of each coordinate spans, on the whole."""
        box = self.box
        return np.asarray((box.most - box.least + 1)[box.modelled] * box.widths)

    def _with_whole(
        self, conditions: Conditions, point: Floats, axis: int, held: Flags
    ) -> tuple[Floats, bool]:
        """With that integer at its nearest value, or failing that, at the one on its other side."""
        box, start = self.box, point.copy()
        solution = box.solution_at(point)
        for _ in range(2):
            start[axis] = box.points_of(solution)[axis]
            end, is_met = projected(box, conditions, start, held)
            if is_met:
                break
            solution[box.modelled[axis]] += np.sign(point[axis] - start[axis])
        return end, is_met

    def _stepped_in(self, conditions: Conditions, point: Floats) -> Floats:
        """Trades one integer against another, as 3x + 5y = 101 needs, while that comes closer."""
        random, violation = np.random.default_rng(0), self.violation_at(point)
        for _ in range(_MOST_TRADES):
            around, (gaps, slopes, _) = self.around(point, random), conditions.linearised(point)
            gaps = gaps + (around - point) @ slopes.T
            best = around[
                np.where(conditions.is_equality, abs(gaps), -gaps).clip(0).sum(1).argmin()
            ]
            if not (found := self.violation_at(best)) < violation:
                break
            point, violation = best, found
        return point

    def edges(self, inside: Floats, outside: Floats) -> Floats:
        """A feasible point on the way from each row to the other's, by bisection."""
        for _ in range(_HALVINGS):
            middle = (inside + outside) / 2
            holds = self.violations(self.box.solution_at(middle))[:, None] == 0
            inside, outside = np.where(holds, middle, inside), np.where(holds, outside, middle)
        return self.box.snap(inside)

    def around(self, point: Floats, random: np.random.Generator) -> Floats:
        """The point with one integer changed, or two, since an edge often needs a trade."""
        singles = self.box.neighbours(point, random)
        first, second = singles[random.integers(len(singles), size=(2, _PAIRS))]
        return np.unique(self.box.snap(np.concatenate([singles, first + (second - point)])), axis=0)
