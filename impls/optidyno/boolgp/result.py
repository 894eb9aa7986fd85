"""What `evolve` returns."""

from dataclasses import dataclass

import optidyno
from optidyno.boolgp.circuit import Circuit


@dataclass(frozen=True, kw_only=True, eq=False)
class Result(optidyno.Result):
    """`value` is the share of wrong answers, and `evaluations` counts programs."""

    solution: Circuit
    proof: str | None
    """"exhaustive" or "sat" if solved."""
    generations: int
    operations: int
    """Nodes, leaves included, times the cases that each was run on. Proofs are not counted."""
    counterexamples: int
    """How many failed proofs were fed back."""
    splits: int
    """How many times a stalled part was split. With none, one program makes each output."""
    evolved_nodes: int
    """In the programs that the circuit was made from."""
    shrink_seconds: float
    """Not part of `seconds`."""
    holdout_accuracy: float | None
    interrupted: bool
    """Whether Ctrl-C was pressed, even after the circuit was found. A loop of runs should end."""

    @property
    def solved(self) -> bool:
        """Whether the circuit is proved right on every case."""
        return self.proof is not None
