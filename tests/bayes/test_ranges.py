"""Studies whose ranges, steps or choices change."""

import math

import optuna
import pytest

from optidyno import bayes
from tests.bayes.helpers import run


def test_a_widened_range_is_still_modelled(distinct_backend):
    def widening(trial):
        a = trial.suggest_float("a", 0, 5 if trial.number < 14 else 10)
        return (a - 8) ** 2 + (trial.suggest_float("b", -5, 5) - 1) ** 2

    assert run(widening, 28, backend=distinct_backend).best_value < 0.02


@pytest.mark.parametrize("seed", range(3))
def test_a_new_part_of_a_range_is_visited_though_nothing_points_there(seed):
    def two_basins(trial):
        x = trial.suggest_float("x", 0, 1 if trial.number < 20 else 2)
        y = trial.suggest_float("y", 0, 1)
        return (y - 0.5) ** 2 - max(
            math.exp(-20 * (x - 0.4) ** 2), 2 * math.exp(-20 * (x - 1.6) ** 2)
        )

    assert run(two_basins, 34, seed=seed).best_value < -1.9


def test_earlier_trials_count_at_once_after_a_step_is_refined_and_a_range_narrowed():
    def refined(trial):
        is_late = trial.number >= 25
        a = trial.suggest_float("a", 0, 10, step=0.1 if is_late else 2)
        b = trial.suggest_int("b", *((20, 60) if is_late else (0, 100)))
        return (a - 4.7) ** 2 + (b - 33) ** 2 / 100

    study = run(refined, 34)
    assert study.best_value < 0.03 and all(20 <= n.params["b"] <= 60 for n in study.trials[25:])


def test_a_parameter_that_is_narrowed_to_one_value_is_taken_as_given():
    def pinned(trial):
        a = trial.suggest_float("a", *((3, 3) if trial.number >= 20 else (-5, 5)))
        return a**2 + (trial.suggest_float("b", -5, 5) - a) ** 2

    assert min(each.value for each in run(pinned, 28).trials[20:]) < 9.01


def test_a_range_that_grows_at_every_trial_keeps_its_units():
    def growing(trial):
        return (trial.suggest_float("x", 0, 3 + trial.number) - 2) ** 2

    assert run(growing, 25).best_value < 1e-3


def test_a_range_may_follow_another_parameter():
    def nested(trial):
        low = trial.suggest_float("low", 0, 1)
        high, whole = trial.suggest_float("high", low, 1), trial.suggest_int("whole", 1, 12)
        part = trial.suggest_int("part", 1, whole)
        return (low - 0.3) ** 2 + (high - 0.6) ** 2 + (whole - 8) ** 2 / 50 + (part - 3) ** 2 / 50

    study = run(nested, 45)
    assert study.best_value < 2e-3
    assert all(n.params["low"] <= n.params["high"] for n in study.trials)
    assert all(n.params["part"] <= n.params["whole"] for n in study.trials)


def test_trials_from_a_study_with_other_choices_are_kept():
    def objective(choices, trial):
        cost = {"a": 2, "b": 1, "gone": 0.5, "new": 0}[trial.suggest_categorical("kind", choices)]
        return cost + (trial.suggest_float("x", -5, 5) - 1) ** 2

    earlier = run(lambda trial: objective(["a", "gone", "b"], trial), 25)
    study = optuna.create_study(sampler=bayes.GPSampler(seed=0))
    study.add_trials(earlier.trials)
    study.optimize(lambda trial: objective(["b", "new", "a"], trial), n_trials=5)
    assert study.best_params["kind"] == "new" and study.best_value < 0.01
