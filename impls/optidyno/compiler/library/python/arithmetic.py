"""Operators on two numbers. Where Python's differ from NumPy's, this adds the difference."""

import math
import operator
import sys
from functools import partial
from typing import Any

import numpy as np

from optidyno.compiler.library.numpy.core import kernels, ufuncs
from optidyno.compiler.refusal import NeedsConstant
from optidyno.compiler.values.compound import merging
from optidyno.compiler.values.scalar import complexes, entries, numbers, raising, scalars
from optidyno.compiler.values.scalar.entries import BOOL, COMPLEX, INT, REAL, Complex
from optidyno.compiler.values.scalar.numbers import Number, as_number
from optidyno.compiler.values.scalar.raising import raise_if
from optidyno.compiler.values.scalar.scalars import Scalar, both, not_

UFUNCS: dict[Any, Any] = {
    operator.add: np.add,
    operator.sub: np.subtract,
    operator.mul: np.multiply,
    operator.truediv: np.divide,
    operator.floordiv: np.floor_divide,
    operator.mod: np.remainder,
    operator.pow: np.power,
    operator.neg: np.negative,
    operator.pos: np.positive,
    operator.invert: np.invert,
    operator.lt: np.less,
    operator.le: np.less_equal,
    operator.eq: np.equal,
    operator.gt: np.greater,
    operator.ge: np.greater_equal,
    operator.ne: np.not_equal,
    operator.and_: np.bitwise_and,
    operator.or_: np.bitwise_or,
    operator.xor: np.bitwise_xor,
    operator.lshift: np.left_shift,
    operator.rshift: np.right_shift,
    abs: np.absolute,
}
_KEEP_BOOLEANS = (np.bitwise_and, np.bitwise_or, np.bitwise_xor)
_DIVISIONS = (np.divide, np.floor_divide, np.remainder)
_ORDERINGS = (np.less, np.less_equal, np.greater, np.greater_equal)

_LARGEST_INT = 2.0**63 * (1 - 1e-5)  # with room for an estimate's rounding, in float32 too
_OVERFLOWED = "overflowed a 64-bit integer"


def operate(function: Any, *things: Any) -> Any:
    ufunc, operands = UFUNCS[function], [as_number(each) for each in things]
    first, last = operands[0], operands[-1]
    is_python = both(*(each.is_python for each in operands))
    if first.dtype == COMPLEX and last.dtype == REAL:  # NumPy's float64 is a float too
        is_python = both(first.is_python, scalars.either(last.is_python, not_(last.is_int)))
    if is_python is False:
        return ufuncs.apply(ufunc, *things)
    dtypes = {each.dtype for each in operands}
    if scalars.varies(is_python) and (BOOL in dtypes or (ufunc is np.power and dtypes == {INT})):
        return merging.distribute(partial(operate, function), *map(merging.by_flavour, operands))
    if BOOL in dtypes and ufunc not in _KEEP_BOOLEANS:
        operands = [Number(n.cast(INT), INT, True) if n.dtype == BOOL else n for n in operands]
        dtypes = {each.dtype for each in operands}
    if COMPLEX in dtypes:
        return _on_complex(ufunc, operands, is_python)
    if REAL in dtypes:
        return _on_reals(ufunc, operands, is_python)
    return _on_integers(ufunc, operands, is_python)


def _computed(ufunc: Any, operands: list[Number], is_python: Scalar) -> Number:
    result = as_number(ufuncs.apply(ufunc, *operands))
    return Number(result.entry, result.dtype, is_python, result.is_int)


def _finished(result: Number) -> Any:
    if result.estimate is not None:
        return result
    return numbers.number(result.entry, result.dtype, result.is_python, result.is_int)


def _check_divisor(is_zero: Scalar, is_whole: Scalar) -> None:
    raise_if(both(is_zero, is_whole), ZeroDivisionError, "divided an integer by zero")
    raise_if(both(is_zero, not_(is_whole)), ZeroDivisionError, "divided by zero", is_fatal=False)


