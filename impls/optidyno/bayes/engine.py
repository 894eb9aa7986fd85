"""What a backend provides: Gaussian-process models, and an acquisition function over them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager

from optidyno.bayes.acquisition.function import Acquisition, Goal
from optidyno.bayes.arrays import Flags, Floats


class Model(ABC):
    """A Gaussian process of one quantity. `model/prior.py` describes the hyperparameters."""

    def __init__(self, categorical: Flags, is_noisy: bool, logs: Floats) -> None:
        self.categorical, self.is_noisy, self.logs = categorical, is_noisy, logs

    @abstractmethod
    def fit(self, points: Floats, values: Floats) -> None:
        """Move `logs` to the most probable hyperparameters."""

    @abstractmethod
    def condition(self, points: Floats, values: Floats, pending: Floats) -> None:
        """Take in the data. A pending point turns out as predicted: the kriging believer."""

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

    growth_between_fits: float = 0.0
    """The hyperparameters are fitted again when the trials have grown by this share."""

    @abstractmethod
    def working(self) -> AbstractContextManager[object]:
        """Everything else is called inside this, which sets threads and modes aside."""

    @abstractmethod
    def model(self, categorical: Flags, is_noisy: bool, logs: Floats) -> Model: ...

    @abstractmethod
    def acquisition(self, models: Sequence[Model], goal: Goal) -> Acquisition: ...
