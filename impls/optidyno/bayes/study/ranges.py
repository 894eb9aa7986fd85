"""Follows the distribution that each parameter is suggested from, which can change."""

from collections import Counter, deque
from collections.abc import Iterable
from typing import Any

import numpy as np
from optuna.distributions import BaseDistribution, FloatDistribution, IntDistribution
from optuna.trial import FrozenTrial

_RECENT, _MOST_REVERSALS = 16, 2


def _goes_back_and_forth(distributions: Iterable[BaseDistribution]) -> bool:
    numbers = (n for n in distributions if isinstance(n, FloatDistribution | IntDistribution))
    ends = np.array([(each.low / 2, each.high / 2) for each in numbers]).reshape(-1, 2)
    moves = (each[each != 0] for each in np.sign(np.diff(ends, axis=0)).T)
    return any(np.count_nonzero(np.diff(each)) > _MOST_REVERSALS for each in moves)


class Ranges:
    """What the finished trials say of the next one's parameters."""

    def __init__(self) -> None:
        self.order: list[str] = []
        """Every name, after all that were asked for before it."""
        self.counts: Counter[str] = Counter()
        self.latest: dict[str, BaseDistribution] = {}
        """The last distribution of each that had more than one value."""
        self.dependent: set[str] = set()
        """Those whose range goes back and forth, so follows other parameters and not edits."""
        self.edited: set[str] = set()
        """Those whose distribution has ever changed."""
        self.fixed: set[str] = set()
        """Those that were last left only one value."""
        self.values: dict[str, Any] = {}
        """The last value of each."""
        self._recent: dict[str, deque[BaseDistribution]] = {}
        self._changing: set[str] = set()

    def add(self, trial: FrozenTrial) -> None:
        earlier: set[str] = set()
        self.counts.update(trial.distributions.keys())
        self.values |= trial.params
        for name, each in trial.distributions.items():
            if name not in self._recent:
                behind = (n for n in range(len(self.order), 0, -1) if self.order[n - 1] in earlier)
                self.order.insert(next(behind, 0), name)
                self._recent[name] = deque(maxlen=_RECENT)
            recent = self._recent[name]
            if not recent or name in self._changing or each != recent[-1]:
                recent.append(each)
                self._note(name, each)
            earlier.add(name)

    def _note(self, name: str, distribution: BaseDistribution) -> None:
        recent = self._recent[name]
        is_changing = recent.count(distribution) < len(recent)
        (self._changing.add if is_changing else self._changing.discard)(name)
        if is_changing:
            self.edited.add(name)
        is_dependent = is_changing and _goes_back_and_forth(recent)
        (self.dependent.add if is_dependent else self.dependent.discard)(name)
        self.fixed.discard(name)
        if not distribution.single():
            self.latest[name] = distribution
        elif not is_dependent:
            self.fixed.add(name)
