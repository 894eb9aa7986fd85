"""Confidence intervals for a worsening that allow for many cases and repeated looks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

from scipy.special import stdtrit

FEWEST_RESTARTS = 3
# These are for one look. tests/harness/gate/test_judging.py holds the rates over a whole run.
_RISK_OF_CLEARING = 0.025
_RISK = 0.01
_RISK_OVER_CASES = 0.05
_RISK_OF_RERUN = 0.05  # it multiplies the first run's


@dataclass(frozen=True)
class Interval:
    """A confidence interval, with its estimate."""

    low: float
    estimate: float
    high: float

    def widened_to(self, other: "Interval") -> "Interval":
        return Interval(min(self.low, other.low), self.estimate, max(self.high, other.high))


def over_restarts(values: Sequence[float], cases: int, *, is_rerun: bool, trim: bool) -> Interval:
    """For the restarts' mean. Only the low end allows for `cases`, since any one fails the gate."""
    below = _RISK_OF_RERUN if is_rerun else min(_RISK, _RISK_OVER_CASES / cases)
    return _t_interval(
        values, below, _RISK_OF_CLEARING, trimmed=(len(values) - 2) // 4 if trim else 0
    )


def over_seeds(values: Sequence[float], cases: int) -> Interval:
    """For the seeds' mean. The low end is stricter, since a rerun draws the same seeds again."""
    return _t_interval(values, _RISK / cases, _RISK_OF_CLEARING, trimmed=0)


def around(values: Sequence[float], margin: float) -> Interval:
    """Their range and a margin, for counts, which repeat too closely to need three restarts."""
    return Interval(min(values) - margin, midmean(values), max(values) + margin)


def midmean(values: Sequence[float]) -> float:
    """The mean of the middle half."""
    quarter = len(values) // 4
    return fmean(sorted(values)[quarter : len(values) - quarter])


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
