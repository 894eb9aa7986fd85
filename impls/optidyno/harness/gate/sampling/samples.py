"""The samples of one restart, and the tests of whether it has taken enough."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from statistics import fmean, median, quantiles
from typing import Any

from optidyno.harness.gate.sampling.processes import Failure

BASE, HEAD = 0, 1  # indexes into whatever comes in pairs
_MANY_SEEDS = 10
_FEWEST_TURNS = 8
_STEADY_ERROR = 0.01  # of the ratio, within one restart
_QUARTILES_APART = 1.35  # standard deviations

Calls = list[list[float]]
"""The samples that each call gave. The nth calls of the two sides had the same seed."""


@dataclass
class Samples:
    """What one restart of one case gave on BASE and on HEAD."""

    calls: tuple[Calls, Calls] = field(default_factory=lambda: ([], []))
    waits: tuple[list[float], list[float]] = field(default_factory=lambda: ([], []))
    """The share of each call that went in waiting for a core, and is still in its samples."""
    failures: dict[int, Failure] = field(default_factory=dict)
    is_boolean: bool = False

    def add(self, index: int, reply: dict[str, Any]) -> None:
        """A worker's reply to a request for samples."""
        for value in reply["values"]:
            if not math.isfinite(value):  # asv reads NaN as a skip
                raise Failure(f"gave {'NaN' if math.isnan(value) else value}", is_skip=True)
        self.calls[index].append(list(reply["values"]))
        self.waits[index].append(reply.get("waited", 0.0))
        self.is_boolean |= reply.get("is_boolean", False)

    def extend(self, other: "Samples") -> None:
        for index in (BASE, HEAD):
            self.calls[index].extend(other.calls[index])
            self.waits[index].extend(other.waits[index])
        self.failures |= other.failures
        self.is_boolean |= other.is_boolean

    def in_total(self) -> "Samples":
        """As one call on each side, with the mean time of them all."""
        total = Samples()
        for index, (calls, waits) in enumerate(zip(self.calls, self.waits, strict=True)):
            means = list(map(fmean, calls))
            waited = fmean(waits, means) if any(waits) and min(means) > 0 else 0.0
            total.add(index, {"values": [fmean(means)], "waited": waited})
        return total

    @property
    def is_identical_over_seeds(self) -> bool:
        """Too many numbers agree for that to be draws."""
        base, head = self.calls
        is_telling = bool(base) and (len(set(base[0])) > 2 or len(base[0]) >= _MANY_SEEDS)
        return is_telling and base == head

    def is_steady(self, effort: int, are_few_enough: bool) -> bool:
        """More turns in these two processes would add little."""
        if all(calls[-1] == calls[-2] for calls in self.calls):
            return True
        base, head = ([median(call) for call in calls] for calls in self.calls)
        if (len(base) < _FEWEST_TURNS and not are_few_enough) or min(base + head) <= 0:
            return False
        low, _, high = quantiles(math.log(h) - math.log(b) for b, h in zip(base, head, strict=True))
        return high - low < _STEADY_ERROR * math.sqrt(len(base) / effort) * _QUARTILES_APART


@contextmanager
def noting_failure(samples: Samples, index: int) -> Iterator[None]:
    try:
        yield
    except Failure as failure:
        samples.failures[index] = failure
