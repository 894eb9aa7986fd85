"""The trials as the models see them, and which points they leave worth trying."""

from typing import NamedTuple

import numpy as np

from optidyno.bayes.acquisition.boxes import on_front
from optidyno.bayes.arrays import Flags, Floats
from optidyno.bayes.space import Space

_LEADING_SHARE, _FEWEST_LEADERS, _MOST_LEADERS = 0.15, 3, 25
_SAME = 1e-12
_TOO_NEAR_PENDING = 1e-3


class Observations(NamedTuple):
    """Rows keep the order in which the trials finished, so that models only ever append."""

    points: Floats
    costs: Floats
    """(trials, objectives), to be minimised. A trial that failed has NaN."""
    constraints: Floats
    """(trials, constraints), feasible at 0 or less. NaN where a trial did not say."""
    pending: Floats
    """The points of the trials that are still running."""
    is_whole: bool = True
    """False if trials have also varied in parameters outside the space."""
    eligible: Flags | None = None
    """False for a trial that teaches the model, but cannot be the answer."""
    stderr: Floats | None = None
    """The costs' standard errors, where the user has them."""
    estimated: Flags | None = None
    """True for a cost that was not measured, such as a pruned trial's."""

    @property
    def failed(self) -> Flags:
        return np.asarray(np.isnan(self.costs[:, 0]))

    @property
    def admissible(self) -> Flags:
        """The trials that could be the answer."""
        is_feasible: Flags = ~self.failed & (self.constraints <= 0).all(axis=1)
        return is_feasible if self.eligible is None else is_feasible & self.eligible

    def within(self, space: Space) -> "Observations":
        """With only the trials that the space could give to beat, if there are any."""
        agrees = space.contains(self.points)
        if agrees.all():
            return self
        agrees &= ~self.failed
        eligible = agrees & self.admissible if (agrees & self.admissible).any() else agrees
        return self._replace(eligible=eligible) if eligible.any() else self

    @property
    def since_best(self) -> int:
        """How many trials have come after the best reading of the first objective. 0 with none."""
        rows = np.flatnonzero(self.admissible)
        return int(len(self.costs) - 1 - rows[self.costs[rows, 0].argmin()]) if len(rows) else 0

    @property
    def contending(self) -> Floats:
        """Costs among those to beat: the lower quartile, or the front's median."""
        costs = self.costs[self.admissible]
        if not len(costs):
            return np.full(costs.shape[1], -np.inf)
        if costs.shape[1] == 1:
            return np.asarray(np.sort(costs, axis=0)[len(costs) // 4])
        front = costs[on_front(costs)]
        return np.asarray(np.sort(front, axis=0)[len(front) // 2])

    @property
    def leaders(self) -> Floats:
        """The points of the best readings."""
        rows = np.flatnonzero(self.admissible)
        count = min(max(int(_LEADING_SHARE * len(rows)), _FEWEST_LEADERS), _MOST_LEADERS)
        return np.asarray(self.points[rows[self.costs[rows, 0].argsort(kind="stable")[:count]]])


def with_typical(stderr: Floats) -> Floats:
    """A trial that gave no standard error, so has NaN, is taken to be like the rest."""
    is_known = ~np.isnan(stderr)
    return np.where(is_known, stderr, np.median(stderr[is_known]) if is_known.any() else 0.0)


class Novelty:
    """Which points are worth a trial: none that is running, and none with a known outcome."""

    def __init__(self, space: Space, refuses_repeats: bool) -> None:
        self.refuses_repeats = refuses_repeats
        self._apart = np.where(space.discrete, _SAME, _TOO_NEAR_PENDING)
        self._outcomes: dict[bytes, bytes] = {}
        self._rows = self._agreements = self._disagreements = 0

    def update(self, observed: Observations) -> None:
        """An objective that has always repeated itself is taken to be deterministic."""
        for row in range(self._rows, len(observed.points)):
            is_estimate = observed.estimated is not None and observed.estimated[row]
            if is_estimate or np.isnan(observed.costs[row, 0]):
                continue
            point, outcome = observed.points[row].tobytes(), observed.costs[row].tobytes()
            if point not in self._outcomes:
                self._outcomes[point] = outcome
            elif self._outcomes[point] == outcome:
                self._agreements += 1
            else:
                self._disagreements += 1
        self._rows, self._pending = len(observed.points), observed.pending
        has_repeated = self._agreements > 0 and not self._disagreements
        is_known = observed.is_whole and (self.refuses_repeats or has_repeated)
        self._known = observed.points if is_known else observed.points[:0]

    def clashes(self, point: Floats, pending: Floats) -> bool:
        """Whether it is too near one of those."""
        return bool(len(pending) and (np.abs(pending - point) <= self._apart).all(axis=1).any())

    def allows(self, point: Floats) -> bool:
        if len(self._known) and (np.abs(self._known - point) <= _SAME).all(axis=1).any():
            return False
        return not self.clashes(point, self._pending)
