"""The samples of one restart, and the tests of whether it has taken enough."""

import math
from dataclasses import dataclass, field
from statistics import median, quantiles

from optidyno.harness.gate.sampling.processes import Failure

BASE, HEAD = 0, 1  # indexes into whatever comes in pairs
_MANY_SEEDS = 10
_STEADY_ERROR = 0.01  # of the ratio, within one restart
_QUARTILES_APART = 1.35  # standard deviations

Calls = list[list[float]]
"""The samples that each call gave. The nth calls of the two sides had the same seed."""


@dataclass
class Samples:
    """What one restart of one case gave on BASE and on HEAD."""

    calls: tuple[Calls, Calls] = field(default_factory=lambda: ([], []))
    failures: dict[int, Failure] = field(default_factory=dict)

    @property
    def is_identical_over_seeds(self) -> bool:
        """Too many numbers agree for that to be draws."""
        base, head = self.calls
        is_telling = bool(base) and (len(set(base[0])) > 2 or len(base[0]) >= _MANY_SEEDS)
        return is_telling and base == head

    @property
    def is_steady(self) -> bool:
        """More turns in these two processes would add little."""
        if all(calls[-1] == calls[-2] for calls in self.calls):
            return True
        base, head = ([median(call) for call in calls] for calls in self.calls)
        if len(base) < 4 or min(base + head) <= 0:
            return False
        low, _, high = quantiles(math.log(h) - math.log(b) for b, h in zip(base, head, strict=True))
        return high - low < _STEADY_ERROR * math.sqrt(len(base)) * _QUARTILES_APART
