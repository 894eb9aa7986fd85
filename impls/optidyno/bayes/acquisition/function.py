"""What a backend's acquisition function is given, and what it must do."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from optidyno.bayes.acquisition.boxes import Boxes
from optidyno.bayes.arrays import Floats

GRADIENT_TOLERANCE = 1e-2
"""A local search ends when no slope, per length scale, is steeper."""
MOST_ITERATIONS = 200
LEAST_VARIANCE = 1e-12
LEAST_SHARE = 1e-12
"""Of the gain below a box's upper edge, the least that is taken to lie above its lower."""
EXCLUDED = -1e100
"""A point with no higher a value is ruled out."""


class Goal(NamedTuple):
    """The objectives come first among the models, and the constraints follow."""

    boxes: Boxes
    """Where the objectives would be an improvement. They have no columns until a trial is
    feasible."""
    limits: Floats
    """The greatest feasible value of each constraint."""


class Maxima(NamedTuple):
    """Where the local searches ended, one to a row."""

    points: Floats
    values: Floats
    iterations: float
    """The mean over the starts."""


class Acquisition(ABC):
    """The log of the expected improvement, times the chance of being feasible."""

    @abstractmethod
    def values(self, points: Floats, again: bool = False) -> Floats:
        """`again` is for an array that will be asked about trial after trial."""

    @abstractmethod
    def climb(
        self, starts: Floats, lower: Floats, upper: Floats, lengths: Floats, race: bool = False
    ) -> Maxima:
        """A local search from each start, within its own bounds, in units of `lengths`.

        In a `race` only the highest end matters, so a start that will not catch up may stop early.
        """
