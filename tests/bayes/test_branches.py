"""Studies in which some parameters belong to only some trials."""

import logging
import math
import pickle

import numpy as np
import optuna
import pytest
from hypothesis import given
from hypothesis import strategies as st

from optidyno import bayes
from optidyno.bayes import conditions
from optidyno.bayes.space import Axis, Space
from tests.bayes.helpers import floats, points, run


class Recording(optuna.samplers.RandomSampler):
    """Notes what the model left to it after the startup."""

    def __init__(self):
        super().__init__(seed=1)
        self.later = []

    def sample_independent(self, study, trial, name, distribution):
        self.later += [name] * (trial.number >= 10)
        return super().sample_independent(study, trial, name, distribution)


def models(trial):
    shared = (math.log10(trial.suggest_float("rate", 1e-4, 1, log=True)) + 3) ** 2 / 4
    kind = trial.suggest_categorical("kind", ["easy", "hard", "poor"])
    floor, steepness, count = {"easy": (0.3, 1, 1), "hard": (0, 8, 3), "poor": (1, 1, 2)}[kind]
    own = np.array([trial.suggest_float(f"{kind}{n}", 0, 1) for n in range(count)])
    return floor + shared + steepness * ((own - 0.25) ** 2).sum()


@pytest.mark.parametrize("seed", range(3))
def test_the_branch_that_is_hardest_to_tune_wins_if_it_is_best(seed):
    assert run(models, 60, seed=seed).best_value < 0.02


def test_every_model_tunes_a_branchs_own_parameters(distinct_backend):
    def sides(trial):
        side = trial.suggest_categorical("side", ["left", "right"])
        return (trial.suggest_float(side, -5, 5) - 1) ** 2 + (side == "left")

    rest = Recording()
    study = run(sides, 22, backend=distinct_backend, independent_sampler=rest)
    assert study.best_value < 2e-3 and not rest.later


def test_a_count_of_layers_decides_the_parameters():
    def network(trial):
        layers = trial.suggest_int("layers", 1, 4)
        widths = [trial.suggest_int(f"width{n}", 1, 30) for n in range(layers)]
        return (
            abs(layers - 3) + sum((each - 10 - 5 * n) ** 2 for n, each in enumerate(widths)) / 400
        )

    assert run(network, 55).best_params == {"layers": 3, "width0": 10, "width1": 15, "width2": 20}


def test_a_real_number_can_decide_a_branch():
    def split(trial):
        if (x := trial.suggest_float("x", -1, 1)) > 0:
            return (x - 0.5) ** 2 + (trial.suggest_float("above", 0, 1) - 0.7) ** 2
        return 0.2 + trial.suggest_float("below", 0, 1)

    assert run(split, 40).best_value < 1e-3


@pytest.mark.parametrize("warns", [True, False])
def test_a_parameter_that_is_added_is_random_once_and_one_that_is_removed_is_dropped(warns, caplog):
    def edited(trial):
        value = ((floats(trial, 2) - 1) ** 2).sum()
        if trial.number < 15:
            return value + 5 + trial.suggest_float("old", 0, 1)
        return value + (trial.suggest_float("new", -5, 5) - 2) ** 2

    rest, logger = Recording(), logging.getLogger("optuna")
    optuna.logging.set_verbosity(logging.WARNING)
    logger.addHandler(caplog.handler)
    try:
        study = run(edited, 45, independent_sampler=rest, warn_independent_sampling=warns)
    finally:
        logger.removeHandler(caplog.handler)
    assert rest.later == ["new"] and study.best_value < 0.05
    assert len({record.message for record in caplog.records}) == warns


def test_a_choice_that_the_startup_missed_is_tried():
    def one_of_many(trial):
        kind = trial.suggest_categorical("kind", range(8))
        return trial.suggest_float(f"x{kind}", 0, 1) + (kind != 7)

    study = optuna.create_study(sampler=bayes.GPSampler(seed=0))
    for number in range(10):
        study.enqueue_trial({"kind": number % 2})
    study.optimize(one_of_many, n_trials=23)
    assert {each.params["kind"] for each in study.trials} == set(range(8))


def test_a_branch_that_failed_until_it_was_repaired_is_tried_again():
    def repaired(trial):
        kind = trial.suggest_categorical("kind", ["broken", "sound", "poor"])
        value = trial.suggest_float(kind, 0, 1) + ["broken", "sound", "poor"].index(kind)
        return math.nan if kind == "broken" and trial.number < 10 else value

    assert all(run(repaired, 40, seed=seed).best_value < 1 for seed in range(4))


