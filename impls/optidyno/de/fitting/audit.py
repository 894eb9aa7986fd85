"""Compares the answers of compiled code with the model in Python."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from optidyno.core.errors import ObjectiveError
from optidyno.de.fitting import job as layout
from optidyno.de.fitting.backends.python import Fitted
from optidyno.de.fitting.backends.selection import in_python
from optidyno.de.fitting.inputs.model import probes
from optidyno.de.fitting.job import Job, Piece

_VALUES, _DERIVATIVES, _EVALUATIONS = 1, 5, 4
_LOWER, _VARIANCES = 1e-3, 0.2


class Disagreement(ObjectiveError):
    """The message completes "the compiled model ..."."""


def has_value(job: Job, fit: Piece, answer: NDArray[np.float64]) -> bool:
    """Whether Python finds the answer's value at its solution, to within rounding."""
    found = Fitted(job, fit).summary(layout.point_of(answer, job.dim))
    margin = 1e-6 * answer[layout.VALUE] + 1e6 * found[layout.ROUNDING]
    return bool(abs(found[layout.COST] - answer[layout.VALUE]) <= margin)


def sample(is_eligible: NDArray[np.bool_], count: int) -> list[int]:
    """Places that are spread evenly."""
    places = range(len(is_eligible)) if is_eligible.all() else np.flatnonzero(is_eligible)
    return [
        int(places[(n + 1) * len(places) // (count + 1)]) for n in range(min(count, len(places)))
    ]


def check_values(job: Job, piece: Piece, answers: NDArray[np.float64]) -> None:
    """Raises `Disagreement`."""
    for n in set(sample(answers[:, layout.VALUE] < math.inf, _VALUES)):
        if not has_value(job, piece.only(n, n + 1), answers[n]):
            raise Disagreement("did not give Python's values")
    if (answers[:, layout.ENDING] == layout.NOT_FINITE).all():
        first = Fitted(job, piece).sums(next(probes(piece.boxes[0])))
        if job.effort and np.isfinite(first[[layout.COST, -1]]).all():
            raise Disagreement("was not finite where Python's is")


def check_derivatives(job: Job, piece: Piece, answers: NDArray[np.float64]) -> None:
    """In most of a sample, differences must give the same errors, and find no way down."""
    job = replace(job, slow_effort=0, most_evaluations=_EVALUATIONS, target=None)
    solver, found, wrong = in_python(job), np.empty((1, answers.shape[1])), 0
    for n in (chosen := set(sample(answers[:, layout.IS_MINIMUM] > 0, _DERIVATIVES))):
        fit, answer = piece.only(n, n + 1), answers[n]
        box = np.array([*fit.boxes[0, :2], layout.point_of(answer, job.dim)])
        solver.solve(replace(fit, boxes=box[None]), found, lambda: False)
        if answer[layout.VALUE] > 1e6 * Fitted(job, fit).summary(box[2])[layout.ROUNDING]:
            is_lower = found[0, layout.VALUE] < (1 - _LOWER) * answer[layout.VALUE]
            theirs, ours = (layout.variances_of(each, job.dim) for each in (found[0], answer))
            is_close = np.isclose(theirs, ours, _VARIANCES, 0, True).all()
            wrong += is_lower or (found[0, layout.IS_MINIMUM] > 0 and not is_close)
    if 2 * wrong > len(chosen):
        raise Disagreement("has derivatives that finite differences do not bear out")
