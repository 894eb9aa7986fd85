"""The three `Optimizer` classes, asked for batches and told of them in reverse order.

Raise a class's `version` whenever its work changes.
"""

import time
from typing import Any

import numpy as np

from .de import rastrigin_of_rows
from .nemo import PREFER, bowl
from .tracking import ERROR_FLOOR, Suite, joules, part, samples, skip_if, tracked, tracked_energy


class _AskAndTell(Suite):
    """The objectives are all but free, so the time and energy are the optimiser's own."""

    system: str
    batch: int
    budget: int
    seeds: int

    def setup(self) -> None:
        self._module = part(self.system)
        has_class = hasattr(self._module, "Optimizer")
        skip_if(None if has_class else f"this commit has no {self.system}.Optimizer")
        self._run(0)

    def _start(self, **controls: Any) -> Any:
        raise NotImplementedError

    def _values(self, points: Any) -> Any:
        raise NotImplementedError

    def _run(self, seed: int) -> Any:
        search = self._start(max_evals=self.budget, seed=seed)
        while not search.done:
            points = search.ask(self.batch)[::-1]
            search.tell(points, self._values(points))
        return search.result()

    def _seconds_each(self, seed: int) -> float:
        started = time.perf_counter()
        evaluations = self._run(seed).evaluations
        return float((time.perf_counter() - started) / evaluations)

    @tracked("time", "seconds/evaluation")
    def track_time(self) -> dict[str, Any]:
        return samples(map(self._seconds_each, range(3)))

    @tracked_energy("cpu", "evaluation")
    def track_cpu_energy(self) -> float:
        return float(joules("cpu", lambda: self._run(0)) / self._run(0).evaluations)

    @tracked("error", "error")
    def track_error(self) -> dict[str, Any]:
        return samples(max(self._error(self._run(n)), ERROR_FLOOR) for n in range(self.seeds))

    def _error(self, result: Any) -> float:
        return float(result.value)


class De(_AskAndTell):
    title = "de.Optimizer, Rastrigin in 30 variables"
    version, system, batch, budget, seeds = "1", "de", 32, 3000, 15

    def _start(self, **controls: Any) -> Any:
        return self._module.Optimizer([(-5.12, 5.12)] * 30, **controls)

    def _values(self, points: Any) -> Any:
        return rastrigin_of_rows(points)


class Bayes(_AskAndTell):
    title = "bayes.Optimizer, a sphere in 8 variables"
    version, system, batch, budget, seeds = "1", "bayes", 4, 32, 15

    def _start(self, **controls: Any) -> Any:
        return self._module.Optimizer([(-5, 5)] * 8, **controls)

    def _values(self, points: Any) -> Any:
        return ((points - np.linspace(-3, 3, 8)) ** 2).sum(axis=1)


class Nemo(_AskAndTell):
    title = "nemo.Optimizer, 10⁹ points"
    version, system, batch, budget, seeds = "1", "nemo", 4, 32, 15

    def _start(self, **controls: Any) -> Any:
        space = {f"p{axis}": [2**power for power in range(10)] for axis in range(9)}
        return self._module.Optimizer(space, prefer=PREFER, noisy=False, **controls)

    def _values(self, points: Any) -> Any:
        return [bowl(each) for each in points]

    def _error(self, result: Any) -> float:
        """How far the quickest that it found is above the least time, which is 1."""
        return float(result.reference.metrics["time_ms"] - 1)
