"""Launches evaluate.cu, with teams as large as a batch leaves room for."""

import math
import struct
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.compiler.codegen.gpu.team import TEAM_THREADS, TeamObjective, for_teams
from optidyno.compiler.refusal import Unsupported
from optidyno.de.backends.cuda import forecast
from optidyno.de.backends.cuda.tables import Buffers, Tables
from optidyno.de.job import Task
from optidyno.devices.cuda import nvrtc, pinned
from optidyno.devices.cuda.cooperative import CooperativeKernel
from optidyno.devices.cuda.runtime import Runtime

BATCH = struct.Struct("8Q5q")
"""Matches Batch in evaluate.cu."""

_LINE = 128  # bytes; also the size of a Barrier
_MEMORY_SHARES = 0.1, 0.75  # of the GPU's: the most for all the teams, and for a lone one
_LAUNCH_SECONDS, _PINNED_BYTES = 0.05, 2**20


def compile_kernel(teams: TeamObjective, architecture: int) -> bytes:
    kernel = Path(__file__).with_name("evaluate.cu")
    return nvrtc.compile_cubin(kernel, teams.objective.source, architecture)


class TeamEvaluator:
    """Raises `Unsupported` if the working arrays of one point do not fit the GPU."""

    def __init__(self, job: Task, runtime: Runtime) -> None:
        self._job, self._runtime, self._buffers = job, runtime, Buffers(runtime)
        self._teams = teams = for_teams(job.objective.for_gpu())
        device, self._team_bytes = runtime.device, _LINE * math.ceil(teams.team_bytes / _LINE)
        usual, most = (share * device.memory / self._team_bytes for share in _MEMORY_SHARES)
        if most < 1:
            size = f"{self._team_bytes / 2**30:.1f} GiB"
            raise Unsupported(f"needs {size} of working arrays on the {device.name}")
        self.tables = Tables(job, runtime, teams.objective)
        cubin = compile_kernel(teams, device.architecture)
        self._kernel = CooperativeKernel(cubin, "evaluate", TEAM_THREADS, device)
        self._most_teams = max(int(min(usual, self._kernel.most_blocks)), 1)
        self._barriers = runtime.upload(np.zeros(self._most_teams * _LINE, np.uint8))
        memory = runtime.pinned(2 * _PINNED_BYTES)
        self._sent, self._received = memory.view(job.dtype).reshape(2, -1)
        self._pinned, self._rows = memory.ctypes.data, runtime.allocate(_PINNED_BYTES)
        self._shape = cache(self._choose_shape)
        self._most_points = 1
        while forecast.team_seconds(job, 2 * self._most_points, device) < _LAUNCH_SECONDS:
            self._most_points *= 2

    def _choose_shape(self, points: int) -> tuple[int, int]:
        """How many teams, of how many blocks. It changes no cost, only the time."""
        room, device = self._kernel.most_blocks, self._runtime.device
        teams = min(points, self._most_teams)
        sizes = range(1, min(room // teams, self._teams.most_blocks) + 1)

        def busiest(blocks: int) -> float:
            """The share of a point that falls to the multiprocessor with the most blocks."""
            turns = math.ceil(self._teams.most_blocks / blocks)
            return (turns + 0.25) * max(math.ceil(teams * blocks / device.multiprocessors), 3)

        return teams, min(sizes, key=busiest)

    def queue(
        self, count: int, rows: int, pitch: int, costs: int, homes: int = 0, ending: int = 0
    ) -> None:
        """The addresses are as in Batch. No launch is long enough for a display's watchdog."""
        fields = self.tables.fields
        for first in range(0, count, self._most_points):
            end = min(first + self._most_points, count)
            teams, blocks = self._shape(end - first)
            memory = self._buffers.room("teams", teams * self._team_bytes)
            tables = fields["reals"], fields["ints"], self._barriers, memory
            sizes = pitch, first, end, blocks, self._team_bytes // 8
            batch = BATCH.pack(rows, homes, ending, costs, *tables, *sizes)
            self._kernel.launch(teams * blocks, batch, is_cooperative=blocks > 1)

    def costs(self, points: NDArray[Any]) -> NDArray[Any]:
        """A NaN cost counts as infinity."""
        count, size = len(points), points.nbytes
        if size > _PINNED_BYTES:
            rows = self._buffers.upload("points", points)
            costs = self._buffers.room("costs", count * points.itemsize)
            self.queue(count, rows, self._job.dim, costs)
            found = self._runtime.download(costs, count, points.dtype)
        else:  # a small batch waits once, and not for each of two copies
            self._sent[: points.size].reshape(points.shape)[:] = points
            pinned.queue_copy(self._rows, self._pinned, size)
            self.queue(count, self._rows, self._job.dim, self._pinned + _PINNED_BYTES)
            pinned.wait()
            found = self._received[:count].copy()
        self.tables.raise_fault()
        return found
