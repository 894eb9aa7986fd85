"""Confidence intervals for a worsening that stay valid however often they are looked at."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

from scipy.special import stdtrit

FEWEST_RESTARTS = 3
_RISK = 0.05
_RISK_OVER_SEEDS = 0.01  # a rerun draws the same seeds, so it cannot confirm them


@dataclass(frozen=True)
class Interval:
    low: float
    estimate: float
    high: float

    def widened_to(self, other: "Interval") -> "Interval":
        return Interval(min(self.low, other.low), self.estimate, max(self.high, other.high))


def over_restarts(values: Sequence[float], cases: int, *, trim: bool) -> Interval:
    """Restarts are the independent units. The look after the nth spends 2/(n(n-1)) of the risk,
    which sums to all of it from the third on.

    Only the low end is corrected for the number of cases: any one case can fail the gate, but it
    passes only if all do.
    """
    count = len(values)
    risk = _RISK * 2 / (count * (count - 1))
    return _t_interval(values, risk / cases, risk, trimmed=(count - 2) // 5 if trim else 0)


def over_seeds(values: Sequence[float], cases: int) -> Interval:
    return _t_interval(values, _RISK_OVER_SEEDS / cases, _RISK, trimmed=0)


def _t_interval(values: Sequence[float], below: float, above: float, trimmed: int) -> Interval:
    """Tukey and McLaughlin's interval for a trimmed mean, which with no trimming is Student's."""
    count = len(values)
    kept = sorted(values)[trimmed : count - trimmed]
    winsorised = [kept[0]] * trimmed + kept + [kept[-1]] * trimmed
    error = stdev(winsorised) * math.sqrt((count - 1) / (len(kept) * (len(kept) - 1)))
    mean, freedom = fmean(kept), len(kept) - 1
    return Interval(
        mean + float(stdtrit(freedom, below)) * error,
        mean,
        mean - float(stdtrit(freedom, above)) * error,
    )
