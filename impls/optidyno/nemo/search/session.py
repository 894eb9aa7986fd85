"""One search, as ask and tell. `tune` and `Online` both drive it."""

import math
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from optidyno.core import checks
from optidyno.core.errors import InvalidInput, ObjectiveError
from optidyno.core.result import Stop
from optidyno.nemo import backends
from optidyno.nemo.backends.search import Search
from optidyno.nemo.history import FAILED, OK, History, Measurement
from optidyno.nemo.log import Log
from optidyno.nemo.preferences import Ranking
from optidyno.nemo.search.repeats import contenders
from optidyno.nemo.spaces.space import MOST_DRAWS, Space
from optidyno.nemo.types import Point

MOST_EVALS = 10**6
_EVALS_PER_PARAMETER, _LEAST_DEFAULT, _MOST_DEFAULT = 20, 50, 200
_MOST_REPEATS = 1000


@dataclass(frozen=True)
class Plan:
    """Checked arguments."""

    space: Space
    ranking: Ranking
    backend: backends.NemoBackend
    budget: int
    is_noisy: bool | None
    repeats: int
    start: Point | None

    @classmethod
    def of(
        cls,
        space: Space,
        ranking: Ranking,
        backend: str,
        max_evals: Any,
        noisy: Any,
        repeats: Any,
        start: Any,
    ) -> "Plan":
        if not space.size:
            raise InvalidInput("no configuration meets the restrictions")
        if noisy not in (None, True, False):
            raise InvalidInput(f"noisy must be True, False or None, not {noisy!r:.80}")
        if max_evals is not None:
            budget = checks.count("max_evals", max_evals, math.inf)
        elif backend == "exhaustive":
            budget = int(min(space.size, 2 * MOST_EVALS))
        else:
            budget = min(max(_EVALS_PER_PARAMETER * len(space.free), _LEAST_DEFAULT), _MOST_DEFAULT)
        chosen = backends.choose(backend, space, budget)
        if (budget := int(min(budget, space.size))) > MOST_EVALS:
            raise InvalidInput(f"that is over {MOST_EVALS:,} evaluations; give a lower max_evals")
        first = space.point(start) if isinstance(start, Mapping) else None
        if start is not None and not (first and space.allows(first)):
            raise InvalidInput(f"start must be a configuration in the space, not {start!r:.200}")
        repeats = checks.count("repeats", repeats, _MOST_REPEATS)
        return cls(space, ranking, chosen, budget, noisy, repeats, first)


class Session:
    def __init__(self, plan: Plan, seed: int, log: Log | None) -> None:
        self.plan, self.seed, self.log = plan, seed, log
        self.history = History(len(plan.space.names), plan.ranking)
        self.stop: Stop | None = None
        """Why the search ended. Contenders are measured again after that."""
        self.notes: list[str] = []
        self._logged = deque(self._from_log())
        self.resumed = len({point for point, _ in self._logged})
        self._random = np.random.default_rng(seed)
        self._search = Search(plan.space, self.history, plan.budget, self._random)
        self._steps = self._every_step(plan.backend.start(self._search))

    def _from_log(self) -> Iterator[tuple[Point, Measurement]]:
        """What lies outside today's space stays in the file, and is passed over."""
        space, wanted = self.plan.space, self.plan.ranking.metrics
        measured = self.log.contents.measured if self.log else []
        known = {name: None for _, each in measured for name in each.metrics}
        if self.log and known and (missing := [name for name in wanted if name not in known]):
            raise InvalidInput(
                f"cannot resume from {self.log.path}: it has no metric {missing[0]!r}, "
                f"only {', '.join(known)}"
            )
        for config, measurement in measured:
            if (point := space.point(config)) and space.allows(point):
                yield point, self._completed(measurement)

    def _completed(self, measurement: Measurement) -> Measurement:
        missing = [name for name in self.plan.ranking.metrics if name not in measurement.metrics]
        if measurement.status != OK or not missing:
            return measurement
        return Measurement.of_failure(FAILED, f"it gave no {missing[0]!r}. {measurement.detail}")

    def _every_step(self, proposals: Iterator[Point]) -> Iterator[Point]:
        plan, history = self.plan, self.history
        proposals = chain([plan.start] if plan.start else [], proposals)
        while not self.stop:
            if len(history) >= plan.budget:
                self.stop = Stop.EXHAUSTED if len(history) >= plan.space.size else Stop.MAX_EVALS
            elif (point := next(proposals, None)) is None:
                is_sure = plan.space.combinations <= MOST_DRAWS or plan.backend.name == "exhaustive"
                self.stop = Stop.EXHAUSTED if is_sure else Stop.STALLED
            elif not self._replayed(point) and point not in history and len(history) < plan.budget:
                yield point
        self.take_in_log()
        yield from contenders(history, plan.is_noisy, plan.repeats, self._random)

    def _replayed(self, point: Point) -> bool:
        """The search retraces its log, and so resumes in just the state that it was in.

        If it strays, as under another ranking, it is given the rest all at once.
        """
        if self._logged and self._logged[0][0] == point:
            self.history.add(*self._logged.popleft())
            return True
        self.take_in_log()
        return False

    def take_in_log(self) -> None:
        while self._logged:
            self.history.add(*self._logged.popleft())

    def ask(self) -> Point | None:
        """None when the answer is settled. Each point needs its `tell` before the next `ask`."""
        return next(self._steps, None)

    def tell(self, point: Point, measurement: Measurement) -> None:
        if self.log:
            self.log.add(self.plan.space.labels(point), measurement)
        completed = self._completed(measurement)
        if completed is not measurement and not self.history.successes:
            missing = next(n for n in self.plan.ranking.metrics if n not in measurement.metrics)
            given = ", ".join(measurement.metrics) or "none"
            hint = measurement.detail and f". {measurement.detail}"
            raise ObjectiveError(f"there is no metric {missing!r}; the metrics are {given}{hint}")
        self.history.add(point, completed)

    def spend(self, share: float) -> None:
        """Says how much of a time limit has gone, so that the search can pace itself."""
        self._search.share_of_time = share
