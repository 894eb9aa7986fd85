"""Starts, talks to and ends the processes that run benchmarks. `worker/` is the other end."""

import json
import os
import re
import select
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from optidyno.harness.builds.builder import Build, BuildFailed
from optidyno.harness.builds.process_group import running, send_signal

_WORKER = Path(__file__).parents[1] / "worker" / "__init__.py"
_BOOTSTRAP = """
import sys
sys.path[:] = filter(None, sys.path)
from importlib import import_module, util
sys.modules["_gate"] = util.module_from_spec(util.spec_from_file_location("_gate", sys.argv[1]))
arguments, sys.argv[1:] = sys.argv[2:], []
import_module("_gate.server").main(*arguments)
"""
START_SECONDS, _POLL_SECONDS = 60.0, 0.2
_OUTPUT_BYTES = 4000
_SKIP_REASON = re.compile(r"asv: skipped: (?:\w+\(['\"]?(.*?)['\"]?\) ?$|(.*))", re.M)


class Failure(Exception):
    """A benchmark gave no usable number on one side."""

    def __init__(self, reason: str, output: str = "", *, is_skip: bool = False) -> None:
        super().__init__(reason)
        self.output, self.is_skip = output, is_skip


class Server:
    """One fresh interpreter, and the worker that it is running, if any."""

    def __init__(
        self,
        build: Build,
        arguments: list[str],
        variables: dict[str, str],
        under: tuple[str, ...] = (),
    ) -> None:
        """`arguments` are those of the worker's `server.main`. `under` is a program to run it."""
        self.timeout = START_SECONDS
        """The seconds allowed for each reply."""
        self._name, self._unread = build.name, bytearray()
        self._worker: int | None = None
        self._socket, theirs = socket.socketpair()
        command = [build.python, "-c", _BOOTSTRAP, str(_WORKER), str(theirs.fileno()), *arguments]
        variables = variables | build.variables
        options = {"cwd": build.folder / "tmp", "env": variables, "pass_fds": [theirs.fileno()]}
        with ExitStack() as stack, theirs:
            stack.enter_context(self._socket)
            self._log = stack.enter_context(tempfile.TemporaryFile("a+b", dir=build.folder))
            self._process = stack.enter_context(running([*under, *command], self._log, **options))
            self._resources = stack.pop_all()
        self.is_open = True

    def start_worker(self) -> None:
        self._worker = self.ask("start")["pid"]

    def end_worker(self) -> None:
        if self.is_open and self._worker != self._process.pid:
            self.send("exit")
            with suppress(Failure):
                self._next_message()
                self._worker = None
                self._log.truncate(0)
                return
        self.close()

    def send(self, task: str, **arguments: Any) -> None:
        self._asked = time.monotonic()
        with suppress(ConnectionError):  # `receive` says how it died
            self._socket.sendall(json.dumps({"do": task, **arguments}).encode() + b"\n")

    def receive(self) -> dict[str, Any]:
        """The reply to the last request. A crash, a timeout or a skip raises `Failure`."""
        reply = self._next_message()
        if "exit" in reply:
            raise self._lose(_describe_exit(reply["exit"]))
        if stray := reply.get("stray"):
            raise BuildFailed(
                f"the benchmarks of {self._name} loaded {stray} instead of its build; "
                "uninstall that copy, or pass --asv-env"
            )
        if "error" in reply:
            raise Failure(f"crashed ({reply['error'].splitlines()[0]:.200})", self._output())
        if "skipped" in reply:
            reason = "".join(["", *_SKIP_REASON.findall(self._output())][-1])
            raise Failure(f"skipped ({reason})" if reason else "skipped", is_skip=True)
        return reply

    def ask(self, task: str, **arguments: Any) -> dict[str, Any]:
        self.send(task, **arguments)
        return self.receive()

    def take_output(self) -> str:
        """What has been printed since the last call."""
        output = self._output()
        self._log.truncate(0)
        return output

    def signal_worker(self, number: int) -> None:
        """Signals the worker and all that it has started."""
        if self._worker:
            send_signal(self._worker, number)

    def close(self) -> None:
        self.signal_worker(signal.SIGKILL)
        self._resources.close()
        self.is_open, self._worker = False, None

    def _next_message(self) -> dict[str, Any]:
        waiting = select.poll()
        waiting.register(self._socket, select.POLLIN)
        while b"\n" not in self._unread:
            left = self._asked + self.timeout - time.monotonic()
            received = None
            if waiting.poll(1000 * max(0, min(left, _POLL_SECONDS))):
                received = b""
                with suppress(ConnectionError):
                    received = self._socket.recv(1 << 20)
            if received:
                self._unread += received
            elif received == b"" or self._process.poll() is not None:
                with suppress(subprocess.TimeoutExpired):
                    self._process.wait(_POLL_SECONDS)
                raise self._lose(_describe_exit(self._process.returncode or 0))
            elif left <= 0:
                raise self._lose(f"timed out after {self.timeout:g} s")
        line, _, self._unread = self._unread.partition(b"\n")
        return dict(json.loads(line))

    def _lose(self, reason: str) -> Failure:
        failure = Failure(reason, self._output())
        self.close()
        return failure

    def _output(self) -> str:
        start = max(0, os.fstat(self._log.fileno()).st_size - _OUTPUT_BYTES)
        return os.pread(self._log.fileno(), _OUTPUT_BYTES, start).decode(errors="replace").strip()


def _describe_exit(status: int) -> str:
    cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
    return f"crashed ({cause})"
