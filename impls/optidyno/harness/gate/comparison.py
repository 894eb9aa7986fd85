"""Restarts the workers until every case has a verdict, or the time allowed is spent."""

import math
import random
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count

from optidyno.harness.gate.measure import Entry, Trial
from optidyno.harness.gate.report import Row
from optidyno.harness.gate.sampling.restarts import Restart, Side
from optidyno.harness.gate.statistics.intervals import FEWEST_RESTARTS

# With no limit given, the time allowed grows with the suite: a multiple of the first restarts'.
_TIMES_THE_MINIMUM = 3
_LEAST_SECONDS = 20.0
_ALL_CASES_EVERY = 4
_OVERTIME = 1.5  # a regression must be shown twice


@dataclass(frozen=True)
class Comparer:
    base: Side
    seed: int
    max_seconds: float | None
    show: Callable[[str], None]

    def compare(self, entries: list[Entry], head: Side) -> list[Row]:
        trials = [Trial(entry, self.base, head, len(entries), self.seed) for entry in entries]
        began, allowed = time.monotonic(), self.max_seconds or math.inf
        for number in count(1):
            unsettled = [trial for trial in trials if trial.row is None]
            suspects = [trial for trial in unsettled if trial.evidence.leans_to_regression]
            overtime = _OVERTIME if suspects and self.max_seconds is None else 1
            deadline = began + allowed * overtime
            if not unsettled or time.monotonic() >= deadline:
                break
            progress = f"restart {number}, {len(unsettled)} of {len(trials)} to go"
            self.show(f"{head.build.name}: {progress}")
            # A fixed limit may be too short for every case, so it goes first to likely regressions.
            favours_suspects = self.max_seconds and suspects and number % _ALL_CASES_EVERY != 1
            self._restart(suspects if favours_suspects else unsettled, deadline, number)
            if number == FEWEST_RESTARTS and self.max_seconds is None:
                allowed = max(_TIMES_THE_MINIMUM * (time.monotonic() - began), _LEAST_SECONDS)
        for trial in unsettled:
            trial.give_up()
        return [trial.row for trial in trials if trial.row]

    def _restart(self, trials: list[Trial], deadline: float, number: int) -> None:
        name = f"{self.seed} {number}"
        by_module = defaultdict(list)
        for trial in random.Random(name).sample(trials, len(trials)):
            by_module[trial.entry.case.module].append(trial)
        for group in by_module.values():
            with Restart(random.Random(name)) as restart:
                for trial in group:
                    if time.monotonic() < deadline:
                        trial.step(restart, deadline)
