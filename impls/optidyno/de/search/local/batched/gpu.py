"""Descents on a GPU, through CuPy or PyCUDA."""

import math
import struct
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.compiler.codegen.gpu.cuda import DeviceObjective
from optidyno.de.backends.contract import MustStop
from optidyno.de.backends.cuda.header import header
from optidyno.de.backends.cuda.launches import Launches
from optidyno.de.backends.cuda.tables import Buffers, Tables
from optidyno.de.job import Problems, Task
from optidyno.de.methods import rules
from optidyno.de.search import scales
from optidyno.de.search.local import bfgs, differences
from optidyno.de.search.local.batched import plain
from optidyno.de.search.local.batched.plain import SAMPLES, Descender, Descents
from optidyno.devices.cuda import nvrtc
from optidyno.devices.cuda.runtime import Runtime

BATCH = struct.Struct("8Qd3Q")
"""Matches Batch in descents.cu."""

_WARP, _MOST_WIDTH = 32, 128
_DESCENT_RULES = "SAMPLES SMALL_PERIOD MOST_STALLS LEAST_GAIN"
_BFGS_RULES = "FIRST_MOVE LONGEST_MOVE MOST_MISSES MOST_DOUBTS"


def _shape(job: Task) -> dict[str, int]:
    axes = len(differences.free_axes(job))
    width, points = min(2 ** math.ceil(math.log2(2 * axes)), _MOST_WIDTH), max(2 * axes, SAMPLES)
    size = 8 * (4 + axes * (6 + axes) + points) + 20
    size += -size % job.dtype.itemsize + (1 + width) * job.dim * job.dtype.itemsize
    shape = {"AXES": axes, "WIDTH": width, "THREADS": max(width, _WARP), "MOST_POINTS": points}
    return shape | {"STATE_BYTES": size + -size % 8}


def compile_kernel(job: Task, objective: DeviceObjective, architecture: int) -> bytes:
    has_ceiling = bool(job.problem.constraints)
    text = header(
        job,
        objective,
        HAS_CEILING=has_ceiling,
        CEILING=job.problem.ceiling if has_ceiling else 0.0,
        DECADES=scales.DECADES,
        **{name: getattr(plain, name) for name in _DESCENT_RULES.split()},
        LEAST_SIZE=differences.LEAST_SIZE,
        PROBE_SHARE=float(np.finfo(job.dtype).eps) ** differences.CENTRAL_POWER,
        **_shape(job),
        **{name: getattr(bfgs, name) for name in _BFGS_RULES.split()},
    )
    return nvrtc.compile_cubin(Path(__file__).with_name("descents.cu"), text, architecture)


class GpuDescender(Descender):
    """To `Launches`, a step is a generation, and a problem's threads are its members."""

    def __init__(self, job: Task, runtime: Runtime, tables: Tables) -> None:
        self._job, self._runtime, self._tables = job, runtime, tables
        self._buffers, self._shape = Buffers(runtime), _shape(job)
        self._genes = runtime.upload(differences.free_axes(job).astype(np.int32))
        self._cubin = compile_kernel(job, tables.objective, runtime.device.architecture)
        turns = math.ceil(self._shape["MOST_POINTS"] / self._shape["WIDTH"])
        self._launches = Launches(job, turns * tables.objective.work, runtime.device)

    def finish(
        self, descents: Descents, points: NDArray[Any], problems: Problems, must_stop: MustStop
    ) -> None:
        each, buffers = descents.shape[1], self._buffers
        sizes = {"descents": descents[0].nbytes, "bests": points[0].nbytes}
        sizes["states"] = each * self._shape["STATE_BYTES"]
        steps = int(descents["allowance"].max())
        for part, fields in self._tables.in_parts(len(descents), problems, sum(sizes.values())):
            own, ends = descents[part], points[part]
            fields["descents"] = buffers.upload("descents", own)
            fields["bests"] = buffers.upload("bests", ends)
            fields["states"] = buffers.room("states", len(own) * sizes["states"])
            launch = partial(self._launch, own, fields, sizes | self._tables.bytes_each(fields))
            threads = np.full(len(own), each * self._shape["WIDTH"])
            is_finished = self._launches.run(threads, steps, launch, must_stop)
            ends[:] = self._runtime.download(fields["bests"], ends.size, ends.dtype).reshape(
                ends.shape
            )
            if not is_finished:
                return

    def _launch(
        self,
        descents: Descents,
        fields: dict[str, Any],
        sizes: dict[str, int],
        span: slice,
        done: int,
        steps: int,
    ) -> tuple[int, NDArray[Any]]:
        """A `Launch`, which updates the descents."""
        own, (width, threads) = descents[span], (self._shape[n] for n in ("WIDTH", "THREADS"))
        fields = fields | {name: fields[name] + span.start * size for name, size in sizes.items()}
        addresses = (fields[n] for n in ("descents", "bests", "states", "reals", "lower", "upper"))
        rest = fields["ints"], fields["target"], fields["reals_each"], own.shape[1], own.size
        blocks, parameters = math.ceil(own.size * width / threads), (f"{BATCH.size}s", "I")
        kernel = self._runtime.kernel(self._cubin, "descend", parameters, blocks, threads)
        kernel(BATCH.pack(*addresses, self._genes, *rest), steps)
        before = own["evaluations"].sum()
        words = own.view(np.int64)  # which NumPy copies several times as fast as records
        words[:] = self._runtime.download(fields["descents"], words.size, np.int64).reshape(
            words.shape
        )
        self._tables.raise_fault()
        # A problem that goes on took every step. For the others, a trial and its probes are two.
        is_running = (own["ending"] == rules.RUNNING).any(axis=1)
        spent = int(own["evaluations"].sum() - before) // own.shape[1]
        ran = min(2 * spent // (2 * self._shape["AXES"] + 1), steps * len(own))
        return max(ran, steps * int(is_running.sum())), is_running * own.shape[1] * width
