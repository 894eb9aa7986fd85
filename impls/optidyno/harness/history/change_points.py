"""Finds the steps in a benchmark's values from commit to commit.

Optimal partitioning proposes the places, and a t-test keeps those that noise would seldom give.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, special

_FALSE_ALARMS = 0.015
_SMALLEST_SHARE = 0.02
_SPIKE_DEVIATIONS = 4.0
_PENALTY = 6.0  # in variances; it is low, since the test has the last word
# Hansen, "Sample splitting and threshold estimation" (2000), Table I: 95% for a step's place.
_PLAUSIBLE = 7.35
_ROUNDING = 1e-6
_MEDIAN_DIFFERENCE = 0.954  # between two draws from a standard normal distribution

Values = NDArray[np.float64]


class Step(NamedTuple):
    """The values from `start` up to `place` have one level, and from there to `end` another."""

    start: int
    place: int
    end: int
    before: float
    after: float
    earliest: int
    latest: int
    """The range that `place` could be in, for all that noise lets one tell."""


def steps(values: Sequence[float]) -> list[Step]:
    """Oldest first. Positive values are compared by their ratios."""
    given = np.asarray(values, dtype=float)
    if len(given) < 3 or np.ptp(given) == 0:
        return []
    scaled = np.log(given) if given.min() > 0 else given / np.abs(given).max()
    signal = _without_spikes(scaled - np.median(scaled))
    # A large step among few values inflates the noise, so a low guess at it proposes them too.
    noise = max(_noise(signal) / (1 if len(given) > 10 else 10), _ROUNDING)
    edges = partition(signal, _PENALTY * noise**2)
    while len(edges) > 2:
        chances = _chances(signal, edges)
        # Bonferroni's bound over the places. Several steps can fit noise in more ways than one.
        if chances.max() * (len(given) - 1) * min(len(chances), 3) ** 2 < _FALSE_ALARMS:
            break
        del edges[1 + int(chances.argmax())]
        for n in range(1, len(edges) - 1):  # its neighbours may now fit better elsewhere
            gains = _gains(signal[edges[n - 1] : edges[n + 1]])
            edges[n] = edges[n - 1] + 1 + int(gains.argmax())
    found, variance = [], _variance(signal, edges)
    for start, place, end in zip(edges, edges[1:], edges[2:], strict=False):
        before, after = float(np.median(given[start:place])), float(np.median(given[place:end]))
        if abs(after - before) >= _SMALLEST_SHARE * abs(before) and after != before:
            gains = _gains(signal[start:end])
            near = (
                start
                + 1
                + np.flatnonzero(gains >= gains[place - start - 1] - _PLAUSIBLE * variance)
            )
            found.append(Step(start, place, end, before, after, int(near[0]), int(near[-1])))
    return found


def partition(signal: Values, penalty: float) -> list[int]:
    """The edges of the levels with the least sum of squares, where each level costs `penalty`.

    This is optimal partitioning: the best way to cut the first n values ends in some last level,
    and is the best way to cut those before that.
    """
    count = len(signal)
    best, starts = np.zeros(count + 1), [0] * (count + 1)
    # Of the level from each start to here. Welford's update keeps noise far below the steps' size.
    means, squares, sizes = signal.copy(), np.zeros(count), np.arange(count, 0.0, -1)
    for end, value in enumerate(signal, 1):
        mean, square = means[:end], squares[:end]
        gap = value - mean
        mean += gap / sizes[-end:]
        square += gap * (value - mean)
        costs = best[:end] + square
        starts[end] = start = int(costs.argmin())
        best[end] = costs[start] + penalty
    edges = [count]
    while edges[-1]:
        edges.append(starts[edges[-1]])
    return edges[::-1]


def _noise(signal: Values) -> float:
    """The standard deviation, from neighbours' differences, which few steps or spikes touch."""
    return float(np.median(np.abs(np.diff(signal)))) / _MEDIAN_DIFFERENCE


def _without_spikes(signal: Values) -> Values:
    """One or two values far from those on both sides are noise, unless the rest are exact."""
    noise, middle = _noise(signal), ndimage.median_filter(signal, 5, mode="nearest")
    limit = _SPIKE_DEVIATIONS * noise
    if noise < _ROUNDING:
        return signal
    return np.where(np.abs(signal - middle) > limit, middle, signal)


def _variance(signal: Values, edges: list[int]) -> float:
    """About the levels between those edges."""
    squares = sum(np.var(signal[a:b]) * (b - a) for a, b in itertools.pairwise(edges))
    return max(float(squares) / max(len(signal) - len(edges) + 1, 1), _ROUNDING**2)


def _chances(signal: Values, edges: list[int]) -> Values:
    """For each inner edge, the two-sided p-value of the difference between its two levels."""
    sizes, freedom = np.diff(edges), len(signal) - len(edges) + 1
    means = np.add.reduceat(signal, edges[:-1]) / sizes
    errors = np.sqrt(_variance(signal, edges) * (1 / sizes[1:] + 1 / sizes[:-1]))
    scores = np.abs(np.diff(means)) / errors
    # With a level for every value nothing measures the noise, so the smallest step goes.
    return np.asarray(2 * special.stdtr(freedom, -scores) if freedom else 1 + 1 / (1 + scores))


def _gains(signal: Values) -> Values:
    """By how much a step after each value but the last would lower the sum of squares."""
    left = np.arange(1, len(signal))
    sums = np.cumsum(signal - signal.mean())[:-1]
    return np.asarray(sums**2 * len(signal) / (left * (len(signal) - left)))
