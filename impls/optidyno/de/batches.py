"""Solves many problems, some at a time. No problem's answer depends on which others go with it."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.core import rng
from optidyno.core.clock import Clock, Halt, next_step
from optidyno.core.progress import Show
from optidyno.core.result import Stop
from optidyno.de import audit
from optidyno.de.adaptive import planning, rules
from optidyno.de.adaptive.engine import TO_THE_END, Engine, new_epochs
from optidyno.de.backends import fused_batch
from optidyno.de.driver import Driver
from optidyno.de.job import DEBackend, Job, Task
from optidyno.de.watch import Limits, Tally, Watch
from optidyno.devices.cuda.selection import open_runtime

_STEP_SECONDS, _STEP_GROWTH = 0.25, 16
_FEWEST_ON_GPU = 4096
_VOTES = 2
_CHECK_SECONDS, _CHECK_SHARE = 1.0, 0.02


@dataclass
class Problems:
    """The arrays have a row for each. A problem whose stop is empty is not finished."""

    job: Task
    limits: Limits
    keys: NDArray[np.int64]
    data: list[NDArray[Any]]
    clock: Clock
    show: Show | None
    is_on_gpu: bool = False
    is_compiled: bool = False

    def __post_init__(self) -> None:
        count = len(self.keys)
        self.points = np.full((count, self.job.dim), np.nan, self.job.dtype)
        self.costs, self.evaluations = np.full(count, np.inf), np.zeros(count, np.int64)
        self.stops = np.zeros(count, f"U{max(map(len, Stop))}")
        self._check_at = _CHECK_SECONDS

    def check_sample(self) -> None:
        """Raises `Disagreement` if compiled code has gone wrong."""
        if self.is_compiled:
            rows, began = np.flatnonzero(self.evaluations), self.clock.seconds
            audit.check_sample(self.job, self.data, self.points, self.costs, rows)
            now = self.clock.seconds
            self._check_at = now + max(_CHECK_SECONDS, (now - began) / _CHECK_SHARE)

    def data_of(self, rows: Any) -> list[NDArray[Any]]:
        return [each[rows] for each in self.data]

    def unfinished(self) -> Iterator[NDArray[np.intp]]:
        """In steps short enough for Ctrl-C and `max_seconds`."""
        rows, fewest = np.flatnonzero(self.stops == ""), _FEWEST_ON_GPU if self.is_on_gpu else 1
        left, step = len(rows), fewest
        while len(rows):
            if self.evaluations[0]:
                self.clock.halt_if_due()
            part, rows, began = rows[:step], rows[step:], time.perf_counter()
            yield part
            took = time.perf_counter() - began
            step = max(next_step(step, took, _STEP_SECONDS, step * _STEP_GROWTH), fewest)
            if self.clock.seconds >= self._check_at:
                self.check_sample()
            left -= int(np.count_nonzero(self.stops[part]))
            if self.show:
                done, count = len(self.keys) - left, len(self.keys)
                self.show(done / count, f"{done:,} of {count:,} finished")

    def end(self, rows: NDArray[np.intp], has_converged: Any, is_spent: Any = True) -> None:
        is_on_target = self.costs[rows] <= (
            math.nan if self.job.target is None else self.job.target
        )
        reasons = [str(each) for each in (Stop.TARGET, Stop.CONVERGED, Stop.MAX_EVALS)]
        self.stops[rows] = np.select([is_on_target, has_converged, is_spent], reasons, "")


class OneByOne:
    """A classic strategy on any backend."""

    def __init__(self, backend: DEBackend, job: Job) -> None:
        self._backend, self._job = backend, job
        with backend.start(job) as run:  # compiles it, or refuses it
            self.note = run.note

    def solve(self, problems: Problems, row: int) -> None:
        job, data = self._job, problems.data_of(row)
        terms = replace(job.terms, plain=job.terms.plain.with_data(data))
        objective, key = job.objective.with_data(data), int(problems.keys[row])
        job = replace(job, objective=objective, terms=terms, call=terms.plain.costs, key=key)
        watch = Watch(job, replace(problems.limits, is_open=True), problems.clock, Tally())
        with self._backend.start(job) as run:
            try:
                stop = Driver(job, run, watch).drive()
            except Halt as halt:
                stop = halt.stop
        problems.points[row], problems.costs[row] = watch.tally.point, watch.tally.cost
        problems.evaluations[row], problems.stops[row] = watch.tally.evaluations, stop


Solver = Engine | OneByOne | fused_batch.FusedBatch


@contextmanager
def open_solver(backend: DEBackend, job: Task) -> Iterator[Solver]:
    if not isinstance(job, Job):
        with backend.start(job) as engine:
            yield engine
        return
    if backend.is_fused:
        with open_runtime(backend.name, job.device) as runtime:
            if fused_batch.fits(job, runtime.device):
                yield fused_batch.FusedBatch(job, runtime)
                return
    yield OneByOne(backend, job)


def solve(solver: Solver, problems: Problems) -> None:
    """Raises `Halt` if it is cut short."""
    if isinstance(solver, Engine):
        _in_rounds(solver, problems)
        return
    size = problems.job.population
    for rows in problems.unfinished():
        if isinstance(solver, OneByOne):
            for row in rows:
                solver.solve(problems, row)
                if row + 1 < len(problems.keys):
                    problems.clock.halt_if_due()
            continue
        generations = int(problems.limits.evaluations // size)
        points, outcomes = solver.finish(problems.keys[rows], problems.data_of(rows), generations)
        problems.points[rows], problems.costs[rows] = (
            problems.job.terms.rounded(points),
            outcomes["cost"],
        )
        problems.evaluations[rows] = outcomes["generations"].astype(np.int64) * size
        problems.end(rows, outcomes["has_converged"] > 0)


def _in_rounds(engine: Engine, problems: Problems) -> None:
    """Every unfinished problem gets an epoch, twice as long as its last, until two agree."""
    job, budget = engine.job, int(min(problems.limits.evaluations, TO_THE_END))
    votes, cycle = np.zeros(len(problems.keys), np.int64), 0
    while not problems.stops.all():
        for rows in problems.unfinished():
            left = budget - problems.evaluations[rows]
            allowances = planning.plan(job, cycle, left, is_budgeted=not job.method.restarts)
            keys = rng.draw(problems.keys[rows], np.array([2 * cycle]))
            has_x0, sizes = job.x0 is not None and not cycle, planning.population(job, allowances)
            epochs = new_epochs(job, keys, allowances, sizes, has_x0)
            points = job.terms.rounded(engine.finish(epochs, problems.data_of(rows)))

            costs, best = epochs["best"], (problems.costs[rows], problems.points[rows])
            is_same = planning.agree(job, best, (costs, points), epochs)
            votes[rows] = planning.votes(job, votes[rows], is_same, best[0], costs, epochs)
            wins = costs <= best[0]
            problems.points[rows[wins]], problems.costs[rows[wins]] = points[wins], costs[wins]
            problems.evaluations[rows] += epochs["evaluations"]
            is_sure = (
                votes[rows] >= _VOTES
                if job.method.restarts
                else epochs["ending"] == rules.CONVERGED
            )
            problems.end(rows, is_sure, left - epochs["evaluations"] < rules.FEWEST_MEMBERS)
        cycle += 1
