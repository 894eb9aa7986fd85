"""Models with simulated data. In each, `xp` is NumPy or a library like it."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from optidyno.harness.compare.workloads import fits


class Simulation(NamedTuple):
    """A model, the box that it is fitted in, and how its data are made."""

    model: Callable[..., Any]
    x: Any
    bounds: list[tuple[float, float]]
    truths: list[tuple[float, float]]
    """Each curve's true parameters are drawn evenly from these ranges."""
    noise: float

    def draw(self, count: int, seed: int = 0) -> tuple[Any, Any]:
        """The true parameters and the noisy curves, with a row for each fit."""
        random = np.random.default_rng(seed)
        low, high = np.transpose(self.truths)
        truth = random.uniform(low, high, (count, len(low)))
        return truth, random.normal(self.curves(truth), self.noise)

    def curves(self, parameters: Any) -> Any:
        return self.model(self.x, *np.transpose(parameters)[..., None])

    def squares(self, parameters: Any, curves: Any) -> Any:
        return ((self.curves(parameters) - curves) ** 2).sum(-1)

    @property
    def offered(self) -> dict[str, Any]:
        """What a contender gets besides the data. A local search starts in the box's middle."""
        middle = np.mean(self.bounds, axis=1)
        return {"model": self.model, "x": self.x, "bounds": self.bounds, "p0": middle}


def spot(xy: Any, height: Any, x0: Any, y0: Any, width: Any, base: Any, *, xp: Any = np) -> Any:
    return height * xp.exp(-((xy[0] - x0) ** 2 + (xy[1] - y0) ** 2) / (2 * width**2)) + base


def wave(t: Any, height: Any, rate: Any, frequency: Any, phase: Any, *, xp: Any = np) -> Any:
    return height * xp.exp(-rate * t) * xp.cos(frequency * t + phase)


def two_peaks(x: Any, *b: Any, xp: Any = np) -> Any:
    first = b[0] * xp.exp(-0.5 * ((x - b[1]) / b[2]) ** 2)
    return first + b[3] * xp.exp(-0.5 * ((x - b[4]) / b[5]) ** 2)


SPOT = Simulation(
    spot,
    np.indices((7, 7), float).reshape(2, -1),
    [(0, 500), (0, 6), (0, 6), (0.3, 3), (0, 50)],
    [(50, 300), (2, 4), (2, 4), (0.8, 1.6), (5, 30)],
    5,
)
DECAY = Simulation(fits.decay, fits.TIMES, fits.BOUNDS, [(1, 8), (0.3, 3), (-1, 1)], 0.05)
WAVE = Simulation(
    wave,
    fits.TIMES,
    [(0, 10), (0, 1), (0, 16), (-np.pi, np.pi)],
    [(1, 5), (0.05, 0.5), (1, 15), (-3, 3)],
    0.05,
)


def long_spectrum(points: int) -> Simulation:
    """Two Gaussian peaks."""
    truths = [(2.5, 3.5), (2.5, 3.5), (0.3, 0.5), (1.5, 2.5), (6.5, 7.5), (0.7, 0.9)]
    box: list[tuple[float, float]] = [(0, 10), (0, 10), (0.05, 5)]
    return Simulation(two_peaks, np.linspace(0, 10, points), box * 2, truths, 0.1)
