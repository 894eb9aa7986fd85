"""`minimize`, for a function on a box. It needs no Optuna."""

import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from optidyno import checks, rng
from optidyno.bayes.advisor import Advisor
from optidyno.bayes.arrays import Floats
from optidyno.bayes.backends import Choice
from optidyno.bayes.evidence import Evidence
from optidyno.bayes.search import MOST_AXES, sobol
from optidyno.bayes.space import Axis, Space
from optidyno.errors import InvalidInput, ObjectiveError
from optidyno.result import Result, Stop

_STARTUP_EVALS = 10
_MOST_EVALS = 100_000


def minimize(
    func: Callable[..., Any],
    bounds: Any,
    *,
    max_evals: int,
    args: tuple[Any, ...] = (),
    max_seconds: float | None = None,
    backend: str = "auto",
    seed: int | None = None,
) -> Result:
    """Find the least value of a costly `func(x, *args)` in a box, in few evaluations.

    Args:
        func: A function of one point. NaN marks a failure, and the search learns to avoid those.
        bounds: A (lower, upper) pair for each variable, or SciPy's `Bounds`.
        max_evals: The number of evaluations.
        max_seconds: No evaluation but the first begins after this long.
        backend: "auto", or a name from `optidyno.backends("bayes")`, which never falls back.
        seed: With none, one is drawn and reported in the result.

    Ctrl-C returns the best point so far.
    """
    began = time.perf_counter()
    if not callable(func):
        raise InvalidInput(f"func must be callable, not {func!r:.80}")
    lower, upper = checks.box(bounds, np.dtype(np.float64), MOST_AXES)
    budget, seed = checks.count("max_evals", max_evals, _MOST_EVALS), rng.choose_seed(seed)
    seconds = math.inf if max_seconds is None else checks.real("max_seconds", max_seconds, 0)
    args = tuple(args) if isinstance(args, tuple | list) else (args,)
    choice, free = Choice(backend), np.flatnonzero(lower < upper)
    choice.check()
    choice.engine(0)  # compiles
    if not len(free):
        budget, free = 1, np.arange(len(lower))
    space = Space([Axis(lower[axis], upper[axis]) for axis in free])
    advisor, random = Advisor(space, choice, False, warp=True), np.random.default_rng(seed)
    startup = sobol(_STARTUP_EVALS, space.dim, seed)

    started, stop, done = time.perf_counter(), Stop.MAX_EVALS, 0
    points, costs = np.empty((budget, space.dim)), np.empty((budget, 1))

    def solution_at(point: Floats) -> Floats:
        solution = lower.copy()
        solution[free] = space.decode(point)
        return np.asarray(solution)

    try:
        while done < budget:
            evidence = Evidence(points[:done], costs[:done], costs[:done, :0], points[:0])
            points[done] = (
                startup[done] if done < len(startup) else advisor.suggest(evidence, random)
            )
            if done and time.perf_counter() - started >= seconds:
                stop = Stop.MAX_SECONDS
                break
            costs[done] = _cost(func(solution_at(points[done]), *args))
            done += 1
    except KeyboardInterrupt:
        if not done:
            raise
        stop = Stop.INTERRUPTED

    ranked = np.where(np.isnan(costs[:done, 0]), math.inf, costs[:done, 0])
    value = float(ranked.min())
    return Result(
        solution=solution_at(points[ranked.argmin()]),
        value=value,
        evaluations=done,
        seconds=time.perf_counter() - started,
        stop=stop,
        backend=choice.name,
        seed=seed,
        compile_seconds=started - began,
        notes=("The objective was NaN or infinite at every point tried.",) * (value == math.inf),
    )


def _cost(returned: Any) -> float:
    try:
        value = returned.item() if hasattr(returned, "item") else returned
        if not isinstance(value, str | bytes):
            return float(value)
    except (TypeError, ValueError, RuntimeError):
        pass
    raise ObjectiveError(f"the objective must return one real number, not {returned!r:.80}")
