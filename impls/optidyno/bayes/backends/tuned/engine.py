"""The engine of the numba and cuda backends. They differ only in where the models are."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import cast

import numpy as np
from numba.core import event

from optidyno.bayes.acquisition import boxes
from optidyno.bayes.acquisition.function import Acquisition, Goal, Maxima
from optidyno.bayes.arrays import Flags, Floats
from optidyno.bayes.backends.numba import ascent
from optidyno.bayes.backends.numba.acquisition import acquire
from optidyno.bayes.backends.tuned.algebra import Algebra
from optidyno.bayes.backends.tuned.cpu_algebra import CpuAlgebra
from optidyno.bayes.backends.tuned.model import TunedModel
from optidyno.bayes.engine import Engine, Model
from optidyno.bayes.model import prior
from optidyno.core.blas import one_blas_thread
from optidyno.devices.cpu import jit


class TunedAcquisition(Acquisition):
    """The acquisition function and its local searches, in compiled kernels on the host."""

    def __init__(self, models: Sequence[TunedModel], goal: Goal) -> None:
        self._models, self._goal = models, (*goal.boxes, goal.limits)
        objectives, edges = goal.boxes.edges.shape
        self._table = np.zeros((4, objectives, edges + 1))
        self._table[0, :, -1] = -np.inf

    def of_moments(self, means: Floats, variances: Floats) -> tuple[Floats, Floats]:
        values, partials = np.empty(means.shape[1]), np.empty((2, *means.shape))
        acquire(means, variances, *self._goal, self._table, values, partials)
        return values, partials

    def values(self, points: Floats, again: bool = False) -> Floats:
        means, variances = np.empty((2, len(self._models), len(points)))
        for place, model in enumerate(self._models):
            predict = model.predict_again if again else model.predict
            means[place], variances[place] = predict(points)
        return self.of_moments(means, variances)[0]

    def climb(
        self, starts: Floats, lower: Floats, upper: Floats, lengths: Floats, race: bool = False
    ) -> Maxima:
        running, dim = starts.shape
        vectors = np.zeros((running, ascent.VECTORS, dim))
        vectors[:, ascent.POINT] = starts
        vectors[:, ascent.LOWER], vectors[:, ascent.UPPER] = lower, upper
        numbers = np.zeros((running, ascent.NUMBERS))
        numbers[:, ascent.VALUE] = -np.inf
        trials, owners, scratch = starts.copy(), np.arange(running), np.empty(dim)
        moments = np.empty((len(self._models), 2, running, dim + 1))
        while running:
            for model, out in zip(self._models, moments, strict=True):
                model.moments(trials[:running], out)
            values, partials = self.of_moments(
                moments[:, 0, :running, -1].copy(), moments[:, 1, :running, -1].copy()
            )
            running = ascent.advance(
                trials, owners, values, partials, moments, lengths, vectors, numbers, scratch, race
            )
        iterations = float(numbers[:, ascent.ITERATIONS].mean())
        return Maxima(vectors[:, ascent.POINT], numbers[:, ascent.VALUE], iterations)


class TunedEngine(Engine):
    """Makes incremental models on one device. Creating it compiles the kernels."""

    def __init__(self, algebra_for: Callable[[Flags], Algebra]) -> None:
        self._algebra_for = algebra_for
        # A suggestion from three points calls every kernel.
        points, values = np.array([[0.0, 0.2], [0.6, 1.0], [1.0, 0.4]]), np.array([-1.0, 0.0, 1.0])
        notice = jit.Notice("the Gaussian-process kernels")
        with event.install_listener("numba:compile", notice), self.working():
            model = self.model(np.zeros(2, bool), True, prior.first_guess(2))
            model.fit(points, values)
            model.condition(points, values, points[:0])
            acquisition = self.acquisition([model], Goal(boxes.below(-1.0), np.empty(0)))
            acquisition.climb(points, 0 * points, 0 * points + 1, np.ones(2))

    def growth_between_fits(self, trials: int) -> float:
        return 0.04 if trials < 50 else 0.1 if trials < 100 else 0.2

    def working(self) -> AbstractContextManager[object]:
        return one_blas_thread()

    def model(self, categorical: Flags, is_noisy: bool, logs: Floats) -> Model:
        return TunedModel(self._algebra_for(categorical), is_noisy, logs)

    def acquisition(self, models: Sequence[Model], goal: Goal) -> Acquisition:
        return TunedAcquisition(cast(Sequence[TunedModel], models), goal)


def engine(name: str) -> Engine:
    """On the CPU."""
    return TunedEngine(CpuAlgebra)
