"""Standard test functions. They are ordinary array code, compiled as any user's objective is.

Each takes one point or a batch of rows, as a NumPy array or a torch tensor. Each has minimum 0.
"""

import importlib
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

__all__ = ["Problem", "ackley", "griewank", "rastrigin", "rosenbrock", "schwefel", "sphere"]


@dataclass(frozen=True, repr=False)
class Problem:
    """A test function with a known minimum. Call it as `f(x)`."""

    _formula: Callable[[Any, Any], Any]
    low: float
    """The customary lower bound of every variable."""
    high: float
    """The customary upper bound."""
    minimum: float = 0.0
    """Its least value."""

    @property
    def name(self) -> str:
        """Such as "rastrigin"."""
        return self._formula.__name__.removeprefix("_")

    def bounds(self, dim: int) -> list[tuple[float, float]]:
        """The customary box for `dim` variables, to pass to `minimize`."""
        return [(self.low, self.high)] * dim

    def __call__(self, x: Any) -> Any:
        """The value at one point, or at each row."""
        if isinstance(x, (np.ndarray, list, tuple)):
            return self._formula(np.asarray(x), np)
        return self._formula(x, importlib.import_module("torch"))

    def __repr__(self) -> str:
        return f"<problem {self.name}>"


def _sphere(x: Any, xp: Any) -> Any:
    return (x**2).sum(-1)


def _rosenbrock(x: Any, xp: Any) -> Any:
    head, tail = x[..., :-1], x[..., 1:]
    return (100 * (tail - head**2) ** 2 + (1 - head) ** 2).sum(-1)


def _rastrigin(x: Any, xp: Any) -> Any:
    return 10 * x.shape[-1] + (x**2 - 10 * xp.cos(2 * math.pi * x)).sum(-1)


def _schwefel(x: Any, xp: Any) -> Any:
    return (418.9828872724338 - x * xp.sin(xp.sqrt(abs(x)))).sum(-1)


def _ackley(x: Any, xp: Any) -> Any:
    radius, ripple = xp.sqrt((x**2).mean(-1)), xp.cos(2 * math.pi * x).mean(-1)
    return 20 * (1 - xp.exp(-0.2 * radius)) + (math.e - xp.exp(ripple))


def _griewank(x: Any, xp: Any) -> Any:
    counts = xp.arange(1, x.shape[-1] + 1, dtype=x.dtype, device=x.device)
    return 1 + (x**2).sum(-1) / 4000 - xp.cos(x / xp.sqrt(counts)).prod(-1)


sphere = Problem(_sphere, -5.12, 5.12)
"""The sum of squares: one smooth bowl, with its minimum at the origin."""
rosenbrock = Problem(_rosenbrock, -5.0, 10.0)
"""A narrow, curved valley, with its minimum where every variable is 1."""
rastrigin = Problem(_rastrigin, -5.12, 5.12)
"""A bowl with a regular grid of local minima. The least is at the origin."""
schwefel = Problem(_schwefel, -500.0, 500.0)
"""Deep minima far apart. The least is near a corner, where every variable is 420.97."""
ackley = Problem(_ackley, -32.768, 32.768)
"""A rippled, nearly flat plain with one narrow funnel, at the origin."""
griewank = Problem(_griewank, -600.0, 600.0)
"""A wide bowl with ripples that couple the variables. Its minimum is at the origin."""
