"""What a worker can be asked to do."""

from __future__ import annotations

import gc
import importlib
import os
import traceback
from collections.abc import Callable
from functools import partial
from typing import Any, Protocol

from .origin import Origin
from .prepared import Prepared, Skipped
from .timing import Sampler

Reply = dict[str, Any]


class Suite(Protocol):
    """asv's or pytest's. Any other public method that it has answers the request of that name."""

    def load(self, module: str, then: Callable[[], None]) -> None:
        """Imports what it can of that, for workers to share, and calls `then`."""

    def discover(self, avoid: list[str], progress: str) -> Reply:
        """Describes every benchmark. The file `progress` names each module as it loads."""

    def run(self, serve: Callable[[Prepared], None], **which: Any) -> None:
        """Sets up a benchmark, passes it to `serve`, and tears it down."""


class Tasks:
    """Answers the gate's requests.

    pytest hands over a benchmark only in the middle of its test. So the requests from `prepare` to
    `finish` are answered inside the suite's `run`, and an error in one of them ends that.
    """

    def __init__(self, gate: Any, suite: Suite, origin: Origin) -> None:
        self._gate, self._suite, self._origin = gate, suite, origin

    def serve(self) -> None:
        own: dict[str, Callable[..., Reply]] = {"enter": _enter, "prepare": self._prepare}
        while True:
            task, arguments = self._next_request()
            try:
                reply = (own.get(task) or getattr(self._suite, task))(**arguments)
            except Skipped as reason:
                # asv_runner only prints why a `setup` skipped, so the gate reads all reasons there.
                if str(reason):
                    print(f"asv: skipped: {reason}")
                reply = {"skipped": True}
            except BaseException as error:
                traceback.print_exc()
                reply = {"error": f"{type(error).__name__}: {error}".removesuffix(": ")}
            self._send(reply)

    def _prepare(self, calibrate: bool, **which: Any) -> Reply:
        self._suite.run(partial(self._serve_benchmark, calibrate), **which)
        return {}  # to `finish`

    def _serve_benchmark(self, calibrate: bool, benchmark: Prepared) -> None:
        """A request `module.function` calls that function of this package on the benchmark."""
        sampler = Sampler(benchmark)
        if benchmark.is_timed:
            gc.collect()  # so that the two sides' collections fall due alike
        if not benchmark.is_in_process and self._origin.stray_without_hook:
            self._gate.send(stray=self._origin.stray_without_hook)
        else:
            self._send(sampler.calibrate() if calibrate else {})
        while True:
            task, arguments = self._next_request()
            if task == "finish":
                return
            if task == "sample":
                self._gate.send(**sampler.sample(**arguments))
            else:
                name, _, function = task.rpartition(".")
                module = importlib.import_module(f".{name}", __package__)
                self._send(getattr(module, function)(benchmark, **arguments))

    def _next_request(self) -> tuple[str, dict[str, Any]]:
        request = self._gate.receive()
        if request is None or request["do"] == "exit":
            os._exit(0)
        if os.getpgrp() != os.getpid():  # only now does the gate know whom to stop
            os.setpgrp()
        return request.pop("do"), request

    def _send(self, reply: Reply) -> None:
        self._gate.send(stray=self._origin.loaded_stray(), **reply)


def _enter(folder: str) -> Reply:
    os.chdir(folder)
    return {}
