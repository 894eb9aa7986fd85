"""Takes one case from its first restart to its row, through whatever goes wrong on the way."""

import random
import time
from dataclasses import dataclass, replace
from statistics import median

from optidyno.harness.gate.cases import Case
from optidyno.harness.gate.report import Row, Verdict
from optidyno.harness.gate.sampling.paired import Pairing
from optidyno.harness.gate.sampling.processes import Failure
from optidyno.harness.gate.sampling.restarts import Restart, Side
from optidyno.harness.gate.sampling.samples import BASE, HEAD, Readings
from optidyno.harness.gate.statistics.rules import Quantity, Rule
from optidyno.harness.gate.statistics.sequential import Evidence

_FIRST_CALL_STANDS_OUT = 1.1  # a log ratio: three times


@dataclass(frozen=True)
class Entry:
    """A case to compare."""

    case: Case
    rule: Rule
    is_new: bool = False
    original: tuple[Side, Case] | None = None
    """BASE with its own suite, and the case in it, if the suite has changed."""

    @property
    def always_runs_apart(self) -> bool:
        """A process has one peak of memory, and one first call."""
        return self.rule.quantity is Quantity.MEMORY or self.case.benchmark["times_first_call"]


class Trial:
    def __init__(self, entry: Entry, base: Side, head: Side, cases: int, seed: int) -> None:
        self.entry = entry
        self.row: Row | None = None
        seeds = random.Random(f"{seed} {entry.case.name!a}")
        self._pairing = Pairing([base, head], [entry.case, entry.case], seeds)
        self.evidence = Evidence(entry.rule, cases)
        self._untried_original = entry.original
        self._notes: list[str] = []
        self._seconds = 0.0
        self._runs_apart = entry.always_runs_apart

    def step(self, restart: Restart, deadline: float) -> None:
        began = time.monotonic()
        self._pairing.next_restart()
        readings = self._read(restart, deadline)
        self._seconds += time.monotonic() - began
        if readings.failures:
            self._judge_failures(readings)
        elif len({case.benchmark["version"] for case in self._pairing.cases}) > 1:
            self._conclude(Verdict.NO_BASELINE, "it has changed, and BASE cannot run the new one")
        else:
            self.evidence.add(*readings.calls)
            if readings.is_identical_over_seeds and self.evidence.restarts == 1:
                self._conclude(Verdict.PASS, "")
            elif settled := self.evidence.verdict():
                self._conclude(*settled)
            elif self.entry.is_new and self.evidence.interval:
                self._conclude(Verdict.NEW, "")

    def give_up(self) -> None:
        self._conclude(Verdict.INCONCLUSIVE, self.evidence.why_unsettled())

    def _read(self, restart: Restart, deadline: float) -> Readings:
        readings = self._read_together_or_apart(restart, deadline)
        if BASE not in readings.failures or self._untried_original is None:
            return readings
        self._pairing.sides[BASE], self._pairing.cases[BASE] = self._untried_original
        self._untried_original, self._runs_apart = None, self.entry.always_runs_apart
        self.evidence = Evidence(self.entry.rule, self.evidence.cases)
        return self._read_together_or_apart(restart, deadline)

    def _read_together_or_apart(self, restart: Restart, deadline: float) -> Readings:
        pairing = self._pairing
        if self._runs_apart:
            return pairing.apart(restart)
        readings = pairing.together(restart, deadline)
        if not self._may_need_own_process(readings):
            return readings
        self._runs_apart = True
        alone = pairing.apart(restart)
        if readings.failures and not alone.failures:
            side, failure = max(readings.failures.items())
            name = "HEAD" if side == HEAD else "BASE"
            self._notes.append(f"run apart, since {name} {failure} while both sides ran")
        return alone

    def _may_need_own_process(self, readings: Readings) -> bool:
        """The sides may have clashed over a port or a file, or the benchmark may not repeat."""
        failures, (base, head) = readings.failures, readings.calls
        if failures:
            both_skip = len(failures) == 2 and all(each.is_skip for each in failures.values())
            only_head_faltered = BASE not in failures and bool(head)
            return not (both_skip and not head) and not only_head_faltered
        if self.entry.case.benchmark["is_timed"] or self.evidence.restarts or len(head) < 2:
            return False
        return any(
            all(
                abs(self.entry.rule.worsening(median(first), median(call))) > _FIRST_CALL_STANDS_OUT
                for call in later
            )
            for first, *later in (base, head)
        )

    def _judge_failures(self, readings: Readings) -> None:
        base, head = (readings.failures.get(index) for index in (BASE, HEAD))
        if head is None:
            self._conclude(Verdict.NO_BASELINE, f"on BASE it {_past(base)}", base, readings)
        elif not head.is_skip:
            also = ", and it does not run on BASE either" if base else ""
            self._conclude(Verdict.BROKEN, f"on HEAD it {_past(head)}{also}", head, readings)
        elif base is None and not self.entry.is_new:
            self._conclude(
                Verdict.BROKEN, f"it ran on BASE; on HEAD it {_past(head)}", head, readings
            )
        else:
            self._conclude(Verdict.SKIPPED, f"it {_past(head)}")

    def _conclude(
        self,
        verdict: Verdict,
        note: str,
        failure: Failure | None = None,
        readings: Readings | None = None,
    ) -> None:
        rule, evidence, notes = self.entry.rule, self.evidence, [note, *self._notes]
        was_run = evidence.restarts or readings
        if self.entry.is_new and was_run and verdict is not Verdict.BROKEN:
            verdict, notes = Verdict.NEW, ["BASE's suite does not have it", note if failure else ""]
        row = Row(
            self.entry.case.name,
            verdict,
            "; ".join(filter(None, notes)),
            output=failure.output if failure else "",
            unit=rule.unit,
            higher_is_better=rule.higher_is_better,
            threshold=rule.threshold,
            restarts=evidence.restarts,
            seconds=self._seconds,
        )
        if readings:
            base, head = (median(calls[0]) if calls else None for calls in readings.calls)
            row = replace(row, base=base, head=head)
        elif evidence.restarts:
            base, head = median(evidence.base), median(evidence.head)
            row = replace(row, base=base, head=head, ratio=rule.ratio(evidence.estimate))
            if interval := evidence.interval:
                low, high = sorted(map(rule.ratio, (interval.low, interval.high)))
                row = replace(row, interval=(low, high))
        self.row = row


def _past(failure: Failure | None) -> str:
    return f"was {failure}" if str(failure).startswith("skipped") else str(failure)
