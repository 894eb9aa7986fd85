"""Solves many problems, some at a time. No problem's answer depends on which others go with it."""

import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.core.result import Stop
from optidyno.core.run.clock import Clock
from optidyno.core.run.controls import Controls
from optidyno.core.run.loop import Done, Limits, Loop, Search, Step
from optidyno.de.backends import selection
from optidyno.de.backends.contract import DEBackend, Engine
from optidyno.de.backends.cuda.adaptive.engine import GpuEngine
from optidyno.de.backends.cuda.classic import batch
from optidyno.de.job import Job, NoisyJob, Task
from optidyno.de.methods import rules
from optidyno.de.search import audit
from optidyno.de.search.local import stages
from optidyno.de.search.local.batched.gpu import GpuDescender
from optidyno.de.search.local.batched.plain import Descender, HostDescender
from optidyno.de.search.many.rounds import Bests, Rounds, Rows
from optidyno.de.search.noisy.search import NoisySearch
from optidyno.de.search.single import derivatives_of, new_search
from optidyno.devices.cuda.selection import open_runtime

_STEP_SECONDS = 0.25  # long enough to keep every core busy
_FEWEST_ON_GPU = 4096
_CHECK_SECONDS, _CHECK_SHARE = 1.0, 0.02
_STOPS = list(Stop)
_RUNNING = _STOPS.index(Stop.RUNNING)


