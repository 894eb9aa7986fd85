"""Fits a logistic curve from wide bounds, with no starting guess.

Name a backend to force it: python examples/fit_growth_curve.py cupy
"""

import sys

import numpy as np
from numpy.typing import NDArray

from optidyno import de


def logistic(day: NDArray, limit: float, delay: float, rate: float) -> NDArray:
    return limit / (1 + np.exp(delay - rate * day))


days = np.linspace(0, 80, 200)
sizes = logistic(days, 70, 2.6, 0.07) + np.random.default_rng(0).normal(0, 0.5, days.size)
bounds = {"limit": (0, 1000), "delay": (0, 25), "rate": (0, 1)}
fit = de.fit(logistic, days, sizes, bounds, backend=sys.argv[1] if len(sys.argv) > 1 else "auto")
print(fit)
print(f"rate {fit.params['rate']:.4f} a day, squared error {fit.value:.2f}")
