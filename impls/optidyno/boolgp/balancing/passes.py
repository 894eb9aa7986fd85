"""The order in which passes are tried: those that add the fewest gates come first."""

from collections.abc import Callable, Iterator

from optidyno.boolgp.balancing.collapsing import collapsed
from optidyno.boolgp.balancing.graph import Graph, Kind, Pause, from_netlist
from optidyno.boolgp.balancing.mapping import Effort, as_lookups, remapped
from optidyno.boolgp.balancing.trees import with_balanced_trees
from optidyno.boolgp.circuits.netlist import Netlist

_QUICK = Effort(4, 3, thorough=False)
# A pass that gains no level hands over to the next effort. Early choices can lead to a dead end,
# so each schedule starts afresh.
_SCHEDULES = (
    (_QUICK,),
    (Effort(6, 5, narrow=True), Effort(6, 8)),
    (Effort(6, 5), Effort(6, 8, narrow=True, eager=True)),
)
_GROWTH, _SPARE_GATES = 8, 2000  # a schedule also ends at this multiple of the gates, plus these


def balanced(netlist: Netlist, max_depth: int, kind: Kind, pause: Pause) -> Netlist:
    """The same function within `max_depth` levels of gates of that kind, or the shallowest found.

    Its inverters are folded, as by `without_inverters`. `pause` is called for every gate that a
    pass visits, so it should be cheap, and it may raise.
    """
    start = best = from_netlist(netlist, kind, pause)

    def rank(graph: Graph) -> tuple[int, int]:
        return max(graph.depth, max_depth), len(graph.live)

    if start.depth > max_depth:
        if kind == "lut3":
            graphs = _lookup_passes(start, from_netlist(netlist, "ands+xors", pause), max_depth)
        else:
            graphs = _passes(start, lambda: max_depth)
        for graph in graphs:
            best = min(best, graph, key=rank)
            if best.depth <= max_depth:
                break
    if best.depth > max_depth or len(best.live) > 2 * len(start.live):
        flat = collapsed(best if best.depth > max_depth else start, max_depth)
        best = min(best, flat, key=rank)
    return best.finish(best.outputs)


def _passes(start: Graph, target: Callable[[], int]) -> Iterator[Graph]:
    """Graphs that tend to be ever shallower, until passes stop gaining."""
    most = _GROWTH * len(start.live) + _SPARE_GATES
    yield (start := with_balanced_trees(start, target()))
    for efforts in _SCHEDULES:
        graph, lowest, step, place = start, start.depth, start.depth, 0
        while place < len(efforts) and len(graph.live) <= most:
            goal = max(target(), graph.depth - step)
            yield (graph := with_balanced_trees(remapped(graph, goal, efforts[place]), goal))
            gain = max(lowest - graph.depth, 0)
            # Paths that the next pass is unlikely to bring to the fore are left alone.
            lowest, step = lowest - gain, 2 * gain + 2
            if efforts[place] == _QUICK and 2 * gain < lowest - target():
                break  # small cuts would not get there
            place = 0 if gain else place + 1


def _lookup_passes(start: Graph, pairs: Graph, max_depth: int) -> Iterator[Graph]:
    """Maps ever shallower graphs of two-input gates, then balances the best mapping itself."""
    yield (best := as_lookups(start, max_depth))
    target = pairs.depth * max_depth // max(best.depth, 1)
    for graph in _passes(pairs, lambda: target):  # noqa: B023 (it follows each mapping)
        yield (mapped := as_lookups(graph, max_depth))
        best = min(best, mapped, key=lambda each: (each.depth, len(each.live)))
        target = graph.depth * max_depth // max(mapped.depth, 1)
    for graph in _passes(best, lambda: max_depth):
        yield as_lookups(graph, max_depth)
