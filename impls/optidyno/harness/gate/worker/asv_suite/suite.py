"""An asv suite, as `tasks.Suite`."""

from __future__ import annotations

import importlib
import os
import pickle
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from asv_runner import run
from asv_runner._aux import update_sys_path
from asv_runner.benchmarks.mark import SkipNotImplemented

from .. import completion
from ..prepared import Prepared, Skipped, seed_generators
from . import discovery, kinds

_CACHE = "cache.pickle"


class AsvSuite:
    def __init__(self, folder: str) -> None:
        self._name = os.path.basename(folder)
        update_sys_path(folder)

    def load(self, module: str, then: Callable[[], None]) -> None:
        with suppress(BaseException):  # the worker meets the same error, and reports it
            importlib.import_module(module)
        then()

    def discover(self, avoid: list[str], progress: str) -> dict[str, Any]:
        return discovery.discover(self._name, avoid, Path(progress))

    def fill_cache(self, place: list[Any], seed: int) -> dict[str, Any]:
        benchmark = discovery.load(*place[:3])
        seed_generators(seed)
        try:
            for setup in filter(benchmark._is_parameter_free_setup, benchmark._setups):
                completion.awaiting(setup)()
            cache = completion.awaiting(benchmark._setup_cache)()
        except NotImplementedError as reason:
            raise Skipped(repr(reason)) from None
        with open(_CACHE, "wb") as stream:
            pickle.dump(cache, stream)
        return {}

    def run(self, serve: Callable[[Prepared], None], **which: Any) -> None:
        prepared = _choose(**which)
        try:
            prepared.set_up(which["seed"])
            serve(prepared)
        except SkipNotImplemented as reason:
            raise Skipped(str(reason)) from None
        finally:
            prepared.tear_down()

    def run_for_asv(self, folder: str, arguments: list[str]) -> dict[str, Any]:
        """What asv would start a process for."""
        os.chdir(folder)
        run._run(arguments)
        return {}


def _choose(place: list[Any], wanted: list[Any], count: int, seed: int) -> kinds.AsvBenchmark:
    """`wanted` holds the index and label of each parameter combination, out of `count`."""
    benchmark = discovery.load(*place[:3])
    if discovery.is_switched_off(benchmark):
        raise Skipped("it is marked with skip_benchmark")
    labels = discovery.labels(benchmark)
    # The package may supply the parameters, so their order can differ between the sides.
    if len(labels) != count and any(label not in labels for _, label in wanted):
        raise LookupError("the benchmark has no such parameters here")
    indexes = [labels.index(label) if label in labels else i for i, label in wanted]
    if benchmark.setup_cache_key is not None:
        with open(_CACHE, "rb") as stream:
            benchmark.set_cache(pickle.load(stream))
    return kinds.of(benchmark, measures_rise=place[3:] == ["rise"])(benchmark, indexes)
