"""Puts an objective's tables on the GPU. Those that are there already never touch the host."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.compiler.codegen.gpu.cuda import DeviceObjective
from optidyno.compiler.refusal import Unsupported
from optidyno.devices.cuda import arrays
from optidyno.devices.cuda.runtime import Runtime


def bytes_before(objective: DeviceObjective, is_real: bool = True) -> int:
    """The room for tables from the GPU before the reals, or else before the integers."""
    starts = [n.offset for n in objective.device_tables if (n.data.dtype.kind == "f") == is_real]
    return -min([0, *starts]) * (objective.arithmetic.itemsize if is_real else 8)


def upload(objective: DeviceObjective, runtime: Runtime) -> tuple[int, int]:
    """The addresses that `cost_of` takes as `reals` and `ints`."""

    def placed(table: NDArray[Any], is_real: bool) -> int:
        before = bytes_before(objective, is_real)
        runtime.overwrite(address := runtime.allocate(before + table.nbytes) + before, table)
        return address

    for table in objective.device_tables:
        if (ordinal := arrays.ordinal_of(table.source)) != runtime.device.ordinal:
            raise Unsupported(f"reads data on cuda:{ordinal}, not cuda:{runtime.device.ordinal}")
    reals, ints = placed(objective.reals, True), placed(objective.ints, False)
    for table in objective.device_tables:
        is_real = table.data.dtype.kind == "f"
        start, dtype = (reals, objective.arithmetic) if is_real else (ints, np.dtype(np.int64))
        address = start + table.offset * dtype.itemsize
        if arrays.dtype_of(table.source).kind == "c":
            dtype = np.result_type(dtype, np.complex64)
        arrays.copy_to(address, dtype, table.source)
    return reals, ints
