"""Rules that a configuration must meet. One given as text is interpreted, never executed."""

from collections.abc import Callable, Collection, Iterable
from typing import Any

from optidyno.core.errors import InvalidInput
from optidyno.nemo.spaces.expressions import Undefined, interpreted, parsed
from optidyno.nemo.types import Config

Restriction = Callable[[Config], Any]


def restrictions_from(given: Any, names: Collection[str]) -> list[Restriction]:
    """From None, one function or expression, or several."""
    if given is None:
        return []
    is_one = isinstance(given, str) or callable(given) or not isinstance(given, Iterable)
    return [_checked(each, names) for each in ([given] if is_one else given)]


def _checked(given: Any, names: Collection[str]) -> Restriction:
    if not isinstance(given, str) and not callable(given):
        raise InvalidInput(f"a restriction must be a function or an expression, not {given!r:.80}")
    rule = interpreted(parsed(given, names)) if isinstance(given, str) else given

    def holds(config: Config) -> bool:
        try:
            return bool(rule(config))
        except (ZeroDivisionError, Undefined):  # as in "size % tile == 0", where 0 is no divisor
            return False
        except Exception as error:
            which = repr(given) if isinstance(given, str) else getattr(given, "__name__", "")
            raise InvalidInput(f"the restriction {which} failed on {config}: {error!r}") from error

    return holds
