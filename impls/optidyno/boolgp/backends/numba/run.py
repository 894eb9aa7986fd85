"""The tuned CPU backend: sets up the kernels and their threads."""

import itertools
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numba
import numpy as np
from numpy.typing import NDArray

from optidyno.boolgp.backends import warmups
from optidyno.boolgp.backends.job import INTERPRETERS, Engine, Job, Run, Sweep, is_published
from optidyno.boolgp.backends.numba import kernel
from optidyno.boolgp.backends.numba.interpreters import MEDIUM, NARROW, WIDE
from optidyno.boolgp.backends.numba.state import (
    STEP_WIDTH,
    Published,
    Rules,
    Source,
    Winners,
    Workspace,
)
from optidyno.boolgp.circuits import lookups, programs, words
from optidyno.boolgp.circuits.gates import AND, XNOR, XOR
from optidyno.boolgp.circuits.netlist import Netlist
from optidyno.boolgp.circuits.words import Words
from optidyno.boolgp.settings import MAX_INITIAL_DEPTH, TOURNAMENT
from optidyno.devices.cpu.memory import aligned_zeros

_SECONDS_PER_THREAD = 300e-6  # with less to do in a generation, a thread is not worth waking
_SWEEP_COLUMNS = 2**17
_FIRST_LEVEL_CACHE = 2**15


