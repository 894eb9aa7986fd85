"""A checked problem, with the method that is to solve it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from optidyno.compiler.objective import Objective
from optidyno.core import memory, rng
from optidyno.de.constraints import ConstrainedProblem
from optidyno.de.methods.rules import Method
from optidyno.de.methods.strategies import Strategy
from optidyno.de.variables import Variables
from optidyno.devices.cuda import arrays

CROSSOVER_STEPS = 65_536
"""A gene's crossover draw has 16 bits, so that one word serves four genes."""

CONVENTIONS = "conventions"
"""A checkpoint that lacks this key is of a legacy run."""
_NOISY = "noisy or its method"

Costs = Callable[[NDArray[Any]], NDArray[Any]]
"""From rows of points to a cost for each."""


@dataclass(frozen=True, eq=False)
class Problems:
    """What differs among many problems. Indexing picks some of them, or one."""

    data: list[NDArray[Any]]
    """The objective's varying args."""
    variables: Variables | None = None
    """None unless each has its own box and `x0`."""

    def __getitem__(self, rows: Any) -> "Problems":
        if isinstance(rows, np.ndarray) and len(rows) and (np.diff(rows) == 1).all():
            rows = slice(int(rows[0]), int(rows[-1]) + 1)  # which copies nothing
        variables = None if self.variables is None else self.variables[rows]
        return Problems([arrays.rows_of(each, rows) for each in self.data], variables)

    def boxes(self) -> NDArray[Any] | None:
        """For each problem, these rows: its lower bounds, its upper bounds, and its `x0`."""
        if (own := self.variables) is None:
            return None
        rows = [own.lower[..., None, :], own.upper[..., None, :], own.x0]
        return np.ascontiguousarray(np.concatenate(rows, axis=-2))


@dataclass(frozen=True, eq=False, kw_only=True)
class Task:
    """A checked problem, in the search's coordinates. The box and the dtype are the objective's."""

    objective: Objective
    """With the constraints and integers folded in."""
    problem: ConstrainedProblem
    call: Costs
    """The user's own function, in Python, of points in the search's coordinates."""
    population: int
    x0: NDArray[Any]
    """Rows, which take the first places in the starting population. There may be none."""
    target: float | None
    key: int
    device: str | None
    threads: int | None
    is_named: bool = False
    """The user asked for the backend by name."""
    tol: float | None = None
    patience: int | None = None
    is_legacy: bool = False
    """It began in a release that searched fixed variables too, and gave every equality the usual
    tolerance. It goes on that way."""
    problems: Problems = field(default_factory=lambda: Problems([]))
    """If there are many. The other fields are the first one's."""

    def of_problem(self, one: Problems) -> Self:
        """Its objective is not staged again."""
        problem, objective, x0 = self.problem, self.objective.with_data(one.data), self.x0
        if (own := one.variables) is not None:
            problem, x0 = problem.with_variables(own), own.x0
            objective = objective.with_box(own.lower, own.upper)
        problem = replace(problem, plain=problem.plain.with_data(one.data))
        return replace(self, objective=objective, problem=problem, call=problem.plain.costs, x0=x0)

    def box_of(self, problems: Problems) -> tuple[NDArray[Any], NDArray[Any]]:
        """The lower and upper bounds: a row for each problem, or one for all."""
        box = self.objective if problems.variables is None else problems.variables
        return box.lower, box.upper

    @property
    def most_not_finite(self) -> int:
        """A search gives up after so many evaluations with no finite cost.

        Populations do not sample evenly, so that is many times what a thousandth of the box needs.
        """
        return min(max(18_000, 3_600 * self.dim), 100_000)

    @property
    def is_steered(self) -> bool:
        """It has rules that no kernel knows, so the host must look in between generations."""
        return self.tol is not None or self.patience is not None or isinstance(self, NoisyJob)

    @property
    def converges_within(self) -> float | None:
        """Costs that differ by no more than this agree. With `patience`, `tol` has another use."""
        return None if self.patience else self.tol

    @property
    def identity(self) -> dict[str, Any]:
        """Settings that a resumed run must share. One that is not in use is None."""
        return {"fixed or log-scaled bounds": self.problem.variables.digest(), _NOISY: None}

    @property
    def dim(self) -> int:
        return len(self.objective.lower)

    @property
    def dtype(self) -> Any:
        return self.objective.lower.dtype

    def starting_points(self, keys: rng.Words, x0_count: int) -> NDArray[Any]:
        """A random point for each key, but for so many of `x0`."""
        shares = rng.uniform(rng.draw(keys, np.arange(self.dim)))
        with np.errstate(over="ignore", invalid="ignore"):  # clipping deals with both
            points = rng.between(shares, self.objective.lower, self.objective.upper)
            points = self.clipped(points.astype(self.dtype))
        count = min(x0_count, len(points))
        points[:count] = self.x0[:count]
        return np.asarray(points)

    def clipped(self, points: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(np.fmin(np.fmax(points, self.objective.lower), self.objective.upper))

    def check_members(self, points: NDArray[Any], costs: NDArray[Any], count: int) -> None:
        """Of a checkpoint. The kernels trust their shapes."""
        box, shapes = self.objective, (points.shape, costs.shape, points.dtype, costs.dtype)
        if shapes != ((count, self.dim), (count,), self.dtype, self.dtype) or np.isnan(costs).any():
            raise ValueError("its members do not fit the problem")
        if not ((box.lower <= points) & (points <= box.upper)).all():
            raise ValueError("its members are outside the bounds")

    def check_host_memory(self, copies: int) -> None:
        memory.require(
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


@dataclass(frozen=True, eq=False, kw_only=True)
class NoisyJob(AdaptiveJob):
    """Its engine only evaluates. Its population is that of the first run of CMA-ES."""

    named: Job | AdaptiveJob | None
    """The method that the user asked for, which searches first."""

    @property
    def identity(self) -> dict[str, Any]:
        named, settings = self.named, list[Any]()
        if isinstance(named, Job):
            settings = [named.strategy.name, named.mutation, named.recombination, named.population]
        elif named:
            settings = [named.method.name]
        return super().identity | {_NOISY: settings}
