"""The adaptive methods: L-SHADE (Tanabe and Fukunaga, 2014) and jSO (Brest et al., 2017).

An epoch is one run of these. It starts with a large population and drops the worst members as its
allowance of evaluations goes. Each trial draws its own scale F and crossover rate CR around values
that succeeded lately. `auto` strings epochs together with local searches; see search/adaptive.py.

F and CR are integers out of `ONE`, and their noise comes from tables. So backends round alike, and
the sums that adapt them are the same in any order.

| Draw | Low half | High half |
| --- | --- | --- |
| 0 | the gene that always crosses | the memory |
| 1 | the guide, among the best | the first donor |
| 2 | the second donor | |
| 3 | ten bits for CR, and ten for each of five tries at F | |
| 4 onwards | crossover, 16 bits for each gene | |
"""

import math
from dataclasses import dataclass
from functools import cache
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

ONE = 65_536
FEWEST_MEMBERS, MOST_MEMBERS = 4, 2**20
MOST_MEMORIES = 6
QUANTILES, TRIES = 1024, 5
WEIGHT_STEPS = 1024
"""With `MOST_MEMBERS`, this keeps the weighted sums of squares within 63 bits."""
LARGEST_GAIN = 1e300
FEWEST_TO_RECENTRE, MOST_IN_CENTRE = 13, 256
GATHERING_PERIOD = 16  # generations between checks that the members have become one point

RUNNING, CONVERGED, SPENT, ON_TARGET = range(4)
"""How an epoch has ended."""


@dataclass(frozen=True)
class Method:
    name: str
    memories: int
    first_scale: float
    first_rate: float
    is_jso: bool = False
    recentres: bool = False
    """The worst member's trial is made around the better half's centre, which averages ripples."""
    restarts: bool = False
    smallest_population = FEWEST_MEMBERS


AUTO = Method("auto", 6, 0.5, 0.5, recentres=True, restarts=True)
METHODS = {
    each.name: each
    for each in (AUTO, Method("lshade", 6, 0.5, 0.5), Method("jso", 5, 0.3, 0.8, is_jso=True))
}


def size_after(spent: int, first_size: int, allowance: int) -> int:
    """The population shrinks in step with the evaluations."""
    return first_size - ((first_size - FEWEST_MEMBERS) * spent + allowance // 2) // allowance


@cache
def noise() -> NDArray[np.int32]:
    """Quantiles of the normal and then the Cauchy distribution, each of scale 0.1."""
    shares = [(n + 0.5) / QUANTILES for n in range(QUANTILES)]
    cauchy = [math.tan(math.pi * (share - 0.5)) for share in shares]
    quantiles = np.array([*map(NormalDist().inv_cdf, shares), *cauchy])
    return np.asarray(np.rint(0.1 * ONE * quantiles).astype(np.int32))
