"""Tests one case's ratio against its threshold after each restart, until there is a verdict."""

from dataclasses import dataclass, field
from statistics import fmean, median

from optidyno.harness.gate.report import Verdict
from optidyno.harness.gate.statistics import intervals
from optidyno.harness.gate.statistics.intervals import FEWEST_RESTARTS, Interval
from optidyno.harness.gate.statistics.rules import Quantity, Rule

# No interval can exclude a limit that the truth is close to. So the estimate decides, once the
# interval excludes these multiples of the limit: the ends of an indifference zone.
_ZONE_LOW, _ZONE_HIGH = 0.5, 1.2
_RESTARTS_IN_ZONE = 6
_NARROW = 0.5  # of the limit; more restarts would add little
# Builds of the same code can differ this much in cost, so a smaller change is not reported.
_LEAST_REPORTED = 0.005
_WORTH_CONFIRMING, _RESTARTS_TO_CONFIRM = 0.4, 10  # a share of the limit, and a count
_COUNT_MARGIN = 0.007  # counts of identical code have differed by up to 0.6%

Settled = tuple[Verdict, str]
"""A verdict, and its note."""


@dataclass
class SequentialTest:
    """A first run, and if that shows a regression, a rerun that starts from nothing."""

    rule: Rule
    """A two-sided one is turned to face the way that the value has moved."""
    cases: int
    """How many cases the gate is comparing."""
    is_rerun: bool = False
    restarts: int = 0
    base: list[float] = field(default_factory=list)
    head: list[float] = field(default_factory=list)
    _by_restart: list[float] = field(default_factory=list)
    _by_seed: list[list[float]] = field(default_factory=list)
    _by_call: list[float] = field(default_factory=list)

    def add(self, base: list[list[float]], head: list[list[float]]) -> None:
        """Each side's samples, call by call."""
        if self._shows_regression() and not self.is_rerun:
            self.is_rerun, self._by_restart, self._by_seed, self._by_call = True, [], [], []
        self.restarts += 1
        self.base.append(median(map(median, base)))
        self.head.append(median(map(median, head)))
        is_accuracy = self.rule.quantity is Quantity.ACCURACY
        if len({len(call) for call in base + head}) > 1 or not is_accuracy:
            base, head = ([[median(call)] for call in revision] for revision in (base, head))
        calls = [list(map(self.rule.worsening, *pair)) for pair in zip(base, head, strict=True)]
        if is_accuracy:  # a rare bad answer is a result, where a rare slow call is noise
            self._by_seed.append([fmean(seed) for seed in zip(*calls, strict=True)])
            self._by_restart.append(fmean(self._by_seed[-1]))
        else:
            self._by_call += [call[0] for call in calls]
            self._by_restart.append(intervals.midmean([call[0] for call in calls]))
        if self.rule.two_sided and self.estimate < 0:
            self.rule, self.is_rerun = self.rule.reversed(), False
            for values in (self._by_restart, self._by_call, *self._by_seed):
                values[:] = [-each for each in values]

    @property
    def estimate(self) -> float:
        interval = self.interval
        return interval.estimate if interval else median(self._by_restart)

    @property
    def leans_to_regression(self) -> bool:
        return self.is_rerun or (bool(self._by_restart) and self.estimate > self.rule.limit)

    @property
    def interval(self) -> Interval | None:
        if len(self._by_restart) < FEWEST_RESTARTS:
            is_enough = self._is_count and self._by_call
            return intervals.around(self._by_call, _COUNT_MARGIN) if is_enough else None
        interval = self._over_restarts()
        # Restarts repeat a benchmark's own seeds, so they say nothing of the luck in those.
        seeds = [fmean(seed) for seed in zip(*self._by_seed, strict=False)]
        if len(seeds) > 1:
            return interval.widened_to(intervals.over_seeds(seeds, self.cases))
        return interval

    @property
    def is_worse(self) -> bool:
        """Certainly, though perhaps within the limit."""
        interval = self.interval
        has_margin = self._is_count and len(self._by_restart) < FEWEST_RESTARTS
        return interval is not None and interval.low > (0 if has_margin else _LEAST_REPORTED)

    @property
    def detectable(self) -> float | None:
        """The least worsening that, with this noise, would all but surely not have passed."""
        interval = self.interval
        return self.rule.limit + interval.high - interval.estimate if interval else None

    def verdict(self, is_last: bool = False) -> Settled | None:
        """None while more restarts could settle it. `is_last` says that there will be no more."""
        interval, limit = self.interval, self.rule.limit
        if interval is None:
            return None
        if self._shows_regression():
            return (Verdict.REGRESSION, "") if self.is_rerun else None
        has_many = is_last or len(self._by_restart) >= _RESTARTS_IN_ZONE
        if interval.estimate <= limit and interval.high <= limit * (_ZONE_HIGH if has_many else 1):
            if self._may_prove_worse(interval) and not is_last:
                return None
            note = "it is certainly worse, but within the limit" if self.is_worse else ""
            if self.is_rerun:
                note = "a first run showed a regression, and the rerun did not"
            return Verdict.IMPROVED if interval.high < -limit else Verdict.PASS, note
        if self._by_seed:
            restarts = self._over_restarts()
            if restarts.high - restarts.low <= _NARROW * limit < interval.high - interval.low:
                return Verdict.INCONCLUSIVE, "its seeds disagree; add seeds or raise its threshold"
        return None

    def why_unsettled(self) -> str:
        if self.leans_to_regression and (self.is_rerun or self._shows_regression()):
            return "it looks like a regression, but time ran out before a rerun confirmed it"
        if self.interval is None:
            return "time ran out before it was measured enough; raise --max-seconds"
        return "too noisy to tell in the time allowed; raise --max-seconds"

    @property
    def _is_count(self) -> bool:
        return self.rule.quantity is Quantity.COUNT

    def _over_restarts(self) -> Interval:
        trim = self.rule.quantity is not Quantity.ACCURACY
        return intervals.over_restarts(
            self._by_restart, self.cases, is_rerun=self.is_rerun, trim=trim
        )

    def _shows_regression(self) -> bool:
        interval, limit = self.interval, self.rule.limit
        return bool(interval and interval.estimate > limit and interval.low > _ZONE_LOW * limit)

    def _may_prove_worse(self, interval: Interval) -> bool:
        """It would pass, but a few more restarts could show a slowdown within the limit."""
        if self._by_seed or self._is_count or self.restarts >= _RESTARTS_TO_CONFIRM:
            return False
        least = max(_WORTH_CONFIRMING * self.rule.limit, _LEAST_REPORTED)
        return interval.estimate > least and not self.is_worse
