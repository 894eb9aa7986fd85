"""What a worker can be asked to do."""

from __future__ import annotations

import importlib
import os
import pickle
import random
import sys
from numbers import Number
from pathlib import Path
from typing import Any

from asv_runner import run
from asv_runner.benchmarks.mark import SkipNotImplemented
from asv_runner.benchmarks.timeraw import TimerawBenchmark

from . import discovery
from .origin import Origin
from .timing import OtherWork, Timer

_CACHE = "cache.pickle"


class Tasks:
    """Each public method answers the request of that name, and returns the reply."""

    def __init__(self, suite: str, origin: Origin) -> None:
        self._suite, self._origin = suite, origin
        self._timer: Timer | None = None
        self._has_run = False

    def enter(self, folder: str) -> dict[str, Any]:
        os.chdir(folder)
        return {}

    def discover(self, avoid: list[str], progress: str) -> dict[str, Any]:
        return discovery.discover(self._suite, avoid, Path(progress))

    def fill_cache(self, place: list[Any], seed: int) -> dict[str, Any]:
        benchmark = discovery.load(*place)
        _seed(seed)
        try:
            cache = benchmark.do_setup_cache()
        except NotImplementedError as reason:
            return _skipped(repr(reason))
        with open(_CACHE, "wb") as stream:
            pickle.dump(cache, stream)
        return {}

    def prepare(
        self, place: list[Any], wanted: list[Any], count: int, seed: int, calibrate: bool
    ) -> dict[str, Any]:
        """`wanted` holds the index and label of each parameter combination, out of `count`."""
        self._benchmark = benchmark = discovery.load(*place)
        if discovery.is_switched_off(benchmark):
            return _skipped("it is marked with skip_benchmark")
        if isinstance(benchmark, TimerawBenchmark) and self._origin.stray_without_hook:
            return {"stray": self._origin.stray_without_hook}
        labels = discovery.labels(benchmark)
        # The package may supply the parameters, so their order can differ between the sides.
        if len(labels) != count and any(label not in labels for _, label in wanted):
            raise LookupError("the benchmark has no such parameters here")
        self._indexes = [labels.index(label) if label in labels else i for i, label in wanted]
        if benchmark.setup_cache_key is not None:
            with open(_CACHE, "rb") as stream:
                benchmark.set_cache(pickle.load(stream))
        try:
            self._set_up(self._indexes[0], seed)
            if not calibrate:
                return {}
            self._timer = Timer(benchmark)
            return self._timer.calibrate()
        except SkipNotImplemented as reason:
            return self._skip(reason)

    def sample(self, seed: int, core: int | None = None, **sizes: Any) -> dict[str, Any]:
        if core is not None and sys.platform == "linux":
            os.sched_setaffinity(0, {core})  # this thread alone
        try:
            with OtherWork() as others:
                if self._timer:
                    values = self._timer.sample(**sizes, is_pinned=core is not None)
                else:
                    values = [value for index in self._indexes for value in self._call(index, seed)]
        except SkipNotImplemented as reason:
            return self._skip(reason)
        return {"values": values, "is_parallel": others.seen}

    def run_for_asv(self, folder: str, arguments: list[str]) -> dict[str, Any]:
        """What asv would start a process for."""
        os.chdir(folder)
        run._run(arguments)
        return {}

    def finish(self) -> dict[str, Any]:
        self._benchmark.do_teardown()
        return {}

    def _set_up(self, index: int, seed: int) -> None:
        self._benchmark.set_param_idx(index)
        _seed(seed)
        if self._benchmark.do_setup():
            raise SkipNotImplemented

    def _skip(self, reason: Exception) -> dict[str, Any]:
        reply = _skipped(str(reason))
        self._benchmark.do_teardown()
        return reply

    def _call(self, index: int, seed: int) -> list[float]:
        if self._has_run:
            self._benchmark.do_teardown()
            self._set_up(index, seed)
        self._has_run = True
        result = self._benchmark.do_run()
        if isinstance(result, dict) and "samples" in result:
            result = result["samples"]
        result = result.tolist() if hasattr(result, "tolist") else result
        values = result if isinstance(result, (list, tuple)) and result else [result]
        if not all(isinstance(value, Number) or hasattr(value, "item") for value in values):
            raise TypeError(f"the benchmark returned {result!r:.80}, which is not a number")
        return [float(value) for value in values]


def _skipped(reason: str) -> dict[str, Any]:
    """asv_runner only prints why a `setup` skipped, so the gate reads every reason from there."""
    if reason:
        print(f"asv: skipped: {reason}")
    return {"skipped": True}


def _seed(seed: int) -> None:
    """Both sides draw the same numbers. A benchmark that sets its own seed overrides this."""
    random.seed(seed)
    if "numpy" in sys.modules:
        importlib.import_module("numpy.random").seed(seed)
