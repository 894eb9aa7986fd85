"""The models of what has been measured, which say where to measure next."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple

from optidyno.nemo.types import Floats


class Aim(NamedTuple):
    """To get below `best` in the column `level`, with the earlier columns within their marks."""

    level: int
    best: float
    """NaN while nothing has worked."""
    marks: Sequence[float] = ()
    """Each column's threshold, and for the last column, the answer's cost."""


class Gain(NamedTuple):
    """The log of an expected improvement, times the chance of meeting the limits and working."""

    at: Callable[[Floats], Floats]
    at_candidates: Callable[[], Floats]
    climb: Callable[[Floats], Floats]
    """From each point to a local maximum, along the parameters that have a slope."""


class Surrogate(ABC):
    """Its points are places, and a row of costs with NaN is a failure."""

    @abstractmethod
    def screen(self, candidates: Floats) -> None:
        """Sets the points that every later `Gain` is asked about."""

    @abstractmethod
    def gain(self, places: Floats, costs: Floats, pending: Floats, aim: Aim) -> Gain:
        """From all the data so far. It is good until the next call."""
