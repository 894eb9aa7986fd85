"""An objective called as it was written, with no optimiser around it."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

from optidyno.harness.compare.contender import contender
from optidyno.harness.compare.counting import Answer
from optidyno.harness.compare.workloads.costly import NUMPY


def sample(
    costs: Callable[[Any], Any], size: int, bounds: Any, max_seconds: float, seed: int
) -> Answer:
    """The best of random points, evaluated so many at a time."""
    random, (lower, upper), count = np.random.default_rng(seed), np.transpose(bounds), 0
    batches = random.uniform(lower, upper, (64, size, len(lower)))  # drawn ahead, to cost nothing
    best, point, end = np.inf, lower, time.perf_counter() + max_seconds
    while time.perf_counter() < end:
        found = np.asarray(costs(points := batches[count % len(batches)]))
        if found[place := found.argmin()] < best:
            best, point = found[place], points[place]
        count += 1
    return Answer(point, best, count * size)


@contender("de.costly", NUMPY, needs=("numpy",), setup="one point at a time")
def evaluate(objective: Any, args: Any, bounds: Any, max_seconds: float, seed: int) -> Answer:
    return sample(lambda rows: [objective(rows[0], *args)], 1, bounds, max_seconds, seed)
