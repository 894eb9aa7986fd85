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
    generations: int
    operations: int
    seconds: float
    output: str | None = None
    errors: int | None = None
    """The fewest that a program of the present population has made, out of `cases`."""
    cases: int | None = None
    gates: int | None = None
