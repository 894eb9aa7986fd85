"""Starts a job on the backend that was named, or on the fastest that fits it."""

import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack
from typing import Any

from optidyno.compiler.refusal import Unsupported
from optidyno.core.backend import first_usable, require
from optidyno.core.errors import BackendUnavailable
from optidyno.core.run.loop import Limits, Loop
from optidyno.de.backends import BACKENDS, gpu_data, tiers
from optidyno.de.backends.contract import DEBackend
from optidyno.de.backends.device_choice import gpu_would_win
from optidyno.de.job import Task
from optidyno.devices.cuda import driver
from optidyno.devices.cuda.selection import ordinal_of, why_no_torch

_BY_NAME = {backend.name: backend for backend in BACKENDS}


Opener = Callable[[DEBackend, Task], AbstractContextManager[Any]]


def start(
    name: str,
    job: Task,
    loop: Loop,
    stack: ExitStack,
    problems: int = 1,
    opener: Opener | None = None,
    is_gpu_ruled_out: bool = False,
) -> tuple[DEBackend, Any, list[str]]:
    """The backend, what it opened, and notes on any faster backend that was passed over.

    With no `opener`, it is for one search, and `auto` on a CPU opens `numba` in tiers.
    """
    notes: list[str] = []

    def opened(backend: DEBackend) -> tuple[DEBackend, Any, list[str]]:
        if backend.name == "numba" and not job.is_named and opener is None:
            return backend, tiers.start(job, loop, backend, stack), notes
        if backend.name == "torch" and (job.device or "").startswith("cuda"):
            _require_torch_on(job.device)
        own = gpu_data.beside_data(job, backend, notes)
        run = stack.enter_context(opener(backend, own) if opener else backend.start(own))
        if backend.name == "numba":
            tiers.note_kernel_loaded(job)
        return backend, run, notes

    if name == "auto":
        *hopefuls, last = _candidates(job, loop.limits, problems, notes, is_gpu_ruled_out)
        for backend in hopefuls:
            try:
                return opened(backend)
            except Unsupported as refusal:
                notes.append(
                    f"The {backend.name} backend could not compile the objective: {refusal}."
                )
            except BackendUnavailable as reason:  # such as a GPU that is full, or held by another
                notes.append(f"The {backend.name} backend did not start: {reason}.")
        name = last.name
    backend = require(name, BACKENDS, job.device if job.is_named else None)
    try:
        return opened(backend)
    except Unsupported as refusal:
        remedy = 'use backend="auto", or see docs/objectives.md for what compiles'
        raise BackendUnavailable(
            f"backend {name!r} cannot take the objective: {refusal}; {remedy}"
        ) from None


def _require_torch_on(device: str | None) -> None:
    # With no NVIDIA driver, "cuda" may be ROCm's name for an AMD card.
    if not driver.why_no_gpu() and (reason := why_no_torch(ordinal_of(device))):
        raise BackendUnavailable(f"torch has no device {device}: {reason}")


def _candidates(
    job: Task, limits: Limits, problems: int, notes: list[str], is_gpu_ruled_out: bool
) -> Iterator[DEBackend]:
    if _is_written_for_torch(job):
        yield _BY_NAME["torch"]
    elif isinstance(job.objective.func, str) or (job.device or "").startswith("cuda"):
        yield _fused_backend()
    elif job.objective.data_device:
        if job.device is None and not is_gpu_ruled_out:
            yield _fused_backend()
        yield _BY_NAME["numpy"]
    else:
        if job.device is None and not is_gpu_ruled_out and gpu_would_win(job, limits, problems):
            if reason := _fused_backend().why_not():
                notes.append(f"The GPU would probably be faster, but {reason}.")
            else:
                yield _fused_backend()
        if _compiling_might_pay(job, limits, problems, notes):
            yield _BY_NAME["numba"]
        yield _BY_NAME["numpy"]


def _compiling_might_pay(job: Task, limits: Limits, problems: int, notes: list[str]) -> bool:
    try:
        program = job.objective.program()
    except Unsupported:
        return True  # so that the attempt leaves its note
    if not tiers.is_faster(job, program):
        notes.append(f"The objective stages. {tiers.NO_FASTER}")
        return False
    return problems * limits.evaluations > tiers.evaluations_to_repay(job, program)


def _fused_backend() -> DEBackend:
    return first_usable(_BY_NAME["cupy"], _BY_NAME["pycuda"])


def _is_written_for_torch(job: Task) -> bool:
    torch, plain = sys.modules.get("torch"), job.problem.given
    if torch is None or not plain.vectorized:
        return False
    if "from_numpy" in getattr(getattr(plain.as_given, "__code__", None), "co_names", ()):
        return False
    things = (*plain.args, *plain.surroundings())
    return any(each is torch or isinstance(each, torch.Tensor | torch.nn.Module) for each in things)
