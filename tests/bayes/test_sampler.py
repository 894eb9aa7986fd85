"""What a study gets from the sampler."""

import inspect
import math
import pickle
import sys

import numpy as np
import optuna
import pytest

from optidyno import BackendUnavailable, InvalidInput, bayes
from optidyno.bayes.study import storage
from tests.bayes.helpers import bowl, floats, points, run, sphere


def test_it_takes_every_argument_of_optunas_with_the_same_default():
    ours, theirs = (
        inspect.signature(each.GPSampler).parameters for each in (bayes, optuna.samplers)
    )
    assert {name: ours[name].default for name in theirs} == {
        name: each.default for name, each in theirs.items()
    }


def test_every_backend_finds_the_bottom_of_a_bowl(backend):
    study = run(bowl, 28, backend=backend)
    assert study.best_value < 0.1 and study.sampler.backend == backend


@pytest.mark.parametrize("warp", [True, False])
def test_maximising_mirrors_minimising(warp):
    mirrored = run(lambda trial: -bowl(trial), 30, ["maximize"], warp=warp)
    assert points(mirrored) == points(run(bowl, 30, warp=warp))
    assert mirrored.best_value > -0.1


def test_the_seed_decides_the_study():
    assert points(run(bowl, 20)) == points(run(bowl, 20)) != points(run(bowl, 20, seed=1))


def test_the_startup_spreads_each_parameter_over_its_range():
    def objective(trial):
        return trial.suggest_float("x", 0, 12) + trial.suggest_categorical("kind", range(5))

    kinds, xs = zip(*points(run(objective, 10)), strict=True)
    assert sorted(map(int, xs)) == list(range(1, 11)) and sorted(kinds) == sorted([*range(5)] * 2)


def mixed(trial):
    return (
        (math.log10(trial.suggest_float("rate", 1e-8, 1, log=True)) + 3) ** 2 / 4
        + abs(trial.suggest_float("share", 0, 1, step=0.05) - 0.35) * 3
        + (trial.suggest_int("depth", 2, 62, step=4) - 22) ** 2 / 400
        + math.log2(trial.suggest_int("width", 1, 1024, log=True) / 8) ** 2 / 10
        + (trial.suggest_categorical("kind", ["a", None, 3, True, 2.5]) is not None)
        + trial.suggest_int("only", 0, 0)
    )


def test_every_kind_of_parameter_is_tuned():
    found = run(mixed, 90).best_params
    assert (found["kind"], found["depth"]) == (None, 22) and 6 <= found["width"] <= 10
    assert found["share"] == pytest.approx(0.35) and 5e-4 < found["rate"] < 2e-3


def test_ten_integers_are_all_found():
    def distance(trial):
        return sum((trial.suggest_int(f"k{axis}", -10, 10) - axis + 4) ** 2 for axis in range(10))

    assert run(distance, 120).best_value <= 1


def test_categories_alone_are_searched():
    def misses(trial):
        return sum(
            trial.suggest_categorical(f"c{k}", list("abcde")) != "abcde"[k % 5] for k in range(7)
        )

    assert run(misses, 80).best_value == 0


def in_a_disc(trial):
    x = floats(trial, 2)
    trial.set_constraint("disc", ((x - 3) ** 2).sum() - 0.5)
    return x.sum()


def test_a_constraint_is_met_from_a_start_with_no_feasible_trial(distinct_backend):
    study = run(in_a_disc, 32, backend=distinct_backend, seed=1)
    assert all(each.constraints["disc"] > 0 for each in study.trials[:10])
    assert study.best_value == pytest.approx(5, abs=0.05)


def test_constraints_func_is_stored_where_optuna_looks():
    study = run(
        lambda t: floats(t, 2).sum(), 35, constraints_func=lambda t: [1 - t.params["x0"], -1]
    )
    assert study.best_value == pytest.approx(-4, abs=0.05)
    assert study.trials[0].constraints == {"0": 1 - study.trials[0].params["x0"], "1": -1}


def test_bad_constraints_are_named():
    with pytest.raises(ValueError, match="NaN for trial 0"):
        run(bowl, 1, constraints_func=lambda trial: [math.nan])
    with pytest.raises(InvalidInput, match=r"trial 3 has \[\] and the first had \['disc'\]"):
        run(lambda t: floats(t, 2)[0] if t.number == 3 else in_a_disc(t), 12)


