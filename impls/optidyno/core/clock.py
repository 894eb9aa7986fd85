"""Times a run, and ends it where its state is whole: for Ctrl-C, a callback or the time limit."""

import signal
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from optidyno.core.result import Stop


class Halt(Exception):
    def __init__(self, stop: Stop) -> None:
        self.stop = stop


def next_step(done: int, took: float, seconds: float, most: int) -> int:
    """How much work fits in `seconds` at the last step's pace, from 1 to `most`."""
    return max(int(min(done * seconds / max(took, 1e-9), most)), 1)


class Clock:
    def __init__(self, max_seconds: float) -> None:
        self.is_interrupted = self.is_called_off = False
        self.set_aside: dict[str, float] = defaultdict(float)
        self._began, self._max_seconds = time.perf_counter(), max_seconds

    @property
    def seconds(self) -> float:
        """Compilation apart."""
        return time.perf_counter() - self._began - self.set_aside["compile"]

    @property
    def remaining(self) -> float:
        return self._max_seconds - self.seconds

    @contextmanager
    def timing(self, purpose: str) -> Iterator[None]:
        before = self.seconds
        try:
            yield
        finally:
            self.set_aside[purpose] += self.seconds - before

    def pause(self) -> None:
        if self.is_interrupted:
            raise Halt(Stop.INTERRUPTED)
        if self.is_called_off:
            raise Halt(Stop.CALLBACK)
        if self.remaining <= 0:
            raise Halt(Stop.MAX_SECONDS)

    @contextmanager
    def catching_ctrl_c(self) -> Iterator[None]:
        """A second one raises as usual. A handler of the caller's own is left alone."""

        def note(number: int, frame: object) -> None:
            self.is_interrupted = True
            signal.signal(signal.SIGINT, signal.default_int_handler)

        is_ours = (
            threading.current_thread() is threading.main_thread()
            and signal.getsignal(signal.SIGINT) is signal.default_int_handler
        )
        if is_ours:
            signal.signal(signal.SIGINT, note)
        try:
            yield
        finally:
            if is_ours:
                signal.signal(signal.SIGINT, signal.default_int_handler)
