"""What a search keeps between evaluations: a record, and a table with a column for each parameter.

A parameter on a log scale is held as its logarithm. `backends/cuda/state.cuh` matches this.
"""

from typing import Any

import numpy as np

SCREENING, STARTING, DESCENDING = range(3)
"""What the evaluation under way is for: a candidate start, a descent's first point, or a step."""

MEMBERS = 6
"""So many of the best ends of descents are kept, to breed from."""

STATE = np.dtype(
    [
        ("fit", "i8"),  # its place in the piece, or -1
        ("key", "u8"),
        ("draws", "i8"),
        ("evaluations", "i8"),
        ("free", "i8"),  # parameters
        ("nonlinear", "i8"),  # of those
        ("phase", "i8"),
        # The present point's sums.
        ("cost", "f8"),
        ("freedom", "f8"),
        ("rounding", "f8"),
        ("correlation", "f8"),
        ("unexplained", "f8"),
        ("chi_square", "f8"),
        ("variance", "f8"),
        # The descent.
        ("steps", "i8"),
        ("damping", "f8"),
        ("growth", "f8"),  # of the damping, at the latest rejection
        ("predicted", "f8"),  # the trial's fall in cost
        ("gain", "f8"),  # the latest real one
        ("is_corrected", "?"),  # the trial's linear parameters have been solved for
        # The next start.
        ("is_bred", "?"),
        ("unscreened", "i8"),
        ("candidate", "f8"),  # the least cost among those screened
        ("wraps", "i8"),  # the best point's parameters that have been tried at their other bound
        # The search.
        ("best", "f8"),
        ("is_minimum", "?"),
        ("is_sound", "?"),  # every parameter is determined
        ("is_plausible", "?"),  # and the residuals are small, and look like noise
        ("sharpness", "f8"),  # its curvature, in units of the box
        ("room", "f8"),  # for a better minimum, from 0 to 1
        ("descents", "i8"),
        ("hits", "i8"),  # fresh starts that led to the best
        ("misses", "i8"),
        ("improved_at", "i8"),
        ("members", "i8"),
        ("member_costs", "f8", (MEMBERS,)),
    ],
    align=True,
)

# The table's rows.
LOWER, UPPER, GUESS, IS_LOG, IS_LINEAR = range(5)
TRIAL, SCALE, PUSHES, STEP, IS_FREE, PIVOTS, RIGHT = range(5, 12)
SPREAD, CANDIDATE, AS_DRAWN, IS_REDRAWN, BEST, IS_UNKNOWN, FIRST_MEMBER = range(12, 19)

POINT: Any = np.intp(FIRST_MEMBER + MEMBERS)  # for a plain int, Numba compiles a callee again
"""The first row of the cost's quadratic there. The trial's follows, then a matrix to work in."""
GRADIENT, CURVATURE = 1, 2
"""From a quadratic's first row. They are half the true ones, and the second is a lower triangle."""


def count_rows(dim: int) -> int:
    return int(POINT) + 2 * (CURVATURE + dim) + dim
