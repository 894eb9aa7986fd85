"""Tuning from inside a program's own loop."""

import copy
import os
import platform
import statistics
import time
import warnings
from collections import Counter, deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from optidyno.core import checks, rng
from optidyno.core.errors import InvalidInput, ObjectiveError
from optidyno.core.run.controls import Controls
from optidyno.core.run.loop import Loop
from optidyno.nemo.formats.log import BusyLog
from optidyno.nemo.history import FAILED, OK, Measurement, combined
from optidyno.nemo.objectives.function import measurement_of
from optidyno.nemo.objectives.table import Table
from optidyno.nemo.result import Result
from optidyno.nemo.search.failures import Failures
from optidyno.nemo.search.outcome import result_of
from optidyno.nemo.search.plan import Plan
from optidyno.nemo.search.session import Session
from optidyno.nemo.spaces.space import Space
from optidyno.nemo.store import Store, digest, folder_of
from optidyno.nemo.types import Config, Point

_WINDOW = 15
_DEVIATIONS = 3
_MOST_WARMUP = 1000


@cache
def _machine() -> list[str]:
    """Asks NVML, since starting CUDA here would stop the program's forks from using it."""
    import pynvml

    parts = [platform.node(), platform.machine(), str(os.cpu_count())]
    with suppress(pynvml.NVMLError):
        pynvml.nvmlInit()
        cards = map(pynvml.nvmlDeviceGetHandleByIndex, range(pynvml.nvmlDeviceGetCount()))
        parts += map(pynvml.nvmlDeviceGetName, cards)
    return parts


class _Settings(NamedTuple):
    """What is the same for every key."""

    plan: Plan
    seed: int
    store: Store
    drift: float | None
    warmup: int


class _Case:
    """The tuning for one data key: first a search, and then checks of its choice for drift.

    Its log is open only while it is read or written, since a program may have thousands of keys.
    """

    def __init__(self, settings: _Settings, key: str, path: Path | None) -> None:
        self._plan, self._seed, self._store, self._drift, self._warmup = settings
        self._key, self._path, self._uses = key, path, Counter[Point]()
        self._prefer = [asdict(each) for each in self._plan.ranking.preferences]
        self._begin(self._plan.starts)

    def _begin(self, starts: list[Point]) -> None:
        self.result: Result | None = None
        self._recent: deque[Measurement] = deque(maxlen=_WINDOW)
        plan = copy.copy(self._plan)
        plan.starts = starts
        session = self._session = self._open(plan)
        session.close()
        is_chosen = session.log and session.log.contents.settled_for == self._prefer
        if is_chosen and session.resumed >= plan.budget:
            session.take_in_log()
            self._settle()
            return
        if plan.backend.name == "model":
            plan.priors = plan.priors + self._store.priors(self._key, plan.space, plan.ranking)
            session.start_backend()
        session.retrace()
        self._failures = Failures(session)
        self._advance()

    def _open(self, plan: Plan) -> Session:
        loop = Loop(Controls(checkpoint=self._path))
        loop.seed = self._seed  # not as a control, so that a cached search keeps its own
        try:
            if self._path:
                self._path.parent.mkdir(parents=True, exist_ok=True)
            return Session(plan, loop, key=self._key)
        except (InvalidInput, OSError) as trouble:
            session = Session(plan, Loop(Controls(seed=self._seed)))
            self._drop_cache(session, str(trouble))
            return session

    def _drop_cache(self, session: Session, trouble: str) -> None:
        """Trouble with it is no reason to stop the program."""
        self._path = session.log = None
        session.loop.notes.append(f"It was tuned without a cache: {trouble}")
        warnings.warn(f"tuning without a cache: {trouble}", RuntimeWarning, stacklevel=6)

    @contextmanager
    def _logging(self) -> Iterator[None]:
        with ExitStack() as stack:
            try:
                if log := self._session.log:
                    stack.enter_context(log.reopened())
            except BusyLog:
                self._drop_cache(self._session, f"the log {self._path} is in use by another run")
            yield

    def _advance(self) -> None:
        session = self._session
        if self._failures.is_check_due(session.upcoming() is None):
            self._failures.begin_checks()
            self.point: Point = self._failures.checks[0]
            return
        if (point := session.ask()) is not None:
            self.point = point
            return
        with self._logging():
            if session.log and session.history.successes:
                answer = session.plan.space.labels(session.history.answer())
                session.log.choose(answer, prefer=self._prefer)
        try:
            self._settle()
        except ObjectiveError:  # nothing worked, which may pass
            self._begin_again(self._plan.starts)
            raise

    def _settle(self) -> None:
        self.close()
        self.result = result_of(self._session, self._session.stop)
        self.point = self._session.history.answer()
        self._session.start_backend()  # which lets go of its model

    def _begin_again(self, starts: list[Point]) -> None:
        if self._path:
            try:
                self._path.replace(self._path.with_suffix(".previous.jsonl"))
            except OSError:  # another process has moved it first, or it cannot be moved
                self._path = None
        self._begin(starts)

    def measured(self) -> Table:
        """So far, as a prior for other keys."""
        history, space = self._session.history, self._plan.space
        pairs = zip(history.rows, history.measurements, strict=True)
        return Table([(space.labels(point), combined(each)) for point, each in pairs])

    def tell(self, measurement: Measurement) -> None:
        self._uses[self.point] += 1
        if measurement.status == OK and self._uses[self.point] <= self._warmup:
            return
        if self.result is None:
            judged, failures = self._session.completed(measurement), self._failures
            if failures.checks:
                self._tell_check(judged)
                return
            with self._logging():
                self._session.tell(
                    self.point, measurement, **failures.add(self.point, judged, failures.count)
                )
            self._advance()
            return
        self._recent.append(measurement)
        if len(self._recent) == _WINDOW and self._has_drifted(self.result):
            self._begin_again([self.point])

    def _tell_check(self, check: Measurement) -> None:
        """Of a point that had worked, which is tried again after a run of failures."""
        keys = self._failures.add_check(check)
        if self._failures.checks:
            self.point = self._failures.checks[0]
            return
        with self._logging():
            self._session.end_check(self.point, **keys)
        if check.status == OK:
            self._advance()
            return
        self._begin(self._session.plan.starts)
        raise ObjectiveError(
            "the program has stopped working: configurations that had worked now fail. The "
            "failures after the first were not kept, and a new process goes on from the cache."
        )

    def _has_drifted(self, result: Result) -> bool:
        """Judged by medians, so that a few slow steps do not count."""
        if self._drift is None:
            return False
        for name in self._plan.ranking.metrics:
            values = [each.metrics[name] for each in self._recent if name in each.metrics]
            if len(values) <= _WINDOW / 2:
                return True
            usual, tuned = statistics.median(values), result.metrics[name]
            scatter = statistics.median(abs(each - usual) for each in values)
            if abs(usual - tuned) > self._drift * abs(tuned) + _DEVIATIONS * scatter:
                return True
        return False

    def close(self) -> None:
        self._session.log = None


