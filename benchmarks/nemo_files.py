"""Reading and writing the tuner's files. Raise a class's `version` whenever its work changes."""

import json
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

from .tracking import Suite, joules, part, samples, skip_if, tracked, tracked_energy

nemo = part("nemo")


def t4_results(rows: int) -> dict[str, Any]:
    """As Kernel Tuner writes them: eight parameters, ten run times, and one failure in twenty."""
    results = []
    for row, times in enumerate(np.random.default_rng(0).uniform(1, 2, (rows, 10)).tolist()):
        works = row % 20 != 19
        value = sum(times) / len(times) if works else "RuntimeFailedConfig"
        results.append(
            {
                "timestamp": "2025-01-01 00:00:00.000000+00:00",
                "configuration": {f"p{axis}": 2 ** (row // 4**axis % 4) for axis in range(8)},
                "times": {"compilation": 100 * times[0], "framework": times[1], "runtimes": times},
                "invalidity": "correct" if works else "runtime",
                "correctness": 1,
                "measurements": [{"name": "time", "value": value, "unit": "ms"}],
                "objectives": ["time"],
            }
        )
    return {"schema_version": "1.0.0", "metadata": {"timeunit": "milliseconds"}, "results": results}


class _Files(Suite):
    """The cost of `_work`, for each row."""

    rows: int

    def setup(self) -> None:
        has_formats = hasattr(nemo, "ConfigurationSpace")
        skip_if(None if has_formats else "this commit reads neither T1 nor T4")
        self._folder = tempfile.TemporaryDirectory()
        self._path = Path(self._folder.name, "file.json")
        self._prepare()
        self._work()

    def teardown(self) -> None:
        if hasattr(self, "_folder"):  # asv calls this after a skip too
            self._folder.cleanup()

    def _prepare(self) -> None:
        self._path.write_text(json.dumps(t4_results(self.rows)))

    def _work(self) -> None:
        nemo.read(self._path)

    def _seconds_each(self) -> float:
        started = time.perf_counter()
        self._work()
        return (time.perf_counter() - started) / self.rows

    @tracked("time", "seconds/row")
    def track_time(self) -> dict[str, Any]:
        return samples(self._seconds_each() for _ in range(3))

    @tracked_energy("cpu", "row")
    def track_cpu_energy(self) -> float:
        return joules("cpu", self._work) / self.rows


class ReadT4(_Files):
    title = "Reading T4 results"
    version, rows = "1", 20_000


class WriteT4(_Files):
    title = "Writing T4 results"
    version, rows = "1", 5_000

    def _prepare(self) -> None:
        super()._prepare()
        self._result = nemo.tune(nemo.read(self._path), prefer="time", backend="exhaustive")

    def _work(self) -> None:
        self._result.to_t4({"time": "ms"})


class ReadT1(_Files):
    """A row is a parameter and a condition."""

    title = "Reading a T1 space"
    version, rows = "1", 100

    def _prepare(self) -> None:
        values = "[2**i for i in range(5)] + list(range(32, 1024 + 1, 32))"
        names = [f"p{axis}" for axis in range(self.rows)]
        space = {
            "TuningParameters": [{"Name": n, "Type": "int", "Values": values} for n in names],
            "Conditions": [{"Parameters": [n], "Expression": f"{n} * p0 <= 1024"} for n in names],
        }
        self._path.write_text(json.dumps({"ConfigurationSpace": space}))
