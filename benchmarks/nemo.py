"""The autotuner. Raise a class's `version` whenever its work changes."""

import math
import tempfile
import time
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from .tracking import (
    ERROR_FLOOR,
    Suite,
    and_new,
    joules,
    meter,
    part,
    samples,
    skip_if,
    skip_unless_long,
    skip_without,
    tracked,
    tracked_energy,
)

nemo = part("nemo")

PREFER = [("time_ms", 0.2), "power_w"]
EVALUATIONS = {"kno1": 62, "oka1": 53, "oka2": 59, "vlmop2": 56, "vlmop3": 87}
EVALUATIONS |= {"dtlz1a": 141, "dtlz2a": 209, "dtlz4a": 241, "dtlz7a": 223}
FEW_EVALUATIONS = {"vlmop2": 20}


@cache
def published_runs(backend: str, name: str, evaluations: int, seeds: int) -> list[Any]:
    problem = nemo.problems.PUBLISHED[name]
    options = {"prefer": problem.prefer, "max_evals": evaluations, "noisy": False}
    return [
        nemo.tune(problem, problem.space, backend=backend, seed=seed, **options)
        for seed in range(seeds)
    ]


class Published(Suite):
    """The nine problems, at the published counts. Each sample is a seed."""

    title = "The published problems"
    version, seeds, evaluations, is_long = "1", 7, EVALUATIONS, True
    param_names = ("backend", "problem")
    params = (["model", "simplex"], list(EVALUATIONS))

    def setup(self, backend: str, problem: str) -> None:
        if self.is_long:
            skip_unless_long()
        skip_without("nemo", backend)
        self._problem = nemo.problems.PUBLISHED[problem]

    def _scores(self, score: Any, backend: str, name: str) -> dict[str, Any]:
        results = published_runs(backend, name, self.evaluations[name], self.seeds)
        return samples(max(score(each), ERROR_FLOOR) for each in results)

    @tracked("answer's distance from the ideal", "error")
    def track_quality(self, backend: str, problem: str) -> dict[str, Any]:
        return self._scores(self._problem.quality, backend, problem)

    @tracked("mean distance from the ideal", "error")
    def track_efficiency(self, backend: str, problem: str) -> dict[str, Any]:
        return self._scores(self._problem.efficiency, backend, problem)


class EarlyAnswer(Published):
    """One problem, at about a third of its published count, which is quick enough for the gate."""

    title = "A published problem, 20 evaluations"
    version, seeds, evaluations, is_long = "1", 30, FEW_EVALUATIONS, False
    params = (["model"], list(FEW_EVALUATIONS))


class Table(Suite):
    """14% of the matrix product's table, for time with 20% leeway and then power."""

    title = "The matrix product's table"
    version, seeds, budget = "1", 40, 45
    param_names = ("backend",)
    params = (and_new("nemo", "cpu", "model", "simplex", "random"),)

    def setup(self, backend: str) -> None:
        skip_without("nemo", backend)
        has_table = any(Path(nemo.__file__).parent.glob("*.csv"))
        skip_if(None if has_table else "this commit has no built-in table")
        self._table = nemo.problems.matmul()

    def _allowed(self) -> list[tuple[float, float]]:
        """The time and power of each configuration that is within the leeway."""
        trials = nemo.tune(self._table, prefer=PREFER, backend="exhaustive").trials
        measured = [(each.metrics["time_ms"], each.metrics["power_w"]) for each in trials]
        slowest = 1.2 * min(measured)[0]
        return [each for each in measured if each[0] <= slowest]

    def _results(self, backend: str, seeds: int) -> list[Any]:
        options = {"prefer": PREFER, "max_evals": self.budget, "backend": backend}
        return [nemo.tune(self._table, seed=seed, **options) for seed in range(seeds)]

    @tracked("runs for each hit", "runs/success")
    def track_runs_per_hit(self, backend: str) -> float:
        """With no hit at all, it counts half of one."""
        times, powers = zip(*self._allowed(), strict=True)
        slowest, hungriest = max(times), 1.05 * min(powers)
        answers = [each.metrics for each in self._results(backend, self.seeds)]
        hits = sum(n["time_ms"] <= slowest and n["power_w"] <= hungriest for n in answers)
        return self.seeds / (hits or 0.5)

    @tracked("mean distance from the ideal", "error")
    def track_efficiency(self, backend: str) -> dict[str, Any]:
        """In logarithms of time and power. It still moves when every seed is a hit."""
        ideal = min(self._allowed(), key=lambda each: each[1])

        def distance(trial: Any) -> float:
            measured = trial.metrics["time_ms"], trial.metrics["power_w"]
            return math.dist(np.log(measured), np.log(ideal))

        results = self._results(backend, min(self.seeds, 16))
        return samples(np.mean([distance(trial) for trial in each.trials]) for each in results)


