"""The search space, as the model sees it.

A point has one coordinate for each axis. A number's lies from 0 to 1, where each value of a grid
owns the cell around it. A category's is its index. No grid is listed unless it is small.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from optidyno.bayes.arrays import Floats
from optidyno.core.errors import InvalidInput

_MOST_AXES = 1000
_FARTHEST = 1e3  # an enqueued trial can lie outside its range
_STRIDES = np.array([-4.0, -2.0, -1.0, 1.0, 2.0, 4.0])
_MOST_CATEGORIES_TRIED = 32


@dataclass(frozen=True)
class Axis:
    """One parameter's range: continuous, a grid, or categories."""

    low: float
    high: float
    step: float = 0.0
    """0 for a continuous axis."""
    log: bool = False
    categorical: bool = False

    @property
    def size(self) -> float:
        if not self.step:
            return math.inf
        return float(np.rint((self.high / 2 - self.low / 2) / self.step * 2) + 1)


class Space:
    """Converts between the parameters' values and the model's points."""

    def __init__(self, axes: Sequence[Axis]) -> None:
        self.dim = len(axes)
        if self.dim > _MOST_AXES:
            raise InvalidInput(f"there are {self.dim:,} parameters; the limit is {_MOST_AXES:,}")
        self._low, self._high, self._step, self._sizes = np.array(
            [(axis.low, axis.high, axis.step, axis.size) for axis in axes], np.float64
        ).T
        self._log = np.flatnonzero([axis.log for axis in axes])
        self.categorical = np.array([axis.categorical for axis in axes])
        self.discrete = self._sizes < 2**53  # a finer grid is past what a float can tell apart
        self._grid = np.flatnonzero(self.discrete)
        self.size = math.prod(axis.size for axis in axes)
        margins = np.where(self.discrete, self._step / 2, 0)
        start, end = self._halved(np.array([self._low - margins, self._high + margins]))
        self._start = np.where(self.categorical, 0, start)
        self._width = np.where(self.categorical, 0.5, np.maximum(end - start, math.ulp(0)))

    def _halved(self, values: Floats) -> Floats:
        """On each axis's own scale. Halved, so that no difference overflows."""
        halves = values / 2
        if len(self._log):
            halves[..., self._log] = np.log(values[..., self._log]) / 2
        return halves

    def encode(self, values: Floats) -> Floats:
        with np.errstate(all="ignore"):
            points = (self._halved(values) - self._start) / self._width
        highest = np.where(self.categorical, self._high, _FARTHEST)
        return np.asarray(np.fmin(np.fmax(points, -_FARTHEST), highest))

    def decode(self, points: Floats) -> Floats:
        """The nearest values that are allowed."""
        with np.errstate(over="ignore"):
            values = 2 * (self._start + points * self._width)
            if len(self._log):
                values[..., self._log] = np.exp(values[..., self._log])
            if len(grid := self._grid):
                low, step = self._low[grid] / 2, self._step[grid] / 2
                values[..., grid] = 2 * (low + step * np.rint((values[..., grid] / 2 - low) / step))
        # Rounding must not pull a point off the end of its range.
        values = np.where(points <= 0, self._low, values)
        values = np.where((points >= 1) & ~self.categorical, self._high, values)
        return np.asarray(values.clip(self._low, self._high))

    def snap(self, points: Floats) -> Floats:
        if not len(self._grid):
            return points
        return np.where(self.discrete, self.encode(self.decode(points)), points)

    def spread(self, shares: Floats) -> Floats:
        """Uniform shares from 0 to 1, as points."""
        if not len(self._grid):
            return shares
        return self.snap(np.where(self.categorical, np.floor(shares * (self._high + 1)), shares))

    def every_point(self) -> Iterator[Floats]:
        """Of a finite space, lazily."""
        for number in range(math.prod(map(int, self._sizes))):
            places = []
            for size in self._sizes:
                number, place = divmod(number, int(size))
                places.append(place)
            yield self.encode(self._low + self._step * places)

    def listed(self) -> Floats:
        """All the points of a small space."""
        places = np.array(list(product(*(range(int(size)) for size in self._sizes))))
        return self.encode(self._low + self._step * places)

    def neighbours(self, points: Floats, random: np.random.Generator) -> Floats:
        """Each point with one discrete coordinate changed, as (points, changes, dim)."""
        axes, changes = [], []
        for axis in self._grid.tolist():
            moves = self._moves(axis, random)
            axes += [axis] * len(moves)
            changes.append(moves * self._step[axis])
        values = np.repeat(self.decode(points)[:, None], len(axes), axis=1)
        places = np.arange(len(axes))
        with np.errstate(over="ignore"):
            moved = values[:, places, axes] + np.concatenate(changes)
            moved = np.where(self.categorical[axes], moved % (self._high[axes] + 1), moved)
        values[:, places, axes] = moved.clip(self._low[axes], self._high[axes])
        return np.where(self.discrete, self.encode(values), points[:, None])

    def _moves(self, axis: int, random: np.random.Generator) -> Floats:
        size = int(self._sizes[axis])
        if not self.categorical[axis]:
            return np.asarray(_STRIDES[np.abs(_STRIDES) < size])
        if size > _MOST_CATEGORIES_TRIED:
            return np.asarray(1.0 + random.choice(size - 1, _MOST_CATEGORIES_TRIED, replace=False))
        return np.arange(1.0, size)
