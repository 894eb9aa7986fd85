"""Chooses the next point from the observations. Every backend shares this."""

from collections.abc import Callable, Iterator
from itertools import compress

import numpy as np

from optidyno.bayes.acquisition.function import Goal
from optidyno.bayes.acquisition.maximiser import Maximiser
from optidyno.bayes.arrays import Floats
from optidyno.bayes.backends import Choice
from optidyno.bayes.engine import Engine
from optidyno.bayes.improvement import improving_region
from optidyno.bayes.model import prior
from optidyno.bayes.model.failures import FailureRate, Fenced
from optidyno.bayes.model.surrogate import Learned, Surrogate
from optidyno.bayes.observations import Novelty, Observations
from optidyno.bayes.space import Space
from optidyno.bayes.surrogates import Surrogates

_STALLED_AFTER, _BOLD_SHARE, _MARGIN_DEVIATIONS = 3, 0.6, 0.5
_UNFENCED_SHARE, _SWAPPED_SHARE, _QUIET = 0.5, 0.5, 0.05


class Suggester:
    """Suggests the point of greatest acquisition under the surrogates."""

    def __init__(
        self, space: Space, choice: Choice, learned: dict[str, Learned], is_noisy: bool, warp: bool
    ) -> None:
        """`learned` is updated in place."""
        self._space, self._choice = space, choice
        self.surrogates = Surrogates(space, choice, learned, is_noisy, warp)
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
        engine = self.surrogates.engine_for(observed)
        self.novelty.update(observed)
        with engine.working():
            quantities = self.surrogates.quantities(observed)
            updated = [self.surrogates.updated(engine, each, observed) for each in quantities]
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
        region, best = improving_region(observed, objectives, limited, limits, margin, random)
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

    def _replay(self, observed: Observations) -> None:
        """Updates the models as an earlier suggestion did, but for those fitted since.

        A model that grows row by row rounds differently from one that is built at once.
        """
        engine = self.surrogates.engine_for(observed)
        with engine.working():
            for place, each in enumerate(self.surrogates.quantities(observed)):
                fit = self.surrogates.learned.get(each.name)
                if fit and len(each.points) >= fit.trials:
                    surrogate = self.surrogates.updated(engine, each, observed)
                    if not place:
                        self._renew_candidates(surrogate, observed)
                    surrogate.model.predict_again(self.maximiser.candidates)

    def _renew_candidates(self, objective: Surrogate, observed: Observations) -> None:
        """After each fit. Not from the random stream, so that a restored search gets the same."""
        if (fitted_at := objective.learned.trials) != self._renewed_at:
            self._renewed_at = fitted_at
            self.maximiser.renew([fitted_at, *observed.points[0].view(np.uint64).tolist()])
