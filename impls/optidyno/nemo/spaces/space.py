"""The configurations to choose from. They are listed only where that is cheap."""

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.core.errors import InvalidInput
from optidyno.nemo.spaces import listing
from optidyno.nemo.spaces.equalities import Equalities
from optidyno.nemo.spaces.parameters import LogIntegers, Reals, label_of, parameter
from optidyno.nemo.spaces.rules import meeting, rules_from
from optidyno.nemo.types import Config, Floats, Point

MOST_PARAMETERS = 200
MOST_LISTED = 2**14
"""So many combinations are always listed. With restrictions, many more may be."""
MOST_DRAWS = 2**18
"""In search of one new configuration that meets the restrictions."""
_DRAWS_AT_ONCE = 64
_TIGHT_SHARE, _TRIAL_DRAWS = 2**-7, 2**12
_ROUNDING = 1e-4
"""The share of a real's range by which a value may be off after a trip through a file."""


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
        self.reals = np.flatnonzero(self.sizes == np.inf)
        self.lows, self.highs = np.array([each.ends for each in self.parameters], np.float64).T
        """The first and last place of each parameter."""
        self._uneven = list(self._uneven_columns())
        kinds = dict(zip(self.names, self.parameters, strict=True))
        self.restrictions = rules_from(getattr(given, "restrictions", ()), kinds)
        self.restrictions += rules_from(restrictions, kinds)
        self.equalities = Equalities(self.restrictions, self.lows, self.highs)
        self.row_points = [] if rows is None else self.points(rows)
        self._rows = None if rows is None else set(filter(None, self.row_points))

    def _uneven_columns(self) -> Iterator[tuple[Any, Reals | LogIntegers]]:
        """Those without equal cells. The reals of one scale are converted together, for speed."""
        for is_log in False, True:
            if axes := [n for n in self.reals if self.parameters[n].is_log == is_log]:
                yield np.array(axes), Reals(self.lows[axes], self.highs[axes], is_log)
        for axis, kind in enumerate(self.parameters):
            if isinstance(kind, LogIntegers):
                yield axis, kind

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

    def match(self, config: Any, asked: Collection[Point] = ()) -> Point:
        """The allowed point that a user's configuration is, even after a trip through a file.

        Rounding may put reals outside the restrictions. It is then the point that was rounded: one
        of `asked`, or the one that meets the equalities.
        """
        if not isinstance(config, Mapping):
            raise InvalidInput(f"{config!r:.80} is not a dict of {', '.join(self.names)}")
        places = []
        for name, kind in zip(self.names, self.parameters, strict=True):
            if name not in config:
                raise InvalidInput(f"{config!r:.200} has no {name!r}")
            if (place := kind.match(config[name])) is None:
                raise InvalidInput(f"{config[name]!r:.80} is not a value of {name!r}")
            places.append(float(place))
        if self.allows(point := tuple(places)):
            return point
        near = np.vstack([*asked, self.solved(np.array([point]))])
        if (found := self.before_rounding(point, near[self.allowed(near)])) is None:
            raise InvalidInput(f"{config!r:.200} is ruled out by the restrictions, or the table")
        return found

    def before_rounding(self, point: Point, among: Floats) -> Point | None:
        """The nearest of those that give the point when their reals are rounded."""
        gaps = np.abs(self.shares(among) - self.shares(np.array([point])))
        gaps = np.where(self.sizes == np.inf, gaps, among != point).max(axis=1)
        return tuple(among[gaps.argmin()].tolist()) if (gaps <= _ROUNDING).any() else None

    def allows(self, point: Point) -> bool:
        """Whether it meets the restrictions, and is in the table if there is one."""
        if self._rows is not None and point not in self._rows:
            return False
        return all(each.holds_at(point) for each in self.restrictions)

    def allowed(self, places: Floats) -> NDArray[np.bool_]:
        """`allows` for each row, and much quicker."""
        if self._rows is None:
            return meeting(self.restrictions, places)
        mask = np.fromiter(map(self._rows.__contains__, points_of(places)), bool, len(places))
        mask[mask] = meeting(self.restrictions, places[mask])
        return mask

    def solved(self, places: Floats) -> Floats:
        """With the reals that have the most room changed to meet the equalities, if they can."""
        if not self.equalities:
            return places
        room = 0.5 - np.abs(self.shares(places) - 0.5)
        return self.equalities.solved(places, room, attempts=3)

    def shares(self, places: Floats) -> Floats:
        """How far along each parameter each point is, from 0 to 1."""
        shares = np.ascontiguousarray((places + 0.5) / self._cells)
        for axes, kind in self._uneven:
            shares[:, axes] = kind.shares(places[:, axes])
        return shares

    def places(self, shares: Floats) -> Floats:
        """The nearest points to those shares."""
        places = np.floor(shares * self._cells, order="C").clip(0, self._cells - 1)
        for axes, kind in self._uneven:
            places[:, axes] = kind.places(shares[:, axes])
        return np.asarray(places)

    def every_point(self) -> Iterator[Point]:
        """That is allowed, lazily. The last parameter changes fastest."""
        if self.listed is not None:
            return (tuple(row.tolist()) for row in self.listed)
        return filter(self.allows, map(self._numbered, range(math.prod(map(int, self.sizes)))))

    def _numbered(self, number: int) -> Point:
        places = []
        for kind in reversed(self.parameters):
            number, place = divmod(number, int(kind.size))
            places.append(float(place))
        return tuple(reversed(places))

    @cached_property
    def listed(self) -> Floats | None:
        """Every point that is allowed, in order, if the space is a table or is cheap to list."""
        if self._rows is not None:
            places = np.array(list(self._rows)).reshape(-1, len(self.names))
            places = places[np.lexsort(places.T[::-1])]
            return np.asarray(places[meeting(self.restrictions, places)])
        is_small = self.combinations <= MOST_LISTED
        if is_small or (self.restrictions and not len(self.reals)):
            return listing.listed(self.sizes, self.restrictions, is_limited=not is_small)
        return None

    @property
    def size(self) -> float:
        """How many configurations are allowed, or an upper bound."""
        return self.combinations if self.listed is None else len(self.listed)

    @property
    def is_size_exact(self) -> bool:
        """It is, unless the space is restricted and not listed."""
        return self.listed is not None or not self.restrictions

    @cached_property
    def is_tight(self) -> bool:
        """Whether the restrictions leave so small a share that random draws seldom meet them."""
        if not self.restrictions or self._rows is not None:
            return False
        if self.listed is not None:
            return len(self.listed) < _TIGHT_SHARE * self.combinations
        batches = np.split(self.draw(_TRIAL_DRAWS, np.random.default_rng(0)), 16)
        counts = accumulate(self.allowed(each).sum() for each in batches)
        return all(count < _TIGHT_SHARE * _TRIAL_DRAWS for count in counts)

    def draw(self, count: int, random: np.random.Generator) -> Floats:
        """Uniform, with no regard to the restrictions."""
        return self.places(random.random((count, len(self.names))))

    def shuffled(
        self, is_new: Callable[[Point], bool], random: np.random.Generator
    ) -> Iterator[Point]:
        """Points in a random order, each of which passes `is_new` at the time that it is given."""
        if self.listed is not None:
            rows = map(self.listed.__getitem__, random.permutation(len(self.listed)))
            yield from filter(is_new, (tuple(row.tolist()) for row in rows))
            return
        misses = 0
        while misses < MOST_DRAWS:
            misses += _DRAWS_AT_ONCE
            places = self.draw(_DRAWS_AT_ONCE, random)
            for point in filter(is_new, points_of(places[self.allowed(places)])):
                misses = 0
                yield point
        if self.combinations <= MOST_DRAWS:
            yield from filter(is_new, self.every_point())
