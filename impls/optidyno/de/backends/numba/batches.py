"""Calls the objective by address on a team's threads, and keeps each call short."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.compiler.codegen.evaluator import Evaluator
from optidyno.compiler.ir import LANES, padded
from optidyno.compiler.refusal import Unsupported
from optidyno.de.backends.contract import Batches
from optidyno.de.backends.numba import batch_kernel as kernel
from optidyno.de.backends.numba.batch_kernel import GROUPS, MOST_GROUPS, NANOSECONDS, WIDTH
from optidyno.de.backends.numba.team import Team
from optidyno.de.backends.stepper import Stepper
from optidyno.de.job import Task
from optidyno.devices.cpu.memory import aligned_zeros

CALL_SECONDS = 0.05
WORTH_STARTING_HELPERS = 3e-3
"""Seconds of work, done or at hand, that they could have shared."""
_GROWTH = 32  # from one call's work to the next's
_OPERATIONS_PER_NANOSECOND = 16
_LOG_SIZE = 2**16


class Caller:
    """Holds the `calls` that kernels take, and times their use to set its `pace`.

    A group is as many points as the objective evaluates in the time of one.
    """

    def __init__(
        self, job: Task, evaluator: Evaluator, threads: int, has_own_data: bool = False
    ) -> None:
        self.team, self._job, self._evaluator = Team(threads), job, evaluator
        self.reals, nanoseconds = evaluator.reals.copy() if has_own_data else evaluator.reals, 1.0
        with suppress(Unsupported):
            nanoseconds += LANES * job.objective.program().lane_work / _OPERATIONS_PER_NANOSECOND
        nanoseconds = min(nanoseconds, 1e9)
        self.calls = kernel.Calls(
            evaluator.address,
            self.reals.ctypes.data,
            evaluator.ints.ctypes.data,
            aligned_zeros(threads * kernel.WORDS_PER_THREAD, np.int64).reshape(threads, -1),
            aligned_zeros(threads * 2 * LANES, job.dtype).reshape(threads, -1),
            np.array([LANES, nanoseconds, _GROWTH], np.int64),
        )
        self._scratches: list[NDArray[np.uint8]] = []
        self._add_scratch(evaluator.scratch())
        self._log, self._seconds_alone = np.empty(0), 0.0
        self.target = math.nan if job.target is None else job.target

    def close(self) -> None:
        self.team.close()

    def _add_scratch(self, scratch: NDArray[np.uint8]) -> None:
        self.calls.words[len(self._scratches), kernel.SCRATCH] = scratch.ctypes.data
        self._scratches.append(scratch)

    def call(self, function: Callable[..., Any], size: int, *args: Any) -> Any:
        """`function(calls, team, *args)`, whose batches have up to `size` points."""
        calls, team, pace = self.calls, self.team, self.calls.pace
        each = int(pace[NANOSECONDS])
        is_shared = team.would_share(-(-size // int(pace[WIDTH])), each)
        at_hand = 1e-9 * each * size / LANES
        is_due = self._seconds_alone + at_hand >= WORTH_STARTING_HELPERS
        if is_shared and is_due and not team.is_started:
            for _ in range(1, team.size):
                self._add_scratch(self._evaluator.scratch())
            team.start()
        calls.words[0, GROUPS], began, busy = 0, time.perf_counter(), time.thread_time()
        result = function(calls, team.address, *args)
        seconds, busy = max(time.perf_counter() - began, 1e-9), time.thread_time() - busy
        if groups := int(calls.words[0, GROUPS]):
            most = max(int(pace[MOST_GROUPS]), _GROWTH * groups)
            pace[MOST_GROUPS] = max(min(CALL_SECONDS * groups / seconds, most), 1)
            # With helpers, the time includes waiting for them, so it is only an upper bound.
            found = max(int(1e9 * busy / groups), 1)
            pace[NANOSECONDS] = min(found, each) if is_shared and team.is_started else found
            self._seconds_alone += seconds * is_shared
        self._evaluator.raise_error()
        return result

    def costs(self, points: NDArray[Any]) -> NDArray[Any]:
        count, dim = points.shape
        rows, costs = np.zeros((count, padded(dim)), self._job.dtype), np.empty(count)
        rows[:, :dim] = points
        self._drive((0, 0), rows, costs, count, 1, count)
        return costs.astype(self._job.dtype)

    def drive(self, stepper: Stepper, batches: int, evaluations: int) -> Batches:
        assert stepper.closure
        closure = stepper.closure.address, stepper.closure.state
        done, stepper.count = self._drive(
            closure, stepper.points, stepper.costs, stepper.count, batches, evaluations
        )
        return done

    def _drive(
        self,
        closure: tuple[int, int],
        points: NDArray[Any],
        costs: NDArray[np.float64],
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
            count,
            batches,
            self.target,
            log,
            best,
        )
        return Batches(batches, log[:spent], cost, best), count
