"""Noisy objectives: standard errors, the warp, and the recommended point."""

import math
import pickle

import numpy as np
import optuna
import pytest
from hypothesis import given
from hypothesis import strategies as st

from optidyno import InvalidInput, bayes
from optidyno.bayes.backends import Choice
from optidyno.bayes.model import scaling
from optidyno.bayes.model.surrogate import Learned, SingleObjective
from tests import released
from tests.bayes.helpers import BOX, bowl, floats, points, run, sphere


def noisy(seed, sigma=1.0, sign=1):
    random = np.random.default_rng(seed)
    return lambda trial: sign * (sphere(floats(trial, 2)) + sigma * random.normal())


def test_the_recommended_value_is_not_a_lucky_one_and_its_interval_covers():
    misses, luck, covered = [], [], 0
    for seed in range(14):
        study = run(noisy(seed), 40, seed=seed)
        found = study.sampler.recommend(study)
        assert found.solution == study.trials[found.number].params
        truth = sphere(list(found.solution.values()))
        misses.append(abs(found.value - truth))
        luck.append(sphere(list(study.best_params.values())) - study.best_value)
        covered += found.interval[0] < truth < found.interval[1] < found.interval[0] + 3
    assert covered >= 11 and np.mean(misses) < np.mean(luck) / 3


def test_pure_noise_is_not_taken_for_a_signal():
    def covers(seed):
        random = np.random.default_rng(seed)
        found = bayes.minimize(lambda _: random.normal(), BOX, max_evals=30, seed=seed).recommend()
        return found.interval[0] < 0 < found.interval[1]

    assert sum(map(covers, range(20))) >= 17


def test_a_converged_search_with_no_noise_is_not_taken_for_noisy():
    studies = [run(noisy(seed, 0), 30, seed=seed) for seed in range(8)]
    found = [each.sampler.recommend(each) for each in studies]
    assert sum(n.interval[0] <= sphere([*n.solution.values()]) <= n.interval[1] for n in found) >= 7


def test_one_reading_says_nothing_of_its_noise():
    assert bayes.minimize(sphere, BOX, max_evals=1).recommend().interval == (-math.inf, math.inf)


def test_the_warp_is_straight_across_the_noise():
    for seed in range(3):
        learned = run(noisy(seed, 2.0), 45, seed=seed).sampler.__getstate__()["learned"]
        (_, knee, _) = learned["objective 0"]
        assert 4 * knee > 5 * 2.0


@pytest.mark.parametrize("stderr", [None, 0.3])
def test_the_warp_is_straight_across_a_given_standard_error(stderr):
    places, engine = np.linspace(0, 1, 40)[:, None], Choice("numba").engine(0)
    values, learned = np.exp(3 * np.sin(20 * places[:, 0])), Learned.nothing(1)
    surrogate = SingleObjective(engine, np.zeros(1, bool), True, learned)
    for count in (30, 40):
        errors = stderr and np.full(count, stderr)
        surrogate.update(places[:count], values[:count], places[:0], errors)
    assert (4 * learned.knee >= 10 * 0.3) == bool(stderr)


def test_recommending_changes_nothing_and_follows_the_direction(distinct_backend):
    plain = run(noisy(0), 12, backend=distinct_backend)
    objective = noisy(0, sign=-1)
    study = run(objective, 11, ["maximize"], backend=distinct_backend)
    study.sampler.recommend(study)
    study.optimize(objective, n_trials=1)
    assert points(study) == points(plain)
    ours, mirrored = plain.sampler.recommend(plain), bayes.GPSampler().recommend(study)
    assert mirrored.number == ours.number
    expected = pytest.approx([ours.value, *ours.interval[::-1]], abs=0.3)
    assert [-each for each in (mirrored.value, *mirrored.interval)] == expected


def test_only_a_complete_and_feasible_trial_is_recommended():
    def limited(trial):
        x = trial.suggest_float("x", -5, 5)
        trial.set_constraint("floor", -x)
        trial.report(x - 100 * (x > 3), 0)
        if x > 3:
            raise optuna.TrialPruned
        return x

    study = run(limited, 15)
    assert 0 <= study.sampler.recommend(study).solution["x"] < 1


