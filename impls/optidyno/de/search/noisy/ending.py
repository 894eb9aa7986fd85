"""The measurement that ends a noisy run.

A point that is in doubt is checked first. Those values have then had a part in choosing it, so they
are dropped, and the answer's mean is of later ones alone.
"""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from optidyno.core.result import Stop
from optidyno.de.search.noisy.estimate import Estimate


@dataclass(frozen=True, eq=False)
class Ending:
    stop: str
    estimate: Estimate
    count: int
    """The evaluations that the answer is to have."""
    checks: int
    """Those that are still to come before them."""

    @classmethod
    def at(cls, point: NDArray[Any], stop: Stop, count: int, checks: int = 0) -> Self:
        return cls(stop.value, Estimate(point, np.zeros(0)), count, checks)

    @property
    def missing(self) -> int:
        """From the check, or else from the answer."""
        return self.checks or self.count - len(self.estimate.costs)

    def after(
        self, new: Estimate, answer: Estimate | None, noise: float, target: float | None
    ) -> tuple[Self | None, Estimate | None]:
        """Itself, or None if the search is to go on; and the answer."""
        estimate = Estimate(new.point, np.concatenate([self.estimate.costs, new.costs]))
        now = replace(self, estimate=estimate, checks=max(self.checks - len(new.costs), 0))
        goal = target if self.stop == Stop.TARGET else None
        if not self.checks:
            is_enough = not now.missing or len(estimate.values) >= len(
                answer.values if answer else []
            )
            has_missed = goal is not None and not now.missing and estimate.mean > goal
            is_answer = is_enough and (estimate.mean < math.inf or not answer)
            return None if has_missed else now, estimate if is_answer else answer
        if now.checks:
            return now, answer
        assert answer
        if goal is not None and not estimate.mean + 2 * estimate.stderr <= goal:
            return None, answer
        is_sound = goal is not None or not _is_worse(estimate, answer, noise)
        return self.at(new.point if is_sound else answer.point, Stop(self.stop), self.count), answer


def _is_worse(fitted: Estimate, answer: Estimate, noise: float) -> bool:
    """Beyond doubt."""
    counts = len(fitted.costs), len(answer.values)
    error = max(noise, answer.robust_noise) * math.sqrt(1 / counts[0] + 1 / counts[1])
    return bool(np.median(fitted.costs) > np.median(answer.values) + 5 * error)
