"""Test functions with a known least value, for `de` and `bayes`."""

from typing import Any

import numpy as np

from optidyno.de import problems
from optidyno.harness.compare.counting import Box

LEAST_ERROR = 1e-8
SHIFTED = ("sphere", "rosenbrock", "rastrigin", "ackley", "griewank")


def instance(function: int | str, dim: int, number: int) -> tuple[Box, float]:
    """One of BBOB's by its number, or of `de.problems` by its name; and its least value.

    Each instance has its optimum elsewhere, so that searching the middle of the box gains nothing.
    """
    if isinstance(function, str):
        plain = getattr(problems, function)
        shift = np.random.default_rng(number).uniform(-0.25, 0.25, dim) * (plain.high - plain.low)
        return Box(lambda x: plain(x - shift), plain.bounds(dim), LEAST_ERROR / 2), 0.0
    import ioh

    problem: Any = ioh.get_problem(function, number, dim)

    def func(x: Any) -> Any:
        return problem(x.tolist()) if x.ndim == 1 else np.array(problem(x.tolist()))

    least = problem.optimum.y
    return Box(func, [(-5.0, 5.0)] * dim, least + LEAST_ERROR / 2), least
