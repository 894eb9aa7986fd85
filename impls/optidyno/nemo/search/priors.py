"""Reads earlier results, logs and tables as priors for a search of today's space."""

import os
import re
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from optidyno.core.errors import InvalidInput
from optidyno.nemo.backends.search import Prior
from optidyno.nemo.formats import tables
from optidyno.nemo.history import OK, Measurement
from optidyno.nemo.objectives.table import Row, Table
from optidyno.nemo.preferences import Prefer, Ranking
from optidyno.nemo.result import Result
from optidyno.nemo.spaces.parameters import Parameter, is_number, label_of
from optidyno.nemo.spaces.space import Space
from optidyno.nemo.types import Floats

MOST_PRIORS = 32
_LEAST_GROUP = 8
"""Rows that differ in a column that is no parameter are split only into groups this large."""
_ENOUGH_EXACT = 20


def priors_of(
    given: Any, space: Space, ranking: Ranking, read: Callable[[str], Any] = tables.read
) -> list[Prior]:
    """From None, or one or several results, tables and paths. One with nothing to say warns."""
    if given is None:
        return []
    if isinstance(given, Mapping) and all(isinstance(each, Result) for each in given.values()):
        given = given.values()
    is_one = isinstance(given, str | bytes | Mapping) or not isinstance(given, Iterable)
    listed = [given] if is_one else list(given)
    if sum(not isinstance(each, Prior) for each in listed) > MOST_PRIORS:
        raise InvalidInput(f"there are {len(listed):,} priors, and the limit is {MOST_PRIORS}")
    priors: list[Prior] = []
    for number, each in enumerate(listed, 1):
        name = f"prior{f' {number}' * (len(listed) > 1)}"
        try:
            source = read(os.fspath(each)) if isinstance(each, str | os.PathLike) else each
            found = [each] if isinstance(each, Prior) else [*each_prior(source, space, ranking)]
        except InvalidInput as error:
            raise InvalidInput(f"{name}: {error}") from None
        if not found:
            warnings.warn(f"{name} has nothing that worked in this space", RuntimeWarning, 4)
        priors += found
    return priors


def _of_result(result: Result, first: Prefer) -> Iterator[Row]:
    """If it ranked one metric, and has none named as ours is, that one stands for ours."""
    theirs, *others = result.prefer
    is_renamed = not (others or _metric(first.metric, list(result.metrics)))
    sign = 1 if theirs.maximise == first.maximise else -1
    for each in result.trials:
        renamed = {first.metric: sign * each.metrics.get(theirs.metric, np.nan)}
        yield each.config, Measurement(renamed if is_renamed else each.metrics, each.status)


def _rows(given: Any, first: Prefer) -> Sequence[Row]:
    if isinstance(given, Result):
        return list(_of_result(given, first))
    if not isinstance(given, Table):
        raise InvalidInput(f"it must be a result, a table or a file's path, not {given!r:.80}")
    return given._rows


def each_prior(given: Any, space: Space, ranking: Ranking) -> Iterator[Prior]:
    """Of one result or table: one prior, or one for each shape if it holds several."""
    rows = _rows(given, ranking.preferences[0])
    theirs = list(rows[0][0])
    columns = [_named(name, theirs) for name in space.names]
    if not any(columns[axis] for axis in (space.free if len(space.free) else [0])):
        raise InvalidInput(f"it has none of the parameters to tune, only {', '.join(theirs):.300}")
    places = np.full((len(rows), len(columns)), np.nan)
    is_exact, is_near = np.ones((2, len(rows)), bool)
    for axis in space.free:
        if column := columns[axis]:
            values = [config.get(column) for config, _ in rows]
            places[:, axis], found = _places(space.parameters[axis], values)
            is_exact &= found
            is_near &= ~np.isnan(places[:, axis])
    places[:, space.sizes == 1] = 0
    costs, failed = _costs(rows, ranking)
    others = [name for name in theirs if name not in columns]
    others += [n for n, size in zip(columns, space.sizes, strict=True) if n and size == 1]
    for group in _groups(rows, others):
        # A row with a value that today's space lacks is moved to the nearest, if rows are scarce.
        exact = group[is_exact[group]]
        kept = exact if len(exact) >= _ENOUGH_EXACT else group[is_near[group]]
        if not failed[kept].all():
            yield Prior(places[kept], costs[kept], failed[kept])


def _named(name: str, among: Sequence[str]) -> str | None:
    alike = [each for each in among if each.casefold() == name.casefold()]
    return name if name in among else alike[0] if len(alike) == 1 else None


def _places(kind: Parameter, values: Sequence[Any]) -> tuple[list[float], list[bool]]:
    """Each value's place, or the nearest number's, or NaN; and whether it is the value's own."""
    labels = [(type(label), label) for label in map(label_of, values)]
    known: dict[Any, tuple[float, bool]] = {}
    for label, value in dict(zip(labels, values, strict=True)).items():
        place = kind.match(value)
        known[label] = (_nearest(kind, value), False) if place is None else (place, True)
    places, found = zip(*map(known.__getitem__, labels), strict=True)
    return list(places), list(found)


def _nearest(kind: Parameter, value: Any) -> float:
    if kind.is_categorical or not is_number(value):
        return np.nan
    if kind.size == np.inf:
        return float(np.clip(value, *kind.ends))
    if kind.listed:
        if not all(map(is_number, kind.listed)):
            return np.nan
        return float(np.abs(np.array(kind.listed, float) - float(value)).argmin())
    first, step = kind.value(0), kind.value(1) - kind.value(0)
    return float(min(max(round((value - first) / step), 0), kind.size - 1))


def _costs(rows: Sequence[Row], ranking: Ranking) -> tuple[Floats, Any]:
    """A later metric that the rows lack is NaN. Only their order matters, so the unit does not."""
    known = list({name: None for _, each in rows for name in each.metrics})
    names = [_metric(name, known) for name in ranking.metrics]
    if known and not names[0]:
        raise InvalidInput(f"it has no metric {ranking.metrics[0]!r}, only {', '.join(known):.300}")
    values = [[each.metrics.get(name or "", np.nan) for name in names] for _, each in rows]
    costs = np.array(values, float) * ranking.signs
    return costs, np.isnan(costs[:, 0]) | [each.status != OK for _, each in rows]


def _metric(name: str, among: Sequence[str]) -> str | None:
    """As it is named, or with another unit: "time" for "time_ms"."""

    def stem(text: str) -> str:
        return re.sub(r"[\W_]+(\w?s|\w?w|\w?j|sec|seconds|watts|joules)\W*$", "", text.casefold())

    alike = [each for each in among if stem(each) == stem(name)]
    return _named(name, among) or (alike[0] if len(alike) == 1 else None)


def _groups(rows: Sequence[Row], others: Sequence[str]) -> list[Any]:
    groups = defaultdict(list)
    for row, (config, _) in enumerate(rows):
        groups[tuple(label_of(config.get(name)) for name in others)].append(row)
    if len(groups) > len(rows) / _LEAST_GROUP:
        return [np.arange(len(rows))]
    return list(map(np.array, groups.values()))[:: -(-len(groups) // MOST_PRIORS)]
