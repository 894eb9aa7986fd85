"""The passes in plain Python, which defines them."""

import numpy as np
from numpy.typing import NDArray

from optidyno.boolgp.backends.annealing import batch as b
from optidyno.boolgp.shrinking.graphs import Graph, Graphs

WIRE = -1
"""The code of a gate that only stands for its first operand. Hashing removes it."""
LOOP = "optidyno has a fault: shrinking made a combinational loop"


def hashed(graph: Graph, inputs: int, free_inverters: bool, splits_xors: bool = False) -> Graph:
    """In order, without wires, dead gates or repeats. The given gates may be in any order."""
    old, new = graph.gates.tolist(), dict[tuple[int, ...], int]()
    names = {signal: 2 * signal for signal in range(inputs + 2)}

    def intern(*gate: int) -> int:
        return new.setdefault(gate, 2 * (inputs + 2 + len(new)))

    def add(first: int, second: int, last: int, code: int) -> int:
        if code == WIRE:
            return first
        if code >= b.LOOKUP or not free_inverters:
            return intern(first, second, last, code)
        low, high = sorted((first, last))
        if code != b.XOR:
            return intern(low, low, high, b.AND) ^ code
        low, high, sign = low & ~1, high & ~1, (low ^ high) & 1
        if not splits_xors:
            return intern(low, low, high, b.XOR) ^ sign
        # Of the two ways, the one that a half adder's carry is likelier to share.
        halves = [intern(low ^ n, low ^ n, high ^ sign ^ n, b.AND) for n in (0, 1)]
        return intern(min(halves) ^ 1, min(halves) ^ 1, max(halves) ^ 1, b.AND)

    for output in graph.outputs.tolist():
        stack = [] if output >> 1 in names else [output >> 1]
        while stack:
            first, second, last, code = old[stack[-1]]
            if waiting := [n >> 1 for n in (first, second, last) if n >> 1 not in names]:
                if len(stack) > len(old):
                    raise RuntimeError(LOOP)
                stack.append(waiting[-1])
            else:
                first, second, last = (names[n >> 1] ^ (n & 1) for n in (first, second, last))
                names[stack.pop()] = add(first, second, last, code)
    outputs = [names[each >> 1] ^ (each & 1) for each in graph.outputs.tolist()]
    gates = [(0, 0, 0, 0)] * (inputs + 2) + list(new)
    return Graph(np.array(gates, np.int32), np.array(outputs, np.int32))


def counts(graphs: Graphs, inputs: int) -> NDArray[np.int64]:
    """A row for each member: its gates other than XORs, its XORs, and its depth."""
    found = []
    for graph in graphs.members():
        gates, levels = graph.gates[inputs + 2 :].tolist(), [0] * (inputs + 2)
        for *operands, _ in gates:
            levels.append(1 + max(levels[each >> 1] for each in operands))
        xors = sum(code == b.XOR for *_, code in gates)
        depth = max((levels[each >> 1] for each in graph.outputs.tolist()), default=0)
        found.append((len(gates) - xors, xors, depth))
    return np.array(found, np.int64)
