"""Descents on the CPU: sets up the kernel for each of the engine's workers."""

import math
from contextlib import closing
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.core.run.clock import Clock
from optidyno.de.backends.contract import MustStop
from optidyno.de.backends.numba.adaptive import NumbaEngine, Work
from optidyno.de.backends.numba.batches import Caller
from optidyno.de.job import Problems
from optidyno.de.search.local.batched import cpu_kernel as kernel
from optidyno.de.search.local.batched.plain import DESCENT, SAMPLES, Descender, Descents
from optidyno.de.search.local.bfgs import Bfgs
from optidyno.de.search.local.differences import Differences


class CpuDescender(Descender):
    def __init__(self, engine: NumbaEngine, clock: Clock) -> None:
        self._engine, self._job, self._clock = engine, engine.job, clock
        job = engine.job
        self._shared_box = np.array([[job.objective.lower, job.objective.upper]])
        # This compiles the kernels, or loads them from the cache.
        with closing(Caller(job, engine.objective.evaluator, 1)) as caller:
            nothing = np.zeros((0, 0), DESCENT), np.zeros((0, 0, 0), job.dtype)
            self._work(caller, np.zeros((0, 0), job.dtype), *nothing, None)(slice(0))

    def finish(
        self, descents: Descents, points: NDArray[Any], problems: Problems, must_stop: MustStop
    ) -> None:
        boxes = problems.boxes()

        def begin(caller: Caller, rows: NDArray[Any]) -> Work:
            return self._work(caller, rows, descents, points, boxes)

        self._engine.share(len(descents), problems, begin, must_stop)

    def _work(
        self, caller: Caller, rows: Any, descents: Descents, points: NDArray[Any], boxes: Any
    ) -> Work:
        job, search = self._job, Bfgs(Differences(self._job), 1, True, math.inf)
        search.state = state = search.state._replace(starts=search.points[:1].copy())
        search.compile(self._clock)
        own: dict[str, Any] = {
            "samples": np.zeros((SAMPLES, search.points.shape[1]), job.dtype),
            "sample_costs": np.zeros(SAMPLES),
            "target": math.nan if job.target is None else job.target,
            "epsilon": state.epsilon,
            "ceiling": job.problem.ceiling,
        }
        own |= {
            name: getattr(state, name) for name in kernel.Worker._fields if name in state._fields
        }

        def work(part: slice) -> int:
            assert search.closure
            worker = kernel.Worker((search.closure.address, search.closure.state), **own)
            own_boxes = self._shared_box if boxes is None else boxes[part]
            arrays = descents[part], points[part], rows[part], own_boxes, caller.reals
            return int(caller.call(kernel.descend, len(search.points), worker, *arrays))

        return work
