"""Studies whose values have noise. The score is that of the best-looking trial, without it."""

import math
from typing import Any

import numpy as np

from optidyno.harness.compare.workloads.studies.problem import USUAL, Synthetic, Valley, suggested


class _Noisy(Synthetic):
    trials = 50
    deviation: float

    def __call__(self, trial: Any) -> float:
        return super().__call__(trial) + self.noise(trial).normal(0, self.deviation)


class Branin(_Noisy):
    name, deviation = "Branin, D=2, noise 1", 1.0

    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self._shift = self.random.uniform(-1.5, 1.5, 2)
        self.optimum = {"x": math.pi + self._shift[0], "y": 2.275 + self._shift[1]}

    def score(self, trial: Any) -> float:
        x, y = [trial.suggest_float("x", -5, 10), trial.suggest_float("y", 0, 15)] - self._shift
        trough = y - 5.1 * (x / (2 * math.pi)) ** 2 + 5 * x / math.pi - 6
        return float(trough**2 + 10 * (1 - 1 / (8 * math.pi)) * (math.cos(x) + 1))


class Hartmann(_Noisy):
    name, deviation, trials = "Hartmann, D=6, noise 0.1", 0.1, 60
    _DEPTHS = np.array([1, 1.2, 3, 3.2])
    _STEEPNESS = np.array(
        [
            [10, 3, 17, 3.5, 1.7, 8],
            [0.05, 10, 17, 0.1, 8, 14],
            [3, 3.5, 1.7, 10, 17, 8],
            [17, 8, 0.05, 10, 0.1, 14],
        ]
    )
    _CENTRES = 1e-4 * np.array(
        [
            [1312, 1696, 5569, 124, 8283, 5886],
            [2329, 4135, 8307, 3736, 1004, 9991],
            [2348, 1451, 3522, 2883, 3047, 6650],
            [4047, 8828, 8732, 5743, 1091, 381],
        ]
    )
    _BEST = np.array([0.20168951, 0.15001069, 0.47687397, 0.27533243, 0.31165162, 0.65730053])

    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self._shift = self.random.uniform(-0.1, 0.1, 6)
        self.optimum = {f"x{axis}": each for axis, each in enumerate(self._BEST + self._shift)}

    def _depth(self, x: Any) -> float:
        return float(self._DEPTHS @ np.exp(-(self._STEEPNESS * (x - self._CENTRES) ** 2).sum(1)))

    def score(self, trial: Any) -> float:
        x = [trial.suggest_float(name, 0, 1) for name in self.optimum] - self._shift
        return self._depth(self._BEST) - self._depth(x)


class ErrorRate(Synthetic):
    """Measured on 100 new cases each time, so a poor trial is noisier, and values can tie."""

    name, trials = "an error rate on 100 cases, D=3", 50

    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self._valley = Valley(self.random, USUAL)
        self.optimum = self._valley.optimum

    def score(self, trial: Any) -> float:
        return 0.5 * self._valley(suggested(trial, self._valley.ranges))

    def __call__(self, trial: Any) -> float:
        return float((self.noise(trial).random(100) < super().__call__(trial)).mean())


PROBLEMS = Branin, ErrorRate, Hartmann
