"""SOP balancing over priority cuts (Mishchenko, Brayton, Jang and Kravets, ICCAD 2011).

With cuts of three leaves and lookups for gates, the same pass is technology mapping.
"""

from typing import NamedTuple

from optidyno.boolgp.balancing.formulas import SPAN, add_formula, delays, plan
from optidyno.boolgp.balancing.graph import Graph, Kind
from optidyno.boolgp.balancing.tables import ONES, TABLES, gathered, spread
from optidyno.boolgp.circuits.gates import FUNCTIONS


class Effort(NamedTuple):
    leaves: int
    """The most that a cut has."""
    cuts: int
    """How many of a node's cuts its readers extend."""
    narrow: bool = False
    """Whether fewer leaves count before fewer gates, among cuts of one level."""
    thorough: bool = True
    """Whether a gate that is in time as it stands may also change, which can free a later pass."""
    eager: bool = False
    """Whether each output comes as near the goal as it can, though the slowest cannot follow."""


class Cut(NamedTuple):
    """A node as a function of earlier ones. The best sorts first."""

    level: int
    width: int
    """Its leaves, where the effort prefers narrow cuts, or else 0."""
    flow: float
    """Its gates, and its share of those below it."""
    leaves: tuple[int, ...]
    table: int
    arrivals: tuple[int, ...]


def remapped(graph: Graph, goal: int, effort: Effort) -> Graph:
    """Speeds up paths of more than `goal` levels, as far as the slowest can follow."""
    return _Mapper(graph, graph.kind, graph.late(goal), effort).cover(goal)


def as_lookups(graph: Graph, goal: int) -> Graph:
    """Packs all gates into three-input lookups, few within `goal` levels, or else shallow."""
    return _Mapper(graph, "lut3", graph.live, Effort(3, 10, narrow=True)).cover(goal)


class _Mapper:
    def __init__(self, graph: Graph, kind: Kind, nodes: list[int], effort: Effort) -> None:
        self.graph, self.kind, self.effort = graph, kind, effort
        self.earliest, self.flows = graph.levels.copy(), [0.0] * len(graph.levels)
        self.cuts: dict[int, list[Cut]] = {}
        for node in nodes:
            graph.pause()
            cuts = sorted(self._cut(*each) for each in self._functions(node).items())
            cheapest = {cut.level: cut for cut in sorted(cuts, key=lambda cut: -cut.flow)}
            self.cuts[node] = sorted({*cuts[: effort.cuts], *cheapest.values()})
            self.earliest[node] = cuts[0].level
            self.flows[node] = min(cut.flow for cut in cuts) / graph.fanouts[node]

    def _functions(self, node: int) -> dict[tuple[int, ...], int]:
        """The node's table over each union of its operands' cuts that is small enough."""
        unions: dict[frozenset[int], tuple[tuple[tuple[int, ...], int], ...]] = {frozenset(): ()}
        for operand in self.graph.operands[node]:
            offers = [cut[3:5] for cut in self.cuts.get(operand, ())[: self.effort.cuts]]
            unions = {
                union: (*parts, offer)
                for before, parts in unions.items()
                for offer in [((operand,), TABLES[0]), *offers]
                if len(union := before.union(offer[0])) <= self.effort.leaves
            }
        function, found = FUNCTIONS[self.graph.codes[node]], {}
        for union, parts in unions.items():
            leaves = sorted(union)
            tables = [spread(table, tuple(map(leaves.index, own))) for own, table in parts]
            table, places = gathered(function(*[*tables, 0][:3]) & ONES)
            found[tuple([leaves[each] for each in places])] = table
        return found

    def _cut(self, leaves: tuple[int, ...], table: int) -> Cut:
        levels = [self.earliest[each] for each in leaves]
        start = max(levels, default=0) - SPAN
        arrivals = tuple([each - start if each > start else 0 for each in levels])
        level, gates, _ = plan(table, arrivals, self.kind)
        flow = gates + sum([self.flows[each] for each in leaves])
        width = len(leaves) if self.effort.narrow else 0
        return Cut(start + level if leaves else 0, width, flow, leaves, table, arrivals)

    def cover(self, goal: int) -> Graph:
        """From the outputs down, takes each needed node's cheapest cut that is in time."""
        graph, outputs = self.graph, [each >> 1 for each in self.graph.outputs]
        if not self.effort.eager:
            goal = max([goal, *[self.earliest[each] for each in outputs]])
        required = {each: max(goal, self.earliest[each]) for each in outputs}
        chosen: dict[int, Cut] = {}

        def price(cut: Cut) -> float:
            return cut.flow - sum([self.flows[each] for each in cut.leaves if each in required])

        for node in reversed(graph.live):
            if (due := required.get(node)) is None:
                continue
            graph.pause()
            if node in self.cuts and (graph.levels[node] > due or self.effort.thorough):
                timely = [cut for cut in self.cuts[node] if cut.level <= due]
                cut = chosen[node] = min(timely or self.cuts[node][:1], key=price)
                paths = [*zip(cut.leaves, delays(cut.table, cut.arrivals, self.kind), strict=True)]
            else:
                paths = [(each, 1) for each in graph.operands[node]]
            for leaf, delay in paths:
                required[leaf] = min(required.get(leaf, due), due - delay)

        def make(new: Graph, node: int, literals: dict[int, int]) -> int | None:
            if (cut := chosen.get(node)) is None:
                return None
            formula = plan(cut.table, cut.arrivals, self.kind).formula
            return add_formula(new, formula, [literals[each] for each in cut.leaves])

        return graph.rebuilt([node for node in graph.live if node in required], make, self.kind)
