"""`Optimizer`: the search of `minimize`, for a caller that makes the evaluations itself."""

from typing import Any, Unpack, cast

from numpy.typing import ArrayLike

from optidyno.bayes.arrays import Floats
from optidyno.bayes.search import MOST_EVALS, BoxSearch
from optidyno.bayes.trials import Proposal
from optidyno.core import checks
from optidyno.core.controls import Controls, SearchControls, takes
from optidyno.core.errors import InvalidInput
from optidyno.core.result import Result, Stop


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

    def ask(self, n: int | None = None) -> Floats:
        """At most `n` points to evaluate, as rows; by default one.

        There are none once the budget is all handed out, or the search is over.
        """
        search, trials = self._search, self._search.trials
        wanted = 1 if n is None else checks.asked(n)
        outstanding = len(self._offered.intersection(trials.open))
        room = 0 if self.done else search.loop.left - outstanding
        count = int(max(min(wanted, room, MOST_EVALS), 0))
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

        A point settles the nearest pending one within 1% of each variable's range, so it may have
        been rounded. Any other point in the box is taken as data. A refused call changes nothing.
        """
        search = self._search
        told = search.trials.identify(points)
        costs = checks.told_values(values, len(told)).tolist()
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
        return self._search.next_step() is not Stop.RUNNING

    def result(self) -> Result:
        """The best so far. Its `stop` is `Stop.RUNNING` until the search is done."""
        if not self._search.loop.tally.evaluations:
            raise InvalidInput("there is no result yet; tell the value of a point first")
        return self._search.result(cast(Stop, self._search.next_step()))
