"""Chooses the next point from the observed. Every backend shares this."""

from typing import TypeVar, cast

import numpy as np

from optidyno.bayes.acquisition import boxes
from optidyno.bayes.acquisition.function import Goal
from optidyno.bayes.acquisition.maximiser import STARTS, Maximiser
from optidyno.bayes.arrays import Floats
from optidyno.bayes.backends import Choice
from optidyno.bayes.engine import Engine
from optidyno.bayes.model import prior
from optidyno.bayes.model.failures import FailureRate, Fenced
from optidyno.bayes.model.surrogate import Learned, Pessimist, Surrogate, Warped
from optidyno.bayes.observations import Novelty, Observations
from optidyno.bayes.space import Space

_REFERENCE_MARGIN = 0.1

Kind = TypeVar("Kind", bound=Surrogate)


class Suggester:
    def __init__(
        self,
        space: Space,
        choice: Choice,
        is_deterministic: bool,
        warp: bool,
        learned: dict[str, Learned] | None = None,
    ) -> None:
        """`learned` is updated in place."""
        self._space, self._choice, self._warp = space, choice, warp
        self._is_deterministic = is_deterministic
        self._learned = {} if learned is None else learned
        self._surrogates: dict[str, Surrogate] = {}
        self._engine: Engine | None = None
        self._renewed_at = -1
        self.novelty = Novelty(space, is_deterministic)
        self.maximiser = Maximiser(space)

    def explore(self, observed: Observations, random: np.random.Generator) -> Floats:
        """A random point, without the model."""
        self.novelty.update(observed)
        return self.maximiser.any(self.novelty.allows, random)

    def suggest(self, observed: Observations, random: np.random.Generator) -> Floats:
        if observed.failed.all():
            return self.explore(observed, random)
        try:
            return self._suggest(observed, random)
        except RuntimeError as trouble:  # torch's way to report a GPU that is full or unusable
            if not self._choice.leave_gpu(trouble):
                raise
        return self._suggest(observed, random)

    def _suggest(self, observed: Observations, random: np.random.Generator) -> Floats:
        engine = self._choice.engine(len(observed.points))
        if engine is not self._engine:
            self._engine, self._surrogates = engine, {}
        self.novelty.update(observed)
        with engine.working():
            objectives, limited, limits = self._update(engine, observed)
            if objectives[0].learned.trials != self._renewed_at:
                self._renewed_at = objectives[0].learned.trials
                # Not drawn from `random`, so that a sampler that was pickled gets the same.
                self.maximiser.renew(
                    [self._renewed_at, *observed.points[0].view(np.uint64).tolist()]
                )
            region, incumbents = self._region(observed, objectives, limited, limits, random)
            models = [each.model for each in objectives[: len(region.edges)] + limited]
            acquisition = engine.acquisition(models, Goal(region, limits))
            if observed.failed.any():
                acquisition = Fenced(acquisition, models[-1], limits[-1])
            weights = sum(prior.unpack(model.logs, True)[0] for model in models) / len(models)
            return self.maximiser.best(
                acquisition, incumbents, weights**-0.5, self.novelty.allows, random
            )

    def _update(
        self, engine: Engine, observed: Observations
    ) -> tuple[list[Surrogate], list[Surrogate], Floats]:
        """The objectives' surrogates, the constraints', and the constraints' limits."""

        def updated(name: str, kind: type[Kind], points: Floats, values: Floats) -> Kind:
            if name not in self._surrogates:
                learned = self._learned.setdefault(name, Learned.nothing(self._space.dim))
                is_noisy = kind is FailureRate or not self._is_deterministic
                self._surrogates[name] = kind(engine, self._space.categorical, is_noisy, learned)
            self._surrogates[name].update(points, values, observed.pending)
            return cast(Kind, self._surrogates[name])

        failed = observed.failed
        points, costs, constraints = (each[~failed] for each in observed[:3])
        # A warp would change which trade-offs between objectives are worth the most.
        kind = (Warped if costs.shape[1] == 1 else Pessimist) if self._warp else Surrogate
        objectives = [
            updated(f"objective {place}", kind, points, column)
            for place, column in enumerate(costs.T)
        ]
        limited = [
            updated(f"constraint {place}", Surrogate, points, column)
            for place, column in enumerate(constraints.T)
        ]
        limits = [each.zero for each in limited]
        if failed.any():
            rate = updated("failure", FailureRate, observed.points, failed.astype(np.float64))
            limited.append(rate)
            limits.append(rate.limit(observed.points, failed))
        return objectives, limited, np.array(limits)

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
        values = np.column_stack([each.values for each in objectives])
        points, costs = observed.points[succeeded][is_feasible], values[is_feasible]
        if len(pending := observed.pending):
            means = np.column_stack(
                [each.model.predict(pending)[0] for each in objectives + limited]
            )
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
