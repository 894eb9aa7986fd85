"""Checks compiled code against the user's own function. These calls are not evaluations."""

import time
import warnings
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from optidyno.compiler.agreement import Disagreement
from optidyno.compiler.codegen.gpu.cuda import NeedsCpu
from optidyno.core.run.loop import Loop
from optidyno.de.job import Task

Outcome = TypeVar("Outcome")

_FIRST_SECONDS, _USUAL_SECONDS, _SHARE = 0.2, 1.0, 0.02
_MOST_ANCHORS = 8
_SAMPLE = 16


class Audit:
    """Of one search. Each check may raise `Disagreement`."""

    def __init__(self, job: Task) -> None:
        self._job, self._due_at = job, time.perf_counter() + _FIRST_SECONDS
        self._inherited: float | None = None
        self._anchors: list[tuple[float, NDArray[Any]]] = []
        self._last: tuple[bytes, float, tuple[NDArray[Any], float]] | None = None

    def inherit(self, cost: float) -> None:
        """A checkpoint's best cost. It is no fault of this run's code if Python has another."""
        self._inherited = cost

    def note(self, point: NDArray[Any], cost: float) -> None:
        """Keeps earlier best points, from the latest back, each about ten times further behind."""
        kept, gap = [(cost, point)], 0.0
        if self._job.problem.is_feasible(cost):
            for each in self._anchors:
                if each[0] - cost > 10 * gap or len(kept) < 2:
                    kept.append(each)
                    gap = each[0] - cost
            self._anchors = kept

    def check_if_due(self, point: NDArray[Any], cost: float) -> None:
        if (began := time.perf_counter()) >= self._due_at:
            self.settle(point, cost)
            self._last = None  # the objective's data may change while the best point does not
            now = time.perf_counter()
            self._due_at = now + max(_USUAL_SECONDS, (now - began) / _SHARE)

    def settle(self, point: NDArray[Any], cost: float) -> tuple[NDArray[Any], float]:
        """The point, or one within rounding of it, with its cost in Python."""
        if not self._job.objective.is_compiled:
            return point, cost
        if self._last is None or self._last[:2] != (point.tobytes(), cost):
            anchors = [each for _, each in self._anchors[1:]]
            anchors = anchors[:: -(-len(anchors) // _MOST_ANCHORS) or 1]
            try:
                near, found = self._job.objective.comparison().settle(point, cost, anchors)
            except Disagreement as trouble:
                if cost != self._inherited:
                    raise _in_users_units(trouble, self._job) from None
                near, found = point, trouble.python
                advice = "the objective has changed, or the file is wrong, so start a new one"
                message = (
                    f"The checkpoint's best value is {cost}, but Python gives {found}; {advice}."
                )
                warnings.warn(message, RuntimeWarning, stacklevel=1)
            self._last = point.tobytes(), cost, (self._job.problem.rounded(near), found)
        return self._last[2]


def _in_users_units(trouble: Disagreement, job: Task) -> Disagreement:
    """Its message is. Its `point` stays the search's, for the next attempt."""
    problem = job.problem
    point = problem.variables.to_user(problem.rounded(trouble.point))
    shown = Disagreement(point, trouble.compiled, trouble.python)
    shown.point = trouble.point
    return shown


def check_sample(job: Task, points: NDArray[Any], costs: NDArray[Any], rows: Any) -> None:
    """Of many problems: some spread over these rows, and those with the least and greatest cost."""
    if not job.objective.is_compiled or not len(rows):
        return
    spread = rows[np.linspace(0, len(rows) - 1, min(len(rows), _SAMPLE)).astype(int)]
    for row in {*spread, rows[costs[rows].argmin()], rows[costs[rows].argmax()]}:
        objective = job.of_problem(job.problems[row]).objective
        objective.comparison().settle(points[row], costs[row])


def warn(trouble: Disagreement) -> str:
    """Gives the note for the result."""
    note = f"The run began again in Python: {trouble}."
    warnings.warn(note, RuntimeWarning, stacklevel=1)
    return note


def with_remedy(
    attempt: Callable[[dict[str, Any], Exception | None], Outcome], job: Task, loop: Loop
) -> Outcome:
    """Where compiled code goes wrong under `auto`, it makes a second attempt on a safer backend.

    `attempt` takes arguments of `selection.start`, and what ended the attempt before.
    """
    try:
        return attempt({"name": loop.controls.backend}, None)
    except (Disagreement, NeedsCpu) as trouble:
        if job.is_named or (job.device or "cpu") != "cpu":
            raise
        loop.rewind()
        if isinstance(trouble, Disagreement):
            loop.notes.append(warn(trouble))
            return attempt({"name": "numpy"}, trouble)
        loop.notes.append(f"The run began again on the CPU: {trouble}.")
        return attempt({"name": "auto", "is_gpu_ruled_out": True}, trouble)
