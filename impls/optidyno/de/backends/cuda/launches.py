"""Cuts the work on many problems into short launches, so that Ctrl-C and a display are served.

Each problem has a block. The problems advance together, some of them in each launch.
"""

import math
from collections.abc import Callable
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.de.backends.contract import MustStop
from optidyno.de.backends.cuda.forecast import seconds_by_blocks
from optidyno.de.job import Task
from optidyno.devices.cuda.driver import Device

Launch = Callable[[slice, int, int], tuple[int, NDArray[Any]]]
"""Takes some problems, the generations that they have run, and how many more to run. It waits,
and gives the generations that they ran in all, and each one's members: none once it has ended."""

_SECONDS = 0.1
_SLACK = 1.5  # a launch may be so much longer, if that spares another
_DOUBT = 30  # how much slower than its estimate the first launch may prove
_FIRST_GENERATIONS = 4
_ENOUGH_PROBLEMS = 16_384  # to keep any GPU busy


class Launches:
    """Sizes the first launch by the objective's work, and each other by the time of the last."""

    def __init__(self, job: Task, work: float, device: Device) -> None:
        self._job, self._work, self._device = job, work, device
        self._measured: tuple[float, int] | None = None
        """The seconds of one generation, and the members that it had or had room for."""
        self._aim = _SECONDS

    @property
    def has_measured(self) -> bool:
        return self._measured is not None

    def run(
        self, sizes: NDArray[Any], generations: int, launch: Launch, must_stop: MustStop
    ) -> bool:
        """Whether problems of these sizes, and of about so many generations, were all finished."""
        sizes, done = sizes.copy(), 0
        while len(waiting := np.flatnonzero(sizes)):
            size = int(sizes.max())
            count = self._generations(len(waiting), size, max(generations - done, 1))
            while len(waiting):
                problems = self._problems(len(waiting), size, count)
                span, began = slice(int(waiting[0]), int(waiting[problems - 1]) + 1), perf_counter()
                ran, sizes[span] = launch(span, done, count)
                self._record((perf_counter() - began) * problems / max(ran, 1), problems, size)
                waiting = waiting[problems:]
                if must_stop():
                    return False
            done += count
        return True

    def _generations(self, problems: int, size: int, left: int) -> int:
        fitting = _SECONDS / self._seconds(min(problems, _ENOUGH_PROBLEMS), size)
        count = left if left <= _SLACK * fitting else max(int(fitting), 1)
        return count if self.has_measured else min(count, _FIRST_GENERATIONS)

    def _problems(self, waiting: int, size: int, generations: int) -> int:
        shares = generations * self._seconds(waiting, size) / self._aim
        if shares <= _SLACK:
            return waiting
        return min(max(math.ceil(waiting / shares), self._device.multiprocessors), waiting)

    def _seconds(self, problems: int, size: int) -> float:
        """Of a generation. Fewer members may be no quicker, and more are slower in proportion."""
        if self._measured is None:
            return _DOUBT * seconds_by_blocks(self._job, self._work, problems, self._device)
        seconds, members = self._measured
        return max(seconds, 1e-9) * max(problems * size / members, 1)

    def _record(self, seconds: float, problems: int, size: int) -> None:
        self._measured = seconds, max(problems, self._device.multiprocessors) * size
        if problems <= self._device.multiprocessors:
            # No launch can be shorter, and one with more blocks is hardly longer until they queue.
            self._aim = max(_SECONDS, _SLACK * seconds)
