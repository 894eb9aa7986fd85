"""Starts the backend that was named, or the fastest that takes the model."""

from contextlib import ExitStack
from dataclasses import replace
from functools import partial

from optidyno.compiler.refusal import Unsupported
from optidyno.core.backend import first_usable, require
from optidyno.core.errors import BackendUnavailable
from optidyno.de.backends import BACKENDS
from optidyno.de.fitting.backends import cpu
from optidyno.de.fitting.backends.contract import Solver
from optidyno.de.fitting.backends.host import HostSolver
from optidyno.de.fitting.backends.program.staged import Staged
from optidyno.de.fitting.backends.python import PythonSums
from optidyno.de.fitting.job import Job
from optidyno.devices.cpu.threads import usable_threads
from optidyno.devices.cuda import driver

_TAKEN = [each for each in BACKENDS if each.name in ("numpy", "numba", "cupy", "pycuda")]
# One core's time for an evaluation: the search's own, and for each entry of the Jacobian.
_STEP_SECONDS, _ENTRY_SECONDS = 2.5e-7, 1.5e-9
_USUAL_EVALUATIONS, _LOCAL_EVALUATIONS, _WORTH_A_GPU = 60, 20, 0.04


def in_python(job: Job) -> HostSolver:
    return HostSolver(replace(job, effort=job.slow_effort), partial(PythonSums, job))


def start(
    job: Job, name: str, device: str | None, stack: ExitStack
) -> tuple[str, Solver, list[str]]:
    """The backend's name, its solver, and notes on any faster one that was passed over."""
    staged, notes = Staged(job), list[str]()

    def opened(chosen: str) -> tuple[str, Solver, list[str]]:
        if chosen == "numpy":
            return chosen, in_python(job), notes
        if chosen == "numba":
            return chosen, cpu.start(job, staged, stack), notes
        from optidyno.de.fitting.backends.cuda import start as on_gpu

        with ExitStack() as own:  # a GPU that fails is closed before the CPU starts
            solver = on_gpu.start(job, staged, chosen, device, own)
            stack.enter_context(own.pop_all())
        return chosen, solver, notes

    gpu = partial(first_usable, *(each for each in _TAKEN if each.on_gpu))
    if name != "auto" or (device or "").startswith("cuda"):
        name = require(gpu().name if name == "auto" else name, _TAKEN, device).name
        try:
            return opened(name)
        except Unsupported as refusal:
            raise BackendUnavailable(
                f"backend {name!r} cannot take the model: {_reason(refusal)}; "
                "leave out backend and device, or see docs/objectives.md for what compiles"
            ) from None
    # In this order: asking wakes the driver.
    if device is None and _cpu_seconds(job) > _WORTH_A_GPU and not driver.why_no_gpu():
        if why_not := (best := gpu()).why_not():
            notes.append(f"The GPU would probably be faster, but {why_not}.")
        else:
            try:
                return opened(best.name)
            except (Unsupported, BackendUnavailable) as reason:
                notes.append(f"The {best.name} backend did not start: {reason}.")
    try:
        return opened("numba")
    except Unsupported as refusal:
        notes = [f"The model runs in Python, with finite differences: {_reason(refusal)}."]
        return opened("numpy")


def _cpu_seconds(job: Job) -> float:
    """A forecast."""
    seen, evaluations = job.observations, _USUAL_EVALUATIONS if job.effort else _LOCAL_EVALUATIONS
    each = _STEP_SECONDS + _ENTRY_SECONDS * seen.width * job.dim
    return seen.count * evaluations * each / (job.threads or usable_threads())


def _reason(refusal: Unsupported) -> str:
    """What the compiler calls x is the parameters."""
    return str(refusal).replace(" on x", " on the parameters")
