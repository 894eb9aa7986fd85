"""Tests a case's values as measured, and again less the time spent waiting for a core."""

import math
from statistics import fmean

from optidyno.harness.gate.statistics.rules import Rule
from optidyno.harness.gate.statistics.sequential import SequentialTest, Settled

_RESTARTS_TO_TRUST = 6
_TOTAL_STANDS_OUT, _NOISE_IN_TOTAL = 2, 0.05

Pair = tuple[list[list[float]], list[list[float]]]


class Evidence:
    """The discount is an estimate, so it decides only where the plain values bear it out.

    It is wrong for a benchmark that reads a CPU's or a GPU's clock, or whose threads queue behind
    each other.
    """

    def __init__(self, rule: Rule, cases: int) -> None:
        self._plain, self._discounted = SequentialTest(rule, cases), SequentialTest(rule, cases)
        self._has_waits = False
        self._totals = [0.0, 0.0]

    def add(self, calls: Pair, waits: tuple[list[float], list[float]]) -> None:
        """`waits` has the share of each call's time that it spent waiting."""
        self._plain.add(*calls)
        if power := self._plain.rule.power_of_time:
            self._has_waits |= any(map(any, waits))
            base, head = (
                [[_discounted(*each, power)] for each in zip(*side, strict=True)]
                for side in zip(calls, waits, strict=True)
            )
            self._discounted.add(base, head)
            for index, side in enumerate((base, head)):
                self._totals[index] += sum(value for (value,) in side)

    @property
    def is_worse_in_total(self) -> bool:
        """The test goes by the middle calls, and would pass over a cost that falls on a few."""
        rule = self._plain.rule
        return rule.worsening(*self._totals) > _TOTAL_STANDS_OUT * max(rule.limit, _NOISE_IN_TOTAL)

    @property
    def test(self) -> SequentialTest:
        """The one with the most to say."""
        return min(self._credible(), key=_width)

    def verdict(self, is_last: bool = False) -> tuple[SequentialTest, Settled] | None:
        tests = sorted(self._credible(), key=_width)
        return next(((each, found) for each in tests if (found := each.verdict(is_last))), None)

    def _credible(self) -> list[SequentialTest]:
        plain, other = self._plain, self._discounted
        if not (self._has_waits and (interval := plain.interval) and plain.rule == other.rule):
            return [plain]
        limit, estimate = plain.rule.limit, other.estimate
        agrees = (interval.estimate > limit) == (estimate > limit)
        allows = plain.restarts >= _RESTARTS_TO_TRUST and interval.low < estimate < interval.high
        return [plain, other] if agrees or allows else [plain]


def _discounted(values: list[float], waited: float, power: int) -> float:
    """The waits are known only for the whole call, so they come off its mean time."""
    if min(values) <= 0:
        return fmean(values)
    return float((fmean(each**power for each in values) * (1 - waited)) ** power)


def _width(test: SequentialTest) -> float:
    interval = test.interval
    return interval.high - interval.estimate if interval else math.inf
