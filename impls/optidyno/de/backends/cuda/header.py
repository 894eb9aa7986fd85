"""The generated header that fits the DE kernels to one problem."""

from typing import Any

import numpy as np

from optidyno.compiler.codegen.gpu.cuda import DeviceObjective
from optidyno.compiler.ir import padded
from optidyno.de.job import Job, Task
from optidyno.de.methods.strategies import BEST

HEADERS = ("curand", "cudart", "cccl")
"""The CUDA libraries whose headers the stepwise kernels include."""


def box_pitch(job: Task) -> int:
    """The reals from one problem's bounds and `x0` to the next's, or 0 if they share them."""
    own = job.problems.variables
    return 0 if own is None else (2 + own.x0.shape[1]) * padded(job.dim)


def header(job: Task, objective: DeviceObjective, **numbers: Any) -> str:
    numbers |= {"DIM": job.dim, "EPSILON": float(np.finfo(job.dtype).eps)}
    numbers["MOST_NOT_FINITE"] = job.most_not_finite
    numbers["BOX_PITCH"] = box_pitch(job)
    lines = [
        f"#define {name} {each if isinstance(each, float) else int(each)}"
        for name, each in numbers.items()
    ]
    return "\n".join(["#pragma once", objective.source, *lines, ""])


def problem_header(job: Job, objective: DeviceObjective, **shape: int) -> str:
    strategy = job.strategy
    text = header(
        job,
        objective,
        TERMS=len(strategy.roles),
        DONORS=strategy.donors,
        USES_BEST=BEST in strategy.roles,
        EXPONENTIAL=strategy.exponential,
        X0_COUNT=len(job.x0),  # as an argument it would spill a register of batch.cu
        **shape,
    )
    return f"{text}#define ROLES {', '.join(map(str, strategy.roles))}\n"
