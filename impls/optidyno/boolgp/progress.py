"""What a callback is told of a run in progress, and how the bar words it."""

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


def describe(now: Progress) -> tuple[float | None, str]:
    """The bar's share and text."""
    if now.errors is None or now.cases is None:
        return None, f"{now.stage}: {now.gates:,} gates"
    name = "".join(each for each in str(now.output) if each.isprintable())
    description = (
        f"{name:.12}: {now.errors:,} of {now.cases:,} wrong, "
        f"generation {now.generations:,}, {now.operations / now.seconds:.1e} GPop/s"
    )
    # A guess gets half right. The bar is never full, or its clock would stop.
    return max(now.cases - 2 * now.errors, 0) / (now.cases + 1), description
