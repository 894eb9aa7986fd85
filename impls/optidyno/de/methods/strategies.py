"""The classic strategies. Every mutant is `a + F * ((b - c) + (d - e))`, so each is a table row."""

from dataclasses import dataclass
from typing import Any

CONVERGENCE_PERIOD = 50
"""The generations between checks for convergence."""

SELF, R1, R2, R3, R4, R5, BEST = range(7)
"""Who can fill a term: the member itself, one of five distinct others, or the best member."""

_MUTATIONS = {
    "rand1": (R1, R2, R3),
    "best1": (BEST, R1, R2),
    "rand2": (R1, R2, R3, R4, R5),
    "best2": (BEST, R1, R2, R3, R4),
    "randtobest1": (R1, BEST, R1, R2, R3),
    "currenttobest1": (SELF, BEST, SELF, R1, R2),
}


@dataclass(frozen=True)
class Strategy:
    name: str
    roles: tuple[int, ...]
    exponential: bool
    """Crossover takes one run of neighbouring genes, as against each gene on its own."""

    @property
    def donors(self) -> int:
        return max(role for role in self.roles if role != BEST)

    @property
    def smallest_population(self) -> int:
        return self.donors + 1


def mutant(terms: list[Any], scale: Any) -> Any:
    """From one array or tensor for each role. The kernels round in this same order."""
    difference = terms[1] - terms[2]
    if len(terms) == 5:
        difference = difference + (terms[3] - terms[4])
    return terms[0] + scale * difference


STRATEGIES = {
    mutation + crossover: Strategy(mutation + crossover, roles, crossover == "exp")
    for mutation, roles in _MUTATIONS.items()
    for crossover in ("bin", "exp")
}