@pytest.mark.parametrize("objectives", [2, 3])
def test_several_objectives_spread_along_the_front(objectives):
    corners = 3 * np.eye(3)[:objectives]

    def distances(trial):
        first, *others = ((floats(trial, 3) - corners) ** 2).sum(axis=1)
        return -first, *others

    study = run(distances, 60, ["maximize"] + ["minimize"] * (objectives - 1))
    front = np.array([list(each.params.values()) for each in study.best_trials])
    assert len(front) >= 20 and np.median(np.abs(front.sum(axis=1) - 3)) < 0.3
    assert (front.max(axis=0)[:objectives] > 2.3).all()


def test_several_objectives_with_a_constraint():
    def both(trial):
        x = floats(trial, 2)
        trial.set_constraint("line", 2 - x.sum())
        return tuple(x)

    front = [sum(each.values) for each in run(both, 45, ["minimize"] * 2).best_trials]
    assert len(front) >= 12 and min(front) >= 2 and np.median(front) < 2.2


@pytest.mark.parametrize("mode", ["no_grad", "inference_mode", "another device", "low precision"])
def test_torchs_modes_make_no_difference(distinct_backend, mode):
    torch = pytest.importorskip("torch")

    plain, threads = run(bowl, 12, backend=distinct_backend), torch.get_num_threads()
    device = "cuda" if torch.cuda.is_available() else "meta"
    try:
        if mode == "another device":
            torch.set_default_device(device)
        torch.set_default_dtype(torch.float16 if mode == "low precision" else torch.float32)
        with getattr(torch, mode, torch.enable_grad)():
            study = run(bowl, 12, backend=distinct_backend)
            assert torch.is_grad_enabled() != hasattr(torch, mode)
    finally:
        torch.set_default_device(None)
        torch.set_default_dtype(torch.float32)
    assert points(study) == points(plain) and torch.get_num_threads() == threads


@pytest.mark.parametrize("seed", range(2))
def test_a_choice_that_was_only_tried_at_poor_points_is_tried_at_the_best(seed):
    def objective(trial):
        gap = sphere(floats(trial, 2))
        return (
            3 * gap - 0.1 if trial.suggest_categorical("kind", ["mild", "keen"]) == "keen" else gap
        )

    study, random = run(objective, 0, seed=seed), np.random.default_rng(seed)
    for x0, x1 in random.uniform(-5, 5, (40, 2)):
        kind = "keen" if sphere([x0, x1]) > 15 else "mild"
        study.enqueue_trial({"x0": x0, "x1": x1, "kind": kind})
    study.optimize(objective, n_trials=70)
    assert study.best_value < -0.09


@pytest.mark.filterwarnings("ignore:Choices for a categorical")
def test_its_pickle_holds_none_of_the_users_choices():
    choices = [lambda x: x, lambda x: -x]
    study = run(lambda trial: trial.suggest_categorical("sign", choices)(bowl(trial)), 3)
    copy = pickle.loads(pickle.dumps(study.sampler))
    assert copy.backend == study.sampler.backend


def grid(trial):
    return (trial.suggest_int("a", 0, 9) - 3) ** 2 + (trial.suggest_int("b", 0, 9) - 6) ** 2


@pytest.mark.parametrize("seed", range(3))
def test_a_deterministic_objective_has_no_repeats_while_new_points_remain(seed):
    study = run(grid, 104, deterministic_objective=True, seed=seed)
    assert len(set(points(study)[:100])) == 100 and len(study.trials) == 104


def test_no_repeats_in_a_space_too_large_to_list():
    def cube(trial):
        return sum(trial.suggest_int(f"k{axis}", 0, 9) for axis in range(4))

    assert len(set(points(run(cube, 120, deterministic_objective=True)))) == 120


