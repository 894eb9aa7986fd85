"""A search that goes batch by batch, written twice: in NumPy, and for Numba.

Both versions work on the same arrays and give the same numbers, bit for bit. So a run begins in
NumPy, with no wait for a compiler, and may change over between any two steps.
`Evaluations.run` in search/local/evaluations.py runs one; search/local/bfgs.py is an example.
"""

from __future__ import annotations

import importlib
import time
from abc import ABC, abstractmethod
from contextlib import nullcontext
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from optidyno.compiler.ir import padded
from optidyno.core.run.clock import Clock
from optidyno.de.job import Task
from optidyno.devices.cpu.warmup import Warmup

if TYPE_CHECKING:
    from optidyno.devices.cpu.closures import Closure

_LOAD_SECONDS, _BUILD_SECONDS = 0.35, 4.0


class Stepper(ABC):
    """A step reads the `costs` of the last batch, writes the next in `points`, and gives its size.

    A size of 0 hands control back to Python, for good or until it is run again. Between steps, all
    that there is to save is `state` and `count`.

    The compiled version is in the module that `kernel` names:

        def _step(state: State, team: int) -> int: ...
        step = closures.cached(_step, uses=(...))

    It gets a reference to the state, which has only the attributes. It may allocate nothing, and
    Numba cannot type `:=`. With `team`, it may share work among threads; see numba/team_kernel.py.
    To match it, NumPy must add in a fixed order: `np.cumsum`, or `sum` over any axis but the last.
    """

    kernel: ClassVar[str]
    state: Any
    """A NamedTuple of constants and of arrays, `points` and `costs` among them, which are changed
    only in place. Each combination of types is compiled separately."""

    def __init__(self, job: Task, most_points: int) -> None:
        self.points = np.zeros((most_points, padded(job.dim)), job.dtype)
        """A point is the first `dim` numbers of a row, and must be inside the box."""
        self.costs = np.zeros(most_points)
        """Ranks, as `Engine.costs` gives them: never NaN."""
        self.count = 0
        """How many points are waiting for their costs."""
        self.is_derived = np.zeros(1, bool)
        """The batch is of derivatives, which the step has put in `costs`. It has no points, but
        each derivative counts as an evaluation."""
        self.closure: Closure | None = None

    def __getstate__(self) -> dict[str, Any]:
        """A closure points to the arrays of the original, so a copy makes its own."""
        return vars(self) | {"closure": None}

    @abstractmethod
    def step(self) -> int:
        """The NumPy version."""

    def compile(self, clock: Clock) -> None:
        if self.closure is None:
            with nullcontext() if self._warmup.is_open else clock.timing("compile"):
                self.closure = importlib.import_module(self.kernel).step(self.state)
                self._warmup.note_open()

    def advance(self, clock: Clock) -> None:
        """One step. It is compiled once as long has been spent in NumPy as that takes."""
        if self.closure is None and self._warmup.is_due():
            self.compile(clock)
        if self.closure is not None:
            self.count = self.closure(0)
            return
        began = time.thread_time()
        with np.errstate(all="ignore"):
            self.count = self.step()
        self._warmup.lose(time.thread_time() - began)

    @property
    def _warmup(self) -> Warmup:
        return _warmup_of(self.kernel, self.points.dtype.char)


@cache
def _warmup_of(kernel: str, dtype: str) -> Warmup:
    source = kernel.removeprefix("optidyno.").replace(".", "/") + ".py"
    return Warmup(source, load=_LOAD_SECONDS, build=_BUILD_SECONDS, variant=dtype)
