"""The few operations that the tuned model needs from a device. Arrays do the rest alike."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from optidyno.bayes.arrays import Flags, Floats, OnDevice


class Kernel(NamedTuple):
    """The covariance's hyperparameters, as `model/prior.py` defines them."""

    weights: OnDevice
    scale: float


class Posterior(NamedTuple):
    """What predicts. `known` and `whitener` have spare room, of zeros, past the rows of `alpha`."""

    kernel: Kernel
    known: OnDevice
    whitener: OnDevice
    alpha: OnDevice


class Terms(NamedTuple):
    """With S = dK/dw for each axis, and α = K⁻¹y."""

    traces: OnDevice
    """tr(K⁻¹S)."""
    pushes: OnDevice
    """Sα, one axis to a row."""
    precisions: OnDevice
    """The diagonal of K⁻¹."""


class Algebra(ABC):
    """`known` is points with one axis to a row. W is the inverse of a lower Cholesky factor."""

    most_fitted: int
    """Hyperparameters are fitted on no more trials than this."""

    def __init__(self, categorical: Flags) -> None:
        self.categorical = categorical

    @abstractmethod
    def put(self, array: Floats) -> OnDevice: ...

    @abstractmethod
    def get(self, array: OnDevice) -> Floats: ...

    @abstractmethod
    def zeros(self, *shape: int) -> OnDevice: ...

    @abstractmethod
    def covariance(self, kernel: Kernel, points: OnDevice, known: OnDevice, count: int) -> OnDevice:
        """Of the points with the first `count` known ones."""

    @abstractmethod
    def gram(self, kernel: Kernel, points: OnDevice) -> tuple[OnDevice, OnDevice]:
        """The points' covariance and its derivative by r². Only the lower triangles count."""

    @abstractmethod
    def whitener(self, covariance: OnDevice, noises: OnDevice) -> OnDevice | None:
        """W with noises on the diagonal; None if that is not positive. Spoils `covariance`."""

    @abstractmethod
    def times_lower(self, matrix: OnDevice, whitener: OnDevice) -> OnDevice:
        """matrix × Wᵀ. It may spoil `matrix`."""

    def lower_times(self, whitener: OnDevice, matrix: OnDevice) -> OnDevice:
        """W × matrix."""
        return whitener @ matrix

    @abstractmethod
    def terms(
        self, points: OnDevice, slopes: OnDevice, whitener: OnDevice, alpha: OnDevice
    ) -> Terms: ...

    @abstractmethod
    def moments(self, posterior: Posterior, points: Floats, out: Floats) -> None:
        """Fills `out`: (mean and variance, points, each axis's slope and then the value)."""
