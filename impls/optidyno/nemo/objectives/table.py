"""Recorded measurements, to be searched as if they were being made."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any

from optidyno.core.errors import InvalidInput
from optidyno.nemo.history import FAILED, OK, Measurement, combined
from optidyno.nemo.objectives import Measure, Objective
from optidyno.nemo.spaces.restrictions import Restriction, restrictions_from
from optidyno.nemo.spaces.space import Space
from optidyno.nemo.types import Config

Row = tuple[Config, Measurement]


def matching(name: str, among: Sequence[str], kind: str) -> str:
    """The column that a name means, in any letter case unless that is ambiguous."""
    alike = [each for each in among if each.casefold() == name.strip().casefold()]
    if name in among or len(alike) == 1:
        return name if name in among else alike[0]
    raise InvalidInput(f"the table has no {kind} {name!r}; it has {', '.join(among) or 'none'}")


def _distinct(values: list[Any]) -> list[Any]:
    """Each value once, in order. 1 and 1.0 are one value, and True is another."""
    if bool not in set(map(type, values)):
        return list(dict.fromkeys(values))
    return [value for value, _ in dict.fromkeys((n, isinstance(n, bool)) for n in values)]


class _Narrowed(dict[str, Any]):
    """A table's parameters, with the restrictions that the space which narrowed them carries."""

    restrictions: Any


def _renamed(restrictions: Any, columns: Mapping[str, str], constants: Config) -> Restriction:
    """Restrictions in a space's own names, as one on a table's configurations."""
    rules = restrictions_from(restrictions, [*columns, *constants])

    def conditions(row: Config) -> bool:
        config = constants | {name: row[column] for name, column in columns.items()}
        return all(holds(config) for holds in rules)

    return conditions


class Table(Objective):
    """`nemo.read` makes one. Only the configurations in it exist, and repeats give their median."""

    is_noisy = False
    executor_remedy = None

    def __init__(self, rows: Sequence[Row], units: Mapping[str, str] | None = None) -> None:
        if not rows:
            raise InvalidInput("the table has no rows")
        self._rows = rows
        self.space: dict[str, list[Any]] = {
            name: _distinct([config[name] for config, _ in rows]) for name in rows[0][0]
        }
        """Each parameter's values."""
        self.metrics = tuple({name: None for _, each in rows for name in each.metrics})
        self.units = {name: unit for name, unit in (units or {}).items() if name in self.metrics}

    @cached_property
    def identity(self) -> str:  # type: ignore[override]
        rows = [(config, each.metrics) for config, each in self._rows]
        return hashlib.sha256(json.dumps(rows).encode()).hexdigest()

    def space_from(self, given: Any, restrictions: Any) -> Space:
        """A given space narrows the table's."""
        if not isinstance(given, Mapping | None):
            raise InvalidInput(f"space must be a dict, not {given!r:.80}")
        values, constants = given or {}, {}
        if hasattr(given, "restrictions"):  # a T1 file lists constants, which a table may leave out
            known = {name.casefold() for name in self.space}
            lone = {k: v[0] for k, v in values.items() if isinstance(v, list) and len(v) == 1}
            constants = {k: v for k, v in lone.items() if k.casefold() not in known}
        names = list(self.space)
        columns = {k: matching(str(k), names, "parameter") for k in values if k not in constants}
        narrowed = _Narrowed(self.space)
        narrowed |= {column: self._as_recorded(column, values[k]) for k, column in columns.items()}
        narrowed.restrictions = own = getattr(given, "restrictions", ())
        if own and (constants or any(name != column for name, column in columns.items())):
            narrowed.restrictions = _renamed(own, columns, constants)
        return Space(narrowed, restrictions, [config for config, _ in self._rows])

    def _as_recorded(self, name: str, values: Any) -> Any:
        """A value stands for the one that the table has in its place: 8 for "8", or True for 1."""
        if not isinstance(values, list):
            return values
        recorded = {str(each): each for each in self.space[name]}
        if recorded.keys().isdisjoint(("True", "False")):
            values = [int(each) if isinstance(each, bool) else each for each in values]
        exact = set(map(repr, self.space[name]))
        return [n if repr(n) in exact else recorded.get(str(n), n) for n in values]

    @contextmanager
    def open(self, space: Space, wanted: Sequence[str], timeout: float | None) -> Iterator[Measure]:
        known = {name.casefold() for name in self.metrics}
        for name in wanted:
            if name.casefold() in {each.casefold() for each in self.space} - known:
                raise InvalidInput(
                    f"the table has no metric {name!r}, since that column was taken for a "
                    f"parameter; to rank it, read the table with metrics=[{name!r}]"
                )
        columns = {name: matching(name, self.metrics, "metric") for name in wanted}
        recorded = defaultdict(list)
        for point, (_, measurement) in zip(space.row_points, self._rows, strict=True):
            recorded[point].append(measurement)

        def ranked(measurement: Measurement) -> Measurement:
            metrics = measurement.metrics
            if measurement.status != OK:
                return measurement
            if missing := [name for name in columns.values() if name not in metrics]:
                detail = measurement.detail or f"the table has no {missing[0]} for it"
                return Measurement.of_failure(FAILED, detail)
            asked = {column: name for name, column in columns.items()}
            return replace(
                measurement, metrics={asked.get(k, k): v for k, v in metrics.items()}, detail=""
            )

        yield lambda config: combined(list(map(ranked, recorded[space.points([config])[0]])))
