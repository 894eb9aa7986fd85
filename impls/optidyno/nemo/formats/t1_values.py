"""Interprets the Python expressions that give a T1 file's values. They are never executed."""

import ast
import math
import operator
from collections.abc import Callable, Sized
from functools import partial
from typing import Any

from optidyno.core.errors import InvalidInput
from optidyno.nemo.spaces.parameters import MOST_VALUES

_MOST_CHARACTERS, _MOST_BITS = 2**20, 1024
_MOST_WORK = 2**22
"""Operations, and the items that they make, for all the expressions of a file."""
_COLLECTIONS = list, tuple, set, range
_NODES = ast.Constant, ast.Name, ast.List, ast.Tuple, ast.Set, ast.ListComp, ast.GeneratorExp
_OPERATIONS = ast.UnaryOp, ast.BinOp, ast.BoolOp, ast.Compare, ast.IfExp, ast.Call, ast.keyword
_PARTS = ast.Subscript, ast.Slice, ast.JoinedStr, ast.FormattedValue


def _power(base: float, exponent: float) -> Any:
    if abs(base) > 1 and exponent * math.log2(abs(base)) > _MOST_BITS:
        raise OverflowError(f"a number has over {_MOST_BITS:,} bits")
    return base**exponent


def _remainder(number: float, divisor: float) -> Any:
    return operator.mod(+number, divisor)  # a text has no +, and its % could fill the memory


_PLAIN: Any = abs, bool, float, int, len, max, min, range, sorted, str, sum
_FUNCTIONS = {
    each.__name__: each for each in (*_PLAIN, math.ceil, math.floor, math.log2, math.sqrt)
}
_FUNCTIONS |= {
    "pow": _power,
    "reversed": lambda values: values[::-1],
    "round": lambda number, digits=None: round(float(number), digits),
}


def _of_math(node: ast.Attribute) -> Any:
    if ast.unparse(node.value) != "math" or node.attr not in _FUNCTIONS:
        raise ValueError(f"{ast.unparse(node)} is not available")
    return _FUNCTIONS[node.attr]


class Interpreter:
    """For the expressions of one file, which share a limit on their work."""

    def __init__(self) -> None:
        from simpleeval import DEFAULT_OPERATORS, EvalWithCompoundTypes

        operators = DEFAULT_OPERATORS | {ast.Pow: _power, ast.Mod: _remainder}
        inner = EvalWithCompoundTypes(operators, dict(_FUNCTIONS), {"true": True, "false": False})
        allowed = *_NODES, *_OPERATIONS, *_PARTS
        inner.nodes = {kind: partial(self._bounded, inner.nodes[kind]) for kind in allowed}
        inner.nodes[ast.Attribute] = _of_math
        self._inner, self._work = inner, 0

    def _bounded(self, evaluate: Callable[[ast.AST], Any], node: ast.AST) -> Any:
        if getattr(node, "format_spec", None):
            raise ValueError("a format such as :>8 is not read")
        value = evaluate(node)
        if isinstance(value, range) and value[MOST_VALUES:]:
            raise OverflowError(f"a range has over {MOST_VALUES:,} values")
        if isinstance(value, int) and value.bit_length() > _MOST_BITS:
            raise OverflowError(f"a number has over {_MOST_BITS:,} bits")
        self._work += 1 + (len(value) if isinstance(value, Sized) else 0)
        if self._work > _MOST_WORK:
            raise OverflowError(f"the file's expressions take over {_MOST_WORK:,} steps")
        if isinstance(value, _COLLECTIONS) and not set(map(type, value)).isdisjoint(_COLLECTIONS):
            raise ValueError("it has a list within a list")
        return value

    def values(self, text: str) -> list[Any]:
        """A lone number or text is one value."""
        if len(text) > _MOST_CHARACTERS:
            raise InvalidInput(f"its Values are longer than {_MOST_CHARACTERS:,} characters")
        try:
            tree = ast.parse(text.strip(), mode="eval").body
            value = self._inner.eval(text[:80], previously_parsed=tree)
            if isinstance(value, set):
                return sorted(value)
        except Exception as error:
            raise InvalidInput(f"cannot read the Values {text!r:.80}: {error!s:.200}") from None
        return list(value) if isinstance(value, _COLLECTIONS) else [value]
