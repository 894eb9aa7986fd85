"""Imports a module of benchmarks once, then forks a worker for each benchmark.

Requests and replies are lines of JSON on one socket, which each worker takes over in turn.
"""

from __future__ import annotations

import faulthandler
import importlib
import json
import os
import signal
import socket
import sys
import traceback
from contextlib import suppress
from typing import Any, NoReturn

from .origin import Origin
from .quick_import import import_asv_runner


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


def main(descriptor: str, suite: str, preload: str, site: str, *modules: str) -> None:
    """Serves until the socket closes. `modules` may be imported only from `site`."""
    gate = Connection(int(descriptor))
    faulthandler.enable()
    import_asv_runner()
    from asv_runner._aux import update_sys_path

    from .tasks import Tasks

    suite_name = os.path.basename(suite)
    origin = Origin(site, [name for name in modules if name.partition(".")[0] != suite_name])
    update_sys_path(suite)
    if preload:
        with suppress(BaseException):  # the worker meets the same error, and reports it
            importlib.import_module(preload)
    can_fork = not preload or _has_one_thread_after_a_fork()
    while (request := gate.receive()) is not None:
        if request["do"] != "start":  # it was meant for a worker that has died
            continue
        _flush()
        worker = os.fork() if can_fork else 0
        if not worker:
            _work(gate, Tasks(suite_name, origin), origin)
        gate.send(exit=_wait_for(worker))


def _has_one_thread_after_a_fork() -> bool:
    """A fork loses other threads, such as CUDA's or JAX's. OpenBLAS stops its own for one."""
    if not os.path.isdir("/proc/self/task"):
        return False
    child = os.fork()
    if not child:
        os._exit(0)
    os.waitpid(child, 0)
    return len(os.listdir("/proc/self/task")) == 1


def _work(gate: Connection, tasks: Any, origin: Origin) -> NoReturn:
    try:
        gate.send(pid=os.getpid())
        while (request := gate.receive()) is not None:
            if os.getpgrp() != os.getpid():  # only now does the gate know whom to stop
                os.setpgrp()
            task = request.pop("do")
            if task == "exit":
                break
            try:
                reply = getattr(tasks, task)(**request)
            except BaseException as error:
                traceback.print_exc()
                reply = {"error": f"{type(error).__name__}: {error}".removesuffix(": ")}
            if task != "sample" or "values" not in reply:
                reply.setdefault("stray", origin.loaded_stray())
            gate.send(**reply)
    finally:
        os._exit(0)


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
