"""`minimize`, for a function on a box. It needs no Optuna."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Unpack

from numpy.typing import ArrayLike

from optidyno.bayes.arrays import Floats
from optidyno.bayes.minimizing.search import MOST_EVALS, BoxSearch, Progress
from optidyno.bayes.minimizing.workers import WorkerSearch
from optidyno.bayes.result import Result
from optidyno.core import checks
from optidyno.core.errors import InvalidInput, ObjectiveError
from optidyno.core.result import Stop
from optidyno.core.run.controls import Controls, RunControls, takes
from optidyno.core.workers import checked_workers

__all__ = ["Progress", "minimize"]  # pickles of `Progress` name this module

_DEFAULT_EVALS = 100


@takes(RunControls)
def minimize(
    func: Callable[..., Any],
    bounds: Any,
    *,
    args: tuple[Any, ...] = (),
    x0: ArrayLike | None = None,
    constraints: Any = None,
    integrality: ArrayLike | None = None,
    workers: Any = None,
    **controls: Unpack[RunControls],
) -> Result:
    """Find the least value of a costly `func(x, *args)` in a box, in few evaluations.

    Ctrl-C abandons the evaluations in progress, and returns the best point so far.

    Args:
        func: A function of one point. NaN marks a failure, and the search learns to avoid those.
        bounds: A (lower, upper) pair for each variable, or SciPy's `Bounds`. Equal ends fix a
            variable, and (lower, upper, "log") searches it on a log scale.
        args: Further arguments of `func`.
        x0: One point or several, which are evaluated first.
        constraints: SciPy's `LinearConstraint`, `NonlinearConstraint` or dict, or a list of them.
            They must be cheap. But for `x0`, `func` gets only points that meet them.
        integrality: True for each variable that takes only whole numbers.
        workers: A number of processes (-1 for all cores), or an executor, to call `func` on.
        max_evals: Never exceeded, and at most 100,000. Evaluations before a checkpoint count too.
            With no `max_seconds` or `target` either, it is 100 more than the points in `x0`.
        callback: Takes a `Progress` after each evaluation. Returning True or raising
            StopIteration stops the run.
    """
    if not callable(func):
        raise InvalidInput(f"func must be callable, not {func!r:.80}")
    if (max_evals := controls.get("max_evals")) is not None:
        checks.count("max_evals", max_evals, MOST_EVALS)
    args, workers = checks.args(args), checked_workers(workers)
    search = BoxSearch(bounds, x0, constraints, integrality, Controls.of(controls))
    search.objective, loop = partial(_cost, func, args), search.loop
    if loop.limits.is_open and loop.controls.target is None:
        budget = _DEFAULT_EVALS + len(search.x0)
        loop.limits = replace(loop.limits, evaluations=budget, is_open=False)
        loop.notes.append(f"With no max_evals, max_seconds or target, the budget is {budget}.")
    loop.limits = replace(loop.limits, evaluations=min(loop.limits.evaluations, MOST_EVALS))
    loop.require_same_args(args)
    with loop.showing():
        stop = loop.run(search) if workers is None else WorkerSearch(search, workers).run()
    if stop is Stop.INTERRUPTED and not loop.tally.evaluations:
        raise KeyboardInterrupt
    return search.result(stop)


def _cost(func: Callable[..., Any], args: tuple[Any, ...], x: Floats) -> float:
    returned = func(x, *args)
    try:
        value = returned.item() if hasattr(returned, "item") else returned
        if not isinstance(value, str | bytes):
            return float(value)
    except (TypeError, ValueError, RuntimeError):
        pass
    raise ObjectiveError(f"the objective must return one real number, not {returned!r:.80}")
