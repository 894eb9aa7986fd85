"""`Optimizer`: the search as ask and tell, for measurements that are made elsewhere."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, nullcontext
from typing import Any, NoReturn, Unpack

import numpy as np

from optidyno.core import checks
from optidyno.core.errors import InvalidInput, ObjectiveError
from optidyno.core.result import Stop
from optidyno.core.run.controls import Controls, SearchControls, takes
from optidyno.core.run.loop import Loop
from optidyno.nemo.formats.log import ANY_SUBJECT
from optidyno.nemo.history import FAILED, Measurement
from optidyno.nemo.objectives import require_cpu
from optidyno.nemo.objectives.function import as_number, failure_of, measurement_of
from optidyno.nemo.result import Result
from optidyno.nemo.search import plan
from optidyno.nemo.search.outcome import result_of
from optidyno.nemo.search.session import Session
from optidyno.nemo.spaces.parameters import is_missing
from optidyno.nemo.spaces.space import Space
from optidyno.nemo.types import Config, Point


class Optimizer:
    """Ask for configurations, measure them anywhere, and tell the metrics in any order."""

    @takes(SearchControls)
    def __init__(
        self,
        space: Mapping[str, Any],
        *,
        prefer: Any,
        restrictions: Any = None,
        x0: Config | Sequence[Config] | None = None,
        prior: Any = None,
        noisy: bool | None = None,
        repeats: int = 5,
        **controls: Unpack[SearchControls],
    ) -> None:
        """Starts a search, or resumes its checkpoint. The arguments are as for `tune`.

        Args:
            noisy: Unless it is False, contenders may be asked for again once the budget is told.
            checkpoint: A log that takes each ask and tell at once. `tune` can resume it too.
        """
        loop = Loop(Controls.of(controls))
        require_cpu("an Optimizer", loop.controls.device)
        self._space, self._lock = Space(space, restrictions), threading.RLock()
        checked = plan.Plan(self._space, prefer, loop.controls, noisy, repeats, x0, prior=prior)
        with closing(Session(checked, loop, ANY_SUBJECT)) as self._session:
            loop.clock.start()
            self._session.retrace()

    def __reduce__(self) -> NoReturn:
        raise TypeError("a nemo.Optimizer cannot be pickled; keep it in a file with checkpoint=")

    @contextmanager
    def _logging(self) -> Iterator[None]:
        """The log is held only during a call, so that a later `Optimizer` can take it over."""
        with self._lock, self._session.log.reopened() if self._session.log else nullcontext():
            yield

    def ask(self, n: int | None = None) -> list[Config]:
        """At most `n` configurations, or one. After a restart, the unanswered ones come first.

        It is empty when the search is over, or can go no further until it is told more.
        """
        most = 1 if n is None else checks.asked(n)
        session, points = self._session, list[Point]()
        with self._logging():
            try:
                while len(points) < most and (point := session.upcoming()):
                    if session.log and point not in session.pending:
                        session.log.choose(self._space.labels(point), asked=True)
                    points.append(point)
                    session.ask()
            except BaseException:  # such as Ctrl-C: the caller gets none of them
                session.lost |= dict.fromkeys(points)
                raise
        return [self._space.config(each) for each in points]

    def tell(self, points: Config | Sequence[Config], values: Any) -> None:
        """Takes one configuration or several, and as many values. A bad call changes nothing.

        A value is a dict of metrics, or a number if one is ranked; None, NaN or an exception is a
        failure. A configuration that was never asked for is taken as data, and one that is told
        again as a repeat.
        """
        told = plan.points("points", points, self._space, list(self._session.pending))
        wanted = self._session.plan.ranking.metrics
        if isinstance(values, np.ndarray) and values.shape[1:] == (1,):
            values = values.ravel()
        measurements = [_measurement(each, wanted) for each in plan.one_or_more(values, wanted[0])]
        if len(told) != len(measurements):
            raise InvalidInput(f"there are {len(told):,} points, but {len(measurements):,} values")
        with self._logging():
            for point, measurement in zip(self._as_asked(told), measurements, strict=True):
                self._session.tell(point, measurement)

    def _as_asked(self, told: list[Point]) -> list[Point]:
        """Each, or the pending point that it is with its reals rounded."""
        session = self._session
        left = dict.fromkeys(session.pending.keys() - told)
        for place, point in enumerate(told):
            is_new = left and point not in session.pending and point not in session.history
            if is_new and (asked := self._space.before_rounding(point, np.array(list(left)))):
                told[place] = asked
                del left[asked]
        return told

    @property
    def pending(self) -> list[Config]:
        """What was asked and has not been told, oldest first."""
        with self._lock:
            return [self._space.config(each) for each in self._session.pending]

    @property
    def done(self) -> bool:
        """Whether the search is over: it has met its target, or has nothing to ask or wait for."""
        session = self._session
        with self._lock:
            # Looking ahead would fix the next point before whatever is told in the meantime.
            has_more = not session.ended and session.search.count < session.plan.budget
            is_open = session.pending or (has_more and self._space.is_size_exact)
            return session.loop.is_on_target or not (is_open or session.upcoming())

    def result(self) -> Result:
        """The answer so far. Its `stop` is "running" until the search is done."""
        with self._lock:
            if not (self._session.history or self.done):
                raise InvalidInput("there is no result yet; tell a configuration's metrics first")
            return result_of(self._session, self._session.stop if self.done else Stop.RUNNING)


def _measurement(value: Any, wanted: Sequence[str]) -> Measurement:
    """Stricter than with an objective's value, since a refused `tell` can be made again."""
    if isinstance(value, BaseException):
        return failure_of(value)
    if isinstance(value, dict):
        for name in wanted:
            if name not in value:
                raise InvalidInput(f"there is no metric {name!r} in {value!r:.200}")
            if as_number(value[name]) is None and not is_missing(value[name]):
                raise InvalidInput(f"{name} must be a number, not {value[name]!r:.80}")
    elif is_missing(value) or as_number(value) in (np.inf, -np.inf):
        return Measurement.of_failure(FAILED, f"it was told as {value}")
    try:
        return measurement_of(value, wanted, "each value must be")
    except ObjectiveError as error:
        raise InvalidInput(str(error)) from None
