"""Parses and interprets a restriction that is given as text. It is never executed."""

import ast
from collections.abc import Callable, Collection, Iterator
from itertools import pairwise
from typing import Any

from optidyno.core.errors import InvalidInput
from optidyno.nemo.types import Config

_TOLERANCE = 1e-6


class _WithoutModule(ast.NodeTransformer):
    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        is_math = isinstance(node.value, ast.Name) and node.value.id == "math"
        return ast.Name(node.attr, ast.Load()) if is_math else self.generic_visit(node)


def without_module(tree: ast.expr) -> ast.expr:
    """Turns `math.ceil` into `ceil`."""
    has_attribute = any(isinstance(node, ast.Attribute) for node in ast.walk(tree))
    return _WithoutModule().visit(tree) if has_attribute else tree


def names_in(tree: ast.expr) -> set[str]:
    """Of parameters, functions and the variables of comprehensions."""
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}


def parsed(text: str, names: Collection[str]) -> ast.expr:
    """Raises `InvalidInput` unless it is an expression in those names."""
    from optidyno.nemo.spaces.interpreter import FUNCTIONS

    try:
        tree = without_module(ast.parse(text.strip(), mode="eval").body)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise InvalidInput(
            f"the restriction {text!r:.200} is not an expression such as 'x * y <= 1024'"
        ) from None
    loops = (node.target for node in ast.walk(tree) if isinstance(node, ast.comprehension))
    if unknown := names_in(tree).difference(names, FUNCTIONS, *map(names_in, loops)):
        raise InvalidInput(f"the restriction {text!r} uses {min(unknown)!r}, which is no parameter")
    return tree


def terms(tree: ast.expr) -> Iterator[ast.expr]:
    """The conditions that must all hold, with `and` and chained comparisons taken apart."""
    match tree:
        case ast.BoolOp(ast.And(), parts):
            for part in parts:
                yield from terms(part)
        case ast.Compare(first, operators, rest):
            for operator, (left, right) in zip(operators, pairwise([first, *rest]), strict=True):
                yield ast.Compare(left, [operator], [right])
        case _:
            yield tree


def difference(term: ast.expr) -> tuple[ast.expr | None, bool]:
    """Of the two sides of a comparison, and whether it must be 0, or all but 0."""
    match term:
        case ast.Compare(
            ast.Call(ast.Name("abs"), [inner]), [ast.Lt() | ast.LtE()], [ast.Constant(float(most))]
        ) if most <= _TOLERANCE:
            return inner, True
        case ast.Compare(
            left, [ast.Eq() | ast.Lt() | ast.LtE() | ast.Gt() | ast.GtE() as op], [to]
        ):
            return ast.BinOp(left, ast.Sub(), to), isinstance(op, ast.Eq)
    return None, False


def interpreted(tree: ast.expr) -> Callable[[Config], Any]:
    """Its value for a configuration."""
    from optidyno.nemo.spaces.interpreter import Interpreter

    interpreter = Interpreter()

    def value(config: Config) -> Any:
        interpreter.names, interpreter.steps = config, 0
        return interpreter.eval("", previously_parsed=tree)

    return value
