"""An objective that the user wrote in CUDA C, as the device function that the kernels call."""

import re
from typing import Any

import numpy as np

from optidyno.compiler.codegen.gpu.cuda import SIGNATURE, DeviceObjective, prelude
from optidyno.compiler.ir import Table
from optidyno.compiler.passes.placement import place_device_tables
from optidyno.core.errors import InvalidInput
from optidyno.devices.cuda import arrays


def from_c(
    source: str, args: tuple[Any, ...], dim: int, dtype: np.dtype[Any], varying: int = 0
) -> DeviceObjective:
    """Wraps the user's `objective(const real* x, int dim, ...)`, with a parameter for each arg."""
    tables = [_table(position, arg) for position, arg in enumerate(args)]
    on_gpu = place_device_tables(tables[varying:])
    numbers: dict[str, list[Any]] = {"reals": [], "ints": [0]}
    passed = ["x", str(dim)]
    for table in tables:
        name = "reals" if table.data.dtype.kind == "f" else "ints"
        if table not in on_gpu:
            table.offset = len(numbers[name])
            numbers[name] += table.data.ravel().tolist()
        passed.append(f"{'&' if table.data.ndim else ''}{name}[{table.offset}]")
    # The user's names and macros must not reach the kernel around them.
    macros = re.findall(r"^\s*#\s*define\s+(\w+)", source, re.MULTILINE)
    lines = [
        '#include "c_constants.cuh"',
        "namespace user {",
        '#line 1 "objective"',
        source,
        '\n#line 1 "the call to objective"',
        "}",
        *(f"#undef {name}" for name in macros),
        f"{SIGNATURE} {{ return user::objective({', '.join(passed)}); }}",
    ]
    text = "\n".join(lines)
    reals, ints = np.array([*numbers["reals"], 0], dtype), np.array(numbers["ints"], np.int64)
    work = 30.0 * (dim + len(reals) + sum(each.data.size for each in on_gpu))
    on_gpu = tuple(each for each in tables if each.source is not None)
    return DeviceObjective(
        prelude(dtype) + text, reals, ints, [], work, dtype, device_tables=on_gpu
    )


def _table(position: int, arg: Any) -> Table:
    is_on_gpu = arrays.is_on_gpu(arg)
    dtype = arrays.dtype_of(arg) if is_on_gpu else np.asarray(arg).dtype
    if dtype.kind not in "biuf":
        raise InvalidInput(f"args[{position}] of a CUDA C objective must be a number or an array")
    if not is_on_gpu:
        return Table(np.asarray(arg))
    return Table(np.broadcast_to(np.zeros((), dtype), tuple(arg.shape)), source=arg)
