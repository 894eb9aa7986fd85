"""Fits pieces on one backend, has Python check a sample, and hands Python what it must take."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from optidyno.de.fitting import audit
from optidyno.de.fitting import job as layout
from optidyno.de.fitting.backends import selection
from optidyno.de.fitting.backends.contract import Solver
from optidyno.de.fitting.job import Job, Piece
from optidyno.de.fitting.refinement import refine

HANDED_OVER = "Python took the fits that came to a point which compiled code cannot evaluate."


class Fitter:
    def __init__(self, job: Job, backend: str, device: str | None, stack: ExitStack) -> None:
        self._job = job
        self.backend, self.solver, self.notes = selection.start(job, backend, device, stack)
        self._are_derivatives_trusted = self.solver.is_smooth

    @cached_property
    def _python(self) -> Solver:
        self.notes.append(HANDED_OVER)
        return selection.in_python(self._job)

    def solve(
        self, piece: Piece, answers: NDArray[np.float64], must_stop: Callable[[], bool]
    ) -> None:
        """As `Solver.solve`. Raises `Disagreement`."""
        self.solver.solve(piece, answers, must_stop)
        faulted = np.flatnonzero(answers[:, layout.ENDING] == layout.NEEDS_PYTHON)
        answers[faulted, layout.ENDING] = layout.UNFINISHED
        self.check(piece, answers)
        for n in faulted.tolist():
            if not must_stop():
                self._python.solve(piece.only(n, n + 1), answers[n : n + 1], must_stop)
        refine(self._job, piece, answers)

    def check(self, piece: Piece, answers: NDArray[np.float64]) -> None:
        """Raises `Disagreement`."""
        if self.backend != "numpy":
            audit.check_values(self._job, piece, answers)
        if not self._are_derivatives_trusted:
            audit.check_derivatives(self._job, piece, answers)
            self._are_derivatives_trusted = bool(answers[:, layout.IS_MINIMUM].any())
