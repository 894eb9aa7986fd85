"""The configurations to choose from. Only a small space is ever listed."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from optidyno.core.errors import InvalidInput
from optidyno.nemo.spaces.parameters import LogIntegers, Reals, label_of, parameter
from optidyno.nemo.spaces.restrictions import restrictions_from
from optidyno.nemo.types import Config, Floats, Point

MOST_PARAMETERS = 200
MOST_LISTED = 2**14
MOST_DRAWS = 2**18
"""In search of one new configuration that meets the restrictions."""
_DRAWS_AT_ONCE = 64


def points_of(places: Floats) -> Iterator[Point]:
    """The rows of an array."""
    return map(tuple, places.tolist())


class Space:
    """Parameters, and the restrictions on their combinations."""

    def __init__(
        self, given: Any, restrictions: Any = None, rows: Sequence[Config] | None = None
    ) -> None:
        """With `rows`, only those configurations exist. `given` may carry `restrictions` too."""
        if not isinstance(given, Mapping) or not given:
            raise InvalidInput(
                f'space must be a dict such as {{"tile": [8, 16], "x": (0.0, 1.0)}}, '
                f"not {given!r:.80}"
            )
        if len(given) > MOST_PARAMETERS:
            raise InvalidInput(
                f"there are {len(given):,} parameters, and the limit is {MOST_PARAMETERS}"
            )
        if not all(isinstance(name, str) for name in given):
            raise InvalidInput("each parameter's name must be a string")
        self.names = list(given)
        self.parameters = [parameter(name, values) for name, values in given.items()]
        self.sizes = np.array([each.size for each in self.parameters], np.float64)
        self._cells = np.where(self.sizes < np.inf, self.sizes, 1)
        self.categorical = np.array([each.is_categorical for each in self.parameters])
        self.free = np.flatnonzero(self.sizes > 1)
        self.combinations = math.prod(self.sizes.tolist())
        """With no regard to the restrictions."""
        self._restrictions = restrictions_from(getattr(given, "restrictions", ()), self.names)
        self._restrictions += restrictions_from(restrictions, self.names)
        self.row_points = [] if rows is None else self.points(rows)
        self._rows = None if rows is None else set(filter(None, self.row_points))

    def points(self, rows: Sequence[Config]) -> list[Point | None]:
        """Of configurations or their labels, with None for one that is outside the space."""
        columns = []
        for name, kind in zip(self.names, self.parameters, strict=True):
            places = (kind.place(label_of(row[name])) if name in row else None for row in rows)
            columns.append([None if place is None else float(place) for place in places])
        return [None if None in point else point for point in zip(*columns, strict=True)]

    def config(self, point: Point) -> Config:
        """The user's own values."""
        each = zip(self.names, self.parameters, point, strict=True)
        return {name: kind.value(place) for name, kind, place in each}

    def labels(self, point: Point) -> Config:
        """The values as JSON holds them."""
        each = zip(self.names, self.parameters, point, strict=True)
        return {name: kind.label(place) for name, kind, place in each}

    def match(self, config: Any) -> Point:
        """The allowed point that a user's configuration is, even after a trip through a file."""
        if not isinstance(config, Mapping):
            raise InvalidInput(f"{config!r:.80} is not a dict of {', '.join(self.names)}")
        places = []
        for name, kind in zip(self.names, self.parameters, strict=True):
            if name not in config:
                raise InvalidInput(f"{config!r:.200} has no {name!r}")
            if (place := kind.match(config[name])) is None:
                raise InvalidInput(f"{config[name]!r:.80} is not a value of {name!r}")
            places.append(float(place))
        if not self.allows(point := tuple(places)):
            raise InvalidInput(f"{config!r:.200} is ruled out by the restrictions, or the table")
        return point

    def allows(self, point: Point) -> bool:
        """Whether it meets the restrictions, and is in the table if there is one."""
        if self._rows is not None and point not in self._rows:
            return False
        if not self._restrictions:
            return True
        config = self.config(point)
        return all(holds(config) for holds in self._restrictions)

    def shares(self, places: Floats) -> Floats:
        """How far along each parameter each point is, from 0 to 1."""
        columns = zip(self.parameters, places.T, strict=True)
        return np.column_stack([kind.shares(column) for kind, column in columns])

    def places(self, shares: Floats) -> Floats:
        """The nearest points to those shares."""
        places = np.floor(shares * self._cells, order="C").clip(0, self._cells - 1)
        for axis, kind in enumerate(self.parameters):
            if isinstance(kind, Reals | LogIntegers):  # the others have equal cells
                places[:, axis] = kind.places(shares[:, axis])
        return np.asarray(places)

    def every_point(self) -> Iterator[Point]:
        """That is allowed, lazily. The last parameter changes fastest."""
        if self._rows is not None:
            return filter(self.allows, sorted(self._rows))
        return filter(self.allows, map(self._numbered, range(math.prod(map(int, self.sizes)))))

    def _numbered(self, number: int) -> Point:
        places = []
        for kind in reversed(self.parameters):
            number, place = divmod(number, int(kind.size))
            places.append(float(place))
        return tuple(reversed(places))

    @cached_property
    def listed(self) -> Floats | None:
        """Every point that is allowed, if the space is a table or is small."""
        if self._rows is None and self.combinations > MOST_LISTED:
            return None
        if self._rows and not self._restrictions:  # sorted by NumPy, as a table can be large
            places = np.array(list(self._rows))
            return np.asarray(places[np.lexsort(places.T[::-1])])
        return np.array(list(self.every_point())).reshape(-1, len(self.names))

    @property
    def size(self) -> float:
        """How many configurations are allowed, or an upper bound."""
        return self.combinations if self.listed is None else len(self.listed)

    @property
    def is_size_exact(self) -> bool:
        """It is, unless the space is both large and restricted."""
        return self.listed is not None or not self._restrictions

    def draw(self, count: int, random: np.random.Generator) -> Floats:
        """Uniform, with no regard to the restrictions."""
        return self.places(random.random((count, len(self.names))))

    def shuffled(
        self, is_new: Callable[[Point], bool], random: np.random.Generator
    ) -> Iterator[Point]:
        """Points in a random order, each of which passes `is_new` at the time that it is given."""
        if self.listed is not None:
            yield from filter(is_new, points_of(random.permutation(self.listed)))
            return
        misses = 0
        while misses < MOST_DRAWS:
            misses += _DRAWS_AT_ONCE
            for point in filter(is_new, points_of(self.draw(_DRAWS_AT_ONCE, random))):
                misses = 0
                yield point
        if self.combinations <= MOST_DRAWS:
            yield from filter(is_new, self.every_point())
