"""Studies in which some parameters exist only after a certain choice."""

import statistics
from collections.abc import Mapping
from typing import Any, ClassVar, TypeAlias

import numpy as np

from optidyno.harness.compare.workloads.studies.problem import (
    DECAY,
    DROPOUT,
    RATE,
    SHARE,
    Range,
    Synthetic,
    Valley,
    suggested,
)

Space: TypeAlias = Mapping[str, "Range | Mapping[Any, Space]"]
"""A categorical parameter has a space of its own for each choice."""

_HEIGHT = 0.15
_GAPS = 0.0, 0.02, 0.04, 0.08
"""By how much the choices miss the optimum at their best."""


class Tree:
    """A loss on a space. A choice adds its gap and its own loss, and moves the others' best."""

    def __init__(self, random: np.random.Generator, space: Space) -> None:
        ranges = {name: each for name, each in space.items() if isinstance(each, Range)}
        self._valley = Valley(random, ranges)
        self.optimum: dict[str, Any] = dict(self._valley.optimum)
        self._choices: dict[str, dict[Any, tuple[float, Any, Tree]]] = {}
        for name, choices in space.items():
            if isinstance(choices, Range):
                continue
            self._choices[name] = {}
            for choice, rank in zip(choices, random.permutation(len(choices)), strict=True):
                shift = random.uniform(-0.15, 0.15, len(ranges)) * bool(rank)
                branch = Tree(random, choices[choice])
                self._choices[name][choice] = _GAPS[rank], shift, branch
                if rank == 0:
                    self.optimum |= {name: choice} | branch.optimum

    def __call__(self, trial: Any) -> float:
        loss, shifts = 0.0, 0.0
        for name, choices in self._choices.items():
            gap, shift, branch = choices[trial.suggest_categorical(name, list(choices))]
            loss, shifts = loss + gap + branch(trial), shifts + shift
        return loss + _HEIGHT * self._valley(suggested(trial, self._valley.ranges), shifts)


class _OfATree(Synthetic):
    space: ClassVar[Space]

    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self._tree = Tree(self.random, self.space)
        self.optimum = self._tree.optimum

    def score(self, trial: Any) -> float:
        return self._tree(trial)


class Models(_OfATree):
    name = "four models"
    space: ClassVar[Space] = {
        "model": {
            "linear": {"alpha": Range(1e-6, 10.0, log=True), "l1_ratio": Range(0.0, 1.0)},
            "kernel": {"C": Range(1e-3, 1e3, log=True), "gamma": Range(1e-5, 10.0, log=True)},
            "forest": {"depth": Range(2, 32, log=True), "features": SHARE},
            "boosting": {"rate": RATE, "leaves": Range(4, 64, log=True), "subsample": SHARE},
        },
        "kept": SHARE,
        "smoothing": Range(0.01, 100.0, log=True),
    }


class Nested(_OfATree):
    name = "nested choices"
    space: ClassVar[Space] = {
        "optimiser": {
            "sgd": {"momentum": Range(0.0, 0.99), "nesterov": {False: {}, True: {}}},
            "adam": {
                "epsilon": Range(1e-10, 1e-4, log=True),
                "decays": {False: {}, True: {"decay": DECAY}},
            },
        },
        "schedule": {
            "constant": {},
            "steps": {"every": Range(2, 16), "factor": Range(0.05, 0.9)},
            "cosine": {
                "floor": Range(1e-3, 0.5, log=True),
                "restarts": {False: {}, True: {"period": Range(2, 16)}},
            },
        },
        "rate": RATE,
        "dropout": DROPOUT,
    }


class Layers(Synthetic):
    name = "up to four layers"

    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        count, units = int(self.random.integers(2, 5)), Range(16, 256, step=16)
        self._shared = Valley(self.random, {"rate": RATE, "decay": DECAY})
        self._layers = [
            Valley(self.random, {f"units_{n}": units, f"dropout_{n}": DROPOUT}) for n in range(4)
        ]
        self.optimum = {"layers": count} | self._shared.optimum
        for each in self._layers[:count]:
            self.optimum |= each.optimum

    def score(self, trial: Any) -> float:
        count = trial.suggest_int("layers", 1, 4)
        extra = count - self.optimum["layers"]
        own = statistics.fmean(n(suggested(trial, n.ranges)) for n in self._layers[:count])
        # A deeper network wants a lower rate, and too few layers cost more than too many.
        shared = self._shared(suggested(trial, self._shared.ranges), np.array([-0.05 * extra, 0]))
        return float(_HEIGHT * (own + shared) + max(0.015 * extra, -0.03 * extra))


PROBLEMS = Models, Nested, Layers
