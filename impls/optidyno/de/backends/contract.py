"""What a backend provides: a `Run` for a classic strategy, or an `Engine` for an adaptive one."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from optidyno.compiler.passes.precision import as_table
from optidyno.core.backend import Listed
from optidyno.core.errors import BackendUnavailable
from optidyno.de.backends.stepper import Stepper
from optidyno.de.job import AdaptiveJob, Job, Problems, Task
from optidyno.de.methods.rules import MOST_IN_CENTRE, MOST_MEMORIES, ONE

# Matches Epoch in cuda/adaptive/adaptive.cuh.
EPOCH = np.dtype(
    [
        *((name, np.int64) for name in ("key", "allowance", "evaluations", "generation")),
        *((name, np.int64) for name in ("first_size", "size", "x0_count", "memory", "ending")),
        *((name, np.float64) for name in ("best", "first_best", "first_worst")),
        *((name, np.int64, MOST_MEMORIES) for name in ("scales", "rates")),
    ]
)
Epochs = NDArray[Any]
"""Records of `EPOCH`: all of an epoch's state apart from its members."""

TO_THE_END = 2**62

MustStop = Callable[[], bool]
"""Whether Ctrl-C has come or the time is up. It is quick, and any thread may call it."""


def new_epochs(
    job: AdaptiveJob,
    keys: NDArray[np.int64],
    allowances: ArrayLike,
    sizes: ArrayLike,
    x0_count: int,
) -> Epochs:
    epochs = np.zeros(len(keys), EPOCH)
    epochs["key"], epochs["allowance"], epochs["x0_count"] = keys, allowances, x0_count
    epochs["first_size"] = epochs["size"] = sizes
    epochs["scales"] = round(job.method.first_scale * ONE)
    epochs["rates"] = round(job.method.first_rate * ONE)
    if job.method.is_jso:  # its last memory is fixed
        last = job.method.memories - 1
        epochs["scales"][:, last] = epochs["rates"][:, last] = round(0.9 * ONE)
    return epochs


def side_by_side(data: list[NDArray[Any]], count: int, dtype: Any, arithmetic: Any) -> NDArray[Any]:
    """A row for each problem, laid out as compiled code reads it."""
    columns = [np.zeros((count, 0), arithmetic), *(each.reshape(count, -1) for each in data)]
    with np.errstate(over="ignore"):
        return as_table(np.concatenate(columns, axis=1, dtype=arithmetic), dtype, arithmetic)


class Members(NamedTuple):
    """From best to worst."""

    points: NDArray[Any]
    archive: NDArray[Any]
    """The parent that each last replaced."""
    costs: NDArray[Any]

    def centre(self) -> NDArray[Any]:
        count = min(len(self.points) // 2, MOST_IN_CENTRE)
        shares = self.points[:count] * self.points.dtype.type(1 / count)
        return np.asarray(np.cumsum(shares, axis=0)[-1])  # in order, as the kernels add them


class Batches(NamedTuple):
    """What some steps of a `Stepper` evaluated."""

    batches: int
    costs: NDArray[np.float64]
    """Of every point, in order. The next call may overwrite them."""
    cost: float
    point: NDArray[Any]
    """The first best point of the last batch that had one so good."""


class Started:
    """What a `Run` and an `Engine` have in common."""

    @property
    def note(self) -> str | None:
        """For the result, once the run is over."""
        return None

    @property
    def is_stepwise(self) -> bool:
        """It calls Python before a generation changes anything, so an error does no harm."""
        return False


class Engine(Started, ABC):
    """Runs epochs on its own device. A NaN cost counts as infinity."""

    job: AdaptiveJob
    fewest_problems = 1
    """How many epochs `finish` needs at once, to keep its threads busy."""

    @abstractmethod
    def advance(self, epoch: Epochs, generations: int) -> NDArray[Any]:
        """Updates the one epoch by that many generations, or to its end. Gives its best point.

        It may stop sooner, after at least one, to keep the call short.
        """

    @abstractmethod
    def finish(self, epochs: Epochs, problems: Problems, must_stop: MustStop) -> NDArray[Any]:
        """Runs new epochs to their ends, one for each problem. Gives the best points.

        After some work, and then about every 0.1 s, it asks `must_stop`, and returns if told to.
        An epoch that it has not begun is then as it was given, and its point means nothing.
        """

    @abstractmethod
    def costs(self, points: NDArray[Any]) -> NDArray[Any]: ...

    def of_problem(self, one: Problems) -> "Engine":
        """One whose `costs` are that problem's, until the next call. Only the host needs it."""
        raise NotImplementedError

    def can_drive(self) -> bool:
        """Whether compiled code can call its objective by address, so that it has `drive`."""
        return False

    def drive(self, stepper: Stepper, batches: int, evaluations: int) -> Batches:
        """Evaluates a compiled stepper's points and takes its step, once and up to these limits.

        It stops at the target too, and in time to keep the call short.
        """
        raise NotImplementedError

    @abstractmethod
    def members(self, count: int) -> Members:
        """Of the epoch that was last advanced."""

    @abstractmethod
    def restore(self, members: Members) -> None: ...


class Run(Started, ABC):
    """A search in progress, with its state on its own device. A NaN cost counts as infinity."""

    generations = 0
    """How many are done. The first draws and evaluates the starting population."""
    best_cost = float("inf")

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
        return self.module == "cuda.classic.single"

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
