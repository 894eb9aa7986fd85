"""A checked call of `de.fit`, and the layout of what its backends compute."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.de.fitting.inputs.model import Model
from optidyno.de.fitting.inputs.observations import Observations
from optidyno.de.fitting.losses import Loss

# An evaluation gives these sums, then half the cost's gradient, then JᵀWJ's lower triangle by rows.
COST = 0
POINTS = 1
ROUNDING = 2
"""How far rounding may move the cost. It is not finite if the data cannot be fitted."""
CORRELATION = 3
"""The sum of the squares of the residuals' autocorrelations, at lags 1 and 2."""
UNEXPLAINED = 4
"""The share of the data's variance that is left in the residuals."""
CHI_SQUARE = 5
VARIANCE = 6
"""The covariance is this times the inverse of JᵀWJ, and unless it is absolute, over the freedom."""
FIRST_GRADIENT = 7

FAULTED, PAUSED = -1.0, -2.0
"""Costs that say that Python must take the fit, and that nothing was evaluated."""

# A fit's answer has these, then its parameters, then their covariance's lower triangle by rows.
VALUE, REDUCED_CHI_SQUARE, FREEDOM, EVALUATIONS, ENDING, IS_MINIMUM, FIRST_PARAMETER = range(7)

# `IS_MINIMUM` is this where the residuals also give no reason to doubt that it is the lowest.
PLAUSIBLE = 2

# How a fit ended.
UNFINISHED, CONVERGED, ON_TARGET, SPENT, STALLED, NOT_FINITE, BAD_DATA, NEEDS_PYTHON = range(8)


def triangle(size: Any) -> Any:
    return size * (size + 1) // 2


def count_sums(dim: int) -> int:
    return FIRST_GRADIENT + dim + int(triangle(dim))


def answer_size(dim: int) -> int:
    return FIRST_PARAMETER + dim + int(triangle(dim))


def new_answers(count: int, dim: int) -> NDArray[np.float64]:
    """A row for each fit. They are stored by columns, since the host reads one at a time."""
    return np.empty((count, answer_size(dim)), order="F")


def point_of(answer: NDArray[np.float64], dim: int) -> NDArray[np.float64]:
    """The free parameters, of one answer or of several."""
    return answer[..., FIRST_PARAMETER : FIRST_PARAMETER + dim]


def variances_of(answer: NDArray[np.float64], dim: int) -> NDArray[np.float64]:
    return answer[..., FIRST_PARAMETER + dim + triangle(np.arange(dim) + 1) - 1]


def clear(answers: NDArray[np.float64]) -> None:
    """Makes them those of fits that were never started."""
    answers[:] = math.nan
    answers[..., [VALUE, EVALUATIONS, ENDING, IS_MINIMUM]] = math.inf, 0, UNFINISHED, False


SETTINGS = np.dtype(
    [
        ("key", "u8"),
        ("most_evaluations", "f8"),
        ("target", "f8"),
        ("effort", "f8"),
        ("is_absolute", "i8"),
    ]
)
"""Matches Settings in fit.cu. With an effort of 0, there is one local search."""


@dataclass(frozen=True)
class Job:
    model: Model
    observations: Observations
    loss: Loss
    boxes: NDArray[np.float64]
    """As `Parameters.rows`."""
    widest: NDArray[np.float64]
    """A box that holds them all."""
    is_log: NDArray[np.bool_]
    effort: float
    slow_effort: float
    """For a model that runs in Python."""
    key: int
    most_evaluations: float
    target: float | None
    threads: int | None

    @property
    def dim(self) -> int:
        """The number of free parameters."""
        return len(self.is_log)

    def piece(self, first: int, end: int) -> "Piece":
        boxes = self.boxes if len(self.boxes) == 1 else self.boxes[first:end]
        seen = self.observations
        stored = seen.piece(first, end) if seen.table is None else seen.table[first:end]
        return Piece(first, stored, boxes)

    def without_data(self) -> "Job":
        """For a worker, which is sent pieces."""
        seen = self.observations
        seen = replace(seen, y=None, sigma=None if seen.sigma is None else ())
        return replace(self, observations=seen, boxes=self.widest[None], threads=self.threads or 1)

    def settings(self) -> NDArray[Any]:
        target = -math.inf if self.target is None else self.target
        fields = self.key % 2**64, self.most_evaluations, target, self.effort
        return np.array([(*fields, self.loss.is_absolute)], SETTINGS)


@dataclass(frozen=True)
class Piece:
    """Some neighbouring fits, with their data."""

    first: int
    stored: NDArray[Any]
    """The rows, of any real type and any strides, so that each thread can convert its own."""
    boxes: NDArray[np.float64]

    @cached_property
    def rows(self) -> NDArray[np.float64]:
        """As `Observations.piece` gives them."""
        return np.ascontiguousarray(self.stored, float)

    def only(self, first: int, end: int) -> "Piece":
        boxes = self.boxes if len(self.boxes) == 1 else self.boxes[first:end]
        return Piece(self.first + first, self.stored[first:end], boxes)
