"""What a search of a box has proposed, and what it has been told."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from optidyno.bayes.arrays import Flags, Floats
from optidyno.bayes.minimizing.feasible.region import Region
from optidyno.bayes.observations import Observations, with_typical
from optidyno.core import checks
from optidyno.core.run.checkpoint import Record

_NEAR = 1.5
"""From the middle of the model's unit cube, along any axis."""


@dataclass(eq=False)
class Proposal:
    """A point to evaluate: one of `x0`, a startup point, or the model's suggestion."""

    solution: Floats
    point: Floats
    rows: int = 0
    """The results that the model had when it suggested this. 0 if the model was not used."""
    is_asked: bool = False
    """It has been handed out, by this process or an earlier one."""
    settled_at: int = 0
    """How many proposals there were when its result came. 0 until then."""


class Trials:
    """The proposals in the order that they were made, and the results in the order told."""

    def __init__(self, region: Region) -> None:
        box = self._box = region.box
        self._region = region
        self.proposals: list[Proposal] = []
        self.open: list[Proposal] = []
        """The proposals with no result yet."""
        self.solutions, self.points = np.empty((0, len(box.least))), np.empty((0, box.space.dim))
        self.values, self.violations = np.empty(0), np.empty(0)
        self.stderr = np.empty(0)
        """NaN where none was told."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        """An older pickle lacks constraints and standard errors."""
        lacking = {
            "_region": Region(state["_box"], None),
            "violations": np.zeros(len(state["values"])),
            "stderr": np.full(len(state["values"]), np.nan),
        }
        vars(self).update(lacking | state)

    def propose(self, proposal: Proposal) -> None:
        self.proposals.append(proposal)
        self.open.append(proposal)

    def add(self, solution: Floats, value: float, stderr: float, proposal: Proposal | None) -> None:
        """A result, and the proposal that it settles, if any."""
        point, violation = self._box.points_of(solution), self._region.violations(solution[None])
        if proposal:
            self.open.remove(proposal)
            proposal.settled_at = len(self.proposals)
            if np.array_equal(solution, proposal.solution):
                point = proposal.point  # which a round trip through the box's units would blur
        self.solutions = np.vstack([self.solutions, solution])
        self.points, self.values = np.vstack([self.points, point]), np.append(self.values, value)
        self.violations = np.append(self.violations, violation)
        self.stderr = np.append(self.stderr, stderr)

    def solutions_of(self, proposals: list[Proposal]) -> Floats:
        return np.reshape([each.solution for each in proposals], (-1, len(self._box.least)))

    @property
    def tried(self) -> Floats:
        """The points that have a result or were proposed. Most are there twice."""
        return np.concatenate([self.points, self._points_of(self.proposals)])

    def _points_of(self, proposals: list[Proposal]) -> Floats:
        return np.reshape([each.point for each in proposals], (-1, self._box.space.dim))

    @property
    def costs(self) -> Floats:
        """The values, with infinity for a failure or an infeasible point."""
        return np.where(self.violations == 0, np.fmin(self.values, np.inf), np.inf)

    def best(self) -> int:
        """The row of the first of the best results, or with none feasible, of the closest."""
        return int(np.lexsort([self.costs, self.violations])[0])

    @property
    def is_modelled(self) -> Flags:
        """An infeasible result teaches only if it has a value, and lies near the region.

        One from far away would flatten all the differences within it.
        """
        is_near = (abs(self.points - 0.5) <= _NEAR).all(axis=1)
        return np.asarray((self.violations == 0) | (is_near & ~np.isnan(self.values)))

    def observations(self, rows: int, pending: list[Proposal]) -> Observations:
        """Of the first `rows` results."""
        kept = np.flatnonzero(self.is_modelled[:rows])
        points, costs = self.points[kept], self.values[kept, None]
        running = self._points_of([n for n in pending if self._region.is_feasible(n.solution)])
        eligible = self.violations[kept] == 0 if self._region else None
        errors = self.stderr[kept]
        stderr = None if np.isnan(errors).all() else with_typical(errors)[:, None]
        return Observations(points, costs, costs[:, :0], running, True, eligible, stderr)

    def earlier_observations(self, least_rows: float) -> Iterator[Observations]:
        """What the model was given for each suggestion that had at least that many results."""
        for place, proposal in enumerate(self.proposals):
            if proposal.rows >= least_rows:
                earlier = self.proposals[:place]
                pending = [each for each in earlier if not 0 < each.settled_at <= place]
                yield self.observations(proposal.rows, pending)

    def state(self) -> Record:
        """As arrays, for a checkpoint."""
        made = self.proposals
        return {
            "solutions": self.solutions,
            "points": self.points,
            "values": self.values,
            "violations": self.violations,
            "stderr": self.stderr,
            "proposed_solutions": self.solutions_of(made),
            "proposed_points": self._points_of(made),
            "proposals": np.array([(n.rows, n.is_asked, n.settled_at) for n in made], np.int64),
        }

    def restore(self, saved: Record) -> None:
        """Raises if the record is not one that `state` could have given."""

        def rows(name: str, count: int, like: Floats) -> Floats:
            array = np.asarray(saved[name], np.float64)
            if array.shape != (count, like.shape[1]) or not np.isfinite(array).all():
                raise ValueError(f"its {name} are not {count} rows of numbers")
            return array

        count, made = saved["evaluations"], saved["proposals"].tolist()
        self.values = np.asarray(saved["values"], np.float64).reshape(count)
        self.violations = np.asarray(saved["violations"], np.float64).reshape(count)
        self.stderr = np.asarray(saved["stderr"], np.float64).reshape(count)
        self.solutions = rows("solutions", count, self.solutions)
        self.points = rows("points", count, self.points)
        checks.stored_counts("proposals", (each[0] for each in made), limit=count + 1)
        solutions = rows("proposed_solutions", len(made), self.solutions)
        points = rows("proposed_points", len(made), self.points)
        self.proposals = [
            Proposal(solution, point, *rest)
            for solution, point, rest in zip(solutions, points, made, strict=True)
        ]
        self.open = [each for each in self.proposals if not each.settled_at]
