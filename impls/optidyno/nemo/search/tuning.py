"""`tune`'s side of the run loop: it hands a session's points to workers, and tells the results."""

from contextlib import AbstractContextManager, nullcontext

from optidyno.core.result import Stop
from optidyno.core.run.clock import Halt
from optidyno.core.run.loop import Done, Search, Step
from optidyno.nemo.history import Broken, Measurement, Trial
from optidyno.nemo.result import described
from optidyno.nemo.search.outcome import trial_of
from optidyno.nemo.search.session import Session
from optidyno.nemo.types import Point
from optidyno.nemo.workers import Workers

_SEARCH_SHARE = 0.9  # of a time limit, where the rest may be needed for repeats
_POLL_SECONDS = 0.05
_AHEAD, _AHEAD_UNGUIDED = 2, 64
"""The most points for each worker, where they share builds. A search that learns gets fewer."""


class Tuning(Search):
    """Each step is one measurement."""

    def __init__(self, session: Session, workers: Workers) -> None:
        self._session, self._loop, self._workers = session, session.loop, workers
        self._space = session.plan.space
        share = 1 if session.plan.is_noisy is False else _SEARCH_SHARE
        self._search_seconds = share * self._loop.limits.seconds
        is_unguided = session.plan.backend.name in ("exhaustive", "random")
        self._most_started = workers.width * (_AHEAD_UNGUIDED if is_unguided else _AHEAD)
        self._started: dict[Point, None] = {}
        self._last: Point | None = None
        self._is_broken = False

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
            if not (self._started or session.upcoming()):
                return session.stop
        # The session holds to `max_evals`, and a repeat or a logged ask may lie outside it.
        return Step(self._advance, size=0)

    def _advance(self, generations: int) -> Done:
        self._fill()
        point = self._wait() if self._started else self._session.ask()
        assert point
        try:
            measurement = self._measure(point)
        except Broken as broken:
            measurement, self._is_broken = broken.measurement, True
            self._loop.notes.append(
                f"Nothing more could be measured after {described(self._space.config(point))}: "
                f"{measurement.detail:.300}"
            )
        self._session.tell(point, measurement)
        self._last = point
        return Done(0, 1, self._loop.tally.value)  # the session has counted it

    def _fill(self) -> None:
        """Starts as many as there is room for, up to one that must be measured alone."""
        session, workers = self._session, self._workers
        while workers.width > 1 and workers.has_room and len(self._started) < self._most_started:
            with self._loop.clock.interruptible():
                point = session.upcoming()
            if point is None or point in session.suspects or self._is_out_of_time():
                return
            session.ask()
            if session.log:
                session.log.hand_out(self._space.labels(point))
            self._started[point] = None
            with self._loop.clock.interruptible():
                workers.start(point, self._space.config(point))

    def _is_out_of_time(self) -> bool:
        return bool(self._loop.tally.evaluations) and self._loop.clock.remaining <= 0

    def _wait(self) -> Point:
        with self._loop.clock.interruptible():
            while (point := self._workers.ready(_POLL_SECONDS)) is None:
                if self._is_out_of_time():
                    raise Halt(Stop.MAX_SECONDS)
        return point

    def _measure(self, point: Point) -> Measurement:
        """Finishes one that is ready, or makes the whole measurement with no other under way."""
        with self._logged(point), self._loop.clock.interruptible():
            if point not in self._started:
                self._workers.start(point, self._space.config(point))
                while self._workers.ready(_POLL_SECONDS) is None:
                    pass
            self._started.pop(point, None)
            return self._workers.finish(point)

    def _logged(self, point: Point) -> AbstractContextManager[None]:
        log = self._session.log
        return log.measuring(self._space.labels(point)) if log else nullcontext()

    def progress(self) -> Trial:
        assert self._last
        return trial_of(self._session, self._session.history.rows[self._last])
