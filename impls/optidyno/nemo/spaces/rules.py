"""Restrictions applied to the points of a space, one at a time or many at once."""

import ast
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.core.errors import InvalidInput
from optidyno.nemo.spaces import columnwise, expressions, tracing
from optidyno.nemo.spaces.parameters import Parameter, is_number
from optidyno.nemo.spaces.restrictions import Check, restrictions_from
from optidyno.nemo.types import Config, Floats, Point

Places = Mapping[int, NDArray[Any]] | Floats
"""A column of places for each axis that is needed. The transpose of an array of points is one."""

CALL_COST = 512
"""Of one call of a function, where a node of an expression costs 1."""
_AT_ONCE, _REMEMBERED = 2**13, 2**14
_MOST_TABULATED, _TABLE_PER_ROW = 2**23, 64


class Rule:
    """A user's function, which is taken to use every parameter."""

    cost = CALL_COST
    reals: Sequence[int] = ()
    """If it is an equality, the axes of the reals that it may be solved for."""

    def __init__(self, check: Check, kinds: Mapping[str, Parameter]) -> None:
        self._check, used = check, expressions.names_in(check.term) if check.term else kinds
        self.axes = [axis for axis, name in enumerate(kinds) if name in used]
        self._kinds = {name: kind for name, kind in kinds.items() if name in used}
        self.combinations = math.prod(float(each.size) for each in self._kinds.values())

    def _holds_for(self, places: Point) -> bool:
        each = zip(self._kinds.items(), places, strict=True)
        return self._check({name: kind.value(place) for (name, kind), place in each})

    def holds_at(self, point: Point) -> bool:
        return self._holds_for(tuple(map(point.__getitem__, self.axes)))

    def _columns(self, places: Places, rows: Any = slice(None)) -> columnwise.Columns:
        each = zip(self._kinds.items(), self.axes, strict=True)
        return {name: kind.values(places[axis][rows]) for (name, kind), axis in each}

    def _configs(self, columns: columnwise.Columns, count: int) -> Iterator[Config]:
        rows = zip(*columns.values(), strict=True) if columns else [()] * count
        return (dict(zip(columns, row, strict=False)) for row in rows)

    def _verdicts(self, columns: columnwise.Columns, count: int) -> Iterable[Any]:
        return map(self._check, self._configs(columns, count))

    def holds(self, places: Places, count: int) -> NDArray[np.bool_]:
        """For each of `count` points."""
        mask = np.empty(count, bool)
        for start in range(0, count, _AT_ONCE):
            rows, size = slice(start, start + _AT_ONCE), min(_AT_ONCE, count - start)
            mask[rows] = np.fromiter(self._verdicts(self._columns(places, rows), size), bool, size)
        return mask

    def distances(self, places: Floats) -> Floats:
        """For points at which it does not hold, a measure of how far each is from holding."""
        configs = self._configs(self._columns(places.T), len(places))
        return np.array([tracing.distance(self._check.function, config) for config in configs])


class Condition(Rule):
    """One of the terms of an expression that must all hold."""

    def __init__(self, check: Check, term: ast.expr, kinds: Mapping[str, Parameter]) -> None:
        super().__init__(check, kinds)
        self.cost = min(sum(isinstance(n, ast.expr) for n in ast.walk(term)), CALL_COST)
        numbers = {name for name, kind in self._kinds.items() if all(map(is_number, kind.listed))}
        self._evaluate = columnwise.evaluator(term, kinds, numbers)
        difference, is_equality = expressions.difference(term)
        self._difference = difference and columnwise.evaluator(difference, kinds, numbers)
        if is_equality:
            each = zip(self.axes, self._kinds.values(), strict=True)
            self.reals = [axis for axis, kind in each if kind.size == math.inf]
        if self.combinations < math.inf:
            self._holds_for = lru_cache(_REMEMBERED)(self._holds_for)  # type: ignore[method-assign]

    def _verdicts(self, columns: columnwise.Columns, count: int) -> Iterable[Any]:
        try:
            return list(map(bool, self._evaluate(columns, count)))
        except Exception:  # one at a time tells a division by zero from a mistake
            return super()._verdicts(columns, count)

    def holds(self, places: Places, count: int) -> NDArray[np.bool_]:
        """It is evaluated once for each distinct combination of the parameters that it uses."""
        if not self.axes or self.combinations > min(_MOST_TABULATED, _TABLE_PER_ROW * count):
            return super().holds(places, count)
        sizes = [int(each.size) for each in self._kinds.values()]
        keys, table = np.zeros(count, np.intp), np.zeros(math.prod(sizes), bool)
        for axis, size in zip(self.axes, sizes, strict=True):
            keys *= size
            keys += places[axis].astype(np.intp)
        table[keys] = True
        distinct = rest = np.flatnonzero(table)
        columns = {}
        for axis, size in zip(self.axes[::-1], sizes[::-1], strict=True):
            rest, columns[axis] = np.divmod(rest, size)
        table[distinct] = super().holds(columns, len(distinct))
        return table[keys]

    def differences(self, places: Floats) -> Floats:
        """Between the two sides of its comparison, with NaN where there is none."""
        with suppress(Exception):
            if self._difference:
                return np.array(self._difference(self._columns(places.T), len(places)), np.float64)
        if len(places) <= 1:
            return np.full(len(places), np.nan)
        return np.concatenate([self.differences(half) for half in np.array_split(places, 2)])

    def distances(self, places: Floats) -> Floats:
        return np.abs(self.differences(places)) if self._difference else super().distances(places)


def rules_from(given: Any, kinds: Mapping[str, Parameter]) -> list[Rule]:
    """From None, one function or expression, or several."""
    checks = restrictions_from(given, kinds)
    try:
        return [Condition(n, n.term, kinds) if n.term else Rule(n, kinds) for n in checks]
    except RecursionError:
        raise InvalidInput("a restriction is nested too deeply") from None


def meeting(restrictions: Iterable[Rule], places: Floats) -> NDArray[np.bool_]:
    """Which points meet them all. Each is checked only where the earlier ones hold."""
    mask, rows = np.zeros(len(places), bool), np.arange(len(places))
    for each in restrictions:
        if len(rows) and not (holds := each.holds(places.T, len(rows))).all():
            rows, places = rows[holds], places[holds]
    mask[rows] = True
    return mask
