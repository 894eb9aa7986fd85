"""Studies whose ranges change partway, and only then hold the optimum."""

from abc import abstractmethod
from typing import Any

from optidyno.harness.compare.workloads.studies.problem import (
    DECAY,
    RATE,
    SHARE,
    USUAL,
    Range,
    Synthetic,
    Valley,
    suggested,
)

Ranges = dict[str, Range]


def _part(whole: Range, start: float, end: float, is_mirrored: bool) -> Range:
    """Between two places in a range, which are counted from its high end if it is mirrored."""
    low, high = sorted(whole.at(abs(is_mirrored - each)) for each in (start, end))
    return whole._replace(low=low, high=high)


class _Changed(Synthetic):
    changes_at: int

    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self._valley, self._before, self._after = self._draw(bool(self.random.integers(2)))
        self.optimum = self._valley.optimum

    @abstractmethod
    def _draw(self, is_mirrored: bool) -> tuple[Valley, Ranges, Ranges]:
        """The loss, and those ranges that differ from its own before the change and after."""

    def score(self, trial: Any) -> float:
        changed = self._before if trial.number < self.changes_at else self._after
        return 0.5 * self._valley(suggested(trial, {**self._valley.ranges, **changed}))


class Wider(_Changed):
    name, changes_at = "a range widened", 25

    def _draw(self, is_mirrored: bool) -> tuple[Valley, Ranges, Ranges]:
        ranges = USUAL | {"depth": Range(2, 12), "kept": SHARE}
        best = abs(is_mirrored - self.random.uniform(0.65, 0.9))
        valley = Valley(self.random, ranges, rate=best)
        return valley, {"rate": _part(RATE, 0, 0.5, is_mirrored)}, {}


class Finer(_Changed):
    name, changes_at = "two steps refined", 20

    def _draw(self, is_mirrored: bool) -> tuple[Valley, Ranges, Ranges]:
        fine = {"mix": Range(0.0, 1.0, step=0.01), "units": Range(32, 288, step=8)}
        coarse = {"mix": fine["mix"]._replace(step=0.25), "units": fine["units"]._replace(step=64)}
        between = {n: (self.random.integers(4) + self.random.uniform(0.25, 0.75)) / 4 for n in fine}
        return Valley(self.random, fine | {"rate": RATE, "decay": DECAY}, **between), coarse, {}


class Moved(_Changed):
    name, changes_at = "one range narrowed, one moved", 30

    def _draw(self, is_mirrored: bool) -> tuple[Valley, Ranges, Ranges]:
        margin, rate = Range(0.0, 20.0), self.random.uniform(0.3, 0.7)
        best = {"rate": rate, "margin": abs(is_mirrored - self.random.uniform(0.7, 0.9))}
        ranges = USUAL | {"margin": margin}
        start = rate - self.random.uniform(0.05, 0.25)
        after = {"rate": _part(RATE, start, start + 0.3, False)}
        after["margin"] = _part(margin, 0.4, 1, is_mirrored)
        before = {"margin": _part(margin, 0, 0.6, is_mirrored)}
        return Valley(self.random, ranges, **best), before, after


PROBLEMS = Wider, Finer, Moved