def test_repeats_stop_once_the_objective_is_seen_to_be_deterministic_and_not_otherwise():
    random = np.random.default_rng(0)
    assert len(set(points(run(grid, 40)))) >= 38
    assert len(set(points(run(lambda trial: grid(trial) + random.normal(), 40)))) < 35


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "values",
    [
        [3.0],
        [math.inf],
        [math.inf, -math.inf],
        [1.0, math.inf, 2.0, -math.inf],
        [sys.float_info.max, -sys.float_info.max, 0.0],
        [5e-324, 0.0, 1e-320],
        [1e16, 1e16 + 2],
    ],
    ids=str,
)
@pytest.mark.parametrize("objectives", [1, 2])
def test_extreme_and_constant_values_still_give_suggestions(distinct_backend, values, objectives):
    def objective(trial):
        floats(trial, 2)
        trial.set_constraint("c", values[trial.number // 2 % len(values)])
        return [values[trial.number % len(values)]] * objectives

    options = {"backend": distinct_backend, "n_startup_trials": 1, "independent_sampler": Once()}
    assert np.isfinite(points(run(objective, 7, ["minimize"] * objectives, **options))).all()


class Once(optuna.samplers.RandomSampler):
    """Optuna falls back on the independent sampler for a bad suggestion, which would hide it."""

    def sample_independent(self, study, trial, name, distribution):
        assert trial.number == 0
        return getattr(distribution, "low", 0)


@pytest.mark.filterwarnings("error")
def test_extreme_ranges():
    def objective(trial):
        trial.suggest_float("narrow", 1, 1 + 1e-15)
        trial.suggest_float("tiny", 0, 5e-324)
        trial.suggest_float("fine", 0, 1, step=1e-7)
        trial.suggest_int("many", -(10**18), 10**18)
        trial.suggest_categorical("choices", range(3000))
        wide = trial.suggest_float("wide", -1.7e308, 1.7e308) / 1e308
        return wide**2 + abs(math.log10(trial.suggest_float("log", 1e-300, 1e300, log=True))) / 300

    study = run(objective, 60, n_startup_trials=1, independent_sampler=Once())
    assert study.best_value < 0.2


@pytest.mark.parametrize("is_deterministic", [True, False])
def test_duplicates_that_disagree(distinct_backend, is_deterministic):
    sampler = bayes.GPSampler(backend=distinct_backend, deterministic_objective=is_deterministic)
    study = optuna.create_study(sampler=sampler)
    for _ in range(30):
        study.enqueue_trial({"x0": 1.0, "x1": 1.0})
    study.optimize(lambda trial: floats(trial, 2).sum() + trial.number % 2, n_trials=33)
    assert len(set(points(study))) > 1


def test_one_sampler_serves_one_study_after_another():
    sampler = bayes.GPSampler(seed=0)
    for centre in (3, -3):
        study = optuna.create_study(sampler=sampler, study_name="the same")
        study.optimize(lambda t, centre=centre: ((floats(t, 2) - centre) ** 2).sum(), n_trials=28)
        assert study.best_value < 0.05


def test_it_works_under_hyperband_and_inside_another_sampler():
    def staged(trial):
        value = bowl(trial)
        for step in range(9):
            trial.report(value + 1 / (step + 1), step)
            if trial.should_prune():
                raise optuna.TrialPruned
        return value

    with pytest.warns(optuna.exceptions.ExperimentalWarning):
        sampler = optuna.samplers.PartialFixedSampler({"x0": 1.0}, bayes.GPSampler(seed=0))
    pruner = optuna.pruners.HyperbandPruner(max_resource=9)
    study = optuna.create_study(sampler=sampler, pruner=pruner, study_name="brackets")
    study.optimize(staged, n_trials=70)
    assert study.best_value < 0.05 and {each.params["x0"] for each in study.trials} == {1.0}


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"backend": "fast"}, "unknown backend 'fast'; choose from auto, sequential"),
        ({"seed": -1}, "seed must be an integer"),
        ({"n_startup_trials": "ten"}, "n_startup_trials must be a number"),
        ({"constraints_func": [0]}, "constraints_func must be callable"),
        ({"stderr_attr": 0.1}, "stderr_attr must be an attribute's name"),
        ({"independent_sampler": "tpe"}, "independent_sampler must be a sampler"),
        (
            {"independent_sampler": optuna.samplers.TPESampler},
            "independent_sampler must be a sampler",
        ),
    ],
)
def test_bad_arguments_are_refused_at_once(options, complaint):
    with pytest.raises(InvalidInput, match=complaint):
        bayes.GPSampler(**options)


def test_a_backend_asked_for_by_name_never_falls_back(monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.setitem(sys.modules, "greenlet", None)
    with pytest.raises(BackendUnavailable, match="greenlet is not installed"):
        bayes.GPSampler(backend="greenlet")


@pytest.mark.parametrize(
    ("version", "is_changed", "works"),
    [("6.0.0", False, False), ("5.9.0", False, True), ("5.9.0", True, False)],
)
def test_an_untested_optuna_is_checked_or_refused(version, is_changed, works, monkeypatch):
    stored = pickle.dumps(run(bowl, 1))
    monkeypatch.setattr(optuna, "__version__", version)
    monkeypatch.setattr(storage, "_round_trip_works", storage._round_trip_works.__wrapped__)
    if is_changed:
        monkeypatch.delattr(optuna.trial.FrozenTrial, "constraints")
    opened = pickle.loads(stored)
    for use in bayes.GPSampler, lambda: bowl(opened.ask()):
        if works:
            assert use() is not None
        else:
            with pytest.raises(BackendUnavailable, match=rf"Optuna {version}.*optuna==5\.1"):
                use()
