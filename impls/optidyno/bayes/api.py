"""`minimize`, for a function on a box. It needs no Optuna."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Unpack

from numpy.typing import ArrayLike

from optidyno.bayes.search import MOST_EVALS, BoxSearch, Progress
from optidyno.core import checks
from optidyno.core.errors import InvalidInput, ObjectiveError
from optidyno.core.result import Result
from optidyno.core.run.controls import Controls, RunControls, takes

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
    args, search = checks.args(args), BoxSearch(bounds, x0, Controls.of(controls))
    search.objective, loop = lambda x: _cost(func(x, *args)), search.loop
    if loop.limits.is_open and loop.controls.target is None:
        budget = _DEFAULT_EVALS + len(search.x0)
        loop.limits = replace(loop.limits, evaluations=budget, is_open=False)
        loop.notes.append(f"With no max_evals, max_seconds or target, the budget is {budget}.")
    loop.limits = replace(loop.limits, evaluations=min(loop.limits.evaluations, MOST_EVALS))
    loop.require_same_args(args)
    with loop.showing():
        stop = loop.run(search)
    if not loop.tally.evaluations:
        raise KeyboardInterrupt  # nothing else ends a run before it has a point to return
    return search.result(stop)


def _cost(returned: Any) -> float:
    try:
        value = returned.item() if hasattr(returned, "item") else returned
        if not isinstance(value, str | bytes):
            return float(value)
    except (TypeError, ValueError, RuntimeError):
        pass
    raise ObjectiveError(f"the objective must return one real number, not {returned!r:.80}")
