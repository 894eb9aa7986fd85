"""Arithmetic on scalars, with NumPy's meaning. Known numbers are computed, not recorded."""

import math
import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from optidyno.compiler.builder import builder
from optidyno.compiler.program import Carried, Kind, Value
from optidyno.compiler.refusal import NeedsPython, NeedsUnrolling, Unsupported

Scalar = Any
"""A `Value`, or a Python or NumPy number."""

_ALWAYS_WRITTEN_OUT = 4
_LARGEST_MULTIPLIED_POWER = 16
_WIDEST_INT = 2**63


def is_scalar(thing: object) -> bool:
    return isinstance(thing, Value | int | float | np.bool_ | np.integer | np.floating)


def kind_of(scalar: Scalar) -> Kind:
    if isinstance(scalar, Value):
        return scalar.kind
    if isinstance(scalar, bool | np.bool_):
        return Kind.BOOL
    if isinstance(scalar, int | np.integer):
        return Kind.INT
    if isinstance(scalar, float | np.floating):
        return Kind.REAL
    raise Unsupported(f"computes with a {type(scalar).__name__}")


def bounds(scalar: Scalar) -> tuple[float, float]:
    if isinstance(scalar, Value):
        return scalar.low, scalar.high
    return (-math.inf, math.inf) if math.isnan(scalar) else (float(scalar), float(scalar))


def convert(scalar: Scalar, kind: Kind) -> Scalar:
    if not isinstance(scalar, Value):
        kind_of(scalar)
        return (bool, int, float)[kind](scalar)
    if scalar.kind is kind:
        return scalar
    if kind is Kind.BOOL:
        return compare("ne", scalar, 0)
    if scalar.kind is Kind.REAL:  # bounds on reals ignore rounding, so cannot vouch for an index
        return builder().emit("convert", kind, scalar)
    return builder().emit("convert", kind, scalar, low=scalar.low, high=scalar.high)


def lift(scalar: Scalar, kind: Kind) -> Value:
    """As a `Value` of that kind, even if it is known."""
    scalar = convert(scalar, kind)
    if isinstance(scalar, Value):
        return scalar
    if kind is Kind.INT and abs(scalar) >= _WIDEST_INT:
        raise NeedsPython("needs integers wider than 64 bits")
    low, high = bounds(scalar)
    return builder().emit("const", kind, detail=scalar, low=low, high=high)


def known(scalar: Scalar, purpose: str) -> Any:
    if isinstance(scalar, Value):
        raise NeedsUnrolling(f"has {purpose} that is not known before the run")
    return scalar


def narrowed(index: Scalar, low: float, high: float) -> Scalar:
    """The same integer, with tighter bounds that the caller has proved."""
    if not isinstance(index, Value) or (low <= index.low and index.high <= high):
        return index
    low, high = max(low, index.low), min(high, index.high)
    return builder().emit("convert", Kind.INT, index, low=low, high=high)


def _all_known(*scalars: Scalar) -> bool:
    return not any(isinstance(scalar, Value) for scalar in scalars)


def _is(scalar: Scalar, number: int) -> bool:
    return not isinstance(scalar, Value) and bool(scalar == number)


def _wider(*scalars: Scalar, least: Kind = Kind.INT) -> Kind:
    return max(least, *map(kind_of, scalars))


def _arithmetic(op: str, python: Callable[[Any, Any], Any], a: Scalar, b: Scalar) -> Scalar:
    if _all_known(a, b):
        return python(a, b)
    kind = _wider(a, b)
    corners = [python(p, q) for p in bounds(a) for q in bounds(b)]
    if any(map(math.isnan, corners)):
        corners = [-math.inf, math.inf]
    low, high = min(corners), max(corners)
    if kind is Kind.INT and _WIDEST_INT <= max(-low, high) < math.inf:
        raise NeedsPython("needs integers wider than 64 bits")
    return builder().emit(op, kind, lift(a, kind), lift(b, kind), low=low, high=high)


def add(a: Scalar, b: Scalar) -> Scalar:
    if _is(a, 0) or _is(b, 0):
        return convert(b if _is(a, 0) else a, _wider(a, b))
    return _arithmetic("add", operator.add, a, b)


def subtract(a: Scalar, b: Scalar) -> Scalar:
    return convert(a, _wider(a, b)) if _is(b, 0) else _arithmetic("sub", operator.sub, a, b)


