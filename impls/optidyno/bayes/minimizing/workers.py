"""`minimize` with workers. Each gets a new point as soon as it is free."""

from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any

from optidyno.bayes.arrays import Floats
from optidyno.bayes.minimizing.search import BoxSearch, Progress
from optidyno.bayes.minimizing.trials import Proposal
from optidyno.core.errors import ObjectiveError
from optidyno.core.result import Stop
from optidyno.core.run.checkpoint import Record
from optidyno.core.run.loop import Done, Search, Step
from optidyno.core.workers import Portable, end_with_parent, processes, width

_ATTEMPTS = 3
_RECOUNT_SECONDS = 1.0


@dataclass
class _Task:
    future: Future[float]
    executor: Any
    attempts: int


class _Pool:
    """The evaluations under way, on the user's executor or on a number of processes.

    Each of those processes is an executor of its own, so that its death costs no other its work.
    """

    def __init__(self, objective: Callable[[Floats], float], workers: Any) -> None:
        self._objective, self._workers = Portable(objective, "the objective or its args"), workers
        self._is_own = isinstance(workers, int)
        self.tasks: dict[Proposal, _Task] = {}
        self._idle: list[Any] = []
        self._ended: SimpleQueue[object] = SimpleQueue()
        if self._is_own:
            _ = self._objective.pickled  # so that a failure is raised here, with its cause

    @property
    def has_room(self) -> bool:
        return len(self.tasks) < (self._workers if self._is_own else width(self._workers))

    def start(self, proposal: Proposal, attempts: int = 1) -> None:
        executor = self._process() if self._is_own else self._workers
        try:
            future = executor.submit(self._objective, proposal.solution.copy())
        except BrokenExecutor as error:  # it died while it was idle
            future = Future()
            future.set_exception(error)
        self.tasks[proposal] = _Task(future, executor, attempts)
        future.add_done_callback(self._ended.put)

    def _process(self) -> Any:
        if self._idle:
            return self._idle.pop()
        executor = processes(1, among=self._workers)
        executor.submit(end_with_parent)
        return executor

    def wait(self) -> None:
        """Until one may have ended, or a cluster may have grown."""
        with suppress(Empty):
            self._ended.get(timeout=_RECOUNT_SECONDS)

    def finished(self) -> Proposal | None:
        """One whose value is in."""
        ended = ((n, each.future) for n, each in self.tasks.items() if each.future.done())
        return next((n for n, each in ended if not each.cancelled() and not each.exception()), None)

    def take(self, proposal: Proposal) -> float:
        """The value of one that has finished."""
        task = self.tasks.pop(proposal)
        self._idle += [task.executor] * self._is_own
        return task.future.result()

    def check(self) -> None:
        """Raises what an evaluation raised. One whose own process died is started again."""
        for proposal, task in list(self.tasks.items()):
            if not (task.future.done() and (error := task.future.exception())):
                continue
            if not (self._is_own and isinstance(error, BrokenExecutor)):
                raise error
            if task.attempts == _ATTEMPTS:
                where = f"{proposal.solution.tolist()!s:.200}"
                raise ObjectiveError(f"a worker died {_ATTEMPTS} times on {where}") from error
            task.executor.shutdown(kill_workers=True)
            self.start(proposal, task.attempts + 1)

    def close(self) -> None:
        """Gives up what is under way. The user's executor stays open."""
        if self._is_own:
            for executor in (*self._idle, *(each.executor for each in self.tasks.values())):
                executor.shutdown(kill_workers=True)
        else:
            for each in self.tasks.values():
                each.future.cancel()


class WorkerSearch(Search):
    """Drives a `BoxSearch`. A step takes in one result, whichever comes first."""

    survives_errors = True

    def __init__(self, search: BoxSearch, workers: Any) -> None:
        assert search.objective
        self._search, self._loop, self._pool = search, search.loop, _Pool(search.objective, workers)

    def run(self) -> Stop:
        """Whatever ends it, the evaluations that had finished are kept."""
        loop, stop = self._loop, None
        with closing(self._pool):
            try:
                stop = loop.run(self)
            finally:
                # A second Ctrl-C may have come between a result and its count.
                if len(self._search.trials.values) == loop.tally.evaluations:
                    self._keep_finished(reports=stop is Stop.TARGET)
        return stop

    def _keep_finished(self, reports: bool) -> None:
        loop = self._loop
        with loop.clock.catching_ctrl_c():
            while proposal := self._pool.finished():
                loop.count(self._take(proposal), 1)
                loop.save(self)
                if reports:
                    loop.report(self)

    def next_step(self) -> Step | Stop:
        loop, pool = self._loop, self._pool
        loop.halt_if_satisfied()
        loop.save(self)
        while not (proposal := pool.finished()):
            with loop.clock.interruptible():  # the objective's own KeyboardInterrupt counts
                pool.check()
            if stop := self._start_one():
                if not pool.tasks:
                    return stop
                with loop.clock.interruptible():
                    pool.wait()
        return Step(partial(self._take, proposal), has_begun=True)

    def _start_one(self) -> Stop | None:
        """Or says why not."""
        search, loop, pool = self._search, self._loop, self._pool
        if stop := search.end():
            return stop
        if len(pool.tasks) >= loop.left:
            return Stop.MAX_EVALS
        if (loop.tally.evaluations or pool.tasks) and loop.clock.remaining <= 0:
            return Stop.MAX_SECONDS
        if not pool.has_room:
            return Stop.RUNNING
        if waiting := [each for each in search.trials.open if each not in pool.tasks]:
            pool.start(waiting[0])
            return None
        # The checks above come again after this, so that no evaluation begins past `max_seconds`.
        with loop.clock.interruptible():
            return None if search.propose(in_batch=bool(pool.tasks)) else Stop.RUNNING

    def _take(self, proposal: Proposal, _: int = 1) -> Done:
        return self._search.record(proposal.solution, self._pool.take(proposal), proposal)

    def progress(self) -> Progress:
        return self._search.progress()

    def state(self) -> Record | None:
        return self._search.state()
