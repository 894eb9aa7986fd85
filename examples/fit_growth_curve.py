"""Fits a logistic curve with an objective written as a plain loop.

Name a backend to force it: python examples/fit_growth_curve.py cupy
"""

import math
import sys

import numpy as np
from numpy.typing import NDArray

from optidyno import de


def squared_error(b: NDArray, days: NDArray, sizes: NDArray) -> float:
    total = 0.0
    for day, size in zip(days, sizes, strict=True):
        total += (size - b[0] / (1 + math.exp(b[1] - b[2] * day))) ** 2
    return total


days = np.linspace(0, 80, 200)
sizes = 70 / (1 + np.exp(2.6 - 0.07 * days)) + np.random.default_rng(0).normal(0, 0.5, days.size)
result = de.minimize(
    squared_error,
    [(0, 1000), (0, 25), (0, 1)],
    args=(days, sizes),
    backend=sys.argv[1] if len(sys.argv) > 1 else "auto",
)
print(f"parameters {result.solution.round(3)}, squared error {result.value:.2f}")
print(f"{result.evaluations:,} evaluations in {result.seconds:.3f} s on {result.backend}")
