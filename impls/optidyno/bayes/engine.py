"""What a backend provides: Gaussian-process models, and an acquisition function over them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager

from optidyno.bayes.acquisition.function import Acquisition, Goal
from optidyno.bayes.arrays import Flags, Floats


class Model(ABC):
    """A Gaussian process of one quantity. `model/prior.py` describes the hyperparameters."""

    lengths: tuple[float, float]
    """The prior on the length scales."""

    def __init__(self, categorical: Flags, is_noisy: bool, logs: Floats) -> None:
        self.categorical, self.is_noisy, self.logs = categorical, is_noisy, logs

    @abstractmethod
    def fit(self, points: Floats, values: Floats, noises: Floats | None = None) -> None:
        """Move `logs` to the most probable hyperparameters.

        `noises` has a known variance for each value, which adds to the fitted noise.
        """

    @abstractmethod
    def condition(
        self, points: Floats, values: Floats, pending: Floats, noises: Floats | None = None
    ) -> None:
        """Take in the data. A pending point turns out as predicted: the kriging believer."""

    @abstractmethod
    def smoothed(self) -> Floats:
        """The means at the conditioned points: their values, less the likely noise."""

    @abstractmethod
    def surprises(self, alternatives: Floats) -> Floats:
        """yᵀK⁻¹y for each column y, a set of values at the conditioned points."""

    @abstractmethod
    def predict(self, points: Floats) -> tuple[Floats, Floats]:
        """The means, and the variances without noise."""

    def predict_again(self, points: Floats) -> tuple[Floats, Floats]:
        """`predict`, for an array that will be asked about trial after trial."""
        return self.predict(points)


class Engine(ABC):
    """One backend's models and acquisition function."""

    def growth_between_fits(self, trials: int) -> float:
        """The share by which so many trials may grow before the next fit."""
        return 0.0

    @abstractmethod
    def working(self) -> AbstractContextManager[object]:
        """Everything else is called inside this, which sets threads and modes aside."""

    @abstractmethod
    def model(self, categorical: Flags, is_noisy: bool, logs: Floats) -> Model: ...

    @abstractmethod
    def acquisition(self, models: Sequence[Model], goal: Goal) -> Acquisition: ...
