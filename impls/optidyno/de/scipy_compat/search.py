"""The population, and one generation of it. The best member is always first."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from optidyno.compiler.ir import FAULT_SLOT
from optidyno.compiler.objective import Objective
from optidyno.de.scipy_compat.breeding import Breeder
from optidyno.de.scipy_compat.calling import Constraints, Function, Map, as_cost, costs_of
from optidyno.de.scipy_compat.cube import Floats
from optidyno.de.scipy_compat.tiers import Tiers


class Search:
    """Constraints follow Lampinen (2002), and an infeasible point's cost is never asked for."""

    def __init__(
        self,
        function: Function,
        mapper: Map | None,
        constraints: Constraints,
        breeder: Breeder,
        compilable: Objective | None,
    ) -> None:
        self.function, self.mapper, self.constraints = function, mapper, constraints
        self.cube, self.units, self.breeder = breeder.cube, breeder.units, breeder
        self.costs, self.evaluations = np.full(len(self.units), np.inf), 0
        self._tiers = Tiers(breeder, self.costs, compilable)
        self.assess()

    def assess(self) -> None:
        self.costs[:], self._violations = self._evaluate(self.units)
        self._promote()

    def generation(self, is_immediate: bool) -> None:
        was_compiled = self._tiers.evaluator is not None
        self._tiers.review(self.evaluations)
        if self._tiers.evaluator and not was_compiled:
            self._rescore(self._costs_of)
        self._tiers.check(self.cube.to_box(self.units[0]), self.costs[0], self.evaluations)
        if not is_immediate:
            self._all_at_once()
        elif self.constraints:
            self._in_turn_with_constraints()
        else:
            self._in_turn()

    def finish(self) -> None:
        """The costs that are reported are Python's own. It may raise `Disagreement`."""
        self._tiers.check(self.cube.to_box(self.units[0]), self.costs[0])
        if self._tiers.evaluator:
            self._rescore(lambda points: costs_of(self.function, points, self.mapper))

    def spread(self) -> tuple[float, float]:
        """The costs' standard deviation, and the size of their mean."""
        if np.isinf(self.costs).any():
            return math.inf, 0.0
        return float(self.costs.std()), abs(float(self.costs.mean()))

    def _rescore(self, costs: Callable[[Floats], Floats]) -> None:
        self.costs[:] = costs(self.cube.to_box(self.units))
        self._promote()

    def _costs_of(self, points: Floats) -> Floats:
        if (evaluator := self._tiers.evaluator) is None:
            return costs_of(self.function, points, self.mapper)
        costs = evaluator.costs(points)
        if (doubtful := ~np.isfinite(costs) | bool(evaluator.ints[FAULT_SLOT])).any():
            evaluator.ints[FAULT_SLOT] = 0
            costs[doubtful] = costs_of(self.function, points[doubtful], self.mapper)
        return costs

    def _evaluate(self, units: Floats) -> tuple[Floats, Floats]:
        points, costs = self.cube.to_box(units), np.full(len(units), np.inf)
        violations = self.constraints.of(points)
        if count := int(np.count_nonzero(feasible := ~violations.any(axis=1))):
            costs[feasible] = self._costs_of(points[feasible])
        self.evaluations += count if self.mapper else min(count, 1)
        return costs, violations

    def _promote(self) -> None:
        totals = self._violations.sum(axis=1)
        feasible = np.flatnonzero(totals == 0)
        best = feasible[self.costs[feasible].argmin()] if len(feasible) else totals.argmin()
        if best:
            for array in (self.units, self.costs, self._violations):
                array[[0, best]] = array[[best, 0]]

    def _all_at_once(self) -> None:
        kernel = self._tiers.kernel
        trials = self.breeder.every(kernel.donors() if kernel else None)
        costs, violations = self._evaluate(trials)
        wins = _beats(costs, violations, self.costs, self._violations)
        self.units[wins], self.costs[wins] = trials[wins], costs[wins]
        self._violations[wins] = violations[wins]
        self._promote()

    def _in_turn(self) -> None:
        kernel, units, costs = self._tiers.kernel, self.units, self.costs
        func, args, breed = self.function.func, self.function.args, (kernel or self.breeder).one
        member, count, sweeps = 0, len(units), self._tiers.evaluator is not None
        while member < count:
            if not (sweeps and kernel):
                trial, point = breed(member)
            elif (member := kernel.sweep(member)) < count:
                trial, point = kernel.trial, kernel.point.copy()
            else:
                break
            if (cost := as_cost(func(point, *args))) <= costs[member]:
                home = 0 if cost < costs[0] else member
                units[member], costs[member] = units[home], costs[home]
                units[home], costs[home] = trial, cost
            member += 1
        self.evaluations += count

    def _in_turn_with_constraints(self) -> None:
        breed, costs, violations = (
            (self._tiers.kernel or self.breeder).one,
            self.costs,
            self._violations,
        )
        for member in range(len(costs)):
            trial, point = breed(member)
            cost, violation = math.inf, self.constraints.at(point)
            if not violation.any():
                cost = as_cost(self.function(point))
                self.evaluations += 1
            if _beats(cost, violation, costs[member], violations[member]):
                self.units[member], costs[member], violations[member] = trial, cost, violation
                if _beats(cost, violation, costs[0], violations[0]):
                    self._promote()


def _beats(costs: Any, violations: Floats, rivals: Any, rival_violations: Floats) -> Any:
    """An infeasible point's cost is infinite, so one comparison covers every case."""
    return (costs <= rivals) & (violations <= rival_violations).all(axis=-1)
