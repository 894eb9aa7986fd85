"""Studies as people write them: with branches, a pruner, a changed range, noise or a real model.

Raise `version` whenever the work changes.
"""

import math
import time
import warnings
from functools import partial
from typing import Any

import numpy as np

from .tracking import (
    ERROR_FLOOR,
    Suite,
    and_new,
    joules,
    part,
    samples,
    skip_unless_long,
    skip_without,
    skip_without_modules,
    tracked,
    tracked_energy,
)

bayes = part("bayes")


class Problem:
    """The seed picks the instance. `error` has no noise, and is the regret where that is known."""

    def __init__(self, seed: int, trials: int) -> None:
        self.seed, self.trials = seed, trials
        self.random = np.random.default_rng([seed, 1])
        self.best = self.random.uniform(-1.5, 1.5, 8)

    def squares(self, trial: Any, *axes: int) -> float:
        return sum((trial.suggest_float(f"x{n}", -3, 3) - self.best[n]) ** 2 for n in axes)

    def error(self, trial: Any) -> float:
        raise NotImplementedError

    def __call__(self, trial: Any) -> float:
        return self.error(trial)


class Conditional(Problem):
    """Three models with two parameters each, and two that they share."""

    def error(self, trial: Any) -> float:
        model = trial.suggest_categorical("model", [0, 1, 2])
        gap = 0.5 * ((model + self.seed) % 3)
        return gap + self.squares(trial, 0, 1, 2 * model + 2, 2 * model + 3)


class Pruned(Problem):
    def error(self, trial: Any) -> float:
        return self.squares(trial, *range(5))

    def __call__(self, trial: Any) -> float:
        import optuna

        value = self.error(trial)
        for step in range(81):
            trial.report(value + 3 / (1 + step), step)
            if trial.should_prune():
                raise optuna.TrialPruned
        return value


class Widened(Problem):
    """One range takes in the optimum only for the second half."""

    def error(self, trial: Any) -> float:
        high = -2 if trial.number < self.trials // 2 else 3
        return (trial.suggest_float("x0", -3, high) - self.best[0]) ** 2 + self.squares(
            trial, 1, 2, 3
        )


class Noisy(Problem):
    """Branin's function, with noise of 1."""

    def error(self, trial: Any) -> float:
        x = trial.suggest_float("x", -5, 10) - self.best[0]
        y = trial.suggest_float("y", 0, 15) - self.best[1]
        ripple = (10 - 1.25 / math.pi) * (1 + math.cos(x))
        return (y - 1.275 * (x / math.pi) ** 2 + 5 * x / math.pi - 6) ** 2 + ripple

    def __call__(self, trial: Any) -> float:
        return self.error(trial) + self.random.normal()


class Svr(Problem):
    """The cross-validated squared error on the standardised diabetes data."""

    def __init__(self, seed: int, trials: int) -> None:
        from sklearn import datasets, model_selection, preprocessing

        self._data = [preprocessing.scale(n) for n in datasets.load_diabetes(return_X_y=True)]
        self._folds = model_selection.KFold(3, shuffle=True, random_state=seed)

    def error(self, trial: Any) -> float:
        from sklearn.svm import SVR

        ranges = {"C": (1e-3, 1e3), "gamma": (1e-5, 10), "epsilon": (1e-3, 1)}
        params = {name: trial.suggest_float(name, *ends, log=True) for name, ends in ranges.items()}
        model, (x, y) = SVR(max_iter=3000, **params), self._data
        misses = (model.fit(x[n], y[n]).predict(x[m]) - y[m] for n, m in self._folds.split(x))
        return float(np.mean([np.mean(each**2) for each in misses]))


PROBLEMS = {each.__name__.lower(): each for each in (Conditional, Pruned, Widened, Noisy, Svr)}


class _Studies(Suite):
    version, trials, seeds = "1", 50, 20

    def sampler(self, name: str, seed: int) -> Any:
        raise NotImplementedError

    def setup(self, kind: str, name: str) -> None:
        skip_without_modules("optuna", *["sklearn"] * (kind == "svr"))

    def _error(self, kind: str, name: str, trials: int, seed: int) -> float:
        """Of a whole study's best trial."""
        import optuna

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        problem, pruner = PROBLEMS[kind](seed, trials), optuna.pruners.SuccessiveHalvingPruner(1)
        with warnings.catch_warnings(action="ignore"):  # of fits that are cut short
            study = optuna.create_study(sampler=self.sampler(name, seed), pruner=pruner)
            study.optimize(problem, n_trials=trials)
            return max(float(problem.error(study.best_trial)), ERROR_FLOOR)

    @tracked("error", "error", timeout=900)
    def track_error(self, kind: str, name: str) -> dict[str, Any]:
        return samples(self._error(kind, name, self.trials, seed) for seed in range(self.seeds))


class Sampler(_Studies):
    """Time and energy take in the objective, which matters only for `svr`."""

    title = "Kinds of study, 50 trials"
    param_names = ("kind", "backend")
    params = (list(PROBLEMS), and_new("bayes", "cpu", "numba"))

    def sampler(self, name: str, seed: int) -> Any:
        return bayes.GPSampler(backend=name, seed=seed)

    def setup(self, kind: str, name: str) -> None:
        skip_without("bayes", name)
        super().setup(kind, name)
        self._error(kind, name, min(self.trials, 20), 0)  # imports, and loads the kernels

    @tracked("time", "seconds/suggestion")
    def track_time(self, kind: str, name: str) -> dict[str, Any]:
        def seconds(seed: int) -> float:
            started = time.perf_counter()
            self._error(kind, name, self.trials, seed)
            return (time.perf_counter() - started) / self.trials

        return samples(map(seconds, range(3)))

    @tracked_energy("cpu", "suggestion")
    def track_cpu_energy(self, kind: str, name: str) -> float:
        return joules("cpu", partial(self._error, kind, name, self.trials, 0)) / self.trials


class Peers(_Studies):
    """Optuna's samplers on the same studies. They change with Optuna, and not with a commit."""

    title = "Kinds of study, 50 trials, Optuna's samplers"
    param_names = ("kind", "sampler")
    params = (list(PROBLEMS), ["TPE", "grouped TPE", "GP", "Random"])

    def sampler(self, name: str, seed: int) -> Any:
        import optuna

        options = {"multivariate": True, "group": True} if "grouped" in name else {}
        return getattr(optuna.samplers, f"{name.split()[-1]}Sampler")(seed=seed, **options)

    def setup(self, kind: str, name: str) -> None:
        skip_unless_long()
        skip_without("bayes", "numba")  # with nothing of ours to set them beside
        super().setup(kind, name)
        skip_without_modules(*["torch"] * (name == "GP"))
