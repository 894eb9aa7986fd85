"""`math` and `cmath`, which raise where NumPy gives NaN or infinity."""

import cmath
import math
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np

from optidyno.compiler.library.numpy.core import kernels
from optidyno.compiler.library.python import arithmetic
from optidyno.compiler.library.registry import defer_if, replaces, rule
from optidyno.compiler.refusal import NeedsConstant
from optidyno.compiler.values.array import arrays
from optidyno.compiler.values.builder import builder
from optidyno.compiler.values.conversion import as_array
from optidyno.compiler.values.scalar import complexes, numbers, raising, scalars
from optidyno.compiler.values.scalar.entries import BOOL, COMPLEX, REAL, Complex
from optidyno.compiler.values.scalar.numbers import Number, python_bool, python_float
from optidyno.compiler.values.scalar.raising import raise_if
from optidyno.compiler.values.scalar.scalars import Scalar, absolute, both, either, isinf, le, lt

_CALL_SECONDS = 5e-8


def only(thing: Any) -> Number:
    """A number, or an array with no axes."""
    if numbers.is_number(thing):
        return numbers.as_number(thing)
    if not arrays.is_array(thing) or thing.shape:
        raise NeedsConstant("uses something other than a number where one is needed")
    array = as_array(thing)
    return Number(array.at(), array.dtype, False, array.storage.holds_ints)


def real_of(thing: Any) -> Scalar:
    if (given := only(thing)).dtype == COMPLEX:
        raise NeedsConstant("uses a complex number as a float")
    builder().charge(_CALL_SECONDS)
    return given.cast(REAL)


def _domain_error_if(condition: Scalar) -> None:
    raise_if(condition, ValueError, "left a function's domain", is_fatal=False)


def _range_error_if(condition: Scalar) -> None:
    raise_if(condition, OverflowError, "overflowed a function", is_fatal=False)


def _is_pole(a: Scalar) -> Scalar:
    return both(le(a, 0), scalars.eq(scalars.call("floor", a), a))


_OUTSIDE_DOMAIN: dict[str, Callable[..., Scalar]] = {
    **dict.fromkeys(("sin", "cos", "tan"), isinf),
    **dict.fromkeys(("asin", "acos"), lambda a: lt(1, absolute(a))),
    **dict.fromkeys(("log", "log2", "log10"), lambda a: le(a, 0)),
    "sqrt": lambda a: lt(a, 0),
    "log1p": lambda a: le(a, -1),
    "acosh": lambda a: lt(a, 1),
    "atanh": lambda a: le(1, absolute(a)),
    "gamma": _is_pole,
    "lgamma": lambda a: both(_is_pole(a), scalars.isfinite(a)),
    "fmod": lambda a, b: either(
        both(isinf(a), scalars.eq(b, b)), both(scalars.eq(b, 0), scalars.eq(a, a))
    ),
}
_MAY_OVERFLOW = ("exp", "exp2", "expm1", "sinh", "cosh", "gamma", "lgamma")
_TOTAL = ("atan", "atan2", "tanh", "asinh", "cbrt", "copysign", "erf", "erfc")


def _checked(name: str, *things: Any) -> Any:
    args = [real_of(each) for each in things]
    if name in _OUTSIDE_DOMAIN:
        _domain_error_if(_OUTSIDE_DOMAIN[name](*args))
    result = scalars.call("tgamma" if name == "gamma" else name, *args)
    if name in _MAY_OVERFLOW:
        _range_error_if(both(isinf(result), scalars.isfinite(args[0])))
    return python_float(result)


for _name in {*_OUTSIDE_DOMAIN, *_MAY_OVERFLOW, *_TOTAL} - {"log"}:
    rule(getattr(math, _name))(partial(_checked, _name))
for _name in ("floor", "ceil", "trunc"):
    rule(getattr(math, _name))(lambda a, how=_name: arithmetic.to_int(only(a), how))
