"""Follows a search: its counts and best point, who is told of them, and when it must stop."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.core.clock import Clock, Halt, next_step
from optidyno.core.progress import Show, asks_to_stop
from optidyno.core.result import Stop
from optidyno.de.audit import Audit
from optidyno.de.job import Task
from optidyno.de.result import History, Progress

_STEP_SECONDS = 0.05  # short enough for Ctrl-C and `max_seconds`, long enough to be free
_STEP_GROWTH = 32
_SAVE_SECONDS, _SAVE_SHARE = 2.0, 0.02


@dataclass(frozen=True)
class Limits:
    evaluations: float
    seconds: float
    generations: float
    is_open: bool
    """The user set no budget, so the run ends when it has converged."""


@dataclass
class Tally:
    evaluations: int = 0
    generations: int = 0
    cost: float = math.inf
    point: NDArray[Any] | None = None
    history: list[tuple[int, float, int, float]] = field(default_factory=list)

    @property
    def seconds(self) -> float:
        return self.history[-1][-1] if self.history else 0.0

    def columns(self) -> History:
        rows = np.array(self.history).reshape(-1, 4).T
        return History(rows[0].astype(np.int64), rows[1], rows[2].astype(np.int64), rows[3])


@dataclass
class Watch:
    task: Task
    limits: Limits
    clock: Clock
    tally: Tally
    callback: Callable[[Progress], object] | None = None
    show: Show | None = None
    save: Callable[[], None] | None = None
    audit: Audit | None = None
    sees_all: bool = False
    """Looks at every generation."""
    is_stepwise: bool = False
    """The same, because the backend calls Python. An error there leaves the state whole."""

    def __post_init__(self) -> None:
        self._earlier_seconds = self.tally.seconds
        self._step, self._began, self._save_at = 1, 0.0, _SAVE_SECONDS

    @property
    def value(self) -> float:
        return self.tally.cost if self.task.terms.is_feasible(self.tally.cost) else math.inf

    @property
    def left(self) -> float:
        return self.limits.evaluations - self.tally.evaluations

    def check(self) -> None:
        """Raises `Halt` if the search has what it came for, or was told to stop."""
        target = self.task.target
        if target is not None and self.tally.evaluations and self.tally.cost <= target:
            raise Halt(Stop.TARGET)
        if self.clock.is_cancelled:
            raise Halt(Stop.CALLBACK)

    def allow(self, population: int) -> int:
        """How many generations to run next, or `Halt`. The search's state must be whole."""
        self.check()
        affordable = self.left // population if self.left < math.inf else math.inf
        if affordable < 1:
            raise Halt(Stop.MAX_EVALS)
        if self.tally.generations >= self.limits.generations:
            raise Halt(Stop.MAX_GENERATIONS)
        if self.tally.evaluations:
            self.clock.halt_if_due()
        if self.audit and self.tally.point is not None:
            self.audit.check_if_due(self.tally.point, self.tally.cost)
        if self.save and (now := self.clock.seconds) >= self._save_at:
            self.settled()
            self.save()
            self._save_at = now + max(_SAVE_SECONDS, (self.clock.seconds - now) / _SAVE_SHARE)
        self._began = time.perf_counter()
        step = 1 if self.sees_all or self.is_stepwise or self.callback else self._step
        return int(min(step, affordable, self.limits.generations - self.tally.generations))

    def pace(self, generations: int) -> None:
        """Sizes the next step by the one just made."""
        took, most = time.perf_counter() - self._began, max(generations * _STEP_GROWTH, self._step)
        self._step = next_step(generations, took, min(_STEP_SECONDS, self.clock.remaining), most)

    def offer(self, cost: float, point: NDArray[Any]) -> None:
        if cost <= (before := self.tally.cost):
            self.tally.cost, self.tally.point = float(cost), self.task.terms.rounded(point).copy()
            if self.audit and cost < before:
                self.audit.note(self.tally.point, self.tally.cost)

    def settled(self) -> tuple[NDArray[Any] | None, float]:
        """The best point and its cost, as Python has them. It may raise `Disagreement`."""
        point, cost = self.tally.point, self.tally.cost
        return self.audit.settle(point, cost) if self.audit and point is not None else (point, cost)

    def restate(self, point: NDArray[Any], cost: float) -> None:
        """Replaces the answer of a search that is over."""
        tally = self.tally
        before, tally.point, tally.cost = self.value, point, cost
        tally.history = [
            (spent, self.value if value == before else max(value, self.value), size, seconds)
            for spent, value, size, seconds in tally.history
        ]

    def count(self, evaluations: int, generations: int, population: int, stage: str) -> None:
        tally, seconds = self.tally, self._earlier_seconds + self.clock.seconds
        tally.evaluations += evaluations
        tally.generations += generations
        tally.history.append((tally.evaluations, self.value, population, seconds))
        if self.show:
            self.show(self._share(), f"best {self.value:.10g}, {tally.evaluations:,} evaluations")
        if self.callback and tally.point is not None:
            progress = Progress(
                solution=tally.point.copy(),
                value=self.value,
                evaluations=tally.evaluations,
                generations=tally.generations,
                population=population,
                seconds=seconds,
                stage=stage,
            )
            self.clock.is_cancelled = asks_to_stop(self.callback, progress)

    def count_unfinished(self, points: NDArray[Any], costs: NDArray[Any]) -> None:
        """The part of a generation that was evaluated before Ctrl-C."""
        terms, costs = self.task.terms, np.fmin(costs, np.inf)
        ranks = terms.merged(costs, terms.violations(points)) if terms.constraints else costs
        self.offer(ranks.min(), points[ranks.argmin()])
        self.callback = self.show = None
        self.count(len(points), 0, len(points), "evolve")

    def _share(self) -> float | None:
        limits, tally = self.limits, self.tally
        if limits.is_open:
            return None
        by_time = self.clock.seconds / max(limits.seconds, 1e-9)
        return max(tally.evaluations / limits.evaluations, by_time)
