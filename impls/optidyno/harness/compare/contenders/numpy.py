"""Objectives called at random points, or in a given order, with no optimiser around them."""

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


@contender("nemo.fastest", "numpy, random search", needs=("numpy",), ignores_budget=True)
@contender("nemo.prior", "numpy, the prior's order", needs=("numpy",), ignores_budget=True)
def in_order(
    func: Any, space: Any, configs: Any, max_evals: int, seed: int, prior: Any = None
) -> None:
    """The prior's fastest first; or with none, at random and without repeats."""
    listed = list(prior) if prior else sorted(configs)
    order = range(len(listed)) if prior else np.random.default_rng(seed).permutation(len(listed))
    for place in order[:max_evals]:
        func(dict(zip(space, listed[place], strict=True)))
