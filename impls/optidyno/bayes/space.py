"""The search space, as the model sees it.

A point has one coordinate for each axis. A number's lies from 0 to 1, where each value of a grid
owns the cell around it. A category's is its index. No grid is listed unless it is small.
Where a point lacks a parameter, the coordinate rests: a number's in the middle, and a category's
apart from every choice.
"""

import copy
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from optidyno.bayes.arrays import Flags, Floats
from optidyno.bayes.conditions import Condition, axes_of, holds
from optidyno.core.errors import InvalidInput

_MOST_AXES = 1000
_FARTHEST = 1e3  # an enqueued trial can lie outside its range
_SLACK = 1e-9
_FEW = 32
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

    conditions: Mapping[int, Condition] = {}
    """When a point has each axis that not all have. An axis comes after those that decide it."""
    deciding: Sequence[int] = ()
    """The axes that the conditions ask about."""
    pinned: Mapping[int, float] = {}
    """The coordinates that are not ours to choose."""

    def __init__(self, axes: Sequence[Axis]) -> None:
        self.axes, self.dim = axes, len(axes)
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

    def where(self, conditions: Mapping[int, Condition], pinned: Mapping[int, float]) -> "Space":
        """The same axes, with fewer points."""
        narrowed = copy.copy(self)
        narrowed.conditions, narrowed.pinned = conditions, pinned
        narrowed.deciding = sorted({n for each in conditions.values() for n in axes_of(each)})
        return narrowed

    def is_same(self, other: "Space") -> bool:
        ours, theirs = ((n.axes, n.conditions, n.pinned) for n in (self, other))
        return ours == theirs

    @property
    def is_box(self) -> bool:
        return not (self.conditions or self.pinned)

    def filled(self, points: Floats) -> Floats:
        """With each NaN at rest."""
        return np.where(np.isnan(points), np.where(self.categorical, -1.0, 0.5), points)

    def masked(self, points: Floats) -> Floats:
        """With the pinned coordinates in place, and NaN for each that a point would not have."""
        points = np.where(self.categorical, points.clip(min=0), points)
        points[..., list(self.pinned)] = list(self.pinned.values())
        answers: dict[Condition, Flags | bool] = {}  # a branch's parameters share one
        for axis, condition in self.conditions.items():
            if condition not in answers:
                answers[condition] = holds(condition, points)
            points[..., axis] = np.where(answers[condition], points[..., axis], np.nan)
        return points

    def offers(self, points: Floats) -> Flags:
        """Whether each coordinate is NaN, or within its range and on its grid."""
        nearest = points.clip(0, np.where(self.categorical, np.inf, 1))
        if len(self._grid):
            nearest = np.where(self.discrete, self.encode(self.decode(points)), nearest)
        return np.asarray(~(abs(nearest - points) > _SLACK))

    def contains(self, points: Floats) -> Flags:
        """Whether a search of this space could give each, as far as its coordinates show."""
        rests = points == self.filled(np.full(self.dim, np.nan))
        agrees = rests | self.offers(points)
        if pinned := list(self.pinned):
            own = self.where(self.conditions, {}).masked(points)[:, pinned]
            agrees[:, pinned] = np.isnan(own) | (own == list(self.pinned.values()))
        if removed := [axis for axis, each in self.conditions.items() if each is False]:
            agrees[:, removed] = rests[:, removed]
        return np.asarray(agrees.all(axis=1))

    def cells(self, points: Floats) -> list[bytes]:
        """A key for each point's choices and other coordinates with few values."""
        return [each.tobytes() for each in points[:, self.categorical | (self._sizes <= _FEW)]]

    def held(self, points: Floats) -> Flags:
        """The coordinates that a local search must leave alone."""
        if self.is_box:
            return self.categorical
        held: Flags = self.categorical | np.isnan(self.masked(points))
        held[..., [*self.pinned, *(axis for axis in self.deciding if self.discrete[axis])]] = True
        return held

    def _halved(self, values: Floats) -> Floats:
        """On each axis's own scale. Halved, so that no difference overflows."""
        halves = values / 2
        if len(self._log):
            halves[..., self._log] = np.log(values[..., self._log]) / 2
        return halves

    def encode(self, values: Floats) -> Floats:
        with np.errstate(all="ignore"):
            points = (self._halved(values) - self._start) / self._width
        highest = np.where(self.categorical, np.inf, _FARTHEST)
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
        """The nearest points of the space."""
        if len(self._grid):
            points = np.where(self.discrete, self.encode(self.decode(points)), points)
        return self._settled(points)

    def _settled(self, points: Floats) -> Floats:
        return points if self.is_box else self.filled(self.masked(points))

    def spread(self, shares: Floats) -> Floats:
        """Uniform shares from 0 to 1, as points."""
        if len(self._grid):
            shares = np.where(self.categorical, self.categories(shares), shares)
        return self.snap(shares)

    def categories(self, shares: Floats) -> Floats:
        """The choice that each uniform share stands for, on the axes that have choices."""
        return np.floor(shares * np.where(self.categorical, self._sizes, 0))

    def listed(self, most: int) -> Floats | None:
        """All its points, unless there are more than that."""
        points = np.full((1, self.dim), np.nan)
        for axis in (*(n for n in range(self.dim) if n not in self.conditions), *self.conditions):
            has = np.broadcast_to(holds(self.conditions.get(axis, True), points), len(points))
            if not has.any():
                continue
            size = 1.0 if axis in self.pinned else self._sizes[axis]
            if size > most or has.sum() * size + (~has).sum() > most:
                return None
            values = self._low + self._step * np.arange(size)[:, None] * (
                np.arange(self.dim) == axis
            )
            grown = points[has].repeat(int(size), axis=0)
            grown[:, axis] = np.tile(self.pinned.get(axis, self.encode(values)[:, axis]), has.sum())
            points = np.concatenate([points[~has], grown])
        return self.filled(points)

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
        return self._settled(np.where(self.discrete, self.encode(values), points[:, None]))

    def _moves(self, axis: int, random: np.random.Generator) -> Floats:
        size = int(self._sizes[axis])
        if not self.categorical[axis]:
            return np.asarray(_STRIDES[np.abs(_STRIDES) < size])
        if size > _MOST_CATEGORIES_TRIED:
            return np.asarray(1.0 + random.choice(size - 1, _MOST_CATEGORIES_TRIED, replace=False))
        return np.arange(1.0, size)
