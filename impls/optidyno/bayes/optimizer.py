"""`Optimizer`: the search of `minimize`, for a caller that makes the evaluations itself."""

import warnings
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from optidyno.bayes.arrays import Floats
from optidyno.bayes.minimizing import rounding
from optidyno.bayes.minimizing.search import MOST_EVALS, BoxSearch
from optidyno.bayes.minimizing.trials import Proposal
from optidyno.bayes.result import Result
from optidyno.core import checks
from optidyno.core.errors import InvalidInput
from optidyno.core.result import Stop
from optidyno.core.run.controls import Controls, SearchControls, takes

_STUCK = (
    "the rest of the budget is with pending points, and some told points were too far from any to "
    "settle it; tell None for each of `pending` that will not be measured"
)
_ROUNDED_OUT = (
    "a point was rounded to one that breaks the constraints, so it cannot be the answer; "
    "round towards the inside, or keep six digits"
)


class Optimizer:
    """Ask for points and tell their values, for a lab, a queue or a simulator.

    Calling `ask()` and `tell` in turn gives exactly the search of `minimize` with the same seed.
    """

    @takes(SearchControls)
    def __init__(
        self,
        bounds: Any,
        *,
        x0: ArrayLike | None = None,
        constraints: Any = None,
        integrality: ArrayLike | None = None,
        **controls: Unpack[SearchControls],
    ) -> None:
        """Start a search, or carry on the one in `checkpoint`.

        Args:
            bounds: A (lower, upper) pair for each variable, or SciPy's `Bounds`. Equal ends fix a
                variable, and (lower, upper, "log") searches it on a log scale.
            x0: One point or several, which are asked first.
            constraints: SciPy's `LinearConstraint`, `NonlinearConstraint` or dict, or a list of
                them. But for `x0`, only points that meet them are asked.
            integrality: True for each variable that takes only whole numbers.
            max_evals: The results and pending points together. With none, it ends only when no
                new point is left.
        """
        self._search = BoxSearch(bounds, x0, constraints, integrality, Controls.of(controls))
        self._offered: set[Proposal] = set()  # by this object, so a restart offers them again
        self._has_strays = False  # a told point was near no pending one

    def ask(self, n: int | None = None) -> Floats:
        """At most `n` points to evaluate, as rows; by default one.

        There are none once the budget or the space is all handed out, or the search is over.
        """
        search, trials = self._search, self._search.trials
        wanted = 1 if n is None else checks.asked(n)
        outstanding = len(self._offered.intersection(trials.open))
        room = 0 if self.done else search.loop.left - outstanding
        count = int(max(min(wanted, room, MOST_EVALS), 0))
        if self._has_strays and wanted and not (count or self.done):
            warnings.warn(_STUCK, RuntimeWarning, stacklevel=2)
        in_batch = wanted > 1 or outstanding > 0
        while len(trials.open) < outstanding + count and search.propose(in_batch):
            pass
        batch = [each for each in trials.open if each not in self._offered][:count]
        for each in batch:
            each.is_asked = True
        if batch:
            search.loop.save(search)
        self._offered.update(batch)
        return trials.solutions_of(batch)

    def tell(self, points: ArrayLike, values: Any, stderr: Any = None) -> None:
        """Give the values of one point or several, in any order. None or NaN is a failure.

        A point settles the nearest pending one that it may have been rounded from. Any other
        point in the box is taken as data. A refused call changes nothing.

        `stderr` has each value's standard error, or None for one that is not known.
        """
        search = self._search
        told = rounding.identify(points, search.trials, search.region)
        costs = checks.told_values(values, len(told)).tolist()
        errors = checks.told_values(
            [None] * len(told) if stderr is None else stderr, len(told), "stderr"
        )
        if (errors < 0).any():
            raise InvalidInput(f"stderr must be 0 or more, not {np.nanmin(errors)}")
        is_feasible = search.region.is_feasible
        if any(n and is_feasible(n.solution) and not is_feasible(each) for each, n in told):
            warnings.warn(_ROUNDED_OUT, RuntimeWarning, stacklevel=2)
        self._has_strays |= len(self.pending) > 0 and any(each is None for _, each in told)
        clock = search.loop.clock
        with clock.catching_ctrl_c():  # it waits until the results are all in, and saved
            for (solution, proposal), cost, error in zip(told, costs, errors, strict=True):
                search.loop.count(search.record(solution, cost, proposal, error), 1)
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
        """Whether the target is reached, `max_evals` results are in, or no new point is left."""
        return self._stop() is not Stop.RUNNING

    def result(self) -> Result:
        """The best so far. Its `stop` is `Stop.RUNNING` until the search is done."""
        if not (self._search.loop.tally.evaluations or self.done):
            raise InvalidInput("there is no result yet; tell the value of a point first")
        return self._search.result(self._stop())

    def _stop(self) -> Stop:
        if self._search.loop.is_on_target:
            return Stop.TARGET
        return self._search.end() or Stop.RUNNING
