"""One sample from each side: one after the other, or both at once on one core."""

import math
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from statistics import median
from typing import Any

from optidyno.harness.gate.sampling.processes import Server
from optidyno.harness.gate.sampling.samples import Samples, noting_failure

# Of a call's time in slices over its time alone. A loop that watches the clock gives a half. Work
# whose data no longer fits in a cache gives more than 1, and its slowdowns shrink in proportion.
_LEAST_IN_SLICES, _MOST_IN_SLICES = 0.7, 1.2


class Throttled(Exception):
    """A pinned worker started threads, which are confined to its core."""


@dataclass
class Turns:
    """`order` is that of the indexes of `workers`."""

    workers: dict[int, Server]
    sizes: dict[str, Any]
    shared_core: int | None
    is_parallel: bool
    _latest: int | None = field(default=None, init=False)

    def alternating(self, order: list[int], seed: int) -> Samples:
        samples, replies = Samples(), []
        core = None if self.is_parallel else self.shared_core
        for index in order:
            is_warm, self._latest = self.sizes and index == self._latest, index
            sizes = self.sizes | {"lead_in": False} if is_warm else self.sizes
            # Idle thread pools spin, and would take cores from the side being measured.
            with _paused(self.workers[1 - index], self.is_parallel), noting_failure(samples, index):
                replies.append(self.workers[index].ask("sample", seed=seed, core=core, **sizes))
                samples.add(index, replies[-1])
        return self._checked(samples, replies, core)

    def time_sliced(self, order: list[int], seed: int) -> Samples:
        """The scheduler swaps them every few milliseconds, so both meet the same machine."""
        samples, replies = Samples(), []
        for index in order:
            self.workers[index].send("sample", seed=seed, core=self.shared_core, **self.sizes)
        for index in order:
            with noting_failure(samples, index):
                replies.append(self.workers[index].receive())
                samples.add(index, replies[-1])
        return self._checked(samples, replies, self.shared_core)

    def _checked(self, samples: Samples, replies: list[Any], core: int | None) -> Samples:
        self.is_parallel = any(reply["is_parallel"] for reply in replies)
        if self.is_parallel and core is not None and not samples.failures:
            raise Throttled
        return samples


def is_undisturbed(alone: Samples, sliced: Samples) -> bool:
    """Whether the calls take about as long in time slices as they do alone."""
    own, shared = (math.prod(median(call) for (call,) in each.calls) for each in (alone, sliced))
    return _LEAST_IN_SLICES**2 * own < shared < _MOST_IN_SLICES**2 * own


@contextmanager
def _paused(worker: Server, wanted: bool) -> Iterator[None]:
    if wanted:
        worker.signal_worker(signal.SIGSTOP)
    yield
    if wanted:
        worker.signal_worker(signal.SIGCONT)
