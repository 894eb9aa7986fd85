"""Measures one case on both commits, and gives its verdict as a row of the report."""

import math
import random
import time
from collections.abc import Callable
from dataclasses import replace
from statistics import median

from optidyno.harness.gate.report import Cause, Row, Verdict
from optidyno.harness.gate.sampling import profiles
from optidyno.harness.gate.sampling.paired import PairedSampler
from optidyno.harness.gate.sampling.processes import Failure
from optidyno.harness.gate.sampling.restarts import Restart, Revision
from optidyno.harness.gate.sampling.samples import BASE, HEAD, Samples
from optidyno.harness.gate.selection import SelectedCase
from optidyno.harness.gate.statistics.evidence import Evidence
from optidyno.harness.gate.statistics.intervals import FEWEST_RESTARTS
from optidyno.harness.gate.statistics.sequential import SequentialTest

_FIRST_CALL_STANDS_OUT = 1.1  # a log ratio: three times
_MOST_EFFORT = 3


class Measurement:
    """One case's progress. `row` is None until there is a verdict."""

    sampler_type = PairedSampler

    def __init__(
        self, selected: SelectedCase, base: Revision, head: Revision, cases: int, seed: int
    ) -> None:
        self.selected = selected
        self.row: Row | None = None
        seeds = random.Random(f"{seed} {selected.case.name!a}")
        self._sampler = self.sampler_type([base, head], [selected.case, selected.case], seeds)
        self._cases, self._evidence = cases, Evidence(selected.rule, cases)
        self._untried_original = selected.original
        self._notes: list[str] = []
        self._seconds = 0.0
        self._runs_apart = selected.always_runs_apart

    @property
    def test(self) -> SequentialTest:
        return self._evidence.test

    def step(self, restart: Restart, deadline: float) -> None:
        """Takes one restart's samples, and concludes if they settle it."""
        began = time.monotonic()
        self._sampler.next_restart()
        # A case that is still undecided gets more turns, as well as more restarts.
        effort = min(1 + self.test.restarts // FEWEST_RESTARTS, _MOST_EFFORT)
        self._sampler.effort = _MOST_EFFORT if self._sampler.in_total else effort
        samples = self._sample(restart, deadline)
        self._seconds += time.monotonic() - began
        if samples.failures:
            self._judge_failures(samples)
        elif len({case.benchmark["version"] for case in self._sampler.cases}) > 1:
            self._conclude(Verdict.NO_BASELINE, "it has changed, and BASE cannot run the new one")
        else:
            if samples.is_boolean and not self.test.restarts:
                self._evidence = Evidence(self.selected.rule.for_booleans(), self._cases)
            self._evidence.add(samples.calls, samples.waits)
            if samples.is_identical_over_seeds and self.test.restarts == 1:
                self._conclude(Verdict.PASS, "")
            elif self._hides_a_periodic_cost():
                self._sampler.in_total = True
                self._evidence = Evidence(self.selected.rule, self._cases)
            elif found := self._evidence.verdict():
                self._conclude(*found[1], test=found[0])

    def find_causes(
        self, restart: Restart, ratio: float | None, show: Callable[[str], None]
    ) -> list[Cause]:
        """Only time is profiled, and only where the benchmark can be called again and again."""
        if self._runs_apart or not self.selected.rule.power_of_time:
            return []
        show(f"profiling {self.selected.case.name}")
        used = self._sampler
        sampler = profiles.ProfilingSampler(used.revisions, used.cases, used.seeds)
        sampler.in_total = used.in_total
        sampler.next_restart()
        sampler.together(restart, math.inf)
        found = profiles.causes(sampler.rounds)
        if not (ratio and self.selected.case.benchmark["is_timed"] and self.test.base):
            return found
        growth = median(self.test.base) * (ratio - 1)  # without the profiler's own cost
        return [replace(each, seconds=each.share * growth) for each in found]

    def give_up(self, why: str = "") -> None:
        """There will be no more restarts."""
        unsettled = self.test, (Verdict.INCONCLUSIVE, why or self.test.why_unsettled())
        test, settled = self._evidence.verdict(is_last=True) or unsettled
        self._conclude(*settled, test=test)

    def _hides_a_periodic_cost(self) -> bool:
        """Such as a full garbage collection, which the middle turns do not hold."""
        is_timed = self.selected.case.benchmark["is_timed"] and not self._runs_apart
        if not is_timed or self._sampler.in_total or self.test.restarts < FEWEST_RESTARTS:
            return False
        return self._evidence.is_worse_in_total and not self.test.leans_to_regression

    def _sample(self, restart: Restart, deadline: float) -> Samples:
        samples = self._sample_together_or_apart(restart, deadline)
        if BASE not in samples.failures or self._untried_original is None:
            return samples
        self._sampler.revisions[BASE], self._sampler.cases[BASE] = self._untried_original
        self._untried_original, self._runs_apart = None, self.selected.always_runs_apart
        self._evidence = Evidence(self.selected.rule, self._cases)
        return self._sample_together_or_apart(restart, deadline)

    def _sample_together_or_apart(self, restart: Restart, deadline: float) -> Samples:
        sampler = self._sampler
        if self._runs_apart:
            return sampler.apart(restart)
        samples = sampler.together(restart, deadline)
        if not self._may_need_own_process(samples):
            return samples
        self._runs_apart = True
        alone = sampler.apart(restart)
        if samples.failures and not alone.failures:
            index, failure = max(samples.failures.items())
            name = "HEAD" if index == HEAD else "BASE"
            self._notes.append(f"run apart, since {name} {failure} while both sides ran")
        return alone

    def _may_need_own_process(self, samples: Samples) -> bool:
        """The sides may have clashed over a port or a file, or the benchmark may not repeat."""
        failures, (base, head) = samples.failures, samples.calls
        if failures:
            both_skip = len(failures) == 2 and all(each.is_skip for each in failures.values())
            only_head_faltered = BASE not in failures and bool(head)
            return not (both_skip and not head) and not only_head_faltered
        if self.selected.case.benchmark["is_timed"] or self.test.restarts or len(head) < 2:
            return False
        worsening = self.selected.rule.worsening
        return any(
            all(abs(worsening(first, call)) > _FIRST_CALL_STANDS_OUT for call in later)
            for first, *later in (map(median, base), map(median, head))
        )

    def _judge_failures(self, samples: Samples) -> None:
        base, head = (samples.failures.get(index) for index in (BASE, HEAD))
        if head is None:
            self._conclude(Verdict.NO_BASELINE, f"on BASE it {_past(base)}", base, samples)
        elif base and self.selected.case.benchmark.get("may_fail_on_both"):
            self._conclude(Verdict.SKIPPED, f"it runs on neither side; it {_past(head)}", head)
        elif not head.is_skip:
            also = ", and it does not run on BASE either" if base else ""
            self._conclude(Verdict.BROKEN, f"on HEAD it {_past(head)}{also}", head, samples)
        elif base is None and not self.selected.is_new:
            note = f"it ran on BASE; on HEAD it {_past(head)}"
            self._conclude(Verdict.BROKEN, note, head, samples)
        else:
            self._conclude(Verdict.SKIPPED, f"it {_past(head)}")

    def _conclude(
        self,
        verdict: Verdict,
        note: str,
        failure: Failure | None = None,
        samples: Samples | None = None,
        test: SequentialTest | None = None,
    ) -> None:
        test = test or self.test
        rule, notes = test.rule, [note, *self._notes]
        was_run = test.restarts or samples
        # It may be an old one under a new name, so what BASE's code can run is held to that.
        is_harmless = verdict not in (Verdict.BROKEN, Verdict.REGRESSION, Verdict.INCONCLUSIVE)
        if self.selected.is_new and was_run and is_harmless:
            verdict, notes = Verdict.NEW, ["BASE's suite does not have it", note if failure else ""]
        row = Row(
            self.selected.case.name,
            verdict,
            "; ".join(filter(None, notes)),
            output=failure.output if failure else "",
            unit=rule.unit,
            higher_is_better=rule.higher_is_better,
            threshold=rule.threshold,
            restarts=test.restarts,
            seconds=self._seconds,
            two_sided=rule.two_sided,
        )
        if samples:
            base, head = (median(calls[0]) if calls else None for calls in samples.calls)
            row = replace(row, base=base, head=head)
        elif test.restarts:
            base, head = median(test.base), median(test.head)
            row = replace(row, base=base, head=head, ratio=rule.ratio(test.estimate))
            if interval := test.interval:
                low, high = sorted(map(rule.ratio, (interval.low, interval.high)))
                size = abs(rule.ratio(test.detectable or 0) - 1)
                row = replace(row, interval=(low, high), is_worse=test.is_worse, detectable=size)
        self.row = row


def _past(failure: Failure | None) -> str:
    return f"was {failure}" if str(failure).startswith("skipped") else str(failure)
