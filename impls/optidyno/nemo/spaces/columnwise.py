"""Interprets an expression for many configurations at once, with Python's own arithmetic."""

import ast
import operator
from collections.abc import Callable, Collection, Mapping
from itertools import compress
from typing import Any

from optidyno.nemo.spaces import expressions

Columns = Mapping[str, list[Any]]
Evaluate = Callable[[Columns, int], list[Any]]
"""From each parameter's values, and their number. It raises if any one configuration would, or
makes a long list."""

_ON_NUMBERS = {ast.Add: operator.add, ast.Mult: operator.mul}  # which need no check of length
_MAKE_LISTS = "range", "list", "tuple", "set", "sorted", "prod"
_LONGEST = 256
"""Of a list or text that is held for every row at once."""


def evaluator(tree: ast.expr, names: Collection[str], numbers: Collection[str]) -> Evaluate:
    """Of an expression in `names`, of which `numbers` have only numbers for values."""
    from optidyno.nemo.spaces.interpreter import FUNCTIONS, OPERATORS, size_of

    def short(function: Callable[..., Any]) -> Callable[..., Any]:
        def checked(*arguments: Any) -> Any:
            if size_of(value := function(*arguments)) > _LONGEST:
                raise OverflowError
            return value

        return checked

    def is_number(node: ast.expr) -> bool:
        match node:
            case ast.BinOp(left, _, right):
                return is_number(left) and is_number(right)
            case ast.Name(name):
                return name in numbers
        return isinstance(node, ast.Constant) and isinstance(node.value, int | float)

    def mapped(function: Callable[..., Any], *nodes: ast.expr) -> Evaluate:
        parts = list(map(built, nodes))
        return lambda columns, count: list(map(function, *[n(columns, count) for n in parts]))

    def built(node: ast.expr) -> Evaluate:
        match node:
            case ast.Constant(value):
                return lambda columns, count: [value] * count
            case ast.Name(name) if name in names:
                return lambda columns, count: columns[name]
            case ast.BinOp(left, op, right) if type(op) in _ON_NUMBERS:
                function = _ON_NUMBERS[type(op)] if is_number(node) else short(OPERATORS[type(op)])
                return mapped(function, left, right)
            case ast.BinOp(left, op, right) if type(op) in OPERATORS:
                return mapped(OPERATORS[type(op)], left, right)
            case ast.UnaryOp(sign, operand):
                return mapped(OPERATORS[type(sign)], operand)
            case ast.Compare(left, [comparison], [right]):
                return mapped(OPERATORS[type(comparison)], left, right)
            case ast.Compare():
                return _short_circuit(list(map(built, expressions.terms(node))), operator.truth)
            case ast.BoolOp(junction, parts):
                goes_on = operator.truth if isinstance(junction, ast.And) else operator.not_
                return _short_circuit(list(map(built, parts)), goes_on)
            case ast.Call(ast.Name(name), [_, *_] as given, []) if name in FUNCTIONS:
                called = FUNCTIONS[name]
                return mapped(short(called) if name in _MAKE_LISTS else called, *given)
            case ast.List([_, *_] as items):
                return mapped(lambda *values: list(values), *items)
            case ast.Tuple([_, *_] as items):
                return mapped(lambda *values: values, *items)
        return _row_by_row(short(expressions.interpreted(node)))

    return built(tree)


def _short_circuit(parts: list[Evaluate], goes_on: Callable[[Any], bool]) -> Evaluate:
    """Each part is evaluated only for the rows that the earlier ones leave open."""

    def evaluate(columns: Columns, count: int) -> list[Any]:
        values, rows = list(parts[0](columns, count)), list(range(count))
        latest = values
        for part in parts[1:]:
            is_open = list(map(goes_on, latest))
            rows = list(compress(rows, is_open))
            columns = {name: list(compress(each, is_open)) for name, each in columns.items()}
            latest = part(columns, len(rows))
            for row, value in zip(rows, latest, strict=True):
                values[row] = value
        return values

    return evaluate


def _row_by_row(value: Callable[[dict[str, Any]], Any]) -> Evaluate:
    return lambda columns, count: [
        value({name: each[row] for name, each in columns.items()}) for row in range(count)
    ]
