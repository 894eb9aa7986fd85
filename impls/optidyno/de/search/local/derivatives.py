"""The compiler's derivatives of an objective, for the precise local searches.

They are those of the branch that is taken, so they miss what steps, tables and bisections add up
to. A search therefore begins with differences, and changes over only where the two agree.
"""

from __future__ import annotations

import math
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from optidyno.compiler.ir import LANES, padded
from optidyno.compiler.passes import splitting
from optidyno.compiler.refusal import Unsupported
from optidyno.core.run.clock import Clock
from optidyno.de.job import Task
from optidyno.de.search.local.differences import Differences, Floats, free_axes
from optidyno.devices.cpu.memory import aligned_zeros
from optidyno.devices.cpu.threads import usable_threads

if TYPE_CHECKING:
    from optidyno.compiler.codegen.cpu.evaluator import Evaluator

STEPS_BY_DIFFERENCES = 20
"""A search that ends sooner would not repay the compiling."""
_SHARE_OF_SLOPE, _SHARE_OF_BEND, _ROUNDINGS = 1e-3, 1e-2, 16
_MOST_WORK_BESIDE_GPU = 2e6  # in a gradient; the GPU's differences would be quicker
_SHORT, _WORK_TO_COMPILE, _WORK_OF_SEARCH = 250, 1.6e7, 5000  # statements; for each; for each point
_OPERATIONS_PER_NANOSECOND = 8  # of the objective's, each with its derivative
_WORDS_PER_THREAD, _SCRATCH = 2 * LANES, LANES  # as in backends/numba/batch_kernel.py


class Derivatives:
    """They run on the CPU whatever the backend, and are compiled when first asked for."""

    def __init__(self, job: Task, clock: Clock, is_on_gpu: bool) -> None:
        self._job, self._clock, self._is_on_gpu = job, clock, is_on_gpu
        # Under constraints, a local search takes the objective's own costs.
        self._objective = job.problem.plain if job.problem.constraints else job.objective
        self._axes = free_axes(job)

    def is_due(self, evaluations: int) -> bool:
        """A long program waits until the run has taken about as long as compiling it would."""
        try:
            program = self._objective.program()
        except Unsupported:
            return False
        length, work = sum(1 for _ in program.values()), program.lane_work + _WORK_OF_SEARCH
        return length <= _SHORT or evaluations * work >= length * _WORK_TO_COMPILE

    @cached_property
    def evaluator(self) -> Evaluator | None:
        """None if there are none, or if differences would use the hardware better."""
        try:
            with self._clock.timing("compile"):
                program = self._objective.program()
                is_costly = program.lane_work * len(self._axes) > _MOST_WORK_BESIDE_GPU
                if splitting.pays_on_cpu(program) or (self._is_on_gpu and is_costly):
                    return None
                return self._objective.derivative_for_cpu()
        except Unsupported:
            return None

    @cached_property
    def rows(self) -> NDArray[Any]:
        """For each free axis, room for a point, and then the axis's direction."""
        rows = np.zeros((len(self._axes), padded(2 * self._job.dim)), self._job.dtype)
        rows[np.arange(len(rows)), self._job.dim + self._axes] = 1
        return rows

    def at(self, point: NDArray[Any]) -> Floats:
        """Along each free axis. One that is NaN is given as infinite."""
        assert self.evaluator
        self.rows[:, : len(point)] = point
        found = self.evaluator.costs(self.rows[:, : 2 * len(point)])
        return np.asarray(np.fmin(found, np.inf), np.float64)

    @cached_property
    def for_kernel(self) -> dict[str, Any]:
        """Fields of a `Bfgs`'s state, with which a team's threads call the evaluator."""
        evaluator, threads = self.evaluator, self._job.threads or usable_threads()
        assert evaluator
        self._scratches = [evaluator.scratch() for _ in range(threads)]
        words = aligned_zeros(threads * _WORDS_PER_THREAD, np.int64).reshape(threads, -1)
        words[:, _SCRATCH] = [each.ctypes.data for each in self._scratches]
        nanoseconds = LANES * self._objective.program().lane_work / _OPERATIONS_PER_NANOSECOND
        return {
            "derivative": (
                evaluator.address,
                evaluator.reals.ctypes.data,
                evaluator.ints.ctypes.data,
            ),
            "rows": self.rows,
            "words": words,
            "lanes": aligned_zeros(threads * 2 * LANES, self._job.dtype).reshape(threads, -1),
            "pace": np.array([LANES, math.ceil(min(nanoseconds, 1e9))], np.int64),
        }


def match_differences(
    differences: Differences, exact: Floats, point: Any, cost: float, sides: Floats, found: Floats
) -> bool:
    """Given the central probes of the point. A difference's error is a small part of the bend."""
    (gradient,), (curvature,) = differences.slopes(point[None], np.array([cost]), sides, found)
    width = (sides[0, 1] - sides[0, 0]) / differences.radius
    is_one_sided = (sides[0] == differences.free(point[None])).any(
        axis=0
    )  # so its error is unknown
    tolerance = _SHARE_OF_SLOPE * np.abs(gradient) + _SHARE_OF_BEND * np.abs(curvature) * width
    tolerance += _ROUNDINGS * differences.epsilon * abs(cost) / width
    is_close = np.abs(exact * differences.radius - gradient) <= tolerance
    is_close |= is_one_sided & (exact * gradient > 0)
    return bool(np.isfinite(exact).all() and (is_close | (width == 0)).all())
