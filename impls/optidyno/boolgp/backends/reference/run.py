"""The plain backends: `scalar` runs a program on one case at a time, and `numpy` on rows."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.boolgp import draws
from optidyno.boolgp.backends.job import Engine, Job, Run, Sweep
from optidyno.boolgp.backends.reference import breeding, sampling
from optidyno.boolgp.circuits import programs, words
from optidyno.boolgp.circuits.gates import ARITY, FUNCTIONS
from optidyno.boolgp.circuits.netlist import Netlist
from optidyno.boolgp.circuits.words import Words
from optidyno.boolgp.settings import TOURNAMENT

_SWEEP_COLUMNS = 2**14


def branchless(gates: Sequence[int], program: bytes, inputs: Sequence[Any]) -> Any:
    """Works out every gate at every node, and then selects."""
    stack, results = [inputs[0]] * 3, dict(enumerate(inputs))
    for code in program:
        results.update((gate, FUNCTIONS[gate](*stack[-ARITY[gate] :])) for gate in gates)
        stack[len(stack) - ARITY[code] :] = [results[code]]
    return stack[-1]


class ReferenceRun(Run):
    """A population as a list of programs."""

    def __init__(self, job: Job, one_at_a_time: bool) -> None:
        job.check_host_memory(bytes_per_node=4)
        self._job, self._one_at_a_time = job, one_at_a_time
        self._interpret: Callable[[bytes, Sequence[Any]], Any] = programs.run
        if job.engine.interpreter == "branchless":
            self._interpret = partial(branchless, job.settings.gates)
        self._parents: list[breeding.Parent] = []
        self._pinned = np.zeros((job.fitness.inputs + 1, 0), np.uint32)

    def _error_counter(self, sample: Words) -> Callable[[bytes], int]:
        count, run = self._job.fitness.cases, self._interpret
        if self._one_at_a_time:
            cases = words.unpack(sample, count).T.astype(int).tolist()
            return lambda program: sum(run(program, case) & 1 != case[-1] for case in cases)
        rows, (real,) = list(sample), words.pack(np.ones((1, count), bool))
        return lambda program: words.count_ones((run(program, rows) ^ rows[-1]) & real)

    def _errors(self, given: Sequence[bytes]) -> list[int]:
        job, errors = self._job, list[int]()
        group = TOURNAMENT * job.tournaments_per_sample
        for first in range(0, len(given), group):
            key = draws.sample_key(job.key, self.status.generations, first // group)
            count = self._error_counter(sampling.sample(job, key, self._pinned))
            errors += map(count, given[first : first + group])
        return errors

    def advance(self, generations: int) -> None:
        members = range(self._job.settings.population)
        for _ in range(generations):
            breed = partial(breeding.make_child, self._job, self._parents, self.status.generations)
            children = [breed(member) for member in members]
            errors = self._errors(children)
            lengths = [len(child) * self._job.settings.parsimony for child in children]
            ranks = list(zip(errors, lengths, strict=True))
            winners = [
                min(members[first : first + TOURNAMENT], key=ranks.__getitem__)
                for first in members[::TOURNAMENT]
            ]
            best = min(winners, key=lambda member: (errors[member], len(children[member])))
            self.restore([children[member] for member in winners])
            nodes = sum(map(len, children))
            self.status = self.status.after(children[best], errors[best], nodes)
            if self.status.is_candidate:
                return

    def pin(self, counterexamples: Words) -> None:
        self._pinned = counterexamples

    def parents(self) -> list[bytes]:
        return [parent.program for parent in self._parents]

    def restore(self, parents: Sequence[bytes]) -> None:
        self._parents = [breeding.Parent(program) for program in parents]

    def load(self, given: Sequence[bytes]) -> Callable[[], NDArray[np.uint32]]:
        return lambda: np.array(self._errors(given), np.uint32)


@contextmanager
def start(name: str, job: Job) -> Iterator[Run]:
    yield ReferenceRun(job, one_at_a_time=name == "scalar")


@contextmanager
def sweep(name: str, netlist: Netlist, engine: Engine) -> Iterator[Sweep]:
    """Runs a netlist on every case. `scalar` too uses words, or it would take minutes."""

    def run(first: int, columns: int) -> tuple[int, int | None]:
        (ones,) = netlist.run(words.consecutive(netlist.inputs, first, columns))
        place = words.first_one(ones)
        return words.count_ones(ones), None if place is None else words.WORD * first + place

    yield Sweep(_SWEEP_COLUMNS, run)
