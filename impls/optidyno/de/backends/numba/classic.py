"""The tuned CPU backend: sets up the fused kernel and its threads."""

import math
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from optidyno.compiler.ir import LANES, padded
from optidyno.de.backends.contract import Run
from optidyno.de.backends.numba.classic_kernel import (
    NEXT_TICKET,
    TICKETS_DONE,
    Search,
    Workspace,
    evolve,
)
from optidyno.de.backends.numba.objective import CpuObjective
from optidyno.de.job import Job
from optidyno.de.methods.strategies import BEST
from optidyno.devices.cpu.memory import aligned_zeros
from optidyno.devices.cpu.threads import yield_address

# With less work than this in a generation, a thread loses more to cache traffic than it gains.
_SECONDS_PER_THREAD = 40e-6
_WORTH_WAKING_THREADS = 500e-6
_SECONDS_PER_GENE = 1e-9
_CHUNKS_PER_THREAD = 4


class NumbaRun(Run):
    def __init__(self, job: Job, pool: ThreadPoolExecutor, threads: int, stack: ExitStack) -> None:
        job.check_host_memory(copies=2)
        self.objective = CpuObjective(job)
        self._evaluator = self.objective.evaluator
        self._job, self._pool = job, pool
        chunk = LANES * math.ceil(job.population / (LANES * _CHUNKS_PER_THREAD * threads))
        self._chunks = math.ceil(job.population / chunk)
        self._most_threads = 1 if self._evaluator.is_split else min(threads, self._chunks)
        # On one thread. A lower bound, until one has been timed.
        self._seconds_per_generation = job.population * job.dim * _SECONDS_PER_GENE
        pitch, padding = padded(job.dim), (0, padded(job.dim) - job.dim)
        self._search = Search(
            genes=aligned_zeros(2 * job.population * pitch, job.dtype),
            costs=np.full(job.population, np.inf, job.dtype),
            rows=np.tile(np.arange(0, 2 * job.population, 2, dtype=np.uint32), (2, 1)),
            chunk_costs=np.full((2, self._chunks), np.inf),
            chunk_rows=np.zeros((2, self._chunks), np.uint32),
            lower=np.pad(job.objective.lower, padding),
            upper=np.pad(job.objective.upper, padding),
            x0=job.x0,
            roles=np.array(job.strategy.roles, np.int64),
            counters=aligned_zeros(16, np.int64),
            reals=self._evaluator.reals,
            ints=self._evaluator.ints,
            evaluate=self._evaluator.address,
            yield_cpu=yield_address(),
            key=job.key,
            dim=job.dim,
            chunk=chunk,
            donors=job.strategy.donors,
            exponential=job.strategy.exponential,
            crossover=job.crossover,
            mutation=job.dtype.type(job.mutation),
            target=math.nan if job.target is None else job.target,
        )
        self._workspaces = [self._workspace(stack.enter_context(self._evaluator.helped(threads)))]
        evolve(self._search, self._workspaces[0], 0)  # compiles it, or loads it from the cache

    @property
    def note(self) -> str | None:
        return self.objective.note

    def _workspace(self, scratch: NDArray[np.uint8]) -> Workspace:
        return Workspace(
            keys=aligned_zeros(LANES, np.uint64),
            picks=aligned_zeros(LANES * (BEST + 1), np.int64).reshape(LANES, -1),
            addresses=aligned_zeros(LANES, np.int64),
            costs=aligned_zeros(LANES, self._job.dtype),
            scratch=scratch,
        )

    def _threads_for(self, generations: int) -> int:
        if self._job.threads is not None:
            return self._most_threads
        # The first generation runs cold, so only a long one says much about the rest.
        known = generations if self.generations > 1 else 1
        if known * self._seconds_per_generation < _WORTH_WAKING_THREADS:
            return 1
        return max(
            min(int(self._seconds_per_generation / _SECONDS_PER_THREAD), self._most_threads), 1
        )

    def advance(self, generations: int) -> None:
        search, end = self._search, self.generations + generations
        threads = self._threads_for(generations)
        while len(self._workspaces) < threads:
            self._workspaces.append(self._workspace(self._evaluator.scratch()))
        search.counters[NEXT_TICKET] = search.counters[TICKETS_DONE]
        started = time.perf_counter()
        helpers = [
            self._pool.submit(evolve, search, own, end) for own in self._workspaces[1:threads]
        ]
        evolve(search, self._workspaces[0], end)
        for helper in helpers:
            helper.result()
        if threads == 1:
            self._seconds_per_generation = (time.perf_counter() - started) / generations
        self._evaluator.raise_error()
        self.generations = int(search.counters[TICKETS_DONE]) // self._chunks
        self.best_cost = float(search.chunk_costs[(self.generations - 1) % 2].min())

    def _points(self, members: Any) -> NDArray[Any]:
        rows = self._search.genes.reshape(2 * self._job.population, -1)
        return np.array(rows[self._search.rows[self.generations % 2, members], : self._job.dim])

    def best_point(self) -> NDArray[Any]:
        return self._points(self._search.costs.argmin())

    def members(self, count: int) -> tuple[NDArray[Any], NDArray[Any]]:
        return self._points(slice(count)), self._search.costs[:count].copy()

    def restore(self, points: NDArray[Any], costs: NDArray[Any], generations: int) -> None:
        search, self.generations = self._search, generations
        search.genes.reshape(len(points), -1)[:, : self._job.dim] = points  # each one's first row
        search.costs[:] = costs
        search.chunk_costs[:], search.chunk_rows[:] = costs.min(), 2 * costs.argmin()
        search.counters[TICKETS_DONE] = generations * self._chunks


@contextmanager
def start(name: str, job: Job) -> Iterator[Run]:
    # Our own threads, because Numba's pools break on fork or on calls from two threads at once.
    threads = job.threads or numba.config.NUMBA_NUM_THREADS
    with ThreadPoolExecutor(threads) as pool, ExitStack() as stack:
        yield NumbaRun(job, pool, threads, stack)
