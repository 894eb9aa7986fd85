"""How `auto` runs on a CPU: each step up waits until it is likely to repay what it costs.

| Tier | Trials | Objective |
| --- | --- | --- |
| 1 | NumPy | Python |
| 2 | NumPy | compiled |
| 3 | Numba's kernel | compiled |

Compiled code rounds differently, so the step to 2 comes at a count of evaluations that depends on
the objective alone. Tiers 2 and 3 give the same numbers, so that step may go by the clock.
"""

import time
from contextlib import ExitStack
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.compiler import math_errors
from optidyno.compiler.ir import Program
from optidyno.compiler.passes import splitting
from optidyno.compiler.refusal import Unsupported
from optidyno.core.run.loop import Loop
from optidyno.de.backends.contract import (
    Batches,
    DEBackend,
    Engine,
    Epochs,
    Members,
    MustStop,
    Run,
    Started,
)
from optidyno.de.backends.numba.objective import CpuObjective
from optidyno.de.backends.numpy.adaptive import NumpyEngine
from optidyno.de.backends.numpy.classic import NumpyRun
from optidyno.de.backends.stepper import Stepper
from optidyno.de.job import AdaptiveJob, Job, Problems, Task
from optidyno.devices.cpu.threads import usable_threads
from optidyno.devices.cpu.warmup import Warmup

_COMPILE_SECONDS, _SECONDS_PER_OPERATION = 0.015, 1e-4
_TRIAL_SECONDS = 3e-6
_OPERATIONS_PER_SECOND = 1.6e10  # on one core, allowing for the lanes that small batches leave idle
_SPLIT_OPERATIONS_PER_SECOND = 3.2e10
_SHARE_IN_PYTHON = 0.1  # of the time to compile
_LOAD_SECONDS, _BUILD_SECONDS = 0.35, 5.0  # the kernel, from the disk and from its source

NO_FASTER = "NumPy is about as quick on its large arrays, so on a CPU `auto` leaves it in Python."


def python_seconds(job: Task, program: Program) -> float:
    """For one evaluation. A call on a batch shares its overhead."""
    return program.python_seconds / (min(job.population, 16) if job.problem.plain.vectorized else 1)


def is_faster(job: Task, program: Program) -> bool:
    """Large array operations can be as quick in NumPy."""
    seconds = program.lane_work / _OPERATIONS_PER_SECOND
    if splitting.pays_on_cpu(program):
        seconds = splitting.cpu_work(program) / _SPLIT_OPERATIONS_PER_SECOND
    return seconds < python_seconds(job, program) + _TRIAL_SECONDS


def evaluations_to_repay(job: Task, program: Program) -> float:
    compiling = _COMPILE_SECONDS + _SECONDS_PER_OPERATION * sum(1 for _ in program.values())
    return compiling / (python_seconds(job, program) + _TRIAL_SECONDS)


@cache
def _warmup_of(is_classic: bool, dtype: str) -> Warmup:
    source = f"de/backends/numba/{'classic' if is_classic else 'adaptive'}_kernel.py"
    return Warmup(source, load=_LOAD_SECONDS, build=_BUILD_SECONDS, variant=dtype)


def _warmup(job: Task) -> Warmup:
    return _warmup_of(isinstance(job, Job), job.dtype.char)


def note_kernel_loaded(job: Task) -> None:
    _warmup(job).note_open()


