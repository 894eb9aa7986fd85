"""What a configuration must meet, from the user's functions and expressions."""

import ast
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import Any

from optidyno.core.errors import InvalidInput
from optidyno.nemo.spaces import expressions
from optidyno.nemo.types import Config

Restriction = Callable[[Config], Any]

_DOMAIN_ERRORS = "math domain error", "expected a positive input", "expected a nonnegative input"
"""What `math` says of a logarithm or a root that has no value."""


@dataclass(frozen=True)
class Check:
    """Says whether a configuration meets a function, or one term of an expression."""

    function: Restriction
    label: str
    term: ast.expr | None = None

    def __call__(self, config: Config) -> bool:
        try:
            return bool(self.function(config))
        except ZeroDivisionError:  # as in "size % tile == 0", where 0 is no divisor
            return False
        except Exception as error:
            if isinstance(error, ValueError) and str(error).startswith(_DOMAIN_ERRORS):
                return False
            message = f"the restriction {self.label} failed on {config}: {error!r}"
            raise InvalidInput(message) from error


def restrictions_from(given: Any, names: Collection[str]) -> list[Check]:
    """From None, one function or expression, or several."""
    if given is None:
        return []
    is_one = isinstance(given, str) or callable(given) or not isinstance(given, Iterable)
    return [check for each in ([given] if is_one else given) for check in _checks(each, names)]


def _checks(given: Any, names: Collection[str]) -> list[Check]:
    if isinstance(given, str):
        terms = expressions.terms(expressions.parsed(given, names))
        return [Check(expressions.interpreted(term), f"{given!r:.200}", term) for term in terms]
    if not callable(given):
        raise InvalidInput(f"a restriction must be a function or an expression, not {given!r:.80}")
    return [Check(given, getattr(given, "__name__", ""))]
