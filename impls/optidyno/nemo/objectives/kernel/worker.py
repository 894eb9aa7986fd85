"""The separate process that runs kernels.

A fault leaves a CUDA context unusable for the rest of its process, and a kernel that never ends can
only be stopped with its process. Either way, the next configuration gets a new one.
"""

import os
import pickle
import subprocess
import sys
import threading
from contextlib import suppress
from typing import IO, Any

from optidyno.core.errors import BackendUnavailable
from optidyno.core.workers import end_with_parent
from optidyno.devices.cuda import driver
from optidyno.devices.cuda.selection import open_runtime
from optidyno.nemo.history import FAILED, Measurement
from optidyno.nemo.objectives.kernel.timing import Setup, Timer, Variant

# Not multiprocessing's own start, which would run the user's script again. The replies take
# its standard output, which every system can pass on, so what a kernel prints must go elsewhere.
_START = (
    "import os, sys; replies = os.dup(1); os.dup2(os.open(os.devnull, os.O_WRONLY), 1); "
    f"sys.path[:] = sys.argv[1:]; import {__name__} as worker; worker.serve(replies)"
)
_ENDED = (EOFError, OSError, pickle.UnpicklingError)


def _send(pipe: IO[bytes], message: object) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


def _ask(process: subprocess.Popen[bytes], message: object) -> Any:
    assert process.stdin and process.stdout
    _send(process.stdin, message)
    return pickle.load(process.stdout)


class Worker:
    """The tuner's side of that process."""

    def __init__(self, setup: Setup, timeout: float) -> None:
        self._setup, self._timeout = setup, timeout
        self._process: subprocess.Popen[bytes] | None = None

    def _start(self) -> subprocess.Popen[bytes]:
        self._process = subprocess.Popen(
            [sys.executable, "-c", _START, *sys.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        try:
            trouble = _ask(self._process, self._setup)
        except _ENDED:
            trouble = "its process ended"
        if trouble:
            raise BackendUnavailable(f"cannot set up the GPU for the kernel: {trouble}")
        return self._process

    def measure(self, variant: Variant) -> Measurement:
        """Starts a process first if there is none."""
        process, late = self._process or self._start(), threading.Event()

        def end() -> None:
            late.set()
            process.kill()

        measurement: Measurement
        limit = threading.Timer(min(self._timeout, threading.TIMEOUT_MAX), end)
        limit.start()
        try:
            measurement, is_usable = _ask(process, variant)
        except _ENDED:
            measurement, is_usable = Measurement.of_failure(FAILED, "it ended its process"), False
        finally:
            limit.cancel()
        limit.join()
        if late.is_set():
            measurement, is_usable = Measurement.of_timeout(self._timeout), False
        if not is_usable:
            self.close()
        return measurement

    def kill(self) -> None:
        """Ends a measurement that another thread is waiting for."""
        if process := self._process:
            process.kill()

    def close(self) -> None:
        if self._process is not None:
            with suppress(OSError), self._process:  # which closes the pipes, and waits
                self._process.kill()
            self._process = None


def _is_usable(device: int) -> bool:
    try:
        driver.synchronise(device)
    except BackendUnavailable:
        return False
    return True


def serve(descriptor: int) -> None:
    """The process's own side: measures each variant that it is sent."""
    end_with_parent()  # or a killed tuner could leave an endless kernel on the GPU
    requests, replies = sys.stdin.buffer, os.fdopen(descriptor, "wb")
    try:
        setup: Setup = pickle.load(requests)
        with open_runtime(setup.runtime, f"cuda:{setup.device}") as runtime:
            timer = Timer(setup, runtime)
            _send(replies, None)
            while True:
                variant = pickle.load(requests)
                try:
                    _send(replies, (timer.measure(variant), True))
                except Exception as error:  # each runtime has its own kinds
                    failure = Measurement.of_failure(FAILED, str(error))
                    _send(replies, (failure, _is_usable(setup.device)))
    except (EOFError, ConnectionError):
        return
    except Exception as error:
        _send(replies, f"{type(error).__name__}: {error}")
