"""Interprets Python expressions, with limits on their time and memory. Nothing is executed."""

import ast
import math
from collections.abc import Callable, Iterable
from functools import reduce
from typing import Any

from simpleeval import DEFAULT_OPERATORS, EvalWithCompoundTypes, safe_mult

from optidyno.nemo.spaces.parameters import MOST_VALUES

_MOST_BITS, _MOST_DIGITS = 2**16, 400
_MOST_STEPS = 2**22
"""Operations, and the items that they make."""
_NESTING = list, tuple, set, dict
_MATH = "ceil", "floor", "fabs", "sqrt", "exp", "log", "log2", "log10", "gcd"


def size_of(value: Any) -> int:
    """How many items, characters or machine words it holds, at any depth."""
    if isinstance(value, int):
        return value.bit_length() // 64
    if isinstance(value, _NESTING):
        items = value.items() if isinstance(value, dict) else value
        is_flat = set(map(type, items)) <= {int, float, bool}
        return len(value) + (0 if is_flat else sum(map(size_of, items)))
    return len(value) if isinstance(value, str | bytes | range) else 0


def _limit_bits(bits: float) -> None:
    if bits > _MOST_BITS:
        raise OverflowError(f"a number has over {_MOST_BITS:,} bits")


def _power(base: Any, exponent: Any) -> Any:
    if isinstance(base, int) and isinstance(exponent, int) and base:
        _limit_bits(exponent * math.log2(abs(base)))
    return base**exponent


def _product(left: Any, right: Any) -> Any:
    for items, times in (left, right), (right, left):
        if isinstance(items, list | tuple) and size_of(items) * times > _MOST_STEPS:
            raise OverflowError(f"a list has over {_MOST_STEPS:,} items")
    if isinstance(value := safe_mult(left, right), int):
        _limit_bits(value.bit_length())
    return value


def _remainder(number: Any, divisor: Any) -> Any:
    if isinstance(number, str | bytes):
        raise TypeError("a text cannot be formatted with %")
    return number % divisor


def _range(*arguments: int) -> range:
    if (values := range(*arguments))[MOST_VALUES:]:
        raise OverflowError(f"a range has over {MOST_VALUES:,} values")
    return values


def _round(number: float, digits: int | None = None) -> float:
    return round(number, digits and max(digits, -_MOST_DIGITS))


def _sum(values: Iterable[float], start: float = 0) -> float:
    return sum(values, +start)  # a list has no +, and joining many takes quadratic time


def _prod(values: Iterable[Any], start: Any = 1) -> Any:
    return reduce(_product, values, start)


def _lcm(*numbers: int) -> int:
    return reduce(lambda a, b: abs(_product(a // (math.gcd(a, b) or 1), b)), numbers, 1)


_PLAIN: Any = abs, all, any, bool, float, int, len, max, min, sorted, set, list, tuple, zip
FUNCTIONS: dict[str, Callable[..., Any]] = (
    {each.__name__: each for each in _PLAIN}
    | {name: getattr(math, name) for name in _MATH}
    | {"pow": _power, "range": _range, "round": _round, "sum": _sum, "prod": _prod, "lcm": _lcm}
)
OPERATORS = DEFAULT_OPERATORS | {ast.Pow: _power, ast.Mult: _product, ast.Mod: _remainder}


class Interpreter(EvalWithCompoundTypes):  # type: ignore[misc]
    """It raises `OverflowError` once its expressions have taken too many `steps` in all."""

    def __init__(self, **more_functions: Callable[..., Any]) -> None:
        super().__init__(dict(OPERATORS), FUNCTIONS | more_functions, allowed_attrs={})
        self.steps = 0

    def _eval_formattedvalue(self, node: ast.FormattedValue) -> Any:
        if node.format_spec:  # its width could fill the memory
            raise ValueError("a format such as :>8 is not read")
        return super()._eval_formattedvalue(node)

    def _eval(self, node: ast.AST) -> Any:
        value = super()._eval(node)
        self.steps += 1 if type(value) is float else 1 + size_of(value)
        if self.steps > _MOST_STEPS:
            raise OverflowError(f"it takes over {_MOST_STEPS:,} steps")
        return value
