"""The model's answer to a noisy search."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, kw_only=True, eq=False)
class Recommendation:
    """The trial that the model believes to be the best, of those that are complete and feasible."""

    solution: Any
    """A study's parameters by name, or a point."""
    number: int
    """The trial's number, or the place of the point among the results."""
    value: float
    """What the model expects there, without the noise."""
    interval: tuple[float, float]
    """Holds that value with a chance of 95%, if the model is right."""
