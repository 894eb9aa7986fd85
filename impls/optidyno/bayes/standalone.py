"""The sampler's Gaussian process, for searches that choose their own points."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from optidyno.bayes.acquisition import boxes
from optidyno.bayes.acquisition.function import Acquisition, Goal
from optidyno.bayes.arrays import Floats
from optidyno.bayes.backends import Choice
from optidyno.bayes.engine import Engine
from optidyno.bayes.model import prior
from optidyno.bayes.model.failures import FailureRate, Fenced
from optidyno.bayes.model.surrogate import Learned, Surrogate, Warped
from optidyno.core.errors import InvalidInput

_SETTLED_ROWS, _PATIENCE = 100, 5


class Improvement:
    """The log of an expected improvement, times the chance of meeting the limits.

    `Model.improvement` makes one. It is good until the model's next update.
    """

    def __init__(self, engine: Engine, acquisition: Acquisition, lengths: Floats) -> None:
        self._engine, self._acquisition, self._lengths = engine, acquisition, lengths

    def at(self, points: ArrayLike, *, again: bool = False) -> Floats:
        """Its value at each row of `points`.

        `again` is faster for one unchanging array that is asked about after every update.
        """
        with self._engine.working():
            return self._acquisition.values(_rows(points, len(self._lengths)), again)

    def climb(self, starts: ArrayLike, held: ArrayLike) -> Floats:
        """The local maximum from each start. The coordinates marked in `held` stay as they are."""
        starts = _rows(starts, len(self._lengths))
        lower, upper = np.where(held, starts, 0.0), np.where(held, starts, 1.0)
        with self._engine.working():
            return self._acquisition.climb(starts, lower, upper, self._lengths).points


class Model:
    """Models one or more quantities that are measured together, on the CPU.

    A point's coordinate is from 0 to 1, or where `categorical` says so, a category's number.
    """

    def __init__(self, categorical: Sequence[bool], *, warp: bool = True) -> None:
        self._categorical, self._kind = np.array(categorical, bool), Warped if warp else Surrogate
        self._engine = Choice("numba").engine(0)
        self._surrogates: dict[int | None, Surrogate] = {}
        self._failed = np.empty(0, bool)

    def update(
        self,
        points: ArrayLike,
        values: ArrayLike,
        *,
        straight_to: Mapping[int, float] | None = None,
        refit: bool = False,
    ) -> None:
        """Give all the data so far, with a column for each quantity. A row with NaN failed.

        It is quickest when rows are only appended. The hyperparameters are fitted again when
        the rows have grown by 4% to 20%, or on `refit`. Up to its value in `straight_to`, a
        quantity is hardly warped: give any limit on it, or the values within that may look like
        one spike.
        """
        self._straight_to = dict(straight_to or {})
        points, values = _rows(points, len(self._categorical)), np.asarray(values, np.float64)
        if values.ndim != 2 or len(values) != len(points):
            raise InvalidInput("values must have a row for each point")
        self._points, self._values, self._failed = points, values, np.isnan(values).any(axis=1)
        if refit:
            for each in self._surrogates.values():
                each.learned.trials = 0

    def improvement(
        self, quantity: int, below: float, limits: Mapping[int, float] | None = None
    ) -> Improvement:
        """The `Improvement` of one quantity below a value.

        It counts only where the other quantities are within their limits, and nothing fails.
        """
        if self._failed.all():
            raise InvalidInput("the model needs a point that did not fail")
        points, values = self._points[~self._failed], self._values[~self._failed]
        models, levels = [], []
        with self._engine.working():
            for column, raw in [(quantity, below), *(limits or {}).items()]:
                surrogate = self._updated(column, self._kind, points, values[:, column])
                models.append(surrogate.model)
                levels.append(_level(raw, values[:, column], surrogate.values))
            lengths = prior.shared_lengths([each.logs for each in models])
            if self._failed.any():
                rate = self._updated(None, FailureRate, self._points, self._failed.astype(float))
                models.append(rate.model)
                levels.append(rate.limit(self._points, self._failed))
        goal = Goal(boxes.below(levels[0]), np.array(levels[1:]))
        acquisition = self._engine.acquisition(models, goal)
        if self._failed.any():
            acquisition = Fenced(acquisition, models[-1], levels[-1])
        return Improvement(self._engine, acquisition, lengths)

    def _updated(
        self, column: int | None, kind: type[Surrogate], points: Floats, values: Floats
    ) -> Surrogate:
        if column not in self._surrogates:
            learned = Learned.nothing(len(self._categorical))
            self._surrogates[column] = kind(self._engine, self._categorical, True, learned)
        surrogate = self._surrogates[column]
        if isinstance(surrogate, Warped) and column is not None:
            surrogate.straight_to = self._straight_to.get(column, -np.inf)
        if column is None and len(points) > _SETTLED_ROWS:
            surrogate.patience = _PATIENCE  # the failures' fit starts afresh, so is the dearest
        surrogate.update(points, values, points[:0])
        return surrogate


def _rows(points: ArrayLike, dim: int) -> Floats:
    rows = np.ascontiguousarray(points, np.float64)
    if rows.ndim != 2 or rows.shape[1] != dim:
        raise InvalidInput(f"points must be rows of {dim} coordinates, not of shape {rows.shape}")
    return rows


def _level(value: float, raw: Floats, scaled: Floats) -> float:
    """Where a raw value lies on the model's scale, from the trials on either side of it."""
    known, places = np.unique(raw / 4, return_index=True)
    levels, quarter = scaled[places], value / 4
    if known[0] <= quarter <= known[-1]:
        return float(np.interp(quarter, known, levels))
    nearest = 0 if quarter < known[0] else -1
    with np.errstate(over="ignore"):
        past = (quarter - known[nearest]) / (known[-1] - known[0] or abs(known[0]) or 1.0)
    return float(levels[nearest] + np.clip(past, -10, 10) * (levels[-1] - levels[0] or 1.0))
