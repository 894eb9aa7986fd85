"""`minimize`, for a function on a box. It needs no Optuna."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from optidyno.bayes.acquisition.maximiser import MOST_AXES, sobol
from optidyno.bayes.arrays import Floats
from optidyno.bayes.backends import Choice
from optidyno.bayes.observations import Observations
from optidyno.bayes.space import Axis, Space
from optidyno.bayes.suggester import Suggester
from optidyno.core import checks, rng
from optidyno.core.errors import InvalidInput, ObjectiveError
from optidyno.core.progress import asks_to_stop, bar
from optidyno.core.result import Result, Stop

_STARTUP_EVALS = 10
_MOST_EVALS = 100_000


@dataclass(frozen=True, kw_only=True, eq=False)
class Progress:
    """What a callback gets, after each evaluation."""

    solution: Floats
    value: float
    """The best so far. Infinite while every evaluation has failed."""
    evaluations: int
    seconds: float


def minimize(
    func: Callable[..., Any],
    bounds: Any,
    *,
    max_evals: int,
    args: tuple[Any, ...] = (),
    max_seconds: float | None = None,
    backend: str = "auto",
    seed: int | None = None,
    callback: Callable[[Progress], object] | None = None,
    progress: bool | None = None,
) -> Result:
    """Find the least value of a costly `func(x, *args)` in a box, in few evaluations.

    Args:
        func: A function of one point. NaN marks a failure, and the search learns to avoid those.
        bounds: A (lower, upper) pair for each variable, or SciPy's `Bounds`.
        max_evals: The number of evaluations.
        max_seconds: No evaluation but the first begins after this long.
        backend: "auto", or a name from `optidyno.backends("bayes")`, which never falls back.
        seed: With none, one is drawn and reported in the result.
        callback: Takes a `Progress` after each evaluation, and returns True to stop the run.
        progress: Whether to show a bar. By default a long run in a terminal has one.

    Ctrl-C returns the best point so far.
    """
    began = time.perf_counter()
    if not callable(func):
        raise InvalidInput(f"func must be callable, not {func!r:.80}")
    checks.callback(callback)
    lower, upper = checks.box(bounds, np.dtype(np.float64), MOST_AXES)
    budget, seed = checks.count("max_evals", max_evals, _MOST_EVALS), rng.choose_seed(seed)
    seconds, args = checks.max_seconds(max_seconds), checks.args(args)
    choice, free = Choice(backend), np.flatnonzero(lower < upper)
    choice.check()
    choice.engine(0)  # compiles
    if not len(free):
        budget, free = 1, np.arange(len(lower))
    space = Space([Axis(lower[axis], upper[axis]) for axis in free])
    suggester, random = Suggester(space, choice, False, warp=True), np.random.default_rng(seed)
    startup = sobol(_STARTUP_EVALS, space.dim, seed)

    started, stop, done = time.perf_counter(), Stop.MAX_EVALS, 0
    points, costs = np.empty((budget, space.dim)), np.empty((budget, 1))

    def solution_at(point: Floats) -> Floats:
        solution = lower.copy()
        solution[free] = space.decode(point)
        return np.asarray(solution)

    def so_far() -> Progress:
        ranked = np.fmin(costs[:done, 0], math.inf)
        return Progress(
            solution=solution_at(points[ranked.argmin()]),
            value=float(ranked.min()),
            evaluations=done,
            seconds=time.perf_counter() - started,
        )

    try:
        with bar(progress) as show:
            while done < budget:
                observed = Observations(points[:done], costs[:done], costs[:done, :0], points[:0])
                points[done] = (
                    startup[done] if done < len(startup) else suggester.suggest(observed, random)
                )
                if done and time.perf_counter() - started >= seconds:
                    stop = Stop.MAX_SECONDS
                    break
                costs[done] = _cost(func(solution_at(points[done]), *args))
                done += 1
                if show:
                    show(done / budget, f"best {so_far().value:.10g}, {done:,} evaluations")
                if callback and asks_to_stop(callback, so_far()):
                    stop = Stop.CALLBACK
                    break
    except KeyboardInterrupt:
        if not done:
            raise
        stop = Stop.INTERRUPTED

    best = so_far()
    all_failed = best.value == math.inf
    return Result(
        solution=best.solution,
        value=best.value,
        evaluations=done,
        seconds=best.seconds,
        stop=stop,
        backend=choice.name,
        seed=seed,
        compile_seconds=started - began,
        notes=("The objective was NaN or infinite at every point tried.",) * all_failed,
    )


def _cost(returned: Any) -> float:
    try:
        value = returned.item() if hasattr(returned, "item") else returned
        if not isinstance(value, str | bytes):
            return float(value)
    except (TypeError, ValueError, RuntimeError):
        pass
    raise ObjectiveError(f"the objective must return one real number, not {returned!r:.80}")
