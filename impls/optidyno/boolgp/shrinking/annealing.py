"""Simulated annealing over the moves in `moves.py`. It counts work, not time, so a seed repeats.

Moves keep the outputs on a set of cases. Where those are only a sample, the circuit is proved after
each stretch of moves. A failed proof undoes the stretch, and its counterexample joins the sample.
"""

import itertools
from collections.abc import Callable, Iterator

import numpy as np

from optidyno.boolgp import draws
from optidyno.boolgp.circuits import words
from optidyno.boolgp.circuits.netlist import Netlist
from optidyno.boolgp.problems.spec import Cases, Spec
from optidyno.boolgp.proof.prover import Prover
from optidyno.boolgp.shrinking import graphs, moves

_WARMEST = (0.15, 0.4, 1.0)  # the chance of keeping a gate of growth, as each cooling starts
_STAGES = 8  # in a cooling
_MOVES_PER_GATE = 40  # in a stage
_SAMPLE_COLUMNS = 128
# A sample misleads a circuit this large so often that a whole table of this many rows is quicker.
_LARGE_CIRCUIT, _LARGE_TABLE, _MOST_BITS = 500, 2**16, 2**31
_MOVES_PER_PROOF = 1000  # what a proof costs, roughly

# At an effort of 1. A move's work is about the signals and the columns that it passes over.
_FRUITLESS_COOLINGS, _FRUITLESS_WORK, _MOST_WORK = 32, 2e7, 1e9
_WORK_PER_CALL = 3e6


class Annealer:
    """Shrinks a netlist. `best` is the smallest so far, and is always proved."""

    _cases: Cases
    _graph: moves.Graph
    _scratch: moves.Scratch

    def __init__(
        self, netlist: Netlist, spec: Spec, gates: tuple[int, ...] | None, prover: Prover, key: int
    ) -> None:
        """With no gates, it counts ANDs and takes inverters as free."""
        self._spec, self._gates, self._prover = spec, gates, prover
        self._keys = (draws.draw(key, counter) for counter in range(2**62))
        self._choose_cases(netlist)
        self.best, self._best_size = netlist, self._size
        self._work, self._stretch = 0, 4 * _MOVES_PER_PROOF
        moves.evolve(self._graph, self._scratch, 0, 0, 0)  # compiles it, or loads it

    def run(self, effort: float, report: Callable[[int], None]) -> None:
        for warmth in self._schedule(effort):
            remaining = _MOVES_PER_GATE * self._size
            while (remaining := min(remaining, _MOVES_PER_GATE * self._size)) > 0:
                if self._work >= effort * _MOST_WORK:
                    return
                self._prover.pause()
                remaining -= self._advance(remaining, warmth)
                report(self._best_size)

    @property
    def _size(self) -> int:
        return int(self._graph.counters[moves.SIZE])

    def _schedule(self, effort: float) -> Iterator[int]:
        """A warmth for each stage: none while that pays well, and then repeated coolings."""
        before = 2 * self._best_size
        while self._best_size < 0.95 * before:
            before = self._best_size
            yield 0
        self._choose_cases(self.best)
        fruitless, work_at_gain = 0, self._work
        for warmest in itertools.cycle(_WARMEST):
            idle = max(
                fruitless / _FRUITLESS_COOLINGS, (self._work - work_at_gain) / _FRUITLESS_WORK
            )
            if idle >= effort or self._best_size <= 1:
                return
            before = self._best_size
            yield from (int(2**16 * warmest * n / (_STAGES - 1)) for n in reversed(range(_STAGES)))
            fruitless += 1
            if self._best_size < before:
                fruitless, work_at_gain = 0, self._work

    def _advance(self, most: int, warmth: int) -> int:
        """Makes some moves, and returns how many."""
        each = self._graph.first_gate + self._size + self._cases.inputs.shape[1]
        most = min(most, max(int(_WORK_PER_CALL / each), 1))
        if self._is_sampled:
            made = moves.evolve(self._graph, self._scratch, min(most, self._stretch), warmth, 0)
            self._work += each * (made + _MOVES_PER_PROOF)
            self._prove()
        else:  # a record is worth stopping for only while warmth could lose it again
            record = self._best_size if warmth else 0
            made = moves.evolve(self._graph, self._scratch, most, warmth, record)
            self._work += each * made
        if self._size < self._best_size:
            self.best, self._best_size = graphs.to_netlist(self._graph), self._size
        return int(made)

    def _prove(self) -> None:
        netlist = graphs.to_netlist(self._graph)
        if (found := self._counterexamples(netlist)) is None:
            self._proved, self._stretch = netlist, min(2 * self._stretch, 2**30)
            return
        pairs = zip(found, self._cases, strict=True)
        self._cases = Cases(*(np.hstack([new, old]) for new, old in pairs))
        self._stretch = max(self._stretch // 2, 16)
        self._restart(self._proved)

    def _restart(self, netlist: Netlist) -> None:
        self._graph, self._scratch = graphs.build(
            netlist, self._cases, self._gates, next(self._keys)
        )

    def _choose_cases(self, netlist: Netlist) -> None:
        """And starts again from that netlist."""
        spec, count, key = self._spec, words.WORD * _SAMPLE_COLUMNS, next(self._keys)
        if spec.table is not None:
            if _LARGE_CIRCUIT < len(netlist.gates) < _MOST_BITS / len(spec.table):
                count = _LARGE_TABLE
            self._cases = spec.table.take(words.shuffled(key, len(spec.table))[:count]).packed
        else:
            self._cases = spec.sample(key, _SAMPLE_COLUMNS)
        self._is_sampled = spec.table is None or len(spec.table) > count
        self._proved = netlist
        self._restart(netlist)

    def _counterexamples(self, netlist: Netlist) -> Cases | None:
        spec, key = self._spec, next(self._keys)
        if spec.table is not None:
            wrong = np.bitwise_or.reduce(spec.table.packed.mistakes(netlist))
            rows = np.flatnonzero(words.unpack(wrong))
            chosen = rows[words.shuffled(key, len(rows))[:64]]
            return spec.table.take(chosen).packed if chosen.size else None
        assert spec.formula
        case = self._prover.quickly(spec.formula.miter(netlist), key).case
        if case is None:
            return None
        columns = words.columns_for(2 * spec.inputs)  # enough to change each input once
        return spec.formula.cases(words.around(case, spec.inputs, key, columns))