rule(math.isnan)(lambda a: python_bool(scalars.isnan(real_of(a))))
rule(math.isinf)(lambda a: python_bool(isinf(real_of(a))))
rule(math.isfinite)(lambda a: python_bool(scalars.isfinite(real_of(a))))
rule(math.fabs)(lambda a: python_float(absolute(real_of(a))))
rule(math.radians)(lambda a: python_float(scalars.mul(real_of(a), math.pi / 180)))
rule(math.degrees)(lambda a: python_float(scalars.mul(real_of(a), 180 / math.pi)))
rule(float)(lambda a: python_float(real_of(a)))
rule(int)(lambda a: arithmetic.to_int(only(a)))


@rule(math.log)
def log(a: Any, base: Any = None) -> Any:
    natural = _checked("log", a)
    return natural if base is None else builder().call(_ratio, natural, _checked("log", base))


def _ratio(a: float, b: float) -> float:
    return a / b


@rule(math.pow)
def power(base: Any, exponent: Any) -> Any:
    a, b = real_of(base), real_of(exponent)
    are_finite, result = both(scalars.isfinite(a), scalars.isfinite(b)), scalars.power(a, b)
    is_complex = both(lt(a, 0), scalars.ne(scalars.call("floor", b), b))
    _domain_error_if(both(are_finite, either(is_complex, both(scalars.eq(a, 0), lt(b, 0)))))
    _range_error_if(both(are_finite, isinf(result)))
    return python_float(result)


@rule(math.hypot)
def hypot(*sides: Any) -> Any:
    first, *rest = map(real_of, sides)
    return python_float(reduce(partial(scalars.call, "hypot"), rest, absolute(first)))


@replaces(math.dist)
def dist(p: Any, q: Any) -> float:
    if len(p) != len(q):
        raise ValueError("both points must have the same number of dimensions")
    return math.hypot(*[float(a) - float(b) for a, b in zip(p, q, strict=True)])


@replaces(math.fsum)
def fsum(things: Any) -> float:
    """Neumaier's compensated sum."""
    total = lost = 0.0
    for each in things:
        term = float(each)
        larger = total + term
        lost += (total - larger) + term if abs(total) >= abs(term) else (term - larger) + total
        total = larger
    defer_if(not math.isfinite(total), "summed something that is not finite with fsum")
    return total + lost


@replaces(math.isclose)
def isclose(a: Any, b: Any, *, rel_tol: float = 1e-9, abs_tol: float = 0.0) -> bool:
    p, q = float(a), float(b)
    is_near = abs(p - q) <= max(rel_tol * max(abs(p), abs(q)), abs_tol)
    return p == q or (is_near and math.isfinite(p) and math.isfinite(q))


@rule(complex)
def complex_(real: Any, imag: Any = None) -> Any:
    entry = only(real).cast(COMPLEX) if imag is None else Complex(real_of(real), real_of(imag))
    return numbers.number(entry, COMPLEX, True)


def _of_complex(ufunc: Any, thing: Any) -> Any:
    z = only(thing).cast(COMPLEX)
    result = kernels.kernel_for(ufunc, COMPLEX)(z)
    if ufunc in (np.isnan, np.isinf, np.isfinite):
        return numbers.number(result, BOOL, True)
    if ufunc in (np.log, np.log10):
        _domain_error_if(complexes.is_zero(z))
    is_finite = both(*map(scalars.isfinite, z))
    raising.defer_if(scalars.not_(is_finite), "gave cmath a number that is not finite")
    _range_error_if(either(*map(isinf, result)))
    return numbers.number(result, COMPLEX, True)


for _name in ("exp", "sqrt", "log10", "sin", "cos", "tan", "sinh", "cosh", "tanh", "asin", "acos"):
    rule(getattr(cmath, _name))(partial(_of_complex, getattr(np, _name)))
for _name in ("asinh", "isnan", "isinf", "isfinite"):
    rule(getattr(cmath, _name))(partial(_of_complex, getattr(np, _name)))
rule(cmath.phase)(lambda z: python_float(complexes.angle(only(z).cast(COMPLEX))))
replaces(cmath.polar)(lambda z: (abs(complex(z)), cmath.phase(z)))
replaces(cmath.rect)(lambda r, phi: complex(r * math.cos(phi), r * math.sin(phi)))


@rule(cmath.log)
def complex_log(z: Any, base: Any = None) -> Any:
    natural = _of_complex(np.log, z)
    return natural if base is None else builder().call(_ratio, natural, _of_complex(np.log, base))
