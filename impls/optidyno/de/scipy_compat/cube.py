"""The box, and the unit cube that the search works in."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.core import memory

Floats = NDArray[np.float64]
Random = np.random.Generator | np.random.RandomState

FEWEST_MEMBERS = 5


class Cube:
    def __init__(self, bounds: Any, integrality: Any) -> None:
        if hasattr(bounds, "lb"):
            bounds = np.column_stack(np.broadcast_arrays(bounds.lb, bounds.ub))
        pairs = np.array(bounds, float)
        if pairs.ndim != 2 or pairs.shape[1] != 2 or not np.isfinite(pairs).all():
            raise ValueError(
                "bounds should be a sequence containing finite real valued (min, max) pairs for "
                "each value in x"
            )
        self.dim, self.lower, self.upper = len(pairs), pairs.min(axis=1), pairs.max(axis=1)
        with np.errstate(over="ignore"):
            self.centre, self.width = 0.5 * (self.lower + self.upper), self.upper - self.lower
        if not np.isfinite([self.centre, self.width]).all():
            raise ValueError("the bounds are so large that their widths overflow; use de.minimize")
        self.integers = np.zeros(self.dim, bool)
        if np.any(integrality):
            self.integers[:] = np.broadcast_to(integrality, self.dim)
            self.lower = np.where(self.integers, np.ceil(self.lower), self.lower)
            self.upper = np.where(self.integers, np.floor(self.upper), self.upper)
            if (self.lower > self.upper).any():
                raise ValueError(
                    "One of the integrality constraints does not have any possible integer values "
                    "between the lower/upper bounds."
                )
        self._rounds = bool(self.integers.any())

    def to_box(self, units: Floats) -> Floats:
        points = self.centre + (units - 0.5) * self.width
        if self._rounds:
            points = np.where(self.integers, np.rint(points), points)
        return self.clipped(points)

    def clipped(self, points: Floats) -> Floats:
        return np.asarray(np.minimum(np.maximum(points, self.lower), self.upper))

    def to_units(self, points: Floats) -> Floats:
        inverse = np.divide(1, self.width, out=np.zeros(self.dim), where=self.width > 1e-308)
        return np.asarray((points - self.centre) * inverse + 0.5)

    def population(self, init: Any, popsize: int, x0: Any, random: Random) -> Floats:
        if isinstance(init, str):
            free = np.count_nonzero((self.width > 0) | self.integers)
            units = _design(
                init, max(popsize * max(int(free), 1), FEWEST_MEMBERS), self.dim, random
            )
        else:
            points = np.asarray(init, float)
            if points.ndim != 2 or len(points) < FEWEST_MEMBERS or points.shape[1] != self.dim:
                raise ValueError(
                    "The population supplied needs to have shape (S, len(x)), where S > 4."
                )
            units = self.to_units(points).clip(0, 1)
        if x0 is not None:
            point = np.asarray(x0, float)
            reach = self.width * (0.5 + 1e-12) + np.spacing(np.abs(self.centre))
            if not (np.abs(point - self.centre) <= reach).all():
                raise ValueError("Some entries in x0 lay outside the specified bounds")
            units[0] = self.to_units(point).clip(0, 1)
        return np.ascontiguousarray(units)


def _design(name: str, count: int, dim: int, random: Random) -> Floats:
    memory.require(64 * count * dim, by=f"a population of {count:,} in {dim:,} dimensions")
    if name == "random":
        return random.uniform(size=(count, dim))
    if name == "latinhypercube":
        edges = np.linspace(0, 1, count, endpoint=False)
        columns = (1 / count * random.uniform(size=(count, dim))).T + edges
        return np.column_stack([each[random.permutation(count)] for each in columns])
    if name not in ("sobol", "halton"):
        raise ValueError(
            "The population initialization method must be one of 'latinhypercube' or 'random', "
            f"'sobol' or 'halton', or an array of shape (S, N), not {name!r}"
        )
    from scipy.stats import qmc

    if name == "sobol":
        return np.asarray(qmc.Sobol(dim, seed=random).random(1 << (count - 1).bit_length()))
    return np.asarray(qmc.Halton(dim, seed=random).random(count))
