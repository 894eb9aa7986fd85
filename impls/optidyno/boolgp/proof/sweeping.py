"""SAT sweeping: merges equal nodes from the inputs on, so that each proof rests on the last."""

import bisect
from collections.abc import Callable
from contextlib import closing, suppress

from optidyno.boolgp.circuits.aig import Aig
from optidyno.boolgp.proof import cuts
from optidyno.boolgp.proof.candidates import Candidates
from optidyno.boolgp.proof.cones import ConeSolver, Unsettled

_FIRST_CONFLICTS = 500
_GROWTH = 8
_NODES_PER_PAUSE = 256
_NEAR_RIVALS = 4
_NEAR_LEVELS = 16


class _Differ(Exception):
    """Its argument is a case that tells two outputs apart."""


def sweep(graph: Aig, pause: Callable[[], None], effort: float) -> int | None:
    """A case on which outputs 2 i and 2 i + 1 differ for some i, if there is one."""
    fanins = [(0, 0)] * (graph.inputs + 1) + graph.ands
    pairs = list(zip(graph.outputs[::2], graph.outputs[1::2], strict=True))
    with closing(ConeSolver(graph.inputs, fanins, pause, effort)) as solver:
        sweeper, conflicts = _Sweeper(graph.inputs, fanins, pairs, solver, pause), _FIRST_CONFLICTS
        try:
            while sweeper.pairs:
                sweeper.merge_nodes(conflicts)
                conflicts *= _GROWTH
                sweeper.settle_outputs(conflicts)
        except _Differ as found:
            return int(found.args[0])
    return None


class _Sweeper:
    """Nodes keep their numbers and functions. Merging points `fanins` at earlier, equal nodes."""

    def __init__(
        self,
        inputs: int,
        fanins: list[tuple[int, int]],
        pairs: list[tuple[int, int]],
        solver: ConeSolver,
        pause: Callable[[], None],
    ) -> None:
        self.inputs, self.fanins, self.solver, self.pause = inputs, fanins, solver, pause
        self.pairs = [(a, b) for a, b in pairs if a != b]
        """The outputs that are not yet proved equal."""
        self.candidates = Candidates(inputs, fanins, self.pairs, pause)
        self.levels = [0] * len(fanins)
        self.rivals: dict[int, list[tuple[int, int]]] = {}
        """For the head of a class, the level and literal of each member that stayed unsettled."""

    def merge_nodes(self, conflicts: int) -> None:
        """One pass over what the open outputs depend on."""
        fanins, levels = self.fanins, self.levels
        nodes = self._live_nodes()
        self.candidates.restart(nodes)
        self.rivals.clear()
        self.solver.restart(is_hard=conflicts > _FIRST_CONFLICTS)
        merged = list(range(2 * len(fanins)))
        hashed: dict[tuple[int, int], int] = {}
        doubtful: set[int] = set()
        for count, node in enumerate(nodes):
            if count % _NODES_PER_PAUSE == 0:
                self.pause()
            a, b = fanins[node]
            a, b = merged[a], merged[b]
            a, b = fanins[node] = (a, b) if a > b else (b, a)
            if b == 0 or a == b ^ 1:
                equal = 0
            elif b == 1 or a == b:
                equal = a
            elif (equal := hashed.get((a, b), -1)) < 0:
                levels[node] = 1 + max(levels[a >> 1], levels[b >> 1])
                # What follows a pair that was too hard is seldom easier.
                if is_doubtful := a >> 1 in doubtful or b >> 1 in doubtful:
                    doubtful.add(node)
                try:
                    equal = self._earliest_equal(node, conflicts // (16 if is_doubtful else 1))
                except Unsettled:
                    equal = 2 * node
                    doubtful.add(node)
                hashed[a, b] = equal
            merged[2 * node], merged[2 * node + 1] = equal, equal ^ 1
        self.pairs = [(merged[a], merged[b]) for a, b in self.pairs if merged[a] != merged[b]]

    def settle_outputs(self, conflicts: int) -> None:
        self.candidates.refine()
        self._stop_if_refuted()
        for pair in list(self.pairs):
            try:
                case = self.solver.difference(*pair, conflicts)
            except Unsettled:
                conflicts = max(conflicts // 2, 1)  # or many hard outputs would outweigh the sweep
                continue
            if case is not None:
                raise _Differ(case)
            self.pairs.remove(pair)

    def _earliest_equal(self, node: int, conflicts: int) -> int:
        """A literal, which is the node's own if it is like no other."""
        while True:
            self._stop_if_refuted()
            head = self.candidates.match(node)
            if head >> 1 == node:
                return head
            # Two copies of a node may be easy to prove equal, though neither is to their head.
            rivals = self.rivals.setdefault(head >> 1, [])
            near = [rival ^ head & 1 for rival in _nearest(rivals, self.levels[node])]
            for other in (head, *near):
                if cuts.agree(self.fanins, self.levels, 2 * node, other):
                    return other
            try:
                case = self.solver.difference(2 * node, head, conflicts // (1 + len(rivals)))
            except Unsettled:
                if self.candidates.refine():
                    continue
                with suppress(Unsettled):
                    if near and self.solver.difference(2 * node, near[0], conflicts) is None:
                        return near[0]
                bisect.insort(rivals, (self.levels[node], 2 * node + (head & 1)))
                raise
            if case is None:
                return head
            self.candidates.split(node, case)

    def _stop_if_refuted(self) -> None:
        if self.candidates.refutation is not None:
            raise _Differ(self.candidates.refutation)

    def _live_nodes(self) -> list[int]:
        live = {literal >> 1 for pair in self.pairs for literal in pair}
        for node in range(len(self.fanins) - 1, self.inputs, -1):
            if node in live:
                a, b = self.fanins[node]
                live.update((a >> 1, b >> 1))
        return sorted(node for node in live if node > self.inputs)


def _nearest(rivals: list[tuple[int, int]], level: int) -> list[int]:
    """A few literals from about that level, the closest first."""
    middle = bisect.bisect(rivals, (level, 0))
    around = rivals[max(middle - _NEAR_RIVALS, 0) : middle + _NEAR_RIVALS]
    gaps = sorted((abs(other - level), literal) for other, literal in around)
    return [literal for gap, literal in gaps if gap <= _NEAR_LEVELS]
