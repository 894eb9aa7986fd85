"""The default search, with a Gaussian process for each objective.

A step works on one objective. It maximises that one's expected improvement, times the chance of
being within every earlier threshold. The steps move down the ranking as the budget goes, but keep
coming back, and the thresholds follow the best values known.
"""

from collections.abc import Iterator
from functools import partial
from itertools import chain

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
    wanted = max(_MOST_IN_DESIGN, len(search.space.free) + 1)
    design = search.latin_hypercube(max(min(wanted, round(_DESIGN_SHARE * search.budget)), 2))
    return chain(design, iter(partial(_proposal, search, Proposer(search, warp=True)), None))


def _level(search: Search) -> int:
    objectives = len(search.history.ranking)
    opened = 1 + int(search.progress / _FIRST_ALONE * max(objectives - 1, 1))
    turns: list[int] = [*range(min(opened, objectives))]
    turns += turns[-1:] * (_LAST_WEIGHT - 1)
    return turns[search.count % len(turns)]


def _proposal(search: Search, proposer: Proposer) -> Point | None:
    if search.history.successes < 2:
        return next(search.shuffled, None)
    level, verdict, costs = _level(search), search.history.verdict(), search.history.costs.copy()
    # Rows past a threshold can be far ahead of the answer on the last objective. A warp that
    # followed those would flatten the values around the answer.
    marks = [*verdict.thresholds, costs[verdict.leaders[-1], -1]]
    return proposer.propose(costs, level, verdict.leaders[level], marks)
