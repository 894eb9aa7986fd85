"""Replaces late outputs that read few inputs with two-level covers."""

from optidyno.boolgp.balancing.formulas import add_formula, product, sum_of
from optidyno.boolgp.balancing.graph import Graph
from optidyno.boolgp.balancing.tables import variable
from optidyno.boolgp.circuits.covers import isop
from optidyno.boolgp.circuits.gates import FUNCTIONS

MAX_SUPPORT = 16
MAX_CUBES = 4096


def collapsed(graph: Graph, goal: int) -> Graph:
    """An output past `goal` levels takes its cover, or its inverse's, if that is earlier."""
    supports = _supports(graph)
    late = {each >> 1 for each in graph.outputs if graph.levels[each >> 1] > goal}
    groups: dict[frozenset[int], list[int]] = {}
    for node in sorted(late):
        if (support := supports[node]) is not None:
            groups.setdefault(support, []).append(node)
    if not groups:
        return graph
    functions: dict[int, tuple[int, list[int]]] = {}
    for support, nodes in groups.items():
        tables = _tables(graph, sorted(support), nodes)
        functions |= {node: (tables[node], sorted(support)) for node in nodes}

    def make(new: Graph, node: int, _: dict[int, int]) -> int | None:
        if node not in functions:
            return None
        table, inputs = functions[node]
        ones, offers = (1 << (1 << len(inputs))) - 1, []
        for sign, cases in enumerate((table, table ^ ones)):
            cubes = isop(cases, cases, len(inputs), graph.pause)
            if len(cubes) <= MAX_CUBES:
                formula = sum_of([product(cube) for cube in cubes], sign)
                literal = add_formula(new, formula, [2 * each for each in inputs])
                offers.append((max(goal, new.levels[literal >> 1]), len(cubes), literal))
        return min(offers)[2] if offers and min(offers)[0] < graph.levels[node] else None

    return graph.rebuilt(graph.live, make)


def _supports(graph: Graph) -> dict[int, frozenset[int] | None]:
    """The inputs that each node reads, or None if they are too many."""
    found: dict[int, frozenset[int] | None] = {
        each: frozenset([each]) for each in range(graph.inputs)
    }
    for node in graph.live:
        graph.pause()
        parts = [part for each in graph.operands[node] if (part := found[each])]
        union = frozenset[int]().union(*parts)
        small = len(parts) == len(graph.operands[node]) and len(union) <= MAX_SUPPORT
        found[node] = union if small else None
    return found


def _tables(graph: Graph, inputs: list[int], roots: list[int]) -> dict[int, int]:
    tables = {each: variable(place, len(inputs)) for place, each in enumerate(inputs)}
    ones, stack = (1 << (1 << len(inputs))) - 1, roots.copy()
    while stack:
        graph.pause()
        operands = graph.operands[node := stack.pop()]
        if missing := [each for each in operands if each not in tables]:
            stack += node, missing[0]
        else:
            values = [*[tables[each] for each in operands], 0][:3]
            tables[node] = FUNCTIONS[graph.codes[node]](*values) & ones
    return tables
