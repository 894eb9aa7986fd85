"""The generated header that fits the DE kernels to one problem."""

from pathlib import Path

from optidyno.compiler.to_cuda import DeviceObjective
from optidyno.de.job import Job
from optidyno.de.strategies import BEST

KERNELS = Path(__file__).parent.parent / "kernels"
HEADERS = ("curand", "cudart", "cccl")
"""The CUDA libraries whose headers the stepwise kernels include."""


def problem_header(job: Job, objective: DeviceObjective, **shape: int) -> str:
    strategy = job.strategy
    constants = {
        "DIM": job.dim,
        "TERMS": len(strategy.roles),
        "DONORS": strategy.donors,
        "USES_BEST": BEST in strategy.roles,
        "EXPONENTIAL": strategy.exponential,
        **shape,
    }
    lines = [f"#define {name} {int(value)}" for name, value in constants.items()]
    roles = f"#define ROLES {', '.join(map(str, strategy.roles))}"
    return "\n".join(["#pragma once", objective.source, roles, *lines, ""])
