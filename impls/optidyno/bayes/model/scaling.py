"""Puts a quantity's values on the scale that its model sees.

A few very bad trials would otherwise set that scale, and leave the good ones looking alike. The
warp is log(1 + gap / knee), of each value's gap above the best. It is straight below the knee.
Training that diverges can give 10²⁰⁰, which swamps even that, so far gaps are first drawn in.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from optidyno.bayes.arrays import Floats

_RUNGS = 10
_LEAST_GAP = 1e-290
_WIDEST_RATIO = 1e12
_PENALTY_RATIO, _LEAST_OTHERS = 100, 4
_PAST_THE_REST = 1 / 8
_FARTHEST_ZERO = 1e3
_WILD_RATIO, _DIVERGED_RATIO = 30, 1e6
_SPREAD_OUT = 10  # the first trials, which come from all over the space


def _finite(values: Floats) -> Floats:
    """An infinity counts as a little past the rest. All are quartered, so that none overflows."""
    quarters, is_finite = values / 4, np.isfinite(values)
    if is_finite.all():
        return quarters
    rest = quarters[is_finite] if is_finite.any() else np.zeros(1)
    low, high = rest.min(), rest.max()
    step = _PAST_THE_REST * (high - low or max(abs(high), 1.0))
    return np.asarray(quarters.clip(low - step, high + step))


def standardised(values: Floats) -> tuple[Floats, float]:
    """With mean 0 and variance 1, and where 0 lands."""
    values = _finite(values)
    low = float(values.min())
    span = float(values.max()) - low or abs(low) or 1.0
    shares = (values - low) / span
    mean, spread = float(shares.mean()), float(shares.std()) or 1.0
    zero = (-low / span - mean) / spread
    return (shares - mean) / spread, min(max(zero, -_FARTHEST_ZERO), _FARTHEST_ZERO)


def gaps_of(values: Floats) -> Floats:
    """A worst value far past all the rest is a penalty, such as 1e10, and counts as infinity."""
    values = _finite(values)
    gaps: Floats = values - values.min()
    widest = gaps.max()
    others = gaps[(gaps < widest) & (gaps > 0)]
    if len(others) >= _LEAST_OTHERS and others.max() < widest / _PENALTY_RATIO:
        return np.asarray(np.minimum(gaps, (1 + _PAST_THE_REST) * others.max()))
    return gaps


def ceiling_of(values: Floats, wanted: float, reach: float) -> float:
    """`reach` typical gaps, or infinity unless the worst is wild.

    A typical gap is the lower quartile of all of them, or of the first ones, or `wanted`'s gap:
    whichever is widest. The first ones have no say if some of them diverged, as most may have.
    """
    quarters = _finite(values)
    gaps = quarters - (best := quarters.min())
    first, every = (np.sort(each[each > 0]) for each in (gaps[:_SPREAD_OUT], gaps))
    if len(first) < _LEAST_OTHERS:
        return math.inf
    early = first[len(first) // 4] if first[-1] / _DIVERGED_RATIO < first[0] else 0.0
    typical = float(max(early, every[len(every) // 4], wanted / 4 - best))
    return reach * typical if every[-1] / _WILD_RATIO > typical else math.inf


def _excess(gaps: Floats, ceiling: float) -> Floats:
    return np.asarray(np.log(np.maximum(gaps, ceiling)) - math.log(ceiling))


def drawn_in(gaps: Floats, ceiling: float) -> Floats:
    """Past the ceiling they grow as the log of a log, so they keep their order."""
    if ceiling == math.inf:
        return gaps
    return np.asarray(np.minimum(gaps, ceiling) + ceiling * np.log1p(_excess(gaps, ceiling)))


def _bent(gaps: Floats, knee: float | Floats) -> Floats:
    if isinstance(knee, float) and knee == math.inf:
        return gaps
    with np.errstate(over="ignore"):
        return np.asarray(np.log1p(np.minimum(gaps / knee, _WIDEST_RATIO)))


def warped(gaps: Floats, knee: float) -> Floats:
    """With variance 1, and the worst at 0."""
    bent = _bent(gaps, knee)
    if not (widest := bent.max()):
        return bent
    shares = bent / widest
    return np.asarray((shares - 1) / shares.std())


class Scale(NamedTuple):
    """The curve that took some raw values to the model's."""

    best: float
    """The least raw value, quartered as gaps are."""
    ceiling: float
    knee: float
    lowest: float
    """Where the best lands."""
    stretch: float

    @classmethod
    def of(cls, raw: Floats, values: Floats, ceiling: float, knee: float) -> "Scale":
        quarters = _finite(raw)
        gaps = quarters - (best := float(quarters.min()))
        # The worst may have been a penalty, and moved.
        others = np.flatnonzero((gaps > 0) & (gaps < gaps.max()))
        row = others[gaps[others].argmax()] if len(others) else gaps.argmax()
        lowest, bent = float(values.min()), float(_bent(drawn_in(gaps[row], ceiling), knee))
        stretch = (float(values[row]) - lowest) / bent if bent else 0.0
        return cls(best, ceiling, knee, lowest, stretch)

    def slopes(self, raw: Floats) -> Floats:
        """How far each value moves on the model's scale, for a unit of its own."""
        gaps, slopes = (raw / 4 - self.best).clip(min=0), np.full(len(raw), self.stretch / 4)
        if self.ceiling < math.inf:
            excess = _excess(gaps, self.ceiling)
            slopes *= np.exp(-excess) / (1 + excess)
        if self.knee < math.inf:
            slopes /= self.knee + drawn_in(gaps, self.ceiling)
        return slopes

    def raw(self, values: Floats) -> Floats:
        """The way back. Below the best, the curve goes straight on."""
        gaps = (values - self.lowest) / (self.stretch or math.inf)
        with np.errstate(over="ignore"):
            if self.knee < math.inf:
                gaps = self.knee * np.where(gaps > 0, np.expm1(gaps), gaps)
            if (ceiling := self.ceiling) < math.inf:
                gaps = np.where(
                    gaps > ceiling, ceiling * np.exp(np.expm1(gaps / ceiling - 1)), gaps
                )
            return np.asarray(4 * (self.best + gaps))


def likeliest_knee(gaps: Floats, surprises: Callable[[Floats], Floats]) -> float:
    """The knee under which the raw values are most probable, with the model's scale left free."""
    positive = np.sort(gaps[gaps > _LEAST_GAP])
    if not len(positive):
        return math.inf
    # A knee below the lower quartile would make a spike of the best trial.
    widest, lowest = positive[-1], positive[len(positive) // 4]
    knees = np.exp(np.linspace(math.log(lowest), math.log(widest) + 0.5, _RUNGS))
    bent = _bent(gaps[:, None], knees)
    # The warp's slope is 1 / (knee + gap), which is exp(−bent) / knee.
    log_slopes = np.append(-bent.mean(axis=0) - np.log(knees), -math.log(widest))
    options = np.column_stack([bent, gaps / widest])
    likelihoods = log_slopes - np.log(surprises(options - options.max(axis=0))) / 2
    return float(np.append(knees, math.inf)[likelihoods.argmax()])
