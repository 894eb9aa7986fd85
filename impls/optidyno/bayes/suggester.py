"""Chooses the next point from the observations. Every backend shares this."""

from collections.abc import Callable, Iterator
from itertools import compress
from typing import NamedTuple

import numpy as np

from optidyno.bayes.acquisition import boxes
from optidyno.bayes.acquisition.function import Goal
from optidyno.bayes.acquisition.maximiser import STARTS, Maximiser
from optidyno.bayes.arrays import Floats
from optidyno.bayes.backends import Choice
from optidyno.bayes.engine import Engine
from optidyno.bayes.model import prior
from optidyno.bayes.model.failures import FailureRate, Fenced
from optidyno.bayes.model.surrogate import Judge, Learned, OneOfSeveral, SingleObjective, Surrogate
from optidyno.bayes.observations import Novelty, Observations
from optidyno.bayes.space import Space

_STALLED_AFTER, _BOLD_SHARE, _MARGIN_DEVIATIONS = 3, 0.6, 0.5
# Not 0.975: the hyperparameters are uncertain too, and the best of many estimates errs low.
_INTERVAL_QUANTILE = 0.992
_SETTLING_FITS = 3
_REFERENCE_MARGIN = 0.1
_UNFENCED_SHARE, _SWAPPED_SHARE, _QUIET = 0.5, 0.5, 0.05


class _Quantity(NamedTuple):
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