def _on_reals(ufunc: Any, operands: list[Number], is_python: Scalar) -> Any:
    a, b = operands[0].cast(REAL), operands[-1].cast(REAL)
    if ufunc in _DIVISIONS:
        is_whole = ufunc is not np.divide and both(*(each.is_whole for each in operands))
        _check_divisor(both(is_python, scalars.eq(b, 0)), is_whole)
    if ufunc is not np.power:
        return _finished(_computed(ufunc, operands, is_python))
    are_finite = both(is_python, scalars.isfinite(a), scalars.isfinite(b))
    _check_divisor(both(are_finite, scalars.eq(a, 0), scalars.lt(b, 0)), False)
    is_fraction = operands[1].dtype == REAL and scalars.ne(scalars.call("floor", b), b)
    is_complex = both(are_finite, scalars.lt(a, 0), is_fraction)
    raising.defer_if(is_complex, "raised a negative float to a fractional power")
    result = _computed(ufunc, operands, is_python)
    overflows = both(are_finite, scalars.isinf(result.entry))
    raise_if(overflows, OverflowError, "overflowed a float", is_fatal=False)
    return _finished(result)


def _on_complex(ufunc: Any, operands: list[Number], is_python: Scalar) -> Any:
    if ufunc in _ORDERINGS:
        raise NeedsConstant("orders complex numbers")
    a, b = operands[0].cast(COMPLEX), operands[-1].cast(COMPLEX)
    if ufunc is np.divide:
        _check_divisor(both(is_python, complexes.is_zero(b)), False)
    if ufunc is np.power:
        is_inverse = scalars.either(scalars.lt(b.real, 0), scalars.ne(b.imag, 0))
        _check_divisor(both(is_python, complexes.is_zero(a), is_inverse), False)
    result = _computed(ufunc, operands, is_python)
    if ufunc in (np.power, np.absolute):
        overflows = scalars.either(*map(scalars.isinf, entries.parts(result.entry)))
        was_finite = ufunc is np.power or both(*map(scalars.isfinite, a))
        raise_if(
            both(is_python, overflows, was_finite), OverflowError, "overflowed", is_fatal=False
        )
    if sys.version_info >= (3, 14):
        if mixed := _mixed_mode(ufunc, operands, a, b):
            result.entry = entries.select(is_python, mixed, result.entry)
        elif ufunc in (np.multiply, np.divide, np.power):
            # Python then looks for an infinity or a zero behind a result that is all NaN.
            is_new_nan = both(_is_all_nan(result.entry), not_(_is_all_nan(a)), not_(_is_all_nan(b)))
            raising.defer_if(both(is_python, is_new_nan), "had a complex infinity")
    return _finished(result)


def _is_all_nan(z: Any) -> Scalar:
    return both(*(scalars.isnan(each) for each in entries.parts(z)))


def _mixed_mode(ufunc: Any, operands: list[Number], a: Complex, b: Complex) -> Complex | None:
    """From Python 3.14, a real operand is not given an imaginary part of zero."""
    is_real = [each.dtype != COMPLEX for each in operands]
    if ufunc in (np.add, np.subtract) and any(is_real):
        kernel = kernels.kernel_for(ufunc, REAL)
        imag = a.imag if is_real[1] else b.imag if ufunc is np.add else scalars.neg(b.imag)
        return Complex(kernel(a.real, b.real), imag)
    if ufunc is np.multiply and any(is_real):
        return complexes.scaled(b, a.real) if is_real[0] else complexes.scaled(a, b.real)
    if ufunc is np.divide and is_real[1]:
        return Complex(scalars.div(a.real, b.real), scalars.div(a.imag, b.real))
    return None


def checked_integer(
    entry: Scalar, size: Scalar, is_python: Scalar = True, as_real: Scalar = None
) -> Number:
    """An integer that is wrong in 64 bits if `size`, which is near it, is too large.

    Made into a float, it is `as_real`, or else `size`, and so needs no such limit.
    """
    if scalars.size_bound(size) < _LARGEST_INT:
        return Number(entry, INT, is_python)
    is_large = both(is_python, scalars.le(_LARGEST_INT, scalars.absolute(size)))
    as_real = size if as_real is None else as_real
    if is_python is not True:  # NumPy's wrap round
        as_real = scalars.select(is_python, as_real, scalars.real(entry))
    as_real = scalars.add(as_real, 0.0)  # an integer has no -0
    as_real = raising.defer_if_used(as_real, scalars.isinf(as_real), _OVERFLOWED)
    return Number(
        raising.defer_if_used(entry, is_large, _OVERFLOWED), INT, is_python, False, as_real
    )


def _are_long(operands: list[Number]) -> Scalar:
    """Whether any is too long for a real to hold exactly."""
    sizes = (scalars.absolute(each.cast(REAL)) for each in operands)
    return scalars.either(*(scalars.le(scalars.EXACT_INTEGERS, each) for each in sizes))


