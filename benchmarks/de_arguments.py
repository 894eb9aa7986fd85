"""Log-scaled bounds and noise. Raise a class's `version` whenever its work changes."""

import inspect
from typing import Any

import numpy as np

from optidyno import de

from .tracking import ERROR_FLOOR, Suite, joules, samples, skip_if, tracked, tracked_energy

TIMES = np.linspace(0, 5, 30)
RATES = np.array([0.7, 0.02, 15.0])
DECAYS = np.array([3.0, 1.0, 2.0]) @ np.exp(-np.outer(RATES, TIMES))


def misfit(x: Any) -> Any:
    curve = x[0] * np.exp(-x[3] * TIMES) + x[1] * np.exp(-x[4] * TIMES)
    return np.sum((curve + x[2] * np.exp(-x[5] * TIMES) - DECAYS) ** 2)


class _Arguments(Suite):
    seeds = 15

    def setup(self, *params: Any) -> None:
        is_offered = "noisy" in inspect.signature(de.minimize).parameters
        skip_if(None if is_offered else "this commit has no log scales or noisy=True")
        self._run(0, *params)

    def _run(self, seed: int, *params: Any) -> tuple[Any, float]:
        """The result, and its true error."""
        raise NotImplementedError

    @tracked("time", "seconds/evaluation")
    def track_time(self, *params: Any) -> dict[str, Any]:
        results = (self._run(seed, *params)[0] for seed in range(5))
        return samples(each.seconds / each.evaluations for each in results)

    @tracked_energy("cpu", "evaluation")
    def track_cpu_energy(self, *params: Any) -> float:
        evaluations = self._run(0, *params)[0].evaluations
        return float(joules("cpu", lambda: self._run(0, *params)) / evaluations)

    @tracked("error", "error")
    def track_error(self, *params: Any) -> dict[str, Any]:
        return samples(max(self._run(n, *params)[1], ERROR_FLOOR) for n in range(self.seeds))


class LogScales(_Arguments):
    """The rates span twelve decades, and a thousand more variables are fixed."""

    title = "Three decays, on log scales"
    version = "1"

    def _run(self, seed: int, *params: Any) -> tuple[Any, float]:
        bounds = [(0, 10)] * 3 + [(1e-6, 1e6, "log")] * 3 + [(1, 1)] * 1000
        options: dict[str, Any] = {"method": "lshade", "backend": "numba", "threads": 1}
        result = de.minimize(misfit, bounds, max_evals=20_000, seed=seed, **options)
        return result, float(result.value)


class Noise(_Arguments):
    """The error is the value at the solution, without its unit Gaussian noise."""

    title = "noisy=True, 5 variables"
    version = "1"
    param_names = ("shape",)
    params = (["sphere", "rosenbrock"],)

    def _run(self, seed: int, *params: Any) -> tuple[Any, float]:
        problem, draw = getattr(de.problems, params[0]), np.random.default_rng(seed)
        shift = draw.uniform(-3, 3, 5)
        result = de.minimize(
            lambda rows: problem(rows - shift) + draw.normal(size=len(rows)),
            [(-5, 5)] * 5,
            vectorized=True,
            noisy=True,
            max_evals=5000,
            seed=seed,
        )
        return result, float(problem(result.solution - shift))
