"""What `evolve` and `shrink` return."""

from dataclasses import dataclass
from typing import Any

import optidyno
from optidyno.boolgp.circuit import Circuit


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Result(optidyno.Result):
    """A circuit, and how it was found.

    From `evolve`, `value` is its share of wrong answers, and `evaluations` counts programs. From
    `shrink`, they are its cost and the moves made.
    """

    solution: Circuit
    """The best circuit. `solved` says whether it is proved right."""
    proof: str | None
    """"exhaustive" or "sat" if solved. "stepwise" if each change to a right circuit was proved."""
    generations: int
    """How many ran, over all outputs."""
    operations: int
    """Nodes, leaves included, times the cases that each was run on. Proofs are not counted."""
    counterexamples: int
    """How many failed proofs were fed back."""
    splits: int
    """How many times a stalled part was split. With none, one program makes each output."""
    evolved_nodes: int
    """In the programs that the circuit was made from."""
    shrink_seconds: float
    """Constructing and shrinking. From `evolve`, it is not part of `seconds`."""
    holdout_accuracy: float | None
    """The share of right answers on the rows that `holdout` kept back, if it kept any."""
    interrupted: bool
    """Whether Ctrl-C was pressed, even after the circuit was found. A loop of runs should end."""
    origin: str = "evolution"
    """Where the circuit that was shrunk came from: "evolution", "given", or a construction."""
    chains: int = 1
    """How many were annealed at once. With `seed` and `evaluations`, it repeats a `shrink`."""

    @property
    def solved(self) -> bool:
        """Whether the circuit is proved right on every case."""
        return self.proof is not None

    @property
    def message(self) -> str:
        """Why the run ended, and what it did not achieve."""
        if self.stop == optidyno.Stop.TARGET and self.fell_short and not self.solved:
            return "The circuit fits every row that it learned from, but not every one held out."
        return super().message

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Pickles from before `success` lack `fell_short`."""
        super().__setstate__({"fell_short": state["proof"] is None} | state)

    def _summary(self) -> dict[str, object]:
        circuit, lines = self.solution, super()._summary()
        lines["proof"] = self.proof or "none: not solved"
        lines["gates"] = f"{circuit.gate_count:,}, in a depth of {circuit.depth:,}"
        lines["origin"] = self.origin
        if self.holdout_accuracy is not None:
            lines["held out"] = f"{self.holdout_accuracy:.2%} right"
        return lines
