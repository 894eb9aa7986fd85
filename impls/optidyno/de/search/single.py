"""Runs one problem's search, and runs it again on another backend if compiled code goes wrong."""

import copy
import re
from contextlib import ExitStack
from typing import Any

import numpy as np

from optidyno.compiler.agreement import Disagreement
from optidyno.core.run.loop import Loop
from optidyno.de.backends import selection
from optidyno.de.backends.contract import DEBackend
from optidyno.de.backends.tiers import Tiered
from optidyno.de.job import AdaptiveJob, Job, NoisyJob, Task
from optidyno.de.result import Result
from optidyno.de.search import audit
from optidyno.de.search.adaptive import AdaptiveSearch
from optidyno.de.search.base import DESearch
from optidyno.de.search.checkpoint import identify
from optidyno.de.search.classic import ClassicSearch
from optidyno.de.search.local.derivatives import Derivatives
from optidyno.de.search.one_point import OnePointSearch
from optidyno.de.workers import Caller

# In the compiler's reason for leaving an objective in Python.
_DRAWS = re.compile(
    r"random generator|calls (rand\w*|\w*normal\w*|gauss|uniform|poisson|binomial|exponential"
    r"|standard_\w+|laplace|choices?|integers|rvs)\b"
)


def new_search(job: Job | AdaptiveJob, loop: Loop, started: Any, polish: bool) -> DESearch:
    """On a backend's `Run` or `Engine`."""
    if isinstance(job, Job):
        return ClassicSearch(job, loop, started)
    if isinstance(job, NoisyJob):
        from optidyno.de.search.noisy.search import NoisySearch

        return NoisySearch(job, loop, started)
    if job.problem.variables.is_one_point:
        return OnePointSearch(job, loop, started)
    return AdaptiveSearch(job, loop, started, polish)


def derivatives_of(job: Task, loop: Loop, backend: DEBackend) -> Derivatives | None:
    return Derivatives(job, loop.clock, backend.on_gpu) if backend.compiles else None


def resume(search: DESearch) -> None:
    """From its loop's checkpoint, if there is one."""
    loop = search.loop
    if loop.checkpoint and loop.saved:
        with loop.checkpoint.reading():
            search.restore(copy.deepcopy(loop.saved))


def solve(job: Job | AdaptiveJob, loop: Loop, polish: bool, sees_all: bool) -> Result:
    """A second attempt shares the first one's time limit."""
    caller, identity = job.call, identify(job, loop, polish)
    assert isinstance(caller, Caller)
    if loop.checkpoint and loop.saved and np.size(loop.saved.get("told_values", ())):
        raise loop.checkpoint.refusal(
            "holds values that were told in an unfinished generation; finish that with de.Optimizer"
        )
    caller.clock = loop.clock
    loop.require_same_args(job.objective.args)

    def attempt(choice: dict[str, Any], trouble: Exception | None) -> Result:
        with ExitStack() as stack:
            with loop.clock.timing("compile"):
                chosen, started, notes = selection.start(job=job, loop=loop, stack=stack, **choice)
            search = new_search(job, loop, started, polish)
            is_noisy = isinstance(job, NoisyJob)
            search.audit = audit.Audit(job) if chosen.compiles and not is_noisy else None
            search.derivatives = derivatives_of(job, loop, chosen)
            search.sees_all = sees_all
            # A torch objective on a GPU would wait for it after each generation.
            is_on_host = "cuda" not in chosen.devices or bool(identity)
            search.calls_python = is_on_host and not chosen.compiles
            search.saved_with = lambda: {} if search.point is None else identity
            resume(search)
            search.settle(stop := loop.run(search))
            search.count_unfinished(*caller.unfinished)
            if search.point is None:
                raise KeyboardInterrupt
            if isinstance(trouble, Disagreement) and trouble.python < search.cost:
                search.restate(trouble.point, trouble.python)
            loop.notes += filter(None, [*notes * (not is_noisy), started.note])
            if not is_noisy and _DRAWS.search(" ".join(loop.notes)):
                loop.notes.append("The objective seems to draw random numbers; see noisy=True.")
            is_in_python = isinstance(started, Tiered) and started.is_stepwise
            return search.result(stop, "numpy" if is_in_python else chosen.name)

    return audit.with_remedy(attempt, job, loop)
