"""Estimates where pruned trials would have ended, from the trials that went further.

The steps are taken from the last to the first. At each, a line relates what the surviving trials
reported there to where they ended, or were themselves estimated to. How far they lie from the line
says how far to trust it. Costs are minimised.
"""

import math
from bisect import bisect_left
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from optidyno.bayes.arrays import Floats

_LOW_SHARE, _HIGH_SHARE = 0.1, 0.75
_FEWEST_FOR_SLOPE, _CLEARLY_BETTER = 3, 3.0
_NORMAL_PER_MEDIAN_MISS = 1.5
# Neighbours' misses are alike, which a model that takes them as independent would overlook.
_DISTRUST = 2.5
_SETTLED_BITS = 5


class _Line(NamedTuple):
    miss: float
    """The median."""
    offset: float
    slope: float

    @classmethod
    def through(cls, reported: Floats, ends: Floats, slope: float) -> "_Line":
        offsets = ends - slope * reported
        offset = float(np.median(offsets))
        return cls(float(np.median(abs(offsets - offset))), offset, slope)

    @classmethod
    def fitted(cls, reported: Floats, ends: Floats) -> "_Line":
        """The curves are taken to be parallel, unless the ratio of the spreads does far better."""
        parallel = cls.through(reported, ends, 1.0)
        if len(ends) < _FEWEST_FOR_SLOPE:
            return parallel
        places = [int((len(ends) - 1) * _LOW_SHARE), math.ceil((len(ends) - 1) * _HIGH_SHARE)]
        run, rise = (np.ptp(np.sort(each)[places]) for each in (reported, ends))
        sloped = cls.through(reported, ends, rise / run) if run and rise else parallel
        return sloped if sloped.miss * _CLEARLY_BETTER < parallel.miss else parallel


class _Curve:
    def __init__(self, row: int, reports: Mapping[int, float], is_pruned: bool) -> None:
        self.row, self.is_pruned = row, is_pruned
        self.steps, self.costs = np.array(sorted(reports.items()), np.float64).T

    def after(self, step: int) -> float:
        """Its cost at that step if it survived there, or else NaN."""
        if not self.steps[0] <= step < self.steps[-1] + (not self.is_pruned):
            return math.nan
        return float(np.interp(step, self.steps, self.costs))


class _Rung:
    """A step at which trials were pruned."""

    def __init__(self, step: int) -> None:
        self.step = step
        self.pruned: list[int] = []
        self.survivors: list[int] = []
        self.reported: list[float] = []

    def offer(self, curve: _Curve) -> None:
        if math.isfinite(cost := curve.after(self.step)):
            self.survivors.append(curve.row)
            self.reported.append(cost)


class Curves:
    """The finished trials' intermediate values."""

    def __init__(self) -> None:
        self._curves: list[_Curve] = []
        self._rungs: dict[int, _Rung] = {}

    @property
    def has_pruned(self) -> bool:
        return bool(self._rungs)

    def add(self, row: int, reports: Mapping[int, float], is_pruned: bool) -> None:
        curve = _Curve(row, reports, is_pruned)
        for rung in self._rungs.values():
            rung.offer(curve)
        if is_pruned:
            if (step := max(reports)) not in self._rungs:
                self._rungs[step] = _Rung(step)
                for each in self._curves:
                    self._rungs[step].offer(each)
            self._rungs[step].pruned.append(row)
        self._curves.append(curve)

    def extrapolate(self, costs: Floats, best: float) -> tuple[Floats, Floats]:
        """`costs` with each pruned row's last report carried on to the end, and standard errors.

        None gets below `best`: even a late starter that would win is pruned again.
        """
        # The lines move only when the trials have grown by a few percent, since a model that is
        # given other errors has to start over.
        unsettled = max(len(costs).bit_length() - _SETTLED_BITS, 0)
        settled = len(costs) >> unsettled << unsettled
        ends, errors = costs.copy(), np.zeros(len(costs))
        with np.errstate(all="ignore"):
            for _, rung in sorted(self._rungs.items(), reverse=True):
                rows = np.array(rung.survivors[: bisect_left(rung.survivors, settled) or None], int)
                if (is_finite := np.isfinite(ends[rows])).any():
                    reported, rows = np.array(rung.reported[: len(rows)]), rows[is_finite]
                    line = _Line.fitted(reported[is_finite], ends[rows])
                    ends[rung.pruned] = line.offset + line.slope * costs[rung.pruned]
                    own = _DISTRUST * _NORMAL_PER_MEDIAN_MISS * line.miss
                    errors[rung.pruned] = math.hypot(own, np.median(errors[rows]))
                ends[rung.pruned] = np.fmax(ends[rung.pruned], best)
        return ends, errors
