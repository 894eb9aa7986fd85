"""All that a run has done so far: what a checkpoint holds."""

from dataclasses import dataclass, field

from optidyno.boolgp.backends.job import NO_ERRORS_YET, Status
from optidyno.boolgp.circuits.words import Words
from optidyno.boolgp.evolution.parts import Part
from optidyno.boolgp.settings import Settings


@dataclass
class Population:
    """It works on the first open part."""

    pinned: Words
    status: Status = field(default_factory=Status)
    review: tuple[int, int] = (0, NO_ERRORS_YET)
    """The generations and the fewest errors, when its progress was last found to be real."""
    parents: list[bytes] = field(default_factory=list)
    """Fetched from the backend only for a checkpoint."""


@dataclass
class State:
    settings: Settings
    seed: int
    parts: list[Part]
    population: Population | None = None
    generations: int = 0
    operations: int = 0
    counterexamples: int = 0
    seconds: float = 0.0
    """Of the calls before this one."""
