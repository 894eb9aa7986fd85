"""Calls the objective by address on a team's threads, and keeps each call short."""

import math
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.compiler.codegen.cpu.evaluator import Evaluator
from optidyno.compiler.codegen.cpu.llvm import count_lanes
from optidyno.compiler.ir import LANES, padded
from optidyno.compiler.refusal import Unsupported
from optidyno.de.backends.contract import Batches
from optidyno.de.backends.numba import batch_kernel as kernel
from optidyno.de.backends.numba.batch_kernel import GROUPS, MOST_GROUPS, NANOSECONDS, PER_THREAD
from optidyno.de.backends.numba.team import Team
from optidyno.de.backends.stepper import Stepper
from optidyno.de.job import Task
from optidyno.devices.cpu.memory import aligned_zeros

CALL_SECONDS = 0.05
WORTH_STARTING_HELPERS = 3e-3
"""Seconds of work, done or at hand, that they could have shared."""
_WORTH_TIMING = 200e-6  # in a shorter call, much of the time is the call's own
_GROWTH = 64  # from one call's work to the next's
_OPERATIONS_PER_NANOSECOND = 16
_LOG_SIZE = 2**16
_NOT_DERIVED = np.zeros(1, bool)


def nanoseconds_per_thread(nanoseconds_per_gene: float) -> int:
    """With less of a batch than this, a thread loses more to cache traffic than it gains."""
    return int(8000 + 100_000 / max(nanoseconds_per_gene, 2))


class Caller:
    """Calls the kernels that evaluate points, and times them to set their pace.

    A group is as many points as the objective evaluates in the time of one. An objective that is
    split has threads of its own, which only one caller at a time may start.
    """

    def __init__(
        self, job: Task, evaluator: Evaluator, threads: int, has_own_data: bool = False
    ) -> None:
        self._job, self._evaluator, self._stack = job, evaluator, ExitStack()
        if evaluator.is_split and threads > 1:
            scratch, threads = self._stack.enter_context(evaluator.helped(threads)), 1
        else:
            scratch = evaluator.scratch()
        self._team, self._width, each = Team(threads), 1, 0.0
        self._stack.callback(self._team.close)
        with suppress(Unsupported):  # then Python evaluates each point
            program = job.objective.program()
            each = program.lane_work / _OPERATIONS_PER_NANOSECOND
            if not evaluator.is_split:
                self._width = count_lanes(program, evaluator.arithmetic.itemsize)
        self.reals = evaluator.reals.copy() if has_own_data else evaluator.reals
        self._first = kernel.Calls(
            evaluator.address,
            self.reals.ctypes.data,
            evaluator.ints.ctypes.data,
            aligned_zeros(threads * kernel.WORDS_PER_THREAD, np.int64).reshape(threads, -1),
            aligned_zeros(threads * 2 * LANES, job.dtype).reshape(threads, -1),
            np.array([self._width, 1 + min(self._width * each, 1e9), 1, 1], np.int64),
        )
        self._calls: dict[Any, kernel.Calls] = {}
        self._timed: set[Any] = set()
        self._scratches: list[NDArray[np.uint8]] = []
        self._add_scratch(scratch)
        self._log, self._seconds_alone = np.empty(0), 0.0
        self._target = math.nan if job.target is None else job.target

    def close(self) -> None:
        self._stack.close()

    def _add_scratch(self, scratch: NDArray[np.uint8]) -> None:
        self._first.words[len(self._scratches), kernel.SCRATCH] = scratch.ctypes.data
        self._scratches.append(scratch)

    def call(self, function: Callable[..., Any], size: int, *args: Any) -> Any:
        """`function(calls, team, *args)`, whose batches have up to `size` points."""
        if (calls := self._calls.get(function)) is None:
            calls = self._calls[function] = self._first._replace(pace=self._first.pace.copy())
        pace, team = calls.pace, self._team
        each, most = int(pace[NANOSECONDS]), int(pace[MOST_GROUPS])
        could_share = team.size > 1 and self._prepare_to_share(pace, -(-size // self._width))
        calls.words[0, GROUPS], began, busy = 0, time.perf_counter(), time.thread_time()
        result = function(calls, team.address, *args)
        seconds, busy = max(time.perf_counter() - began, 1e-9), time.thread_time() - busy
        if groups := int(calls.words[0, GROUPS]):
            fitting = CALL_SECONDS * groups / seconds
            pace[MOST_GROUPS] = max(min(fitting, max(most, _GROWTH * groups)), 1)
            # With helpers, the time includes waiting for them. That beats only the first guess.
            is_fair = function not in self._timed or not (could_share and team.is_started)
            found = 1 + int(1e9 * busy / groups)
            if is_fair and busy >= _WORTH_TIMING:
                pace[NANOSECONDS] = found
                self._timed.add(function)
            elif found < each:
                pace[NANOSECONDS] = found
            self._seconds_alone += seconds * could_share
        self._evaluator.raise_error()
        return result

    def _prepare_to_share(self, pace: NDArray[np.int64], groups: int) -> bool:
        """False if a batch of so many groups is not worth it."""
        each, team = int(pace[NANOSECONDS]), self._team
        pace[PER_THREAD] = least = nanoseconds_per_thread(each / (self._width * self._job.dim))
        if groups < 2 or groups * each < 2 * least:
            return False
        is_due = self._seconds_alone + 1e-9 * groups * each >= WORTH_STARTING_HELPERS
        if is_due and not team.is_started:
            for _ in range(1, team.size):
                self._add_scratch(self._evaluator.scratch())
            team.start()
        return True

    def costs(self, points: NDArray[Any]) -> NDArray[Any]:
        count, dim = points.shape
        rows, costs = np.zeros((count, padded(dim)), self._job.dtype), np.empty(count)
        rows[:, :dim] = points
        self._drive((0, 0), rows, costs, _NOT_DERIVED, count, 1, count)
        return costs.astype(self._job.dtype)

    def drive(self, stepper: Stepper, batches: int, evaluations: int) -> Batches:
        assert stepper.closure
        closure = stepper.closure.address, stepper.closure.state
        done, stepper.count = self._drive(
            closure,
            stepper.points,
            stepper.costs,
            stepper.is_derived,
            stepper.count,
            batches,
            evaluations,
        )
        return done

    def _drive(
        self,
        closure: tuple[int, int],
        points: NDArray[Any],
        costs: NDArray[np.float64],
        is_derived: NDArray[np.bool_],
        count: int,
        batches: int,
        evaluations: int,
    ) -> tuple[Batches, int]:
        if len(self._log) < count:
            self._log = np.empty(max(2 * len(points), _LOG_SIZE))
        best, log = np.empty(self._job.dim, self._job.dtype), self._log[:evaluations]
        batches, spent, count, cost = self.call(
            kernel.drive,
            len(points),
            closure,
            points,
            costs,
            is_derived,
            count,
            batches,
            self._target,
            log,
            best,
        )
        return Batches(batches, log[:spent], cost, best), count
