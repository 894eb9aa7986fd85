"""Arithmetic on Booleans, 64-bit integers and reals. Known numbers are computed, not recorded.

Nothing here raises or faults: integers wrap round, and reals follow IEEE 754.
"""

import math
import operator
from collections.abc import Callable, Iterable
from functools import reduce
from typing import Any

import numpy as np

from optidyno.compiler.ir import Carried, Kind, Op, Value
from optidyno.compiler.refusal import NeedsConstant, Unsupported
from optidyno.compiler.values.builder import builder

Scalar = Any
"""A `Value`, or a Python bool, int or float."""

ALWAYS_WRITTEN_OUT = 4
EXACT_INTEGERS = 2**53
_LARGEST_MULTIPLIED_POWER = 16
_HUGE, _TINY = 1e37, 1e-37  # beyond these, float32 overflows and underflows
_SLACK = 1e-6
_ANY = -math.inf, math.inf
_KINDS: dict[type, Kind] = {bool: Kind.BOOL, int: Kind.INT, float: Kind.REAL}
_PYTHON = {
    Op.ADD: operator.add,
    Op.SUB: operator.sub,
    Op.MUL: operator.mul,
    Op.DIV: operator.truediv,
    Op.LT: operator.lt,
    Op.LE: operator.le,
    Op.EQ: operator.eq,
    Op.NE: operator.ne,
    Op.AND: operator.and_,
    Op.OR: operator.or_,
    Op.XOR: operator.xor,
}
_RISING = {
    "exp": np.exp,
    "exp2": np.exp2,
    "sqrt": np.sqrt,
    "log": np.log,
    "atan": np.arctan,
    "tanh": np.tanh,
}
_ROUNDING = ("floor", "ceil", "trunc", "rint")
_RANGES = {"sin": (-1, 1), "cos": (-1, 1), "erf": (-1, 1), "cosh": (1, math.inf)}
_RANGES |= {"hypot": (0, math.inf), "atan2": (-4, 4), "asin": (-2, 2), "acos": (0, 4)}


def varies(*scalars: Scalar) -> bool:
    return any(type(each) is Value for each in scalars)


def kind_of(scalar: Scalar) -> Kind:
    kind: Kind = scalar.kind if type(scalar) is Value else _KINDS[type(scalar)]
    return kind


def bounds(scalar: Scalar) -> tuple[float, float]:
    if type(scalar) is Value:
        return scalar.low, scalar.high
    return _ANY if scalar != scalar else (scalar, scalar)


def size_bound(scalar: Scalar) -> float:
    low, high = bounds(scalar)
    return max(-low, high)


def known(scalar: Scalar, purpose: str) -> Any:
    if type(scalar) is Value:
        raise NeedsConstant(f"has {purpose} that is not known before the run")
    return scalar


def _emit(op: Op, kind: Kind, *args: Scalar, within: Any = _ANY, detail: Any = None) -> Value:
    low, high = within
    if (
        op in (Op.ADD, Op.SUB, Op.MUL) and kind is Kind.INT and max(-low, high) > EXACT_INTEGERS
    ):  # it may wrap round
        low, high = _ANY
    elif kind is Kind.REAL:
        low = -math.inf if low < -_HUGE else 0 if 0 < low < _TINY else min(low, _HUGE)
        high = math.inf if high > _HUGE else 0 if -_TINY < high < 0 else max(high, -_HUGE)
    return builder().emit(op, kind, *args, detail=detail, low=low, high=high)


def convert(scalar: Scalar, kind: Kind) -> Scalar:
    """A real that no integer can hold gives an arbitrary one."""
    if type(scalar) is not Value:
        if kind is Kind.INT and type(scalar) is float and not abs(scalar) < 2**63:
            return -(2**63)
        return (bool, int, float)[kind](scalar)
    if scalar.kind is kind:
        return scalar
    if kind is Kind.BOOL:
        return ne(scalar, 0)
    # Bounds on reals leave out NaN, so cannot vouch for an index.
    return _emit(Op.CONVERT, kind, scalar, within=_ANY if kind < scalar.kind else bounds(scalar))


