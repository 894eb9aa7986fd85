"""The separate process that runs kernels.

A fault leaves a CUDA context unusable for the rest of its process, and a kernel that never ends can
only be stopped with its process. Either way, the next configuration gets a new one.
"""

import subprocess
import sys
from multiprocessing import Pipe
from multiprocessing.connection import Connection

from optidyno.core.errors import BackendUnavailable
from optidyno.core.workers import end_with_parent
from optidyno.devices.cuda import driver
from optidyno.devices.cuda.selection import open_runtime
from optidyno.nemo.history import FAILED, Measurement
from optidyno.nemo.objectives.kernel.timing import Setup, Timer, Variant

# Not multiprocessing's own start, which would run the user's script again.
_START = f"import sys; sys.path[:] = sys.argv[2:]; import {__name__} as worker; worker.serve()"


class Worker:
    """The tuner's side of that process."""

    def __init__(self, setup: Setup, timeout: float) -> None:
        self._setup, self._timeout = setup, timeout
        self._process: subprocess.Popen[bytes] | None = None

    def _start(self) -> None:
        self._pipe, theirs = Pipe()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-c", _START, str(theirs.fileno()), *sys.path],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        try:
            self._pipe.send(self._setup)
            trouble = self._pipe.recv()
        except (EOFError, ConnectionError):
            trouble = "its process ended"
        if trouble:
            raise BackendUnavailable(f"cannot set up the GPU for the kernel: {trouble}")

    def measure(self, variant: Variant) -> Measurement:
        """Starts a process first if there is none."""
        if self._process is None:
            self._start()
        measurement: Measurement
        try:
            self._pipe.send(variant)
            if self._pipe.poll(self._timeout):
                measurement, is_usable = self._pipe.recv()
            else:
                measurement, is_usable = Measurement.of_timeout(self._timeout), False
        except (EOFError, ConnectionError):
            measurement, is_usable = Measurement.of_failure(FAILED, "it ended its process"), False
        if not is_usable:
            self.close()
        return measurement

    def kill(self) -> None:
        """Ends a measurement that another thread is waiting for."""
        if process := self._process:
            process.kill()

    def close(self) -> None:
        if self._process is not None:
            self._process.kill()
            self._process.wait()
            self._pipe.close()
            self._process = None


def _is_usable(device: int) -> bool:
    try:
        driver.synchronise(device)
    except BackendUnavailable:
        return False
    return True


def serve() -> None:
    """The process's own side: measures each variant that it is sent."""
    end_with_parent()  # or a killed tuner could leave an endless kernel on the GPU
    pipe = Connection(int(sys.argv[1]))
    try:
        setup: Setup = pipe.recv()
        with open_runtime(setup.runtime, f"cuda:{setup.device}") as runtime:
            timer = Timer(setup, runtime)
            pipe.send(None)
            while True:
                variant = pipe.recv()
                try:
                    pipe.send((timer.measure(variant), True))
                except Exception as error:  # each runtime has its own kinds
                    failure = Measurement.of_failure(FAILED, str(error))
                    pipe.send((failure, _is_usable(setup.device)))
    except (EOFError, ConnectionError):
        return
    except Exception as error:
        pipe.send(f"{type(error).__name__}: {error}")
