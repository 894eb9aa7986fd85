"""An ordinary Optuna study, with a float on a log scale, an integer and a category."""

import math

import optuna

from optidyno import bayes


def loss(trial: optuna.Trial) -> float:
    """Stands in for training a model."""
    rate = trial.suggest_float("rate", 1e-5, 1, log=True)
    layers = trial.suggest_int("layers", 1, 12)
    activation = trial.suggest_categorical("activation", ["relu", "gelu", "tanh"])
    return (math.log10(rate) + 3) ** 2 + (layers - 4) ** 2 / 8 + (activation != "gelu")


optuna.logging.set_verbosity(optuna.logging.WARNING)
study = optuna.create_study(sampler=bayes.GPSampler(seed=1))
study.optimize(loss, n_trials=40)
print(f"loss {study.best_value:.4f} at {study.best_params}")
