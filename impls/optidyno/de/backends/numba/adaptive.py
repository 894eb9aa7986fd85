"""The adaptive methods on the CPU: sets up the kernel and its threads."""

import math
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from optidyno.compiler.ir import LANES, padded
from optidyno.de.backends.contract import (
    EPOCH,
    TO_THE_END,
    Batches,
    Engine,
    Epochs,
    Members,
    MustStop,
    side_by_side,
)
from optidyno.de.backends.numba import adaptive_kernel as kernel
from optidyno.de.backends.numba.adaptive_kernel import ARCHIVED, ROWS_IN_HOME, TRIAL, Arena, work
from optidyno.de.backends.numba.batches import Caller
from optidyno.de.backends.numba.objective import CpuObjective
from optidyno.de.backends.stepper import Stepper
from optidyno.de.job import AdaptiveJob
from optidyno.de.methods import rules

_WORTH_A_THREAD = 300e-6  # seconds of evaluations in a generation


class NumbaEngine(Engine):
    def __init__(self, job: AdaptiveJob, pool: ThreadPoolExecutor, threads: int) -> None:
        job.check_host_memory(copies=ROWS_IN_HOME)
        self.objective = CpuObjective(job)
        self._evaluator = self.objective.evaluator
        self.job, self._pool, self._threads = job, pool, threads
        self._arena, self._probe = self._new_arena(job.population), self._new_arena(0)
        self._no_data, self._best = np.zeros((1, 0), job.dtype), np.zeros((1, job.dim), job.dtype)
        self._no_epoch = np.ones(1, EPOCH)
        self._seconds_each = 0.0
        self.caller = Caller(job, self._evaluator, threads)
        self.caller.costs(np.zeros((0, job.dim), job.dtype))
        self.costs(np.zeros((0, job.dim), job.dtype))  # compiles it, or loads it from the cache

    @property
    def note(self) -> str | None:
        return self.objective.note

    def _new_arena(self, capacity: int) -> Arena:
        job, method, evaluator = self.job, self.job.method, self._evaluator
        return Arena(
            rows=np.zeros((ROWS_IN_HOME * capacity, padded(job.dim)), job.dtype),
            centre=np.zeros(padded(job.dim), job.dtype),
            homes=ROWS_IN_HOME * np.arange(2 * capacity + 2),
            costs=np.zeros(2 * capacity + 2, job.dtype),  # a merge looks one past each half
            trial_costs=np.zeros(capacity + LANES, job.dtype),
            controls=np.zeros((capacity, 2), np.int64),
            lower=np.array(job.objective.lower),
            upper=np.array(job.objective.upper),
            x0=job.x0,
            noise=rules.noise(),
            reals=evaluator.reals,
            ints=evaluator.ints,
            addresses=np.zeros(LANES, np.int64),
            scratch=evaluator.scratch(),
            evaluate=evaluator.address,
            memories=method.memories,
            is_jso=method.is_jso,
            recentres=method.recentres,
            target=math.nan if job.target is None else job.target,
            epsilon=float(np.finfo(job.dtype).eps),
            half=job.dtype.type(0.5),
        )

    def _with_room(self, arena: Arena, count: int) -> Arena:
        return arena if count <= len(arena.controls) else self._new_arena(count)

    def _threads_for(self, count: int) -> int:
        return max(min(int(count * self._seconds_each / _WORTH_A_THREAD), self._threads), 1)

    def _share_out(self, arena: Arena, epoch: Epochs, job: int, count: int) -> None:
        share = LANES * math.ceil(max(count, 1) / (LANES * self._threads_for(count)))
        rest = epoch, self._no_data, self._best, job
        helpers = [
            self._pool.submit(
                work,
                arena._replace(addresses=arena.addresses.copy(), scratch=self._evaluator.scratch()),
                *rest,
                first,
                min(first + share, count),
            )
            for first in range(share, count, share)
        ]
        work(arena, *rest, 0, min(share, count))
        for helper in helpers:
            helper.result()

    def advance(self, epoch: Epochs, generations: int) -> NDArray[Any]:
        (state,) = epoch
        self._arena = arena = self._with_room(self._arena, state["size"])
        if self._threads_for(state["size"]) == 1:
            before, started = int(state["evaluations"]), time.thread_time()
            work(arena, epoch, self._no_data, self._best, kernel.EVOLVE, 0, generations)
            self._seconds_each = (time.thread_time() - started) / (state["evaluations"] - before)
        else:
            for _ in range(generations):
                self._share_out(arena, epoch, kernel.TRY, int(state["size"]))
                work(arena, epoch, self._no_data, self._best, kernel.SETTLE, 0, 1)
                if state["ending"] != rules.RUNNING:
                    break
        self._evaluator.raise_error()
        return np.array(self._best[0])

    def finish(self, epochs: Epochs, data: list[NDArray[Any]], must_stop: MustStop) -> NDArray[Any]:
        rows = side_by_side(data, len(epochs), self.job.dtype, self._evaluator.arithmetic)
        bests = np.zeros((len(epochs), self.job.dim), self.job.dtype)
        share = math.ceil(len(epochs) / self._threads)

        def finish_from(first: int) -> None:
            arena, part = self._new_arena(int(epochs["size"].max())), slice(first, first + share)
            arena = arena._replace(reals=arena.reals.copy()) if data else arena
            work(arena, epochs[part], rows[part], bests[part], kernel.EVOLVE, 0, TO_THE_END)

        list(self._pool.map(finish_from, range(0, len(epochs), share)))
        self._evaluator.raise_error()
        return bests

    def costs(self, points: NDArray[Any]) -> NDArray[Any]:
        count = len(points)
        if count and self._threads_for(count) == 1:  # Numba is slow to take the arena from Python
            return np.asarray(np.fmin(self._evaluator.costs(points), np.inf))
        self._probe = probe = self._with_room(self._probe, count)
        probe.rows[TRIAL::ROWS_IN_HOME][:count, : self.job.dim] = points
        self._share_out(probe, self._no_epoch, kernel.EVALUATE, count)
        self._evaluator.raise_error()
        return probe.trial_costs[:count].copy()

    def can_drive(self) -> bool:
        return True

    def drive(self, stepper: Stepper, batches: int, evaluations: int) -> Batches:
        return self.caller.drive(stepper, batches, evaluations)

    def members(self, count: int) -> Members:
        rows, homes = self._arena.rows[:, : self.job.dim], self._arena.homes[:count]
        return Members(rows[homes], rows[homes + ARCHIVED], self._arena.costs[:count].copy())

    def restore(self, members: Members) -> None:
        self._arena = arena = self._new_arena(len(members.costs))
        rows = arena.rows[:, : self.job.dim]
        rows[::ROWS_IN_HOME], rows[ARCHIVED::ROWS_IN_HOME] = members.points, members.archive
        arena.costs[: len(members.costs)] = members.costs
        arena.centre[: self.job.dim] = members.centre()


@contextmanager
def start_adaptive(name: str, job: AdaptiveJob) -> Iterator[Engine]:
    threads = job.threads or numba.config.NUMBA_NUM_THREADS
    with ThreadPoolExecutor(threads) as pool:
        engine = NumbaEngine(job, pool, threads)
        with closing(engine.caller.team):
            yield engine
