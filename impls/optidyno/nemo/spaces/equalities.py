"""Solves equalities of reals, such as "a + b + c == 1", which no random draw would meet."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from optidyno.nemo.spaces.rules import Condition, Rule
from optidyno.nemo.types import Floats

_MOST_STEPS, _DIFFERENCE, _CLOSE = 12, 1e-7, 1e-9


class Equalities(list[Condition]):
    """Those among the restrictions. Each is solved for one real, to the last bit."""

    def __init__(self, restrictions: Sequence[Rule], lows: Floats, highs: Floats) -> None:
        found = (each for each in restrictions if isinstance(each, Condition) and each.reals)
        super().__init__(sorted(found, key=lambda each: len(each.reals)))
        self._lows, self._highs = lows, highs

    def residuals(self, places: Floats) -> Floats:
        """A column for each equality."""
        return np.column_stack([each.differences(places) for each in self])

    def solved(self, places: Floats, preference: Floats, attempts: int = 1) -> Floats:
        """Changes each point's most preferred reals, or at a further attempt, the next ones.

        A point for which that fails is still within the parameters' ranges.
        """
        places, preference, rows = places.copy(), preference.copy(), np.arange(len(places))
        for _ in range(attempts if self else 0):
            axes = np.empty((len(places), len(self)), np.intp)
            for column, equality in enumerate(self):
                reals = np.array(equality.reals)
                axes[:, column] = reals[preference[:, reals].argmax(axis=1)]
                preference[np.arange(len(places)), axes[:, column]] -= 2
            with np.errstate(all="ignore"):
                rows = self._newton(places, axes, rows)
        return places

    def _newton(
        self, places: Floats, axes: NDArray[np.intp], rows: NDArray[np.intp]
    ) -> NDArray[np.intp]:
        """Works on those rows in place, and returns the ones that are not exact."""
        inverses, unsolved = np.zeros((len(places), len(self), len(self))), []
        widths = (self._highs - self._lows)[axes]
        is_far, last = np.ones(len(places), bool), np.full(len(places), np.inf)
        for step in range(_MOST_STEPS):
            if not len(rows):
                break
            residuals = self.residuals(places[rows])
            sizes = np.abs(residuals).max(axis=1)
            # The first step may overshoot.
            goes_on = (sizes > 0) & (sizes < (last[rows] if step > 1 else np.inf))
            unsolved.append(rows[~goes_on & (sizes != 0)])
            last[rows], rows, residuals = sizes, rows[goes_on], residuals[goes_on]
            steps = np.einsum("nij,nj->ni", inverses[rows], residuals) / widths[rows]
            is_far[rows] &= ~steps.any(axis=1) | (np.abs(steps).max(axis=1) > _CLOSE)
            if (renewed := is_far[rows]).any():
                far = rows[renewed]
                inverses[far] = self._inverses(places[far], axes[far], residuals[renewed])
            moving = rows[:, None], axes[rows]
            moved = places[moving] - np.einsum("nij,nj->ni", inverses[rows], residuals)
            places[moving] = np.nan_to_num(moved).clip(
                self._lows[moving[1]], self._highs[moving[1]]
            )
        return np.concatenate([*unsolved, rows])

    def _inverses(self, places: Floats, axes: NDArray[np.intp], residuals: Floats) -> Floats:
        """Of the Jacobians, by differences towards the middle of each range."""
        slopes, rows = [], np.arange(len(places))
        for axis in axes.T:
            low, high, moved = self._lows[axis], self._highs[axis], places.copy()
            step = np.copysign(_DIFFERENCE * (high - low), low / 2 + high / 2 - places[rows, axis])
            moved[rows, axis] += step
            slopes.append((self.residuals(moved) - residuals) / step[:, None])
        jacobians = np.nan_to_num(np.stack(slopes, axis=2), posinf=0, neginf=0)
        if len(self) == 1:  # much quicker
            return np.where(jacobians == 0, 0, 1 / jacobians)
        return np.asarray(np.linalg.pinv(jacobians))
