"""Shares out several GPUs among the threads that measure on them."""

import threading
from collections.abc import Sequence
from concurrent.futures import CancelledError

from optidyno.nemo.history import Measurement
from optidyno.nemo.objectives.kernel.timing import Variant
from optidyno.nemo.objectives.kernel.worker import Worker


class Gpus:
    """Each has a `Worker`, and measures one variant at a time."""

    def __init__(self, workers: Sequence[Worker]) -> None:
        self._all, self._free = workers, list(workers)
        self._changed, self._is_closed = threading.Condition(), False

    def measure(self, variant: Variant) -> Measurement:
        """On the first that is free."""
        with self._changed:
            self._changed.wait_for(lambda: self._free or self._is_closed)
            if self._is_closed:
                raise CancelledError
            worker = self._free.pop(0)
        try:
            return worker.measure(variant)
        finally:
            with self._changed:
                self._free.append(worker)
                self._changed.notify_all()

    def close(self) -> None:
        """Ends the measurements that are under way."""
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()
            while busy := [each for each in self._all if each not in self._free]:
                for each in busy:
                    each.kill()
                self._changed.wait(0.05)  # one may be about to start its process
        for each in self._all:
            each.close()
