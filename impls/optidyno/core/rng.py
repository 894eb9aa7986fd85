"""A counter-based generator: any draw can be computed without the draws before it.

`draw(key, n)` is output n of SplitMix64 started at `key` (Steele, Lea and Flood, 2014). An output
serves as the key of a sub-stream, which gives a tree:

    seed -> generation -> member -> that member's draws

So a result does not depend on the thread count or the backend, and a run can resume anywhere.
`devices/cuda/rng.cuh` is the same generator for the GPU.
"""

import secrets
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.core.errors import InvalidInput

GAMMA = 0x9E3779B97F4A7C15
FIRST_MULTIPLIER = 0xBF58476D1CE4E5B9
SECOND_MULTIPLIER = 0x94D049BB133111EB
_SEED_BITS = 53  # so that a seed survives a trip through a float, as in JSON

Words = Any
"""A NumPy or torch array of int64. It is signed because torch has no unsigned arithmetic."""


def choose_seed(seed: object) -> int:
    """The user's seed, checked, or one drawn from their generator, or a fresh one."""
    if seed is None:
        return secrets.randbits(_SEED_BITS)
    if isinstance(seed, Integral) and 0 <= int(seed) < 2**64:
        return int(seed)
    if isinstance(seed, np.random.Generator | np.random.BitGenerator | np.random.SeedSequence):
        return int(np.random.default_rng(seed).integers(2**_SEED_BITS))
    raise InvalidInput(
        f"seed must be an integer from 0 to 2**64 - 1, or a NumPy Generator, not {seed!r:.80}"
    )


def signed(word: int) -> int:
    return word - 2**64 if word >= 2**63 else word


def top_bits(words: Words, count: int) -> Words:
    return (words >> (64 - count)) & ((1 << count) - 1)


def draw(key: Words | int, counter: Words) -> Words:
    """64 random bits for each pair of key and counter, broadcast together."""
    z = (counter + 1) * signed(GAMMA) + key
    z = (z ^ top_bits(z, 34)) * signed(FIRST_MULTIPLIER)
    z = (z ^ top_bits(z, 37)) * signed(SECOND_MULTIPLIER)
    return z ^ top_bits(z, 33)


def root_keys(seeds: Words | int) -> Words:
    """Hashed, so that no two seeds give shifted copies of one stream."""
    return draw(seeds, np.zeros(1, np.int64))


def root_key(seed: int) -> int:
    return int(root_keys(signed(seed))[0])


def uniform(words: NDArray[np.int64]) -> NDArray[np.float64]:
    """Numbers in [0, 1)."""
    return np.asarray(top_bits(words, 53) * 2.0**-53)


def between(shares: Any, lower: Any, upper: Any) -> Any:
    """Uniform shares, spread over a box. In this form because `upper - lower` can overflow."""
    return lower * (1 - shares) + upper * shares
