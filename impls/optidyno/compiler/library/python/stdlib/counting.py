"""`math`'s functions of integers. Those that count take small arguments, and read a table."""

import itertools
import math
import operator
from functools import partial
from typing import Any

import numpy as np

from optidyno.compiler.library.numpy.core import indexing
from optidyno.compiler.library.registry import defer_if, replaces, rule
from optidyno.compiler.refusal import NeedsConstant
from optidyno.compiler.values.conversion import as_array
from optidyno.compiler.values.scalar import numbers, raising, scalars

_LARGEST_ARGUMENT = 64
_LARGEST_RESULT = 2**31
"""So that the product of two does not overflow. A loop that needs more is written out."""


def _tabled(function: Any, *things: Any) -> Any:
    given = [numbers.as_integer(each) for each in things]
    highs = [max(scalars.bounds(each)[1], 0) for each in given]
    is_small = max(highs) <= _LARGEST_ARGUMENT
    ranges = [range(int(each) + 1) for each in highs] if is_small else []
    values = [function(*row) for row in itertools.product(*ranges)] if is_small else []
    if not is_small or max(values) > _LARGEST_RESULT:
        raise NeedsConstant(f"calls {function.__name__} on an integer that varies and may be large")
    is_negative = scalars.either(*(scalars.lt(each, 0) for each in given))
    raising.raise_if(is_negative, ValueError, f"gave {function.__name__} a negative number")
    table = as_array(np.reshape(values, [len(each) for each in ranges]))
    places = (scalars.clamp(n, 0, int(high)) for n, high in zip(given, highs, strict=True))
    found = indexing.getitem(table, tuple(map(numbers.python_int, places)))
    return numbers.python_int(numbers.as_integer(found))


for _function in (math.factorial, math.comb, math.perm):
    rule(_function)(partial(_tabled, _function))


def _euclid(a: int, b: int) -> int:
    while b:
        a, b = b, a % b
    return a


@replaces(math.gcd)
def gcd(*integers: Any) -> int:
    divisor = 0
    for each in integers:
        divisor = _euclid(abs(operator.index(each)), divisor)
    return divisor


@replaces(math.lcm)
def lcm(*integers: Any) -> int:
    multiple = 1
    for each in integers:
        multiple = multiple // max(gcd(multiple, each), 1) * abs(operator.index(each))
    return multiple


@replaces(math.isqrt)
def isqrt(n: Any) -> int:
    whole = operator.index(n)
    defer_if(whole < 0, "gave isqrt a negative number")
    root = int(math.sqrt(whole))
    return root - int(root * root > whole)  # the float may have rounded up
