"""Starts a kernel's compilation on another thread, through Triton's `AsyncCompileMode`."""

import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import Executor, Future
from typing import Any

import triton

from optidyno.nemo.workers.builds import no_build

_RETRIES = 5


def _is_a_race(error: BaseException | None) -> bool:
    """Python 3.11's `ast.parse` can raise SystemError on two threads. Triton may wrap it."""
    return error is not None and (isinstance(error, SystemError) or _is_a_race(error.__context__))


class Compilation:
    """`warm_up` is a launch with `warmup=True`, whose arguments are bound on this thread.

    They must be, since a configuration's hook may change them, as it does a tensor descriptor.
    """

    def __init__(self, warm_up: Callable[[], Any], threads: Executor) -> None:
        self._threads = threads
        self.future: Future[Any] = no_build()

        def begin() -> Any:
            # Leaving the mode would wait for the compilation, so its context is dropped instead.
            triton.AsyncCompileMode(self).__enter__()
            return warm_up()

        self._kernel = contextvars.Context().run(begin)

    def submit(self, compile: Callable[[], Any]) -> Future[Any]:
        """Waits for it to begin, since Triton would keep one that was cancelled as the kernel."""
        begun = threading.Event()

        def run() -> Any:
            begun.set()
            for _ in range(_RETRIES):
                try:
                    return compile()
                except Exception as error:
                    if not _is_a_race(error):
                        raise
            return compile()

        self.future = self._threads.submit(run)
        begun.wait()
        return self.future

    def finish(self) -> None:
        """Gives Triton the kernel, or raises the compiler's error."""
        if hasattr(self._kernel, "result"):
            self._kernel.result()
