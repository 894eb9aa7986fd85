"""One quantity's model, kept up to date from trial to trial."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from optidyno.bayes.arrays import Flags, Floats
from optidyno.bayes.engine import Engine
from optidyno.bayes.model import prior, scaling


@dataclass
class Learned:
    """What the last fit found."""

    logs: Floats
    knee: float = math.inf
    trials: int = 0

    @classmethod
    def nothing(cls, dim: int) -> "Learned":
        return cls(prior.first_guess(dim))

    @classmethod
    def of(cls, stored: Sequence[Any]) -> "Learned":
        logs, knee, trials = stored
        return cls(np.array(logs, np.float64), knee, trials)

    def stored(self) -> tuple[list[float], float, int]:
        """As plain values, for a pickled sampler or a checkpoint."""
        return self.logs.tolist(), self.knee, self.trials


class Surrogate:
    """Models standardised values."""

    values: Floats
    """As the model sees them."""
    patience = 1
    """Multiplies the growth between fits."""

    def __init__(
        self, engine: Engine, categorical: Flags, is_noisy: bool, learned: Learned
    ) -> None:
        self._engine, self.learned = engine, learned
        self.model = engine.model(categorical, is_noisy, learned.logs)

    def update(self, points: Floats, raw: Floats, pending: Floats) -> None:
        learned = self.learned
        growth = len(points) - learned.trials
        if 0 <= growth <= self.patience * self._engine.growth_between_fits * learned.trials:
            self._scale(raw)
        else:
            self._fit(points, raw)
            learned.logs, learned.trials = self.model.logs, len(points)
        self.model.condition(points, self.values, pending)

    def limit(self, points: Floats, failed: Flags) -> float:
        """A constraint's greatest feasible value on the model's scale, given all the trials."""
        return self.zero

    def _scale(self, raw: Floats) -> None:
        self.values, self.zero = scaling.standardised(raw)

    def _fit(self, points: Floats, raw: Floats) -> None:
        self._scale(raw)
        self.model.fit(points, self.values)


class Pessimist(Surrogate):
    """Expects the worst value so far wherever it knows nothing, and so stays near good trials."""

    def _scale(self, raw: Floats) -> None:
        self.values = scaling.warped(scaling.gaps_of(raw), self.learned.knee)


class Warped(Pessimist):
    """Also warps the values, and chooses the warp's knee at each fit."""

    straight_to = -math.inf
    """The knee is kept at or above this value."""

    def _fit(self, points: Floats, raw: Floats) -> None:
        self.model.condition(points, np.zeros(len(points)), points[:0])
        likeliest = scaling.likeliest_knee(scaling.gaps_of(raw), self.model.surprises)
        self.learned.knee = max(likeliest, self.straight_to / 4 - float(raw.min()) / 4)
        super()._fit(points, raw)
