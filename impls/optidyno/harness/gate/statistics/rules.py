"""How a benchmark's numbers are read: which way is worse, and how much worse is allowed."""

import math
import re
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any, Self

from optidyno.core.errors import InvalidInput

_ACCURACY_FLOOR = 1e-12
_NO_FLOOR = 1e-300
_LARGEST_LOG = 700.0  # its exponential is still finite

_RATE = re.compile(r"(/\s*|\bper )(s|sec|second)\s*$", re.IGNORECASE)
_TIME_OR_ENERGY = re.compile(
    r"(?<!\()\b([mµμunk]?[sjw]|[mun]?secs?|\w*(second|joule|watt)s?|minutes?|hours?|k?wh)\b",
    re.IGNORECASE,
)
_TIME = re.compile(r"\s*([mµμun]?s|[mun]?secs?|\w*seconds?|minutes?|hours?)\b", re.IGNORECASE)
_ENERGY = re.compile(r"\b([mµμunk]?j|\w*joules?|k?wh)\b", re.IGNORECASE)
_MEMORY = re.compile(r"\b([kmgt]i?)?b\b|bytes?\b", re.IGNORECASE)


class Quantity(Enum):
    """What a unit measures."""

    COST = auto()
    """Time, throughput or energy, which other programs can disturb."""
    COUNT = auto()
    """The instructions that `--count` counts."""
    MEMORY = auto()
    ACCURACY = auto()
    """Any other unit."""


@dataclass(frozen=True)
class Rule:
    """One case's threshold and direction. Differences under `floor` count as none."""

    unit: str
    quantity: Quantity
    threshold: float
    higher_is_better: bool
    floor: float
    two_sided: bool = False
    """A change either way is a worsening."""
    has_own_direction: bool = False

    @classmethod
    def of(cls, unit: str, settings: dict[str, Any], threshold: float) -> Self:
        """`settings` are the benchmark's own attributes, and `threshold` is the default."""
        is_rate = bool(_RATE.search(unit))
        if is_rate or _TIME_OR_ENERGY.search(unit):
            quantity = Quantity.COST
        else:
            quantity = Quantity.MEMORY if _MEMORY.search(unit) else Quantity.ACCURACY
        floor = _ACCURACY_FLOOR if quantity is Quantity.ACCURACY else 0
        values = {"threshold": threshold, "floor": floor, "higher_is_better": is_rate} | settings
        for name in ("threshold", "floor"):
            if type(values[name]) not in (int, float) or not 0 <= values[name] < math.inf:
                raise InvalidInput(f"its {name} must be a number, 0 or more; it is {values[name]}")
        for name in ("higher_is_better", "two_sided"):
            if values.setdefault(name, False) not in (True, False):
                raise InvalidInput(f"its {name} must be True or False")
        return cls(
            unit,
            quantity,
            values["threshold"],
            bool(values["higher_is_better"]),
            values["floor"],
            bool(values["two_sided"]),
            "higher_is_better" in settings,
        )

    def reversed(self) -> Self:
        return replace(self, higher_is_better=not self.higher_is_better)

    def for_booleans(self) -> Self:
        """True is better than False, unless the benchmark says otherwise."""
        return self if self.has_own_direction else replace(self, higher_is_better=True)

    def for_counts(self) -> Self:
        return replace(self, unit="instructions", quantity=Quantity.COUNT, floor=0)

    @property
    def power_of_time(self) -> int:
        """1 for a time, -1 for a throughput, and 0 for anything else."""
        if _RATE.search(self.unit):
            return 0 if _ENERGY.search(self.unit) else -1
        return 1 if _TIME.match(self.unit) else 0

    def worsening(self, base: float, head: float) -> float:
        """The log of the ratio, signed so that more is worse. Zero and negatives have one too."""
        if abs(head - base) <= self.floor:
            return 0.0
        rise = self._signed_log(head) - self._signed_log(base)
        return -rise if self.higher_is_better else rise

    @property
    def limit(self) -> float:
        """The worsening at the threshold. The margin keeps an exact 5% within 5%."""
        if not self.higher_is_better:
            return math.log1p(self.threshold) + 1e-9
        return -math.log1p(-self.threshold) + 1e-9 if self.threshold < 1 else math.inf

    def ratio(self, worsening: float) -> float:
        """HEAD over BASE."""
        rise = -worsening if self.higher_is_better else worsening
        return math.exp(max(-_LARGEST_LOG, min(rise, _LARGEST_LOG)))

    def _signed_log(self, value: float) -> float:
        floor = max(self.floor, _NO_FLOOR)
        return math.copysign(math.log(max(abs(value), floor)) - math.log(floor), value)
