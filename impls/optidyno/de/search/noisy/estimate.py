"""The value of a noisy objective at one point."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.de.search.noisy.distribution import Floats


@dataclass(frozen=True, eq=False)
class Estimate:
    point: NDArray[Any]
    costs: Floats
    """From evaluations that had no part in choosing the point. A failed one is infinite."""

    @property
    def values(self) -> Floats:
        return self.costs[self.costs < np.inf]

    @property
    def mean(self) -> float:
        """Equal values give that very value."""
        if not len(values := self.values) or values.min() == values.max():
            return float(values.min(initial=math.inf))
        return float((values / len(values)).sum())

    @property
    def noise(self) -> float:
        """The values' standard deviation, or NaN if there are too few to tell."""
        if len(values := self.values) < 2 or not math.isfinite(mean := self.mean):
            return math.nan
        return math.hypot(*((values - mean) / math.sqrt(len(values) - 1)).tolist())

    @property
    def stderr(self) -> float:
        return self.noise / math.sqrt(len(self.values) or 1)

    @property
    def robust_noise(self) -> float:
        """As `noise` is for normal values, but from the gaps between them, less the largest."""
        if len(values := self.values) < 2 or not math.isfinite(self.mean):
            return 0.0
        gaps = np.abs(values / 2 - np.roll(values, 1) / 2)
        return float(np.median(gaps) / 0.5 or gaps.mean() / 0.56)
