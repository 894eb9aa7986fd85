"""For `--count`: measures a case's instructions, and makes one row of those and its time."""

from dataclasses import replace

from optidyno.harness.gate.measure import Measurement
from optidyno.harness.gate.report import Row, Verdict
from optidyno.harness.gate.sampling.counts import CountingSampler
from optidyno.harness.gate.sampling.restarts import Restart, Revision
from optidyno.harness.gate.sampling.samples import Samples
from optidyno.harness.gate.selection import SelectedCase

_MOST_RESTARTS = 8
# Beside a count, timing is there for sleeps and cache misses, and need not be as fine.
_LEAST_TIME_THRESHOLD = 0.05


class CountMeasurement(Measurement):
    """One timed case's progress in counting."""

    sampler_type = CountingSampler

    def __init__(
        self, selected: SelectedCase, base: Revision, head: Revision, cases: int, seed: int
    ) -> None:
        counted = replace(selected, rule=selected.rule.for_counts())
        super().__init__(counted, base, head, cases, seed)

    def step(self, restart: Restart, deadline: float) -> None:
        super().step(restart, deadline)
        if self.row is None and self.test.restarts >= _MOST_RESTARTS:
            self.give_up("its count varies too much")

    def give_up(self, why: str = "time ran out for counting") -> None:
        super().give_up(why)

    def _sample_together_or_apart(self, restart: Restart, deadline: float) -> Samples:
        return self._sampler.together(restart, deadline)

    def _judge_failures(self, samples: Samples) -> None:
        """Timing will show whether it is broken."""
        _, failure = max(samples.failures.items())
        when = "" if failure.is_skip else " while being counted"
        self._conclude(Verdict.SKIPPED, f"it {failure}{when}", failure)


def can_count(selected: SelectedCase) -> bool:
    return selected.case.benchmark["is_timed"] and not selected.always_runs_apart


def for_timing(selected: SelectedCase, count: Row | None) -> SelectedCase:
    """A case with no count to go by is timed against its own threshold."""
    if count is None or not _is_decided(count):
        return selected
    threshold = max(selected.rule.threshold, _LEAST_TIME_THRESHOLD)
    return replace(selected, rule=replace(selected.rule, threshold=threshold))


def combined(timing: Row, count: Row | None) -> Row:
    """The one with the worse verdict, and the other beside it."""
    if count is None or timing.ratio is None:
        return timing
    is_suspect = count.is_worse and (count.ratio or 0) > 1 + (count.threshold or 0)
    if not _is_decided(count) and not is_suspect:
        note = f"only timed, since {count.note}" if count.note else "only timed"
        return replace(timing, note="; ".join(filter(None, (timing.note, note))))
    first, second = sorted((count, timing), key=_gravity)
    return replace(first, beside=second)


def _is_decided(count: Row) -> bool:
    return count.interval is not None and count.verdict is not Verdict.INCONCLUSIVE


def _gravity(row: Row) -> tuple[bool, bool, bool]:
    is_fine = row.verdict not in (Verdict.REGRESSION, Verdict.INCONCLUSIVE)
    return is_fine, row.verdict is not Verdict.REGRESSION, not row.is_worse
