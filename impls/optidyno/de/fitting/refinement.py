"""A second opinion, from the Jacobian itself, on parameters that JᵀJ could not tell apart.

Squaring loses half the digits, which a line against Unix time or a cubic in years cannot spare.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.de.fitting import job as layout
from optidyno.de.fitting.backends.python import Fitted
from optidyno.de.fitting.job import Job, Piece

MOST_FITS = 1000
"""In a call. Each takes a millisecond or more."""

_LEAST_SINGULAR, _LEAST_SHARE, _STEPS = 3e-10, 1e-4, 8


def refine(job: Job, piece: Piece, answers: NDArray[np.float64]) -> None:
    """Replaces each answer for which the singular values determine more parameters."""
    if job.observations.count <= MOST_FITS:
        unknown = np.isinf(layout.variances_of(answers, job.dim)).sum(1)
        for n in np.flatnonzero((unknown > 1) & (answers[:, layout.FREEDOM] > 0)).tolist():
            found = _refined(job, piece.only(n, n + 1), answers[n].copy())
            if np.isinf(layout.variances_of(found, job.dim)).sum() < unknown[n]:
                answers[n] = found


@np.errstate(all="ignore")
def _refined(job: Job, fit: Piece, answer: NDArray[np.float64]) -> NDArray[np.float64]:
    fitted, (lower, upper, _), point = (
        Fitted(job, fit),
        fit.boxes[0],
        layout.point_of(answer, job.dim),
    )
    is_inside = (lower < point) & (point < upper)
    for _ in range(_STEPS):  # of Gauss and Newton
        slopes, score, curvature, sums = fitted.linearised(point)
        weighted = slopes.T * np.sqrt(curvature)[:, None] * (lower < upper)
        if not np.isfinite(weighted).all():
            return answer
        inverse, _ = _inverse_factor(weighted * is_inside)
        trial = (point - inverse @ (inverse.T @ (slopes @ score))).clip(lower, upper)
        if not fitted.summary(trial)[layout.COST] < sums[layout.COST] - sums[layout.ROUNDING]:
            break
        point = trial
    else:
        return answer
    freedom, (inverse, is_hidden) = answer[layout.FREEDOM], _inverse_factor(weighted)
    covariance = (
        inverse @ inverse.T * sums[layout.VARIANCE] / (1 if job.loss.is_absolute else freedom)
    )
    width = np.where(job.is_log, point * np.log(upper / lower), upper - lower)
    is_on_bound, variances = (point == lower) | (point == upper), covariance.diagonal().copy()
    is_known = (lower == upper) | ~(is_on_bound | is_hidden | (variances >= width**2))
    covariance[~np.outer(is_known, is_known)] = np.nan
    np.fill_diagonal(
        covariance, np.where(is_known, variances, np.where(is_on_bound, np.nan, np.inf))
    )
    answer[layout.FIRST_PARAMETER :] = *point, *covariance[np.tri(job.dim, dtype=bool)]
    answer[[layout.VALUE, layout.REDUCED_CHI_SQUARE]] = (
        sums[layout.COST],
        sums[layout.CHI_SQUARE] / freedom,
    )
    return answer


def _inverse_factor(jacobian: NDArray[np.float64]) -> tuple[Any, Any]:
    """F, where F Fᵀ inverts JᵀJ in the directions that J sees; and the parameters in the others."""
    sizes = np.linalg.norm(jacobian, axis=0)
    scales = np.where(sizes > 0, 1 / sizes, 0)
    _, singular, directions = np.linalg.svd(jacobian * scales, full_matrices=False)
    is_seen = singular > _LEAST_SINGULAR
    factor = scales[:, None] * directions[is_seen].T / singular[is_seen]
    return factor, np.linalg.norm(directions[~is_seen], axis=0) > _LEAST_SHARE
