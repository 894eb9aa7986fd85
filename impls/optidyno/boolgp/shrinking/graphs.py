"""Converts between a netlist and the arrays that `moves.py` works on."""

import numpy as np

from optidyno.boolgp.circuits import aig, words
from optidyno.boolgp.circuits.gates import AND, ARITY, OR
from optidyno.boolgp.circuits.netlist import Builder, Netlist
from optidyno.boolgp.problems.spec import Cases
from optidyno.boolgp.shrinking.moves import CHAIN, SIZE, Graph, Scratch


def build(
    netlist: Netlist, cases: Cases, gates: tuple[int, ...] | None, key: int
) -> tuple[Graph, Scratch]:
    """The arrays for a netlist. With no `gates`, they hold an and-inverter graph."""
    first_gate = netlist.first_gate
    if gates is None:
        graph = aig.from_netlist(netlist)
        ands = range(first_gate, first_gate + len(graph.ands))
        signals = [netlist.inputs, *range(netlist.inputs), *ands]
        wires = [2 * signal + sign for signal in signals for sign in (0, 1)]
        nodes = [(AND, [wires[a], wires[b]]) for a, b in graph.ands]
        outputs = [wires[each] for each in graph.outputs]
    else:
        nodes = [(code, [2 * each for each in operands]) for code, operands in netlist.gates]
        outputs = [2 * each for each in netlist.outputs]

    room = first_gate + len(nodes) * 5 // 4 + 8 * CHAIN
    inputs, cares = words.in_pairs(cases.inputs), words.in_pairs(cases.cares)
    values = np.zeros((room, inputs.shape[1]), np.uint64)
    values[: netlist.inputs], values[netlist.inputs + 1] = inputs, 2**64 - 1
    codes, operands = np.zeros(room, np.uint8), np.zeros((room, 3), np.int64)
    for signal, (code, literals) in enumerate(nodes, first_gate):
        codes[signal], operands[signal] = code, [*literals, literals[0], literals[0]][:3]
    built = Graph(
        codes=codes,
        operands=operands,
        outputs=np.array(outputs, np.int64),
        order=np.arange(first_gate, room),
        values=values,
        cares=cares,
        counters=np.array([len(nodes), 0]),
        gates=np.array(gates or (AND, OR), np.uint8),
        first_gate=first_gate,
        signs=1 if gates else 2,
        key=np.uint64(key),
    )
    scratch = Scratch(
        flipped=np.zeros_like(values),
        is_downstream=np.zeros(room, bool),
        is_live=np.zeros(room, bool),
        candidates=np.zeros(2 * room, np.int64),
        goals=np.zeros((CHAIN + 2, 2, values.shape[1]), np.uint64),
        order=np.zeros(room, np.int64),
        stack=np.zeros(room, np.int64),
    )
    return built, scratch


def to_netlist(graph: Graph) -> Netlist:
    builder = Builder(graph.first_gate - 2)
    signals = {signal: signal for signal in range(graph.first_gate)}

    def wire(literal: int) -> int:
        return builder.negate(signals[literal // 2]) if literal % 2 else signals[literal // 2]

    live = graph.order[: graph.counters[SIZE]]
    for signal, code, literals in zip(
        live.tolist(), graph.codes[live].tolist(), graph.operands[live].tolist(), strict=True
    ):
        signals[signal] = builder.add(code, *map(wire, literals[: ARITY[code]]))
    return builder.finish([wire(literal) for literal in graph.outputs.tolist()])
