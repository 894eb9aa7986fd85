"""What `minimize` and `minimize_many` report."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

import optidyno
from optidyno.core.result import History as History  # pickles look for it here
from optidyno.core.result import Stop


@dataclass(frozen=True, kw_only=True, eq=False)
class Progress:
    """What a callback gets, after each generation."""

    solution: NDArray[Any]
    value: float
    """Infinite until a feasible point is found."""
    evaluations: int
    generations: int
    population: int
    """The number of points in this generation."""
    seconds: float
    stage: str
    """"evolve", or "polish" in a local search."""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Result(optidyno.Result):
    """What `minimize` returns."""

    generations: int
    violation: float
    """The total by which the solution breaks the constraints. If it is not 0, `value` is inf."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Results:
    """The first five fields have a row for each problem. `results[n]` is one problem's."""

    solution: NDArray[Any]
    value: NDArray[np.float64]
    evaluations: NDArray[np.int64]
    stop: NDArray[np.str_]
    seed: NDArray[np.uint64]
    seconds: float
    compile_seconds: float
    backend: str
    notes: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.value)

    def __getitem__(self, problem: int) -> optidyno.Result:
        """Its times are those of the whole call."""
        return optidyno.Result(
            solution=self.solution[problem],
            value=float(self.value[problem]),
            evaluations=int(self.evaluations[problem]),
            stop=Stop(self.stop[problem]),
            seed=int(self.seed[problem]),
            seconds=self.seconds,
            compile_seconds=self.compile_seconds,
            backend=self.backend,
        )

    def __iter__(self) -> Iterator[optidyno.Result]:
        return (self[problem] for problem in range(len(self)))
