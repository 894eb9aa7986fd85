"""`tune`, which measures a search's configurations under the shared run loop."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from os import PathLike
from typing import Any, Unpack

from optidyno.core import checks
from optidyno.core.errors import InvalidInput
from optidyno.core.result import Stop
from optidyno.core.run.controls import Controls, RunControls, takes
from optidyno.core.run.loop import Loop
from optidyno.core.workers import checked_workers
from optidyno.nemo.history import Trial
from optidyno.nemo.objectives import Objective
from optidyno.nemo.objectives.function import Function
from optidyno.nemo.objectives.table import Table
from optidyno.nemo.preferences import Ranking
from optidyno.nemo.result import Result
from optidyno.nemo.search.outcome import result_of
from optidyno.nemo.search.plan import Plan
from optidyno.nemo.search.session import Session
from optidyno.nemo.search.tuning import Tuning
from optidyno.nemo.types import Config

_LONGEST_TIMEOUT = 10**6


@takes(RunControls, progress=False)
def tune(
    objective: Callable[[Config], Any] | Objective,
    space: Mapping[str, Any] | None = None,
    *,
    prefer: Any,
    restrictions: Any = None,
    x0: Config | Sequence[Config] | None = None,
    prior: Any = None,
    workers: Any = None,
    timeout: float | None = None,
    noisy: bool | None = None,
    repeats: int = 5,
    start: Config | None = None,
    log: str | PathLike[str] | None = None,
    **controls: Unpack[RunControls],
) -> Result:
    """Find the one configuration that best suits a ranking of metrics.

    Ctrl-C returns the best so far.

    Args:
        objective: A function from a configuration to a dict of metrics, or a `Kernel`, `Command`
            or `Table`. An exception or a NaN marks a failure, which the search learns to avoid.
        space: Such as `{"tile": [8, 16, 32], "x": (0.0, 1.0)}`. A table has its own.
        prefer: Such as `[("time", 0.2), "power"]`: time first, with 20% leeway, and then power.
        restrictions: Expressions such as `"x * y <= 1024"`, or functions of a configuration.
        x0: One configuration or several to try first. The answer is compared with the first.
        prior: Earlier results, tables or their files, from another shape, size or GPU. They guide
            the search, and are never taken for measurements.
        workers: A number, with -1 for every core, or an executor or Dask client. A kernel or a
            command has that many builds at once, and a function that many measurements.
        timeout: The longest that one measurement may take, in seconds.
        noisy: Whether to measure the contenders again. With None, one repeat finds out.
        repeats: How many measurements a contender gets. They are outside `max_evals`.
        start, log: Other names for `x0` and `checkpoint`.
        max_evals: The number of distinct configurations to measure, the checkpoint's included.
        target: Stop once the answer's first-ranked metric is at least this good.
        device: "cuda:N" is the GPU that a `Kernel` runs on. Other objectives take only "cpu".
        callback: Gets a `Trial` after each measurement. Raising StopIteration stops the run, and
            what it returns is ignored.
        progress: Whether to show a bar. It is off, since drawing it can disturb a timing.
        checkpoint: A log that takes each measurement as it happens. If it exists, the run resumes.
    """
    if log is not None:
        if controls.get("checkpoint") is not None:
            raise InvalidInput("log is another name for checkpoint; give only one")
        controls["checkpoint"] = checks.path("log", log)
    if (callback := checks.callback(controls.get("callback"))) is not None:
        controls["callback"] = partial(_notify, callback)
    loop = Loop(Controls.of(controls))
    subject = objective if isinstance(objective, Objective) else Function(objective)
    subject = subject.on(loop.controls.device)
    if timeout is not None:
        timeout = checks.real("timeout", timeout, 1e-3, _LONGEST_TIMEOUT)
    workers = checked_workers(workers)
    subject.check_workers(workers)
    noisy = subject.is_noisy_in(Ranking(prefer).metrics) if noisy is None else noisy
    searched = subject.space_from(space, restrictions)
    plan = Plan(searched, prefer, loop.controls, noisy, repeats, x0, start, prior)
    identity = subject.identity if loop.controls.checkpoint else None  # a table's is slow to find
    with (
        loop.showing(),
        subject.open_workers(searched, plan.ranking.metrics, timeout, workers) as opened,
        closing(Session(plan, loop, identity)) as session,
    ):
        stop = Tuning(session, opened, can_break=not isinstance(subject, Table)).run()
    if stop is Stop.INTERRUPTED:
        session.take_in_log()
        if not session.history.successes:
            raise KeyboardInterrupt
    elif stop is Stop.MAX_SECONDS and session.ended and session.has_repeats_left:
        stop = session.ended
        loop.notes.append("Time ran out before the contenders were all measured again.")
    return replace(result_of(session, stop), units=subject.units)


def _notify(callback: Callable[[Trial], object], trial: Trial) -> None:
    """Drops what the callback returns, which the loop would take as a wish to stop."""
    callback(trial)
