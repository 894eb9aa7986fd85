"""`-k` expressions, as in pytest: parts of names, joined by and, or, not and brackets."""

import ast
import re
from collections.abc import Callable

from optidyno.core.errors import InvalidInput

_LONGEST = 10_000
_OPERATORS = ("and", "or", "not", "(", ")")


def matcher(expression: str) -> Callable[[str], bool]:
    """Whether a name matches. Python parses the expression, each word replaced by its number."""
    if len(expression) > _LONGEST:
        raise InvalidInput(f"-k is longer than the limit of {_LONGEST:,} characters")
    tokens = re.findall(r"[()]|[^\s()]+", expression)
    if not tokens:
        return lambda _: True

    def holds(node: ast.AST, text: str) -> bool:
        match node:
            case ast.BoolOp(op=operator, values=parts):
                results = [holds(part, text) for part in parts]
                return all(results) if isinstance(operator, ast.And) else any(results)
            case ast.UnaryOp(operand=part):
                return not holds(part, text)
            case ast.Name(id=name):
                return tokens[int(name[1:])].casefold() in text
        raise SyntaxError

    skeleton = " ".join(word if word in _OPERATORS else f"_{i}" for i, word in enumerate(tokens))
    try:
        tree = ast.parse(skeleton, mode="eval").body
        holds(tree, "")
    except (SyntaxError, RecursionError, MemoryError):
        raise InvalidInput(
            f"cannot read -k {expression!r}; join parts of names with and, or, not and brackets, "
            "as in 'time_sort and not 1000'"
        ) from None
    return lambda text: holds(tree, text.casefold())
