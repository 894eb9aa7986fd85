"""The model's hyperparameters, and what is believed of them before any trial.

The covariance of two points is scale × Matérn 5/2 of r, where r² = Σ wᵢ(xᵢ − x′ᵢ)² and wᵢ is 1 over
the square of axis i's length scale. Two different categories are 1 apart.

They are fitted as one vector of logarithms: the weights w, the scale, and the noise's excess over
LEAST_NOISE.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from optidyno.bayes.arrays import Floats

LEAST_NOISE = 1e-6
LOWEST_LOG, HIGHEST_LOG = -20.0, 14.0
_SCALE_SHAPE, _SCALE_RATE = 2.0, 1.0
_NOISE_SHAPE, _NOISE_RATE = 1.1, 30.0

OPTUNAS = 0.1, 0.1
"""A prior on the lengths, (a, b). The log of its density is −Σ(a / w + b × w)."""
SHORTER = 0.2, 0.02
"""Real objectives have ridges and cliffs that are narrow beside their ranges."""


def first_guess(dim: int) -> Floats:
    """The logs that a first fit starts from."""
    return np.array([0.0] * (dim + 1) + [-4.0])


def unpack(logs: Any, is_noisy: bool, xp: Any = np) -> tuple[Any, Any, Any]:
    """The weights, the scale and the noise variance. `xp` is NumPy or torch."""
    values = xp.exp(logs)
    return values[:-2], values[-2], LEAST_NOISE + values[-1] * is_noisy


def shared_lengths(fits: Sequence[Floats]) -> Floats:
    """One length scale for each axis, from the mean weight over several models' logs."""
    return np.asarray((sum(unpack(logs, True)[0] for logs in fits) / len(fits)) ** -0.5)


def penalty(lengths: Sequence[float], weights: Any, scale: Any, noise: Any, xp: Any = np) -> Any:
    """Minus the log of the prior density, up to a constant."""
    return (
        (lengths[1] * weights + lengths[0] / weights).sum()
        + (_SCALE_RATE * scale - (_SCALE_SHAPE - 1) * xp.log(scale))
        + (_NOISE_RATE * noise - (_NOISE_SHAPE - 1) * xp.log(noise))
    )


def penalty_derivatives(
    lengths: Sequence[float], weights: Floats, scale: float, noise: float
) -> tuple[Floats, Floats]:
    """The gradient and the curvature of `penalty`, in the logs of its arguments."""
    gradient, curvature = np.empty((2, len(weights) + 2))
    gradient[:-2] = lengths[1] * weights - lengths[0] / weights
    curvature[:-2] = lengths[1] * weights + lengths[0] / weights
    curvature[-2:] = _SCALE_RATE * scale, _NOISE_RATE * noise
    gradient[-2:] = curvature[-2:] - (_SCALE_SHAPE - 1, _NOISE_SHAPE - 1)
    return gradient, curvature
