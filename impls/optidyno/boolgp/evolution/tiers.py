"""Starts each population, on the reference until the backend's kernel is due."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

import numpy as np
from numpy.typing import NDArray

from optidyno.boolgp.backends import BY_NAME
from optidyno.boolgp.backends.job import BoolBackend, Job, Run
from optidyno.boolgp.backends.warmups import Changeover
from optidyno.boolgp.circuits.words import Words
from optidyno.core.run.clock import Clock


class Tiers:
    """`name` is the backend that last had a population, if any has."""

    def __init__(self, backend: BoolBackend, changeover: Changeover, clock: Clock) -> None:
        self._backend, self._changeover, self._clock = backend, changeover, clock
        self.name: str | None = None

    @contextmanager
    def start(self, job: Job) -> Iterator[Run]:
        with ExitStack() as stack:

            def start_on(backend: BoolBackend) -> Run:
                with self._clock.timing("compile"):
                    run = stack.enter_context(backend.start(job))
                self.name = backend.name
                return run

            if self.name == self._backend.name or self._changeover.is_due():
                yield start_on(self._backend)
            else:
                reference = start_on(BY_NAME["numpy"])
                yield _TieredRun(reference, self._changeover, lambda: start_on(self._backend))


class _TieredRun(Run):
    """It changes over between two generations, as a checkpoint would resume."""

    def __init__(self, reference: Run, changeover: Changeover, start: Callable[[], Run]) -> None:
        self._run = self._reference = reference
        self._changeover, self._start_kernel = changeover, start
        self._pinned: Words | None = None

    def advance(self, generations: int) -> None:
        end = self.status.generations + generations
        while left := end - self.status.generations:
            if self._run is self._reference and self._changeover.is_due():
                self._change_over()
            self._run.status = self.status
            if self._run is self._reference:
                with self._changeover.on_reference():
                    self._run.advance(1)
            else:
                self._run.advance(left)
            self.status = self._run.status
            if self.status.is_candidate:
                return

    def _change_over(self) -> None:
        run = self._start_kernel()
        if self._pinned is not None:
            run.pin(self._pinned)
        if self.status.generations:
            run.restore(self.parents())
        self._run = run

    def pin(self, counterexamples: Words) -> None:
        self._pinned = counterexamples
        self._run.pin(counterexamples)

    def parents(self) -> list[bytes]:
        return self._run.parents()

    def restore(self, parents: Sequence[bytes]) -> None:
        self._run.restore(parents)

    def load(self, given: Sequence[bytes]) -> Callable[[], NDArray[np.uint32]]:
        return self._run.load(given)
