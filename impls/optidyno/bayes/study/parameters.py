"""Translates between Optuna's parameters and points."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from optidyno.bayes.arrays import Floats
from optidyno.bayes.space import Axis, Space
from optidyno.core.errors import InvalidInput


def _axis(name: str, distribution: BaseDistribution) -> Axis:
    if isinstance(distribution, CategoricalDistribution):
        return Axis(0, len(distribution.choices) - 1, 1, categorical=True)
    if isinstance(distribution, FloatDistribution | IntDistribution):
        return Axis(distribution.low, distribution.high, distribution.step or 0.0, distribution.log)
    raise InvalidInput(f"parameter {name!r} has an unknown kind of distribution: {distribution}")


class Parameters:
    """An Optuna search space, and the `Space` that stands for it."""

    def __init__(self, distributions: Mapping[str, BaseDistribution]) -> None:
        self.distributions = dict(distributions)
        self.space = Space([_axis(*each) for each in distributions.items()])

    def row(self, params: Mapping[str, Any]) -> list[float] | None:
        """None if a parameter is missing, or has a value that its distribution cannot hold."""
        try:
            return [
                each.to_internal_repr(params[name]) for name, each in self.distributions.items()
            ]
        except (KeyError, ValueError):
            return None

    def encode(self, rows: list[list[float]]) -> Floats:
        if not rows:
            return np.empty((0, self.space.dim))
        return self.space.encode(np.array(rows, np.float64))

    def decode(self, point: Floats) -> dict[str, Any]:
        values = self.space.decode(point).tolist()
        return {
            name: _whole(each, value)
            if isinstance(each, IntDistribution)
            else each.to_external_repr(value)
            for (name, each), value in zip(self.distributions.items(), values, strict=True)
        }


def _whole(distribution: IntDistribution, value: float) -> int:
    """In integers, since past 2⁵³ a float can miss the grid."""
    low, step = distribution.low, distribution.step
    return min(low + max(round(value) - low + step // 2, 0) // step * step, distribution.high)