def bowl(config: dict[str, int]) -> dict[str, float]:
    powers = [math.log2(each) for each in config.values()]
    distance = sum((each - axis) ** 2 for axis, each in enumerate(powers))
    return {"time_ms": 1 + distance / 20, "power_w": 100 + sum(powers)}


class CpuOverhead(Suite):
    """The tuner's own cost, in a space of 10⁹ points with an objective that is all but free."""

    title = "The tuner itself, 10⁹ points"
    version, device, seeds, budget = "1", "cpu", 3, 100
    param_names = ("backend",)
    params = (and_new("nemo", "cpu", "model", "simplex"),)

    def setup(self, backend: str) -> None:
        skip_without("nemo", backend)
        self._seconds_each(backend, 0, 20)

    def _seconds_each(self, backend: str, seed: int, budget: int) -> float:
        space = {f"p{axis}": [2**power for power in range(10)] for axis in range(9)}
        options = {"max_evals": budget, "backend": backend, "seed": seed, "noisy": False}
        started = time.perf_counter()
        nemo.tune(bowl, space, prefer=PREFER, **options)
        return (time.perf_counter() - started) / budget

    @tracked("time", "seconds/evaluation")
    def track_time(self, backend: str) -> dict[str, Any]:
        return samples(self._seconds_each(backend, n, self.budget) for n in range(self.seeds))

    @tracked_energy("cpu", "run")
    def track_cpu_energy(self, backend: str) -> float:
        return joules("cpu", lambda: self._seconds_each(backend, 0, self.budget))


SCALE = """
extern "C" __global__ void scale(float* out, const float* in) {
  const int first = blockIdx.x * blockDim.x * EACH + threadIdx.x;
#pragma unroll
  for (int n = 0; n < EACH; ++n) out[first + n * blockDim.x] = 2 * in[first + n * blockDim.x];
}
"""


class LargeTable(Suite):
    """The time for each row must not grow with the rows."""

    title = "Reading and tuning a CSV table"
    version, rows = "1", 20_000
    param_names = ("size", "values")
    params = (("small", "large"), ("grid", "distinct"))

    def setup(self, size: str, values: str) -> None:
        skip_without("nemo", "random")
        self._rows = self.rows * (4 if size == "large" else 1)
        random, places = np.random.default_rng(0), np.arange(self._rows)
        columns = [places // 20**axis % 20 for axis in range(4)]
        if values == "distinct":
            columns = [random.permutation(places) * step for step in (3, 5, 0.5, 0.25)]
        self._folder = tempfile.TemporaryDirectory()
        self._path = Path(self._folder.name, "table.csv")
        table = np.column_stack([*columns, random.uniform(1, 2, self._rows)])
        np.savetxt(self._path, table, "%.9g", ",", header="a,b,c,d,time", comments="")

    def teardown(self, size: str, values: str) -> None:
        if hasattr(self, "_folder"):  # asv calls this after a skip too
            self._folder.cleanup()

    @tracked("time", "seconds/row")
    def track_time(self, size: str, values: str) -> float:
        started = time.perf_counter()
        nemo.tune(nemo.read(self._path), prefer="time", max_evals=20, backend="random", seed=1)
        return (time.perf_counter() - started) / self._rows


class GpuRun(Suite):
    """A whole run on a real kernel, for time and then power: compiling, checking and metering."""

    title = "Tuning a kernel, GPU"
    version, device, budget = "1", "cuda", 8
    param_names = ("backend",)
    params = (["model"],)

    def setup(self, backend: str) -> None:
        skip_without("nemo", backend)
        skip_without("de", "cupy")
        nemo.tune(bowl, {"x": (1, 99)}, prefer=PREFER, max_evals=12, backend=backend)

    @tracked_energy("gpu", "run")
    def track_gpu_energy(self, backend: str) -> float:
        data = np.arange(2**23, dtype=np.float32)
        kernel = nemo.Kernel(
            SCALE,
            "scale",
            [nemo.Output(2 * data), data],
            grid=lambda config: data.size // (config["THREADS"] * config["EACH"]),
            block=lambda config: config["THREADS"],
            runtime="cupy",
        )
        space = {"THREADS": [32, 64, 128, 256, 512, 1024], "EACH": [1, 2, 4, 8, 16]}
        options = {"max_evals": self.budget, "backend": backend, "seed": 1, "noisy": False}
        with meter.Meter() as block:
            nemo.tune(kernel, space, prefer=[("time", 0.2), "power"], **options)
        return float(block.gpu.joules)
