"""The ranking and its leeways, and the one rule that picks an answer from measured costs."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from optidyno.core import checks
from optidyno.core.errors import InvalidInput
from optidyno.nemo.types import Floats

_MOST_PREFERENCES = 16
_ROUNDING = 1e-12  # so that 3.6 is within 20% of 3
_LEEWAY = re.compile(
    r"(?P<plus>\+)?\s*(?P<number>(\d+\.?\d*|\.\d+)(e[-+]?\d+)?)\s*(?P<unit>%\s*(range)?)?", re.I
)
_FORMS = "write NAME, NAME:20%, NAME:20%range or NAME:+0.5, after max: to maximise it"


@dataclass(frozen=True)
class Prefer:
    """One metric's place in the ranking."""

    metric: str
    """Its name, as the objective reports it."""
    leeway: float = 0.0
    """How far from the best it may be, for the sake of the metrics after it."""
    kind: str = field(default="relative", kw_only=True)
    """"relative" for a share of the best value, "range" for a share of the observed range, or
    "absolute" for the metric's own unit."""
    maximise: bool = field(default=False, kw_only=True)
    """Whether more is better."""

    def __post_init__(self) -> None:
        if not isinstance(self.metric, str) or not self.metric:
            raise InvalidInput(f"a metric's name must be a string, not {self.metric!r:.80}")
        name = f"the leeway of {self.metric!r}"
        if (leeway := checks.real(name, self.leeway, 0)) == math.inf:
            raise InvalidInput(f"{name} must be finite")
        kind = checks.one_of("kind of leeway", self.kind, ("relative", "range", "absolute"))
        object.__setattr__(self, "leeway", leeway)
        object.__setattr__(self, "kind", kind)


def _parsed(text: str) -> Prefer:
    parts = text.split(":")
    maximise = len(parts) > 1 and parts[0].strip().lower() == "max"
    if maximise or (len(parts) > 1 and parts[0].strip().lower() == "min"):
        parts = parts[1:]
    if len(parts) == 1:
        return Prefer(parts[0].strip(), maximise=maximise)
    metric, found = ":".join(parts[:-1]).strip(), _LEEWAY.fullmatch(parts[-1].strip())
    if not found:
        raise InvalidInput(f"cannot read the leeway in {text!r}; {_FORMS}")
    number, unit = float(found["number"]), (found["unit"] or "").lower()
    if unit:
        kind = "range" if unit.endswith("range") else "relative"
        return Prefer(metric, number / 100, kind=kind, maximise=maximise)
    if not found["plus"] and number >= 1:
        raise InvalidInput(
            f"the leeway in {text!r} is ambiguous; write {number:g}% for a share of the best, "
            f"or +{number:g} for the metric's own unit"
        )
    kind = "absolute" if found["plus"] else "relative"
    return Prefer(metric, number, kind=kind, maximise=maximise)


def _preference(given: Any) -> Prefer:
    if isinstance(given, Prefer):
        return given
    if isinstance(given, str):
        return _parsed(given)
    if isinstance(given, tuple | list) and len(given) == 2 and isinstance(given[0], str):
        if isinstance(given[1], str):
            return _parsed(":".join(given))
        named = _parsed(given[0]) if re.match("(max|min):", given[0]) else Prefer(given[0])
        return Prefer(named.metric, given[1], maximise=named.maximise)
    raise InvalidInput(f'a preference must be like "power" or ("time", 0.2), not {given!r:.80}')


class Verdict(NamedTuple):
    """What a ranking makes of some costs."""

    leaders: list[int]
    """For each objective, the best row within the earlier thresholds. The last is the answer."""
    thresholds: list[float]
    """As costs, for each objective but the last."""


class Ranking:
    """Works on costs: a column for each preference, negated if maximised, and NaN for a failure."""

    def __init__(self, prefer: Any) -> None:
        is_pair = isinstance(prefer, tuple) and len(prefer) == 2 and type(prefer[1]) in (int, float)
        given = [prefer] if is_pair or isinstance(prefer, str | Prefer) else prefer
        if not isinstance(given, Sequence) or not 1 <= len(given) <= _MOST_PREFERENCES:
            raise InvalidInput(
                f'prefer must list 1 to {_MOST_PREFERENCES} metrics, as in [("time", 0.2), "power"]'
            )
        self.preferences = tuple(map(_preference, given))
        self.metrics = [each.metric for each in self.preferences]
        if twice := [name for name in self.metrics if self.metrics.count(name) > 1]:
            raise InvalidInput(f"{twice[0]!r} is ranked twice")
        self.signs = np.array([-1.0 if each.maximise else 1.0 for each in self.preferences])

    def __len__(self) -> int:
        return len(self.preferences)

    def threshold(self, level: int, best: float, costs: Floats) -> float:
        """The worst cost allowed at that level, given its best."""
        preference, scale = self.preferences[level], 1.0
        if preference.kind == "relative":
            scale = abs(best)
        elif preference.kind == "range":
            scale = float(np.nanmax(costs[:, level])) - float(np.nanmin(costs[:, level]))
        return best + preference.leeway * scale * (1 + _ROUNDING) if preference.leeway else best

    def judge(self, costs: Floats) -> Verdict:
        """At least one row must have succeeded."""
        rows = np.flatnonzero(~np.isnan(costs[:, 0]))
        verdict = Verdict([], [])
        for level in range(len(self)):
            column = costs[rows, level]
            tied = rows[column == column.min()]
            # A tie goes to the better on the other objectives, so that nothing dominates a leader.
            verdict.leaders.append(int(tied[np.lexsort(costs[tied].T[::-1])[0]]))
            if level < len(self) - 1:
                verdict.thresholds.append(self.threshold(level, float(column.min()), costs))
                rows = rows[column <= verdict.thresholds[-1]]
        return verdict