def real(scalar: Scalar) -> Scalar:
    return convert(scalar, Kind.REAL)


def lift(scalar: Scalar, kind: Kind) -> Value:
    """As a `Value` of that kind, even if it is known."""
    scalar = convert(scalar, kind)
    if type(scalar) is Value:
        return scalar
    if kind is Kind.INT and not -(2**63) <= scalar < 2**63:
        raise Unsupported("needs integers wider than 64 bits")
    return _emit(Op.CONST, kind, detail=scalar, within=bounds(scalar))


def narrowed(index: Scalar, low: float, high: float) -> Scalar:
    """The same integer, with tighter bounds that the caller has proved."""
    if type(index) is not Value or (low <= index.low and index.high <= high):
        return index
    return _emit(Op.CONVERT, Kind.INT, index, within=(max(low, index.low), min(high, index.high)))


def _is(scalar: Scalar, number: int) -> bool:
    return type(scalar) is not Value and bool(scalar == number)


def _wider(a: Scalar, b: Scalar, least: Kind = Kind.INT) -> Kind:
    return max(least, kind_of(a), kind_of(b))


def _arithmetic(op: Op, a: Scalar, b: Scalar) -> Scalar:
    kind, python = _wider(a, b), _PYTHON[op]
    if not varies(a, b):
        result = python(a, b)
        return result if kind is Kind.REAL else (result + 2**63) % 2**64 - 2**63
    a, b = lift(a, kind), lift(b, kind)
    corners = [python(p, q) for p in (a.low, a.high) for q in (b.low, b.high)]
    low, high = _ANY if any(each != each for each in corners) else (min(corners), max(corners))
    if op is Op.MUL and kind is Kind.REAL and (a is b or min(a.low, b.low) >= 0):
        low = max(low, 0)
    return _emit(op, kind, a, b, within=(low, high))


def add(a: Scalar, b: Scalar) -> Scalar:
    if (_is(a, 0) or _is(b, 0)) and _wider(a, b) is Kind.INT:  # a real -0 would become 0
        return convert(b if _is(a, 0) else a, Kind.INT)
    return _arithmetic(Op.ADD, a, b)


def sub(a: Scalar, b: Scalar) -> Scalar:
    if type(b) is int and b == 0:
        return convert(a, _wider(a, b))
    return _arithmetic(Op.SUB, a, b)


def mul(a: Scalar, b: Scalar) -> Scalar:
    if _is(a, 1) or _is(b, 1):
        return convert(b if _is(a, 1) else a, _wider(a, b))
    if (_is(a, 0) or _is(b, 0)) and _wider(a, b) is Kind.INT:
        return 0
    return _arithmetic(Op.MUL, a, b)


def div(a: Scalar, b: Scalar) -> Scalar:
    if not varies(a, b):
        return float(np.float64(a) / b)
    a, b = lift(a, Kind.REAL), lift(b, Kind.REAL)
    if b.low > 0 or b.high < 0:
        return _arithmetic(Op.DIV, a, b)
    return _emit(Op.DIV, Kind.REAL, a, b)


def neg(a: Scalar) -> Scalar:
    if kind_of(a) is not Kind.REAL:
        return sub(0, a)
    return _emit(Op.NEG, Kind.REAL, a, within=(-a.high, -a.low)) if varies(a) else -a


def absolute(a: Scalar) -> Scalar:
    if not varies(a):
        return abs(a)
    if a.kind is Kind.REAL:
        return _emit(Op.CALL, a.kind, a, detail="fabs", within=(0, size_bound(a)))
    size = select(lt(a, 0), neg(a), a)
    return narrowed(size, 0, size_bound(a)) if size_bound(a) < math.inf else size


