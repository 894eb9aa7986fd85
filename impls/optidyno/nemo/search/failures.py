"""Tells configurations that fail from an objective that has stopped working.

A failure that follows another is in doubt until something works again. Nearly always that is the
next configuration. If not, one that is known to work is measured again, which is called a check.
"""

import math
import re
from collections import deque
from itertools import cycle, islice
from typing import Any, NamedTuple

from optidyno.nemo.history import OK, Measurement
from optidyno.nemo.search.session import Session
from optidyno.nemo.types import Point
from optidyno.nemo.workers import WORKER_DIED

_CHANCE = 1e-3
"""Of so many failures in a row, at the run's own rate, that a check is due."""
_SHORTEST_STREAK, _SHORTEST_LAST_STREAK, _LONGEST_STREAK = 6, 5, 32
_LEAST_CHECKS, _MOST_CHECKS_IF_STEADY = 3, 8
_NOT_FINITE = re.compile(r".* was \S*(nan|inf)\S*")


class Failure(NamedTuple):
    """One that nothing has been seen to work after."""

    number: int
    point: Point
    place: int
    """Among the point's measurements."""
    measurement: Measurement
    is_in_doubt: bool


def _kind(measurement: Measurement) -> tuple[str, str]:
    return measurement.status, re.sub(r"\d+", "", measurement.detail)


class Failures:
    """A run's latest failures. Make it once the session has taken in its log."""

    def __init__(self, session: Session) -> None:
        self._history, contents = session.history, session.log and session.log.contents
        self.streak: list[Failure] = []
        self.checks: deque[Point] = deque()
        """Those that are left to make. The objective is broken if they all fail."""
        self.culprit: Failure | None = None
        """Once they have, the failure that is kept."""
        self.count = contents.last_doubt if contents else 0
        """It numbers the failures, on from the log's."""
        self.was_broken = bool(contents and contents.is_broken)
        self._in_doubt = set(session.plan.space.points(contents.in_doubt) if contents else ())
        self._suspects = session.suspects
        self._is_exact = session.plan.is_noisy is False
        self._has_worked = self._is_flaky = self._has_check_failed = False
        self._good: deque[Point] = deque(maxlen=_LEAST_CHECKS)
        self._ordinary: set[tuple[str, str]] = set()
        """The kinds of failure that something has worked after."""
        self._failed = self._worked = 0
        for point, row in self._history.rows.items():
            for each in self._history.measurements[row]:
                self._tally(point, each)

    def _tally(self, point: Point, measurement: Measurement) -> None:
        if measurement.status == OK:
            self._worked += 1
            if point not in self._good:
                self._good.appendleft(point)
        else:
            self._failed += 1
            self._ordinary.add(_kind(measurement))

    def add(self, point: Point, measurement: Measurement, after: int) -> dict[str, Any]:
        """Call it before the session is told. It returns the keys for the log's line.

        `after` is the `count` when the measurement began: it shows nothing about later failures.
        """
        if measurement.status == OK:
            self._tally(point, measurement)
            return self.confirm(after)
        row = self._history.rows.get(point)
        earlier = [] if row is None else self._history.measurements[row]
        # The first may be what broke the objective, unless there is reason to think otherwise.
        has_worked = any(each.status == OK for each in earlier)
        # A second death is its own. In doubt, it would end every resumption in the same way.
        died_twice = point in self._suspects and measurement.detail.startswith(WORKER_DIED)
        is_untried = self._good and not self._has_worked and not died_twice
        is_in_doubt = bool(self.streak or has_worked or is_untried)
        self.count += 1
        self.streak.append(Failure(self.count, point, len(earlier), measurement, is_in_doubt))
        return {"doubt": self.count} if is_in_doubt else {}

    def confirm(self, last: int) -> dict[str, Any]:
        """Takes the failures up to that number as their configurations' own."""
        confirmed = [each for each in self.streak if each.number <= last]
        self.streak, self._has_worked = self.streak[len(confirmed) :], True
        for each in confirmed:
            self._tally(each.point, each.measurement)
            self._is_flaky = self._is_flaky or each.place > 0
        numbers = [each.number for each in confirmed if each.is_in_doubt]
        return {"confirms": numbers} if numbers else {}

    @property
    def _unlikely(self) -> int:
        """How many failures in a row would not come by chance."""
        rate = (self._failed + 1) / (self._failed + self._worked + 2)
        return min(math.ceil(math.log(_CHANCE, rate)), _LONGEST_STREAK)

    def is_check_due(self, is_at_end: bool) -> bool:
        if not self._good:
            return False
        if self.was_broken and not self._has_worked:
            return True
        if is_at_end and any(each.is_in_doubt for each in self.streak) and not self._is_excused():
            return True
        # One that was in doubt when the objective last broke may be the cause.
        is_suspect = self.was_broken and any(n.point in self._in_doubt for n in self.streak)
        return is_suspect or len(self.streak) >= max(self._unlikely, _SHORTEST_STREAK)

    def _is_excused(self) -> bool:
        """With `noisy=False`, a few ordinary failures at the end are left in doubt unchecked."""
        are_ordinary = all(
            _kind(each.measurement) in self._ordinary
            or _NOT_FINITE.fullmatch(each.measurement.detail)
            for each in self.streak
        )
        return self._is_exact and are_ordinary and len(self.streak) < _SHORTEST_LAST_STREAK

    def begin_checks(self) -> None:
        """Fills `checks` with known good points."""
        count = max(self._unlikely, _LEAST_CHECKS)
        count = count if self._is_flaky else min(count, _MOST_CHECKS_IF_STEADY)
        self.checks, self._has_check_failed = deque(islice(cycle(self._good), count)), False

    def add_check(self, check: Measurement) -> dict[str, Any]:
        """Of the first of `checks`. It returns the keys for the log's line."""
        if check.status == OK:
            self.checks.clear()
            self._is_flaky = self._is_flaky or self._has_check_failed
            return self.confirm(self.count)
        self.checks.popleft()
        self._has_check_failed = True
        if self.checks:
            return {}
        self.culprit = self._culprit(check)
        return {"broken": True, **(self.confirm(self.culprit.number) if self.culprit else {})}

    def _culprit(self, check: Measurement) -> Failure | None:
        """The first failure that is not of an ordinary kind, or is of the failed check's."""
        if not self._has_worked:
            return None
        ordinary = self._ordinary - {_kind(check)}
        unusual = (each for each in self.streak if _kind(each.measurement) not in ordinary)
        first = next(unusual, self.streak[-1])
        return None if first.place else first
