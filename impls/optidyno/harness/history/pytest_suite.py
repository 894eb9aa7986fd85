"""Lists and runs the checkout's pytest suite on a build, in the gate's workers."""

import math
import os
import random
import statistics
import sys
import time
from contextlib import closing
from typing import Any

from asv.console import log
from asv.runner import BenchmarkResult

from optidyno.harness.builds.builder import Build, Builder, BuildFailed
from optidyno.harness.gate import suites
from optidyno.harness.gate.cases import Case
from optidyno.harness.gate.sampling.processes import Failure, Server
from optidyno.harness.gate.sampling.restarts import Restart, Revision
from optidyno.harness.history.readings import Benchmark
from optidyno.harness.history.store import StoredResults

_RESTARTS, _SEED = 4, 0
_SAMPLING_SECONDS, _MOST_TURNS = 0.25, 25  # in each restart
_SLOW_SECONDS = 10  # a case that has taken this long is not restarted


class PytestSuite:
    """The suite, on one build."""

    def __init__(self, build: Build, builder: Builder) -> None:
        self._project, self.config = builder.project, builder.project.config
        suite = suites.from_checkout(builder.project, None, builder.scratch)
        self._revision = Revision(build, suite, builder)
        self._cases: dict[str, Case] = {}
        self.problems: list[str] = []
        """One for each file that did not load."""

    def discover(self) -> dict[str, Any]:
        """The entries of benchmarks.json. Each test, and each of its figures, is a benchmark."""
        suite = self._revision.suite
        with closing(Restart(random.Random(_SEED))) as restart:
            self._cases, failures = restart.discover(self._revision)
        for place, printed in failures.items():
            cause = printed.strip().splitlines()[-1]
            is_skip = cause.startswith("Skipped")
            if not is_skip and suites.may_hold_benchmarks(self._project, suite, place):
                name = "the suite" if place == suite.name else place
                self.problems.append(f"{name} does not load: {cause}")
        if not self._cases:
            raise BuildFailed("; ".join(self.problems) or suites.why_empty(self._project, suite))
        return {name: _entry(case) for name, case in self._cases.items()}

    def run(self, chosen: Any, results: StoredResults) -> None:
        """The restarts go round all the times, so that no slow spell falls on one of them alone."""
        samples: dict[str, list[float]] = {name: [] for name in chosen}
        spent, draws = dict.fromkeys(chosen, 0.0), random.Random(_SEED)
        for left in reversed(range(_RESTARTS)):
            with closing(Restart(draws)) as restart:
                for name in list(samples):
                    case, began = self._cases[name], time.monotonic()
                    try:
                        samples[name] += self._sample(restart, case)
                    except Failure as failure:
                        del samples[name]
                        results.add_result(chosen[name], _no_value(failure))
                        log.warning(f"{name}: {failure}\n{failure.output}".strip())
                        continue
                    spent[name] += time.monotonic() - began
                    results.add_result(chosen[name], _value(samples[name]), record_samples=True)
                    if not (left and case.benchmark["is_timed"] and spent[name] < _SLOW_SECONDS):
                        write = Benchmark(name, name, case.benchmark["unit"]).write
                        log.info(f"{name}: {write(statistics.median(samples.pop(name)))}")
                    log.flush()

    def _sample(self, restart: Restart, case: Case, may_pin: bool = True) -> list[float]:
        described, revision = case.benchmark, self._revision
        is_repeated = described["is_timed"] and not described["times_first_call"]
        with restart.worker(revision, revision.timeout(case), None, case.module) as worker:
            which = {"place": described["place"], "wanted": [(0, [])], "count": 1}
            plan = worker.ask("prepare", seed=_SEED, calibrate=is_repeated, **which)
            if is_repeated:
                values = _turns(worker, plan["sizes"], may_pin and not plan["is_parallel"])
            else:
                values = worker.ask("sample", seed=_SEED)["values"]
            worker.ask("finish")
        if values is None:
            return self._sample(restart, case, may_pin=False)
        if not all(map(math.isfinite, values)):
            raise Failure("gave NaN or an infinity", is_skip=True)
        return list(values)


def _turns(worker: Server, sizes: dict[str, Any], pins: bool) -> list[float] | None:
    """On one core, waits for it do not count. None if the work turns out to need more cores."""
    core = max(os.sched_getaffinity(0)) if pins and sys.platform == "linux" else None
    values: list[float] = []
    until = time.monotonic() + _SAMPLING_SECONDS
    while not values or (time.monotonic() < until and len(values) < _MOST_TURNS):
        reply = worker.ask("sample", seed=_SEED, core=core, **sizes | {"lead_in": False})
        if reply["is_parallel"] and core is not None:
            return None
        values.append(statistics.median(reply["values"]))
    return values


def _entry(case: Case) -> dict[str, Any]:
    described = case.benchmark
    return {
        **described["settings"],
        **{key: described[key] for key in ("name", "code", "version", "unit")},
        "type": "time" if described["is_timed"] else "track",
        "params": [],
        "param_names": [],
    }


def _value(samples: list[float]) -> Any:
    return BenchmarkResult([statistics.median(samples)], [list(samples)], [1], 0, "", None)


def _no_value(failure: Failure) -> Any:
    """asv stores NaN for a skip, and null for a failure."""
    value, status = (math.nan, 0) if failure.is_skip else (None, 1)
    return BenchmarkResult([value], [None], [None], status, failure.output, None)
