"""Restarts the workers until every case has a verdict, or the time allowed is spent."""

import math
import random
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import count

from optidyno.harness.gate import counted
from optidyno.harness.gate.measure import Measurement
from optidyno.harness.gate.report import Row, Verdict
from optidyno.harness.gate.sampling.restarts import PLAINLY, Launcher, Restart, Revision
from optidyno.harness.gate.selection import SelectedCase
from optidyno.harness.gate.statistics.intervals import FEWEST_RESTARTS

# With no limit given, the time allowed grows with the suite: a multiple of the first restarts'.
_TIMES_THE_MINIMUM = 3
_LEAST_SECONDS = 60.0
_ALL_CASES_EVERY = 4
_OVERTIME = 1.5  # a regression must be shown twice
_FOR_COUNTING = 0.6  # the most of a fixed limit


@dataclass(frozen=True)
class Comparer:
    """Compares any revision with BASE: HEAD, and then each commit that a bisection tries."""

    base: Revision
    seed: int
    max_seconds: float | None
    show: Callable[[str], None]
    counter: Launcher | None = None
    """For `--count`: how to start workers that count."""

    def compare(
        self, selected: list[SelectedCase], head: Revision, *, explains: bool = False
    ) -> list[Row]:
        """`explains` has each regression in time profiled, after the time allowed."""
        began, counts = time.monotonic(), self._count(selected, head)
        timed = (counted.for_timing(each, counts.get(each.case.name)) for each in selected)
        measurements = [Measurement(n, self.base, head, len(selected), self.seed) for n in timed]
        left = self.max_seconds and max(
            self.max_seconds - (time.monotonic() - began), self.max_seconds * (1 - _FOR_COUNTING)
        )
        self._settle(measurements, left, f"{head.build.name}:", PLAINLY)
        rows = {n: counted.combined(n.row, counts.get(n.row.name)) for n in measurements if n.row}
        slower = [n for n in rows if explains and rows[n].verdict is Verdict.REGRESSION]
        for restart, group in self._batches(slower, 0, PLAINLY):
            with closing(restart):
                for each in group:
                    causes = each.find_causes(restart, rows[each].ratio, self.show)
                    rows[each] = replace(rows[each], causes=causes)
        return list(rows.values())

    def _count(self, selected: list[SelectedCase], head: Revision) -> dict[str, Row]:
        if self.counter is None:
            return {}
        measurements: list[Measurement] = [
            counted.CountMeasurement(each, self.base, head, len(selected), self.seed)
            for each in filter(counted.can_count, selected)
        ]
        seconds = self.max_seconds and self.max_seconds * _FOR_COUNTING
        self._settle(measurements, seconds, f"{head.build.name}: counting,", self.counter)
        return {each.row.name: each.row for each in measurements if each.row}

    def _settle(
        self, measurements: list[Measurement], seconds: float | None, doing: str, how: Launcher
    ) -> None:
        began, allowed = time.monotonic(), seconds or math.inf
        for number in count(1):
            unsettled = [each for each in measurements if each.row is None]
            suspects = [each for each in unsettled if each.test.leans_to_regression]
            overtime = _OVERTIME if suspects and seconds is None else 1
            deadline = began + allowed * overtime
            if not unsettled or time.monotonic() >= deadline:
                break
            self.show(f"{doing} restart {number}, {len(unsettled)} of {len(measurements)} to go")
            # A fixed limit may be too short for every case, so it goes first to likely regressions.
            favours_suspects = seconds and suspects and number % _ALL_CASES_EVERY != 1
            chosen = suspects if favours_suspects else unsettled
            for restart, group in self._batches(chosen, number, how):
                with closing(restart):
                    for each in group:
                        if time.monotonic() < deadline:
                            each.step(restart, deadline)
            if number == FEWEST_RESTARTS and seconds is None:
                allowed = max(_TIMES_THE_MINIMUM * (time.monotonic() - began), _LEAST_SECONDS)
        for each in unsettled:
            each.give_up()

    def _batches(
        self, measurements: list[Measurement], number: int, how: Launcher
    ) -> list[tuple[Restart, list[Measurement]]]:
        """In a random order, with new interpreters for each module. They start on first use."""
        name = f"{self.seed} {number}"
        by_module = defaultdict(list)
        for each in random.Random(name).sample(measurements, len(measurements)):
            by_module[each.selected.case.module].append(each)
        return [(Restart(random.Random(name), how), group) for group in by_module.values()]