def call(name: str, *args: Scalar) -> Scalar:
    """The C maths function of that name."""
    if not varies(*args) and name in (*_ROUNDING, "sqrt", "copysign", "fmod"):
        return float(getattr(np, name)(*map(float, args)))
    reals = [lift(arg, Kind.REAL) for arg in args]
    within: Any = _RANGES.get(name, _ANY)
    low, high = bounds(reals[0])
    if name in _ROUNDING:
        within = low - 1, high + 1
    elif name in _RISING and (high >= 0 or name not in ("sqrt", "log")):
        low = max(low, 0) if name in ("sqrt", "log") else low
        low, high = (float(_RISING[name](float(each))) for each in (low, high))
        within = low * (1 - math.copysign(_SLACK, low)), high * (1 + math.copysign(_SLACK, high))
    return _emit(Op.CALL, Kind.REAL, *reals, detail=name, within=within)


def multiplied_out(base: Any, exponent: int, one: Any, times: Callable[[Any, Any], Any]) -> Any:
    """Square and multiply."""
    product = base if exponent else one
    for bit in f"{exponent:b}"[1:]:
        product = times(product, product)
        product = times(product, base) if bit == "1" else product
    return product


def power(base: Scalar, exponent: Scalar) -> Scalar:
    """Of reals."""
    base, exponent = real(base), real(exponent)
    if not varies(base, exponent):
        return float(np.float64(base) ** exponent)
    if _is(base, 2):  # quicker, and exact for whole exponents on a GPU too
        return call("exp2", exponent)
    is_whole = varies(exponent) and exponent.op is Op.CONVERT
    if is_whole and size_bound(exponent) <= _LARGEST_MULTIPLIED_POWER:
        return _whole_power(base, exponent.args[0])
    if varies(exponent) or not abs(exponent) <= _LARGEST_MULTIPLIED_POWER:
        return call("pow", base, exponent)
    if exponent == 0.5:
        return call("sqrt", base)
    if exponent != int(exponent):
        return call("pow", base, exponent)
    product = multiplied_out(base, int(abs(exponent)), 1.0, mul)
    return div(1.0, product) if exponent < 0 else product


def _whole_power(base: Scalar, exponent: Scalar) -> Scalar:
    """Square and multiply, which is quicker than `pow`, and exact wherever the powers are."""
    product, size = 1.0, absolute(convert(exponent, Kind.INT))
    for bit in range(int(size_bound(exponent)).bit_length()):
        product = select(bitwise(Op.AND, size, 1 << bit), mul(product, base), product)
        base = mul(base, base)
    return select(lt(exponent, 0), div(1.0, product), product)


def divmod_(a: Scalar, b: Scalar) -> tuple[Scalar, Scalar]:
    """NumPy's `//` and `%`, which round down where C's truncate. For integers, 0 gives 0."""
    if not varies(a, b):
        quotient, remainder = np.divmod(a, b)
        return quotient.item(), remainder.item()
    if _wider(a, b) is Kind.REAL:
        return _real_divmod(real(a), real(b))
    (a_low, a_high), (b_low, b_high) = bounds(a), bounds(b)
    traps = either(eq(b, 0), eq(b, -1))
    pair = lift(a, Kind.INT), lift(select(traps, 1, b), Kind.INT)
    quotient = _emit(Op.QUOT, Kind.INT, *pair, within=(-size_bound(a), size_bound(a)))
    remainder = _emit(Op.REM, Kind.INT, *pair)
    if a_low >= 0 and b_low > 0:
        most = a_high // b_low if a_high < math.inf else a_high
        return narrowed(quotient, 0, most), narrowed(remainder, 0, b_high - 1)
    wraps = both(ne(remainder, 0), ne(lt(remainder, 0), lt(b, 0)))
    remainder = select(wraps, add(remainder, b), remainder)
    quotient = select(traps, mul(a, b), select(wraps, sub(quotient, 1), quotient))
    return quotient, narrowed(remainder, 0, b_high - 1) if b_low > 0 else remainder


