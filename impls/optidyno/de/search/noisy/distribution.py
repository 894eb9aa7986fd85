"""CMA-ES, with a population that can change size. Its mean averages the noise of many points.

Equations are those of Hansen, "The CMA Evolution Strategy: A Tutorial" (arXiv:1604.00772).
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from optidyno.core import rng

Floats = NDArray[np.float64]

_MOST_FOR_A_MATRIX = 100
"""With more variables than this, only their scales are learned (Ros and Hansen, 2008)."""
_MOST_SPREAD = 0.8  # of the box's radius
_MOST_CONDITION = 1e14
_MOST_LEARNED = 0.3  # of the covariance in one generation, since its ranks may be mostly noise


def usual_size(dim: int) -> int:
    """(48)"""
    return 4 + int(3 * math.log(dim))


@dataclass(frozen=True, eq=False)
class Distribution:
    """A normal distribution over the cube from -1 to 1."""

    mean: Floats
    covariance: Floats
    """A matrix or its diagonal, with the step size in it."""
    step_path: Floats
    shape_path: Floats

    @classmethod
    def around(cls, mean: Floats, spread: Any) -> Self:
        variances = np.ones(len(mean)) * spread**2
        is_full = len(mean) <= _MOST_FOR_A_MATRIX
        return cls(mean, np.diag(variances) if is_full else variances, 0 * mean, 0 * mean)

    @property
    def spreads(self) -> Floats:
        return np.sqrt(self.covariance.diagonal() if self.covariance.ndim > 1 else self.covariance)

    @cached_property
    def _roots(self) -> tuple[Floats, Floats]:
        """The covariance's symmetric square root, and its inverse."""
        spreads = self.spreads
        if self.covariance.ndim == 1:
            return spreads, 1 / spreads
        # Of the correlations, so that variables of unlike scales cost no digits.
        values, axes = np.linalg.eigh(self.covariance / spreads / spreads[:, None])
        lengths = np.sqrt(np.maximum(values, values[-1] / _MOST_CONDITION))
        return (axes * lengths) @ axes.T * spreads, (axes / lengths) @ axes.T / spreads[:, None]

    def whitened(self, places: Floats) -> Floats:
        """Rows of distances from the mean, in standard deviations."""
        return _times(places - self.mean, self._roots[1])

    def draws(self, key: Any, count: int) -> Floats:
        """Rows of standard normal numbers (Box and Muller, 1958)."""
        keys, dim = rng.draw(key, np.arange(count))[:, None], len(self.mean)
        shares = rng.uniform(rng.draw(keys, np.arange(2 * dim)))
        lengths = np.sqrt(-2 * np.log1p(-shares[:, :dim]))
        return np.asarray(lengths * np.cos(2 * np.pi * shares[:, dim:]))

    def places(self, draws: Floats) -> Floats:
        """(40)"""
        return self.mean + _times(draws, self._roots[0])

    def scaled(self, factors: Any) -> Self:
        """With each variable's spread so many times as wide, up to what the cube has room for."""
        factors = np.minimum(factors, _MOST_SPREAD / self.spreads)
        both = np.outer(factors, factors) if self.covariance.ndim > 1 else factors**2
        return replace(
            self, covariance=self.covariance * both, shape_path=self.shape_path * factors
        )

    def updated(self, draws: Floats, costs: Floats) -> Self:
        """After a generation. A point whose cost is infinite has no part in the new mean."""
        dim, raw = len(self.mean), _weights(costs)
        good, bad = np.maximum(raw, 0) * (costs < np.inf), np.minimum(raw, 0)
        if not good.any():
            return self
        good, bad = good / good.sum(), bad / (-bad.sum() or 1)
        mass = 1 / (good @ good)
        haste = 1 if self.covariance.ndim > 1 else (dim + 2) / 3
        step_rate = (mass + 2) / (dim + mass + 5)  # (55)
        damping = 1 + 2 * max(0, math.sqrt((mass - 1) / (dim + 1)) - 1) + step_rate
        shape_rate = (4 + mass / dim) / (dim + 4 + 2 * mass / dim)  # (56)
        rank_one = haste * 2 / ((dim + 1.3) ** 2 + mass)  # (57)
        rank_many = haste * 2 * (0.25 + mass + 1 / mass - 2) / ((dim + 2) ** 2 + mass)  # (58)
        rank_many = min(rank_many, _MOST_LEARNED)
        active = min(1 + rank_one / rank_many, (1 - rank_one - rank_many) / (dim * rank_many))
        active = max(active, 0) * bad.any()  # (50), (52)

        moves = _times(draws, self._roots[0])
        step_path = _faded(self.step_path, step_rate, math.sqrt(mass) * good @ draws)  # (43)
        length = step_path @ step_path / dim
        is_steady = length < 2 + 4 / (dim + 1)
        shape_path = _faded(self.shape_path, shape_rate, is_steady * math.sqrt(mass) * good @ moves)
        shares = rank_many * (good + active * bad * dim / (draws * draws).sum(axis=1))  # (46)
        rows, shares = np.vstack([moves, shape_path]), np.append(shares, rank_one)
        seen = (rows.T * shares) @ rows if self.covariance.ndim > 1 else shares @ rows**2
        covariance = (1 - rank_one - rank_many * (1 - active)) * self.covariance + seen  # (47)
        growth = math.exp(min(step_rate / damping * (length - 1) / 2, 0.5))  # (44), squared
        mean = np.clip(self.mean + good @ moves, -1, 1)  # (42)
        return type(self)(mean, covariance, step_path, shape_path).scaled(growth)


def _times(rows: Floats, factor: Floats) -> Floats:
    return rows @ factor if factor.ndim > 1 else rows * factor


def _faded(path: Floats, rate: float, news: Floats) -> Floats:
    return (1 - rate) * path + math.sqrt(rate * (2 - rate)) * news


def _weights(costs: Floats) -> Floats:
    """(49), shared equally among points that tie."""
    by_rank = np.log((len(costs) + 1) / 2 / np.arange(1, len(costs) + 1))
    _, groups, counts = np.unique(costs, return_inverse=True, return_counts=True)
    if len(counts) == 1:
        return np.zeros(len(costs))
    shared = np.add.reduceat(by_rank, np.cumsum(counts) - counts) / counts
    return np.asarray((shared if shared[0] > 0 else shared - shared[1])[groups])
