"""The tuned GPU backends: the same fused kernels, through CuPy or PyCUDA."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.compiler.codegen.gpu.cuda import DeviceObjective
from optidyno.compiler.ir import padded
from optidyno.de.backends.contract import Run
from optidyno.de.backends.cuda.forecast import suits_teams
from optidyno.de.backends.cuda.header import problem_header
from optidyno.de.backends.cuda.layout import Layout, choose_layout
from optidyno.de.backends.cuda.tables import Tables
from optidyno.de.backends.cuda.teams.evaluator import TeamEvaluator
from optidyno.de.backends.numpy.classic import NumpyRun
from optidyno.de.job import Job
from optidyno.devices.cuda import nvrtc
from optidyno.devices.cuda.runtime import Runtime
from optidyno.devices.cuda.selection import open_runtime

_KERNELS = Path(__file__).parent

# These match the structs in tile.cuh.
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


def packed_run(job: Job, fields: dict[str, Any]) -> bytes:
    """An address that is not given is null."""
    fields = fields | {"key": job.key, "mutation": job.mutation}
    fields |= {"population": job.population, "crossover": job.crossover}
    return np.array([tuple(fields.get(name, 0) for name in RUN.names or ())], RUN).tobytes()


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
        IS_SLICED=layout.slice > 0,
        BLOCKS=layout.blocks if layout.resident else 0,
    )
    kernel = _KERNELS / ("resident.cu" if layout.resident else "streaming.cu")
    return nvrtc.compile_cubin(kernel, header, architecture)


class FusedRun(Run):
    def __init__(self, job: Job, runtime: Runtime) -> None:
        self._job, self._runtime = job, runtime
        self._tables = Tables(job, runtime)
        objective = self._tables.objective
        self._layout = layout = choose_layout(job, objective.work, runtime.device)
        self._pitch = padded(job.dim)
        self._rows_each = 1 if layout.resident else 2
        self._row_bytes = self._pitch * job.dtype.itemsize
        self._best_row = 0

        self._fields = self._tables.fields | {
            "rows": runtime.allocate(self._rows_each * job.population * self._row_bytes),
            "costs": runtime.allocate(job.population * job.dtype.itemsize),
            "slots": runtime.allocate(2 * job.population),
            "status": runtime.upload(np.zeros(1, STATUS)),
            "champions": runtime.allocate(layout.blocks * CHAMPION.itemsize),
        }
        self._run = packed_run(job, self._fields)
        cubin = compile_kernel(job, objective, layout, runtime.device.architecture)
        parameters = (f"{RUN.itemsize}s", "Q", "I", *["I"] * (not layout.resident))
        size, shape = layout.slice or layout.blocks, (layout.threads, layout.shared_bytes)
        self._slices = {
            first: runtime.kernel(
                cubin, "evolve", parameters, min(size, layout.blocks - first), *shape
            )
            for first in range(0, layout.blocks, size)
        }
        """The launches of a generation, by their first block."""

    def _download(self, field: str, count: int, dtype: Any, offset: int = 0) -> NDArray[Any]:
        return self._runtime.download(self._fields[field] + offset, count, dtype)

    def advance(self, generations: int) -> None:
        first, last = self.generations, self.generations + generations - 1
        if self._layout.resident:
            self._slices[0](self._run, first, generations)
        else:
            for generation in range(first, last + 1):
                for block, evolve in self._slices.items():
                    evolve(self._run, generation, int(generation == last), block)
        (status,) = self._download("status", 1, STATUS)
        self._tables.raise_fault()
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

    def restore(self, points: NDArray[Any], costs: NDArray[Any], generations: int) -> None:
        rows = np.zeros((len(points), self._rows_each * self._pitch), points.dtype)
        rows[:, : self._job.dim] = points
        self.generations, self._best_row = generations, self._rows_each * int(costs.argmin())
        status = np.array([((costs.min(), costs.argmin(), self._best_row), generations, 0)], STATUS)
        slots = np.zeros(2 * len(points), np.uint8)
        for field, array in {
            "rows": rows,
            "costs": costs,
            "slots": slots,
            "status": status,
        }.items():
            self._runtime.overwrite(self._fields[field], array)


@contextmanager
def start(name: str, job: Job) -> Iterator[Run]:
    with open_runtime(name, job.device) as runtime:
        if suits_teams(job, runtime.device):  # beside such an objective, NumPy's trials cost little
            yield NumpyRun(job, TeamEvaluator(job, runtime).costs)
        else:
            yield FusedRun(job, runtime)
