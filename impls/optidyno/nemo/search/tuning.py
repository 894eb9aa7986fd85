"""`tune`'s side of the run loop: it hands a session's points to workers, and tells the results."""

from contextlib import nullcontext
from functools import cached_property

from optidyno.core.result import Stop
from optidyno.core.run.clock import Halt
from optidyno.core.run.loop import Done, Search, Step
from optidyno.nemo.history import OK, Broken, Measurement, Trial
from optidyno.nemo.result import described
from optidyno.nemo.search.failures import Failures
from optidyno.nemo.search.outcome import trial_of
from optidyno.nemo.search.session import Session
from optidyno.nemo.types import Point
from optidyno.nemo.workers import Workers, WorkersLost

_SEARCH_SHARE = 0.9  # of a time limit, where the rest may be needed for repeats
_POLL_SECONDS = 0.05
_AHEAD, _AHEAD_UNGUIDED = 2, 64
"""The most points for each worker, where they share builds. A search that learns gets fewer."""


class Tuning(Search):
    """Each step is one measurement. `can_break` is False if each is only looked up."""

    def __init__(self, session: Session, workers: Workers, can_break: bool) -> None:
        self._session, self._loop, self._workers = session, session.loop, workers
        self._space, self._can_break = session.plan.space, can_break
        share = 1 if session.plan.is_noisy is False else _SEARCH_SHARE
        self._search_seconds = share * self._loop.limits.seconds
        is_unguided = session.plan.backend.name in ("exhaustive", "random")
        self._ahead = _AHEAD_UNGUIDED if is_unguided else _AHEAD
        self._started: dict[Point, int] = {}
        """With the count of failures when each began."""
        self._last: Point | None = None
        self._is_broken = False

    @cached_property
    def _failures(self) -> Failures:
        return Failures(self._session)

    def next_step(self) -> Step | Stop:
        session, loop = self._session, self._loop
        if self._is_broken:
            return Stop.BROKEN
        with loop.clock.interruptible():
            if self._last is None:
                session.retrace()
            elif (seconds := loop.clock.seconds) < self._search_seconds:
                session.search.share_of_time = seconds / self._search_seconds
            else:
                session.ended = session.ended or Stop.MAX_SECONDS
            loop.halt_if_satisfied()
            is_at_end = not (self._started or session.upcoming())
        if not (self._started or self._is_out_of_time()) and self._is_check_due(is_at_end):
            self._check()
        # The session holds to `max_evals`, and a repeat or a logged ask may lie outside it.
        return session.stop if is_at_end else Step(self._advance, size=0)

    def _advance(self, generations: int) -> Done:
        self._fill()
        point = self._wait() if self._started else self._session.ask()
        assert point
        failures, is_concurrent = self._failures, self._workers.is_concurrent
        after = self._started.get(point, failures.count) if is_concurrent else failures.count
        try:
            measurement = self._measure(point)
        except Broken as broken:
            self._session.tell(point, broken.measurement, **failures.confirm(failures.count))
            self._is_broken = True
            self._loop.notes.append(
                f"Nothing more could be measured after {self._described(point)}: "
                f"{broken.measurement.detail:.300}"
            )
        else:
            judged = self._session.completed(measurement)
            keys = failures.add(point, judged, after) if self._can_break else {}
            self._session.tell(point, measurement, **keys)
        self._last = point
        return Done(0, 1, self._loop.tally.value)  # the session has counted it

    def _fill(self) -> None:
        """Starts as many as there is room for, up to one that must be measured alone."""
        session, workers = self._session, self._workers
        if workers.width == 1 or (self._started and self._is_check_due(False)):
            return
        while workers.has_room and len(self._started) < self._ahead * workers.width:
            with self._loop.clock.interruptible():
                point = session.upcoming()
            is_late = self._started and self._is_out_of_time()
            if point is None or point in session.suspects or is_late:
                return
            session.ask()
            if session.log:
                session.log.hand_out(self._space.labels(point))
            self._start(point)

    def _is_out_of_time(self) -> bool:
        return bool(self._loop.tally.evaluations) and self._loop.clock.remaining <= 0

    def _start(self, point: Point) -> None:
        self._started[point] = self._failures.count
        with self._loop.clock.interruptible():
            self._workers.start(point, self._space.config(point))

    def _wait(self) -> Point:
        with self._loop.clock.interruptible():
            while (point := self._workers.ready(_POLL_SECONDS)) is None:
                if self._is_out_of_time():
                    raise Halt(Stop.MAX_SECONDS)
        return point

    def _measure(self, point: Point) -> Measurement:
        """Finishes one that is ready, or makes the whole measurement with no other under way."""
        log = self._session.log
        with log.measuring(self._space.labels(point)) if log else nullcontext():
            if point not in self._started:
                self._start(point)
                self._wait()
            del self._started[point]
            with self._loop.clock.interruptible():
                return self._workers.finish(point)

    def _is_check_due(self, is_at_end: bool) -> bool:
        if is_at_end and self._last is None:
            return False
        return self._can_break and self._failures.is_check_due(is_at_end)

    def _check(self) -> None:
        """Measures known good points until one works, and ends the run if none does."""
        failures = self._failures
        failures.begin_checks()
        while failures.checks:
            self._workers.forget(self._space.config(point := failures.checks[0]))
            try:
                check = self._session.completed(self._measure(point))
            except Broken as broken:
                check = broken.measurement
            self._session.end_check(point, **failures.add_check(check))
            if check.status == OK or (failures.checks and self._is_out_of_time()):
                return
        culprit = failures.culprit
        cause = (
            f" after {self._described(culprit.point)}, which is kept as failed" if culprit else ""
        )
        self._stop_broken(
            f"The objective stopped working{cause}. {self._described(point)} had worked, and now "
            f"ends as {check.status}: {check.detail:.300}"
        )
        raise Halt(Stop.BROKEN)

    def _stop_broken(self, note: str) -> None:
        """Takes back the failures that are in doubt."""
        in_doubt = {(n.point, n.place) for n in self._failures.streak if n.is_in_doubt}
        self._session.take_back(in_doubt)
        self._loop.notes.append(note)
        if in_doubt:
            self._loop.notes.append(f"{len(in_doubt):,} failures since then were not kept.")

    def _described(self, point: Point) -> str:
        return described(self._space.config(point))

    def run(self) -> Stop:
        """Under the session's loop."""
        try:
            return self._loop.run(self)
        except WorkersLost as lost:
            if log := self._session.log:
                for each in lost.suspects:
                    log.suspect(self._space.labels(each))
            self._stop_broken(str(lost))
            return Stop.BROKEN
        finally:
            self._loop.notes += self._workers.notes

    def progress(self) -> Trial:
        assert self._last
        return trial_of(self._session, self._session.history.rows[self._last])