class ManySearch(Search):
    """Goes round the unfinished problems. The arrays have a row for each.

    To the loop, one problem's turn is a generation. `limits` are each problem's.
    """

    def __init__(
        self,
        job: Task,
        loop: Loop,
        limits: Limits,
        keys: NDArray[np.int64],
        backend: DEBackend,
        solver: Any,
        polish: bool,
    ) -> None:
        self.job, self.loop, self.limits, self.keys = job, loop, limits, keys
        self._backend, self._solver, self.polish, count = backend, solver, polish, len(keys)
        points = np.full((count, job.dim), np.nan, job.dtype)
        self.bests = Bests(points, np.full(count, np.inf), np.zeros(count, np.int64))
        self.stderr = np.full(count * isinstance(job, NoisyJob), np.nan)
        self.stop_codes = np.full(count, _RUNNING, np.int8)
        """Places in `_STOPS`. As text they would take longer than a small problem does."""
        self._waiting = np.arange(count)
        self._round, self._finished, self._check_at = 0, 0, _CHECK_SECONDS
        if isinstance(solver, Engine):
            descender = _descender(backend, solver, loop.clock) if polish else None
            most = limits.evaluations
            self._rounds = Rounds(solver, descender, self.bests, keys, most, self._must_stop)

    def next_step(self) -> Step | Stop:
        if self.loop.clock.seconds >= self._check_at:
            self.check_sample()
        if not len(self._waiting):
            self._waiting, self._round = self.unfinished(), self._round + 1
        if not len(self._waiting):
            return Stop.CONVERGED
        most = 1 if isinstance(self._solver, OneByOne) else len(self._waiting)
        return Step(self._advance, 0, most, _STEP_SECONDS)

    def _advance(self, count: int) -> Done:
        is_batched = self._backend.is_fused and not isinstance(self._solver, OneByOne)
        count = max(count, _FEWEST_ON_GPU * is_batched, getattr(self._solver, "fewest_problems", 1))
        rows, self._waiting = self._waiting[:count], self._waiting[count:]
        before = self.bests.evaluations[rows].sum()
        if isinstance(self._solver, Engine):
            has_converged = self._rounds.run(rows, self._round)
            self._end(rows, has_converged, self._rounds.left(rows) < rules.FEWEST_MEMBERS)
        elif is_batched:
            self._run_batch(self._solver, rows)
        else:
            self._solver.solve(self, rows[0])
        self._finished += int(np.count_nonzero(self.stop_codes[rows] != _RUNNING))
        return Done(int(self.bests.evaluations[rows].sum() - before), len(rows), math.inf)

    def progress(self) -> None:
        """There is no callback."""

    def describe(self) -> tuple[float, str]:
        done, count = self._finished, len(self.keys)
        return done / count, f"{done:,} of {count:,} finished"

    def check_sample(self) -> None:
        """Raises `Disagreement` if compiled code has gone wrong."""
        if self._backend.compiles and not isinstance(self.job, NoisyJob):
            rows, began = np.flatnonzero(self.bests.evaluations), self.loop.clock.seconds
            audit.check_sample(self.job, self.bests.points, self.bests.costs, rows)
            now = self.loop.clock.seconds
            self._check_at = now + max(_CHECK_SECONDS, (now - began) / _CHECK_SHARE)

    def unfinished(self) -> Rows:
        return np.flatnonzero(self.stop_codes == _RUNNING)

    def stops(self) -> NDArray[np.str_]:
        return np.array([each.value for each in _STOPS]).take(self.stop_codes)

    def _end(self, rows: Rows, has_converged: Any, is_spent: Any) -> None:
        target = math.nan if self.job.target is None else self.job.target
        stops = Stop.TARGET, Stop.NOT_FINITE, Stop.CONVERGED, Stop.MAX_EVALS
        reasons = [_STOPS.index(each) for each in stops]
        has_waited = self.bests.evaluations[rows] >= self.job.most_not_finite
        is_hopeless = (has_waited | has_converged) & (self.bests.costs[rows] == np.inf)
        is_on_target = self.bests.costs[rows] <= target
        self.stop_codes[rows] = np.select(
            [is_on_target, is_hopeless, has_converged, is_spent], reasons, _RUNNING
        )

    def _run_batch(self, solver: batch.FusedBatch, rows: Rows) -> None:
        """A classic strategy, to its end or until the run must stop."""
        size = self.job.population
        generations = int(min(self.limits.evaluations // size, batch.MOST_GENERATIONS))
        keys, problems = self.keys[rows], self.job.problems[rows]
        points, outcomes = solver.finish(keys, problems, generations, self._must_stop)
        begun = np.count_nonzero(outcomes["generations"])
        rows, points, outcomes = rows[:begun], points[:begun], outcomes[:begun]
        self.bests.points[rows], self.bests.costs[rows] = (
            self.job.problem.rounded(points),
            outcomes["cost"],
        )
        self.bests.evaluations[rows] = outcomes["generations"].astype(np.int64) * size
        self._end(rows, outcomes["has_converged"] > 0, outcomes["generations"] == generations)

    def _must_stop(self) -> bool:
        return self.loop.clock.is_interrupted or self.loop.clock.remaining <= 0


class OneByOne:
    """A classic strategy, or any job that the host steers, on any backend."""

    def __init__(self, backend: DEBackend, job: Any) -> None:
        self._backend, self._job = backend, job
        with backend.start(job) as run:  # compiles it, or refuses it
            self.note = run.note

    def solve(self, many: ManySearch, row: int) -> None:
        job = replace(self._job.of_problem(self._job.problems[row]), key=int(many.keys[row]))
        loop = Loop(Controls(target=job.target, seed=0))
        is_open = many.limits.is_open or isinstance(job, Job)
        loop.clock, loop.limits = many.loop.clock, replace(many.limits, is_open=is_open)
        with self._backend.start(job) as run:
            search = new_search(job, loop, run, many.polish)
            search.derivatives = derivatives_of(job, loop, self._backend)
            many.stop_codes[row] = _STOPS.index(loop.run(search))
        if search.point is None:
            raise KeyboardInterrupt
        many.bests.points[row], many.bests.costs[row] = search.point, search.cost
        many.bests.evaluations[row] = loop.tally.evaluations
        if isinstance(search, NoisySearch):
            many.stderr[row] = search.stderr


def _descender(backend: DEBackend, engine: Any, clock: Clock) -> Descender | None:
    """None where local searches have no use. They would only fall off an equality."""
    job = engine.job
    if not (job.method.restarts and stages.applies(job)) or job.problem.has_equalities:
        return None
    if backend.name == "numba":
        from optidyno.de.search.local.batched.cpu import CpuDescender

        return CpuDescender(engine, clock)
    if type(engine) is GpuEngine:
        return GpuDescender(job, engine.runtime, engine.tables)
    return HostDescender(engine, clock)


@contextmanager
def _open_solver(backend: DEBackend, job: Task) -> Iterator[Engine | OneByOne | batch.FusedBatch]:
    if job.is_steered:
        yield OneByOne(backend, job)
        return
    if not isinstance(job, Job):
        with backend.start(job) as engine:
            yield engine
        return
    if backend.is_fused:
        with open_runtime(backend.name, job.device) as runtime:
            if batch.fits(job, runtime.device):
                yield batch.FusedBatch(job, runtime)
                return
    yield OneByOne(backend, job)


def solve(
    job: Task, loop: Loop, limits: Limits, keys: NDArray[np.int64], polish: bool
) -> tuple[ManySearch, str]:
    """The finished search, and the name of its backend."""
    loop.limits = replace(limits, seconds=loop.limits.seconds)  # a step of size 0 is outside them

    def attempt(choice: dict[str, Any], trouble: Exception | None) -> tuple[ManySearch, str]:
        with ExitStack() as stack:
            with loop.clock.timing("compile"):
                chosen, solver, notes = selection.start(
                    job=job,
                    loop=loop,
                    stack=stack,
                    problems=len(keys),
                    opener=_open_solver,
                    **choice,
                )
                search = ManySearch(job, loop, limits, keys, chosen, solver, polish)
            stop = loop.run(search)
            search.stop_codes[search.unfinished()] = _STOPS.index(stop)
            search.check_sample()
            loop.notes += filter(None, [*notes, solver.note])
        return search, chosen.name

    return audit.with_remedy(attempt, job, loop)