def _on_integers(ufunc: Any, operands: list[Number], is_python: Scalar) -> Any:
    a, b = operands[0].entry, operands[-1].entry
    if ufunc in _DIVISIONS:
        _check_divisor(both(is_python, scalars.eq(b, 0)), ufunc is not np.divide)
    if ufunc is np.divide:  # Python rounds only once
        result = _computed(ufunc, operands, is_python)
        result.entry = raising.defer_if_used(
            result.entry, both(is_python, _are_long(operands)), _OVERFLOWED
        )
        return _finished(result)
    if ufunc in (np.left_shift, np.right_shift):
        raise_if(both(is_python, scalars.lt(b, 0)), ValueError, "shifted by a negative count")
    if ufunc in (np.add, np.subtract):
        result = _computed(ufunc, operands, is_python)
        if scalars.size_bound(result.entry) == math.inf:
            # A sum has wrapped round if it moved the wrong way.
            is_down = scalars.lt(b, 0) if ufunc is np.add else scalars.lt(0, b)
            has_wrapped = both(is_python, scalars.ne(scalars.lt(result.entry, a), is_down))
            result.entry = raising.defer_if_used(result.entry, has_wrapped, _OVERFLOWED)
        return _finished(result)
    if ufunc not in (np.multiply, np.power, np.left_shift, np.negative, np.absolute):
        return _finished(_computed(ufunc, operands, is_python))
    reals = [each.cast(REAL) for each in operands]
    if ufunc is np.left_shift:
        estimate = scalars.select(
            scalars.eq(a, 0), 0.0, scalars.mul(reals[0], scalars.call("exp2", reals[1]))
        )
    else:
        estimate = kernels.kernel_for(ufunc, REAL)(*reals)
    if ufunc is np.power:
        return _integer_power(a, b, estimate)
    if ufunc is np.multiply:
        estimate_if_exact = raising.defer_if_used(
            estimate, both(is_python, _are_long(operands)), _OVERFLOWED
        )
        entry = scalars.mul(a, b)
        return _finished(checked_integer(entry, estimate, is_python, estimate_if_exact))
    entry = kernels.kernel_for(ufunc, INT)(*(each.entry for each in operands))
    return _finished(checked_integer(entry, estimate, is_python))


def _integer_power(a: Scalar, b: Scalar, estimate: Scalar) -> Any:
    """Python gives a float for a negative exponent."""
    is_negative = scalars.lt(b, 0)
    _check_divisor(both(scalars.eq(a, 0), is_negative), False)

    def whole() -> Any:
        entry = kernels.integer_power(a, b)
        size, most = max(scalars.size_bound(a), 1), max(scalars.bounds(b)[1], 0)
        if size > 1 and most * math.log2(size) >= 53:
            # A power of a constant, such as 10**n, is a scale, and its last digits do not matter.
            is_long = scalars.varies(a) and scalars.le(
                scalars.EXACT_INTEGERS, scalars.absolute(estimate)
            )
            as_real = raising.defer_if_used(estimate, is_long, _OVERFLOWED)
            return _finished(checked_integer(entry, estimate, True, as_real))
        largest = size**most
        least = 0 if scalars.bounds(a)[0] >= 0 else -largest
        return numbers.python_int(
            scalars.narrowed(scalars.select(is_negative, 0, entry), least, largest)
        )

    options = [(is_negative, lambda: numbers.python_float(estimate)), (not_(is_negative), whole)]
    return merging.branches(options)


def to_int(thing: Any, rounding: str = "trunc") -> Any:
    """`int`, `round` and `math.floor` and its kin."""
    given = as_number(thing)
    if given.dtype == COMPLEX:
        raise NeedsConstant("makes an integer of a complex number")
    if given.dtype.kind != "f":
        entry = given.cast(INT)
        return (
            given
            if given.is_python is True and given.dtype == INT
            else _finished(checked_integer(entry, scalars.real(entry)))
        )
    raise_if(scalars.isnan(given.entry), ValueError, "made an integer of NaN")
    raise_if(
        scalars.isinf(given.entry), OverflowError, "made an integer of infinity", is_fatal=False
    )
    whole = scalars.call(rounding, given.exactly())
    if scalars.size_bound(whole) < 2**31:
        low, high = scalars.bounds(whole)
        entry = scalars.clamp(
            scalars.convert(whole, entries.kind_for(INT)), math.floor(low), math.ceil(high)
        )
        return numbers.python_int(entry)
    return _finished(checked_integer(scalars.convert(whole, entries.kind_for(INT)), whole))
