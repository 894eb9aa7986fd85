"""Puts costs on the scale that a model sees, where a few very bad ones count for little."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from optidyno.nemo.types import Floats

Scale = Callable[[Floats], Floats]

_KNEE_QUANTILE, _LEAST_KNEE = 0.4, 1e-3


def normal_scores(costs: Floats) -> Scale:
    """The quantile of a normal distribution that has each cost's rank among these."""
    known, counts = np.unique(costs / 4, return_counts=True)
    scores = ndtri((np.cumsum(counts) - counts / 2) / len(costs))
    scores /= np.sqrt(np.average(scores**2, weights=counts)) or 1
    return lambda others: np.interp(others / 4, known, scores)


def _has_ratios(costs: Floats) -> bool:
    return bool((costs > 0).all() or (costs < 0).all())


def _gaps(costs: Floats, best: float) -> Floats:
    """The log of how many times worse than the best each is."""
    sign = np.sign(best)
    logs = np.log(np.maximum(sign * costs, np.finfo(float).tiny))
    return np.asarray(sign * (logs - np.log(abs(best))))


class Ratios(NamedTuple):
    """A scale of ratios to the best, which carry over from one run to another as ranks do not."""

    knee: float
    centre: float
    spread: float

    @classmethod
    def of(cls, runs: Sequence[Floats]) -> "Ratios | None":
        """With mean 0 and variance 1 over those runs' costs. None if ratios mean nothing there."""
        if not all(map(_has_ratios, runs)):
            return None
        gaps = np.concatenate([_gaps(each, each.min()) for each in runs])
        knee = max(float(np.quantile(gaps, _KNEE_QUANTILE)), _LEAST_KNEE)
        bent = np.log1p(gaps / knee)
        return cls(knee, float(bent.mean()), float(bent.std())) if bent.any() else None

    def scale(self, costs: Floats) -> Scale:
        """For a run with those costs."""
        if not _has_ratios(costs):
            return normal_scores(costs)
        best = float(costs.min())
        return lambda others: (
            (np.log1p(_gaps(others, best) / self.knee) - self.centre) / self.spread
        )
