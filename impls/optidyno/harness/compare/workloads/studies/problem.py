"""What a problem for an Optuna sampler is, and the pieces that the synthetic ones are made of."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

import numpy as np

Params = dict[str, Any]


class Problem(ABC):
    """An objective with its study's settings. The seed picks the instance."""

    name: str
    trials = 60
    direction: Literal["minimize", "maximize"] = "minimize"

    def __init__(self, seed: int) -> None:
        self.seed = seed

    @abstractmethod
    def score(self, trial: Any) -> float:
        """The runner's measure of a trial's parameters, with no noise. Less is better."""

    def __call__(self, trial: Any) -> float:
        """What the sampler is told."""
        return self.score(trial)

    def pruner(self) -> Any:
        return None


class Synthetic(Problem):
    """One whose score is the regret, which is 0 at `optimum`."""

    optimum: Params

    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        # Not the seed alone, which would give a sampler the same numbers as the instance.
        self.random = np.random.default_rng([seed, *self.name.encode()])

    def __call__(self, trial: Any) -> float:
        """Like an error rate, it does not fall to 0."""
        return 0.05 + self.score(trial)

    def noise(self, trial: Any) -> np.random.Generator:
        """Each contender has the same luck in a trial of the same number."""
        return np.random.default_rng([self.seed, trial.number, *self.name.encode()])


class Range(NamedTuple):
    """Of integers, if its ends are."""

    low: float
    high: float
    log: bool = False
    step: float | None = None

    def suggest(self, trial: Any, name: str) -> Any:
        if isinstance(self.low, int):
            return trial.suggest_int(name, self.low, self.high, log=self.log, step=self.step or 1)
        return trial.suggest_float(name, self.low, self.high, log=self.log, step=self.step)

    def place(self, value: float) -> float:
        """From 0 at the low end to 1 at the high."""
        low, high, at = map(math.log if self.log else float, (self.low, self.high, value))
        return (at - low) / (high - low)

    def at(self, place: float) -> float:
        """The allowed value that is nearest to a place."""
        low, high = self.low, self.high
        value = low * (high / low) ** place if self.log else low + (high - low) * place
        step = self.step or isinstance(low, int)
        return low + step * round((value - low) / step) if step else float(value)


def suggested(trial: Any, ranges: Mapping[str, Range]) -> Params:
    return {name: each.suggest(trial, name) for name, each in ranges.items()}


class Valley:
    """A loss that is 0 at `optimum` and rises towards 1, as a validation error levels off.

    Its axes are coupled, of unlike importance, steeper on one side, and a little bumpy. `places`
    fixes where in their ranges some parameters are best.
    """

    def __init__(
        self, random: np.random.Generator, ranges: Mapping[str, Range], **places: float
    ) -> None:
        self.ranges, dim = ranges, len(ranges)
        places = dict(zip(ranges, random.uniform(0.15, 0.85, dim), strict=True)) | places
        self.optimum = {name: each.at(places[name]) for name, each in ranges.items()}
        self._centre = self._places(self.optimum)
        self._coupling = np.eye(dim) + random.normal(0, 0.25, (dim, dim)) * (1 - np.eye(dim))
        self._widths = 2 ** (random.uniform(-1.5, 0.5, dim) + random.uniform(-0.5, 0.5, (2, dim)))
        self._powers = random.uniform(1.5, 2.5, dim)
        self._frequencies = 2 * math.pi * random.uniform(2, 5, dim)

    def _places(self, params: Params) -> Any:
        return np.array([each.place(params[name]) for name, each in self.ranges.items()])

    def __call__(self, params: Params, shift: Any = 0.0) -> float:
        """`shift` moves the optimum, by a share of each range."""
        away = self._coupling @ (self._places(params) - self._centre - shift)
        slopes = np.abs(away / np.where(away < 0, *self._widths)) ** self._powers
        height = float((slopes + 0.01 * (1 - np.cos(self._frequencies * away))).sum())
        return height / (1 + height)


RATE, DECAY = Range(1e-5, 1.0, log=True), Range(1e-7, 0.1, log=True)
DROPOUT, SHARE = Range(0.0, 0.6), Range(0.2, 1.0)
USUAL = {"rate": RATE, "decay": DECAY, "dropout": DROPOUT}
