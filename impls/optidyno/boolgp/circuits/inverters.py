"""Folds inverters into the gates beside them, so that they count as neither gates nor levels."""

import itertools
from collections.abc import Sequence
from functools import cache

from optidyno.boolgp.circuits.aig import Aig
from optidyno.boolgp.circuits.gates import (
    AND,
    ANDNOT,
    ARITY,
    CODES,
    FUNCTIONS,
    LUT,
    LUT_OPERANDS,
    NOT,
    ORNOT,
)
from optidyno.boolgp.circuits.netlist import Gate, Netlist

_CONSTANT = 3  # in place of an operand's number


def without_inverters(netlist: Netlist) -> Netlist:
    """The same function, with a NOT only where an output is an inverted input.

    A gate is repeated only if outputs need both its polarities. An IF with an inverted branch or
    result becomes a lookup. The AND count stays, except that an XOR, IF or lookup may come to
    share more or fewer of its ANDs with its neighbours.
    """
    builder = FoldingBuilder(netlist.inputs)
    return builder.finish(builder.add_netlist(netlist))


class FoldingBuilder:
    """Builds a netlist from literals: 2 s is signal s, and 2 s + 1 is its inverse."""

    def __init__(self, inputs: int) -> None:
        self.inputs, self.zero, self.one = inputs, 2 * inputs, 2 * inputs + 1
        # Each gate's table, which gives 0 for all zeros, and its operands: to the first literal
        # that was asked of it, whose polarity the gate keeps unless an output needs the other.
        self._literals: dict[tuple[int, ...], int] = {}

    def add(self, code: int, *literals: int) -> int:
        signals = sorted({each >> 1 for each in literals} - {self.inputs})
        shape = [
            2 * (_CONSTANT if each >> 1 == self.inputs else signals.index(each >> 1)) + (each & 1)
            for each in literals
        ]
        table, sign, needed = _reduced(code, *shape)
        if len(needed) < 2:
            return (2 * signals[needed[0]] if needed else self.zero) + sign
        key = (table, *[signals[each] for each in needed])
        new = 2 * (self.inputs + 1 + len(self._literals)) + sign
        return self._literals.setdefault(key, new) & ~1 | sign

    def add_netlist(self, netlist: Netlist) -> list[int]:
        """Returns its outputs."""
        literals = [*range(0, self.zero, 2), self.zero, self.one]
        for code, operands in netlist.gates:
            literals.append(self.add(code, *[literals[each] for each in operands]))
        return [literals[each] for each in netlist.outputs]

    def add_aig(self, graph: Aig) -> list[int]:
        """Returns its outputs."""
        literals = [self.zero, *range(0, self.zero, 2)]
        for pair in graph.ands:
            literals.append(self.add(AND, *[literals[each >> 1] ^ (each & 1) for each in pair]))
        return [literals[each >> 1] ^ (each & 1) for each in graph.outputs]

    def finish(self, outputs: Sequence[int]) -> Netlist:
        """Leaves out the gates that no output needs."""
        wanted, live = set(outputs), {each >> 1 for each in outputs}
        for key, literal in reversed(self._literals.items()):
            if literal >> 1 in live:
                live.update(key[1:])
        placed = {2 * each: each for each in range(self.inputs + 1)} | {self.one: self.inputs + 1}
        gates: list[Gate] = []

        def place(literal: int, gate: Gate) -> None:
            placed[literal] = self.inputs + 2 + len(gates)
            gates.append(gate)

        for (table, *operands), first in self._literals.items():
            if first >> 1 in live:
                read = [2 * each + (2 * each not in placed) for each in operands]
                for literal in [each for each in (first, first ^ 1) if each in wanted] or [first]:
                    code, order = _gate_for(table, literal & 1, *[each & 1 for each in read])
                    place(literal, Gate(code, tuple([placed[read[each]] for each in order])))
        for literal in outputs:
            if literal not in placed:
                place(literal, Gate(NOT, (literal >> 1,)))
        return Netlist(self.inputs, tuple(gates), tuple(placed[each] for each in outputs))


@cache
def _reduced(code: int, *shape: int) -> tuple[int, int, tuple[int, ...]]:
    """A gate over literals of three variables, as a table over those that matter.

    Returns that table made 0 for all zeros, whether that inverted it, and those variables.
    """

    def table_with(variables: dict[int, int]) -> int:
        values = (variables.get(each >> 1, 0) ^ -(each & 1) for each in shape)
        return int(FUNCTIONS[code](*values)) & 0xFF

    every = dict(enumerate(LUT_OPERANDS))
    needed = tuple(each for each in every if table_with(every | {each: 0}) != table_with(every))
    table = table_with(dict(zip(needed, LUT_OPERANDS, strict=False)))
    return (table ^ -(table & 1)) & 0xFF, table & 1, needed


@cache
def _gate_for(table: int, sign: int, *signs: int) -> tuple[int, tuple[int, ...]]:
    """The code, and the order of operands, for a table whose result and operands have signs."""
    values = [each ^ -flip for each, flip in zip(LUT_OPERANDS, (*signs, 0), strict=False)]
    wanted = (FUNCTIONS[LUT + table](*values) ^ -sign) & 0xFF
    for code in (*CODES.values(), ANDNOT, ORNOT):
        if ARITY[code] == len(signs):
            for order in itertools.permutations(range(len(signs))):
                if FUNCTIONS[code](*(LUT_OPERANDS[each] for each in order)) & 0xFF == wanted:
                    return code, order
    return LUT + wanted, (0, 1, 2)
