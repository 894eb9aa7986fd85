"""Makes trials in NumPy. `kernel.py` makes the same ones."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.de.scipy_compat.cube import Cube, Floats, Random

MUTATIONS = ("best1", "rand1", "randtobest1", "currenttobest1", "best2", "rand2")
DONORS = 5


def mutant(kind: int, scale: float, member: Any, row: Any, donors: Any) -> Any:
    """`row[n]` is member n, or one gene of it. The best is first. It rounds as SciPy's does."""
    best, a, b = row[0], row[donors[0]], row[donors[1]]
    if kind == 0:
        return best + scale * (a - b)
    if kind == 1:
        return a + scale * (b - row[donors[2]])
    if kind == 2:
        return a + scale * (best - a) + scale * (b - row[donors[2]])
    if kind == 3:
        return row[member] + scale * (best - row[member] + a - b)
    if kind == 4:
        return best + scale * (a + b - row[donors[2]] - row[donors[3]])
    return a + scale * (b + row[donors[2]] - row[donors[3]] - row[donors[4]])


class Breeder:
    """Its trials are in the unit cube."""

    def __init__(
        self,
        strategy: str | Callable[..., Any],
        rate: float,
        cube: Cube,
        units: Floats,
        random: Random,
    ) -> None:
        self.cube, self.units, self.random, self.rate, self.scale = cube, units, random, rate, 0.0
        self.custom = strategy if callable(strategy) else None
        name = "best1bin" if callable(strategy) else strategy
        self.kind, self.is_exponential = MUTATIONS.index(name[:-3]), name.endswith("exp")
        self.deck = np.arange(len(units))
        """Shuffled again for each trial."""
        self._below: Any = (
            random.integers if isinstance(random, np.random.Generator) else random.randint
        )

    def one(self, member: int) -> tuple[Floats, Floats]:
        """The trial, and its point in the box."""
        if self.custom:
            trial = self._inside(self._customised([member])[0])
            return trial, self.cube.to_box(trial)
        first = self._below(self.cube.dim)
        mutated = mutant(self.kind, self.scale, member, self.units, self._donors(member))
        crosses = self.random.random(self.cube.dim) < self.rate
        if self.is_exponential:
            crosses = self._runs(crosses[None], np.array([first]))[0]
        crosses[first] = True
        trial = self._inside(np.where(crosses, mutated, self.units[member]))
        return trial, self.cube.to_box(trial)

    def every(self, donors: NDArray[np.int64] | None = None) -> Floats:
        count, dim = self.units.shape
        members = np.arange(count)
        if self.custom:
            return self._inside(self._customised(members))
        if donors is None:
            donors = np.array([self._donors(member) for member in range(count)])
        mutated = mutant(self.kind, self.scale, members, self.units, donors.T)
        firsts = self._below(dim, size=count)
        crosses = self.random.random((count, dim)) < self.rate
        if self.is_exponential:
            crosses = self._runs(crosses, firsts)
        crosses[members, firsts] = True
        return self._inside(np.where(crosses, mutated, self.units))

    def _donors(self, member: int) -> list[int]:
        self.random.shuffle(self.deck)
        return [each for each in self.deck[: DONORS + 1].tolist() if each != member][:DONORS]

    def _runs(self, draws: NDArray[np.bool_], firsts: NDArray[Any]) -> NDArray[np.bool_]:
        lengths = 1 + draws[:, 1:].cumprod(axis=1).sum(axis=1)
        past_first = (np.arange(self.cube.dim) - firsts[:, None]) % self.cube.dim
        return np.asarray(past_first < lengths[:, None])

    def _inside(self, trials: Floats) -> Floats:
        if strays := np.count_nonzero(is_out := (trials < 0) | (trials > 1)):
            trials[is_out] = self.random.random(strays)
        return trials

    def _customised(self, members: Any) -> Floats:
        assert self.custom
        points = self.cube.to_box(self.units)
        trials = [np.array(self.custom(each, points, rng=self.random), float) for each in members]
        if any(each.shape != (self.cube.dim,) for each in trials):
            raise RuntimeError(
                "strategy must have signature f(candidate: int, population: np.ndarray, rng=None) "
                "returning an array of shape (N,)"
            )
        return self.cube.to_units(np.array(trials))
