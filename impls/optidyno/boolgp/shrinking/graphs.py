"""Circuits in the annealer's arrays, which `backends/annealing/batch.py` describes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from optidyno.boolgp.backends.annealing import batch as b
from optidyno.boolgp.circuits import aig, gate_sets, lookups
from optidyno.boolgp.circuits import gates as g
from optidyno.boolgp.circuits.inverters import FoldingBuilder, without_inverters
from optidyno.boolgp.circuits.netlist import Builder, Netlist
from optidyno.boolgp.shrinking.costs import Cost

# The code, and whether the first and last operands are inverted.
_FORMS = {code: (sign, flip, flip) for code, (flip, sign) in gate_sets.AND_FORMS.items()} | {
    g.XOR: (b.XOR, 0, 0),
    g.XNOR: (b.XOR, 0, 1),
    g.ANDNOT: (b.AND, 0, 1),
    g.ORNOT: (b.NAND, 1, 0),
}
_CODES = {form: code for code, form in _FORMS.items()}
_IF_BY_XORS = bytes([1, 2, g.XOR, 0, g.AND, 2, g.XOR])
_IF_BY_ANDS = bytes([0, 1, g.AND, 0, g.NOT, 2, g.AND, g.OR])


class Graph(NamedTuple):
    """One circuit. `gates` has a row for each signal, though the inputs' are not used."""

    gates: NDArray[np.int32]
    outputs: NDArray[np.int32]


class Graphs(NamedTuple):
    """Several circuits of one function, each with room to grow."""

    gates: NDArray[np.int32]
    outputs: NDArray[np.int32]
    ends: NDArray[np.int64]
    """How many signals each has."""

    @staticmethod
    def of(graphs: Sequence[Graph]) -> "Graphs":
        ends = np.array([len(each.gates) for each in graphs])
        gates = np.zeros((len(graphs), room_for(int(ends.max())), 4), np.int32)
        for rows, each in zip(gates, graphs, strict=True):
            rows[: len(each.gates)] = each.gates
        return Graphs(gates, np.array([each.outputs for each in graphs]), ends)

    def take(self, places: NDArray[np.intp]) -> "Graphs":
        """Copies of those."""
        return Graphs(self.gates[places], self.outputs[places], self.ends[places])

    def member(self, place: int) -> Graph:
        return Graph(self.gates[place, : self.ends[place]].copy(), self.outputs[place].copy())

    def members(self) -> list[Graph]:
        return [self.member(place) for place in range(len(self.ends))]


def room_for(signals: int) -> int:
    return signals * 5 // 4 + 8 * b.LINKS


def in_gates_of(cost: Cost, netlist: Netlist) -> Netlist | None:
    """The netlist in gates that the annealer has. None if the gate set cannot make it."""
    if cost.gate_set:
        return gate_sets.expressed(netlist, cost.gate_set)
    if cost.name != "lut3":
        netlist = lookups.with_program_gates(netlist, max(cost.of_xor, 1))
        choice = _IF_BY_XORS if cost.name == "free-xors" else _IF_BY_ANDS
        netlist = lookups.with_recipes(netlist, {g.IF: choice})
    return netlist


def as_counted(cost: Cost, netlist: Netlist) -> Netlist:
    """One from `in_gates_of`, without the inverters and XORs that are no gates to the cost."""
    if not cost.splits_xors:
        return netlist if cost.gate_set else without_inverters(netlist)
    builder = FoldingBuilder(netlist.inputs)
    return builder.finish(builder.add_aig(aig.from_netlist(netlist)))


def count(cost: Cost, netlist: Netlist) -> int:
    """What a netlist costs. It must be made of the gates that are counted."""
    if cost.name == "ands":
        return len(aig.from_netlist(netlist).ands)
    free = {"free-xors": (g.NOT, g.XOR, g.XNOR), "ands+xors": (g.NOT,)}.get(cost.name, ())
    return sum(gate.code not in free for gate in netlist.gates)


def to_graph(cost: Cost, netlist: Netlist) -> Graph:
    """The netlist must come from `in_gates_of`."""
    rows, literals = [(0, 0, 0, 0)] * netlist.first_gate, list(range(0, 2 * netlist.first_gate, 2))
    one = literals[-1]
    for code, operands in netlist.gates:
        given = [literals[each] for each in operands]
        if code == g.NOT and not cost.gate_set:
            literals.append(given[0] ^ 1)
            continue
        if code == g.NOT or (code in (g.NAND, g.NOR) and given[0] == given[1]):
            row = one, one, given[0], b.NAND
        elif code in _FORMS:
            form, first, last = _FORMS[code]
            row = given[0] ^ first, given[0] ^ first, given[1] ^ last, form
        else:
            row = (
                given[0],
                given[1],
                given[2],
                b.IF_THEN if code == g.IF else code - g.LUT + b.LOOKUP,
            )
        literals.append(2 * len(rows))
        rows.append(row)
    outputs = [literals[each] for each in netlist.outputs]
    return Graph(np.array(rows, np.int32), np.array(outputs, np.int32))


def to_netlist(cost: Cost, graph: Graph, inputs: int) -> Netlist:
    rows, outputs = graph.gates[inputs + 2 :].tolist(), graph.outputs.tolist()
    if cost.gate_set:
        return _from_gate_set(cost.gate_set, rows, outputs, inputs)
    builder = FoldingBuilder(inputs)
    literals = [*range(0, builder.zero, 2), builder.zero, builder.one]
    for *operands, code in rows:
        first, second, last = (literals[each >> 1] ^ (each & 1) for each in operands)
        if code >= b.LOOKUP:
            literals.append(builder.add(code - b.LOOKUP + g.LUT, first, second, last))
        else:
            literals.append(builder.add(_CODES[code, 0, 0], first, last))
    return builder.finish([literals[each >> 1] ^ (each & 1) for each in outputs])


def _from_gate_set(
    gates: tuple[int, ...], rows: list[list[int]], outputs: list[int], inputs: int
) -> Netlist:
    builder, signals = Builder(inputs), list(range(inputs + 2))
    for *operands, code in rows:
        first, second, last = (signals[each >> 1] for each in operands)
        if code >= b.LOOKUP:
            branches = (second, last) if code == b.IF_THEN else (last, second)
            signals.append(builder.add(g.IF, first, *branches))
        elif (operands[0], code) == (2 * builder.one, b.NAND):
            signals.append(gate_sets.inverter(builder, gates, last))
        else:
            signals.append(builder.add(_CODES[code, operands[0] & 1, operands[2] & 1], first, last))
    return builder.finish([signals[each >> 1] for each in outputs])
