"""The autotuner with workers. Raise a class's `version` whenever its work changes."""

import inspect
import math
import tempfile
import time
from concurrent.futures import Future
from typing import Any

from .tracking import ERROR_FLOOR, Suite, joules, part, samples, skip_if, tracked, tracked_energy

nemo = part("nemo")

WORKERS = 8


def skip_without_workers() -> None:
    has_workers = nemo and "workers" in inspect.signature(nemo.tune).parameters
    skip_if(None if has_workers else "this commit has no nemo.tune(workers=)")


class SlowBuild(Suite):
    """A command whose every build sleeps and then writes the same file. Repeats are included."""

    title = "8 workers on a build of 2 s"
    version, seconds, budget = "1", 2.0, 16

    def setup(self) -> None:
        skip_without_workers()
        self._folder = tempfile.TemporaryDirectory()

    def teardown(self) -> None:
        if hasattr(self, "_folder"):  # asv calls this after a skip too
            self._folder.cleanup()

    def _seconds(self) -> float:
        build = ["sh", "-c", f"sleep {self.seconds}; echo {{x}} > a.out"]
        command = nemo.Command("cat a.out", build=build, cwd=self._folder.name)
        started = time.perf_counter()
        nemo.tune(command, {"x": range(self.budget)}, prefer="time", seed=1, workers=WORKERS)
        return time.perf_counter() - started

    @tracked("time", "seconds/build")
    def track_time(self) -> float:
        """The speed-up is at least 2 s over this, since a serial run builds again for repeats."""
        return self._seconds() / self.budget

    @tracked_energy("cpu", "run")
    def track_cpu_energy(self) -> float:
        return joules("cpu", self._seconds)


class Throughput(Suite):
    """A function that is all but free, so that only the workers' own cost is left."""

    title = "Tuning a function on 2 processes"
    version, budget = "1", 2000

    def setup(self) -> None:
        skip_without_workers()

    @tracked("time", "seconds/evaluation")
    def track_time(self) -> float:
        options = {"max_evals": self.budget, "backend": "random", "seed": 1, "noisy": False}
        started = time.perf_counter()
        nemo.tune(lambda config: config["x"], {"x": (0.0, 1.0)}, prefer="y", workers=2, **options)
        return (time.perf_counter() - started) / self.budget


class InOrder:
    """An executor that works at once, so that a seed fixes the run."""

    def __init__(self, width: int) -> None:
        self.max_workers = width

    def submit(self, function: Any, *arguments: Any) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_result(function(*arguments))
        return future


class Answer(Suite):
    """What it costs to choose each configuration before the last seven are known."""

    title = "The matrix product's table, with workers"
    version, seeds, budget = "1", 30, 20
    param_names = ("workers",)
    params = ([1, WORKERS],)

    def setup(self, workers: int) -> None:
        skip_without_workers()

    @tracked("answer's distance from the best", "error")
    def track_error(self, workers: int) -> dict[str, Any]:
        table = nemo.problems.matmul()
        trials = nemo.tune(table, prefer="time_ms", backend="exhaustive").trials
        times = {tuple(each.config.values()): each.metrics["time_ms"] for each in trials}
        options = {"prefer": "time_ms", "max_evals": self.budget, "noisy": False}

        def error(seed: int) -> float:
            found = nemo.tune(
                lambda config: times[tuple(config.values())],
                table.space,
                restrictions=[lambda config: tuple(config.values()) in times],
                workers=InOrder(workers),
                seed=seed,
                **options,
            )
            return max(math.log(found.value / min(times.values())), ERROR_FLOOR)

        return samples(map(error, range(self.seeds)))
