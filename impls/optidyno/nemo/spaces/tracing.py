"""How near a restriction comes to holding, from the comparisons that it makes on its way.

This is the branch distance of search-based testing (Korel, 1990). It only guides a search: whether
a configuration is allowed is always decided with its plain values.
"""

import operator
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from optidyno.nemo.spaces.parameters import is_number
from optidyno.nemo.types import Config

_ARITHMETIC = "add", "sub", "mul", "truediv", "floordiv", "mod", "pow"


class _Traced:
    """A number that records the difference between the two sides of each comparison."""

    __slots__ = "differences", "value"

    def __init__(self, value: Any, differences: list[float]) -> None:
        self.value, self.differences = value, differences

    def __float__(self) -> float:
        return float(self.value)

    def __index__(self) -> int:
        return int(self.value)

    def __bool__(self) -> bool:
        return bool(operator.ne(self, 0))

    def __hash__(self) -> int:
        return hash(self.value)

    def __abs__(self) -> "_Traced":
        return _Traced(abs(self.value), self.differences)

    def __neg__(self) -> "_Traced":
        return _Traced(-self.value, self.differences)

    def sqrt(self) -> "_Traced":
        """NumPy calls this."""
        return _Traced(self.value**0.5, self.differences)


def _arithmetic(function: Any, is_reflected: bool) -> Callable[[_Traced, Any], Any]:
    def method(self: _Traced, other: Any) -> Any:
        other = other.value if isinstance(other, _Traced) else other
        value = function(other, self.value) if is_reflected else function(self.value, other)
        return _Traced(value, self.differences)

    return method


def _comparison(function: Any) -> Callable[[_Traced, Any], Any]:
    def method(self: _Traced, other: Any) -> Any:
        other = other.value if isinstance(other, _Traced) else other
        if is_number(other):
            self.differences.append(float(abs(self.value - other)))
        return function(self.value, other)

    return method


for _name in _ARITHMETIC:
    setattr(_Traced, f"__{_name}__", _arithmetic(getattr(operator, _name), False))
    setattr(_Traced, f"__r{_name}__", _arithmetic(getattr(operator, _name), True))
for _name in "lt", "le", "gt", "ge", "eq", "ne":
    setattr(_Traced, f"__{_name}__", _comparison(getattr(operator, _name)))


def distance(rule: Callable[[Config], Any], config: Config) -> float:
    """Up to 1. It is less after more comparisons, and for a last one that was nearer to a tie."""
    seen: list[float] = []
    with suppress(Exception):  # it may take only true numbers, and then tells nothing
        rule({name: _Traced(n, seen) if is_number(n) else n for name, n in config.items()})
    return 1 / (len(seen) + 1 / (1 + seen[-1])) if seen else 1.0
