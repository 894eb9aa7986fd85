"""The adaptive methods on the CPU: sets up the kernel and its threads."""

import itertools
import math
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, closing, contextmanager
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from optidyno.compiler.ir import padded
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
from optidyno.de.backends.numba import team_kernel
from optidyno.de.backends.numba.adaptive_kernel import ARCHIVED, POINT, ROWS_IN_HOME, Arena
from optidyno.de.backends.numba.batches import Caller
from optidyno.de.backends.numba.objective import CpuObjective
from optidyno.de.backends.stepper import Stepper
from optidyno.de.job import AdaptiveJob, Problems
from optidyno.de.methods import rules
from optidyno.devices.cpu.memory import aligned_zeros

_PARTS_PER_THREAD = 8  # of many problems, which differ in how long they take

Work = Callable[[slice], int]
"""Works on these problems in turn for a short while, and gives how many it has finished."""


class NumbaEngine(Engine):
    def __init__(self, job: AdaptiveJob, threads: int, stack: ExitStack) -> None:
        job.check_host_memory(copies=ROWS_IN_HOME)
        self.objective = CpuObjective(job)
        self.job, self._evaluator, self._threads = job, self.objective.evaluator, threads
        self.fewest_problems = _PARTS_PER_THREAD * (threads - 1) + 1
        caller = Caller(job, self._evaluator, 1 if job.is_one_of_many else threads)
        self._caller, self._arena = stack.enter_context(closing(caller)), self._new_arena(0)
        self._no_data, self._best = np.zeros((1, 0), job.dtype), np.zeros((1, job.dim), job.dtype)
        self._no_boxes: Any = np.zeros((0, 0, 0), job.dtype)
        # These compile the kernels, or load them from the cache.
        self._advance(np.zeros(0, EPOCH), 0)
        if threads > 1:
            team_kernel.help_until_closed.compile((numba.int64, numba.int64))
        if not job.is_one_of_many:
            self.costs(self._best[:0])

    @property
    def note(self) -> str | None:
        return self.objective.note

    def _new_arena(self, capacity: int) -> Arena:
        job, method, pitch = self.job, self.job.method, padded(self.job.dim)
        rows = ROWS_IN_HOME * capacity + 1 + math.ceil(kernel.GENES_IN_STRIP / pitch)
        lower, upper = np.zeros((2, pitch), job.dtype)
        lower[: job.dim], upper[: job.dim] = job.objective.lower, job.objective.upper
        return Arena(
            rows=aligned_zeros(rows * pitch, job.dtype).reshape(rows, pitch),
            centre=ROWS_IN_HOME * capacity,
            homes=kernel.first_homes(np.arange(capacity)),
            costs=np.zeros(capacity, job.dtype),
            trial_costs=aligned_zeros(capacity, job.dtype),
            controls=aligned_zeros(2 * capacity, np.int64).reshape(capacity, 2),
            risen_homes=np.zeros(2 * (capacity + kernel.RUN), np.int64),
            risen_costs=np.zeros(2 * (capacity + kernel.RUN), job.dtype),
            lower=lower,
            upper=upper,
            x0=job.x0.copy(),
            noise=rules.noise(),
            dim=job.dim,
            memories=method.memories,
            is_jso=method.is_jso,
            recentres=method.recentres,
            target=math.nan if job.target is None else job.target,
            most_not_finite=job.most_not_finite,
            epsilon=float(np.finfo(job.dtype).eps),
        )

    def _evolve(
        self,
        caller: Caller,
        arena: Arena,
        epochs: Epochs,
        data: Any,
        boxes: Any,
        bests: Any,
        generations: int,
    ) -> int:
        size = int(epochs["size"][0]) if len(epochs) else 0
        arguments = arena, epochs, data, boxes, caller.reals, bests, generations
        return int(caller.call(kernel.evolve, size, *arguments))

    def _advance(self, epoch: Epochs, generations: int) -> None:
        own = self._no_data, self._no_boxes, self._best
        self._evolve(self._caller, self._arena, epoch, *own, generations)

    def advance(self, epoch: Epochs, generations: int) -> NDArray[Any]:
        if (size := int(epoch["size"][0])) > len(self._arena.homes):
            self._arena = self._new_arena(size)
        self._advance(epoch, generations)
        return np.array(self._best[0])

    def finish(self, epochs: Epochs, problems: Problems, must_stop: MustStop) -> NDArray[Any]:
        bests, size = np.zeros((len(epochs), self.job.dim), self.job.dtype), epochs["size"].max()
        boxes: Any = self._no_boxes if problems.variables is None else problems.boxes()

        def begin(caller: Caller, rows: NDArray[Any]) -> Work:
            arena = self._new_arena(int(size))
            return lambda part: self._evolve(
                caller, arena, epochs[part], rows[part], boxes[part], bests[part], TO_THE_END
            )

        self.share(len(epochs), problems, begin, must_stop)
        return bests

    def share(
        self,
        count: int,
        problems: Problems,
        begin: Callable[[Caller, NDArray[Any]], Work],
        must_stop: MustStop,
    ) -> None:
        """Workers take parts of the problems. With few problems, each worker has helpers.

        Each worker calls `begin`, with its own caller and with the data as compiled code reads it.
        """
        job, data, has_ended = self.job, problems.data, threading.Event()
        rows = side_by_side(data, count, job.dtype, self._evaluator.arithmetic)
        workers = min(self._threads, count)
        if self._evaluator.is_split and 2 * count <= self._threads:
            workers = 1
        share = math.ceil(count / (_PARTS_PER_THREAD * workers))
        firsts = itertools.count(0, share)

        def take_parts() -> None:
            caller = Caller(job, self._evaluator, self._threads // workers, has_own_data=bool(data))
            with closing(caller):
                work, first, end = begin(caller, rows), 0, 0
                while first < end or (first := next(firsts)) < count:
                    end = min(first - first % share + share, count)
                    first += work(slice(first, end))
                    if has_ended.is_set() or must_stop():
                        return

        with ThreadPoolExecutor(workers) as pool:
            try:
                for worker in as_completed([pool.submit(take_parts) for _ in range(workers)]):
                    worker.result()
            finally:  # after an error, or a second Ctrl-C
                has_ended.set()

    def costs(self, points: NDArray[Any]) -> NDArray[Any]:
        return self._caller.costs(points)

    def can_drive(self) -> bool:
        return True

    def drive(self, stepper: Stepper, batches: int, evaluations: int) -> Batches:
        return self._caller.drive(stepper, batches, evaluations)

    def members(self, count: int) -> Members:
        rows, homes = self._arena.rows[:, : self.job.dim], self._arena.homes[:count]
        points, archive = (rows[kernel.row_of(homes, role)] for role in (POINT, ARCHIVED))
        return Members(points, archive, self._arena.costs[:count].copy())

    def restore(self, members: Members) -> None:
        self._arena = arena = self._new_arena(len(members.costs))
        for role, points in ((POINT, members.points), (ARCHIVED, members.archive)):
            arena.rows[kernel.row_of(arena.homes, role), : self.job.dim] = points
        arena.costs[:] = members.costs


@contextmanager
def start_adaptive(name: str, job: AdaptiveJob) -> Iterator[Engine]:
    with ExitStack() as stack:
        yield NumbaEngine(job, job.threads or numba.config.NUMBA_NUM_THREADS, stack)
