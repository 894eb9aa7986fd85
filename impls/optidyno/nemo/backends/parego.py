"""ParEGO (Knowles, 2006), a baseline that searches for the whole Pareto front.

Each step draws weights, folds the objectives into one cost, and maximises its expected improvement.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from optidyno.nemo.backends.proposing import Proposer
from optidyno.nemo.backends.search import Search
from optidyno.nemo.backends.surrogates import Aim
from optidyno.nemo.backends.surrogates.smooth import Smooth
from optidyno.nemo.types import Floats, Point

_RHO = 0.05


def tchebycheff(costs: Floats, weights: Floats) -> Floats:
    """Augmented, of costs scaled to their observed ranges."""
    gaps = costs / 4 - np.nanmin(costs / 4, axis=0)
    weighted = weights * gaps / np.maximum(np.nanmax(gaps, axis=0), np.finfo(float).tiny)
    return np.asarray(weighted.max(axis=1) + _RHO * weighted.sum(axis=1))


def _weights(objectives: int, random: np.random.Generator) -> Floats:
    """Uniform over a lattice: 11 vectors for two objectives, and 15 for three."""
    steps = 10 if objectives == 2 else 4
    slots = steps + objectives - 1
    bars = np.sort(random.choice(slots, objectives - 1, replace=False))
    return np.asarray((np.diff(bars, prepend=-1, append=slots) - 1) / steps)


def start(name: str, search: Search) -> Iterator[Point]:
    """A Latin hypercube, and then a proposal for each draw of weights."""
    yield from search.latin_hypercube(min(11 * len(search.space.free) - 1, search.budget))
    proposer = Proposer(search, Smooth(search, is_fixed=False))
    yield from iter(partial(_proposal, search, proposer), None)


def _proposal(search: Search, proposer: Proposer) -> Point | None:
    if not (history := search.history).successes:
        return next(search.shuffled, None)
    folded = tchebycheff(history.costs, _weights(len(history.ranking), search.random))
    leader = int(np.nanargmin(folded))
    return proposer.propose(folded[:, None], leader, Aim(0, folded[leader]))
