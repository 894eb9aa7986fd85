"""The Gaussian-process sampler, in Optuna. Raise a class's `version` whenever its work changes."""

import time
from functools import cache, partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from .tracking import (
    ERROR_FLOOR,
    Suite,
    and_new,
    joules,
    part,
    samples,
    skip_if,
    skip_unless_long,
    skip_without,
    skip_without_modules,
    tracked,
    tracked_energy,
)

bayes = part("bayes")

STARTUP_TRIALS = 10


def require(backend: str) -> None:
    skip_without("bayes", backend)
    skip_without_modules("optuna", "ioh")


def require_iterations(backend: str) -> None:
    skip_unless_long()
    require(backend)
    has_count = hasattr(bayes.GPSampler, "search_iterations")
    skip_if(None if has_count else "this commit's sampler does not count its iterations")


class Study:
    """Of one BBOB function, less its optimum. Every seed has an instance of its own."""

    def __init__(self, function: int, dim: int, seed: int, **options: Any) -> None:
        import ioh
        import optuna

        optuna.logging.set_verbosity(optuna.logging.WARNING)
        self._problem = ioh.get_problem(function, seed + 1, dim)
        self._names = [f"x{axis}" for axis in range(dim)]
        self.sampler = bayes.GPSampler(seed=seed, **{"n_startup_trials": STARTUP_TRIALS} | options)
        self.study = optuna.create_study(sampler=self.sampler)

    def _objective(self, trial: Any) -> float:
        x = [trial.suggest_float(name, -5, 5) for name in self._names]
        return float(self._problem(x) - self._problem.optimum.y)

    def seconds_each(self, trials: int, **options: Any) -> float:
        started = time.perf_counter()
        self.study.optimize(self._objective, n_trials=trials, **options)
        return (time.perf_counter() - started) / trials

    @property
    def regret(self) -> float:
        return max(float(self.study.best_value), ERROR_FLOOR)


class Outcome(NamedTuple):
    seconds: float
    iterations: float
    regret: float


@cache
def plain_study(backend: str, function: int, dim: int, suggestions: int) -> Outcome:
    """With standardised values, as in the published comparison."""
    study, iterations = Study(function, dim, 0, backend=backend, warp=False), []
    study.seconds_each(STARTUP_TRIALS)
    note = [lambda *_: iterations.append(study.sampler.search_iterations)]
    seconds = study.seconds_each(suggestions, callbacks=note)
    return Outcome(seconds, float(np.mean(iterations)), study.regret)


class Strategies(Suite):
    """The four published ways to search the acquisition function, and the tuned backend.

    Each sample is one BBOB function's study.
    """

    title = "The published strategies"
    version, suggestions, functions = "1", 50, (1, 6, 10, 15, 20)
    param_names = ("backend", "dim")
    params = (["sequential", "stacked", "processes", "greenlet", "numba"], [5, 20, 40])

    def setup_cache(self) -> dict[tuple[str, int], list[tuple[float, ...]]]:
        outcomes = {}
        for backend, dim in product(*self.params):
            try:
                require_iterations(backend)
            except NotImplementedError:
                continue
            plain_study(backend, 1, 2, 2)  # imports, compiles, and starts any workers
            studies = (plain_study(backend, each, dim, self.suggestions) for each in self.functions)
            outcomes[backend, dim] = [tuple(each) for each in studies]
        return outcomes

    setup_cache.timeout = 3600

    def setup(self, outcomes: Any, backend: str, dim: int) -> None:
        require_iterations(backend)
        self._outcomes = [Outcome(*each) for each in outcomes[backend, dim]]

    @tracked("time", "seconds/suggestion")
    def track_time(self, *_: Any) -> dict[str, Any]:
        return samples(each.seconds for each in self._outcomes)

    @tracked("L-BFGS iterations", "iterations")
    def track_iterations(self, *_: Any) -> dict[str, Any]:
        """Of L-BFGS-B, for each start."""
        return samples(each.iterations for each in self._outcomes)

    @tracked("regret", "error")
    def track_error(self, *_: Any) -> float:
        """The geometric mean of the regrets, since the functions' scales differ widely."""
        return float(np.exp(np.mean([np.log(each.regret) for each in self._outcomes])))


class _Whole(Suite):
    """Whole studies of one BBOB function, with the default settings."""

    function, suggestions, dim = 15, 90, 20
    param_names = ("backend",)
    params = (and_new("bayes", "cpu", "numba"),)

    def setup(self, backend: str) -> None:
        require(backend)
        Study(1, 2, 0, backend=backend).seconds_each(STARTUP_TRIALS + 2)

    def _started(self, backend: str, seed: int) -> Study:
        study = Study(self.function, self.dim, seed, backend=backend)
        study.seconds_each(STARTUP_TRIALS)
        return study


class CpuStudy(_Whole):
    title = "100 trials, 20 parameters, CPU"
    version, seeds = "1", 3

    @tracked("time", "seconds/suggestion")
    def track_time(self, backend: str) -> dict[str, Any]:
        studies = (self._started(backend, seed) for seed in range(self.seeds))
        return samples(each.seconds_each(self.suggestions) for each in studies)


class Regret(_Whole):
    title = "100 trials, 20 parameters"
    version, seeds = "1", 15

    @tracked("regret", "error")
    def track_error(self, backend: str) -> dict[str, Any]:
        studies = [self._started(backend, seed) for seed in range(self.seeds)]
        for each in studies:
            each.seconds_each(self.suggestions)
        return samples(each.regret for each in studies)


class EarlyRegret(Regret):
    """On the sphere every suggestion should gain, so a few wasted ones show."""

    title = "25 trials, 5 parameters"
    version, function, suggestions, dim, seeds = "1", 1, 15, 5, 24


class _Resumed(Suite):
    """Suggestions after many random trials."""

    param_names = ("backend",)
    dim, trials, suggestions = 20, 0, 0

    def setup(self, backend: str) -> None:
        require(backend)

    def _resumed(self, backend: str) -> Study:
        """Not in `setup`, which runs even where the energy is then skipped."""
        study = Study(15, self.dim, 0, backend=backend, n_startup_trials=self.trials)
        study.seconds_each(self.trials + 1)
        return study

    def _joules(self, backend: str, counter: str) -> float:
        return joules(counter, partial(self._resumed(backend).seconds_each, 1))

    @tracked("time", "seconds/suggestion")
    def track_time(self, backend: str) -> float:
        return self._resumed(backend).seconds_each(self.suggestions)


class CpuResumed(_Resumed):
    title = "After 200 trials, CPU"
    version, device, trials, suggestions = "1", "cpu", 200, 10
    params = (["sequential", "stacked", "processes", "greenlet", "numba"],)

    @tracked_energy("cpu", "suggestion")
    def track_cpu_energy(self, backend: str) -> float:
        return self._joules(backend, "cpu")


class GpuResumed(_Resumed):
    title = "After 2,000 trials, GPU"
    version, device, trials, suggestions = "1", "cuda", 2000, 100
    params = (and_new("bayes", "cuda", "cuda"),)

    @tracked_energy("gpu", "suggestion")
    def track_gpu_energy(self, backend: str) -> float:
        return self._joules(backend, "gpu")
