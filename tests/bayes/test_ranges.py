"""Studies whose ranges, steps or choices change."""

import math

import numpy as np
import optuna
import pytest
from hypothesis import given
from hypothesis import strategies as st

from optidyno import bayes
from optidyno.bayes.space import Axis, Space
from tests.bayes.helpers import bowl, run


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


def test_a_best_trial_outside_the_present_range_is_not_the_one_to_beat():
    def narrowed(trial):
        a = trial.suggest_float("a", -5 if trial.number < 30 else 3, 5)
        return (a - 1) ** 2 + (trial.suggest_float("b", -5, 5) - a) ** 2 + bowl(trial)

    assert min(each.value for each in run(narrowed, 70).trials[30:]) < 4.05


def test_trials_from_before_a_parameter_was_added_do_not_vouch_for_its_middle():
    def extended(trial):
        return bowl(trial) + (trial.suggest_float("decay", 0, 4) if trial.number >= 30 else 0)

    assert min(each.value for each in run(extended, 50).trials[30:]) < 0.05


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


@given(st.integers(-20, 20), st.integers(1, 5), st.integers(1, 8))
def test_a_space_offers_only_the_values_on_its_grid(low, step, count):
    grid, values = range(low, low + step * count + 1, step), np.arange(-30.0, 70)
    space = Space([Axis(low, grid[-1], step)])
    assert values[space.offers(space.encode(values[:, None]))[:, 0]].tolist() == list(grid)
