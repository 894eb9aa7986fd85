"""Chooses an axis's range and ticks."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib import ticker

Write = Callable[[float], str]

_WIDE_RATIO = 60


class Scale(NamedTuple):
    """Maps values to places on an axis."""

    low: float
    high: float
    """Both are logarithms to base 10, if `is_log`."""
    is_log: bool
    ticks: Mapping[float, str]

    def between(self, start: float, end: float) -> Callable[[float], float]:
        """A function from a value to its place, where the axis runs from `start` to `end`."""
        low, slope = self.low, (end - start) / (self.high - self.low)
        if self.is_log:
            return lambda value: start + slope * (math.log10(value) - low)
        return lambda value: start + slope * (value - low)


def fitting(values: Sequence[float], write: Write, is_log: bool = False) -> Scale:
    """Holds them with a margin. Positive values that differ widely get a logarithmic one anyway."""
    least, most = min(values), max(values)
    if least == most:
        margin = abs(least) / 20 or 1
        return Scale(least - margin, most + margin, False, {least: write(least)})
    is_log = least > 0 and (is_log or most > _WIDE_RATIO * least)
    locator: ticker.Locator = ticker.MaxNLocator(4, steps=[1, 2, 2.5, 5, 10])
    if is_log:
        margin = max(math.log10(most) / 10 - math.log10(least) / 10, 0.06)
        low, high = math.log10(least) - margin, math.log10(most) + margin
        start, end = 10**low, 10**high
        if most > 3 * least:
            multiples = (1,) if most > _WIDE_RATIO * least else (1, 2, 5)
            locator = ticker.LogLocator(subs=multiples, numticks=5)
    else:
        margin = (most - least) / 20
        start, end = low, high = least - margin, most + margin
    with np.errstate(over="ignore"):  # it also gives a tick past each end
        inside = [float(each) for each in locator.tick_values(start, end) if start <= each <= end]
    labels = {write(each): each for each in inside or (least, most)}  # no two alike
    return Scale(low, high, is_log, {each: label for label, each in labels.items()})
