"""Times a run, and notes Ctrl-C so that the run can end where its state is consistent."""

import signal
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from optidyno.core.result import Stop


class Halt(Exception):
    """Ends a run from any depth. The search's state must be consistent where it is raised."""

    def __init__(self, stop: Stop) -> None:
        self.stop = stop


class Clock:
    """The time that a run has used, and whether Ctrl-C or a callback has asked it to stop."""

    def __init__(self, max_seconds: float) -> None:
        self.is_interrupted = self.is_cancelled = False
        self.set_aside: dict[str, float] = defaultdict(float)
        self._began, self._max_seconds = time.perf_counter(), max_seconds
        self._is_started = self._raises_at_once = False

    def __getstate__(self) -> dict[str, Any]:
        """The counter's origin differs from one machine to another."""
        return vars(self) | {"_began": self._began - time.perf_counter()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _began=state["_began"] + time.perf_counter())

    def start(self) -> None:
        """Counts all the time before the first call as compilation."""
        if not self._is_started:
            self.set_aside["compile"] += self.seconds
            self._is_started = True

    @property
    def seconds(self) -> float:
        """Compilation apart."""
        return time.perf_counter() - self._began - self.set_aside["compile"]

    @property
    def remaining(self) -> float:
        return self._max_seconds - self.seconds

    @contextmanager
    def timing(self, purpose: str) -> Iterator[None]:
        """Adds the block's time to `set_aside[purpose]`."""
        before = self.seconds
        try:
            yield
        finally:
            self.set_aside[purpose] += self.seconds - before

    def halt_if_due(self) -> None:
        """Raises `Halt` for Ctrl-C, a callback or the time limit."""
        if self.is_interrupted:
            raise Halt(Stop.INTERRUPTED)
        if self.is_cancelled:
            raise Halt(Stop.CALLBACK)
        if self.remaining <= 0:
            raise Halt(Stop.MAX_SECONDS)

    @contextmanager
    def noting_stops(self) -> Iterator[None]:
        """For a callback: `StopIteration` or Ctrl-C in the block asks the run to stop."""
        try:
            yield
        except StopIteration:
            self.is_cancelled = True
        except KeyboardInterrupt:
            self.is_interrupted = True

    @contextmanager
    def interruptible(self) -> Iterator[None]:
        """For a long call that changes no state: Ctrl-C abandons it at once, with `Halt`."""
        try:
            self._raises_at_once = True
            if self.is_interrupted:
                raise KeyboardInterrupt
            yield
        except KeyboardInterrupt:
            self.is_interrupted = True
            raise Halt(Stop.INTERRUPTED) from None
        finally:
            self._raises_at_once = False

    @contextmanager
    def catching_ctrl_c(self) -> Iterator[None]:
        """A second one raises as usual. A handler of the caller's own is left alone."""

        def note(number: int, frame: object) -> None:
            self.is_interrupted = True
            signal.signal(signal.SIGINT, signal.default_int_handler)
            if self._raises_at_once:
                raise KeyboardInterrupt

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
