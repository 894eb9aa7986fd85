"""Chooses the next point from the observations. Every backend shares this."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from optidyno.bayes.acquisition import boxes
from optidyno.bayes.acquisition.function import Goal
from optidyno.bayes.acquisition.maximiser import STARTS, Maximiser
from optidyno.bayes.arrays import Flags, Floats
from optidyno.bayes.backends import Choice
from optidyno.bayes.engine import Engine
from optidyno.bayes.model import prior
from optidyno.bayes.model.failures import FailureRate, Fenced
from optidyno.bayes.model.surrogate import Learned, Pessimist, Surrogate, Warped
from optidyno.bayes.space import Space

_REFERENCE_MARGIN = 0.1
_SAME = 1e-12
_TOO_NEAR_PENDING = 1e-3


class Observations(NamedTuple):
    """Rows keep the order in which the trials finished, so that models only ever append."""

    points: Floats
    costs: Floats
    """(trials, objectives), to be minimised. A trial that failed or was pruned has NaN."""
    constraints: Floats
    """(trials, constraints), feasible at 0 or less."""
    pending: Floats
    """The points of the trials that are still running."""
    is_whole: bool = True
    """False if trials have also varied in parameters outside the space."""
    eligible: Flags | None = None
    """False for a trial that teaches the model, but cannot be the answer."""

    @property
    def failed(self) -> Flags:
        return np.asarray(np.isnan(self.costs[:, 0]))


class Novelty:
    """Which points are worth a trial: none that is running, and none with a known outcome."""

    def __init__(self, space: Space, refuses_repeats: bool) -> None:
        self.refuses_repeats = refuses_repeats
        self._apart = np.where(space.discrete, _SAME, _TOO_NEAR_PENDING)
        self._outcomes: dict[bytes, bytes] = {}
        self._rows = self._agreements = self._disagreements = 0

    def update(self, observed: Observations) -> None:
        """An objective that has always repeated itself is taken to be deterministic."""
        for row in range(self._rows, len(observed.points)):
            if np.isnan(observed.costs[row, 0]):
                continue
            point, outcome = observed.points[row].tobytes(), observed.costs[row].tobytes()
            if point not in self._outcomes:
                self._outcomes[point] = outcome
            elif self._outcomes[point] == outcome:
                self._agreements += 1
            else:
                self._disagreements += 1
        self._rows, self._pending = len(observed.points), observed.pending
        has_repeated = self._agreements > 0 and not self._disagreements
        is_known = observed.is_whole and (self.refuses_repeats or has_repeated)
        self._known = observed.points if is_known else observed.points[:0]

    def clashes(self, point: Floats, pending: Floats) -> bool:
        """Whether it is too near one of those."""
        return bool(len(pending) and (np.abs(pending - point) <= self._apart).all(axis=1).any())

    def allows(self, point: Floats) -> bool:
        if len(self._known) and (np.abs(self._known - point) <= _SAME).all(axis=1).any():
            return False
        return not self.clashes(point, self._pending)


class _Quantity(NamedTuple):
    """Something to model, and its data."""

    name: str
    kind: type[Surrogate]
    points: Floats
    values: Floats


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
            region, best = self._region(observed, objectives, limited, limits, random)
            models = [each.model for each in objectives[: len(region.edges)] + limited]
            acquisition = engine.acquisition(models, Goal(region, limits))
            if observed.failed.any():
                acquisition = Fenced(acquisition, models[-1], limits[-1])
            lengths = prior.shared_lengths([model.logs for model in models])
            return self.maximiser.best(acquisition, best, lengths, self.novelty.allows, random)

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
        # A warp would change which trade-offs between objectives are worth the most.
        kind = (Warped if costs.shape[1] == 1 else Pessimist) if self._warp else Surrogate
        for place, column in enumerate(costs.T):
            yield _Quantity(f"objective {place}", kind, points, column)
        for place, column in enumerate(constraints.T):
            yield _Quantity(f"constraint {place}", Surrogate, points, column)
        if failed.any():
            yield _Quantity("failure", FailureRate, observed.points, failed.astype(np.float64))

    def _updated(self, engine: Engine, quantity: _Quantity, observed: Observations) -> Surrogate:
        name, kind, points, values = quantity
        if name not in self._surrogates:
            learned = self._learned.setdefault(name, Learned.nothing(self._space.dim))
            is_noisy = kind is FailureRate or self._is_noisy
            self._surrogates[name] = kind(engine, self._space.categorical, is_noisy, learned)
        self._surrogates[name].update(points, values, observed.pending)
        return self._surrogates[name]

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
        random: np.random.Generator,
    ) -> tuple[boxes.Boxes, Floats]:
        """Where the objectives would improve, and the best trials' points to search from."""
        succeeded = ~observed.failed
        is_feasible = (observed.constraints[succeeded] <= 0).all(axis=1)
        if observed.eligible is not None:
            is_feasible &= observed.eligible[succeeded]
        values = np.column_stack([each.values for each in objectives])
        points, costs = observed.points[succeeded][is_feasible], values[is_feasible]
        if len(pending := observed.pending):
            means = np.transpose([each.model.predict(pending)[0] for each in objectives + limited])
            will_do = (means[:, len(objectives) :] <= limits).all(axis=1)
            points = np.concatenate([points, pending[will_do]])
            costs = np.concatenate([costs, means[will_do, : len(objectives)]])
        if not len(costs):
            return boxes.anywhere(), points
        if len(objectives) == 1:
            return boxes.below(costs.min()), points[costs.argmin(), None]
        front = random.permutation(np.flatnonzero(boxes.on_front(costs)))
        worst = np.maximum(values.max(axis=0), costs.max(axis=0))
        reference = worst + _REFERENCE_MARGIN * np.maximum(worst - costs.min(axis=0), 1)
        return boxes.beyond(costs[front], reference), points[front[: STARTS // 2]]
