"""`tune`."""

import math
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from os import PathLike
from typing import Any

from optidyno.core import checks, rng
from optidyno.core.progress import Show, bar
from optidyno.core.result import Stop
from optidyno.nemo.history import Trial
from optidyno.nemo.log import Log
from optidyno.nemo.objectives import Measure, Objective
from optidyno.nemo.objectives.function import Function
from optidyno.nemo.preferences import Ranking
from optidyno.nemo.result import Result, result_of, trial_of
from optidyno.nemo.search.session import MOST_EVALS, Plan, Session
from optidyno.nemo.types import Config

_SEARCH_SHARE = 0.9  # of a time limit, where the rest may be needed for repeats
_LONGEST_TIMEOUT = 10**6


def tune(
    objective: Callable[[Config], Any] | Objective,
    space: Mapping[str, Any] | None = None,
    *,
    prefer: Any,
    max_evals: int | None = None,
    backend: str = "auto",
    seed: int | None = None,
    restrictions: Any = None,
    start: Config | None = None,
    max_seconds: float | None = None,
    timeout: float | None = None,
    noisy: bool | None = None,
    repeats: int = 5,
    log: str | PathLike[str] | None = None,
    callback: Callable[[Trial], object] | None = None,
    progress: bool = False,
) -> Result:
    """Find the one configuration that best suits a ranking of metrics.

    Args:
        objective: A function from a configuration to a dict of metrics, or a `Kernel`, `Command`
            or `Table`. An exception or a NaN marks a failure, which the search learns to avoid.
        space: Such as `{"tile": [8, 16, 32], "x": (0.0, 1.0)}`. A table has its own.
        prefer: Such as `[("time", 0.2), "power"]`: time first, with 20% leeway, and then power.
        max_evals: The number of distinct configurations to measure.
        backend: "auto", or a name from `optidyno.backends("nemo")`.
        restrictions: Expressions such as `"x * y <= 1024"`, or functions of a configuration.
        start: A configuration to try first, such as today's default.
        max_seconds: No measurement begins after this long.
        timeout: The longest that one measurement may take, in seconds.
        noisy: Whether to measure the contenders again. With None, one repeat finds out.
        repeats: How many measurements a contender gets. They are outside `max_evals`.
        log: A file that takes each measurement as it happens. If it exists, the run resumes.
        callback: Called with the configuration's `Trial` after each measurement.
        progress: Whether to show a bar. It is off, since drawing it can disturb a timing.

    Ctrl-C returns the best so far.
    """
    began = time.perf_counter()
    subject = objective if isinstance(objective, Objective) else Function(objective)
    seconds = checks.max_seconds(max_seconds)
    if timeout is not None:
        timeout = checks.real("timeout", timeout, 1e-3, _LONGEST_TIMEOUT)
    checks.callback(callback)
    if max_evals is None and seconds < math.inf:
        max_evals = MOST_EVALS
    noisy = subject.is_noisy if noisy is None else noisy
    ranking, searched = Ranking(prefer), subject.space_from(space, restrictions)
    plan = Plan.of(searched, ranking, backend, max_evals, noisy, repeats, start)
    chosen_seed = rng.choose_seed(seed)

    with ExitStack() as stack:
        show = stack.enter_context(bar(progress))
        measure = stack.enter_context(subject.open(searched, ranking.metrics, timeout))
        opened = None
        if log is not None:
            opened = Log(checks.path("log", log), searched.names, subject.identity, chosen_seed)
            stack.enter_context(closing(opened))
            if seed is None:
                chosen_seed = rng.choose_seed(opened.contents.header["seed"])
        session = Session(plan, chosen_seed, opened)
        started = time.perf_counter()
        try:
            _drive(session, measure, seconds, callback, show)
        except KeyboardInterrupt:
            session.take_in_log()
            if not session.history.successes:
                raise
            session.stop = Stop.INTERRUPTED
    return result_of(session, time.perf_counter() - started, started - began)


def _drive(
    session: Session,
    measure: Measure,
    seconds: float,
    callback: Callable[[Trial], object] | None,
    show: Show | None,
) -> None:
    space, log, started = session.plan.space, session.log, time.perf_counter()
    to_search = seconds * (1 if session.plan.is_noisy is False else _SEARCH_SHARE)
    while (point := session.ask()) is not None:
        if session.stop and time.perf_counter() - started >= seconds:
            session.notes.append("Time ran out before the contenders were all measured again.")
            return
        if log:
            log.begin(space.labels(point))
        try:
            measurement = measure(space.config(point))
        except BaseException:
            if log:
                log.interrupt(space.labels(point))
            raise
        session.tell(point, measurement)
        if callback:
            callback(trial_of(session, session.history.rows[point]))
        elapsed, done = time.perf_counter() - started, len(session.history)
        if show:
            share = max(done / session.plan.budget, elapsed / max(seconds, 1e-9))
            show(share, f"{done:,} evaluations")
        if elapsed < to_search:
            session.spend(elapsed / to_search)
        else:
            session.stop = session.stop or Stop.MAX_SECONDS
