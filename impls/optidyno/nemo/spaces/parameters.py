"""The kinds of parameter, and how a user writes each.

A value has three forms: the user's own, its place (see `Point`), and its share of the way along the
parameter, from 0 to 1, where each discrete value owns an equal cell.
"""

import json
import math
import re
import sys
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral, Real
from typing import Any, cast

import numpy as np

from optidyno.core.errors import InvalidInput
from optidyno.nemo.types import Floats

MOST_VALUES = 2**20
_LARGEST = sys.float_info.max
_NARROW_FLOATS = np.float16, np.float32
_ROUNDING = 1e-5  # what a number loses when it is written with six digits
_MISSING = "", "none", "null", "nan", "<na>"
_MOST_INTEGERS = 2**50  # a place is a float


@dataclass(frozen=True)
class Ordered:
    """Values that are not numbers, but whose order means something: small, medium, large."""

    values: Sequence[Any]
    """In their order."""


class Parameter(ABC):
    """One dimension of a space."""

    size: float
    is_categorical = False
    listed: Sequence[Any] = ()
    """Its values, if they were given one by one."""
    is_log = False
    unit, zero = 1.0, -1.0
    """The change in value from one place to the next, and the place where the value would be 0.

    A list counts as 1, 2, 3 and so on.
    """

    @abstractmethod
    def value(self, place: float) -> Any: ...

    def values(self, places: Floats) -> list[Any]:
        """The value at each place."""
        return list(map(self.listed.__getitem__, places.astype(np.intp).tolist()))

    @property
    def ends(self) -> tuple[float, float]:
        """The first place and the last."""
        return 0, self.size - 1

    @abstractmethod
    def place(self, label: Any) -> float | None:
        """None if the parameter has no such value."""

    def match(self, value: Any) -> float | None:
        """The place of a value, or of what JSON or CSV has made of it."""
        return self.place(_parsed(label_of(value)))

    def label(self, place: float) -> Any:
        """The value as JSON holds it."""
        return self.value(place)

    def shares(self, places: Floats) -> Floats:
        return (places + 0.5) / self.size


class Reals(Parameter):
    """A range of real numbers, on a linear or a log scale."""

    size, zero = math.inf, 0.0

    def __init__(self, low: Any, high: Any, is_log: bool) -> None:
        """With arrays for ends, `shares` and `places` convert a column for each."""
        self._low, self._high, self.is_log = low, high, is_log
        self._start, self._end = self._halved(np.array([low, high]))

    def _halved(self, values: Floats) -> Floats:
        """So that no difference overflows."""
        return np.asarray((np.log(values) if self.is_log else values) / 2)

    def value(self, place: float) -> float:
        return float(place)

    def values(self, places: Floats) -> list[Any]:
        return list(places.tolist())

    @property
    def ends(self) -> tuple[float, float]:
        return self._low, self._high

    def place(self, label: Any) -> float | None:
        return float(label) if is_number(label) and self._low <= label <= self._high else None

    def match(self, value: Any) -> float | None:
        if not is_number(number := _parsed(label_of(value))):
            return None
        inside = float(min(max(number, self._low), self._high))  # an end may have been rounded
        return inside if math.isclose(number, inside, rel_tol=_ROUNDING) else None

    def shares(self, places: Floats) -> Floats:
        width = np.maximum(self._end - self._start, math.ulp(0))
        return np.asarray((self._halved(places) - self._start) / width)

    def places(self, shares: Floats) -> Floats:
        with np.errstate(over="ignore"):
            values = 2 * (self._start + shares.clip(0, 1) * (self._end - self._start))
            values = np.exp(values) if self.is_log else values
        values = np.where(shares <= 0, self._low, np.where(shares >= 1, self._high, values))
        return np.asarray(values.clip(self._low, self._high))


class Integers(Parameter):
    """A range of integers, which is never listed."""

    def __init__(self, values: range) -> None:
        self._values, self.size = values, len(values)
        with suppress(OverflowError):
            self.unit, self.zero = float(values.step), -values.start / values.step

    def values(self, places: Floats) -> list[Any]:
        return list(map(self._values.__getitem__, places.astype(np.intp).tolist()))

    def value(self, place: float) -> int:
        return self._values[int(place)]

    def place(self, label: Any) -> float | None:
        is_here = is_number(label) and label == int(label) and int(label) in self._values
        return self._values.index(int(label)) if is_here else None


class LogIntegers(Integers):
    """A range of integers on a log scale."""

    is_log = True

    def __init__(self, values: range) -> None:
        super().__init__(values)
        self._logs = Reals(values[0] - 0.5, values[-1] + 0.5, True)

    def shares(self, places: Floats) -> Floats:
        return self._logs.shares(places + self._values[0])

    def places(self, shares: Floats) -> Floats:
        nearest = np.rint(self._logs.places(shares) - self._values[0])
        return np.asarray(nearest.clip(0, self.size - 1))


