"""Cuts the region that would improve on a Pareto front into disjoint boxes. Costs are minimised.

There is one box under each local upper bound of the front, after Lacour, Klamroth and Fonseca
(2017): P + 1 boxes for P points of two objectives, and 2P + 1 for three. Working in ranks
separates ties, as the method needs.
"""

from typing import NamedTuple

import numpy as np

from optidyno.bayes.arrays import Flags, Floats, Indices

MOST_BOXES = 2048
_ROWS_AT_ONCE = 256


class Boxes(NamedTuple):
    """Disjoint boxes in the space of the objectives."""

    edges: Floats
    """For each objective, the front's costs in rising order, and then the reference point's."""
    lower: Indices
    """(boxes, objectives), as places in `edges`. −1 is minus infinity."""
    upper: Indices


def on_front(costs: Floats) -> Flags:
    """Which rows no other row dominates. Of equal rows, the first counts."""
    is_on = np.zeros(len(costs), bool)
    order = np.lexsort(costs.T[::-1])  # a row can only be dominated by one before it
    for start in range(0, len(order), _ROWS_AT_ONCE):
        rows = order[start : start + _ROWS_AT_ONCE]
        rivals = np.concatenate([np.flatnonzero(is_on), rows])
        beaten = np.tri(len(rows), len(rivals), len(rivals) - len(rows) - 1, bool)
        for column in costs.T:
            beaten &= column[rivals] <= column[rows, None]
        is_on[rows] = ~beaten.any(axis=1)
    return is_on


def anywhere() -> Boxes:
    """One box of no objectives, for when any feasible trial would be an improvement."""
    return Boxes(np.empty((0, 0)), np.empty((1, 0), np.intp), np.empty((1, 0), np.intp))


def below(best: float) -> Boxes:
    """The one box of a single objective."""
    return Boxes(np.array([[best]]), np.array([[-1]], np.intp), np.array([[0]], np.intp))


def beyond(front: Floats, reference: Floats) -> Boxes:
    """What `front` does not dominate, below `reference`.

    Many objectives can need more than MOST_BOXES. The last rows of `front` are then left out.
    """
    count, objectives = front.shape
    order = front.argsort(axis=0, kind="stable")
    edges = np.vstack([np.take_along_axis(front, order, axis=0), reference]).T.copy()
    diagonal = np.arange(objectives)
    # definers[b, k] is the point that stops bound b along objective k.
    definers = np.full((1, objectives, objectives), -1, np.intp)
    definers[0, diagonal, diagonal] = count
    is_other = ~np.eye(objectives, dtype=bool)
    for point in order.argsort(axis=0):
        is_cut = (point < definers[:, diagonal, diagonal]).all(axis=1)
        cut = definers[is_cut]
        parents, along = np.nonzero(point > np.where(is_other, cut, -1).max(axis=1))
        if len(definers) - len(cut) + len(parents) > MOST_BOXES:
            break
        children = cut[parents]
        children[np.arange(len(parents)), along] = point
        definers = np.concatenate([definers[~is_cut], children])
    lower = np.where(diagonal[:, None] < diagonal, definers, -1).max(axis=1)
    upper = definers[:, diagonal, diagonal]
    has_width = (lower < 0) | (edges[diagonal, lower] < edges[diagonal, upper])
    has_volume = has_width.all(axis=1)
    return Boxes(edges, *(np.ascontiguousarray(each[has_volume]) for each in (lower, upper)))
