"""Whether `auto` should take the GPU: a forecast of the run's time on each device."""

from dataclasses import replace

from optidyno.compiler.ir import Program
from optidyno.compiler.passes import splitting
from optidyno.compiler.refusal import Unsupported
from optidyno.core.errors import BackendUnavailable
from optidyno.core.run.loop import Limits
from optidyno.de.backends.cuda import forecast
from optidyno.de.backends.cuda.layout import seconds_per_generation
from optidyno.de.job import AdaptiveJob, Job, Task
from optidyno.devices.cpu.threads import usable_threads
from optidyno.devices.cuda import driver
from optidyno.devices.cuda.driver import Device

_GPU_START_SECONDS = 1.5  # imports, a context and NVRTC

# Fitted on 16 cores of a Xeon.
_OPERATIONS_PER_SECOND = 2.5e10  # on one, in the units of `Program.work`
_SECONDS_PER_GENE, _SECONDS_TO_ADAPT, _SECONDS_TO_SHARE = 1.5e-9, 60e-9, 350e-9
_BUSY_SHARE, _POINTS_PER_THREAD, _WORTH_A_THREAD = 0.85, 16, 15e-6
_USUAL_BATCH, _SHARE_IN_EPOCHS = 90, 0.6  # of the default; the share is with a given population
_USUAL_EVALUATIONS_PER_VARIABLE, _USUAL_IN_MANY = 5000, 2000


def gpu_would_win(job: Task, limits: Limits, problems: int) -> bool:
    try:
        program = job.objective.program()
    except Unsupported:
        return False
    evaluations = limits.evaluations
    if limits.is_open and not isinstance(job, Job):
        usual = _USUAL_EVALUATIONS_PER_VARIABLE if problems == 1 else _USUAL_IN_MANY
        evaluations = min(evaluations, usual * job.dim)
    on_cpu = _cpu_seconds(job, program, problems)
    total = min(problems * evaluations * on_cpu, limits.seconds)
    if total < _GPU_START_SECONDS or driver.why_no_gpu():  # in this order: asking wakes the driver
        return False
    try:
        on_gpu = _gpu_seconds(job, program, problems, driver.device())
    except BackendUnavailable:
        return True  # so that the attempt leaves its note
    return bool(total * on_gpu / on_cpu + _GPU_START_SECONDS < total)


def _by_batch(job: Task, problems: int) -> list[tuple[float, int]]:
    """The shares of the evaluations that come in batches of each size."""
    if problems > 1 or not (isinstance(job, AdaptiveJob) and job.method.restarts):
        return [(1, job.population)]
    in_epochs = _SHARE_IN_EPOCHS * job.is_population_fixed
    return [(in_epochs, job.population), (1 - in_epochs, _USUAL_BATCH)]


def _search_seconds(job: Task) -> float:
    """The host's own, for each evaluation."""
    return job.dim * _SECONDS_PER_GENE + _SECONDS_TO_ADAPT * (not isinstance(job, Job))


def _cpu_seconds(job: Task, program: Program, problems: int) -> float:
    """For each evaluation."""
    cores, is_split = job.threads or usable_threads(), splitting.pays_on_cpu(program)
    seconds = (splitting.cpu_work(program) if is_split else program.work) / _OPERATIONS_PER_SECOND
    both = seconds + _search_seconds(job)
    if problems > 1:
        return both / min(cores, problems)
    if is_split:
        shared = _search_seconds(job) + _SECONDS_TO_SHARE + seconds / (_BUSY_SHARE * cores)
        return min(both, shared)

    def in_batches(size: int) -> float:
        threads = max(min(cores, size / _POINTS_PER_THREAD, size * both / _WORTH_A_THREAD), 1)
        return both / threads if size > _USUAL_BATCH else _search_seconds(job) + seconds / threads

    return sum(share * in_batches(size) for share, size in _by_batch(job, problems))


def _gpu_seconds(job: Task, program: Program, problems: int, device: Device) -> float:
    """For each evaluation."""
    has_teams = forecast.suits_teams(job, device, problems > 1)

    def in_batches(size: int) -> float:
        sized = replace(job, population=size)
        if has_teams:
            return forecast.seconds_by_teams(sized, device) / size
        if isinstance(job, Job) and problems == 1:
            return seconds_per_generation(job, program.work, device) / size
        return forecast.seconds_by_blocks(sized, program.work, problems, device) / (size * problems)

    return sum(
        share * (in_batches(size) + _search_seconds(job) * (size != job.population))
        for share, size in _by_batch(job, problems)
    )
