"""Rebuilds trees of ANDs and of XORs by the arrival of their leaves, which adds no gate."""

from optidyno.boolgp.balancing.graph import Graph
from optidyno.boolgp.circuits.gates import AND, LUT, XOR

# Each two-input node as an AND or XOR: the sign of its result, and those of its operands.
_READINGS = {
    LUT + 0xC0: (AND, 0, (0, 0)),
    LUT + 0x30: (AND, 0, (0, 1)),
    LUT + 0x0C: (AND, 0, (1, 0)),
    LUT + 0xFC: (AND, 1, (1, 1)),
    LUT + 0x3C: (XOR, 0, (0, 0)),
}


def with_balanced_trees(graph: Graph, goal: int) -> Graph:
    """Only gates on paths of more than `goal` levels move, and lookups stay."""
    if graph.kind == "lut3":
        return graph
    late, inner = set(graph.late(goal)), set()
    leaves: dict[int, list[int]] = {}
    for root in reversed(graph.live):
        if root in late and root not in inner:
            leaves[root], stack = [], [root]
            while stack:
                graph.pause()
                node = stack.pop()
                code, _, signs = _READINGS[graph.codes[node]]
                for each, sign in zip(graph.operands[node], signs, strict=True):
                    private = each in late and graph.fanouts[each] == 1
                    if private and _READINGS[graph.codes[each]][:2] == (code, sign):
                        inner.add(each)
                        stack.append(each)
                    else:
                        leaves[root].append(2 * each + sign)

    def make(new: Graph, node: int, literals: dict[int, int]) -> int | None:
        if node not in leaves:
            return None
        code, sign, _ = _READINGS[graph.codes[node]]
        parts = [literals[each >> 1] ^ each & 1 for each in leaves[node]]
        return new.add_tree(code, set(parts) if code == AND else parts) ^ sign

    return graph.rebuilt([node for node in graph.live if node not in inner], make)
