"""Every random choice in a generation, for all members at once, in NumPy or torch.

This fixes which draw serves which purpose. The compiled backends follow it bit for bit.

| Draw | Use |
| --- | --- |
| 0 | low half: the first gene to cross; high half: the length of an exponential run |
| 1 to 3 | the donors, 32 bits each |
| 4 onwards | binomial crossover, 16 bits for each gene |

In generation 0, draw j places gene j in the box.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.core import rng
from optidyno.core.rng import Words
from optidyno.de.job import Job

FIRST_DONOR_DRAW, FIRST_CROSSOVER_DRAW = 1, 4

Arange = Callable[[int], Words]


def member_keys(job: Job, generations: Words, arange: Arange) -> Words:
    """Shaped (generations, members, 1)."""
    return rng.draw(rng.draw(job.key, generations)[:, None], arange(job.population))[..., None]


def donors(job: Job, keys: Words, arange: Arange) -> list[Words]:
    """The member itself and then its donors: all distinct, with no draw ever rejected."""
    words = rng.draw(keys, FIRST_DONOR_DRAW + arange((job.strategy.donors + 1) // 2))
    ranks = [arange(job.population) + 0 * words[..., 0]]
    picks = ranks.copy()
    for n in range(job.strategy.donors):
        # A rank among those not yet picked, turned into a member by stepping over earlier picks.
        pick = rank = below(words[..., n // 2] >> (32 * (n % 2)), job.population - 1 - n)
        for earlier in reversed(ranks):
            pick = pick + (pick >= earlier)
        ranks.append(rank)
        picks.append(pick)
    return picks


def crossing(job: Job, keys: Words, arange: Arange, chances: Words, int16: Any) -> Any:
    """Which genes come from the mutant. At least one always does."""
    word = rng.draw(keys, arange(1))
    genes, first = arange(job.dim), below(word, job.dim)
    if job.strategy.exponential:
        return rng.top_bits(word, 32) < chances[(genes - first) % job.dim]
    words = rng.draw(keys, FIRST_CROSSOVER_DRAW + arange((job.dim + 3) // 4))
    offset_draws = words.view(int16)[..., : job.dim] ^ -0x8000  # ordered as the unsigned draws are
    below_rate = offset_draws <= job.crossover - 0x8001 if job.crossover else False
    return (genes == first) | below_rate


def run_chances(job: Job) -> NDArray[np.int64]:
    """Out of 2**32, the chance that an exponential run reaches k genes past its first."""
    chances = np.zeros(job.dim, np.int64)
    chance = 2**32
    for k in range(job.dim if job.strategy.exponential else 0):
        chances[k], chance = chance, chance * job.crossover >> 16
    return chances


def below(bits: Words, limit: Words) -> Words:
    return ((bits & 0xFFFFFFFF) * limit) >> 32
