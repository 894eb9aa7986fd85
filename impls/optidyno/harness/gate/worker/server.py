"""Imports a module of benchmarks once, then forks a worker for each benchmark.

Requests and replies are lines of JSON on one socket, which each worker takes over in turn.
"""

from __future__ import annotations

import faulthandler
import json
import os
import signal
import socket
import sys
from contextlib import suppress
from typing import Any, NoReturn

from .asv_suite.quick_import import import_asv_runner
from .origin import Origin
from .tasks import Suite, Tasks


class Connection:
    """This end of the socket to the gate."""

    def __init__(self, descriptor: int) -> None:
        os.set_inheritable(descriptor, False)
        self._socket = socket.socket(fileno=descriptor)
        self._reader = self._socket.makefile("rb")

    def receive(self) -> dict[str, Any] | None:
        return json.loads(self._reader.readline() or "null")  # type: ignore[no-any-return]

    def send(self, **reply: Any) -> None:
        _flush()
        self._socket.sendall(json.dumps(reply).encode() + b"\n")


def main(descriptor: str, folder: str, preload: str, site: str, *modules: str) -> None:
    """Serves the suite in `folder` until the socket closes. `modules` may come only from `site`."""
    gate = Connection(int(descriptor))
    faulthandler.enable()
    suite: Suite
    checkout = json.loads(os.environ.pop("_GATE_CHECKOUT", "[]"))
    if "_GATE_PYTEST" in os.environ:
        paths, parts = json.loads(os.environ.pop("_GATE_PYTEST"))
        origin = Origin(site, list(modules), checkout, [f"{folder}/{each}" for each in parts])
        from .pytest_suite.suite import PytestSuite

        suite = PytestSuite(folder, paths, origin)
    else:
        import_asv_runner()
        from .asv_suite.suite import AsvSuite

        own_name = os.path.basename(folder)
        built = [name for name in modules if name.partition(".")[0] != own_name]
        origin = Origin(site, built, checkout)
        suite = AsvSuite(folder)
    tasks = Tasks(gate, suite, origin)
    if preload:
        suite.load(preload, lambda: _serve(gate, tasks, _has_one_thread_after_a_fork()))
    _serve(gate, tasks, can_fork=True)


def _serve(gate: Connection, tasks: Tasks, can_fork: bool) -> NoReturn:
    while (request := gate.receive()) is not None:
        if request["do"] != "start":  # it was meant for a worker that has died
            continue
        _flush()
        worker = os.fork() if can_fork else 0
        if not worker:
            try:
                gate.send(pid=os.getpid())
                tasks.serve()
            finally:
                os._exit(0)
        gate.send(exit=_wait_for(worker))
    os._exit(0)


def _has_one_thread_after_a_fork() -> bool:
    """A fork loses other threads, such as CUDA's or JAX's. OpenBLAS stops its own for one."""
    if not os.path.isdir("/proc/self/task"):
        return False
    child = os.fork()
    if not child:
        os._exit(0)
    os.waitpid(child, 0)
    return len(os.listdir("/proc/self/task")) == 1


def _wait_for(worker: int) -> int:
    """Ends whatever the worker started, and ends the worker too if the gate is killed."""
    gate = os.getppid()

    def end_if_orphaned(*_: object) -> None:
        if os.getppid() != gate:
            os.killpg(worker, signal.SIGKILL)

    previous = signal.signal(signal.SIGALRM, end_if_orphaned)
    signal.setitimer(signal.ITIMER_REAL, 0.5, 0.5)
    _, status = os.waitpid(worker, 0)
    signal.setitimer(signal.ITIMER_REAL, 0)
    signal.signal(signal.SIGALRM, previous)
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(worker, signal.SIGKILL)
    return os.waitstatus_to_exitcode(status)


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(ValueError, OSError, AttributeError):  # a benchmark may close or replace it
            stream.flush()
