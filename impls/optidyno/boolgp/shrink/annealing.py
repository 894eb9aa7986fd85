"""Simulated annealing over the moves in `moves.py`. It counts work, not time, so a seed repeats.

Moves keep the outputs on a set of cases. Where those are only a sample, the circuit is proved after
each stretch of moves. A failed proof undoes the stretch, and its counterexample joins the sample.
"""

from collections.abc import Callable, Iterator

import numpy as np

from optidyno.boolgp import draws, words
from optidyno.boolgp.netlist import Netlist
from optidyno.boolgp.proof.prover import Prover
from optidyno.boolgp.shrink import graphs, moves
from optidyno.boolgp.spec import Cases, Spec

_WARMEST = 0.3
_STAGES = 8  # in a cooling
_MOVES_PER_GATE = 40  # in a stage
_SAMPLE_COLUMNS = 256
_MOVES_PER_PROOF = 1000  # what a proof costs, roughly

# At an effort of 1. A move's work is about the signals and the columns that it passes over.
_FRUITLESS_COOLINGS = 8
_WORK = 1e9
_WORK_PER_CALL = 1e7


class Annealer:
    def __init__(
        self, netlist: Netlist, spec: Spec, gates: tuple[int, ...] | None, prover: Prover, key: int
    ) -> None:
        """With no gates, it counts ANDs and takes inverters as free."""
        self._spec, self._gates, self._prover = spec, gates, prover
        self._keys = (draws.draw(key, counter) for counter in range(2**62))
        self._is_sampled = spec.table is None or len(spec.table) > words.WORD * _SAMPLE_COLUMNS
        self._cases = self._first_cases()
        self._restart(netlist)
        self.best, self._best_size, self._proved = netlist, self._size, netlist
        self._work, self._stretch = 0, 4 * _MOVES_PER_PROOF
        moves.evolve(self._graph, self._scratch, 0, 0, 0)  # compiles it, or loads it

    def run(self, effort: float, report: Callable[[int], None]) -> None:
        for warmth in self._schedule(effort):
            remaining = _MOVES_PER_GATE * self._size
            while remaining > 0 and self._size:
                if self._work >= effort * _WORK:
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
        fruitless = 0
        while fruitless < effort * _FRUITLESS_COOLINGS and self._best_size > 1:
            before = self._best_size
            yield from (int(2**16 * _WARMEST * n / (_STAGES - 1)) for n in reversed(range(_STAGES)))
            fruitless = 0 if self._best_size < before else fruitless + 1

    def _advance(self, most: int, warmth: int) -> int:
        """Makes some moves, and returns how many."""
        each = self._graph.first_gate + self._size + self._cases.inputs.shape[1]
        most = min(most, max(int(_WORK_PER_CALL / each), 1))
        if self._is_sampled:
            made = moves.evolve(self._graph, self._scratch, min(most, self._stretch), warmth, 0)
            self._work += each * (made + _MOVES_PER_PROOF)
            self._prove()
        else:
            made = moves.evolve(self._graph, self._scratch, most, warmth, self._best_size)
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

    def _first_cases(self) -> Cases:
        spec, count = self._spec, words.WORD * _SAMPLE_COLUMNS
        if spec.table is not None:
            return spec.table.take(words.shuffled(next(self._keys), len(spec.table))[:count]).packed
        assert spec.formula
        inputs = words.random_words(next(self._keys), spec.inputs, _SAMPLE_COLUMNS)
        if spec.examples is not None:
            inputs = np.hstack([inputs, spec.examples.packed.inputs[:, :_SAMPLE_COLUMNS]])
        return spec.formula.cases(inputs)

    def _counterexamples(self, netlist: Netlist) -> Cases | None:
        spec, key = self._spec, next(self._keys)
        if spec.table is not None:
            wrong = np.bitwise_or.reduce(spec.table.packed.mistakes(netlist))
            rows = np.flatnonzero(words.unpack(wrong))
            return (
                spec.table.take(rows[words.shuffled(key, len(rows))[:64]]).packed
                if rows.size
                else None
            )
        assert spec.formula
        case = self._prover.quickly(spec.formula.miter(netlist), key)
        return None if case is None else spec.formula.cases(words.around(case, spec.inputs, key, 2))
