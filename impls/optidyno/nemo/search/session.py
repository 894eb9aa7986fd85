"""One search, as ask and tell. `tune`, `Optimizer` and `Online` all drive it."""

import math
from collections import deque
from collections.abc import Collection, Iterator
from itertools import islice
from typing import Any, cast

import numpy as np

from optidyno.core import rng
from optidyno.core.errors import InvalidInput, ObjectiveError
from optidyno.core.result import Stop
from optidyno.core.run.loop import Limits, Loop
from optidyno.nemo.backends.search import Search
from optidyno.nemo.formats.log import Header, Log
from optidyno.nemo.history import FAILED, OK, History, Measurement
from optidyno.nemo.search.plan import Plan
from optidyno.nemo.search.repeats import next_contender
from optidyno.nemo.spaces.space import MOST_DRAWS
from optidyno.nemo.types import Point


class Session:
    """It opens the loop's checkpoint, and keeps the loop's tally, which includes the log's trials.

    Call `retrace` or `take_in_log` before the first `ask`.
    """

    def __init__(self, plan: Plan, loop: Loop, subject: str | None = None, **more: Any) -> None:
        self.plan, self.loop = plan, loop
        loop.limits = Limits(plan.budget, loop.limits.seconds)
        loop.sign = int(plan.ranking.signs[0])
        loop.tally.value, self._least_cost = loop.sign * math.inf, math.inf
        self.history = History(len(plan.space.names), plan.ranking)
        self.seconds: list[float] = []
        """When each row of the history was added."""
        self.pending: dict[Point, None] = {}
        """Handed out and not yet told, in order."""
        self.lost: dict[Point, None] = {}
        """Those of them that nobody is known to have. They are handed out again first."""
        self.ended: Stop | None = None
        """Why there are no more new points. Contenders are measured again after that."""
        self.log: Log | None = None
        if path := loop.controls.checkpoint:
            header = Header(parameters=plan.space.names, subject=subject, seed=loop.seed)
            self.log = Log(path, cast(Header, header | more), loop.saving)
        try:
            if self.log and not loop.controls.is_seed_fixed:
                loop.seed = rng.choose_seed(self.log.contents.header["seed"])
            self._logged = deque(self._from_log(self.log) if self.log else ())
            self._random = np.random.default_rng(loop.seed)
            self.start_backend()
        except BaseException:
            self.close()
            raise
        self.suspects = set(plan.space.points(self.log.contents.suspects) if self.log else ())
        """Under way when the tuner died. They are measured alone, so that blame can be laid."""
        self.resumed = len({point for point, measurement, _ in self._logged if measurement})
        self._queue = deque(plan.starts)
        self._repeat: Point | None = None

    def start_backend(self) -> None:
        """Anew. It does no work until a point is wanted."""
        plan = self.plan
        given = plan.space, self.history, plan.budget, self._random
        self.search = Search(*given, pending=self.pending, starts=plan.starts, priors=plan.priors)
        self._proposals = plan.backend.start(self.search)

    def _from_log(self, log: Log) -> Iterator[tuple[Point, Measurement | None, bool]]:
        """What lies outside today's space stays in the file, and is passed over."""
        space, wanted = self.plan.space, self.plan.ranking.metrics
        known = {name: None for _, each in log.contents.measured for name in each.metrics}
        if known and (missing := [name for name in wanted if name not in known]):
            raise InvalidInput(
                f"cannot resume from {log.path}: it has no metric {missing[0]!r}, "
                f"only {', '.join(known)}"
            )
        points = space.points([each.config for each in log.contents.events])
        for point, (_, measurement, is_unasked) in zip(points, log.contents.events, strict=True):
            if point and space.allows(point):
                yield point, measurement and self.completed(measurement), is_unasked

    def completed(self, measurement: Measurement) -> Measurement:
        """A measurement that lacks a ranked metric is a failure."""
        missing = [name for name in self.plan.ranking.metrics if name not in measurement.metrics]
        if measurement.status != OK or not missing:
            return measurement
        return Measurement.of_failure(FAILED, f"it gave no {missing[0]!r}. {measurement.detail}")

    def retrace(self) -> None:
        """Runs the search over its log, and so resumes in just the state that it was in.

        If it strays, as under another ranking, it is given the rest all at once.
        """
        try:
            while self._logged:
                point, _, is_unasked = self._logged[0]
                if not (is_unasked or point in self.pending or self.upcoming() == point):
                    break
                self._take_event()
        finally:
            self.take_in_log()

    def take_in_log(self) -> None:
        """Takes what is left of the log as data."""
        while self._logged:
            self._take_event()
        ahead = self.plan.space.points(self.log.contents.ahead) if self.log else []
        for point in reversed(ahead):  # unlike an `Optimizer`'s asks, nobody is waiting for these
            if point and point not in self.history and self.search.count > self.plan.budget:
                self.pending.pop(point, None)
        self.lost = dict(self.pending)

    def _take_event(self) -> None:
        point, measurement, _ = self._logged.popleft()
        if measurement:
            self._add(point, measurement)
        else:
            self.pending[point] = self._repeat = None

    @property
    def stop(self) -> Stop:
        """Why it is over, once there is nothing to ask."""
        return Stop.TARGET if self.loop.is_on_target else self.ended or Stop.MAX_EVALS

    @property
    def has_repeats_left(self) -> bool:
        return any(each in self.history for each in (*self.pending, self._repeat))

    def upcoming(self) -> Point | None:
        """What `ask` would give. None if the answer is settled, or must wait for what is out."""
        if self.loop.is_on_target:
            return None
        if self.lost:
            return next(iter(self.lost))
        plan, history, pending = self.plan, self.history, self.pending
        if not self.ended:
            is_spent = self.search.count >= plan.budget
            if not is_spent and (point := self._next_new()):
                return point
            if pending:
                return None
            if is_spent:
                self.ended = Stop.EXHAUSTED if len(history) >= plan.space.size else Stop.MAX_EVALS
            else:
                is_sure = plan.space.combinations <= MOST_DRAWS or plan.backend.name == "exhaustive"
                self.ended = Stop.EXHAUSTED if is_sure else Stop.STALLED
        if not self._repeat:
            before = self._random.bit_generator.state
            self._repeat = next_contender(
                history, pending, plan.is_noisy, plan.repeats, self._random
            )
            if not self._repeat:  # so that asking again gives the same answer
                self._random.bit_generator.state = before
        return self._repeat

    def _next_new(self) -> Point | None:
        """The first of the starts, and then of the backend's points, that nobody has had."""
        queue = self._queue
        while True:
            while queue:
                if queue[0] not in self.history and queue[0] not in self.pending:
                    return queue[0]
                queue.popleft()
            try:
                queue.extend(islice(self._proposals, 1))
            except BaseException:  # Ctrl-C ends a generator, which would then seem exhausted
                self.start_backend()
                raise
            if not queue:
                return None

    def ask(self) -> Point | None:
        """Hands out the upcoming point."""
        if point := self.upcoming():
            self.pending[point] = self._repeat = None
            self.lost.pop(point, None)
        return point

    def tell(self, point: Point, measurement: Measurement, **keys: Any) -> None:
        """Logs a measurement, with any more keys, and learns from it. It need not be pending."""
        if self.log:
            self.log.add(
                self.plan.space.labels(point),
                measurement,
                unasked=point not in self.pending,
                **keys,
            )
        completed = self.completed(measurement)
        if completed is not measurement and not self.history.successes:
            missing = next(n for n in self.plan.ranking.metrics if n not in measurement.metrics)
            given = ", ".join(measurement.metrics) or "none"
            hint = measurement.detail and f". {measurement.detail}"
            raise ObjectiveError(f"there is no metric {missing!r}; the metrics are {given}{hint}")
        self._add(point, completed)

    def _add(self, point: Point, measurement: Measurement) -> None:
        history, loop, tally = self.history, self.loop, self.loop.tally
        if point not in history:
            self.seconds.append(loop.seconds)
        cost = history.add(point, measurement)
        self.pending.pop(point, None)
        self.lost.pop(point, None)
        self._repeat, tally.evaluations = None, len(history)
        self._least_cost = min(self._least_cost, cost)  # a failure's NaN is never less
        tally.value = loop.sign * self._least_cost
        if loop.is_on_target:  # the answer must meet it, and its leeway may put it behind the best
            best = history.costs[history.verdict().leaders[-1], 0] if history.successes else np.inf
            tally.value = loop.sign * float(best)

    def end_check(self, point: Point, **keys: Any) -> None:
        """Logs that a known good point has been tried again. That measurement is not kept."""
        if self.log:
            self.log.end_check(self.plan.space.labels(point), **keys)

    def take_back(self, unwanted: Collection[tuple[Point, int]]) -> None:
        """Drops measurements, by point and place. Nothing may be asked after that."""
        old, seconds = self.history, dict(zip(self.history.rows, self.seconds, strict=True))
        self.history = History(len(self.plan.space.names), self.plan.ranking)
        for point, row in old.rows.items():
            for place, each in enumerate(old.measurements[row]):
                if (point, place) not in unwanted:
                    self.history.add(point, each)
        self.seconds = [seconds[each] for each in self.history.rows]
        self.loop.tally.evaluations = len(self.history)

    def close(self) -> None:
        if self.log:
            self.log.close()
