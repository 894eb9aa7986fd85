"""What a search has done so far. With the loop's seed and tally, it makes a checkpoint."""

from dataclasses import dataclass, field

from optidyno.boolgp.backends.job import NO_ERRORS_YET, Status
from optidyno.boolgp.circuits.words import Words
from optidyno.boolgp.evolution.parts import Part
from optidyno.boolgp.problems.problem import Problem
from optidyno.boolgp.settings import Settings


@dataclass
class Population:
    """The population that is at work on the first open part."""

    pinned: Words
    """Counterexamples, which lead every sample."""
    status: Status = field(default_factory=Status)
    review: tuple[int, int] = (0, NO_ERRORS_YET)
    """The generations and the fewest errors, when its progress was last found to be real."""
    parents: list[bytes] = field(default_factory=list)
    """Fetched from the backend only for a checkpoint."""


@dataclass
class State:
    """The parts of a problem, each with its best program, and the present population."""

    problem: Problem
    settings: Settings
    parts: list[Part]
    population: Population | None = None
    operations: int = 0
    counterexamples: int = 0
