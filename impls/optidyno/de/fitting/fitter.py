"""Fits pieces on one backend, has Python check a sample, and hands Python what it must take."""

import math
from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from optidyno.core.run.clock import Clock
from optidyno.de.fitting import audit
from optidyno.de.fitting import job as layout
from optidyno.de.fitting.backends import selection
from optidyno.de.fitting.backends.contract import Solver
from optidyno.de.fitting.backends.host import WARMUP, HostSolver
from optidyno.de.fitting.job import Job, Piece
from optidyno.de.fitting.refinement import refine

HANDED_OVER = "Python took the fits that came to a point which compiled code cannot evaluate."

# The search's time for an evaluation in plain Python: its own, and for each entry of its matrix.
_STEP_SECONDS, _ENTRY_SECONDS, _USUAL_EVALUATIONS = 1e-4, 1e-5, 100


class Fitter:
    def __init__(
        self, job: Job, backend: str, device: str | None, stack: ExitStack, clock: Clock
    ) -> None:
        self._job, self._clock = job, clock
        self.backend, self.solver, self.notes = selection.start(job, backend, device, stack)
        self._are_derivatives_trusted = self.solver.is_smooth
        each = _USUAL_EVALUATIONS * (_STEP_SECONDS + _ENTRY_SECONDS * job.dim**2)
        may_wait = self.backend == "numpy" or (backend, self.backend) == ("auto", "numba")
        self.warm_up(self.solver, each * job.observations.count if may_wait else math.inf)

    def warm_up(self, solver: Solver, ahead: float = 0.0) -> None:
        """Opens the search's kernel if that is due. `ahead` forecasts the seconds to gain."""
        if isinstance(solver, HostSolver) and not WARMUP.is_open and WARMUP.is_due(ahead):
            with self._clock.timing("compile"):
                solver.searches[0].open_kernel()

    @cached_property
    def _python(self) -> Solver:
        self.notes.append(HANDED_OVER)
        return selection.in_python(self._job)

    def solve(
        self, piece: Piece, answers: NDArray[np.float64], must_stop: Callable[[], bool]
    ) -> None:
        """As `Solver.solve`. Raises `Disagreement`."""
        self._solve_on(self.solver, piece, answers, must_stop)
        faulted = np.flatnonzero(answers[:, layout.ENDING] == layout.NEEDS_PYTHON)
        answers[faulted, layout.ENDING] = layout.UNFINISHED
        self.check(piece, answers)
        for n in faulted.tolist():
            if not must_stop():
                self._solve_on(self._python, piece.only(n, n + 1), answers[n : n + 1], must_stop)
        refine(self._job, piece, answers)

    def _solve_on(
        self,
        solver: Solver,
        piece: Piece,
        answers: NDArray[np.float64],
        must_stop: Callable[[], bool],
    ) -> None:
        def between_calls() -> bool:
            if not (is_stopped := must_stop()):
                self.warm_up(solver)
            return is_stopped

        solver.solve(piece, answers, between_calls)

    def check(self, piece: Piece, answers: NDArray[np.float64]) -> None:
        """Raises `Disagreement`."""
        if self.backend != "numpy":
            audit.check_values(self._job, piece, answers)
        if not self._are_derivatives_trusted:
            audit.check_derivatives(self._job, piece, answers)
            self._are_derivatives_trusted = bool(answers[:, layout.IS_MINIMUM].any())
