"""Trials that fail, are invalid, or diverge."""

import math

import numpy as np
import optuna
import pytest

from optidyno import bayes
from tests.bayes.helpers import bowl, floats, run


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("failure", ["nan", "pruned", "raised"])
def test_it_learns_to_avoid_where_trials_fail(failure, seed):
    def objective(trial):
        if (x := trial.suggest_float("x", -5, 5)) <= 4.5:
            return -x
        if failure == "nan":
            return math.nan
        raise optuna.TrialPruned if failure == "pruned" else MemoryError

    study = run(objective, 50, catch=MemoryError, seed=seed)
    assert sum(each.params["x"] > 4.5 for each in study.trials[-20:]) <= 6
    assert study.best_value < -4.45


def test_a_trial_that_is_pruned_before_its_last_parameter_still_counts():
    def early(trial):
        if (x := trial.suggest_float("x", -5, 5)) > 3:
            raise optuna.TrialPruned
        return trial.suggest_float("y", -1, 1) ** 2 - x

    study = run(early, 60)
    assert sum(each.params["x"] > 3 for each in study.trials[-20:]) <= 6 and study.best_value < -2.8


def test_failures_at_random_do_not_put_it_off():
    random = np.random.default_rng(0)
    study = run(lambda trial: bowl(trial) + (math.nan if random.random() < 0.3 else 0), 70)
    assert study.best_value < 0.02


@pytest.mark.parametrize("penalty", [1e6, 1e300, math.inf])
def test_a_huge_penalty_does_not_flatten_the_other_values(penalty):
    def penalised(trial):
        return penalty if floats(trial, 3)[0] < -2 else bowl(trial)

    assert np.median([run(penalised, 60, seed=seed).best_value for seed in range(3)]) < 0.1


def diverging(trial):
    value, x = bowl(trial), trial.params["x0"]
    return value + 10 ** (-40 * x) if x < 0 else value


def test_values_of_every_huge_size_do_not_flatten_the_others():
    study = run(diverging, 50)
    assert study.best_value < 0.01 and abs(study.sampler.recommend(study).value) < 0.05


def test_most_of_the_startup_trials_may_diverge():
    def narrow(trial):
        x = floats(trial, 4, 0, 1)
        return ((x - 0.15) ** 2).sum() + (10 ** (200 * (x[0] - 0.25)) if x[0] > 0.25 else 0)

    assert np.median([run(narrow, 55, seed=seed).best_value for seed in range(3)]) < 1e-3


def test_one_of_several_objectives_may_diverge():
    def both(trial):
        return diverging(trial), ((floats(trial, 3) - 2) ** 2).sum()

    studies = [run(both, 40, directions=["minimize"] * 2, seed=seed) for seed in range(4)]
    assert sum(sum(each.values) < 3.2 for study in studies for each in study.trials) >= 20


def test_feasible_values_stay_apart_far_above_the_infeasible_ones():
    def sized(trial):
        size, rest = trial.suggest_float("size", 0, 1), ((floats(trial, 3) - 1) ** 2).sum()
        trial.set_constraint("size", size - 0.2)
        return math.exp(-30 * (size - 0.2)) * (1 + rest)

    assert np.median([run(sized, 40, seed=seed).best_value for seed in range(5)]) < 1.03


@pytest.mark.parametrize("seed", range(3))
def test_a_valid_combination_is_found_amid_invalid_ones(seed):
    def attention(trial):
        heads, width = trial.suggest_int("heads", 1, 8), trial.suggest_int("width", 8, 64, step=8)
        if width % heads:
            raise optuna.TrialPruned
        return abs(heads - 6) / 10 + abs(width - 48) / 50 + floats(trial, 1)[0] ** 2 / 20

    assert run(attention, 60, seed=seed).best_value < 0.01


def test_avoiding_invalid_combinations_repeats_no_point():
    tried = []

    def func(x):
        tried.append(tuple(x))
        return math.nan if x[0] > 0 else x[1]

    found = bayes.minimize(func, [(0, 1), (0, 33)], integrality=True, max_evals=80, seed=0)
    assert (found.stop, len(tried), len(set(tried))) == ("exhausted", 68, 68)
