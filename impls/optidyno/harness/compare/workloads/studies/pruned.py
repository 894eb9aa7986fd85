"""Studies whose trials report a learning curve, and may be stopped by a pruner."""

from abc import abstractmethod
from typing import Any

import numpy as np
import optuna

from optidyno.harness.compare.workloads.studies.problem import (
    SHARE,
    USUAL,
    Range,
    Synthetic,
    Valley,
    suggested,
)


class _Pruned(Synthetic):
    @abstractmethod
    def curve(self, trial: Any) -> Any:
        """What it reports at each step. A trial that completes returns the last."""

    def __call__(self, trial: Any) -> float:
        values = self.curve(trial).tolist()
        for step, value in enumerate(values):
            trial.report(value, step)
            if trial.should_prune():
                raise optuna.TrialPruned
        return float(values[-1])


class Quadratic(_Pruned):
    """Its curves never cross, so the first step tells all."""

    name = "a quadratic, successive halving"

    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.optimum = {f"x{axis}": self.random.uniform(-1.5, 1.5) for axis in range(5)}

    def score(self, trial: Any) -> float:
        return float(
            sum((trial.suggest_float(n, -3, 3) - at) ** 2 for n, at in self.optimum.items())
        )

    def curve(self, trial: Any) -> Any:
        return self.score(trial) + 3 / (1 + np.arange(81))

    def pruner(self) -> Any:
        return optuna.pruners.SuccessiveHalvingPruner(1)


class _Training(_Pruned):
    ranges: dict[str, Range]

    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self._valley = Valley(self.random, self.ranges)
        self.optimum = self._valley.optimum

    def score(self, trial: Any) -> float:
        return 0.5 * self._valley(suggested(trial, self.ranges))

    def _excess(self, trial: Any, name: str) -> float:
        """How far above its best a parameter is, as a share of its range."""
        kind = self.ranges[name]
        return kind.place(kind.suggest(trial, name)) - kind.place(self.optimum[name])

    def _errors(self, trial: Any, left: Any, noise: float) -> Any:
        """From chance to the final error, where `left` falls from at most 1."""
        final, left = 0.05 + self.score(trial), (left - left[-1]) / (1 - left[-1])
        return final + (0.9 - final) * left + self.noise(trial).normal(0, noise, len(left))


class Losses(_Training):
    """Too high a rate or too little dropout leads early, and is overtaken."""

    name = "crossing losses, median rule"
    ranges = USUAL | {"momentum": Range(0.5, 0.99), "batch": Range(16, 256, step=16)}

    def curve(self, trial: Any) -> Any:
        speed = np.exp(2 * self._excess(trial, "rate") - self._excess(trial, "dropout")) / 5
        return self._errors(trial, np.exp(-speed * np.arange(1, 31)), 0.003)

    def pruner(self) -> Any:
        return optuna.pruners.MedianPruner(n_warmup_steps=3)


class Accuracies(_Training):
    """It maximises. Curves follow a power law, and a deep or much augmented model starts slowly."""

    name = "crossing accuracies, Hyperband"
    direction = "maximize"
    ranges = USUAL | {"crop": SHARE, "augmentation": Range(0.0, 1.0), "depth": Range(2, 12)}

    def curve(self, trial: Any) -> Any:
        delay = np.exp(self._excess(trial, "depth") + self._excess(trial, "augmentation"))
        return 1 - self._errors(trial, (1 + np.arange(1, 29) / delay) ** -0.8, 0.005)

    def pruner(self) -> Any:
        return optuna.pruners.HyperbandPruner(min_resource=1, max_resource=27)


PROBLEMS = Quadratic, Losses, Accuracies
