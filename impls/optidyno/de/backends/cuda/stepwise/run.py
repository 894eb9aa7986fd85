"""The GPU baseline: a kernel for each step, cuRAND, and a library reduction."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.compiler.codegen.gpu import tables as gpu_tables
from optidyno.compiler.codegen.gpu.cuda import DeviceObjective, real_alias
from optidyno.core.errors import BackendUnavailable
from optidyno.de.backends.contract import Run
from optidyno.de.backends.cuda.header import HEADERS, problem_header
from optidyno.de.job import Job
from optidyno.de.methods.strategies import BEST
from optidyno.devices.cuda import nvrtc
from optidyno.devices.cuda.runtime import Launch, Runtime
from optidyno.devices.cuda.selection import open_runtime

_KERNELS = Path(__file__).parent

_THREADS = 256
_MOST_GENERATOR_BLOCKS = 1024
_STATE_BYTES = 48


def compile_kernels(job: Job, objective: DeviceObjective, architecture: int) -> tuple[bytes, bytes]:
    """The steps, and the reduction. It compiles slowly, so is kept apart from the objective."""
    folders = tuple(filter(None, map(nvrtc.header_folder, HEADERS)))
    plain = f"{real_alias(job.dtype)}#define THREADS {_THREADS}\n"
    return (
        nvrtc.compile_cubin(
            _KERNELS / "stepwise.cu", problem_header(job, objective), architecture, folders
        ),
        nvrtc.compile_cubin(_KERNELS / "argmin.cu", plain, architecture, folders),
    )


class StepwiseRun(Run):
    def __init__(self, job: Job, runtime: Runtime) -> None:
        self._job, self._runtime = job, runtime
        self._objective = objective = job.objective.for_gpu()
        objective.check_room(runtime.device)
        genes, size = job.population * job.dim, job.dtype.itemsize
        by_gene, by_member = math.ceil(genes / _THREADS), math.ceil(job.population / _THREADS)
        by_generator = min(by_gene, _MOST_GENERATOR_BLOCKS)
        self._points, self._trials = (runtime.allocate(genes * size) for _ in range(2))
        self._values = runtime.allocate(genes * 4)
        self._indices = runtime.allocate(job.population * (job.strategy.donors + 2) * 4)
        self._states = runtime.allocate(by_generator * _THREADS * _STATE_BYTES)
        self._costs, self._new_costs, self._trial_costs = (
            runtime.upload(np.zeros(job.population, job.dtype)) for _ in range(3)
        )
        self._box = runtime.upload(job.objective.lower), runtime.upload(job.objective.upper)
        self._tables = gpu_tables.upload(objective, runtime)
        self._x0 = runtime.upload(job.x0) if len(job.x0) else 0
        self._size = job.population
        cubin, reduction = compile_kernels(job, objective, runtime.device.architecture)

        def kernel(name: str, codes: str, blocks: int) -> Launch:
            return runtime.kernel(cubin, name, list(codes), blocks, _THREADS)

        self._initialise = kernel("initialise", "QQQQQQ", by_generator)
        self._evaluate = kernel("evaluate", "QQQQQ", by_member)
        self._draw_indices = kernel("draw_indices", "QQdQ", min(by_member, by_generator))
        self._draw_values = kernel("draw_crossover_values", "QQQ", by_generator)
        self._make_trials = kernel("make_trials", "QQQQQQQddQ", by_gene)
        self._select = kernel("select_survivors", "QQQQQQ", by_gene)
        kernel("seed_generators", "Qq", by_generator)(self._states, job.key)
        self._parts = by_part = min(by_member, _THREADS)
        self._argmin = [
            runtime.kernel(reduction, "argmin", list("QQIQQ"), n, _THREADS) for n in (by_part, 1)
        ]
        self._least = [(runtime.allocate(n * size), runtime.allocate(n * 4)) for n in (by_part, 1)]

    def advance(self, generations: int) -> None:
        job, end = self._job, self.generations + generations
        while self.generations < end:
            if self.generations:
                self._generation()
            else:
                self._initialise(self._states, self._points, *self._box, self._x0, self._size)
                self._evaluate(self._points, self._costs, *self._tables, self._size)
            self.generations += 1
            if BEST in job.strategy.roles or job.target is not None or self.generations == end:
                self._find_best()
            if job.target is not None and self.best_cost <= job.target:
                break
        self._objective.raise_fault(self._runtime.download(self._tables[1], 1, np.int64)[0])

    def _generation(self) -> None:
        job, size = self._job, self._size
        rates = job.mutation, job.recombination
        self._draw_indices(self._states, self._indices, rates[1], size)
        if not job.strategy.exponential:
            self._draw_values(self._states, self._values, size)
        drawn = self._indices, self._values
        self._make_trials(self._points, self._trials, *drawn, *self._box, self._best, *rates, size)
        self._evaluate(self._trials, self._trial_costs, *self._tables, size)
        self._select(
            self._points, self._costs, self._new_costs, self._trials, self._trial_costs, size
        )
        self._costs, self._new_costs = self._new_costs, self._costs

    def _find_best(self) -> None:
        of_parts, of_all = self._least
        self._argmin[0](self._costs, 0, self._size, *of_parts)
        self._argmin[1](*of_parts, self._parts, *of_all)
        self.best_cost = float(self._runtime.download(of_all[0], 1, self._job.dtype)[0])
        self._best = int(self._runtime.download(of_all[1], 1, np.uint32)[0])

    def best_point(self) -> NDArray[Any]:
        job = self._job
        address = self._points + self._best * job.dim * job.dtype.itemsize
        return self._runtime.download(address, job.dim, job.dtype)

    def members(self, count: int) -> tuple[NDArray[Any], NDArray[Any]]:
        job = self._job
        points = self._runtime.download(self._points, count * job.dim, job.dtype)
        return points.reshape(count, job.dim), self._runtime.download(self._costs, count, job.dtype)

    def restore(self, points: NDArray[Any], costs: NDArray[Any], generations: int) -> None:
        raise BackendUnavailable("pycuda-stepwise cannot resume a checkpoint; use another backend")


@contextmanager
def start(name: str, job: Job) -> Iterator[Run]:
    with open_runtime("pycuda", job.device) as runtime:
        yield StepwiseRun(job, runtime)
