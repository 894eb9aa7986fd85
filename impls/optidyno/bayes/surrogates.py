"""The surrogates of one search: one for each objective and constraint, and one of the failures."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from optidyno.bayes.arrays import Floats
from optidyno.bayes.backends import Choice
from optidyno.bayes.engine import Engine
from optidyno.bayes.model.failures import FailureRate
from optidyno.bayes.model.surrogate import Judge, Learned, OneOfSeveral, SingleObjective, Surrogate
from optidyno.bayes.observations import Observations
from optidyno.bayes.space import Space

# Not 0.975: the hyperparameters are uncertain too, and the best of many estimates errs low.
_INTERVAL_QUANTILE = 0.992
_SETTLING_FITS = 3


class Quantity(NamedTuple):
    """Something to model, and its data."""

    name: str
    kind: type[Surrogate]
    points: Floats
    values: Floats
    stderr: Floats | None = None
    wanted: float = -np.inf


class Estimate(NamedTuple):
    """What the model expects of the trial that it believes to be the best."""

    row: int
    cost: float
    interval: tuple[float, float]
    """Holds the cost without noise, with a chance of 95%."""


class Surrogates:
    """Keeps each up to date with the observations, on the engine that suits their number."""

    def __init__(
        self, space: Space, choice: Choice, learned: dict[str, Learned], is_noisy: bool, warp: bool
    ) -> None:
        """`learned` is updated in place."""
        self._space, self._choice, self.learned = space, choice, learned
        self._is_noisy, self._warp = is_noisy, warp
        self._kept: dict[str, Surrogate] = {}
        self._engine: Engine | None = None

    def engine_for(self, observed: Observations) -> Engine:
        engine = self._choice.engine(len(observed.points))
        if engine is not self._engine:
            self._engine, self._kept = engine, {}
        return engine

    def quantities(self, observed: Observations) -> Iterator[Quantity]:
        """The objectives, the constraints, and the failures if there are any."""
        failed = observed.failed
        points, costs, constraints = (each[~failed] for each in observed[:3])
        warped = SingleObjective if costs.shape[1] == 1 else OneOfSeveral
        kind = warped if self._warp else Surrogate
        for place, (column, wanted) in enumerate(zip(costs.T, observed.contending, strict=True)):
            stderr = None if observed.stderr is None else observed.stderr[~failed, place]
            yield Quantity(f"objective {place}", kind, points, column, stderr, wanted)
        for place, column in enumerate(constraints.T):
            is_known = ~np.isnan(column)
            yield Quantity(f"constraint {place}", Surrogate, points[is_known], column[is_known])
        if failed.any():
            yield Quantity("failure", FailureRate, observed.points, failed.astype(np.float64))

    def updated(self, engine: Engine, quantity: Quantity, observed: Observations) -> Surrogate:
        name, kind, points, values, stderr, wanted = quantity
        if name not in self._kept:
            learned = self.learned.setdefault(name, Learned.nothing(self._space.dim))
            is_noisy = kind is FailureRate or self._is_noisy
            self._kept[name] = kind(engine, self._space.categorical, is_noisy, learned)
        surrogate = self._kept[name]
        surrogate.wanted = wanted
        surrogate.update(points, values, observed.pending, stderr)
        return surrogate

    def estimate(self, observed: Observations) -> Estimate:
        """Of one objective. Some trial must be admissible."""
        from scipy.special import stdtrit  # which a search need not import

        rows = np.flatnonzero(observed.admissible)
        engine = self.engine_for(observed)
        quantity = next(self.quantities(observed))._replace(kind=Judge)
        with engine.working():
            surrogate = self.updated(engine, quantity, observed)
            for _ in range(_SETTLING_FITS):  # the warp and the noise depend on each other
                surrogate.fit(quantity.points, quantity.values, quantity.stderr)
            self.updated(engine, quantity, observed)
            means, variances = surrogate.model.predict(observed.points[rows])
        best, spare = means.argmin(), len(quantity.values) - 1
        reach = stdtrit(max(spare, 1), _INTERVAL_QUANTILE) * np.sqrt(max(variances[best], 0.0))
        levels = means[best] + np.array([0, -reach, reach])
        cost, low, high = surrogate.scale(quantity.values).raw(levels).tolist()
        return Estimate(int(rows[best]), cost, (low, high) if spare else (-np.inf, np.inf))