class Suggester:
    """Keeps a surrogate for each quantity, and suggests the point of greatest acquisition."""

    def __init__(
        self, space: Space, choice: Choice, learned: dict[str, Learned], is_noisy: bool, warp: bool
    ) -> None:
        """`learned` is updated in place."""
        self._space, self._choice, self._learned = space, choice, learned
        self._is_noisy, self._warp = is_noisy, warp
        self._surrogates: dict[str, Surrogate] = {}
        self._engine: Engine | None = None
        self._renewed_at = -1
        self.novelty = Novelty(space, refuses_repeats=not is_noisy)
        self.maximiser = Maximiser(space)
        self.earlier: Iterator[Observations] = iter(())
        """Those behind the suggestions since `learned` was fitted. The next suggestion first
        replays them, and so comes out exactly as if this object had made them all."""

    def search_within(self, space: Space) -> None:
        """From now on. It has the same coordinates, so the models stand."""
        if not space.is_same(self._space):
            self._space, self.maximiser, self._renewed_at = space, Maximiser(space), -1

    def explore(self, observed: Observations, random: np.random.Generator) -> Floats:
        """A random point, without the model."""
        self.novelty.update(observed)
        return self.maximiser.any(self.novelty.allows, random)

    def suggest(self, observed: Observations, random: np.random.Generator) -> Floats:
        """The model's choice, or a random point while every trial has failed."""
        if observed.failed.all():
            return self.explore(observed, random)
        try:
            return self._suggest(observed, random)
        except RuntimeError as trouble:  # torch's way to report a GPU that is full or unusable
            if not self._choice.leave_gpu(trouble):
                raise
        return self._suggest(observed, random)

    def _suggest(self, observed: Observations, random: np.random.Generator) -> Floats:
        for earlier in self.earlier:
            self._replay(earlier)
        engine = self._engine_for(observed)
        self.novelty.update(observed)
        with engine.working():
            updated = [self._updated(engine, each, observed) for each in self._quantities(observed)]
            count = observed.costs.shape[1]
            objectives, limited = updated[:count], updated[count:]
            limits = np.array([each.limit(observed.points, observed.failed) for each in limited])
            self._renew_candidates(objectives[0], observed)
            is_stalled = count == 1 and observed.since_best >= _STALLED_AFTER
            if is_stalled and (avoids := self._avoiding_invalid(observed, random)):
                unfenced = objectives, limited[:-1], limits[:-1]
                if avoids(point := self._maximum(engine, observed, *unfenced, avoids, random)):
                    return point
            is_bold = is_stalled and random.random() < _BOLD_SHARE
            allows = self.novelty.allows
            return self._maximum(
                engine, observed, objectives, limited, limits, allows, random, is_bold
            )

    def _maximum(
        self,
        engine: Engine,
        observed: Observations,
        objectives: list[Surrogate],
        limited: list[Surrogate],
        limits: Floats,
        allows: Callable[[Floats], bool],
        random: np.random.Generator,
        is_bold: bool = False,
    ) -> Floats:
        # Without a margin, a noisy model would measure its best point again and again.
        margin = _MARGIN_DEVIATIONS * objectives[0].noise * is_bold
        region, best = self._region(observed, objectives, limited, limits, margin, random)
        models = [each.model for each in objectives[: len(region.edges)] + limited]
        acquisition = engine.acquisition(models, Goal(region, limits))
        if limited and isinstance(limited[-1], FailureRate):
            acquisition = Fenced(acquisition, models[-1], limits[-1])
        lengths = prior.shared_lengths([each.logs for each in models])
        # Under noise, the draws near the leaders change their choices often enough.
        may_swap = is_bold and objectives[0].noise < _QUIET and self._space.categorical.any()
        if may_swap and random.random() < _SWAPPED_SHARE:
            tried = np.vstack([observed.points, observed.pending])
            swap = self.maximiser.swapped(best[0], tried, acquisition, lengths, random)
            if swap is not None and allows(swap):
                return swap
        point = self.maximiser.best(acquisition, best, lengths, allows, random)
        if is_bold:
            return self.maximiser.near(observed.leaders, point, acquisition, allows, random)
        return point

    def _avoiding_invalid(
        self, observed: Observations, random: np.random.Generator
    ) -> Callable[[Floats], bool] | None:
        """Now and then, a rule to avoid failures by in place of their model.

        An invalid combination, such as a width that the heads do not divide, says nothing of its
        neighbours. So while combinations alone explain the failures, only those are avoided.
        """
        if not (failed := observed.failed).any():
            return None
        cells = self._space.cells(observed.points)
        invalid = set(compress(cells, failed))
        if not invalid.isdisjoint(compress(cells, ~failed)) or random.random() >= _UNFENCED_SHARE:
            return None
        return lambda x: self._space.cells(x[None])[0] not in invalid and self.novelty.allows(x)

    def estimate(self, observed: Observations) -> Estimate:
        """Of one objective. Some trial must be admissible."""
        from scipy.special import stdtrit  # which a search need not import

        rows = np.flatnonzero(observed.admissible)
        engine = self._engine_for(observed)
        quantity = next(self._quantities(observed))._replace(kind=Judge)
        with engine.working():
            surrogate = self._updated(engine, quantity, observed)
            for _ in range(_SETTLING_FITS):  # the warp and the noise depend on each other
                surrogate.fit(quantity.points, quantity.values, quantity.stderr)
            self._updated(engine, quantity, observed)
            means, variances = surrogate.model.predict(observed.points[rows])
        best, spare = means.argmin(), len(quantity.values) - 1
        reach = stdtrit(max(spare, 1), _INTERVAL_QUANTILE) * np.sqrt(max(variances[best], 0.0))
        levels = means[best] + np.array([0, -reach, reach])
        cost, low, high = surrogate.scale(quantity.values).raw(levels).tolist()
        return Estimate(int(rows[best]), cost, (low, high) if spare else (-np.inf, np.inf))

    def _replay(self, observed: Observations) -> None:
        """Updates the models as an earlier suggestion did, but for those fitted since.

        A model that grows row by row rounds differently from one that is built at once.
        """
        engine = self._engine_for(observed)
        with engine.working():
            for place, each in enumerate(self._quantities(observed)):
                if (fit := self._learned.get(each.name)) and len(each.points) >= fit.trials:
                    surrogate = self._updated(engine, each, observed)
                    if not place:
                        self._renew_candidates(surrogate, observed)
                    surrogate.model.predict_again(self.maximiser.candidates)

    def _engine_for(self, observed: Observations) -> Engine:
        engine = self._choice.engine(len(observed.points))
        if engine is not self._engine:
            self._engine, self._surrogates = engine, {}
        return engine

    def _quantities(self, observed: Observations) -> Iterator[_Quantity]:
        """The objectives, the constraints, and the failures if there are any."""
        failed = observed.failed
        points, costs, constraints = (each[~failed] for each in observed[:3])
        warped = SingleObjective if costs.shape[1] == 1 else OneOfSeveral
        kind = warped if self._warp else Surrogate
        for place, (column, wanted) in enumerate(zip(costs.T, observed.contending, strict=True)):
            stderr = None if observed.stderr is None else observed.stderr[~failed, place]
            yield _Quantity(f"objective {place}", kind, points, column, stderr, wanted)
        for place, column in enumerate(constraints.T):
            is_known = ~np.isnan(column)
            yield _Quantity(f"constraint {place}", Surrogate, points[is_known], column[is_known])
        if failed.any():
            yield _Quantity("failure", FailureRate, observed.points, failed.astype(np.float64))

    def _updated(self, engine: Engine, quantity: _Quantity, observed: Observations) -> Surrogate:
        name, kind, points, values, stderr, wanted = quantity
        if name not in self._surrogates:
            learned = self._learned.setdefault(name, Learned.nothing(self._space.dim))
            is_noisy = kind is FailureRate or self._is_noisy
            self._surrogates[name] = kind(engine, self._space.categorical, is_noisy, learned)
        surrogate = self._surrogates[name]
        surrogate.wanted = wanted
        surrogate.update(points, values, observed.pending, stderr)
        return surrogate

    def _renew_candidates(self, objective: Surrogate, observed: Observations) -> None:
        """After each fit. Not from the random stream, so that a restored search gets the same."""
        if (fitted_at := objective.learned.trials) != self._renewed_at:
            self._renewed_at = fitted_at
            self.maximiser.renew([fitted_at, *observed.points[0].view(np.uint64).tolist()])

    def _region(
        self,
        observed: Observations,
        objectives: list[Surrogate],
        limited: list[Surrogate],
        limits: Floats,
        margin: float,
        random: np.random.Generator,
    ) -> tuple[boxes.Boxes, Floats]:
        """Where the objectives would improve, and the best trials' points to search from.

        The best are the model's, which a lucky reading hardly moves.
        """
        succeeded = ~observed.failed
        is_feasible = observed.admissible[succeeded]
        values = np.column_stack([each.model.smoothed() for each in objectives])
        points, costs = observed.points[succeeded][is_feasible], values[is_feasible]
        if len(pending := observed.pending):
            means = np.transpose([each.model.predict(pending)[0] for each in objectives + limited])
            will_do = (means[:, len(objectives) :] <= limits).all(axis=1)
            points = np.concatenate([points, pending[will_do]])
            costs = np.concatenate([costs, means[will_do, : len(objectives)]])
        if not len(costs):
            return boxes.anywhere(), points
        if len(objectives) == 1:
            return boxes.below(costs.min() - margin), points[costs.argmin(), None]
        front = random.permutation(np.flatnonzero(boxes.on_front(costs)))
        worst = np.maximum(values.max(axis=0), costs.max(axis=0))
        reference = worst + _REFERENCE_MARGIN * np.maximum(worst - costs.min(axis=0), 1)
        return boxes.beyond(costs[front], reference), points[front[: STARTS // 2]]
