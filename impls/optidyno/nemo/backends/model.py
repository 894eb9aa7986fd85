"""The default search, with a Gaussian process for each objective.

A step works on one objective. It maximises that one's expected improvement, times the chance of
being within every earlier threshold. The steps move down the ranking as the budget goes, but keep
coming back, and the thresholds follow the best values known.
"""

from collections.abc import Iterator
from functools import partial
from itertools import islice

import numpy as np

from optidyno.nemo.backends.proposing import Proposer
from optidyno.nemo.backends.search import Search
from optidyno.nemo.backends.surrogates import Aim
from optidyno.nemo.backends.surrogates.encoding import MOST_VALUES, Encoding
from optidyno.nemo.backends.surrogates.ranked import Ranked
from optidyno.nemo.backends.surrogates.smooth import Smooth
from optidyno.nemo.spaces.parameters import Parameter, is_number
from optidyno.nemo.types import Point

_FIRST_ALONE = 0.3
"""The share of the budget that goes to the first objective, before any other."""
_LAST_WEIGHT = 2
_MOST_IN_DESIGN, _MOST_IN_LISTED_DESIGN, _DESIGN_SHARE = 10, 5, 0.25
_TRUSTING_STEPS, _DESIGN_AFTER_TRUST = 10, 3
_MOST_COARSE = 16
_MOST_IN_A_ROW = 3
_SHORTLIST, _ROUND_ODDS, _FAR = 40, 2.0, 0.35


def start(name: str, search: Search) -> Iterator[Point]:
    """The priors' proposals, a design, and then the model's proposals."""
    space, most = search.space, round(_DESIGN_SHARE * search.budget)
    if not len(space.free):
        yield from search.shuffled
        return
    is_listed = _has_cliffs(search)
    if is_listed or search.priors:
        ranked = Ranked(search, is_trusting=bool(search.priors))
        proposer = Proposer(search, ranked)
    if search.priors:
        steps = max(_TRUSTING_STEPS - search.count, 0)
        yield from islice(iter(partial(_proposal, search, proposer), None), steps)
        ranked.stop_trusting()
    if is_listed:
        count = _DESIGN_AFTER_TRUST if search.priors else min(_MOST_IN_LISTED_DESIGN, most)
        design = _spread_out(search, proposer)
    else:
        count = min(max(_MOST_IN_DESIGN, len(space.free) + 1), most)
        count = _DESIGN_AFTER_TRUST if search.priors else count
        design = search.latin_hypercube(max(count, 2))
    yield from islice(design, max(count, 2))
    while search.history.successes < 2:
        if not (point := next(design, None) or next(search.shuffled, None)):
            return
        yield point
    if not is_listed:
        proposer = Proposer(search, Smooth(search))
    elif not search.is_whole:
        yield from _from_both(search, proposer, (ranked, Smooth(search)))
        return
    yield from iter(partial(_proposal, search, proposer), None)


def _from_both(
    search: Search, proposer: Proposer, models: tuple[Ranked, Smooth]
) -> Iterator[Point]:
    """They take turns, but the one that found the best point so far gets most of the steps.

    In a large space, the model for lists is slow to follow a smooth trend.
    """
    found_by: dict[Point, int] = {}
    turn = in_a_row = 0
    while point := _proposal(search, proposer):
        found_by[point], in_a_row = turn, in_a_row + 1
        yield point
        best = search.history.places[search.history.verdict().leaders[0]]
        if found_by.get(tuple(best.tolist())) != turn or in_a_row == _MOST_IN_A_ROW:
            turn, in_a_row = 1 - turn, 0
            proposer.change_to(models[turn])


def _has_cliffs(search: Search) -> bool:
    """Whether the space is like a kernel's, of short lists, and not a grid on a smooth function."""
    space = search.space
    ordered = [space.parameters[axis] for axis in space.free if not space.categorical[axis]]
    if any(each.size > MOST_VALUES for each in ordered):
        return False
    if len(search.history.ranking) > 1 and len(space.free) <= 2:
        return False  # so few points are measured that ranks would lose where the thresholds lie
    return 2 * sum(map(_is_fine, ordered)) <= len(ordered)


def _is_fine(kind: Parameter) -> bool:
    """Whether it has many values, which are at most 1 apart."""
    ends = kind.value(0), kind.value(kind.size - 1)
    return (
        kind.size > _MOST_COARSE
        and all(map(is_number, ends))
        and abs(ends[1] - ends[0]) < kind.size
    )


def _spread_out(search: Search, proposer: Proposer) -> Iterator[Point]:
    """Each is the farthest from those before, of a few drawn with a leaning to powers of two."""
    space, candidates = search.space, proposer.candidates
    odds = _ROUND_ODDS * Encoding(space).roundness(candidates)
    while True:
        order = np.argsort(-odds - search.random.gumbel(size=len(odds)))
        drawn = (tuple(candidates[row].tolist()) for row in order)
        if not (shortlist := list(islice(filter(search.is_new, drawn), _SHORTLIST))):
            return
        tried = np.vstack([search.history.places, *search.pending])[-_SHORTLIST:]
        gaps = np.abs(space.shares(np.array(shortlist))[:, None] - space.shares(tried))
        gaps = np.where(space.categorical, gaps > 0, gaps).clip(max=_FAR)
        yield shortlist[gaps.sum(axis=2).min(axis=1, initial=np.inf).argmax()]


def _level(search: Search) -> int:
    objectives = len(search.history.ranking)
    opened = 1 + int(search.progress / _FIRST_ALONE * max(objectives - 1, 1))
    turns: list[int] = [*range(min(opened, objectives))]
    turns += turns[-1:] * (_LAST_WEIGHT - 1)
    return turns[search.count % len(turns)]


def _proposal(search: Search, proposer: Proposer) -> Point | None:
    costs = search.history.costs.copy()
    if not search.history.successes:
        return proposer.propose(costs, None, Aim(0, np.nan))
    level, verdict = _level(search), search.history.verdict()
    # Rows past a threshold can be far ahead of the answer on the last objective. A warp that
    # followed those would flatten the values around the answer.
    marks, leader = [*verdict.thresholds, costs[verdict.leaders[-1], -1]], verdict.leaders[level]
    return proposer.propose(costs, leader, Aim(level, costs[leader, level], marks))
