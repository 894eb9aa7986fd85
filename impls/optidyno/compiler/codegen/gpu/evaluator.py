"""Evaluates a few points of a program whose data is on a GPU, where the CPU's code cannot."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.compiler.codegen.gpu import cuda
from optidyno.compiler.codegen.gpu import tables as gpu_tables
from optidyno.compiler.codegen.gpu.team import TEAM_THREADS, for_teams
from optidyno.compiler.ir import Program, padded
from optidyno.compiler.refusal import Unsupported
from optidyno.devices.cuda import arrays, nvrtc
from optidyno.devices.cuda.driver import Device
from optidyno.devices.cuda.selection import open_runtime, why_no_runtime

KERNEL = Path(__file__).with_name("probe.cu")
_PARAMETERS = ("Q", "Q", "Q", "Q", "Q", "q", "q")
_MOST_WORK_ALONE = 1e5
_BYTES_AT_ONCE, _MOST_MEMORY = 2**28, 0.75


class GpuEvaluator:
    """As `Evaluator`, but a point with a fault may have any cost.

    Each call copies the data, and frees it again.
    """

    def __init__(self, program: Program, dtype: Any, arithmetic: Any = None) -> None:
        self.arithmetic = np.dtype(arithmetic or dtype)
        self.deferrals: dict[int, int] = {}
        """The GPU does not say which point had a fault, so all in that call count."""
        self._objective = cuda.from_program(program, dtype, self.arithmetic)
        self._device = f"cuda:{arrays.ordinal_of(program.device_tables[0].source)}"
        if (reason := why_no_runtime("cupy")) and why_no_runtime("pycuda"):
            raise Unsupported(f"reads data on a GPU, but {reason}")
        self._runtime = "pycuda" if reason else "cupy"

    def costs(self, points: NDArray[Any]) -> NDArray[Any]:
        (count, dim), size = points.shape, points.itemsize
        with open_runtime(self._runtime, self._device) as runtime:
            objective, threads, words = self._form(runtime.device)
            cubin = nvrtc.compile_cubin(KERNEL, objective.source, runtime.device.architecture)
            reals, ints = gpu_tables.upload(objective, runtime)
            rows = runtime.upload(np.pad(points, ((0, 0), (0, padded(dim) - dim))))
            at_once = min(max(_BYTES_AT_ONCE // (8 * words), 1), count)
            costs, memory = runtime.allocate(count * size), runtime.allocate(at_once * 8 * words)
            for first in range(0, count, at_once):
                probe = runtime.kernel(
                    cubin, "probe", _PARAMETERS, min(at_once, count - first), threads
                )
                row, cost = rows + first * padded(dim) * size, costs + first * size
                probe(row, reals, ints, cost, memory, padded(dim), words)
            if fault := int(runtime.download(ints, 1, np.int64)[0]):
                self.deferrals[fault] = self.deferrals.get(fault, 0) + count
            return runtime.download(costs, count, points.dtype)

    def _form(self, device: Device) -> tuple[cuda.DeviceObjective, int, int]:
        """The code, the threads that take a point, and the words of memory that they share."""
        whole = self._objective
        if whole.work < _MOST_WORK_ALONE and device.has_room_in_threads(whole.working_bytes):
            return whole, 1, 1
        teams = for_teams(whole)
        teams.objective.check_room(device)
        if teams.team_bytes > _MOST_MEMORY * device.memory:
            size = f"{teams.team_bytes / 2**30:.1f} GiB"
            raise Unsupported(f"needs {size} of working arrays on the {device.name}")
        return teams.objective, TEAM_THREADS, teams.team_bytes // 8
