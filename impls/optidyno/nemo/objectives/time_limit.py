"""Interrupts a Python function that has run for too long."""

import _thread
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

_Handler = Callable[..., None]


class Overdue(BaseException):
    """Not an `Exception`, which the objective might catch. Its argument is whose limit it was."""


@contextmanager
def time_limit(seconds: float | None, owner: object) -> Iterator[None]:
    """Where the call cannot be interrupted, it is still judged when it ends."""
    if seconds is None:
        yield
        return

    def ring(*_: object) -> None:
        raise Overdue(owner)

    if threading.current_thread() is not threading.main_thread():
        interrupter = None
    elif hasattr(signal, "setitimer"):
        interrupter = None if signal.getitimer(signal.ITIMER_REAL)[0] else _alarm
    else:
        interrupter = _timer if signal.getsignal(signal.SIGTERM) is signal.SIG_DFL else None
    started = time.perf_counter()
    with interrupter(seconds, ring) if interrupter else nullcontext():
        yield
    if time.perf_counter() - started > seconds:
        raise Overdue(owner)


@contextmanager
def _alarm(seconds: float, ring: _Handler) -> Iterator[None]:
    before = signal.signal(signal.SIGALRM, ring)
    try:
        try:
            signal.setitimer(signal.ITIMER_REAL, seconds)
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
    finally:
        signal.signal(signal.SIGALRM, before or signal.SIG_DFL)


@contextmanager
def _timer(seconds: float, ring: _Handler) -> Iterator[None]:
    """For Windows, which has no alarm and never sends SIGTERM. It cannot cut a sleep short."""
    timer = threading.Timer(
        min(seconds, threading.TIMEOUT_MAX), _thread.interrupt_main, [signal.SIGTERM]
    )
    signal.signal(signal.SIGTERM, ring)
    try:
        try:
            timer.start()
            yield
        finally:
            timer.cancel()
            timer.join()
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
