"""Chooses what a fit gets of the GPU: a thread, a warp, or all of it."""

import math
from contextlib import ExitStack

from optidyno.compiler.passes import splitting
from optidyno.compiler.refusal import Unsupported
from optidyno.de.fitting.backends.contract import Solver
from optidyno.de.fitting.backends.cuda import source
from optidyno.de.fitting.backends.cuda.many import ManySolver, Rows
from optidyno.de.fitting.backends.cuda.one import TeamSums
from optidyno.de.fitting.backends.host import HostSolver
from optidyno.de.fitting.backends.program.staged import Staged
from optidyno.de.fitting.job import Job
from optidyno.devices.cuda.selection import open_runtime

_POINTS_FOR_A_WARP = 128
_POINTS_IN_A_LAUNCH = 6000  # that a warp gets through in the time that a launch takes


def start(job: Job, staged: Staged, name: str, device: str | None, stack: ExitStack) -> Solver:
    seen, points = job.observations, math.prod(job.observations.shape)
    runtime = stack.enter_context(open_runtime(name, device))
    is_whole = not seen.fits or seen.count * _POINTS_IN_A_LAUNCH < points
    rows, layout = (
        None if is_whole else Rows(job, runtime, stack),
        (seen.width, tuple(job.is_log.tolist())),
    )
    if is_whole or points >= _POINTS_FOR_A_WARP:
        target = splitting.GPU if is_whole else splitting.WARP
        made, program = source.for_teams(staged.split(), *layout, target)
    else:
        made, program = staged.compiled(source.for_threads, *layout), staged.model
    if not runtime.device.has_room_in_threads(made.working_bytes):
        raise Unsupported(f"needs too many working arrays for the {runtime.device.name}")
    if rows:
        return ManySolver(job, made, program, runtime, rows)
    solver = HostSolver(job, lambda: TeamSums(job, made, program, runtime))
    solver.is_smooth = made.is_smooth
    return solver
