"""The chains of a search, and the best circuit that they share."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from optidyno.boolgp.backends.annealing import batch as b
from optidyno.boolgp.shrinking.graphs import Graph, Graphs, room_for
from optidyno.boolgp.shrinking.schedule import Schedule

STRETCH, SLOT, WITH_XORS, START = range(4)
"""The columns of `traits`. `START` says which start the member came from."""


@dataclass
class Population:
    """All that a search needs to go on."""

    chains: int
    best: Graph
    best_start: int
    origins: list[str]
    """How each start was made."""
    members: Graphs
    traits: NDArray[np.int64]
    samples: NDArray[np.uint64]
    """Each member's. They have no words until a circuit is annealed whole."""
    mistakes: NDArray[np.uint64]
    """Cases near those on which a proof failed, with a row for each input."""
    racing: int = 0
    """Coolings left in which the starts compete, and half of them drop out."""
    is_seeded: bool = False
    """Whether the starts that come later have joined."""
    schedule: Schedule = field(default_factory=Schedule)

    @staticmethod
    def of(graph: Graph, inputs: int, origin: str, chains: int) -> "Population":
        return Population(
            chains=chains,
            best=graph,
            best_start=0,
            origins=[origin],
            members=Graphs.of([graph]),
            traits=np.array([[b.FIRST_STRETCH, 0, 0, 0]]),
            samples=np.zeros((1, 0, 0), np.uint64),
            mistakes=np.zeros((inputs, 0), np.uint64),
        )

    def keep(self, places: NDArray[np.intp], count: int) -> None:
        """Those members, repeated in turn until there are that many."""
        places = np.resize(places, count)
        gates, outputs, ends = self.members.take(places)
        room = room_for(int(ends.max()))
        gates = np.pad(gates[:, :room], ((0, 0), (0, max(room - gates.shape[1], 0)), (0, 0)))
        self.members = Graphs(gates, outputs, ends)
        self.traits, self.samples = self.traits[places], self.samples[places]

    def add(self, graphs: list[Graph], traits: list[tuple[int, int]]) -> None:
        """New members, with their `WITH_XORS` and `START`. They take the first one's sample."""
        self.members = Graphs.of([*self.members.members(), *graphs])
        self.traits = np.vstack([self.traits, [(b.FIRST_STRETCH, 0, *each) for each in traits]])
        self.samples = np.vstack([self.samples, self.samples[[0] * len(graphs)]])

    def replace(self, places: NDArray[np.bool_]) -> None:
        """Those members become the best circuit."""
        end, (gates, outputs, ends) = len(self.best.gates), self.members
        gates = np.pad(gates, ((0, 0), (0, max(end - gates.shape[1], 0)), (0, 0)))
        gates[places, :end], outputs[places], ends[places] = *self.best, end
        self.members, self.traits[places, START] = Graphs(gates, outputs, ends), self.best_start
