"""A second scale for variables whose bounds leave their magnitude open, such as (0, 1e6).

Uniform draws from such a range are all of its largest decade or two. So some searches draw the
eighth root of the variable instead, which puts a tenth of the draws under 1e-8 of the bound. Unlike
a logarithm, that reaches zero, keeps the sign, and rounds alike everywhere.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.de.job import Task

DECADES = 100
"""The least ratio of bounds that span decades."""


def spans_decades(job: Task) -> NDArray[np.bool_]:
    """Which variables are of one sign, and reach zero or come near it."""
    lower, upper = job.objective.lower, job.objective.upper
    return np.asarray((np.abs(lower) < upper / DECADES) | (np.abs(upper) < -lower / DECADES))


def root(values: Any) -> NDArray[np.float64]:
    return np.asarray(np.copysign(np.sqrt(np.sqrt(np.sqrt(np.abs(values, dtype=float)))), values))


def power(roots: Any) -> NDArray[np.float64]:
    """The inverse of `root`."""
    squares = roots * roots
    fourths = squares * squares
    return np.asarray(fourths * squares * np.abs(roots) * roots)
