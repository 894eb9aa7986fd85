"""Evaluates a few points of a program whose data is on a GPU, where the CPU's code cannot."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.compiler.codegen import cuda, gpu_tables
from optidyno.compiler.ir import Program, padded
from optidyno.compiler.refusal import Unsupported
from optidyno.devices.cuda import arrays, nvrtc
from optidyno.devices.cuda.selection import open_runtime, why_no_runtime

KERNEL = Path(__file__).with_name("probe.cu")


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
        (count, dim), objective = points.shape, self._objective
        with open_runtime(self._runtime, self._device) as runtime:
            objective.check_room(runtime.device)
            cubin = nvrtc.compile_cubin(KERNEL, objective.source, runtime.device.architecture)
            reals, ints = gpu_tables.upload(objective, runtime)
            rows = runtime.upload(np.pad(points, ((0, 0), (0, padded(dim) - dim))))
            costs = runtime.allocate(count * points.itemsize)
            evaluate = runtime.kernel(cubin, "evaluate", ("Q", "I", "Q", "Q", "Q"), count, 1)
            evaluate(rows, padded(dim), reals, ints, costs)
            if fault := int(runtime.download(ints, 1, np.int64)[0]):
                self.deferrals[fault] = self.deferrals.get(fault, 0) + count
            return runtime.download(costs, count, points.dtype)
