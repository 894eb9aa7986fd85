"""What a callback is told of a run in progress."""

import math
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Progress:
    """A run so far. Fields that do not apply to the stage are None."""

    stage: str
    """"search", "shrink" or "prove"."""
    value: float = math.nan
    """The share of wrong answers of the whole circuit, as it stands."""
    evaluations: int = 0
    """The programs evaluated so far, or in `shrink`, the moves made."""
    generations: int
    """How many have run."""
    operations: int
    """Nodes, leaves included, times the cases that each was run on."""
    seconds: float
    """Wall time of the search so far."""
    output: str | None = None
    """The name of the one that is being evolved."""
    errors: int | None = None
    """The fewest that a program of the present population has made, out of `cases`."""
    cases: int | None = None
    """How many fitness cases each program is run on."""
    gates: int | None = None
    """The circuit's size, as it stands."""
