"""A network that knows the level of each node as it is built."""

import heapq
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Literal

from optidyno.boolgp.circuits import aig, lookups
from optidyno.boolgp.circuits.gates import AND, IF, LUT, OR, XOR
from optidyno.boolgp.circuits.inverters import FoldingBuilder
from optidyno.boolgp.circuits.netlist import Netlist

Kind = Literal["ands", "ands+xors", "lut3"]
Pause = Callable[[], None]

FAN_IN: dict[Kind, int] = {"ands": 2, "ands+xors": 2, "lut3": 3}
_OF_THREE = {AND: LUT + 0x80, XOR: LUT + 0x96}


class Graph(FoldingBuilder):
    """Nodes are the inputs, constant 0, then gates of one level each. It pauses at every gate."""

    def __init__(self, inputs: int, kind: Kind, pause: Pause) -> None:
        super().__init__(inputs)
        self.kind, self.pause = kind, pause
        self.levels = [0] * (inputs + 1)
        self.codes = [0] * (inputs + 1)  # lookups, which ignore an operand that is missing
        self.operands: list[tuple[int, ...]] = [()] * (inputs + 1)
        self.outputs: list[int] = []

    def add(self, code: int, *literals: int) -> int:
        """An XOR or IF that is not one gate of this kind becomes three."""
        if code == XOR and self.kind == "ands":
            code, literals = IF, (literals[0], literals[1] ^ 1, literals[1])
        if code == IF and self.kind != "lut3":
            condition, then, otherwise = literals
            code = OR
            literals = self.add(AND, condition, then), self.add(AND, condition ^ 1, otherwise)
        self.pause()
        literal = super().add(code, *literals)
        if literal >> 1 == len(self.levels):
            key = next(reversed(self._literals))
            self.codes.append(LUT + key[0])
            self.operands.append(key[1:])
            self.levels.append(1 + max([self.levels[each] for each in key[1:]]))
        return literal

    def add_tree(self, code: int, literals: Iterable[int]) -> int:
        """The shallowest AND or XOR of any number of literals, which joins the earliest first."""
        heap = sorted((self.levels[each >> 1], each) for each in literals)
        while len(heap) > 1:
            # A tree of triples has room for one pair, and it belongs at the bottom.
            triple = self.kind == "lut3" and len(heap) % 2
            parts = [heapq.heappop(heap)[1] for _ in range(2 + triple)]
            joined = self.add(_OF_THREE[code] if triple else code, *parts)
            heapq.heappush(heap, (self.levels[joined >> 1], joined))
        return heap[0][1] if heap else self.zero + (code == AND)

    def rebuilt(
        self,
        nodes: Iterable[int],
        make: Callable[["Graph", int, dict[int, int]], int | None],
        kind: Kind | None = None,
    ) -> "Graph":
        """`make` gives a node's new literal, from those of earlier nodes, or None to copy it."""
        new = Graph(self.inputs, kind or self.kind, self.pause)
        literals = {node: 2 * node for node in range(self.inputs + 1)}
        for node in nodes:
            if (made := make(new, node, literals)) is None:
                operands = [literals[each] for each in self.operands[node]]
                made = new.add(self.codes[node], *[*operands, new.zero][:3])
            literals[node] = made
        new.outputs = [literals[each >> 1] ^ each & 1 for each in self.outputs]
        return new

    @cached_property
    def depth(self) -> int:
        return max((self.levels[each >> 1] for each in self.outputs), default=0)

    @cached_property
    def fanouts(self) -> list[int]:
        """How many outputs and live gates read each node."""
        counts = [0] * len(self.levels)
        for each in self.outputs:
            counts[each >> 1] += 1
        for node in reversed(range(len(counts))):
            for each in self.operands[node] if counts[node] else ():
                counts[each] += 1
        return counts

    @cached_property
    def live(self) -> list[int]:
        """The gates that the outputs need, each after its operands."""
        return [node for node, count in enumerate(self.fanouts) if count and node > self.inputs]

    def late(self, goal: int) -> list[int]:
        """The gates on paths of more than `goal` levels."""
        above = [0] * len(self.levels)
        for node in reversed(self.live):
            self.pause()
            for each in self.operands[node]:
                above[each] = max(above[each], above[node] + 1)
        return [node for node in self.live if self.levels[node] + above[node] > goal]


def from_netlist(netlist: Netlist, kind: Kind, pause: Pause) -> Graph:
    graph = Graph(netlist.inputs, kind, pause)
    if kind == "ands":
        graph.outputs = graph.add_aig(aig.from_netlist(netlist))
    elif kind == "ands+xors":
        graph.outputs = graph.add_netlist(lookups.with_program_gates(netlist))
    else:
        graph.outputs = graph.add_netlist(netlist)
    return graph
