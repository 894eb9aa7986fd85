"""Tuning from inside a program's own loop."""

import copy
import hashlib
import json
import os
import platform
import statistics
import time
import warnings
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

from optidyno.core import checks, files, rng
from optidyno.core.errors import InvalidInput, ObjectiveError
from optidyno.core.run.controls import Controls
from optidyno.core.run.loop import Loop
from optidyno.nemo.history import FAILED, Measurement
from optidyno.nemo.objectives.function import measurement_of
from optidyno.nemo.result import Result
from optidyno.nemo.search.outcome import result_of
from optidyno.nemo.search.plan import Plan
from optidyno.nemo.search.session import Session
from optidyno.nemo.spaces.space import Space
from optidyno.nemo.types import Config, Point

_WINDOW = 15
_DEVIATIONS = 3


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


class _Case:
    """The tuning for one data key: first a search, and then checks of its choice for drift."""

    def __init__(self, plan: Plan, seed: int, path: Path | None, drift: float | None) -> None:
        self._plan, self._seed, self._path, self._drift = plan, seed, path, drift
        self._prefer = [asdict(each) for each in plan.ranking.preferences]
        self._begin(plan)

    def _begin(self, plan: Plan) -> None:
        self.result: Result | None = None
        self._recent: deque[Measurement] = deque(maxlen=_WINDOW)
        session = self._session = self._open(plan)
        is_chosen = session.log and session.log.contents.settled_for == self._prefer
        if is_chosen and session.resumed >= plan.budget:
            session.take_in_log()
            self.close()
            self._settle()
        else:
            session.retrace()
            self._advance()

    def _open(self, plan: Plan) -> Session:
        loop = Loop(Controls(checkpoint=self._path))
        loop.seed = self._seed  # not as a control, so that a cached search keeps its own
        try:
            if self._path:
                self._path.parent.mkdir(parents=True, exist_ok=True)
            return Session(plan, loop)
        except (InvalidInput, OSError) as trouble:  # no reason to stop the program
            warnings.warn(f"tuning without a cache: {trouble}", RuntimeWarning, stacklevel=5)
            self._path, session = None, Session(plan, Loop(Controls(seed=self._seed)))
            session.loop.notes.append(f"It was tuned without a cache: {trouble}")
            return session

    def _advance(self) -> None:
        session = self._session
        if (point := session.ask()) is not None:
            self.point: Point = point
            return
        if session.log and session.history.successes:
            answer = session.plan.space.labels(session.history.answer())
            session.log.choose(answer, prefer=self._prefer)
        self.close()
        try:
            self._settle()
        except ObjectiveError:  # nothing worked, which may pass
            self._begin_again(self._plan)
            raise

    def _settle(self) -> None:
        self.result = result_of(self._session, self._session.stop)
        self.point = self._session.history.answer()

    def _begin_again(self, plan: Plan) -> None:
        if self._path:
            try:
                self._path.replace(self._path.with_suffix(".previous.jsonl"))
            except OSError:  # another process has moved it first, or it cannot be moved
                self._path = None
        self._begin(plan)

    def tell(self, measurement: Measurement) -> None:
        if self.result is None:
            self._session.tell(self.point, measurement)
            self._advance()
            return
        self._recent.append(measurement)
        if len(self._recent) == _WINDOW and self._has_drifted(self.result):
            plan = copy.copy(self._plan)
            plan.starts = [self.point]
            self._begin_again(plan)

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
        self._session.close()
        self._session.log = None


class Online:
    """Ask for a configuration, use it for one step of real work, and tell how that went.

    Args:
        name: Tells this tuning from others in the cache. Change it when the code changes.
        drift: Tune again when a ranked metric has moved by this share. None never does.
        cache: A folder for the choices, True for the user's cache folder, or False for none.

    The other arguments are as for `tune`. Each data key, such as an array's shape, is tuned
    apart. Use one `Online` from one thread.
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
        repeats: int = 5,
        drift: float | None = 0.25,
        cache: str | os.PathLike[str] | bool = True,
    ) -> None:
        if not isinstance(name, str):
            raise InvalidInput(f"name must be a string, not {name!r:.80}")
        controls = Controls.of({"max_evals": max_evals, "backend": backend, "seed": seed})
        searched = Space(space, restrictions)
        self._plan = Plan(searched, prefer, controls, True, repeats, x0, start)
        self._name, self._seed = name, rng.choose_seed(controls.seed)
        self._drift = None if drift is None else checks.real("drift", drift, 0)
        self._folder = None
        if cache is not False:
            self._folder = (
                files.cache_folder() / "online" if cache is True else checks.path("cache", cache)
            )
        self._cases: dict[str, _Case] = {}
        self._asked: _Case | None = None

    def _case(self, key: Any) -> _Case:
        if (text := repr(key)) not in self._cases:
            if " at 0x" in text:
                raise InvalidInput(f"a key must be plain data, such as a shape, not {text:.80}")
            identity = [_machine(), self._name, text, self._plan.space.names]
            digest = hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:24]
            path = self._folder and self._folder / f"{digest}.jsonl"
            self._cases[text] = _Case(self._plan, self._seed, path, self._drift)
        return self._cases[text]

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
        """Lets go of the cache's files. What was measured is already in them."""
        for case in self._cases.values():
            case.close()
