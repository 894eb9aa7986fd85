"""The tuned GPU backends: the same fused kernels, through CuPy or PyCUDA."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.compiler.objective import raise_fault
from optidyno.compiler.program import padded
from optidyno.compiler.to_cuda import DeviceObjective
from optidyno.cuda import nvrtc
from optidyno.cuda.runtime import Runtime
from optidyno.cuda.selection import open_runtime
from optidyno.de.backends.cuda_source import KERNELS, problem_header
from optidyno.de.backends.fused_layout import Layout, choose_layout
from optidyno.de.job import Job, Run

# These match the structs in kernels/tile.cuh.
_ADDRESSES = "rows costs slots lower upper x0 reals ints status champions"
RUN = np.dtype(
    [
        *((name, np.uint64) for name in _ADDRESSES.split()),
        *(("key", np.int64), ("mutation", np.float64), ("target", np.float64)),
        *(("population", np.uint32), ("crossover", np.uint32)),
    ]
)
CHAMPION = np.dtype([("cost", np.float64), ("member", np.uint32), ("row", np.uint32)])
STATUS = np.dtype(
    [("best", CHAMPION), ("generations", np.uint64), ("blocks", np.uint32)], align=True
)


def compile_kernel(
    job: Job, objective: DeviceObjective, layout: Layout, architecture: int
) -> bytes:
    header = problem_header(
        job,
        objective,
        THREADS=layout.threads,
        TILE=layout.tile,
        BLOCKS_AT_ONCE=layout.blocks_at_once,
        UNROLL=layout.unroll,
        TRIALS_ARE_SHARED=layout.trials_are_shared,
        BLOCKS=layout.blocks if layout.resident else 0,
    )
    kernel = KERNELS / ("resident.cu" if layout.resident else "streaming.cu")
    return nvrtc.compile_cubin(kernel, header, architecture)


class FusedRun(Run):
    def __init__(self, job: Job, runtime: Runtime) -> None:
        self._job, self._runtime = job, runtime
        self._objective = objective = job.objective.for_gpu()
        self._layout = layout = choose_layout(job, objective.work, runtime.device)
        self._pitch = padded(job.dim)
        self._rows_each = 1 if layout.resident else 2
        self._row_bytes = self._pitch * job.dtype.itemsize
        self._best_row = 0

        def upload_row(vector: NDArray[Any]) -> int:
            return runtime.upload(np.pad(vector, (0, self._pitch - job.dim)))

        fields: dict[str, Any] = {
            "rows": runtime.allocate(self._rows_each * job.population * self._row_bytes),
            "costs": runtime.allocate(job.population * job.dtype.itemsize),
            "slots": runtime.allocate(2 * job.population),
            "lower": upload_row(job.objective.lower),
            "upper": upload_row(job.objective.upper),
            "x0": 0 if job.x0 is None else upload_row(job.x0),
            "reals": runtime.upload(objective.reals),
            "ints": runtime.upload(objective.ints),
            "status": runtime.upload(np.zeros(1, STATUS)),
            "champions": runtime.allocate(layout.blocks * CHAMPION.itemsize),
            "key": job.key,
            "mutation": job.mutation,
            "target": math.nan if job.target is None else job.target,
            "population": job.population,
            "crossover": job.crossover,
        }
        self._fields = fields
        self._run = np.array([tuple(fields[name] for name in RUN.names or ())], RUN).tobytes()
        cubin = compile_kernel(job, objective, layout, runtime.device.architecture)
        parameters = (f"{RUN.itemsize}s", "Q", "I")
        self._evolve = runtime.kernel(
            cubin, "evolve", parameters, layout.blocks, layout.threads, layout.shared_bytes
        )

    def _download(self, field: str, count: int, dtype: Any, offset: int = 0) -> NDArray[Any]:
        return self._runtime.download(self._fields[field] + offset, count, dtype)

    def advance(self, generations: int) -> None:
        first, last = self.generations, self.generations + generations - 1
        if self._layout.resident:
            self._evolve(self._run, first, generations)
        else:
            for generation in range(first, last + 1):
                self._evolve(self._run, generation, int(generation == last))
        (status,) = self._download("status", 1, STATUS)
        if self._objective.faults:
            raise_fault(self._download("ints", 1, np.int64)[0], self._objective.faults)
        self.generations = int(status["generations"])
        self.best_cost, self._best_row = float(status["best"]["cost"]), int(status["best"]["row"])

    def best_point(self) -> NDArray[Any]:
        return self._download(
            "rows", self._job.dim, self._job.dtype, self._best_row * self._row_bytes
        )

    def members(self, count: int) -> tuple[NDArray[Any], NDArray[Any]]:
        job = self._job
        rows = self._download("rows", count * self._rows_each * self._pitch, job.dtype)
        slots: Any = 0
        if not self._layout.resident:
            slots = self._download("slots", count, np.uint8, self.generations % 2 * job.population)
        points = rows.reshape(count, self._rows_each, self._pitch)[
            np.arange(count), slots, : job.dim
        ]
        return points, self._download("costs", count, job.dtype)


@contextmanager
def on_cupy(job: Job) -> Iterator[Run]:
    with open_runtime("cupy", job.device) as runtime:
        yield FusedRun(job, runtime)


@contextmanager
def on_pycuda(job: Job) -> Iterator[Run]:
    with open_runtime("pycuda", job.device) as runtime:
        yield FusedRun(job, runtime)
