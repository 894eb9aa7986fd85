"""Interprets the Python expressions that give a T1 file's values. They are never executed."""

import ast
from typing import Any

from optidyno.core.errors import InvalidInput
from optidyno.nemo.spaces.expressions import without_module
from optidyno.nemo.spaces.interpreter import Interpreter

_MOST_CHARACTERS, _MOST_BITS = 2**20, 1024
_COLLECTIONS = list, tuple, set, range


class ValuesInterpreter(Interpreter):
    """For the expressions of one file, which share a limit on their work."""

    def __init__(self) -> None:
        super().__init__(str=str, reversed=lambda values: values[::-1])
        self.names = {"true": True, "false": False}

    def _eval(self, node: ast.AST) -> Any:
        value = super()._eval(node)
        if isinstance(value, int) and value.bit_length() > _MOST_BITS:
            raise OverflowError(f"a number has over {_MOST_BITS:,} bits")
        if isinstance(value, _COLLECTIONS) and not set(map(type, value)).isdisjoint(_COLLECTIONS):
            raise ValueError("it has a list within a list")
        return value

    def values(self, text: str) -> list[Any]:
        """A lone number or text is one value."""
        if len(text) > _MOST_CHARACTERS:
            raise InvalidInput(f"its Values are longer than {_MOST_CHARACTERS:,} characters")
        try:
            tree = without_module(ast.parse(text.strip(), mode="eval").body)
            value = self.eval(text[:80], previously_parsed=tree)
            if isinstance(value, set):
                return sorted(value)
        except Exception as error:
            raise InvalidInput(f"cannot read the Values {text!r:.80}: {error!s:.200}") from None
        return list(value) if isinstance(value, _COLLECTIONS) else [value]
