"""The trials so far, as arrays."""

from typing import NamedTuple

import numpy as np

from optidyno.bayes.arrays import Flags, Floats
from optidyno.bayes.space import Space

_SAME = 1e-12
_TOO_NEAR_PENDING = 1e-3


class Observations(NamedTuple):
    """Rows keep the order in which the trials finished, so that models only ever append."""

    points: Floats
    costs: Floats
    """(trials, objectives), to be minimised. A trial that failed or was pruned has NaN."""
    constraints: Floats
    """(trials, constraints), feasible at 0 or less."""
    pending: Floats
    """The points of the trials that are still running."""
    is_whole: bool = True
    """False if trials have also varied in parameters outside the space."""

    @property
    def failed(self) -> Flags:
        return np.asarray(np.isnan(self.costs[:, 0]))


class Novelty:
    """Which points are worth a trial: none that is running, and none with a known outcome."""

    def __init__(self, space: Space, is_deterministic: bool) -> None:
        self.refuses_repeats = is_deterministic
        self._apart = np.where(space.discrete, _SAME, _TOO_NEAR_PENDING)
        self._outcomes: dict[bytes, bytes] = {}
        self._rows = self._agreements = self._disagreements = 0

    def update(self, observed: Observations) -> None:
        """An objective that has always repeated itself is taken to be deterministic."""
        for row in range(self._rows, len(observed.points)):
            if np.isnan(observed.costs[row, 0]):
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
