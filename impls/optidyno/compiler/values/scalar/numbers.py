"""A number as the objective sees it: an entry, and enough of its type to behave as Python would."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from optidyno.compiler.ir import Kind
from optidyno.compiler.refusal import Unsupported
from optidyno.compiler.values.builder import builder
from optidyno.compiler.values.scalar import entries, raising, scalars
from optidyno.compiler.values.scalar.entries import BOOL, COMPLEX, INT, REAL, Dtype, Entry
from optidyno.compiler.values.scalar.scalars import Scalar

_PYTHON_DTYPES: dict[type, Dtype] = {bool: BOOL, int: INT, float: REAL, complex: COMPLEX}


class Staged:
    """The base of all that stands for a Python object while staging. No real function gets one."""

    __slots__ = ()


@dataclass(eq=False, repr=False, slots=True)
class Number(Staged):
    entry: Entry
    dtype: Dtype
    is_python: Scalar = False
    """Python's numbers raise, and grow without limit, where NumPy's do not."""
    is_int: Scalar = False
    """A float64 may hold what is really an integer, if that depends on x, as `max(0, v)` does."""
    estimate: Scalar = None
    """For a Python integer that may not fit in 64 bits: its value as a real."""

    @property
    def is_whole(self) -> Scalar:
        return self.dtype.kind in "biu" or self.is_int

    def exactly(self, *others: Scalar) -> Entry:
        """Its entry, for a use in which an integer that is held as a real must be exact."""
        if self.is_int is False:
            return self.entry
        sizes = map(scalars.absolute, (self.entry, *others))
        is_large = scalars.either(*(scalars.le(scalars.EXACT_INTEGERS, each) for each in sizes))
        what = "had an integer of over 53 bits where it may have a float"
        return raising.defer_if_used(self.entry, scalars.both(self.is_int, is_large), what)

    def cast(self, dtype: Dtype) -> Entry:
        if dtype == self.dtype and dtype.kind != "f":
            return self.entry
        takes_estimate = self.estimate is not None and dtype.kind in "fc"
        return entries.cast(self.estimate if takes_estimate else self.entry, dtype)


def is_number(thing: object) -> bool:
    return isinstance(thing, Number | int | float | complex | np.number | np.bool_)


def is_subclassed(thing: object) -> bool:
    """Whether it is a number with a class of its own, as a member of an `IntEnum` is."""
    is_standard = type(thing) in _PYTHON_DTYPES or isinstance(thing, np.generic)
    return isinstance(thing, int | float | complex) and not is_standard


def number(entry: Entry, dtype: Dtype, is_python: Scalar = False, is_int: Scalar = False) -> Any:
    """A real Python or NumPy number, if it is all known."""
    if dtype == REAL and is_int is True:
        entry, dtype = scalars.convert(entry, Kind.INT), INT
    if entries.varies(entry) or scalars.varies(is_python, is_int):
        return Number(entry, dtype, is_python, is_int if dtype == REAL else False)
    known = dtype.type(entries.to_known(entry))
    return known.item() if is_python else known


def python_bool(condition: Scalar) -> Any:
    return number(condition, BOOL, True)


def python_int(scalar: Scalar) -> Any:
    return number(scalar, INT, True)


def python_float(scalar: Scalar) -> Any:
    return number(scalar, REAL, True)


def as_number(thing: Any) -> Number:
    if type(thing) is Number:
        return thing
    if isinstance(thing, np.generic):
        dtype, is_python = entries.supported(thing.dtype), False
    elif is_number(thing):
        python_type = next(each for each in _PYTHON_DTYPES if isinstance(thing, each))
        thing, dtype, is_python = python_type(thing), _PYTHON_DTYPES[python_type], True
    else:
        raise Unsupported(f"computes with a {type(thing).__name__}")
    entry = entries.from_known(thing)
    builder().inputs.update(entries.parts(entry))
    return Number(entry, dtype, is_python)


def as_integer(thing: Any) -> Scalar:
    """As `operator.index` gives it."""
    if type(thing) is int:
        return thing
    given = as_number(thing)
    is_allowed = given.is_python if given.dtype == BOOL else given.is_whole
    raising.raise_if(scalars.not_(is_allowed), TypeError, "used a non-integer as an integer")
    return scalars.convert(given.exactly(), Kind.INT)
