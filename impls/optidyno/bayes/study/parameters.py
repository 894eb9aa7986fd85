"""Translates between Optuna's parameters and points."""

import copy
import math
from collections.abc import Mapping
from typing import Any, TypeAlias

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

Modelled: TypeAlias = Mapping[str, BaseDistribution | None]
"""None is for a range that follows other parameters. Its coordinate is a share of that range."""


def axis_of(name: str, distribution: BaseDistribution | None) -> Axis:
    if distribution is None:
        return Axis(0.0, 1.0)
    if isinstance(distribution, CategoricalDistribution):
        return Axis(0, len(distribution.choices) - 1, 1, categorical=True)
    if isinstance(distribution, FloatDistribution | IntDistribution):
        return Axis(distribution.low, distribution.high, distribution.step or 0.0, distribution.log)
    raise InvalidInput(f"parameter {name!r} has an unknown kind of distribution: {distribution}")


def _distinct(distribution: BaseDistribution | None) -> BaseDistribution | None:
    """Optuna records the first of equal choices, such as 1 and 1.0, whichever was used."""
    if not isinstance(distribution, CategoricalDistribution):
        return distribution
    try:
        choices = tuple(dict.fromkeys(given := distribution.choices))
    except TypeError:  # lists have no hash
        choices = tuple(each for place, each in enumerate(given) if each not in given[:place])
    if len(choices) > 1:
        distribution = copy.copy(distribution)
        distribution.choices = choices
    return distribution


class Parameters:
    """An Optuna search space, and the `Space` that stands for it."""

    def __init__(self, distributions: Modelled) -> None:
        self.distributions = dict(distributions)
        self.axes = {name: axis for axis, name in enumerate(distributions)}
        self._offered = {name: _distinct(each) for name, each in distributions.items()}
        self.space = Space([axis_of(*each) for each in self._offered.items()])
        self._withdrawn: list[Any] = []

    def row(self, params: Mapping[str, Any], own: Mapping[str, BaseDistribution]) -> list[float]:
        """NaN for a parameter that is missing. `own` has the trial's own distributions."""
        return [
            self._number(name, each, params[name], own) if name in params else math.nan
            for name, each in self._offered.items()
        ]

    def _number(
        self,
        name: str,
        distribution: BaseDistribution | None,
        value: Any,
        own: Mapping[str, BaseDistribution],
    ) -> float:
        if distribution is None:
            if name not in own or own[name].single():
                return 0.5
            alone = Parameters({name: own[name]})
            return float(alone.encode([alone.row({name: value}, own)])[0, 0])
        try:
            return distribution.to_internal_repr(value)
        except ValueError:
            if not isinstance(distribution, CategoricalDistribution):
                return math.nan
        # A choice that is no longer offered stays a category of its own.
        if value not in self._withdrawn:
            self._withdrawn.append(value)
        return len(distribution.choices) + self._withdrawn.index(value)

    def encode(self, rows: list[list[float]]) -> Floats:
        """NaN stays so."""
        if not rows:
            return np.empty((0, self.space.dim))
        values = np.array(rows, np.float64)
        return np.where(np.isnan(values), np.nan, self.space.encode(values))

    def decode(self, point: Floats) -> dict[str, Any]:
        """Without those that are NaN, or whose range is not known yet."""
        return self.named(self.space.decode(point).tolist())

    def named(self, values: list[float]) -> dict[str, Any]:
        """As `decode`, from the space's own values."""
        return {
            name: _whole(each, value)
            if isinstance(each, IntDistribution)
            else each.to_external_repr(value)
            for (name, each), value in zip(self._offered.items(), values, strict=True)
            if each is not None and not math.isnan(value)
        }


def _whole(distribution: IntDistribution, value: float) -> int:
    """In integers, since past 2⁵³ a float can miss the grid."""
    low, step = distribution.low, distribution.step
    return min(low + max(round(value) - low + step // 2, 0) // step * step, distribution.high)
