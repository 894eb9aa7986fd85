"""Gives trials to the parts of a space that the expected improvement would neglect.

The model expects the worst where it knows nothing. So it would not look at a range that has just
been opened, and the first branch to do well would get every trial, though one that is harder to
tune may be better. The other branches are therefore tuned too, each against its own best, with
shares that fall with their rank, until each has had enough to show what it can do.
"""

import math
from collections.abc import Sequence
from itertools import takewhile
from typing import TypeAlias

import numpy as np

from optidyno.bayes.arrays import Flags, Floats, Indices
from optidyno.bayes.observations import Observations
from optidyno.bayes.space import Space

Pinned: TypeAlias = dict[int, float]

_WIDEST_GAP = 0.2
_LEADERS_TURN = 4
_ENOUGH = 4  # trials for each of a branch's own parameters, and for one more


def directed(space: Space, observed: Observations, changed: Sequence[int]) -> Space:
    """The part for the next trial, or the whole. `changed` has the axes with edited ranges."""
    pinned = _next_turn(space, observed, changed)
    if pinned and pinned.keys().isdisjoint(space.pinned):  # what the user has fixed comes first
        return space.where(space.conditions, {**space.pinned, **pinned})
    return space


def _next_turn(space: Space, observed: Observations, changed: Sequence[int]) -> Pinned:
    if not (space.deciding or changed):
        return {}
    # As the present code would have run them, and not as pinned for this trial.
    points = space.where(space.conditions, {}).masked(
        np.vstack([observed.points, observed.pending])
    )
    is_out = observed.failed | (observed.constraints > 0).any(axis=1)
    is_out |= ~space.offers(points[: len(is_out)])[:, list(space.deciding)].all(axis=1)
    costs = np.where(is_out, np.inf, observed.costs[:, 0])
    order = np.argsort(costs, kind="stable")[: np.count_nonzero(costs < np.inf)]
    # The leader's turn limits the harm of a branch that the objective keeps turning away from.
    if not (len(order) and len(points) % _LEADERS_TURN):
        return {}
    failed = np.append(observed.failed, np.zeros(len(observed.pending), bool))
    for axis in (*space.deciding, *changed) if len(points) % 2 else ():
        if space.categorical[axis]:
            untried = _untried_choice(int(space.axes[axis].size), points[:, axis], failed)
        else:
            untried = _middle_of_gap(space, points, axis) if axis in changed else None
        if untried is not None and len(rows := order[~np.isnan(points[order, axis])]):
            return _path_of(space, points[rows[0]]) | {axis: untried}
    if not space.deciding or observed.costs.shape[1] > 1:
        return {}
    return _neediest_branch(space, points, order)


def _untried_choice(size: int, column: Floats, failed: Flags) -> float | None:
    """One with no value. If it has only failed, it gets a few more trials, in case of a repair."""
    allowed = min(math.log2(len(column)), len(column) / (2 * size))
    left = np.setdiff1d(np.arange(size), column[~failed])
    failures = (column[failed] == left[:, None]).sum(axis=1)
    return float(left[failures.argmin()]) if len(left) and failures.min() < allowed else None


def _middle_of_gap(space: Space, points: Floats, axis: int) -> float | None:
    """Of the widest, if that is wide."""
    column = points[~np.isnan(points[:, axis]), axis]
    known = np.sort(np.append(column.clip(0, 1), (0, 1)))
    widest = np.diff(known).argmax()
    if known[widest + 1] - known[widest] < _WIDEST_GAP:
        return None
    middle = float(
        Space([space.axes[axis]]).snap(known[widest : widest + 2].mean(keepdims=True))[0]
    )
    return None if np.isclose(column, middle).any() else middle


def _neediest_branch(space: Space, points: Floats, order: Indices) -> Pinned:
    """Nothing if that is the leader. `order` has the rows with a usable value, the best first."""
    has = ~np.isnan(points)
    patterns = np.packbits(has, axis=1)
    _, branches, counts = np.unique(
        patterns.view(f"V{patterns.shape[1]}")[:, 0], return_inverse=True, return_counts=True
    )
    bests = order[np.sort(np.unique(branches[order], return_index=True)[1])]
    own = has[bests][:, ~has.all(axis=0)].sum(axis=1)
    efforts = counts[branches[bests]] / (own + 1)
    needs = 1 / (efforts * np.arange(1, len(bests) + 1))
    needs[1:][efforts[1:] >= _ENOUGH] = 0
    for rank in takewhile(bool, np.argsort(-needs, kind="stable")):
        path, branch = _path_of(space, points[bests[rank]]), branches[bests[rank]]
        if space.where(space.conditions, path).listed(counts[branch]) is None:  # it has a new point
            return path
    return {}


def _path_of(space: Space, point: Floats) -> Pinned:
    """The coordinates that lead to the point's branch."""
    return {axis: float(point[axis]) for axis in space.deciding if not np.isnan(point[axis])}