def multiply(a: Scalar, b: Scalar) -> Scalar:
    if _is(a, 1) or _is(b, 1):
        return convert(b if _is(a, 1) else a, _wider(a, b, least=Kind.BOOL))
    if kind_of(a) is kind_of(b) is Kind.BOOL:
        return bitwise("and", a, b)
    product = _arithmetic("mul", operator.mul, a, b)
    if kind_of(product) is Kind.INT and math.isinf(max(map(abs, bounds(product)))):
        size = absolute(multiply(convert(a, Kind.REAL), convert(b, Kind.REAL)))
        fail_if(compare("ge", size, float(_WIDEST_INT)), "overflowed a 64-bit integer")
    return product


def divide(a: Scalar, b: Scalar) -> Scalar:
    if _all_known(a, b):
        return np.true_divide(a, b)
    a, b = lift(a, Kind.REAL), lift(b, Kind.REAL)
    if b.low > 0 or b.high < 0:
        return _arithmetic("div", operator.truediv, a, b)
    return builder().emit("div", Kind.REAL, a, b)


def negative(a: Scalar) -> Scalar:
    if kind_of(a) is not Kind.REAL:
        return subtract(0, a)
    return -a if _all_known(a) else builder().emit("neg", a.kind, a, low=-a.high, high=-a.low)


def absolute(a: Scalar) -> Scalar:
    if _all_known(a):
        return abs(a)
    high = max(-a.low, a.high)
    if a.kind is Kind.REAL:
        return builder().emit("call", a.kind, a, detail="fabs", low=0, high=high)
    return narrowed(select(compare("lt", a, 0), negative(a), a), 0, high)


def call(name: str, *args: Scalar) -> Value:
    """The C maths function of that name."""
    reals = [lift(arg, Kind.REAL) for arg in args]
    limit = 1 if name in ("sin", "cos", "tanh") and math.isfinite(sum(bounds(reals[0]))) else None
    low, high = (-limit, limit) if limit else (-math.inf, math.inf)
    return builder().emit("call", Kind.REAL, *reals, detail=name, low=low, high=high)


def rounded(how: str, a: Scalar) -> Scalar:
    return call(how, a) if kind_of(a) is Kind.REAL else a


def power(base: Scalar, exponent: Scalar) -> Scalar:
    if _all_known(base, exponent):
        return np.power(base, exponent)
    kind = _wider(base, exponent)
    if _is(base, -1) and kind is Kind.INT:
        return subtract(1, multiply(2, bitwise("and", exponent, 1)))
    if isinstance(exponent, Value) or not abs(exponent) <= _LARGEST_MULTIPLIED_POWER:
        return call("pow", base, exponent)
    if exponent == 0.5:
        return call("sqrt", base)
    if exponent != int(exponent):
        return call("pow", base, exponent)
    if exponent < 0:
        return divide(1.0, power(convert(base, Kind.REAL), -exponent))
    product: Scalar = convert(1, kind)
    for bit in f"{int(exponent):b}":  # square and multiply
        product = multiply(product, product)
        if bit == "1":
            product = multiply(product, base)
    return product


def divmod_(a: Scalar, b: Scalar) -> tuple[Scalar, Scalar]:
    """Python's `//` and `%`, which round down where C's truncate."""
    if _all_known(a, b):
        return np.floor_divide(a, b), np.mod(a, b)
    (a_low, a_high), (b_low, b_high) = bounds(a), bounds(b)
    if _wider(a, b) is Kind.REAL:
        remainder: Scalar = call("fmod", a, b)
        quotient: Scalar = call("rint", divide(subtract(a, remainder), b))
    else:
        fail_if(compare("eq", b, 0), "divided an integer by zero")
        pair = lift(a, Kind.INT), lift(select(compare("eq", b, 0), 1, b), Kind.INT)
        largest = max(-a_low, a_high)
        quotient = builder().emit("quot", Kind.INT, *pair, low=-largest, high=largest)
        remainder = builder().emit("rem", Kind.INT, *pair)
        if a_low >= 0 and b_low > 0:
            return narrowed(quotient, 0, a_high / b_low), narrowed(remainder, 0, b_high - 1)
    opposite = compare("ne", compare("lt", remainder, 0), compare("lt", b, 0))
    wraps = bitwise("and", compare("ne", remainder, 0), opposite)
    remainder = select(wraps, add(remainder, b), remainder)
    if kind_of(remainder) is Kind.INT and b_low > 0:
        remainder = narrowed(remainder, 0, b_high - 1)
    return select(wraps, subtract(quotient, 1), quotient), remainder