def layered(trial, highest):
    layers = trial.suggest_int("layers", 1, highest)
    widths = np.array([trial.suggest_float(f"width{n}", 0, 1) for n in range(layers)])
    return (layers - 1) + ((widths - 0.3) ** 2).mean() + (floats(trial, 1)[0] - 1) ** 2 / 10


def test_a_branch_that_is_out_of_reach_gets_no_turns():
    study = run(lambda trial: layered(trial, 5), 20)
    study.optimize(lambda trial: layered(trial, 3), n_trials=55)
    assert sum(each.params["layers"] == 1 for each in study.trials[-15:]) >= 12


@pytest.mark.filterwarnings("ignore:Choices for a categorical")
@pytest.mark.parametrize("equal", [[1, 1.0, True], [[64], [64]]])
def test_equal_choices_count_as_one(equal):
    def featured(trial):
        features = trial.suggest_categorical("features", ["auto", *equal])
        assert features == "auto" or features is equal[0]
        return trial.suggest_float("share", 0, 1) if features == "auto" else 2

    assert all(each.params["features"] == "auto" for each in run(featured, 30).trials[-8:])


def test_a_branch_that_a_wrapping_sampler_fixes_is_tuned():
    study = run(models, 30)
    with pytest.warns(optuna.exceptions.ExperimentalWarning):
        study.sampler = optuna.samplers.PartialFixedSampler({"kind": "poor"}, study.sampler)
    study.optimize(models, n_trials=20)
    assert min(each.value for each in study.trials[30:]) < 1.002


def test_a_parameter_that_a_subclass_withholds_is_left_to_the_independent_sampler():
    class Withholding(bayes.GPSampler):
        def infer_relative_search_space(self, study, trial):
            space = super().infer_relative_search_space(study, trial)
            return {name: each for name, each in space.items() if name != "x0"}

    rest = Recording()
    study = optuna.create_study(sampler=Withholding(seed=0, independent_sampler=rest))
    study.optimize(lambda trial: floats(trial, 2).sum(), n_trials=14)
    assert rest.later == ["x0"] * 4


def test_a_deterministic_study_tries_each_point_of_its_branches_once():
    def small(trial):
        if not (kind := trial.suggest_categorical("kind", range(6))):
            return 1.5
        return trial.suggest_int(f"k{kind}", 0, 5) + kind / 10

    study = run(small, 33, deterministic_objective=True, n_startup_trials=14)
    later = [tuple(each.params.items()) for each in study.trials]
    assert all(each not in later[:n] for n, each in enumerate(later[:28]) if n >= 14)


def test_an_enqueued_choice_has_its_branch_tuned():
    study = run(models, 12)
    for _ in range(14):
        study.enqueue_trial({"kind": "poor"})
    study.optimize(models, n_trials=14)
    assert min(each.value for each in study.trials[12:]) < 1.02


def test_asks_with_no_tell_are_distinct_and_a_pickle_carries_on():
    study = run(models, 25)
    copy = pickle.loads(pickle.dumps(study))
    for each in study, copy:
        for trial in [each.ask() for _ in range(6)]:
            models(trial)
    assert len(set(points(study)[25:])) == 6
    for ours, theirs in zip(study.trials, copy.trials, strict=True):
        assert ours.params == pytest.approx(theirs.params, abs=1e-4)


RULES = {
    "a set of choices": lambda x: np.isin(x[:, 0], [1, 3]),
    "a count": lambda x: x[:, 1] > 0.5,
    "a real": lambda x: x[:, 2] < 0.4,
    "both": lambda x: (x[:, 0] == 2) & (x[:, 1] > 0.3),
    "either": lambda x: (x[:, 0] == 0) | (x[:, 1] < 0.3),
}
SPACE = Space([Axis(0, 3, 1, categorical=True), Axis(1, 4, 1), Axis(0, 1), Axis(0, 1)])


@given(st.sampled_from(sorted(RULES)), st.integers(0, 2**32), st.permutations(range(4)))
def test_a_condition_is_learned_and_holds_of_new_points(rule, seed, order):
    seen, new = (SPACE.spread(n) for n in np.random.default_rng(seed).random((2, 400, 4)))
    seen[~RULES[rule](seen), 3] = np.nan
    learned = conditions.learn(seen, SPACE.categorical, SPACE.discrete, order)
    assert list(learned) == [3]
    assert (conditions.holds(learned[3], new) == RULES[rule](new)).mean() > 0.95
    snapped = SPACE.where(learned, {}).snap(new)
    np.testing.assert_array_equal(snapped[:, 3] != 0.5, conditions.holds(learned[3], new))
