"""CMA-ES's weights and learning rates.

Equations are those of Hansen, "The CMA Evolution Strategy: A Tutorial" (arXiv:1604.00772).
"""

import math
from functools import cache, lru_cache
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

QUANTILES = 1024
MOST_FOR_A_MATRIX = 100
"""With more variables than this, only their scales are learned (Ros and Hansen, 2008)."""
_HASTE = 1.3  # over the published rates; mirrored pairs cancel the noise of a slope
_MOST_LEARNED = 0.16  # in a generation, or a large population settles into the first ripples


class Rates(NamedTuple):
    step_path: float
    """c_sigma"""
    step_gain: float
    shape_path: float
    """c_c"""
    shape_gain: float
    rank_one: float
    """Half of c_1, as the factor is updated rather than its square."""
    kept: float
    """The share of the factor that an update leaves."""
    damping: float
    longest_path: float
    """Of the step path, squared and over the dimension. Beyond it, the shape path is not fed."""


def usual_size(dim: int) -> int:
    """(48), made even."""
    return 2 * ((5 + int(3 * math.log(dim))) // 2)


def factor_rows(dim: int) -> int:
    return dim if dim <= MOST_FOR_A_MATRIX else 1


@lru_cache(maxsize=64)
def settings(dim: int, size: int) -> tuple[NDArray[np.float64], Rates]:
    """Each rank's weight in the mean and in the factor, as two rows; and the rates."""
    raw = np.array([math.log((size + 1) / 2 / rank) for rank in range(1, size + 1)])  # (49)
    good, bad = raw[: size // 2], raw[size // 2 :]
    good, bad = good / math.fsum(good), bad / -math.fsum(bad)
    mass, bad_mass = 1 / math.fsum(good * good), 1 / math.fsum(bad * bad)

    haste = _HASTE if dim <= MOST_FOR_A_MATRIX else (dim + 2) / 3
    step_path = (mass + 2) / (dim + mass + 5)  # (55)
    damping = 1 + 2 * max(0, math.sqrt((mass - 1) / (dim + 1)) - 1) + step_path
    shape_path = (4 + mass / dim) / (dim + 4 + 2 * mass / dim)  # (56)
    rank_one = haste * 2 / ((dim + 1.3) * (dim + 1.3) + mass)  # (57)
    rank_many = haste * 2 * (0.25 + mass + 1 / mass - 2) / ((dim + 2) ** 2 + mass)  # (58)
    rank_many = min(rank_many, _MOST_LEARNED)
    active = min(
        1 + rank_one / rank_many,  # (50)
        1 + 2 * bad_mass / (mass + 2),  # (51)
        haste * (1 - rank_one - rank_many) / (dim * rank_many),  # (52)
    )
    weights = np.array([[*good, *0 * bad], rank_many / 2 * np.array([*good, *active * bad])])
    # A pair's weights partly cancel, which would otherwise pass for a step that is too long.
    paired_mass = 1 / (1 / mass - (1 - 1 / mass) / (size - 1))
    return weights, Rates(
        step_path,
        math.sqrt(step_path * (2 - step_path) * paired_mass),
        shape_path,
        math.sqrt(shape_path * (2 - shape_path) * paired_mass),
        rank_one / 2,
        1 - (rank_one + rank_many * (1 - active)) / 2,
        step_path / damping / 4,
        2 + 4 / (dim + 1),
    )


@cache
def normals() -> NDArray[np.float64]:
    """Quantiles with a variance of 1. A table is quick, and rounds alike everywhere."""
    found = np.array([NormalDist().inv_cdf((n + 0.5) / QUANTILES) for n in range(QUANTILES)])
    return np.asarray(np.rint(found / math.sqrt(math.fsum(found**2) / QUANTILES) * 2**20) / 2**20)