class Choices(Parameter):
    """Values of any kind that were given one by one."""

    def __init__(self, values: Iterable[Any], is_categorical: bool) -> None:
        self.listed: list[Any] = []
        self._labels: list[Any] = []
        self._places: dict[Hashable, int] = {}
        for value in values:
            label = label_of(value)
            if (twin := self._places.get(_key(label))) is not None:
                if self.listed[twin] is value or _is_plain(value):
                    continue
                label = f"{label} #{len(self.listed)}"  # such as a second lambda
            self._places[_key(label)] = len(self.listed)
            self.listed.append(value)
            self._labels.append(label)
        self.size, self.is_categorical = len(self.listed), is_categorical

    def value(self, place: float) -> Any:
        return self.listed[int(place)]

    def label(self, place: float) -> Any:
        return self._labels[int(place)]

    def place(self, label: Any) -> float | None:
        return self._places.get(_key(label))

    def match(self, value: Any) -> float | None:
        place = self.place(label_of(value))
        if place is None or not _is_plain(value):  # two lambdas have one label
            place = next((n for n, each in enumerate(self.listed) if each is value), place)
        place = self._spellings.get(_spelling(value)) if place is None else place
        if place is None and is_number(number := _parsed(label_of(value))):
            fractions = ((n, x) for n, x in enumerate(self._labels) if is_number(x) and x % 1)
            near = [n for n, x in fractions if math.isclose(number, x, rel_tol=_ROUNDING)]
            return near[0] if len(near) == 1 else None
        return place

    @cached_property
    def _spellings(self) -> dict[str, int | None]:
        """None for one that two values share."""
        places: dict[str, int | None] = {}
        for place, spelling in enumerate(map(_spelling, self._labels)):
            places[spelling] = None if spelling in places else place
        return places


def _parsed(label: Any) -> Any:
    """The number that a text spells, or else the label itself."""
    for kind in (int, float) if isinstance(label, str) else ():
        with suppress(ValueError):
            return kind(label)
    return label


def _spelling(value: Any) -> str:
    """The same for 8.0 and "8", for True, "TRUE" and 1, for (1, 2) and [1, 2], for None and ""."""
    text = re.sub(r""",?[])]|[(['"]|(?<=,) """, "", str(label_of(value))).strip().casefold()
    return "" if text in _MISSING else _json(_parsed({"true": 1, "false": 0}.get(text, text)))


def is_missing(value: Any) -> bool:
    """Whether it is None, NaN or pandas' NA."""
    return not isinstance(value, str) and str(value).casefold() in _MISSING


def is_number(value: Any) -> bool:
    """A finite real number, and not a bool."""
    kind = type(value)
    if kind in _NARROW_FLOATS:  # in which the largest float would overflow
        return math.isfinite(value)
    is_real = kind in (int, float) or (kind is not bool and isinstance(value, Real))
    return is_real and bool(-_LARGEST <= cast(float, value) <= _LARGEST)


def _is_plain(value: Any) -> bool:
    if isinstance(value, tuple | list):
        return all(map(_is_plain, value))
    return value is None or isinstance(value, str | bool | np.generic | Real)


def label_of(value: Any) -> Any:
    """The same in every process, so that a log can be resumed."""
    if type(value) is str or (type(value) in (int, float) and -_LARGEST <= value <= _LARGEST):
        return value  # the usual case, for each cell of a table
    value = value.item() if isinstance(value, np.generic) else value
    if value is None or isinstance(value, str | bool):
        return value
    if isinstance(value, int | float) and is_number(value):
        return value
    return getattr(value, "__name__", None) or re.sub(r" at 0x\w+", "", repr(value))


def _key(label: Any) -> Hashable:
    """1 and 1.0 are one value, and True is another."""
    return (label,) if isinstance(label, bool) else label


def _json(label: Any) -> str:
    """The same text for 1 and 1.0."""
    return json.dumps(int(label) if is_number(label) and label == int(label) else label)


def parameter(name: str, given: Any) -> Parameter:
    """From what the user wrote for it."""
    if isinstance(given, tuple) and (bounded := _bounded(name, given)):
        return bounded
    values = given.values if isinstance(given, Ordered) else given
    values = values.tolist() if isinstance(values, np.ndarray) else values
    if not isinstance(values, list | tuple | range | set | frozenset):
        raise InvalidInput(
            f"the parameter {name!r} must be a list of values, a range, or (low, high); "
            f"it is {given!r:.80}"
        )
    if not values:
        raise InvalidInput(f"the parameter {name!r} has no values")
    if isinstance(values, range):
        return _integers(name, values, False)
    if len(values) > MOST_VALUES:
        raise InvalidInput(f"{name!r} has {len(values):,} values, and the limit is {MOST_VALUES:,}")
    if isinstance(values, set | frozenset):
        return Choices(sorted(values, key=lambda each: _json(label_of(each))), True)
    if isinstance(given, Ordered):
        return Choices(values, False)
    return Choices(sorted(values), False) if all(map(is_number, values)) else Choices(values, True)


def _integers(name: str, values: range, is_log: bool) -> Parameter:
    if values[_MOST_INTEGERS:]:
        raise InvalidInput(f"{name!r} has over 2**50 integers; make it a real")
    return LogIntegers(values) if is_log else Integers(values)


def _bounded(name: str, given: tuple[Any, ...]) -> Parameter | None:
    """None for a tuple that is only a list of values."""
    is_log = len(given) == 3 and isinstance(given[2], str) and given[2] == "log"
    ends = given[:2]
    if len(given) != 2 + is_log or any(type(n) is bool or not isinstance(n, Real) for n in ends):
        return None
    low, high = ends
    if not all(map(is_number, ends)) or low > high:
        raise InvalidInput(f"the range of {name!r} must be finite, with the low end first: {given}")
    if is_log and low <= 0:
        raise InvalidInput(f"the range of {name!r} must be above 0 for a log scale: {given}")
    if all(isinstance(each, Integral) for each in ends):
        return _integers(name, range(low, high + 1), is_log)
    return Reals(float(low), float(high), is_log) if low < high else Choices([float(low)], False)