def _steps_of(netlist: Netlist) -> tuple[NDArray[np.uint32], int]:
    """Steps that leave the output in the row after the inputs, and how many rows they use."""
    rows, free = list(range(netlist.first_gate)), list[int]()
    steps = [(0, 0, 0, netlist.inputs, XOR), (0, 0, 0, netlist.inputs + 1, XNOR)]
    unused = itertools.count(netlist.first_gate)
    for (code, operands), spent in zip(netlist.gates, netlist.spent_by, strict=True):
        free += (rows[each] for each in spent)
        rows.append(free.pop() if free else next(unused))
        first, middle, last = (rows[operands[place]] for place in (0, len(operands) // 2, -1))
        steps.append((first, middle, last, rows[-1], code))
    output = rows[netlist.outputs[0]]
    steps.append((output, output, output, netlist.inputs, AND))
    return np.array(steps, np.uint32), next(unused)


def _tile_width(columns: int, rows: int) -> int:
    if columns <= 2 * NARROW:
        return NARROW
    return WIDE if columns % WIDE == 0 and 4 * WIDE * rows <= _FIRST_LEVEL_CACHE else MEDIUM


def _published(job: Job) -> Published | None:
    if not is_published(job.settings, job.engine):
        return None
    engine = job.engine
    word_bits = 0 if engine.interpreter == "tuned" else engine.word_bits or 64
    is_park_miller = job.settings.sampler == "park-miller"
    return Published(is_park_miller, INTERPRETERS.index(engine.interpreter), word_bits)


class NumbaRun(Run):
    """A population whose tournaments are shared among threads."""

    def __init__(self, job: Job, pool: ThreadPoolExecutor, threads: int) -> None:
        settings, fitness = job.settings, job.fitness
        job.check_host_memory(bytes_per_node=1)
        self._job, self._pool, self._most_threads = job, pool, threads
        self._seconds_per_generation = 0.0
        self._rules = Rules(
            np.array(settings.gates, np.uint8),
            *(job.binary_gates, fitness.inputs, settings.max_nodes, settings.max_depth),
            *settings.initial_depth,
            *job.operator_limits,
            settings.parsimony,
        )
        table = formula = nothing = np.zeros((0, 0), np.uint32)
        self._rows = fitness.inputs + 1 + job.stack_height
        if isinstance(fitness.source, Netlist):
            formula, rows = _steps_of(fitness.source)
            self._rows = max(self._rows, rows)
        else:
            table = np.ascontiguousarray(fitness.source)
        self._source = Source(
            table, formula, nothing, fitness.columns, fitness.is_sampled, job.tournaments_per_sample
        )
        self._parents, self._winners = self._empty_winners(), self._empty_winners()
        self._errors = np.zeros(settings.population, np.uint32)
        self._workspaces = [self._workspace()]
        self._published = _published(job)
        # Called directly: Numba takes longer to type the arguments than to run them.
        arguments = self._arguments(self._workspaces[0], (0, 0), self._parents)
        self._kernel = kernel.run_tournaments.compile(tuple(map(numba.typeof, arguments)))
        if self._published is None:
            warmups.EVOLUTION.note_open()

    def _empty_winners(self) -> Winners:
        shape = self._job.tournaments, self._job.pitch
        return Winners(*np.zeros((2, *shape), np.uint8), *np.zeros((2, shape[0]), np.uint32))

    def _workspace(self) -> Workspace:
        job = self._job
        width = _tile_width(job.fitness.columns, self._rows)
        columns = words.columns_for(job.fitness.cases, multiple=width)
        real = words.widen(words.pack(np.ones((1, job.fitness.cases), bool)), columns)
        return Workspace(
            tiles=aligned_zeros(self._rows * columns, np.uint32).reshape(-1, self._rows, width),
            real=real.reshape(-1, width),
            children=np.zeros((TOURNAMENT, job.pitch), np.uint8),
            steps=np.zeros((TOURNAMENT, job.pitch + 1, STEP_WIDTH), np.uint32),
            counts=aligned_zeros(TOURNAMENT * 4, np.int64).reshape(TOURNAMENT, -1),
            stack=aligned_zeros(max(job.stack_height, 2 * MAX_INITIAL_DEPTH) + 8, np.uint64),
            results=aligned_zeros(256, np.uint64),
        )

    def _arguments(
        self, own: Workspace, tournaments: tuple[int, int], given: Winners
    ) -> tuple[object, ...]:
        return (
            *(self._rules, self._source, own, given, self._winners, self._errors),
            *(np.uint64(self._job.key), self.status.generations, tournaments),
            *(self._published, given is self._parents),
        )

    def _run_share(self, own: Workspace, tournaments: tuple[int, int], given: Winners) -> int:
        nodes: int = self._kernel(*self._arguments(own, tournaments, given))
        return nodes

    def _run_tournaments(self, given: Winners, threads: int) -> int:
        """Every tournament. Returns the nodes evaluated."""
        self._workspaces += [self._workspace() for _ in range(threads - len(self._workspaces))]
        first, *rest = itertools.pairwise(
            self._job.tournaments * n // threads for n in range(threads + 1)
        )
        others = [
            self._pool.submit(self._run_share, own, share, given)
            for own, share in zip(self._workspaces[1:], rest, strict=False)
        ]
        nodes = self._run_share(self._workspaces[0], first, given)
        return nodes + sum(other.result() for other in others)

    def advance(self, generations: int) -> None:
        for _ in range(generations):
            useful = max(int(self._seconds_per_generation / _SECONDS_PER_THREAD), 1)
            threads = min(self._job.engine.threads or useful, self._most_threads)
            started = time.perf_counter()
            nodes = self._run_tournaments(self._parents, threads)
            self._seconds_per_generation = (time.perf_counter() - started) * threads
            winners = self._winners
            self._parents, self._winners = winners, self._parents
            best = (winners.errors.astype(np.int64) << 16 | winners.lengths).argmin()
            fittest = winners.programs[best, : winners.lengths[best]].tobytes()
            self.status = self.status.after(fittest, int(winners.errors[best]), nodes)
            if self.status.is_candidate:
                return

    def pin(self, counterexamples: Words) -> None:
        self._source = self._source._replace(pinned=np.ascontiguousarray(counterexamples))

    def parents(self) -> list[bytes]:
        return programs.from_rows(self._parents.programs, self._parents.lengths)

    def restore(self, parents: Sequence[bytes]) -> None:
        pitch = self._job.pitch
        self._parents.programs[:], self._parents.lengths[:] = programs.to_rows(parents, pitch)
        self._parents.depths[:] = programs.depth_rows(self._parents.programs, self._parents.lengths)

    def load(self, given: Sequence[bytes]) -> Callable[[], NDArray[np.uint32]]:
        rows, lengths = programs.to_rows(given, self._job.pitch)
        loaded = self._parents._replace(programs=rows, lengths=lengths)

        def score() -> NDArray[np.uint32]:
            self._run_tournaments(loaded, self._most_threads)
            return self._errors.copy()

        return score


def _threads(engine: Engine) -> int:
    return int(engine.threads or numba.config.NUMBA_NUM_THREADS)


@contextmanager
def start(name: str, job: Job) -> Iterator[Run]:
    with ThreadPoolExecutor(_threads(job.engine)) as pool:
        yield NumbaRun(job, pool, _threads(job.engine))


@contextmanager
def sweep(name: str, netlist: Netlist, engine: Engine) -> Iterator[Sweep]:
    steps, rows = _steps_of(lookups.with_program_gates(netlist))
    width = _tile_width(WIDE, rows)

    def run(first: int, columns: int) -> tuple[int, int | None]:
        tile = aligned_zeros(rows * width, np.uint32).reshape(rows, width)
        ones, first_one = kernel.sweep(tile, steps, netlist.inputs, first, first + columns)
        warmups.SWEEP.note_open()
        return ones, None if first_one < 0 else first_one

    yield Sweep(_SWEEP_COLUMNS, run, _threads(engine))
