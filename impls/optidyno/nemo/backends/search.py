"""What a backend is given."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from optidyno.nemo.history import History
from optidyno.nemo.spaces.sampling import Sampler
from optidyno.nemo.spaces.space import MOST_LISTED, Space, points_of
from optidyno.nemo.types import Floats, Point


class Prior(NamedTuple):
    """What an earlier run measured, in the terms of today's space and ranking."""

    places: Floats
    """With NaN for a parameter that it did not have."""
    costs: Floats
    """With NaN for a metric that it did not have."""
    failed: NDArray[np.bool_]
    weight: float = 1.0
    """How much it counts at first, against the others."""


@dataclass
class Search:
    """The space, what is known of it, and ways to draw new points."""

    space: Space
    """The parameters, and the restrictions on them."""
    history: History
    """All that has been measured."""
    budget: int
    """How many distinct configurations may be measured."""
    random: np.random.Generator
    """Take every draw from it, so that a seed repeats the search."""
    share_of_time: float = 0.0
    """How much of the time for the search has gone, where there is a limit."""
    pending: Collection[Point] = ()
    """Handed out, and not yet in the history. More may be asked for while any are."""
    starts: Sequence[Point] = ()
    """The user's, which are handed out before any of the backend's."""
    priors: Sequence[Prior] = ()
    """Earlier measurements, from another shape, size or GPU."""

    @property
    def count(self) -> int:
        """How much of the budget has been handed out."""
        return len(self.history) + len(self.pending)

    @property
    def progress(self) -> float:
        """From 0 to 1, by whichever limit is nearer."""
        return max(self.count / self.budget, self.share_of_time)

    @cached_property
    def is_whole(self) -> bool:
        """Whether there are so few points that a model can score them all at each step."""
        return self.space.listed is not None and len(self.space.listed) <= MOST_LISTED

    @cached_property
    def sampler(self) -> Sampler:
        """Of allowed points, new or not."""
        return Sampler(
            self.space, self.random, lambda: np.vstack([*self.starts, self.history.places])
        )

    @cached_property
    def shuffled(self) -> Iterator[Point]:
        """New points at random, until there are none."""
        return self.sampler.shuffled(self.is_new)

    def is_new(self, point: Point) -> bool:
        """Whether it is allowed, and has not been handed out."""
        return point not in self.history and point not in self.pending and self.space.allows(point)

    def latin_hypercube(self, count: int) -> Iterator[Point]:
        """A random point stands in for any that is restricted or a repeat.

        Under tight restrictions the first is the region's centre. Random points lie near its
        boundary, and alone would not show that the inside is better.
        """
        strata = np.tile(np.arange(count, dtype=np.float64), (len(self.space.names), 1))
        shares: Floats = self.random.permuted(strata, axis=1).T
        shares = (shares + self.random.random(shares.shape)) / count
        places = self.space.places(shares)
        if self.space.is_tight and self.space.listed is None and len(sample := self.sampler.draw()):
            centre = self.space.places(self.space.shares(sample).mean(axis=0, keepdims=True))
            places[:1] = self.space.solved(np.where(self.space.categorical, sample[0], centre))
        for point in points_of(places):
            if chosen := (point if self.is_new(point) else next(self.shuffled, None)):
                yield chosen
