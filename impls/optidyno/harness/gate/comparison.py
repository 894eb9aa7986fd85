"""Restarts the workers until every case has a verdict, or the time allowed is spent."""

import math
import random
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from itertools import count

from optidyno.harness.gate.measure import Measurement
from optidyno.harness.gate.report import Row
from optidyno.harness.gate.sampling.restarts import Restart, Revision
from optidyno.harness.gate.selection import SelectedCase
from optidyno.harness.gate.statistics.intervals import FEWEST_RESTARTS

# With no limit given, the time allowed grows with the suite: a multiple of the first restarts'.
_TIMES_THE_MINIMUM = 3
_LEAST_SECONDS = 60.0
_ALL_CASES_EVERY = 4
_OVERTIME = 1.5  # a regression must be shown twice


@dataclass(frozen=True)
class Comparer:
    """Compares any revision with BASE: HEAD, and then each commit that a bisection tries."""

    base: Revision
    seed: int
    max_seconds: float | None
    show: Callable[[str], None]

    def compare(self, selected: list[SelectedCase], head: Revision) -> list[Row]:
        measurements = [
            Measurement(each, self.base, head, len(selected), self.seed) for each in selected
        ]
        began, allowed = time.monotonic(), self.max_seconds or math.inf
        for number in count(1):
            unsettled = [each for each in measurements if each.row is None]
            suspects = [each for each in unsettled if each.test.leans_to_regression]
            overtime = _OVERTIME if suspects and self.max_seconds is None else 1
            deadline = began + allowed * overtime
            if not unsettled or time.monotonic() >= deadline:
                break
            progress = f"restart {number}, {len(unsettled)} of {len(measurements)} to go"
            self.show(f"{head.build.name}: {progress}")
            # A fixed limit may be too short for every case, so it goes first to likely regressions.
            favours_suspects = self.max_seconds and suspects and number % _ALL_CASES_EVERY != 1
            self._restart(suspects if favours_suspects else unsettled, deadline, number)
            if number == FEWEST_RESTARTS and self.max_seconds is None:
                allowed = max(_TIMES_THE_MINIMUM * (time.monotonic() - began), _LEAST_SECONDS)
        for each in unsettled:
            each.give_up()
        return [each.row for each in measurements if each.row]

    def _restart(self, measurements: list[Measurement], deadline: float, number: int) -> None:
        name = f"{self.seed} {number}"
        by_module = defaultdict(list)
        for each in random.Random(name).sample(measurements, len(measurements)):
            by_module[each.selected.case.module].append(each)
        for group in by_module.values():
            with closing(Restart(random.Random(name))) as restart:
                for each in group:
                    if time.monotonic() < deadline:
                        each.step(restart, deadline)
