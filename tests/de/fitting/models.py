"""Models and data that the tests of `de.fit` share."""

import numpy as np

TIMES = np.linspace(0, 4, 32)
DECAY, DECAY_BOUNDS = (3.0, 1.2, 0.5), [(0, 10), (0, 5), (-2, 2)]
WAVE_BOUNDS = [(0, 10), (0, 5), (0, 24), (0, 2 * np.pi)]


def decay(x, height, rate, base):
    return height * np.exp(-rate * x) + base


def wave(x, height, rate, frequency, phase):
    return height * np.exp(-rate * x) * np.sin(frequency * x + phase)


def noisy(curve, *fits, noise=0.05, seed=0):
    return curve + np.random.default_rng(seed).normal(0, noise, (*fits, *np.shape(curve)))


def decays(*fits):
    return noisy(decay(TIMES, *DECAY), *fits)


def waves(count):
    """The curves, and each one's sum of squares at its true parameters."""
    truth = np.random.default_rng(1).uniform((1, 0.1, 1, 0), (5, 1, 20, 6.28), (count, 4))
    y = noisy(clean := wave(TIMES, *truth.T[..., None]), noise=0.1)
    return y, ((y - clean) ** 2).sum(1)
