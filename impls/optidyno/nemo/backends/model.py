"""The default search, with a Gaussian process for each objective.

A step works on one objective. It maximises that one's expected improvement, times the chance of
being within every earlier threshold. The steps move down the ranking as the budget goes, but keep
coming back, and the thresholds follow the best values known.
"""

from collections.abc import Iterator

import numpy as np

from optidyno.nemo.backends.proposing import Proposer
from optidyno.nemo.backends.search import Search
from optidyno.nemo.types import Point

_FIRST_ALONE = 0.3
"""The share of the budget that goes to the first objective, before any other."""
_LAST_WEIGHT = 2
_MOST_IN_DESIGN = 10
_DESIGN_SHARE = 0.25


def start(name: str, search: Search) -> Iterator[Point]:
    """A Latin hypercube, and then the model's proposals."""
    return _steps(search, Proposer(search, warp=True))


def _level(search: Search) -> int:
    objectives = len(search.history.ranking)
    opened = 1 + int(search.progress / _FIRST_ALONE * max(objectives - 1, 1))
    turns: list[int] = [*range(min(opened, objectives))]
    turns += turns[-1:] * (_LAST_WEIGHT - 1)
    return turns[search.count % len(turns)]


def _steps(search: Search, proposer: Proposer) -> Iterator[Point]:
    history = search.history
    wanted = max(_MOST_IN_DESIGN, len(search.space.free) + 1)
    yield from search.latin_hypercube(max(min(wanted, round(_DESIGN_SHARE * search.budget)), 2))
    while True:
        if history.successes > 1:
            level, verdict = _level(search), history.verdict()
            costs = np.array(history.costs)
            # Rows past a threshold can be far ahead of the answer on the last objective. A warp
            # that followed those would flatten the values around the answer.
            marks = [*verdict.thresholds, costs[verdict.leaders[-1], -1]]
            point = proposer.propose(costs, level, verdict.leaders[level], marks)
        else:
            point = next(search.shuffled, None)
        if point is None:
            return
        yield point
