"""Learns when a trial has a parameter, from the trials that had it and those that did not.

An objective's branches are ordinary Python, so they can only be inferred. Each condition is a small
classification tree (Breiman et al., 1984) over the parameters that are suggested earlier.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from optidyno.bayes.arrays import Flags, Floats

_DEEPEST = 4
_ABSENT = -1e6  # below every coordinate
_TIE = 1e-9
_TIME = -1


class Split(NamedTuple):
    """A question about one coordinate, and the condition that follows from each answer."""

    axis: int
    test: float | tuple[float, ...]
    """A number is above this. A category is one of these."""
    yes: "Condition"
    no: "Condition"


Condition: TypeAlias = bool | Split


def _answers(test: float | tuple[float, ...], column: Floats) -> Flags:
    column = np.fmax(column, _ABSENT)
    if isinstance(test, tuple):
        return np.asarray((column[..., None] == test).any(axis=-1))
    return column > test


def holds(condition: Condition, points: Floats) -> Flags | bool:
    """For each point. NaN marks a coordinate that a point lacks."""
    if isinstance(condition, bool):
        return condition
    axis, test, yes, no = condition
    return np.where(_answers(test, points[..., axis]), holds(yes, points), holds(no, points))


def axes_of(condition: Condition) -> Iterator[int]:
    """Those that it asks about."""
    if not isinstance(condition, bool):
        yield from (condition.axis, *axes_of(condition.yes), *axes_of(condition.no))


def learn(
    points: Floats, categorical: Flags, discrete: Flags, order: Sequence[int]
) -> dict[int, Condition]:
    """For each axis that some points lack.

    Args:
        points: The trials, oldest first, with NaN for what each lacks.
        order: The axes, as an objective asks for them.
    """
    has = ~np.isnan(points)
    is_everywhere = np.asarray(has.all(axis=0))
    coordinates = np.column_stack([np.fmax(points, _ABSENT), np.arange(len(points))])
    found: dict[bytes, Condition] = {}
    conditions = {}
    for place, axis in enumerate(order):
        if is_everywhere[axis]:
            continue
        if (pattern := has[:, axis].tobytes()) not in found:
            # A stored trial need not keep its order, and these cannot make a circle.
            parents = [*order[:place][::-1], *(n for n in order[place:] if is_everywhere[n])]
            tree = _Tree(parents, categorical, discrete)
            found[pattern] = tree.grow(coordinates, has[:, axis], _DEEPEST)
        conditions[axis] = found[pattern]
    return conditions


class _Tree:
    """Splits on a parent, or on time, since the user may have added or removed the parameter.

    Of equally good splits it takes the nearest discrete parent, then time, and then a real.
    """

    def __init__(self, parents: list[int], categorical: Flags, discrete: Flags) -> None:
        steps, reals = ([n for n in parents if discrete[n] == kind] for kind in (True, False))
        self._axes = np.array([*steps, _TIME, *reals])
        self._categorical = np.append(categorical, False)[self._axes]

    def grow(self, points: Floats, has: Flags, depth: int) -> Condition:
        """The last column of `points` is the time."""
        if not depth or has.all() or not has.any():
            return bool(has.mean() >= 0.5)
        keys = points[:, self._axes]
        keys[:, self._categorical] = _rates(keys[:, self._categorical], has)
        place, threshold = _best_cut(keys, has)
        axis, is_above = int(self._axes[place]), keys[:, place] > threshold
        yes = self.grow(points[is_above], has[is_above], depth - 1)
        if axis == _TIME:  # only the present matters
            return yes
        no = self.grow(points[~is_above], has[~is_above], depth - 1)
        if self._categorical[place]:
            return Split(axis, tuple(np.unique(points[is_above, axis]).tolist()), yes, no)
        return Split(axis, threshold, yes, no)


def _rates(categories: Floats, has: Flags) -> Floats:
    """How often each entry's category has it. The best set of them is a run in order of this."""
    codes = (categories + 1).clip(min=0).astype(int)
    groups = codes * codes.shape[1] + np.arange(codes.shape[1])
    totals = np.bincount(groups.ravel(), has.repeat(codes.shape[1]))
    return np.asarray(totals[groups] / np.bincount(groups.ravel())[groups])


def _best_cut(keys: Floats, has: Flags) -> tuple[int, float]:
    """The first column with a threshold that leaves the least Gini impurity, and that threshold."""
    order, sizes = keys.argsort(axis=0), np.arange(1, len(has))[:, None]
    keys, below = np.take_along_axis(keys, order, axis=0), has[order].cumsum(axis=0)[:-1]
    above = has.sum() - below
    impurities = below * (1 - below / sizes) + above * (1 - above / sizes[::-1])
    impurities[keys[1:] == keys[:-1]] = np.inf
    least = impurities.min(axis=0)
    place = int((least <= least.min() + _TIE).argmax())
    low, high = keys[impurities[:, place].argmin() + np.arange(2), place]
    middle = low / 2 + high / 2
    return place, float(middle if middle < high else low)
