"""One chain's circuit, with each signal's value on the cases as an integer."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from optidyno.boolgp import draws
from optidyno.boolgp.backends.annealing import batch as b
from optidyno.boolgp.circuits.gates import FUNCTIONS, LUT


class Gate(NamedTuple):
    first: int
    second: int
    last: int
    code: int

    @property
    def operands(self) -> tuple[int, int, int]:
        return self.first, self.second, self.last


def apply(code: int, first: int, second: int, last: int) -> int:
    if code >= b.LOOKUP:
        return int(FUNCTIONS[LUT + code - b.LOOKUP](first, second, last))
    return first ^ last if code == b.XOR else (first & last) ^ -code


def read(values: dict[int, int], literal: int) -> int:
    return values[literal >> 1] ^ -(literal & 1)


def integers(rows: NDArray[np.uint64]) -> list[int]:
    return [int.from_bytes(row.tobytes(), "little") for row in rows]


class Chain:
    """The gates are a dictionary by signal, in an order that has each after its operands."""

    def __init__(self, batch: b.Batch, number: int) -> None:
        self.batch, self.number, self.fields = batch, number, batch.fields[number]
        self.is_sampled, self.is_timed = bool(len(batch.table)), bool(batch.arrivals.shape[1])
        self.cases = batch.samples[number]
        self.every_case = (1 << 64 * batch.samples.shape[2]) - 1
        self.first_gate, self._key, self._draws = batch.inputs + 2, int(self.fields[b.KEY]), 0
        self.load()

    def random(self, limit: int) -> int:
        self._draws += 1
        return draws.below(draws.draw(self._key, self._draws), limit)

    def load(self) -> None:
        rows = self.batch.gates[self.number, self.first_gate :][: self.fields[b.SIZE]].tolist()
        self.gates = {signal: Gate(*row) for signal, row in enumerate(rows, self.first_gate)}
        self.outputs = self.batch.outputs[self.number, : self.fields[b.OUTPUTS]].tolist()
        self.values, self.cares = self.simulate(self.cases), self._cares(self.cases)

    def store(self) -> None:
        names = {old: new for new, old in enumerate([*range(self.first_gate), *self.gates])}

        def renamed(literal: int) -> int:
            return 2 * names[literal >> 1] + (literal & 1)

        for signal, gate in self.gates.items():
            self.batch.gates[self.number, names[signal]] = *map(renamed, gate.operands), gate.code
        self.batch.outputs[self.number, : len(self.outputs)] = list(map(renamed, self.outputs))
        self.fields[b.SIZE] = len(self.gates)

    def simulate(self, block: NDArray[np.uint64]) -> dict[int, int]:
        values = dict(enumerate([*integers(block[: self.batch.inputs]), 0, -1]))
        return self.run(values, list(self.gates))

    def run(self, values: dict[int, int], signals: list[int]) -> dict[int, int]:
        """Updates the values of those gates."""
        for signal in signals:
            first, second, last, code = self.gates[signal]
            operands = read(values, first), read(values, second), read(values, last)
            values[signal] = apply(code, *operands)
        return values

    def arrivals(self) -> dict[int, int]:
        times = dict(enumerate([*self.batch.arrivals[self.number].tolist(), 0, 0]))
        for signal, gate in self.gates.items():
            times[signal] = self.batch.delay + max(times[each >> 1] for each in gate.operands)
        return times

    def weight(self, codes: list[int]) -> int:
        return b.WEIGHT * len(codes) + (self.batch.rules.xor_weight - b.WEIGHT) * codes.count(b.XOR)

    def needed(self, literals: list[int], without: int = -1) -> list[int]:
        """The gates that the outputs and those literals need, if `without` had no operands."""
        used, found = {each >> 1 for each in self.outputs + literals}, []
        for signal, (first, second, last, _) in reversed(self.gates.items()):
            if signal in used and signal != without:
                used.update((first >> 1, second >> 1, last >> 1))
                found.append(signal)
        return found[::-1]

    def learn_from_mistake(self) -> bool:
        """Checks the whole table. The first case that is wrong, if any is, joins the sample."""
        table, count = self.batch.table, len(self.outputs)
        start = self.random(len(table))
        for block in np.roll(table, -start, axis=0):
            values, wrong = self.simulate(block), 0
            rows = zip(self.outputs, integers(block[-count:]), self._cares(block), strict=True)
            for literal, answer, care in rows:
                wrong |= (read(values, literal) ^ answer) & care
            if wrong:
                case, slot = (wrong & -wrong).bit_length() - 1, int(self.fields[b.SLOT])
                bits = block[:-count, case // 64] >> case % 64 & 1
                self.cases[:, slot // 64] &= ~np.uint64(1 << slot % 64)
                self.cases[:, slot // 64] |= bits << slot % 64
                self.fields[b.SLOT] = (slot + 1) % (64 * table.shape[2])
                return True
        return False

    def _cares(self, block: NDArray[np.uint64]) -> list[int]:
        if self.batch.has_cares:
            return integers(block[self.batch.inputs :][: len(self.outputs)])
        return [self.every_case] * len(self.outputs)
