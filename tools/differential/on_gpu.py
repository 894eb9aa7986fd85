"""Evaluates a program on the GPU, through the same generated CUDA as the kernels use."""

from pathlib import Path
from typing import Any

import numpy as np

from optidyno.compiler.codegen.gpu import cuda
from optidyno.compiler.ir import FAULT_SLOT, Program
from optidyno.devices.cuda import nvrtc
from optidyno.devices.cuda.selection import open_runtime

_KERNEL = Path(__file__).with_name("evaluate.cu")


def cubin_for(objective: cuda.DeviceObjective, architecture: int) -> bytes:
    return nvrtc.compile_cubin(_KERNEL, objective.source, architecture)


def on_gpu(program: Program, points: Any) -> list[Any]:
    objective, count = cuda.from_program(program, points.dtype, points.dtype), len(points)
    ints = np.tile(objective.ints, (count, 1))  # a copy for each point, so each has its own fault
    with open_runtime("cupy", None) as runtime:
        addresses = [
            runtime.upload(each) for each in (points, objective.reals, ints, np.zeros(count))
        ]
        cubin = cubin_for(objective, runtime.device.architecture)
        runtime.kernel(cubin, "evaluate", "QQQQII", 1, count)(
            *addresses, program.dim, ints.shape[1]
        )
        costs = runtime.download(addresses[3], count, points.dtype).tolist()
        faults = runtime.download(addresses[2], ints.size, np.int64).reshape(ints.shape)[
            :, FAULT_SLOT
        ]
    return [program.faults[n - 1] if n else cost for cost, n in zip(costs, faults, strict=True)]
