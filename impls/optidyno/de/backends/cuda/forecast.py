"""How long this GPU would take over a generation, roughly: enough to choose a layout or a device.

The constants were fitted on an H100. Another card differs by its multiprocessors, its clock and its
rate in float64, which on a desktop card is a 64th of that in float32.
"""

import math

from optidyno.compiler.passes import splitting
from optidyno.compiler.refusal import Unsupported
from optidyno.de.job import Job, Task
from optidyno.devices.cuda.driver import Device

LANES = 128
"""In one multiprocessor."""
_WARP = 32
_BUSY_SHARE = 0.76  # of the clock's cycles
_OPERATIONS_PER_GENE, _REAL_OPERATIONS_PER_GENE = 35, 8  # to build a trial
_LONE_WARP_SLOWDOWN, _TO_SETTLE = 10, 1000
_TEAMS_AT_ONCE = 4  # on a multiprocessor
_TEAM_SECONDS = 30e-6  # the launches and copies of a batch
_HOST_SECONDS, _HOST_SECONDS_PER_GENE = 150e-6, 15e-9  # NumPy's trials
_LEAST_WORK_OF_MANY = 2e6


def seconds_of(job: Task, work: float, device: Device) -> float:
    """What one lane takes over so many of the objective's operations."""
    slowdown = device.float64_slowdown if job.dtype.itemsize == 8 else 1
    return work * slowdown / (_BUSY_SHARE * device.cycles_per_second)


def trial_seconds(job: Task, device: Device, more: float = 0) -> float:
    """The same, to build a trial and do `more` operations. Most of them are on integers."""
    cycles = (job.dim * _OPERATIONS_PER_GENE + more) * job.dtype.itemsize / 4
    on_reals = seconds_of(job, job.dim * _REAL_OPERATIONS_PER_GENE, device)
    return float(max(cycles / (_BUSY_SHARE * device.cycles_per_second), on_reals))


def seconds_by_blocks(job: Task, work: float, problems: int, device: Device) -> float:
    """A generation of every problem, when each has a block and each member a thread."""
    turns = problems * max(job.population, _WARP) / (device.multiprocessors * LANES)
    each = seconds_of(job, work, device) + trial_seconds(job, device, _TO_SETTLE)
    return max(turns, _LONE_WARP_SLOWDOWN) * each


def team_seconds(job: Task, points: float, device: Device) -> float:
    """The costs of so many points, with a team for each."""
    time = splitting.plan_for(job.objective.program(), splitting.GPU).time
    waves = math.ceil(points / (device.multiprocessors * _TEAMS_AT_ONCE))
    when_full = points * time.total * _WARP / (device.multiprocessors * LANES)
    return seconds_of(job, max(when_full, waves * time.elapsed * _LONE_WARP_SLOWDOWN / 2), device)


def seconds_by_teams(job: Task, device: Device) -> float:
    """A generation. A classic strategy's trials are then made on the host."""
    if isinstance(job, Job):
        trials = _HOST_SECONDS + job.population * job.dim * _HOST_SECONDS_PER_GENE
    else:
        trials = seconds_by_blocks(job, 0, 1, device)
    return _TEAM_SECONDS + trials + team_seconds(job, job.population, device)


def suits_teams(job: Task, device: Device, is_one_of_many: bool = False) -> bool:
    """Whether a team of blocks should evaluate each point, rather than one thread."""
    try:
        program = job.objective.program()
    except Unsupported:  # such as CUDA C
        return False
    if not device.has_room_in_threads(program.working_bytes(8)):
        return True
    if not splitting.plan_for(program, splitting.GPU).splits:
        return False
    if is_one_of_many:  # not by how many, which may vary
        return program.work >= _LEAST_WORK_OF_MANY
    return seconds_by_teams(job, device) < seconds_by_blocks(job, program.work, 1, device)
