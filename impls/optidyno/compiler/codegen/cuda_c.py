"""An objective that the user wrote in CUDA C, as the device function that the kernels call."""

import re
from typing import Any

import numpy as np

from optidyno.compiler.codegen.cuda import SIGNATURE, DeviceObjective, prelude
from optidyno.core.errors import InvalidInput


def from_c(source: str, args: tuple[Any, ...], dim: int, dtype: np.dtype[Any]) -> DeviceObjective:
    """Wraps the user's `objective(const real* x, int dim, ...)`, with a parameter for each arg."""
    tables: dict[str, list[Any]] = {"reals": [], "ints": [0]}
    passed = ["x", str(dim)]
    for position, arg in enumerate(args):
        data = np.asarray(arg)
        if data.dtype.kind not in "biuf":
            raise InvalidInput(
                f"args[{position}] of a CUDA C objective must be a number or an array"
            )
        name = "reals" if data.dtype.kind == "f" else "ints"
        passed.append(f"{'&' if data.ndim else ''}{name}[{len(tables[name])}]")
        tables[name] += data.ravel().tolist()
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
    reals, ints = np.array([*tables["reals"], 0], dtype), np.array(tables["ints"], np.int64)
    work = 30.0 * (dim + len(reals))
    return DeviceObjective(prelude(dtype) + text, reals, ints, [], work, dtype)
