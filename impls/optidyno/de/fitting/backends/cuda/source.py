"""The header that the kernels include: the model's sums, and the constants of the search."""

from typing import NamedTuple

import numpy as np

from optidyno.compiler.codegen.gpu import branchless, cuda, team
from optidyno.compiler.ir import Program
from optidyno.compiler.passes import splitting
from optidyno.compiler.passes.derivatives import Differentiated
from optidyno.de.fitting import job
from optidyno.de.fitting.search import answers, descent, restarts, starts, state, steps

THREADS = 64
"""In a block, with a fit to each."""

_MOST_UNROLLED = 10  # parameters
_FLOAT64 = np.dtype(float)


class Source(NamedTuple):
    text: str
    threads: int
    work: float
    working_bytes: int
    """For each thread."""
    is_linear: tuple[bool, ...]
    is_smooth: bool
    team_bytes: int = 0
    most_blocks: int = 1
    """Of one team."""


def _constants() -> dict[str, object]:
    """The numbers that the CPU's search uses, but for its table's rows."""
    found = {n: getattr(state, n) for n in ("SCREENING", "STARTING", "DESCENDING", "MEMBERS")}
    for module in (job, answers, steps, descent, starts, restarts):
        for name, value in vars(module).items():
            if (
                name.isupper()
                and name not in vars(state)
                and isinstance(value, int | float | tuple)
            ):
                found[name] = ", ".join(map(repr, value)) if isinstance(value, tuple) else value
    return found


def _header(found: Differentiated, width: int, is_log: tuple[bool, ...], threads: int) -> str:
    """After the model's code, whose names these must not touch."""
    dim = found.program.dim
    own = {"DIM": dim, "WIDTH": f"{width}ll", "THREADS": threads}
    own["UNROLLED"] = '_Pragma("unroll")' * (dim <= _MOST_UNROLLED)
    for name, flags in (("LOG_BITS", is_log), ("LINEAR_BITS", found.is_linear)):
        own[name] = f"{sum(each << n for n, each in enumerate(flags))}u"
    return "".join(f"#define {name} {value}\n" for name, value in (own | _constants()).items())


def for_threads(found: Differentiated, width: int, is_log: tuple[bool, ...]) -> Source:
    program = found.program
    code = "\n".join([branchless.PRELUDE, *branchless.OwnDataWriter(program).lines])
    text = cuda.prelude(_FLOAT64) + code + _header(found, width, is_log, THREADS)
    return Source(text, THREADS, program.work, program.working_bytes(8), *found[1:])


def for_teams(
    found: Differentiated, width: int, is_log: tuple[bool, ...], target: splitting.Target
) -> tuple[Source, Program]:
    """Also the program with the tables that this code reads."""
    whole = cuda.from_program(found.program, _FLOAT64, _FLOAT64)
    made = team.for_teams(whole, target, has_own_data=True)
    text = made.objective.source + _header(found, width, is_log, made.threads)
    sizes = made.threads, whole.work, made.objective.working_bytes
    source = Source(text, *sizes, *found[1:], made.team_bytes, made.most_blocks)
    return source, splitting.split(found.program, target).program
