"""Builds allowed points a parameter at a time, applying each restriction as soon as it can be."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.core.errors import InvalidInput
from optidyno.nemo.spaces.rules import CALL_COST, Rule, meeting
from optidyno.nemo.types import Floats

MOST_ALLOWED = 2**19
_MOST_PLACES, _MOST_PARTIAL, _MOST_COST = 2**24, 2**22, 2**16 * CALL_COST
_LONG = 2**10  # in choosing the order, no parameter counts as longer


class _Partial:
    """Points of which only some parameters have been given places."""

    def __init__(self, sizes: Floats, restrictions: Sequence[Rule]) -> None:
        self._sizes, self._restrictions = sizes, restrictions
        self.waiting, self._raised = list(restrictions), list[Rule]()
        self.columns: dict[int, NDArray[Any]] = {}
        self.count = 1

    def unbound(self, axes: Sequence[int]) -> list[int]:
        return [axis for axis in axes if axis not in self.columns]

    def axes(self) -> Iterator[int]:
        """Those of the restriction that can be applied soonest, and at last the unrestricted."""

        def growth(restriction: Rule) -> float:
            return float(np.log(self._sizes[self.unbound(restriction.axes)].clip(1, _LONG)).sum())

        while open_ones := [each for each in self.waiting if self.unbound(each.axes)]:
            yield from self.unbound(min(open_ones, key=growth).axes)
        yield from self.unbound(range(len(self._sizes)))

    def keep(self, rows: NDArray[np.intp]) -> None:
        self.columns = {axis: column[rows] for axis, column in self.columns.items()}
        self.count = len(rows)

    def ready(self) -> Iterator[Rule]:
        """Those that wait for no parameter. Each is applied when the next is asked for."""
        for restriction in [each for each in self.waiting if not self.unbound(each.axes)]:
            yield restriction
            self.waiting.remove(restriction)
            try:
                self.keep(np.flatnonzero(restriction.holds(self.columns, self.count)))
            except InvalidInput:  # an earlier one, not yet applied, may be there to guard it
                self._raised.append(restriction)

    def finished(self) -> Floats:
        places = np.empty((self.count, len(self._sizes)))
        for axis, column in self.columns.items():
            places[:, axis] = column
        raised = [each for each in self._restrictions if each in self._raised]
        return places[meeting(raised, places)] if raised else places


def listed(sizes: Floats, restrictions: Sequence[Rule], is_limited: bool) -> Floats | None:
    """Every allowed point in order, or None if that would take much time or memory."""
    partial, cost = _Partial(sizes, restrictions), 0.0
    most = min(MOST_ALLOWED, _MOST_PLACES // len(sizes))
    for axis in partial.axes():
        size, count = int(sizes[axis]), partial.count
        # Nothing is ruled out before some restriction has all its parameters.
        needs = [partial.unbound(n.axes) for n in partial.waiting]
        least = count * min((math.prod(sizes[each].tolist()) for each in needs), default=0)
        whole = count * math.prod(sizes[partial.unbound(range(len(sizes)))].tolist())
        if max(least, count * size) > _MOST_PARTIAL or (not needs and whole > most):
            return None
        partial.columns = {n: column.repeat(size) for n, column in partial.columns.items()}
        partial.columns[axis] = np.tile(np.arange(size, dtype=np.min_scalar_type(size)), count)
        partial.count *= size
        for restriction in partial.ready():
            cost += restriction.cost * min(partial.count, restriction.combinations)
            if is_limited and cost > _MOST_COST:
                return None
        if not partial.count:
            return np.empty((0, len(sizes)))
    if partial.count > most:
        return None
    partial.keep(np.lexsort([partial.columns[axis] for axis in reversed(range(len(sizes)))]))
    return partial.finished()


def sampled(
    sizes: Floats,
    restrictions: Sequence[Rule],
    draws: Floats,
    random: np.random.Generator,
) -> Floats:
    """Allowed points, nearly uniform, from uniform `draws` by sequential Monte Carlo."""
    partial, count = _Partial(sizes, restrictions), len(draws)
    for axis in partial.axes():
        if partial.count < count:
            partial.keep(random.integers(partial.count, size=count))
        partial.columns[axis] = draws[:, axis]
        list(partial.ready())
        if not partial.count:
            break
    return partial.finished()
