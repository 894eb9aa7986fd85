"""The engine of the four torch backends. They differ only in how they run the local searches."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import cast

import numpy as np
import torch

from optidyno.bayes.acquisition.function import Acquisition, Goal, Maxima
from optidyno.bayes.arrays import Flags, Floats
from optidyno.bayes.backends.reference import strategies
from optidyno.bayes.backends.reference.acquisition import acquire
from optidyno.bayes.backends.reference.model import ReferenceModel, tensor
from optidyno.bayes.engine import Engine, Model
from optidyno.core.blas import one_blas_thread

Strategy = Callable[..., list[strategies.End]]
_POINTS_AT_ONCE = 2048  # each holds a number for every box


class ReferenceAcquisition(Acquisition):
    """The acquisition function, with gradients from autograd."""

    def __init__(self, models: Sequence[ReferenceModel], goal: Goal, strategy: Strategy) -> None:
        self._models, self._goal, self._strategy = models, goal, strategy

    def values(self, points: Floats, again: bool = False) -> Floats:
        moments = tensor([model.predict(points) for model in self._models])
        parts = moments.split(_POINTS_AT_ONCE, dim=2)
        return np.concatenate(
            [acquire(each[:, 0], each[:, 1], self._goal).numpy() for each in parts]
        )

    def losses(self, lengths: Floats, scaled: Floats) -> tuple[Floats, Floats]:
        """With their gradients, at points in units of `lengths`."""
        points = tensor(scaled * lengths).requires_grad_()
        means, variances = zip(*(model.moments(points) for model in self._models), strict=True)
        values = acquire(torch.stack(means), torch.stack(variances), self._goal)
        (gradients,) = torch.autograd.grad(values.sum(), points)
        return -values.detach().numpy(), -gradients.numpy() * lengths

    def climb(
        self, starts: Floats, lower: Floats, upper: Floats, lengths: Floats, race: bool = False
    ) -> Maxima:
        problem = (each / lengths for each in (starts, lower, upper))
        ends, iterations = zip(
            *self._strategy(partial(self.losses, lengths), *problem), strict=True
        )
        points = np.array(ends)
        points = np.where(points >= upper / lengths, upper, (points * lengths).clip(lower, upper))
        return Maxima(points, self.values(points), float(np.mean(iterations)))


class ReferenceEngine(Engine):
    """Runs torch on one thread, whatever modes the caller has set."""

    def __init__(self, strategy: Strategy) -> None:
        self._strategy = strategy

    @contextmanager
    def working(self) -> Iterator[None]:
        with one_blas_thread(), torch.inference_mode(False), torch.enable_grad():
            threads = torch.get_num_threads()
            torch.set_num_threads(1)
            try:
                yield
            finally:
                torch.set_num_threads(threads)

    def model(self, categorical: Flags, is_noisy: bool, logs: Floats) -> Model:
        return ReferenceModel(categorical, is_noisy, logs)

    def acquisition(self, models: Sequence[Model], goal: Goal) -> Acquisition:
        return ReferenceAcquisition(cast(Sequence[ReferenceModel], models), goal, self._strategy)


def engine(name: str) -> Engine:
    """With the strategy of that name."""
    return ReferenceEngine(getattr(strategies, name))
