"""Runs one search on one backend. If compiled code lets it down, it can be run again on another."""

import copy
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from optidyno.core.clock import Clock, Halt
from optidyno.core.progress import Show
from optidyno.core.result import Stop
from optidyno.de import checkpoint as checkpoints
from optidyno.de import selection
from optidyno.de import workers as pools
from optidyno.de.adaptive.schedule import Schedule
from optidyno.de.audit import Audit
from optidyno.de.driver import Driver
from optidyno.de.job import AdaptiveJob, Job
from optidyno.de.result import Progress
from optidyno.de.watch import Limits, Tally, Watch


@dataclass
class Attempt:
    job: Job | AdaptiveJob
    limits: Limits
    polish: bool
    sees_all: bool
    callback: Callable[[Progress], object] | None
    show: Show | None = None
    save: Callable[..., None] | None = None
    notes: list[str | None] = field(default_factory=list)
    backend: str = ""
    seconds: float = 0.0
    watch: Watch = field(init=False)

    def __post_init__(self) -> None:
        self._clock = Clock(self.limits.seconds)

    def run(self, path: Path | None, saved: checkpoints.Saved | None, **choice: Any) -> Stop:
        """`choice` is for `selection.start`. A second run shares the first one's time limit."""
        job, clock, saved = self.job, self._clock, copy.deepcopy(saved)
        assert isinstance(job.call, pools.Caller)
        with ExitStack() as stack:
            with clock.timing("compile"):
                chosen, run, notes = selection.start(
                    job=job, limits=self.limits, stack=stack, **choice
                )
            job.call.clock, tiers = clock, getattr(run, "tiers", None)
            tally = saved.tally if saved else Tally()
            self.watch = watch = Watch(job, self.limits, clock, tally, self.callback, self.show)
            watch.audit, watch.sees_all = Audit(job) if chosen.compiles else None, self.sees_all
            is_in_python = not chosen.compiles and ("cuda" not in chosen.devices or bool(path))
            watch.is_stepwise = is_in_python or tiers is not None
            if tiers:
                tiers.watch = watch
            search = (
                Driver(job, run, watch)
                if isinstance(job, Job)
                else Schedule(run, watch, self.polish)
            )
            if self.save:
                watch.save = partial(self.save, tally, search.state)
            if path and saved:
                with checkpoints.reading(path):
                    job.check_members(np.array([tally.point]), np.zeros(1, job.dtype), 1)
                    search.restore(saved.state)
                if watch.audit:
                    watch.audit.inherit(tally.cost)
            stop = drive(search, watch)
            self.seconds = clock.seconds
            self.backend = "numpy" if tiers and not tiers.is_compiled else chosen.name
            self.notes += [*notes, run.note]
        return stop


def drive(search: Driver | Schedule, watch: Watch) -> Stop:
    """However it ends, what was found is saved, unless its costs are in doubt."""
    unfinished = None
    with watch.clock.catching_ctrl_c():
        try:
            stop = search.drive()
        except Halt as halt:
            stop, unfinished = halt.stop, halt if isinstance(halt, pools.Interrupted) else None
        except KeyboardInterrupt:  # it may have come in the middle of a step, so nothing is saved
            stop, watch.save = Stop.INTERRUPTED, None
        except Exception:
            # Python is called before a step changes anything, but a kernel may have gone on.
            if watch.save and watch.is_stepwise:
                watch.save()
            raise
        point, cost = watch.settled()
        if watch.save:
            watch.save()
    target = watch.task.target
    # A target that was met only by rounding is still met.
    if point is not None and not (
        stop is Stop.TARGET and target is not None and target < cost <= target + 1e-9 * abs(target)
    ):
        watch.restate(point, cost)
    if unfinished and len(unfinished.points):
        watch.count_unfinished(unfinished.points, unfinished.costs)
    if watch.tally.point is None:
        raise KeyboardInterrupt
    return stop
