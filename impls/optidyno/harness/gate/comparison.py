"""Restarts the workers until every case has a verdict, or the time allowed is spent."""

import math
import random
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count

from optidyno.harness.gate.report import Row
from optidyno.harness.gate.sides import Restart, Side
from optidyno.harness.gate.statistics import FEWEST_RESTARTS
from optidyno.harness.gate.trial import Entry, Trial

# With no limit given, the time allowed grows with the suite: a multiple of the first restarts'.
_TIMES_THE_MINIMUM = 4
_LEAST_SECONDS = 15.0


@dataclass(frozen=True)
class Comparer:
    base: Side
    chance: random.Random
    max_seconds: float | None
    show: Callable[[str], None]

    def compare(self, entries: list[Entry], head: Side) -> list[Row]:
        trials = [Trial(entry, self.base, head, len(entries), self.chance) for entry in entries]
        began = time.monotonic()
        deadline = began + (self.max_seconds or math.inf)
        for number in count(1):
            unsettled = [trial for trial in trials if trial.row is None]
            if not unsettled or time.monotonic() >= deadline:
                break
            self.show(
                f"{head.build.name}, restart {number}: {len(unsettled)} of {len(trials)} to go"
            )
            self._restart(unsettled, deadline)
            if number == FEWEST_RESTARTS and self.max_seconds is None:
                spent = time.monotonic() - began
                deadline = began + max(_TIMES_THE_MINIMUM * spent, _LEAST_SECONDS)
        for trial in unsettled:
            trial.give_up()
        return [trial.row for trial in trials if trial.row]

    def _restart(self, trials: list[Trial], deadline: float) -> None:
        by_module = defaultdict(list)
        for trial in self.chance.sample(trials, len(trials)):
            by_module[trial.entry.case.module].append(trial)
        for group in by_module.values():
            with Restart(self.chance) as restart:
                for trial in group:
                    if time.monotonic() < deadline:
                        trial.step(restart, deadline)