def _real_divmod(a: Scalar, b: Scalar) -> tuple[Scalar, Scalar]:
    remainder, ratio = call("fmod", a, b), div(a, b)
    quotient = div(sub(a, remainder), b)
    wraps = both(ne(remainder, 0), ne(lt(remainder, 0), lt(b, 0)))
    quotient = select(wraps, sub(quotient, 1), quotient)
    below = call("floor", quotient)  # Python and NumPy take the nearest integer, but a tie down
    quotient = select(lt(0.5, sub(quotient, below)), add(below, 1), below)
    quotient = select(eq(quotient, 0), call("copysign", 0.0, ratio), quotient)
    remainder = call("copysign", select(wraps, add(remainder, b), remainder), b)
    return select(eq(b, 0), ratio, quotient), remainder


def _compare(op: Op, a: Scalar, b: Scalar) -> Scalar:
    if not varies(a, b):
        return _PYTHON[op](a, b)
    kind = _wider(a, b)
    (a_low, a_high), (b_low, b_high) = bounds(a), bounds(b)
    are_apart = a_high < b_low or b_high < a_low
    if op in (Op.EQ, Op.NE) and are_apart:
        return op is Op.NE
    if op in (Op.LT, Op.LE):
        if not _PYTHON[op](a_low, b_high):
            return False
        if kind is Kind.INT and _PYTHON[op](a_high, b_low):  # a real might be NaN
            return True
    return _emit(op, Kind.BOOL, lift(a, kind), lift(b, kind))


def lt(a: Scalar, b: Scalar) -> Scalar:
    return _compare(Op.LT, a, b)


def le(a: Scalar, b: Scalar) -> Scalar:
    return _compare(Op.LE, a, b)


def eq(a: Scalar, b: Scalar) -> Scalar:
    return _compare(Op.EQ, a, b)


def ne(a: Scalar, b: Scalar) -> Scalar:
    return _compare(Op.NE, a, b)


def isnan(a: Scalar) -> Scalar:
    return kind_of(a) is Kind.REAL and ne(a, a)


def isinf(a: Scalar) -> Scalar:
    return kind_of(a) is Kind.REAL and eq(absolute(a), math.inf)


def isfinite(a: Scalar) -> Scalar:
    return kind_of(a) is not Kind.REAL or lt(absolute(a), math.inf)


def bitwise(op: Op, a: Scalar, b: Scalar) -> Scalar:
    kind = _wider(a, b, least=Kind.BOOL)
    if not varies(a, b):
        return _PYTHON[op](a, b)
    if kind is Kind.BOOL and op is not Op.XOR:
        for fixed, other in ((a, b), (b, a)):
            if not varies(fixed):
                return other if fixed == (op is Op.AND) else fixed
        if a is b:
            return a
    masks = [high for low, high in (bounds(a), bounds(b)) if low >= 0 and op is Op.AND]
    return _emit(op, kind, lift(a, kind), lift(b, kind), within=(0, min(masks)) if masks else _ANY)


def shift(op: Op, a: Scalar, places: Scalar) -> Scalar:
    """As NumPy's: too many places, or fewer than none, shift everything out."""
    is_far = either(lt(places, 0), lt(63, places))
    shifted = _emit(op, Kind.INT, lift(a, Kind.INT), lift(select(is_far, 63, places), Kind.INT))
    return select(is_far, 0, shifted) if op is Op.SHL else shifted


def both(*conditions: Scalar) -> Scalar:
    return reduce(lambda a, b: bitwise(Op.AND, a, b), conditions, True)


def either(*conditions: Scalar) -> Scalar:
    return reduce(lambda a, b: bitwise(Op.OR, a, b), conditions, False)


def not_(a: Scalar) -> Scalar:
    a = convert(a, Kind.BOOL)
    if not varies(a):
        return not a
    return a.args[0] if a.op is Op.NOT else _emit(Op.NOT, Kind.BOOL, a)


