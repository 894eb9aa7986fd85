"""Tests one case's ratio against its threshold after each restart, until there is a verdict."""

from dataclasses import dataclass, field
from statistics import fmean, median

from optidyno.harness.gate.report import Verdict
from optidyno.harness.gate.statistics import intervals
from optidyno.harness.gate.statistics.intervals import FEWEST_RESTARTS, Interval
from optidyno.harness.gate.statistics.rules import Quantity, Rule

# An interval this small a share of the threshold, yet still across it, is at the threshold.
_NARROW = 0.5


@dataclass
class SequentialTest:
    """A first run, and if that shows a regression, a rerun that starts from nothing."""

    rule: Rule
    cases: int
    """How many cases the gate is comparing."""
    is_rerun: bool = False
    restarts: int = 0
    base: list[float] = field(default_factory=list)
    head: list[float] = field(default_factory=list)
    _by_restart: list[float] = field(default_factory=list)
    _by_seed: list[list[float]] = field(default_factory=list)

    def add(self, base: list[list[float]], head: list[list[float]]) -> None:
        """Each side's samples, call by call."""
        if self._is_beyond_limit() and not self.is_rerun:
            self.is_rerun, self._by_restart, self._by_seed = True, [], []
        self.restarts += 1
        self.base.append(median(map(median, base)))
        self.head.append(median(map(median, head)))
        is_accuracy = self.rule.quantity is Quantity.ACCURACY
        if not is_accuracy or len({len(call) for call in base + head}) > 1:
            base, head = ([[median(call)] for call in revision] for revision in (base, head))
        calls = [list(map(self.rule.worsening, *pair)) for pair in zip(base, head, strict=True)]
        if is_accuracy:  # a rare bad answer is a result, where a rare slow call is noise
            self._by_seed.append([fmean(seed) for seed in zip(*calls, strict=True)])
            self._by_restart.append(fmean(self._by_seed[-1]))
        else:
            self._by_restart.append(intervals.midmean([call[0] for call in calls]))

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
            return None
        interval = self._over_restarts()
        # Restarts repeat a benchmark's own seeds, so they say nothing of the luck in those.
        seeds = [fmean(seed) for seed in zip(*self._by_seed, strict=False)]
        if len(seeds) > 1:
            return interval.widened_to(intervals.over_seeds(seeds, self.cases))
        return interval

    def verdict(self) -> tuple[Verdict, str] | None:
        """None while more restarts could settle it."""
        interval, limit = self.interval, self.rule.limit
        if interval is None:
            return None
        if interval.low > limit:
            return (Verdict.REGRESSION, "") if self.is_rerun else None
        if interval.high <= limit:
            is_better = interval.high < -limit
            note = "a first run showed a regression, and the rerun did not" if self.is_rerun else ""
            return Verdict.IMPROVED if is_better else Verdict.PASS, note
        restarts = self._over_restarts()
        if restarts.high - restarts.low <= _NARROW * limit:
            if interval.high - interval.low > _NARROW * limit:
                return Verdict.INCONCLUSIVE, "its seeds disagree; add seeds or raise its threshold"
            if len(self._by_restart) >= 2 * FEWEST_RESTARTS:
                return Verdict.INCONCLUSIVE, "the change is too close to the threshold to call"
        return None

    def why_unsettled(self) -> str:
        if self.is_rerun or self._is_beyond_limit():
            return "it looks like a regression, but time ran out before a rerun confirmed it"
        if len(self._by_restart) < FEWEST_RESTARTS:
            return "time ran out before it was measured enough; raise --max-seconds"
        return "too noisy to tell in the time allowed; raise --max-seconds"

    def _over_restarts(self) -> Interval:
        trim = self.rule.quantity is not Quantity.ACCURACY
        return intervals.over_restarts(
            self._by_restart, self.cases, is_rerun=self.is_rerun, trim=trim
        )

    def _is_beyond_limit(self) -> bool:
        interval = self.interval
        return interval is not None and interval.low > self.rule.limit
