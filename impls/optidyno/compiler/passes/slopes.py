"""The partial derivatives of the C maths functions, as operations of a program."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from optidyno.compiler.ir import Block, Kind, Op, Value

STEPS = ("floor", "ceil", "trunc", "rint")
"""Their derivative is zero."""

_DIGAMMA_SHIFT = 8
_DIGAMMA_SERIES = 1 / 12, -691 / 32760, 1 / 132, -1 / 240, 1 / 252, -1 / 120, 1 / 12


@dataclass(frozen=True)
class Term:
    """A value, with operators that append to a block. Their results have no known bounds."""

    block: Block
    value: Value

    def emit(self, op: Op, *args: Any, kind: Kind = Kind.REAL, detail: Any = None) -> "Term":
        """The arguments are terms, or Python's numbers."""
        operands = tuple(self.lifted(each).value for each in args)
        self.block.append(Value(op, kind, operands, detail, shared=all(n.shared for n in operands)))
        return Term(self.block, self.block[-1])  # type: ignore[arg-type]

    def lifted(self, number: Any) -> "Term":
        return number if isinstance(number, Term) else self.emit(Op.CONST, detail=float(number))

    def call(self, name: str, *others: Any) -> "Term":
        return self.emit(Op.CALL, self, *others, detail=name)

    def choose(self, a: Any, b: Any) -> "Term":
        return self.emit(Op.SELECT, self, a, b)

    def test(self, op: Op, other: Any) -> "Term":
        return self.emit(op, self, other, kind=Kind.BOOL)

    def __add__(self, other: Any) -> "Term":
        return self.emit(Op.ADD, self, other)

    def __sub__(self, other: Any) -> "Term":
        return self.emit(Op.SUB, self, other)

    def __rsub__(self, other: Any) -> "Term":
        return self.emit(Op.SUB, other, self)

    def __mul__(self, other: Any) -> "Term":
        return self.emit(Op.MUL, self, other)

    def __truediv__(self, other: Any) -> "Term":
        return self.emit(Op.DIV, self, other)

    def __rtruediv__(self, other: Any) -> "Term":
        return self.emit(Op.DIV, other, self)

    def __neg__(self) -> "Term":
        return self.emit(Op.NEG, self)


def _digamma(a: Term) -> Term:
    """By reflection, recurrence and the asymptotic series (DLMF 5.5.4, 5.5.2 and 5.11.2)."""
    is_left = a.test(Op.LT, 0)
    x = is_left.choose(1 - a, a)
    total = is_left.choose(-math.pi / (a * math.pi).call("tan"), 0)
    for shift in range(_DIGAMMA_SHIFT):
        total -= 1 / (x + shift)
    inverse = 1 / (x := x + _DIGAMMA_SHIFT)
    square, series = inverse * inverse, a.lifted(0)
    for coefficient in _DIGAMMA_SERIES:
        series = (series + coefficient) * square
    return total + x.call("log") - inverse * 0.5 - series


def _bell(a: Term) -> Term:
    return (-(a * a)).call("exp") * (2 / math.sqrt(math.pi))


def _sign(a: Term) -> Term:
    return a.lifted(1).call("copysign", a)


def _power_by_base(f: Term, a: Term, b: Term) -> Term:
    """It spares a second `pow`. At a base of 0 the slope is infinite, 1 or 0."""
    at_zero = b.test(Op.EQ, 1).choose(1, 0)
    return a.test(Op.EQ, 0).choose(at_zero, b * f / a)


SLOPES: dict[str, tuple[Callable[..., Any], ...]] = {
    "exp": (lambda f, a: f,),
    "exp2": (lambda f, a: f * math.log(2),),
    "expm1": (lambda f, a: a.call("exp"),),
    "log": (lambda f, a: 1 / a,),
    "log2": (lambda f, a: 1 / math.log(2) / a,),
    "log10": (lambda f, a: 1 / math.log(10) / a,),
    "log1p": (lambda f, a: 1 / (a + 1),),
    "sqrt": (lambda f, a: f.test(Op.EQ, 0).choose(0, 0.5 / f),),
    "cbrt": (lambda f, a: f / (a * 3),),
    "sin": (lambda f, a: a.call("cos"),),
    "cos": (lambda f, a: -a.call("sin"),),
    "tan": (lambda f, a: f * f + 1,),
    "asin": (lambda f, a: 1 / ((1 - a) * (a + 1)).call("sqrt"),),
    "acos": (lambda f, a: -1 / ((1 - a) * (a + 1)).call("sqrt"),),
    "atan": (lambda f, a: 1 / (a * a + 1),),
    "sinh": (lambda f, a: a.call("cosh"),),
    "cosh": (lambda f, a: a.call("sinh"),),
    "tanh": (lambda f, a: (1 - f) * (f + 1),),
    "asinh": (lambda f, a: 1 / a.call("hypot", 1),),
    "acosh": (lambda f, a: 1 / ((a - 1) * (a + 1)).call("sqrt"),),
    "atanh": (lambda f, a: 1 / ((1 - a) * (a + 1)),),
    "erf": (lambda f, a: _bell(a),),
    "erfc": (lambda f, a: -_bell(a),),
    "lgamma": (lambda f, a: _digamma(a),),
    "tgamma": (lambda f, a: f * _digamma(a),),
    "j0": (lambda f, a: -a.call("j1"),),
    "y0": (lambda f, a: -a.call("y1"),),
    "j1": (lambda f, a: a.test(Op.EQ, 0).choose(0.5, a.call("j0") - f / a),),
    "y1": (lambda f, a: a.call("y0") - f / a,),
    "fabs": (lambda f, a: _sign(a),),
    "to_float32": (lambda f, a: 1,),
    "pow": (_power_by_base, lambda f, a, b: f.test(Op.EQ, 0).choose(0, f * a.call("log"))),
    "hypot": (
        lambda f, a, b: f.test(Op.EQ, 0).choose(0, a / f),
        lambda f, a, b: f.test(Op.EQ, 0).choose(0, b / f),
    ),
    "atan2": (lambda f, a, b: b / (a * a + b * b), lambda f, a, b: -a / (a * a + b * b)),
    "fmod": (lambda f, a, b: 1, lambda f, a, b: ((f - a) / b).call("rint")),
    "copysign": (lambda f, a, b: _sign(a) * _sign(b), lambda f, a, b: 0),
}
"""For each argument, the slope from the function's value and its arguments."""
