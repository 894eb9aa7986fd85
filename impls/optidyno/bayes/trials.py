"""What a search of a box has proposed, and what it has been told."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from optidyno.bayes.arrays import Floats
from optidyno.bayes.box import Box
from optidyno.bayes.suggester import Observations
from optidyno.core import checks
from optidyno.core.run.checkpoint import Record


@dataclass(eq=False)
class Proposal:
    """A point to evaluate: one of `x0`, a Sobol point, or the model's suggestion."""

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

    def __init__(self, box: Box) -> None:
        self._box = box
        self.proposals: list[Proposal] = []
        self.open: list[Proposal] = []
        """The proposals with no result yet."""
        self.solutions, self.points = np.empty((0, len(box.lower))), np.empty((0, box.space.dim))
        self.values = np.empty(0)

    def propose(self, proposal: Proposal) -> None:
        self.proposals.append(proposal)
        self.open.append(proposal)

    def add(self, solution: Floats, value: float, proposal: Proposal | None) -> None:
        """A result, and the proposal that it settles, if any."""
        point = self._box.points_of(solution)
        if proposal:
            self.open.remove(proposal)
            proposal.settled_at = len(self.proposals)
            if np.array_equal(solution, proposal.solution):
                point = proposal.point  # which a round trip through the box's units would blur
        self.solutions = np.vstack([self.solutions, solution])
        self.points, self.values = np.vstack([self.points, point]), np.append(self.values, value)

    def solutions_of(self, proposals: list[Proposal]) -> Floats:
        return np.reshape([each.solution for each in proposals], (-1, len(self._box.lower)))

    def best(self) -> Floats:
        """The solution of the first of the best results. A failure counts as infinity."""
        return np.array(self.solutions[np.fmin(self.values, np.inf).argmin()])

    def observations(self, rows: int, pending: list[Proposal]) -> Observations:
        """Of the first `rows` results."""
        points, costs = self.points[:rows], self.values[:rows, None]
        running = np.reshape([each.point for each in pending], (-1, points.shape[1]))
        return Observations(points, costs, costs[:, :0], running)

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
            "proposed_solutions": self.solutions_of(made),
            "proposed_points": np.reshape([n.point for n in made], (-1, self._box.space.dim)),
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
