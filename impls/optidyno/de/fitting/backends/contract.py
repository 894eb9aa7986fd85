"""What a backend of `de.fit` supplies."""

import ctypes
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.compiler.ir import LANES, padded
from optidyno.de.fitting import job as layout
from optidyno.de.fitting.job import Job, Piece
from optidyno.devices.cpu.memory import aligned_zeros

SIGNATURE = ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * 6)
"""Of a compiled objective, as `Evaluator` describes it."""


class Sums:
    """A function that the CPU's kernel calls by address, from `points` to `sums`."""

    address: int

    def __init__(self, job: Job, is_linear: Any, lanes: int = 1) -> None:
        self.lanes, self.kinds = lanes, np.array([job.is_log, is_linear], bool)
        self.points = np.zeros((LANES, padded(job.dim)))
        self.sums = aligned_zeros(layout.count_sums(job.dim) * LANES, float).reshape(-1, LANES)
        self.data: NDArray[Any] = np.zeros((0, lanes))
        """The kernel copies each lane's row of the piece here. If it is empty, `load` has it."""
        self.tables: list[NDArray[Any]] = [np.zeros(1)] * 3
        """The function's last arguments."""

    def load(self, piece: Piece) -> None:
        """With one lane, it is told of each fit before its search."""

    def raise_error(self) -> None:
        """Whatever made it pause."""


class CalledBack(Sums, ABC):
    """One point at a time, through Python."""

    def __init__(self, job: Job, is_linear: Any) -> None:
        super().__init__(job, is_linear)
        self._point, self._callback = self.points[0, : job.dim], SIGNATURE(self._call)
        self.address = ctypes.cast(self._callback, ctypes.c_void_p).value or 0
        self._error: BaseException | None = None

    @abstractmethod
    def at(self, point: NDArray[np.float64]) -> NDArray[np.float64]: ...

    def _call(self, *_: int) -> None:
        try:
            self.sums[layout.COST, 0] = layout.PAUSED
            self.sums[:, 0] = self.at(self._point.copy())
        except BaseException as error:  # it cannot pass through compiled code
            self._error = error

    def raise_error(self) -> None:
        error, self._error = self._error, None
        if error:
            raise error


class Solver(ABC):
    """Fits pieces."""

    is_smooth = True
    """Its derivatives need no check."""
    fewest = 1
    """The fits in a piece that keep it busy."""

    @abstractmethod
    def solve(
        self, piece: Piece, answers: NDArray[np.float64], must_stop: Callable[[], bool]
    ) -> None:
        """Fills in an answer for each fit. Any that a stop cuts short is `UNFINISHED`."""
