"""The sums from compiled code on the CPU: a fit to each lane, or one fit over lanes and threads."""

import ctypes
import math
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from optidyno.compiler.codegen.cpu import llvm
from optidyno.compiler.codegen.cpu.helpers import helpers
from optidyno.compiler.codegen.cpu.machine_code import MachineCode, machine_code
from optidyno.compiler.codegen.cpu.phases import Phases
from optidyno.compiler.ir import CALLBACK_SLOT, Program
from optidyno.compiler.passes import placement, splitting
from optidyno.compiler.passes.derivatives import Differentiated
from optidyno.core import memory
from optidyno.de.fitting import job as layout
from optidyno.de.fitting.backends.contract import SIGNATURE, Sums
from optidyno.de.fitting.backends.host import HostSolver
from optidyno.de.fitting.backends.program.staged import Staged
from optidyno.de.fitting.job import Job
from optidyno.devices.cpu.memory import aligned_zeros
from optidyno.devices.cpu.threads import usable_threads

_WORK_IN_PIECE, _STEP_WORK = 2e6, 2000  # for each thread, in one round of all its fits
_WORTH_THREADS = 1e6
_TARGET = replace(splitting.CPU, lanes=16)  # its many sums hide latency, and it compiles sooner
_FEW_FITS, _MANY_POINTS, _HUGE = 8, 128, 100_000


class _Code(NamedTuple):
    code: MachineCode
    scratch_bytes: int
    lanes: int
    data_start: int
    work: float
    is_linear: tuple[bool, ...]
    is_smooth: bool


class _CompiledSums(Sums):
    def __init__(self, job: Job, made: _Code, program: Program) -> None:
        super().__init__(job, made.is_linear, made.lanes)
        memory.require(made.scratch_bytes * (made.lanes > 1), by="the compiled model")
        self._made, self.address = made, made.code.address()
        self.scratch, ints = aligned_zeros(made.scratch_bytes, np.uint8), program.ints.copy()
        self._callback = SIGNATURE(partial(_mark_faults, self.scratch, self.sums))
        ints[CALLBACK_SLOT] = ctypes.cast(self._callback, ctypes.c_void_p).value or 0
        self.tables = [program.reals, ints, self.scratch]
        data = self.scratch[made.data_start :].view(float) if made.lanes > 1 else program.reals
        self.data = data[: job.observations.width * made.lanes].reshape(-1, made.lanes)


def _mark_faults(scratch: Any, sums: Any, rows: int, count: int, *_: int) -> None:
    sums[layout.COST, :count][scratch[: 4 * count].view(np.int32) != 0] = layout.FAULTED


def _for_lanes(found: Differentiated, width: int) -> _Code:
    program, buffer = placement.with_data_in_buffer(found.program, width)
    sizes = (
        llvm.scratch_bytes(program),
        llvm.count_lanes(program, 8),
        llvm.buffer_start(program, buffer),
    )
    return _Code(machine_code(program, 8, 8), *sizes, program.work, *found[1:])


def start(job: Job, staged: Staged, stack: ExitStack) -> HostSolver:
    threads = job.threads or usable_threads()
    seen = job.observations
    may_split = math.prod(seen.shape) >= (_MANY_POINTS if seen.count < _FEW_FITS else _HUGE)
    if may_split and splitting.pays_on_cpu((found := staged.split()).program, _TARGET):
        phases = Phases(splitting.split(found.program, _TARGET))
        code, work = machine_code(phases, 8, 8), found.program.work
        made = _Code(code, phases.scratch_bytes, 1, 0, work, *found[1:])
        sums = _CompiledSums(job, made, phases.split.program)
        if threads > 1 and work > _WORTH_THREADS:
            stack.enter_context(helpers(code, phases, sums.scratch, threads))
        solver = HostSolver(job, lambda: sums)
    else:
        made = staged.compiled(_for_lanes, job.observations.width)
        each = max(int(_WORK_IN_PIECE / (made.work + _STEP_WORK)), 4 * made.lanes)
        solver = HostSolver(job, partial(_CompiledSums, job, made, staged.model), threads, each)
    solver.is_smooth = made.is_smooth
    return solver
