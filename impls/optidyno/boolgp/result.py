"""What `evolve` returns."""

from dataclasses import dataclass
from typing import Any

import optidyno
from optidyno.boolgp.circuit import Circuit


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Result(optidyno.Result):
    """An evolved circuit. `value` is its share of wrong answers; `evaluations` counts programs."""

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

    @property
    def message(self) -> str:
        """Why the run ended, and what it did not achieve."""
        if self.stop == optidyno.Stop.TARGET and self.fell_short:
            return "The circuit fits every row that it learned from, but not every one held out."
        return super().message

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Pickles from before `success` lack `fell_short`."""
        super().__setstate__({"fell_short": state["proof"] is None} | state)

    def _summary(self) -> dict[str, object]:
        circuit, lines = self.solution, super()._summary()
        lines["proof"] = self.proof or "none: not solved"
        lines["gates"] = f"{circuit.gate_count:,}, in a depth of {circuit.depth:,}"
        if self.holdout_accuracy is not None:
            lines["held out"] = f"{self.holdout_accuracy:.2%} right"
        return lines
