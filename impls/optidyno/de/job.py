"""The contract between the driver and a backend."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.compiler.objective import Objective
from optidyno.core import checks
from optidyno.core.backend import Listed
from optidyno.core.errors import BackendUnavailable
from optidyno.de.adaptive.rules import Method
from optidyno.de.strategies import Strategy
from optidyno.de.terms import Terms

CROSSOVER_STEPS = 65_536
"""A gene's crossover draw has 16 bits, so that one word serves four genes."""


Costs = Callable[[NDArray[Any]], NDArray[Any]]
"""From rows of points to a cost for each."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Task:
    """A checked problem. The box and the number type are the objective's."""

    objective: Objective
    """With the terms folded in."""
    terms: Terms
    call: Costs
    """The user's own function, in Python."""
    population: int
    x0: NDArray[Any] | None
    target: float | None
    key: int
    device: str | None
    threads: int | None
    is_named: bool = False
    """The user asked for the backend by name."""

    @property
    def dim(self) -> int:
        return len(self.objective.lower)

    @property
    def dtype(self) -> Any:
        return self.objective.lower.dtype

    def check_members(self, points: NDArray[Any], costs: NDArray[Any], count: int) -> None:
        """Of a checkpoint. The kernels trust their shapes."""
        box, shapes = self.objective, (points.shape, costs.shape, points.dtype, costs.dtype)
        if shapes != ((count, self.dim), (count,), self.dtype, self.dtype) or np.isnan(costs).any():
            raise ValueError("its members do not fit the problem")
        if not ((box.lower <= points) & (points <= box.upper)).all():
            raise ValueError("its members are outside the bounds")

    def check_host_memory(self, copies: int) -> None:
        checks.host_memory(
            copies * self.population * self.dim * self.dtype.itemsize,
            by=f"a population of {self.population:,} in {self.dim:,} dimensions",
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class Job(Task):
    """For a classic strategy."""

    strategy: Strategy
    mutation: float
    recombination: float

    @property
    def crossover(self) -> int:
        return round(self.recombination * CROSSOVER_STEPS)


@dataclass(frozen=True, eq=False, kw_only=True)
class AdaptiveJob(Task):
    """Its population is the first epoch's."""

    method: Method
    is_population_fixed: bool
    """Every epoch starts with as many members as the first."""
    is_one_of_many: bool = False


class Run(ABC):
    """A search in progress, with its state on its own device. A NaN cost counts as infinity."""

    generations = 0
    """How many are done. The first draws and evaluates the starting population."""
    best_cost = float("inf")

    @property
    def note(self) -> str | None:
        """For the result, once the run is over."""
        return None

    @abstractmethod
    def advance(self, generations: int) -> None:
        """Run that many more, or until the target is reached, and wait for them."""

    @abstractmethod
    def best_point(self) -> NDArray[Any]: ...

    @abstractmethod
    def members(self, count: int) -> tuple[NDArray[Any], NDArray[Any]]:
        """The first `count` points, and their costs."""

    @abstractmethod
    def restore(self, points: NDArray[Any], costs: NDArray[Any], generations: int) -> None:
        """Take up a search from its members, before any `advance`."""


@dataclass(repr=False, eq=False, kw_only=True)
class DEBackend(Listed):
    """Its module has `start(name, job)`."""

    system = "de"
    adaptive: str | None = None
    """The module with its `start_adaptive(name, job)`, if it runs the adaptive methods."""
    compiles: bool = False
    """False if it calls the objective in Python."""

    @property
    def adapts(self) -> bool:
        return self.adaptive is not None

    @property
    def is_fused(self) -> bool:
        return self.module == "fused"

    def start(self, job: Task) -> AbstractContextManager[Any]:
        """Compile and allocate a `Run` for a `Job`, or an `Engine` for an `AdaptiveJob`.

        Raises `Unsupported` for an objective that it cannot take.
        """
        is_classic = isinstance(job, Job)
        if not (is_classic or self.adapts):
            raise BackendUnavailable(f"backend {self.name!r} runs only the classic methods")
        function, module = ("start", None) if is_classic else ("start_adaptive", self.adaptive)
        opened: AbstractContextManager[Any] = self.call(function, job, module=module)
        return opened
