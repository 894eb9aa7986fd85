"""One quantity's model, kept up to date from trial to trial."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from optidyno.bayes.arrays import Flags, Floats
from optidyno.bayes.engine import Engine
from optidyno.bayes.model import prior, scaling

_MOST_NOISE = 1e6
_STRAIGHT_DEVIATIONS, _REACH = 10, 2
_JUDGED_SPREAD = 0.3  # small beside the noise that the prior expects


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
    reach = math.inf
    """If some gaps are wild, they are drawn in past this many typical ones."""
    wanted = -math.inf
    """A value among those to beat, which must be within that reach."""

    def __init__(
        self, engine: Engine, categorical: Flags, is_noisy: bool, learned: Learned
    ) -> None:
        self._engine, self.learned = engine, learned
        self.model = engine.model(categorical, is_noisy, learned.logs)

    def update(
        self, points: Floats, raw: Floats, pending: Floats, stderr: Floats | None = None
    ) -> None:
        """`stderr` has each value's standard error, or 0 where that is not known."""
        learned = self.learned
        allowed = self.patience * self._engine.growth_between_fits(learned.trials) * learned.trials
        if not 0 <= len(points) - learned.trials <= allowed:
            self.fit(points, raw, stderr)
        self.values = self._scaled(raw)
        self._raw = raw
        self.model.condition(
            points, self.values, pending, self._noises(raw, stderr, learned.trials)
        )

    def fit(self, points: Floats, raw: Floats, stderr: Floats | None) -> None:
        """`update` does this when it is due, and must follow."""
        self._fit(points, raw, stderr)
        self.learned.logs, self.learned.trials = self.model.logs, len(points)

    @property
    def noise(self) -> float:
        """The fitted standard deviation, without the floor that only keeps the algebra stable."""
        return math.exp(self.learned.logs[-1] / 2) * self.model.is_noisy

    def scale(self, raw: Floats) -> scaling.Scale:
        return scaling.Scale.of(raw, self._scaled(raw), self._ceiling(raw), self.learned.knee)

    def limit(self, points: Floats, failed: Flags) -> float:
        """A constraint's greatest feasible value on the model's scale, given all the trials."""
        return scaling.standardised(self._raw)[1]

    def _scaled(self, raw: Floats) -> Floats:
        return scaling.standardised(raw)[0]

    def _ceiling(self, raw: Floats) -> float:
        if self.reach == math.inf:
            return math.inf
        return scaling.ceiling_of(raw, self.wanted, self.reach)

    def _noises(self, raw: Floats, stderr: Floats | None, fitted: int) -> Floats | None:
        """On the scale of the last fit, so that earlier rows stay as they are until the next."""
        if stderr is None:
            return None
        with np.errstate(over="ignore", invalid="ignore"):
            noises = (stderr * self.scale(raw[:fitted]).slopes(raw)) ** 2
        return np.asarray(np.nan_to_num(noises).clip(max=_MOST_NOISE))

    def _fit(self, points: Floats, raw: Floats, stderr: Floats | None) -> None:
        self.model.fit(points, self._scaled(raw), self._noises(raw, stderr, len(raw)))


class Pessimist(Surrogate):
    """Expects the worst value so far wherever it knows nothing, and so stays near good trials."""

    def _scaled(self, raw: Floats) -> Floats:
        return scaling.warped(self._gaps(raw), self.learned.knee)

    def _gaps(self, raw: Floats) -> Floats:
        return scaling.drawn_in(scaling.gaps_of(raw), self._ceiling(raw))


class OneOfSeveral(Pessimist):
    """Is straight but for the wildest values, since a warp would favour other trade-offs."""

    reach = _REACH


class Warped(Pessimist):
    """Also warps the values, and chooses the warp's knee at each fit."""

    straight_to = -math.inf
    """The knee is kept at or above this value."""

    def _fit(self, points: Floats, raw: Floats, stderr: Floats | None) -> None:
        noises = self._noises(raw, stderr, self.learned.trials or len(raw))
        self.model.condition(points, np.zeros(len(points)), points[:0], noises)
        likeliest = scaling.likeliest_knee(self._gaps(raw), self.model.surprises)
        self.learned.knee = max(likeliest, self._least_knee(raw, stderr))
        super()._fit(points, raw, stderr)

    def _least_knee(self, raw: Floats, stderr: Floats | None) -> float:
        return self.straight_to / 4 - float(raw.min()) / 4


class SingleObjective(Warped):
    """Expects short length scales, and stays straight over the values that luck alone separates."""

    reach = _REACH

    def _fit(self, points: Floats, raw: Floats, stderr: Floats | None) -> None:
        self.model.lengths = prior.SHORTER
        super()._fit(points, raw, stderr)

    def _least_knee(self, raw: Floats, stderr: Floats | None) -> float:
        if not self.learned.trials:
            return 0.0
        good = np.argsort(raw)[: len(raw) // 4 + 1]
        slope = float(self.scale(raw).slopes(raw[good[-1:]])[0])
        fitted = self.noise / slope if slope > 0 else 0.0
        known = 0.0 if stderr is None else float(np.median(stderr[good]))
        return _STRAIGHT_DEVIATIONS * math.hypot(fitted, known) / 4


class Judge(SingleObjective):
    """Allows that the values may be mostly noise, which a search does better not to believe."""

    def _scaled(self, raw: Floats) -> Floats:
        return _JUDGED_SPREAD * super()._scaled(raw)

    def _least_knee(self, raw: Floats, stderr: Floats | None) -> float:
        # Warped from the first, close trials around a minimum would pass for noise.
        return super()._least_knee(raw, stderr) if self.learned.trials else math.inf