class Online:
    """Ask for a configuration, use it for one step of real work, and tell how that went.

    Args:
        name: Tells this tuning from others in the cache. Change it when the code changes.
        drift: Tune again when a ranked metric has moved by this share. None never does.
        warmup: How many of each configuration's first steps are not counted, for each key. They
            may include compiling.
        cache: A folder for the choices, True for the user's cache folder, or False for none.

    The other arguments are as for `tune`. Each data key, such as an array's shape, is tuned
    apart, with the nearest other keys as priors. Use one `Online` from one thread.
    """

    def __init__(
        self,
        name: str,
        space: Mapping[str, Any],
        *,
        prefer: Any = "time",
        max_evals: int | None = None,
        backend: str = "auto",
        seed: int | None = None,
        restrictions: Any = None,
        x0: Config | Sequence[Config] | None = None,
        start: Config | None = None,
        prior: Any = None,
        repeats: int = 5,
        warmup: int = 1,
        drift: float | None = 0.25,
        cache: str | os.PathLike[str] | bool = True,
    ) -> None:
        if not isinstance(name, str):
            raise InvalidInput(f"name must be a string, not {name!r:.80}")
        controls = Controls.of({"max_evals": max_evals, "backend": backend, "seed": seed})
        searched = Space(space, restrictions)
        self._plan = Plan(searched, prefer, controls, True, repeats, x0, start, prior)
        self._name = name
        self._settings = _Settings(
            self._plan,
            rng.choose_seed(controls.seed),
            Store(folder_of(cache, "online"), [_machine(), name, searched.names]),
            None if drift is None else checks.real("drift", drift, 0),
            int(checks.real("warmup", warmup, 0, _MOST_WARMUP)),
        )
        self._cases: dict[str, _Case] = {}
        self._asked: _Case | None = None

    def _case(self, key: Any) -> _Case:
        if (text := repr(key)) not in self._cases:
            if " at 0x" in text:
                raise InvalidInput(f"a key must be plain data, such as a shape, not {text:.80}")
            case = self._cases[text] = _Case(self._settings, text, self._path(text))
            self._settings.store.add(text, case.measured)
        return self._cases[text]

    def _path(self, key: str) -> Path | None:
        """A log under the flat name of the first release is used where it is."""
        if (path := self._settings.store.path(key)) is None:
            return None
        name = digest([_machine(), self._name, key, self._plan.space.names], 24)
        return old if os.path.exists(old := path.with_stem(name)) else path

    def ask(self, key: Any = None) -> Config:
        """The configuration for the next step. It stays the same until `tell`."""
        self._asked = self._case(key)
        return self._plan.space.config(self._asked.point)

    def tell(self, metrics: Mapping[str, float] | float | None) -> None:
        """The metrics of the configuration last asked for, or None if it failed."""
        if self._asked is None:
            raise InvalidInput("each tell must follow an ask")
        measurement = Measurement.of_failure(FAILED, "the program reported a failure")
        if metrics is not None:
            measurement = measurement_of(metrics, self._plan.ranking.metrics)
        case, self._asked = self._asked, None
        case.tell(measurement)

    @contextmanager
    def timed(self, key: Any = None) -> Iterator[Config]:
        """Asks, and tells the block's seconds as "time". An exception is told, and raised."""
        config, started = self.ask(key), time.perf_counter()
        try:
            yield config
        except Exception:
            self.tell(None)
            raise
        self.tell({"time": time.perf_counter() - started})

    def result(self, key: Any = None) -> Result | None:
        """None while that key is being tuned."""
        return self._case(key).result

    def close(self) -> None:
        """Stops writing to the cache. What was measured is already in it."""
        for case in self._cases.values():
            case.close()
