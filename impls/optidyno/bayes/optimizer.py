"""`Optimizer`: the search of `minimize`, for a caller that makes the evaluations itself."""

import warnings
from decimal import Decimal
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from optidyno.bayes.arrays import Floats
from optidyno.bayes.search import MOST_EVALS, BoxSearch
from optidyno.bayes.trials import Proposal
from optidyno.core import checks
from optidyno.core.errors import InvalidInput
from optidyno.core.result import Result, Stop
from optidyno.core.run.controls import Controls, SearchControls, takes

_LEAST_REACH, _MOST_REACH = 0.01, 0.05
"""The shares of a variable's range by which a told point may miss the one that was asked."""
_STUCK = (
    "the rest of the budget is with pending points, and some told points were too far from any to "
    "settle it; tell None for each of `pending` that will not be measured"
)


class Optimizer:
    """Ask for points and tell their values, for a lab, a queue or a simulator.

    Calling `ask()` and `tell` in turn gives exactly the search of `minimize` with the same seed.
    """

    @takes(SearchControls)
    def __init__(
        self, bounds: Any, *, x0: ArrayLike | None = None, **controls: Unpack[SearchControls]
    ) -> None:
        """Start a search, or carry on the one in `checkpoint`.

        Args:
            bounds: A (lower, upper) pair for each variable, or SciPy's `Bounds`.
            x0: One point or several, which are asked first.
            max_evals: The results and pending points together. With none, it never ends.
        """
        self._search = BoxSearch(bounds, x0, Controls.of(controls))
        self._offered: set[Proposal] = set()  # by this object, so a restart offers them again
        self._has_strays = False  # a told point was near no pending one

    def ask(self, n: int | None = None) -> Floats:
        """At most `n` points to evaluate, as rows; by default one.

        There are none once the budget is all handed out, or the search is over.
        """
        search, trials = self._search, self._search.trials
        wanted = 1 if n is None else checks.asked(n)
        outstanding = len(self._offered.intersection(trials.open))
        room = 0 if self.done else search.loop.left - outstanding
        count = int(max(min(wanted, room, MOST_EVALS), 0))
        if self._has_strays and wanted and not (count or self.done):
            warnings.warn(_STUCK, RuntimeWarning, stacklevel=2)
        while len(trials.open) < outstanding + count:
            search.propose(in_batch=wanted > 1 or outstanding > 0)
        batch = [each for each in trials.open if each not in self._offered][:count]
        for each in batch:
            each.is_asked = True
        if batch:
            search.loop.save(search)
        self._offered.update(batch)
        return trials.solutions_of(batch)

    def tell(self, points: ArrayLike, values: Any) -> None:
        """Give the values of one point or several, in any order. None or NaN is a failure.

        A point settles the nearest pending one that it may have been rounded from. Any other
        point in the box is taken as data. A refused call changes nothing.
        """
        search = self._search
        told = self._identify(points)
        costs = checks.told_values(values, len(told)).tolist()
        self._has_strays |= len(self.pending) > 0 and any(each is None for _, each in told)
        clock = search.loop.clock
        with clock.catching_ctrl_c():  # it waits until the results are all in, and saved
            for (solution, proposal), cost in zip(told, costs, strict=True):
                search.loop.count(search.record(solution, cost, proposal), 1)
            search.loop.save(search)
        if clock.is_interrupted:
            clock.is_interrupted = False
            raise KeyboardInterrupt

    @property
    def pending(self) -> Floats:
        """The points that were asked and have not been told, as rows."""
        trials = self._search.trials
        return trials.solutions_of([each for each in trials.open if each.is_asked])

    @property
    def done(self) -> bool:
        """Whether the target is reached, or `max_evals` results have been told."""
        return self._stop() is not Stop.RUNNING

    def result(self) -> Result:
        """The best so far. Its `stop` is `Stop.RUNNING` until the search is done."""
        if not self._search.loop.tally.evaluations:
            raise InvalidInput("there is no result yet; tell the value of a point first")
        return self._search.result(self._stop())

    def _stop(self) -> Stop:
        if self._search.loop.is_on_target:
            return Stop.TARGET
        return Stop.MAX_EVALS if self._search.loop.left < 1 else Stop.RUNNING

    def _identify(self, given: Any) -> list[tuple[Floats, Proposal | None]]:
        """Checks the told solutions, and finds the open proposal behind each."""
        trials, lower, upper = self._search.trials, self._search.box.lower, self._search.box.upper
        told = checks.points("points", given, lower - np.inf, upper + np.inf)
        exact = {row.tobytes() for row in told}
        waiting = [n for n in trials.open if n.is_asked or n.solution.tobytes() in exact]
        asked, pairs = trials.solutions_of(waiting), []
        half_ranges = np.where(lower < upper, upper / 2 - lower / 2, abs(lower) / 2).clip(1e-300)
        for row, solution in enumerate(told):
            with np.errstate(over="ignore"):
                gaps = abs(asked / 2 - solution / 2) / half_ranges
                reach = (_last_places(solution) / 4 / half_ranges).clip(_LEAST_REACH, _MOST_REACH)
            if not _is_round(solution) and (trials.solutions == solution).all(axis=1).any():
                reach = 0 * reach  # a second measurement must not settle a pending neighbour
            near = np.flatnonzero((gaps <= reach).all(axis=1)).tolist()
            pairs += [(gaps[place].sum(), row, place) for place in near]
        settled: dict[int, Proposal] = {}
        for _, row, place in sorted(pairs):  # the nearest first, so no exact pair is broken up
            if row not in settled and waiting[place] not in settled.values():
                settled[row] = waiting[place]
                told[row] = told[row].clip(lower, upper)  # it may have been rounded past a bound
        told = checks.points("points", told, lower, upper)
        return [(solution, settled.get(row)) for row, solution in enumerate(told)]


def _last_places(solution: Floats) -> Floats:
    """What each coordinate may have been rounded to: 0.01 for 2.75, and 10 for 120."""
    numbers = (Decimal(repr(each)).normalize() for each in solution.tolist())
    return np.array([10.0 ** int(each.as_tuple().exponent) for each in numbers])


def _is_round(solution: Floats) -> bool:
    """It has few enough digits that another point may have been rounded to it."""
    return all(float(f"{each:.12g}") == each for each in solution)
