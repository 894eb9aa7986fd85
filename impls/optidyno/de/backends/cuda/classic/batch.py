"""Many problems under a classic strategy, a block of the GPU to each."""

import math
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.compiler.codegen.gpu.cuda import DeviceObjective
from optidyno.compiler.ir import QUAD, padded
from optidyno.de.backends.contract import MustStop
from optidyno.de.backends.cuda.classic.single import RUN, packed_run
from optidyno.de.backends.cuda.forecast import suits_teams
from optidyno.de.backends.cuda.header import problem_header
from optidyno.de.backends.cuda.launches import Launches
from optidyno.de.backends.cuda.tables import Buffers, Tables
from optidyno.de.job import Job, Problems
from optidyno.de.methods.strategies import CONVERGENCE_PERIOD
from optidyno.devices.cuda import nvrtc
from optidyno.devices.cuda.driver import Device
from optidyno.devices.cuda.runtime import Runtime

_KERNELS = Path(__file__).parent

OUTCOME = np.dtype([("cost", np.float64), ("generations", np.uint32), ("has_converged", np.uint32)])

MOST_GENERATIONS = 2**32 - 1

_WARP, _MOST_THREADS, _MOST_VARIABLES = 32, 1024, 128
_STATIC_SHARED_BYTES = 1024
_REGISTERS, _REGISTERS_BESIDE_TRIAL, _MOST_BLOCKS = 65_536, 32, 16


def _threads(job: Job) -> int:
    return _WARP * math.ceil(job.population / _WARP)


def _shared_bytes(job: Job) -> int:
    return int(job.population * (padded(job.dim) // QUAD | 1) * QUAD * job.dtype.itemsize)


def fits(job: Job, device: Device) -> bool:
    if suits_teams(job, device, is_one_of_many=True):
        return False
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
        self._launches = Launches(job, self._tables.objective.work, runtime.device)
        padding = (0, 0), (0, padded(job.dim) - job.dim)
        self._box = np.pad([job.objective.lower, job.objective.upper], padding).tobytes()
        self._saved_bytes = {
            "saved": _shared_bytes(job),
            "costs": job.population * job.dtype.itemsize,
        }
        self._evolver(1)  # loads it, before any launch is timed

    def _evolver(self, problems: int) -> Any:
        parameters = (f"{len(self._box)}s", f"{RUN.itemsize}s", "Q", "Q", "Q", "Q", "I", "I")
        shape = problems, _threads(self._job), _shared_bytes(self._job)
        return self._runtime.kernel(self._cubin, "evolve", parameters, *shape)

    def finish(
        self,
        keys: NDArray[np.int64],
        problems: Problems,
        generations: int,
        must_stop: MustStop,
    ) -> tuple[NDArray[Any], NDArray[Any]]:
        """Each problem's best point, and its `OUTCOME`. As `Engine.finish`, it may stop early."""
        job, pitch = self._job, padded(self._job.dim)
        points, outcomes = np.zeros((len(keys), pitch), job.dtype), np.zeros(len(keys), OUTCOME)
        bytes_each = points[0].nbytes + sum(self._saved_bytes.values())
        for part, fields in self._tables.in_parts(len(keys), problems, bytes_each):
            own, sizes = outcomes[part], np.full(len(keys[part]), job.population)
            fields["keys"] = self._buffers.upload("keys", keys[part])
            fields["rows"] = self._buffers.room("rows", points[part].nbytes)
            fields["outcomes"] = self._buffers.room("outcomes", own.nbytes)
            if not self._launches.has_measured:
                # A rehearsal, so that runs that prove short never need room for their members.
                rehearse = partial(self._launch, fields, own.copy(), generations, False)
                self._launches.run(sizes, generations, rehearse, lambda: True)
            launch = partial(self._launch, fields, own, generations, True)
            is_finished = self._launches.run(sizes, generations, launch, must_stop)
            begun = int(np.count_nonzero(own["generations"]))
            bests = self._runtime.download(fields["rows"], begun * pitch, job.dtype)
            points[part][:begun] = bests.reshape(begun, pitch)
            if not is_finished:
                break
        return points[:, : job.dim], outcomes

    def _launch(
        self,
        fields: dict[str, Any],
        outcomes: NDArray[Any],
        generations: int,
        saves: bool,
        span: slice,
        first: int,
        count: int,
    ) -> tuple[int, NDArray[Any]]:
        """A `Launch`, which updates the outcomes."""
        job, last, problems = self._job, first + count, span.stop - span.start
        each = {"keys": 8, "outcomes": OUTCOME.itemsize}
        each["rows"] = padded(job.dim) * job.dtype.itemsize
        each |= self._tables.bytes_each(fields)
        if saves and (first or last < generations):
            each |= self._saved_bytes
            fields = fields | {
                name: self._buffers.room(name, len(outcomes) * size)
                for name, size in self._saved_bytes.items()
            }
        fields = fields | {name: fields[name] + span.start * size for name, size in each.items()}
        self._evolver(problems)(
            self._box,
            packed_run(job, fields),
            *(fields.get(name, 0) for name in ("keys", "outcomes", "reals_each", "saved")),
            first,
            last,
        )
        before = outcomes[span]["generations"].sum(dtype=np.int64)
        outcomes[span] = now = self._runtime.download(fields["outcomes"], problems, OUTCOME)
        self._tables.raise_fault()
        has_ended = (now["has_converged"] > 0) | (now["cost"] <= fields["target"])
        sizes = np.where(has_ended | (last == generations), 0, job.population)
        return int(now["generations"].sum(dtype=np.int64) - before), sizes
