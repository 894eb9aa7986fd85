"""Encodes configurations by what a program's speed tends to depend on.

A listed number counts by its place in the list and its logarithm, by which value it is, and by
whether it is a power of two.
"""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from optidyno.nemo.backends.surrogates.process import Group
from optidyno.nemo.spaces.parameters import Parameter, is_number
from optidyno.nemo.spaces.space import Space
from optidyno.nemo.types import Floats

MOST_VALUES = 128
"""A parameter with more is only known by how far along it a value is."""
_MOST_CROSSED = 16
_LEAST_SIZE = 16
"""A list that reaches this holds sizes, for which a power of two is likely to be better."""
_ORDER, _SWITCH, _TWO_SIZES, _VALUE, _POWER = 1.5, 1.2, 0.2, 0.15, 0.15
"""What each kind of difference is first expected to add to a squared distance."""
_SLOPE, _CURVATURE, _EFFECT = 0.3, 0.6, 0.1
"""The variance first expected of slopes, of second-order terms, and of a value's own effect."""
_POWER_GAIN, _END_COST = 0.3, 1.5
"""In standard deviations of the cost."""
_pairs = cache(np.triu_indices)


class _Axis(NamedTuple):
    """A parameter's columns, for some points. Those that do not apply are None."""

    along: Floats | None = None
    """Centred, and from about −1 to 1."""
    value: Floats | None = None
    is_power: Floats | None = None
    spread: float = 1 / 3
    """The mean square of `along`."""
    is_positive: bool = False
    is_size: bool = False
    is_cut: bool = False
    """Whether both ends were chosen by the user, who has put likely values between them."""

    def at(self, places: Floats) -> "_Axis":
        rows = places.astype(np.intp) % MOST_VALUES
        along, value, is_power = (None if each is None else each[rows] for each in self[:3])
        return _Axis(along, value, is_power, *self[3:])


def _listed(kind: Parameter) -> _Axis:
    """With a row for each value. Past the limit, categories share rows."""
    size = int(min(kind.size, MOST_VALUES))
    value = np.eye(size) if size > 2 else None
    if kind.is_categorical and size > 2:
        return _Axis(value=value)
    values = [kind.value(place) for place in range(size)]
    along, is_power = np.arange(size, dtype=float), None
    is_positive = all(is_number(each) and each > 0 for each in values)
    if is_positive and np.ptp(logs := np.log2(np.array(values, float))):
        direction = np.sign(logs[-1] - logs[0])  # or falling values would cancel their places
        along, powers = along / (size - 1) + direction * logs / np.ptp(logs), logs % 1 == 0
        if 0 < powers.sum() < size and not any(each % 1 for each in values):
            is_power = powers - powers.mean()
    along = 2 * (along - along.mean()) / np.ptp(along) * (1 if size > 2 else 0.7)
    is_size, is_cut = is_positive and max(values) >= _LEAST_SIZE, is_positive and min(values) > 1
    return _Axis(along, value, is_power, float(np.mean(along**2)), is_positive, is_size, is_cut)


class Encoding:
    """The inputs of a `Process`, and the cost that is expected before any measurement."""

    def __init__(self, space: Space) -> None:
        self._space, kinds = space, {axis: space.parameters[axis] for axis in space.free}
        self.corner = space.lows[None]
        """One point of the space, allowed or not."""
        self._last: tuple[Floats | None, list[_Axis], list[Group], Floats] = (
            None,
            [],
            [],
            np.empty(0),
        )
        self._tables = {
            axis: _listed(kind) if kind.size <= MOST_VALUES or kind.is_categorical else None
            for axis, kind in kinds.items()
        }

    def _axes(self, places: Floats) -> list[_Axis]:
        along = 2 * self._space.shares(places) - 1
        return [
            _Axis(along[:, axis]) if table is None else table.at(places[:, axis])
            for axis, table in self._tables.items()
        ]

    def roundness(self, places: Floats) -> Floats:
        """Greater by one for each size that is a power of two."""
        return _roundness(self._axes(places), len(places))

    def of(self, places: Floats, is_change: bool = False) -> tuple[list[Group], Floats]:
        """The groups of columns, and the expected costs.

        `is_change` is for a model of how costs differ from a prior's. A choice between two sizes
        moves that little, whereas a switch may turn on what one GPU has and another lacks.
        """
        if places is not self._last[0]:  # each metric asks about the same array in turn
            axes, expected = self._axes(places), np.zeros(len(places))
            for each in axes:
                if each.along is not None and each.is_cut:
                    expected += _END_COST * (each.along**2 - each.spread) / len(axes)
            expected -= _POWER_GAIN * _roundness(axes, len(places))
            self._last = places, axes, list(_trends(axes)), expected
        _, axes, trends, expected = self._last
        return [*self._distances(axes, is_change), *trends], expected

    def _distances(self, axes: list[_Axis], is_change: bool) -> Iterator[Group]:
        for each, size in zip(axes, self._space.sizes[self._space.free], strict=True):
            if each.along is not None:
                pair = _TWO_SIZES if is_change and each.is_positive else _SWITCH
                yield Group(each.along[:, None] / 2, _ORDER if size > 2 else 2 * pair)
            if each.value is not None:
                yield Group(each.value * 0.5**0.5, _SWITCH if each.along is None else _VALUE)
            if each.is_power is not None:
                yield Group(each.is_power[:, None], _POWER)


def _roundness(axes: list[_Axis], count: int) -> Floats:
    powers = (each.is_power for each in axes if each.is_power is not None and each.is_size)
    return sum(powers, np.zeros(count))


def _trends(axes: list[_Axis]) -> Iterator[Group]:
    """Second-order terms follow products of sizes, such as the threads in a block."""
    if ordered := [each for each in axes if each.along is not None]:
        along, count = np.array([each.along for each in ordered]).T, len(ordered)
        first, second = _pairs(count if count <= _MOST_CROSSED else 0, 1)
        squares = along**2 - [each.spread for each in ordered]
        terms = np.hstack([squares, 2**0.5 * along[:, first] * along[:, second]])
        yield Group(along / count**0.5, _SLOPE, is_linear=True, is_slope=True)
        yield Group(terms / count, _CURVATURE, is_linear=True)
    if values := [each.value for each in axes if each.value is not None]:
        yield Group(np.hstack(values) / len(values) ** 0.5, _EFFECT, is_linear=True)
    if powers := [each.is_power for each in axes if each.is_power is not None]:
        yield Group(np.array(powers).T, _EFFECT, is_linear=True)
