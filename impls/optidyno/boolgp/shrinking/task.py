"""What stays the same through a search: the function, the cost and the backend."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.boolgp.backends.annealing import batch as b
from optidyno.boolgp.balancing import balanced
from optidyno.boolgp.circuits.netlist import Netlist
from optidyno.boolgp.proof import equivalence
from optidyno.boolgp.shrinking import graphs
from optidyno.boolgp.shrinking.cases import Function, random_words
from optidyno.boolgp.shrinking.costs import Cost
from optidyno.boolgp.shrinking.graphs import Graph, Graphs
from optidyno.boolgp.shrinking.tiers import Tiers

_COST_BITS, _MOST_EXCESS = 24, 2**14


def cost_in(rank: int) -> int:
    return rank >> _COST_BITS & (1 << _COST_BITS) - 1


def excess_in(rank: int) -> int:
    return rank >> 2 * _COST_BITS


def score_in(rank: Any) -> Any:
    """The cost, under any excess of depth, for a rank or an array of them."""
    return rank >> _COST_BITS


def ranks(cost: Cost, counts: NDArray[np.int64]) -> NDArray[np.int64]:
    """The depth past the limit, then the cost, then the count of gates, in one number."""
    others, xors, depths = counts.T
    excess = np.clip(
        depths - (b.NEVER if cost.max_depth is None else cost.max_depth), 0, _MOST_EXCESS
    )
    scores = (excess << _COST_BITS) + others + cost.of_xor * xors
    return np.asarray((scores << _COST_BITS) + others + xors)


@dataclass(frozen=True)
class Task:
    """One search's, with the conversions that depend on them."""

    function: Function
    cost: Cost
    tiers: Tiers
    pause: Callable[[], None]
    """Called during long work that changes no state. It raises to end it."""
    most_moves: int = 2**60
    """The whole budget, to which a first step is cut."""

    @property
    def inputs(self) -> int:
        return self.function.spec.inputs

    @cached_property
    def rules(self) -> b.Rules:
        return self.cost.rules

    def counts(self, members: Graphs) -> NDArray[np.int64]:
        return np.asarray(self.tiers.hashing(members.ends.sum()).counts(members, self.inputs))

    def ranks(self, members: Graphs) -> NDArray[np.int64]:
        return ranks(self.cost, self.counts(members))

    def rank(self, graph: Graph) -> int:
        return int(self.ranks(Graphs.of([graph]))[0])

    def size(self, graph: Graph) -> int:
        return len(graph.gates) - self.inputs - 2

    def hashed(self, graph: Graph, splits_xors: bool = False) -> Graph:
        passes = self.tiers.hashing(len(graph.gates))
        found: Graph = passes.hashed(graph, self.inputs, self.rules.free_inverters, splits_xors)
        return found

    def to_graph(self, netlist: Netlist) -> Graph | None:
        """None if the gate set cannot make it."""
        if (counted := graphs.in_gates_of(self.cost, netlist)) is None:
            return None
        graph = graphs.to_graph(self.cost, counted)
        return self.hashed(graph, self.cost.splits_xors and self.cost.max_depth is not None)

    def to_netlist(self, graph: Graph) -> Netlist:
        graph = self.hashed(graph, True) if self.cost.splits_xors else graph
        return graphs.to_netlist(self.cost, graph, self.inputs)

    def within_depth(self, graph: Graph) -> Graph:
        """The graph if it meets the limit, or else a proved one that comes as near as it can."""
        if self.cost.max_depth is None or not excess_in(self.rank(graph)):
            return graph
        before, limit = self.to_netlist(graph), self.cost.max_depth
        levels = limit
        while levels and excess_in(self.rank(graph)):
            after = balanced(before, levels, self.cost.levelled_as, self.pause)
            if equivalence.counterexample(before, after, self.pause) is not None:
                raise RuntimeError("optidyno has a fault: balancing changed a circuit's function")
            graph = min(graph, self.to_graph(after) or graph, key=self.rank)
            if after.depth > levels or not self.cost.gate_set:
                break
            # A gate set's inverters are levels too, so try again with room for them.
            levels = after.depth * limit // (limit + max(excess_in(self.rank(graph)), 1))
        return graph

    def fill(
        self,
        fields: NDArray[np.int64],
        heats: tuple[int, int],
        with_xors: NDArray[np.bool_] | bool,
        key: int,
    ) -> None:
        """Sets the chains' heats, keys and links."""
        links = self.rules.links
        fields[:, b.FIRST_HEAT], fields[:, b.LAST_HEAT] = heats
        fields[:, b.KEY] = random_words(key, len(fields)) >> 1
        xors = (links == b.XOR_LINK).sum() * self.cost.splits_xors
        fields[:, b.LINK_KINDS] = len(links) - xors * np.logical_not(with_xors)
