"""`bayes.minimize` with integers, log scales, constraints and workers.

Raise a class's `version` whenever its work changes.
"""

import inspect
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from scipy.optimize import LinearConstraint, NonlinearConstraint

from .tracking import ERROR_FLOOR, Suite, joules, part, samples, skip_if, tracked, tracked_energy

bayes = part("bayes")

RECIPE = np.array([0.4, 0.3, 0.2, 0.1, 0.0, 0.0])
CENTRE = np.array([31.0, -12.0, 7.0, 55.0])


def training(x: Any) -> float:
    rate, decay, width, layers = np.log10(x[0]), np.log10(x[1]), np.log2(x[2] / 96), x[3]
    return float((rate + 3 + width / 4) ** 2 + (decay + 5) ** 2 / 9 + width**2 + abs(layers - 5))


PROBLEMS: dict[str, dict[str, Any]] = {  # the least value of each is 0
    "integers and logs": {
        "func": training,
        "bounds": [(1e-6, 1, "log"), (1e-9, 1, "log"), (8, 2048, "log"), (1, 12)],
        "integrality": [False, False, True, True],
    },
    "mixture": {
        "func": lambda x: ((x - RECIPE) ** 2).sum() + x[4:].sum(),
        "bounds": [(0, 1)] * 6,
        "constraints": LinearConstraint(np.ones(6), 1, 1),
    },
    "edge of a tiny ball": {
        "func": lambda x: ((x - CENTRE - 1) ** 2).sum() - 1,
        "bounds": [(-100, 100)] * 4,
        "constraints": NonlinearConstraint(lambda x: ((x - CENTRE) ** 2).sum(), -np.inf, 1),
    },
}


def require(argument: str) -> None:
    has_it = hasattr(bayes, "minimize") and argument in inspect.signature(bayes.minimize).parameters
    skip_if(None if has_it else f"this commit has no bayes.minimize({argument}=)")
    bayes.minimize(np.sum, [(0, 1)], max_evals=12)  # imports and compiles


class Variables(Suite):
    """Whole runs, with the search for feasible points that comes before them."""

    title = "bayes.minimize, 25 evaluations"
    version, budget, seeds = "1", 25, 6
    param_names = ("problem",)
    params = (list(PROBLEMS),)

    def setup(self, problem: str) -> None:
        require("constraints")

    def _value(self, problem: str, seed: int = 0) -> float:
        return float(bayes.minimize(**PROBLEMS[problem], max_evals=self.budget, seed=seed).value)

    @tracked("time", "seconds/evaluation")
    def track_time(self, problem: str) -> float:
        started = time.perf_counter()
        self._value(problem)
        return (time.perf_counter() - started) / self.budget

    @tracked_energy("cpu", "run")
    def track_cpu_energy(self, problem: str) -> float:
        return joules("cpu", lambda: self._value(problem))

    @tracked("regret", "error")
    def track_error(self, problem: str) -> dict[str, Any]:
        return samples(max(self._value(problem, seed), ERROR_FLOOR) for seed in range(self.seeds))


class Workers(Suite):
    """Evaluations that sleep. One in four takes five times as long, so batches would wait."""

    title = "bayes.minimize, 4 workers on uneven evaluations"
    version, budget, seeds, seconds, workers = "1", 40, 6, 0.05, 4

    def setup(self) -> None:
        require("workers")

    def _seconds(self) -> float:
        calls, problem = iter(range(self.budget)), PROBLEMS["integers and logs"]

        def slow(x: Any) -> float:
            time.sleep(self.seconds * (1 if next(calls) % 4 else 5))
            return training(x)

        with ThreadPoolExecutor(self.workers) as pool:
            options = {"func": slow, "max_evals": self.budget, "seed": 0, "workers": pool}
            return float(bayes.minimize(**problem | options).seconds)

    @tracked("time", "seconds/evaluation")
    def track_time(self) -> float:
        """With every worker always busy, it would be half of `seconds`."""
        return self._seconds() / self.budget

    @tracked_energy("cpu", "run")
    def track_cpu_energy(self) -> float:
        return joules("cpu", self._seconds)

    @tracked("regret", "error")
    def track_error(self) -> dict[str, Any]:
        """With three results always outstanding. Ask and tell fix the order that they come in."""
        problem = PROBLEMS["integers and logs"]
        options = {"integrality": problem["integrality"], "max_evals": self.budget}

        def error(seed: int) -> float:
            search = bayes.Optimizer(problem["bounds"], seed=seed, **options)
            while not search.done:
                search.ask(self.workers - len(search.pending))
                search.tell(oldest := search.pending[0], training(oldest))
            return max(float(search.result().value), ERROR_FLOOR)

        return samples(map(error, range(self.seeds)))
