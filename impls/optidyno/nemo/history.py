"""What has been measured so far."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from optidyno.nemo.preferences import Ranking, Verdict
from optidyno.nemo.types import Config, Floats, Point

OK, FAILED, WRONG, TIMEOUT = STATUSES = "ok", "failed", "wrong", "timeout"
_LONGEST_DETAIL = 2000


@dataclass(frozen=True)
class Measurement:
    """One run of one configuration."""

    metrics: dict[str, float] = field(default_factory=dict)
    status: str = OK
    detail: str = ""

    @classmethod
    def of_failure(cls, status: str, detail: str) -> "Measurement":
        """With no metrics, and a detail of bounded length."""
        return cls({}, status, detail.strip()[:_LONGEST_DETAIL])

    @classmethod
    def of_timeout(cls, seconds: float) -> "Measurement":
        return cls.of_failure(TIMEOUT, f"it took over {seconds:g} s")


class Broken(Exception):
    """Raise it from an objective that has failed, and can measure nothing more in this process."""

    @property
    def measurement(self) -> Measurement:
        """The failure, as the run records it."""
        return Measurement.of_failure(FAILED, str(self) or "it broke the objective")


@dataclass(frozen=True, kw_only=True)
class Trial:
    """One configuration, over all its measurements."""

    config: Config
    """Each parameter's value, by name."""
    metrics: dict[str, float]
    """The median of each. It is empty unless the status is "ok"."""
    status: str
    """"ok", "failed", "wrong" or "timeout"."""
    detail: str
    """Why a measurement did not succeed."""
    measurements: int
    """How many times it was measured."""


def combined(measurements: Sequence[Measurement]) -> Measurement:
    """A configuration is out if it was ever wrong, or has failed as often as it has worked."""
    if len(measurements) == 1:
        return measurements[0]
    good = [each.metrics for each in measurements if each.status == OK]
    bad = sorted((n for n in measurements if n.status != OK), key=lambda n: n.status != WRONG)
    if bad and (bad[0].status == WRONG or len(bad) >= len(good)):
        return bad[0]
    names = dict.fromkeys(name for metrics in good for name in metrics)
    medians = {name: _median([n[name] for n in good if name in n]) for name in names}
    return Measurement(medians, OK, bad[0].detail if bad else "")


def _median(values: list[float]) -> float:
    return statistics.median_low(values) / 2 + statistics.median_high(values) / 2


class History:
    """A row for each distinct configuration, in the order first measured."""

    def __init__(self, dim: int, ranking: Ranking) -> None:
        self.ranking = ranking
        self.rows: dict[Point, int] = {}
        self.measurements: list[list[Measurement]] = []
        self._places, self._costs = np.empty((64, dim)), np.empty((64, len(ranking)))

    def __len__(self) -> int:
        return len(self.rows)

    def __contains__(self, point: object) -> bool:
        return point in self.rows

    @property
    def places(self) -> Floats:
        return self._places[: len(self)]

    @property
    def costs(self) -> Floats:
        """A column for each ranked metric, negated if it is maximised. A failed row is NaN."""
        return self._costs[: len(self)]

    @property
    def successes(self) -> int:
        """How many rows did not fail."""
        return int((~np.isnan(self.costs[:, 0])).sum())

    def point(self, row: int) -> Point:
        return tuple(self._places[row].tolist())

    def costs_of(self, measurement: Measurement) -> Floats:
        if measurement.status != OK:
            return np.full(len(self.ranking), np.nan)
        values = [measurement.metrics[name] for name in self.ranking.metrics]
        return np.asarray(self.ranking.signs * values)

    def add(self, point: Point, measurement: Measurement) -> float:
        """Returns the row's first cost."""
        row = self.rows.get(point, len(self))
        if row == len(self._places):
            self._places, self._costs = (np.vstack([n, n]) for n in (self._places, self._costs))
        measurements = [*(self.measurements[row] if row < len(self) else []), measurement]
        self._places[row], self._costs[row] = point, self.costs_of(combined(measurements))
        self.measurements[row : row + 1] = [measurements]
        self.rows[point] = row  # last, so that Ctrl-C never leaves half a row
        return float(self._costs[row, 0])

    def verdict(self) -> Verdict:
        """The leaders and thresholds so far. At least one row must have succeeded."""
        return self.ranking.judge(self.costs)

    def answer(self) -> Point:
        """The configuration that the ranking chooses."""
        return self.point(self.verdict().leaders[-1])
