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
    high: float
    minimum: float = 0.0

    @property
    def name(self) -> str:
        return self._formula.__name__.removeprefix("_")

    def bounds(self, dim: int) -> list[tuple[float, float]]:
        """The customary box."""
        return [(self.low, self.high)] * dim

    def __call__(self, x: Any) -> Any:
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
rosenbrock = Problem(_rosenbrock, -5.0, 10.0)
rastrigin = Problem(_rastrigin, -5.12, 5.12)
schwefel = Problem(_schwefel, -500.0, 500.0)
ackley = Problem(_ackley, -32.768, 32.768)
griewank = Problem(_griewank, -600.0, 600.0)