def compare(op: str, a: Scalar, b: Scalar) -> Scalar:
    if _all_known(a, b):
        return bool(getattr(operator, op)(a, b))
    if op in ("gt", "ge"):
        return compare({"gt": "lt", "ge": "le"}[op], b, a)
    kind = _wider(a, b)
    (a_low, a_high), (b_low, b_high) = bounds(a), bounds(b)
    if kind is Kind.INT and (a_high < b_low or b_high < a_low):
        return compare(op, a_low, b_low)
    if kind is Kind.INT and (op, a_low) == ("lt", b_high):
        return False
    if kind is Kind.INT and (op, a_high) == ("le", b_low):
        return True
    return builder().emit(op, Kind.BOOL, lift(a, kind), lift(b, kind))


def bitwise(op: str, a: Scalar, b: Scalar) -> Scalar:
    kind = _wider(a, b, least=Kind.BOOL)
    if kind is Kind.REAL:
        raise Unsupported("applies a bitwise operator to a float")
    if _all_known(a, b):
        return {"and": operator.and_, "or": operator.or_, "xor": operator.xor}[op](a, b)
    if kind is Kind.BOOL and op != "xor":
        for fixed, other in ((a, b), (b, a)):
            if _all_known(fixed):
                return other if fixed == (op == "and") else bool(fixed)
    masks = [high for low, high in (bounds(a), bounds(b)) if low >= 0 and op == "and"]
    low, high = (0, min(masks)) if masks else (-math.inf, math.inf)
    return builder().emit(op, kind, lift(a, kind), lift(b, kind), low=low, high=high)


def shift(op: str, a: Scalar, places: Scalar) -> Scalar:
    low, high = bounds(places)
    if _wider(a, places) is Kind.REAL or low < 0 or high > 62:
        raise NeedsPython("shifts by a number of places that may not be from 0 to 62")
    return builder().emit(op, Kind.INT, lift(a, Kind.INT), lift(places, Kind.INT))


def logical_not(a: Scalar) -> Scalar:
    a = convert(a, Kind.BOOL)
    if _all_known(a):
        return not a
    return a.args[0] if a.op == "not" else builder().emit("not", Kind.BOOL, a)


def every(conditions: tuple[Scalar, ...]) -> Scalar:
    return reduce(lambda a, b: bitwise("and", a, b), conditions, True)


def select(condition: Scalar, a: Scalar, b: Scalar) -> Scalar:
    kind, condition = _wider(a, b, least=Kind.BOOL), convert(condition, Kind.BOOL)
    if _all_known(condition) or a is b:
        return convert(a if a is b or condition else b, kind)
    a, b = lift(a, kind), lift(b, kind)
    low, high = min(a.low, b.low), max(a.high, b.high)
    return builder().emit("select", kind, condition, a, b, low=low, high=high)


def clamp(index: Scalar, low: int, high: int) -> Scalar:
    index = select(compare("lt", index, low), low, index)
    return narrowed(select(compare("gt", index, high), high, index), low, high)


def fail_if(condition: Scalar, what: str) -> None:
    """Python would raise here. Compiled code carries on safely, and the run is then failed."""
    if condition is not False:
        builder().fault(lift(every((*builder().guard, condition)), Kind.BOOL), what)


def repeat(count: int, step: Callable[[Scalar], None]) -> None:
    if count <= _ALWAYS_WRITTEN_OUT:
        for index in range(count):
            step(index)
        return
    with builder().loop(lift(count, Kind.INT)) as loop:
        step(loop.counter)


def fold(count: int, start: Scalar, step: Callable[[Scalar, Scalar], Scalar]) -> Scalar:
    """`total = step(total, index)` for each index. The total keeps the kind of `start`."""
    if count <= _ALWAYS_WRITTEN_OUT:
        return reduce(step, range(count), start)
    kind = kind_of(start)
    initial, total = lift(start, kind), Value("carried", kind)
    with builder().loop(lift(count, Kind.INT)) as loop:
        loop.carried.append(Carried(total, initial, lift(step(total, loop.counter), kind)))
    return total
