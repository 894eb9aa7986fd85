"""The contract between the driver and a backend."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from optidyno import checks
from optidyno.backend import Backend
from optidyno.compiler.objective import Objective
from optidyno.de.strategies import Strategy

CROSSOVER_STEPS = 65_536
"""A gene's crossover draw has 16 bits, so that one word serves four genes."""


@dataclass(frozen=True, eq=False)
class Job:
    """A checked problem. The box and the number type are the objective's."""

    objective: Objective
    strategy: Strategy
    population: int
    mutation: float
    recombination: float
    x0: NDArray[Any] | None
    target: float | None
    key: int
    device: str | None
    threads: int | None

    @property
    def dim(self) -> int:
        return len(self.objective.lower)

    @property
    def dtype(self) -> Any:
        return self.objective.lower.dtype

    @property
    def crossover(self) -> int:
        return round(self.recombination * CROSSOVER_STEPS)

    def check_host_memory(self, copies: int) -> None:
        checks.host_memory(
            copies * self.population * self.dim * self.dtype.itemsize,
            by=f"a population of {self.population:,} in {self.dim:,} dimensions",
        )


class Run(ABC):
    """A search in progress, with its state on its own device. A NaN cost counts as infinity."""

    generations = 0
    """How many are done. The first draws and evaluates the starting population."""
    best_cost = float("inf")
    note: str | None = None

    @abstractmethod
    def advance(self, generations: int) -> None:
        """Run that many more, or until the target is reached, and wait for them."""

    @abstractmethod
    def best_point(self) -> NDArray[Any]: ...

    @abstractmethod
    def members(self, count: int) -> tuple[NDArray[Any], NDArray[Any]]:
        """The first `count` points, and their costs."""


class DEBackend(Backend):
    devices: tuple[str, ...]
    """Where it can run: "cpu", "cuda" or both."""

    @abstractmethod
    def start(self, job: Job) -> AbstractContextManager[Run]:
        """Compile and allocate. Raises `Unsupported` for an objective that it cannot take."""