def is_same(a: Scalar, b: Scalar) -> bool:
    return a is b or (not varies(a, b) and repr(a) == repr(b))


def select(condition: Scalar, a: Scalar, b: Scalar) -> Scalar:
    kind, condition = _wider(a, b, least=Kind.BOOL), convert(condition, Kind.BOOL)
    if not varies(condition) or is_same(a, b):
        return convert(b if condition is False else a, kind)
    if kind is Kind.BOOL and not varies(a, b):
        return condition if a else not_(condition)
    a, b = lift(a, kind), lift(b, kind)
    low, high = min(a.low, b.low), max(a.high, b.high)
    test, pair = (condition.args[0], (b, a)) if condition.op is Op.NOT else (condition, (a, b))
    if kind is Kind.INT and test.op in (Op.LT, Op.LE):
        if test.args == pair:  # it is the smaller of the two
            high = min(a.high, b.high)
        elif test.args == pair[::-1]:
            low = max(a.low, b.low)
    return _emit(Op.SELECT, kind, condition, a, b, within=(low, high))


def minimum(a: Scalar, b: Scalar) -> Scalar:
    """Like NumPy's, and unlike C's, it passes NaN on."""
    return select(either(lt(a, b), isnan(a)), a, b)


def maximum(a: Scalar, b: Scalar) -> Scalar:
    return select(either(lt(b, a), isnan(a)), a, b)


def clamp(index: Scalar, low: int, high: int) -> Scalar:
    index = select(lt(index, low), low, index)
    return narrowed(select(lt(high, index), high, index), low, high)


def linear_terms(scalar: Scalar, factor: int = 1) -> dict[Value | None, int]:
    """An integer as a weighted sum of values. The key None holds the constant."""
    if not varies(scalar) or scalar.op is Op.CONST:
        return {None: factor * int(scalar.detail if varies(scalar) else scalar)}
    if scalar.op in (Op.CONVERT, Op.CHECKED) and scalar.args[0].kind is Kind.INT:
        return linear_terms(scalar.args[0], factor)
    if scalar.op in (Op.ADD, Op.SUB):
        terms = linear_terms(scalar.args[0], factor)
        more = linear_terms(scalar.args[1], factor if scalar.op is Op.ADD else -factor)
        return terms | {key: terms.get(key, 0) + weight for key, weight in more.items()}
    if scalar.op is Op.MUL:
        for constant, other in (scalar.args, reversed(scalar.args)):
            if constant.op is Op.CONST:
                return linear_terms(other, factor * constant.detail)
    return {scalar: factor}


def fixed_difference(a: Scalar, b: Scalar) -> int | None:
    """`a - b` for integers, if that is the same whatever their values."""
    terms = linear_terms(a)
    for key, weight in linear_terms(b).items():
        terms[key] = terms.get(key, 0) - weight
    difference = terms.pop(None, 0)
    return None if any(terms.values()) else difference


def fold(
    count: Scalar,
    start: Iterable[Scalar],
    step: Callable[[Any, Scalar], Iterable[Scalar]],
    is_numpy_sum: bool = False,
) -> tuple[Scalar, ...]:
    """`totals = step(totals, index)` for each index. Each total keeps the kind of its start."""
    totals = tuple(start)
    if not varies(count) and count <= ALWAYS_WRITTEN_OUT:
        for index in range(count):
            totals = tuple(step(totals, index))
        return totals
    initials = [lift(each, kind_of(each)) for each in totals]
    totals = tuple(Value(Op.CARRIED, each.kind) for each in initials)
    with builder().loop(lift(count, Kind.INT)) as loop:
        loop.is_numpy_sum, followings = is_numpy_sum, step(totals, loop.counter)
        for total, initial, following in zip(totals, initials, followings, strict=True):
            loop.carried.append(Carried(total, initial, lift(following, total.kind)))
    return totals


def repeat(count: Scalar, step: Callable[[Scalar], object]) -> None:
    fold(count, (), lambda _, index: (step(index),)[:0])