@pytest.mark.parametrize(
    ("objective", "trials", "directions", "complaint"),
    [
        (bowl, 0, 1, "no trial with a parameter to choose is complete"),
        (lambda t: (bowl(t), 1), 2, 2, "several objectives"),
        (lambda t: t.set_constraint("c", 1) or bowl(t), 2, 1, "meets the constraints"),
    ],
)
def test_there_may_be_nothing_to_recommend(objective, trials, directions, complaint):
    study = run(objective, trials, ["minimize"] * directions)
    with pytest.raises(InvalidInput, match=complaint):
        study.sampler.recommend(study)


def readings():
    """Exact ones of (x − 1)², and a cluster that is far too low but says that it is rough."""
    exact = [(x, (x - 1) ** 2, 0.001) for x in np.linspace(-5, 5, 11)]
    return exact + [(x, -20.0, 100.0) for x in (-3.6, -3.5, -3.4)]


@pytest.mark.parametrize("name", ["sem", None])
def test_a_trials_standard_error_says_how_far_to_trust_it(name, distinct_backend):
    sampler = bayes.GPSampler(seed=0, stderr_attr=name, backend=distinct_backend)
    study, space = (
        optuna.create_study(sampler=sampler),
        optuna.distributions.FloatDistribution(-5, 5),
    )
    for x, value, error in readings():
        trial = optuna.create_trial(
            params={"x": x}, distributions={"x": space}, value=value, user_attrs={"sem": error}
        )
        study.add_trial(trial)
    assert (sampler.recommend(study).solution["x"] == pytest.approx(1, abs=0.5)) == bool(name)
    assert study.ask({"x": space}).params["x"] == pytest.approx(1 if name else -3.5, abs=0.5)


@pytest.mark.parametrize("given", [-1, "wide", [1, 2]])
def test_a_bad_standard_error_is_named(given):
    with pytest.raises(InvalidInput, match="trial 0's 'sem' must be a standard error"):
        run(lambda t: t.set_user_attr("sem", given) or bowl(t), 11, stderr_attr="sem")


def test_an_optimizer_takes_standard_errors_and_keeps_them(tmp_path):
    xs, values, errors = np.transpose(readings())
    search = bayes.Optimizer([(-5, 5)], seed=0, checkpoint=tmp_path / "run.zip")
    with pytest.raises(InvalidInput, match="stderr must be 0 or more"):
        search.tell(xs[:, None], values, -errors)
    search.tell(xs[:, None], values, errors)
    result = bayes.Optimizer([(-5, 5)], checkpoint=tmp_path / "run.zip").result()
    found = pickle.loads(pickle.dumps(result)).recommend()
    assert (result.value, found.number, found.solution.tolist()) == (-20, 6, [1.0])
    assert found.interval[0] < 0 < found.interval[1] < 1


def test_a_result_with_no_value_recommends_nothing():
    with pytest.raises(InvalidInput, match="no feasible point with a value"):
        bayes.minimize(lambda x: math.nan, BOX, max_evals=2).recommend()


@given(
    st.integers(0, 2**32),
    st.sampled_from([0.3, math.inf]),
    st.sampled_from([0.01, 1.0, math.inf]),
    st.floats(-100, 100),
)
def test_the_scale_goes_back_and_has_the_right_slopes(seed, ceiling, knee, offset):
    raw = offset + np.random.default_rng(seed).exponential(size=12)
    values = scaling.warped(scaling.drawn_in(scaling.gaps_of(raw), ceiling), knee)
    scale = scaling.Scale.of(raw, values, ceiling, knee)
    np.testing.assert_allclose(scale.raw(values), raw, atol=1e-9)
    rises = scale.raw(values + 1e-6) - raw
    np.testing.assert_allclose(scale.slopes(raw) * rises, 1e-6, rtol=1e-3)


def test_version_2_of_the_pickle_opens_whole():
    sampler = pickle.loads((released.FIXTURES / "sampler-version-2.pickle").read_bytes())
    state = sampler.__getstate__()
    assert (state["stderr_attr"], state["n_startup_trials"]) == ("sem", 6)
    assert state["parameters"] == ["a", "b", "kind"] and state["learned"]["objective 0"][2] == 13
    study = optuna.create_study(sampler=sampler)
    study.optimize(bowl, n_trials=30)
    assert study.best_value < 0.1
