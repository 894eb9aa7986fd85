"""The interface of a backend, which evolves one population towards one output."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from optidyno.boolgp.backends.annealing.batch import Annealer, Options
from optidyno.boolgp.circuits.gates import ARITY
from optidyno.boolgp.circuits.netlist import Netlist
from optidyno.boolgp.circuits.words import Words, columns_for
from optidyno.boolgp.settings import TOURNAMENT, Settings
from optidyno.core import memory
from optidyno.core.backend import Listed

INTERPRETERS = ("tuned", "branching", "branchless")
SHARE_STEPS = 2**16
"""The shares of crossover and mutation are rounded to multiples of 1 over this."""
NO_ERRORS_YET = 2**32 - 1

_TOURNAMENTS_PER_SAMPLE = {"splitmix": 64, "park-miller": 1}


@dataclass(frozen=True, eq=False)
class FitnessCases:
    """Where fitness cases come from. A sample has a row for each input, then one of answers."""

    inputs: int
    cases: int
    """How many each program meets."""
    source: Words | Netlist
    """A table in the form of a sample, or a formula that gives the answer for any inputs."""
    is_sampled: bool
    """If not, the source is a table, and is the sample."""

    @property
    def columns(self) -> int:
        return columns_for(self.cases)


def most_pinned(cases: int) -> int:
    """How many columns of each sample counterexamples may take."""
    return max(columns_for(cases) // 8, 1)


@dataclass(frozen=True, kw_only=True)
class Engine:
    """The options that change a backend's speed, and never its result."""

    interpreter: str = "tuned"
    word_bits: int | None = None
    threads: int | None = None
    device: str | None = None


def is_published(settings: Settings, engine: Engine) -> bool:
    """Whether a published interpreter or sampler is used."""
    return engine.interpreter != "tuned" or settings.sampler == "park-miller"


@dataclass(frozen=True, kw_only=True, eq=False)
class Job:
    """What a backend needs to evolve one population."""

    settings: Settings
    fitness: FitnessCases
    key: int
    engine: Engine
    tallest_stack: int | None = None
    """Given where the programs are not bred, and so are not bound by `max_depth`."""

    @property
    def tournaments(self) -> int:
        return self.settings.population // TOURNAMENT

    @property
    def tournaments_per_sample(self) -> int:
        return _TOURNAMENTS_PER_SAMPLE[self.settings.sampler]

    @property
    def pitch(self) -> int:
        """The bytes set aside for each program."""
        return -(-self.settings.max_nodes // 32) * 32

    @property
    def stack_height(self) -> int:
        siblings = max(ARITY[code] for code in self.settings.gates) - 1
        return self.tallest_stack or self.settings.max_depth * siblings + 1

    @property
    def binary_gates(self) -> int:
        return sum(ARITY[code] == 2 for code in self.settings.gates)

    @property
    def operator_limits(self) -> tuple[int, int]:
        """A draw below the first is a crossover, or else below the second a subtree mutation."""
        crossover, mutation = self.settings.crossover, self.settings.subtree_mutation
        return round(crossover * SHARE_STEPS), round((crossover + mutation) * SHARE_STEPS)

    def check_host_memory(self, bytes_per_node: int) -> None:
        size, nodes = self.settings.population, self.settings.max_nodes
        by = f"a population of {size:,} programs of up to {nodes:,} nodes"
        memory.require(size * self.pitch * bytes_per_node, by)


class Status(NamedTuple):
    """How far a population has come."""

    generations: int = 0
    nodes: int = 0
    """In all the programs evaluated."""
    best: bytes = b""
    best_errors: int = NO_ERRORS_YET
    improved_at: int = 0
    """The number of generations done when `best_errors` last fell."""
    is_candidate: bool = False
    """`best` made no error in the last generation, and awaits its proof."""

    def after(self, fittest: bytes, errors: int, nodes: int) -> "Status":
        """The status one generation later, as `update_status` in `cuda/selection.cu` has it."""
        takes_over = not errors or (errors, len(fittest)) < (self.best_errors, len(self.best))
        return Status(
            generations=self.generations + 1,
            nodes=self.nodes + nodes,
            best=fittest if takes_over else self.best,
            best_errors=min(errors, self.best_errors),
            improved_at=self.generations + 1 if errors < self.best_errors else self.improved_at,
            is_candidate=not errors,
        )


class Run(ABC):
    """A population, on its own device. Only each tournament's winner outlives a generation."""

    status = Status()

    @abstractmethod
    def advance(self, generations: int) -> None:
        """Run that many more, or until there is a candidate, and wait for them."""

    @abstractmethod
    def pin(self, counterexamples: Words) -> None:
        """From now on, these are the first columns of every sample."""

    @abstractmethod
    def parents(self) -> list[bytes]:
        """The last generation's winners."""

    @abstractmethod
    def restore(self, parents: Sequence[bytes]) -> None:
        """Take these as the last generation's winners."""

    @abstractmethod
    def load(self, given: Sequence[bytes]) -> Callable[[], NDArray[np.uint32]]:
        """A function that gives these programs' errors, as if they were the first generation."""


class Sweep(NamedTuple):
    """Runs a netlist of one output over the complete truth table."""

    columns: int
    """How many to ask for at once: a power of two."""
    run: Callable[[int, int], tuple[int, int | None]]
    """From a first column and a number of columns: how many cases give 1, and the first to."""
    threads: int = 1
    """How many calls may run at once."""


class BoolBackend(Listed):
    """Its module has `start(name, job)` and `sweep(name, netlist, engine)`."""

    system = "boolgp"

    def start(self, job: Job) -> AbstractContextManager[Run]:
        """Compile and allocate."""
        run: AbstractContextManager[Run] = self.call("start", job)
        return run

    def sweep(self, netlist: Netlist, engine: Engine) -> AbstractContextManager[Sweep]:
        sweep: AbstractContextManager[Sweep] = self.call("sweep", netlist, engine)
        return sweep

    def annealer(
        self, engine: Engine, set_aside: Callable[[float], None] = lambda _: None
    ) -> AbstractContextManager[Annealer]:
        """One with no annealer of its own takes Numba's, which gives the same circuits."""
        kind = self.module.partition(".")[0]
        module = f"annealing.{kind if kind in ('reference', 'cuda') else 'numba'}.run"
        options = Options(engine.threads, engine.device, set_aside)
        annealer: AbstractContextManager[Annealer] = self.call("start", options, module=module)
        return annealer