class Tiers:
    """Evaluates in the tier that is due, and opens the kernel when that is."""

    def __init__(self, job: Task, loop: Loop, numba: DEBackend, stack: ExitStack) -> None:
        self._job, self._loop, self._numba, self._stack = job, loop, numba, stack
        self._first_compiled = _SHARE_IN_PYTHON * evaluations_to_repay(job, job.objective.program())
        self._objective: CpuObjective | None = None
        self._refusal: str | None = None
        self._warmup, self._evaluator_seconds, self._lost = _warmup(job), 0.0, 0.0
        self._compiled_at = 0  # evaluations
        self._threads, self._helpers = (
            job.threads or usable_threads(),
            stack.enter_context(ExitStack()),
        )
        self.is_compiled = False

    @property
    def note(self) -> str | None:
        return self._objective.note if self._objective else self._refusal

    def rank(self, points: NDArray[Any]) -> NDArray[Any]:
        job, loop = self._job, self._loop
        is_due = loop.tally.evaluations + len(points) > self._first_compiled
        if not self.is_compiled and is_due and self._compile():
            self.is_compiled, self._compiled_at = True, loop.tally.evaluations
        if not self.is_compiled:
            try:
                return job.problem.ranked(points, job.call)
            except ArithmeticError as error:  # compiled code ranks such a point worst
                if not (math_errors.is_float_error(error) and self._compile()):
                    raise
        assert self._objective
        began = time.thread_time()
        costs = np.fmin(self._objective.evaluator.costs(points), np.inf)
        self._evaluator_seconds += time.thread_time() - began
        return np.asarray(costs)

    def _compile(self) -> bool:
        if self._objective is None and self._refusal is None:
            try:
                with self._loop.clock.timing("compile"):
                    self._objective = CpuObjective(self._job)
                self._helpers.enter_context(self._objective.evaluator.helped(self._threads))
            except Unsupported as refusal:
                self._refusal = f"The numba backend could not compile the objective: {refusal}."
        return self._objective is not None

    def time(self, advance: Any, *args: Any) -> Any:
        """Notes what the kernel would have saved: making the trials, and the use of other cores."""
        if not self.is_compiled:
            return advance(*args)
        assert self._objective
        began, before = time.thread_time(), self._evaluator_seconds
        result = advance(*args)
        share = 1 if self._threads == 1 or self._objective.evaluator.is_split else 0.6
        lost = time.thread_time() - began - share * (self._evaluator_seconds - before)
        self._lost += lost
        self._warmup.lose(lost)
        return result

    def kernel(self) -> Any:
        """The kernel's run or engine, if it is time for that."""
        if not self.is_compiled:
            return None
        loop = self._loop
        ahead, done = 0.0, loop.tally.evaluations - self._compiled_at
        if done and not loop.limits.is_open and self._job.target is None:
            ahead = min(self._lost * loop.left / done, loop.clock.remaining)
        if not self._warmup.is_due(ahead):
            return None
        self._helpers.close()
        with loop.clock.timing("compile"):
            opened = self._stack.enter_context(self._numba.start(self._job))
        self._warmup.note_open()
        self._objective = opened.objective
        return opened


class Tiered(Started):
    tiers: Tiers

    @property
    def note(self) -> str | None:
        return self.tiers.note

    @property
    def is_stepwise(self) -> bool:
        return not self.tiers.is_compiled


class TieredRun(Tiered, Run):
    def __init__(self, job: Job, tiers: Tiers) -> None:
        self._job, self.tiers = job, tiers
        self._run: Run = NumpyRun(job, tiers.rank)

    def advance(self, generations: int) -> None:
        if isinstance(self._run, NumpyRun) and (run := self.tiers.kernel()):
            if self.generations:
                run.restore(*self.members(self._job.population), self.generations)
            self._run = run
        if isinstance(self._run, NumpyRun):
            self.tiers.time(self._run.advance, generations)
        else:
            self._run.advance(generations)
        self.generations, self.best_cost = self._run.generations, self._run.best_cost

    def best_point(self) -> NDArray[Any]:
        return self._run.best_point()

    def members(self, count: int) -> tuple[NDArray[Any], NDArray[Any]]:
        return self._run.members(count)

    def restore(self, points: NDArray[Any], costs: NDArray[Any], generations: int) -> None:
        self._run.restore(points, costs, generations)
        self.generations = generations


class TieredEngine(Tiered, Engine):
    def __init__(self, job: AdaptiveJob, tiers: Tiers) -> None:
        self.job, self.tiers = job, tiers
        self._engine: Engine = NumpyEngine(job, rank=tiers.rank)

    def can_drive(self) -> bool:
        """Opens the kernel, if it is time for that."""
        if isinstance(self._engine, NumpyEngine) and (engine := self.tiers.kernel()):
            if self._engine.latest:
                engine.restore(self._engine.latest)
            self._engine = engine
        return self._engine.can_drive()

    def drive(self, stepper: Stepper, batches: int, evaluations: int) -> Batches:
        return self._engine.drive(stepper, batches, evaluations)

    def advance(self, epoch: Epochs, generations: int) -> NDArray[Any]:
        if self.can_drive():
            return self._engine.advance(epoch, generations)
        return np.asarray(self.tiers.time(self._engine.advance, epoch, generations))

    def finish(self, epochs: Epochs, problems: Problems, must_stop: MustStop) -> NDArray[Any]:
        return self._engine.finish(epochs, problems, must_stop)

    def costs(self, points: NDArray[Any]) -> NDArray[Any]:
        if isinstance(self._engine, NumpyEngine):
            return np.asarray(self.tiers.time(self._engine.costs, points))
        return self._engine.costs(points)

    def members(self, count: int) -> Members:
        return self._engine.members(count)

    def restore(self, members: Members) -> None:
        self._engine.restore(members)


def start(job: Task, loop: Loop, numba: DEBackend, stack: ExitStack) -> TieredRun | TieredEngine:
    """Raises `Unsupported`."""
    tiers = Tiers(job, loop, numba, stack)
    if isinstance(job, Job):
        return TieredRun(job, tiers)
    assert isinstance(job, AdaptiveJob)
    return TieredEngine(job, tiers)
