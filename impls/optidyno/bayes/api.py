"""`minimize`, for a function on a box. It needs no Optuna."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Unpack

from numpy.typing import ArrayLike

from optidyno.bayes.search import MOST_EVALS, BoxSearch, Progress
from optidyno.core import checks
from optidyno.core.checkpoint import Record
from optidyno.core.controls import Controls, RunControls, takes
from optidyno.core.errors import InvalidInput, ObjectiveError
from optidyno.core.loop import Done, Step
from optidyno.core.result import Result, Stop

__all__ = ["Progress", "minimize"]  # pickles of `Progress` name this module

_DEFAULT_EVALS = 100


@takes(RunControls)
def minimize(
    func: Callable[..., Any],
    bounds: Any,
    *,
    args: tuple[Any, ...] = (),
    x0: ArrayLike | None = None,
    **controls: Unpack[RunControls],
) -> Result:
    """Find the least value of a costly `func(x, *args)` in a box, in few evaluations.

    Ctrl-C abandons the evaluation in progress, and returns the best point so far.

    Args:
        func: A function of one point. NaN marks a failure, and the search learns to avoid those.
        bounds: A (lower, upper) pair for each variable, or SciPy's `Bounds`.
        args: Further arguments of `func`.
        x0: One point or several, which are evaluated first.
        max_evals: Never exceeded, and at most 100,000. Evaluations before a checkpoint count too.
            With no `max_seconds` or `target` either, it is 100 more than the points in `x0`.
        callback: Takes a `Progress` after each evaluation. Returning True or raising
            StopIteration stops the run.
    """
    if not callable(func):
        raise InvalidInput(f"func must be callable, not {func!r:.80}")
    if (max_evals := controls.get("max_evals")) is not None:
        checks.count("max_evals", max_evals, MOST_EVALS)
    run = _Run(func, checks.args(args), bounds, x0, Controls.of(controls))
    with run.loop.showing():
        stop = run.loop.run(run)
    if not run.loop.tally.evaluations:
        raise KeyboardInterrupt  # nothing else ends a run before it has a point to return
    return run.result(stop)


class _Run(BoxSearch):
    """The search, with an objective that the run loop has it evaluate."""

    survives_errors = True

    def __init__(
        self,
        func: Callable[..., Any],
        args: tuple[Any, ...],
        bounds: Any,
        x0: Any,
        controls: Controls,
    ) -> None:
        super().__init__(bounds, x0, controls)
        self._func, self._args, loop = func, args, self.loop
        if loop.limits.is_open and controls.target is None:
            budget = _DEFAULT_EVALS + len(self.x0)
            loop.limits = replace(loop.limits, evaluations=budget, is_open=False)
            loop.notes.append(f"With no max_evals, max_seconds or target, the budget is {budget}.")
        loop.limits = replace(loop.limits, evaluations=min(loop.limits.evaluations, MOST_EVALS))
        loop.require_same_args(args)

    def next_step(self) -> Step | Stop:
        loop = self.loop
        loop.halt_if_satisfied()
        if loop.left < 1:
            return Stop.MAX_EVALS
        if loop.tally.evaluations:
            loop.clock.halt_if_due()
            loop.save(self)  # an evaluation costs far more than saving it
        # The suggestion comes before the step, so that no evaluation begins past `max_seconds`.
        if not self.trials.open:
            with loop.clock.interruptible():
                self.propose()
        return Step(self._evaluate)

    def _evaluate(self, _: int) -> Done:
        proposal = self.trials.open[0]
        with self.loop.clock.interruptible():
            cost = _cost(self._func(proposal.solution.copy(), *self._args))
        return self.record(proposal.solution, cost, proposal)

    def state(self) -> Record | None:
        """None before a result, so that `args` which made the first call raise can be corrected."""
        return super().state() if self.loop.tally.evaluations else None


def _cost(returned: Any) -> float:
    try:
        value = returned.item() if hasattr(returned, "item") else returned
        if not isinstance(value, str | bytes):
            return float(value)
    except (TypeError, ValueError, RuntimeError):
        pass
    raise ObjectiveError(f"the objective must return one real number, not {returned!r:.80}")
