"""Many problems under a classic strategy, a block of the GPU to each."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.compiler.codegen.cuda import DeviceObjective
from optidyno.compiler.ir import QUAD, padded
from optidyno.de.backends.cuda.classic.single import RUN, packed_run
from optidyno.de.backends.cuda.header import problem_header
from optidyno.de.backends.cuda.tables import Buffers, Tables
from optidyno.de.job import Job
from optidyno.de.methods.strategies import CONVERGENCE_PERIOD
from optidyno.devices.cuda import nvrtc
from optidyno.devices.cuda.driver import Device
from optidyno.devices.cuda.runtime import Runtime

_KERNELS = Path(__file__).parent

OUTCOME = np.dtype([("cost", np.float64), ("generations", np.uint32), ("has_converged", np.uint32)])

_WARP, _MOST_THREADS, _MOST_VARIABLES = 32, 1024, 128
_STATIC_SHARED_BYTES = 1024
_REGISTERS, _REGISTERS_BESIDE_TRIAL, _MOST_BLOCKS = 65_536, 32, 16


def _threads(job: Job) -> int:
    return _WARP * math.ceil(job.population / _WARP)


def _shared_bytes(job: Job) -> int:
    return int(job.population * (padded(job.dim) // QUAD | 1) * QUAD * job.dtype.itemsize)


def fits(job: Job, device: Device) -> bool:
    is_small = job.population <= _MOST_THREADS and job.dim <= _MOST_VARIABLES
    return is_small and _shared_bytes(job) + _STATIC_SHARED_BYTES <= device.shared_bytes


def compile_kernel(job: Job, objective: DeviceObjective, architecture: int) -> bytes:
    registers = (max(padded(job.dim), 32) + _REGISTERS_BESIDE_TRIAL) * job.dtype.itemsize // 4
    header = problem_header(
        job,
        objective,
        THREADS=_threads(job),
        BLOCKS_AT_ONCE=min(max(_REGISTERS // (registers * _threads(job)), 1), _MOST_BLOCKS),
        UNROLL=1,
        CONVERGENCE_PERIOD=CONVERGENCE_PERIOD,
    )
    return nvrtc.compile_cubin(_KERNELS / "batch.cu", header, architecture)


class FusedBatch:
    note: str | None = None

    def __init__(self, job: Job, runtime: Runtime) -> None:
        self._job, self._runtime, self._buffers = job, runtime, Buffers(runtime)
        self._tables = Tables(job, runtime)
        self._cubin = compile_kernel(job, self._tables.objective, runtime.device.architecture)

    def finish(
        self, keys: NDArray[np.int64], data: list[NDArray[Any]], generations: int
    ) -> tuple[NDArray[Any], NDArray[Any]]:
        """Each problem's best point, and its `OUTCOME`."""
        job, runtime, pitch = self._job, self._runtime, padded(self._job.dim)
        points, outcomes = np.empty((len(keys), pitch), job.dtype), np.empty(len(keys), OUTCOME)
        box = np.pad(
            [job.objective.lower, job.objective.upper], ((0, 0), (0, pitch - job.dim))
        ).tobytes()
        for part, tables in self._tables.in_parts(len(keys), data, points[0].nbytes):
            count = len(keys[part])
            rows = self._buffers.room("rows", points[part].nbytes)
            ends = self._buffers.room("outcomes", outcomes[part].nbytes)
            parameters = (f"{len(box)}s", f"{RUN.itemsize}s", "Q", "Q", "Q", "I")
            shape = count, _threads(job), _shared_bytes(job)
            runtime.kernel(self._cubin, "evolve", parameters, *shape)(
                box,
                packed_run(job, self._tables.fields | tables | {"rows": rows}),
                self._buffers.upload("keys", keys[part]),
                ends,
                tables["reals_each"],
                min(generations, 2**32 - 1),
            )
            outcomes[part] = runtime.download(ends, count, OUTCOME)
            points[part] = runtime.download(rows, count * pitch, job.dtype).reshape(count, pitch)
            self._tables.raise_fault()
        return points[:, : job.dim], outcomes
