import numpy as np
import optuna

import optidyno
from optidyno import bayes
from tests.conftest import skip_or_fail

BACKENDS = {backend.name: backend for backend in optidyno.backends("bayes")}
BOX = [(-5, 5)] * 2


def available(name):
    skip_or_fail(BACKENDS[name].why_not(), needs_gpu=BACKENDS[name].on_gpu)
    return name


def run(objective, trials, directions=("minimize",), catch=(), **options):
    sampler = bayes.GPSampler(**{"seed": 0, **options})
    study = optuna.create_study(sampler=sampler, directions=directions)
    study.optimize(objective, n_trials=trials, catch=catch)
    return study


def floats(trial, count, low=-5, high=5):
    return np.array([trial.suggest_float(f"x{axis}", low, high) for axis in range(count)])


def bowl(trial):
    return float(((floats(trial, 3) - 1) ** 2).sum())


def points(study):
    return [tuple(value for _, value in sorted(each.params.items())) for each in study.trials]


def sphere(x):
    return ((np.asarray(x) - 1) ** 2).sum()


def traced(func, bounds, **options):
    """The result of `minimize`, and the points that it evaluated."""
    seen = []

    def recorded(x, *args):
        seen.append(x.copy())
        return func(x, *args)

    return bayes.minimize(recorded, bounds, **options), np.reshape(seen, (-1, len(bounds)))


def evaluated(func=sphere, **options):
    """As `traced`, on BOX."""
    return traced(func, BOX, **options)
