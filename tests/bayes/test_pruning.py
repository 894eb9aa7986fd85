"""What the sampler learns from trials that were pruned."""

import math

import numpy as np
import optuna
import pytest
from hypothesis import given
from hypothesis import strategies as st
from optuna import pruners

from optidyno import bayes
from optidyno.bayes.observations import Novelty, Observations
from optidyno.bayes.space import Axis, Space
from optidyno.bayes.study.curves import Curves
from tests.bayes.helpers import floats, points


def train(trial, curve, end):
    for step, value in enumerate(curve):
        trial.report(value, step)
        if trial.should_prune():
            raise optuna.TrialPruned
    return end


def quadratic(trial, sign=1):
    value = ((floats(trial, 5) - 1) ** 2).sum()
    return train(trial, sign * (value + 3 / np.arange(1, 10)), sign * value)


def pruned(objective, trials, pruner, direction="minimize", **options):
    sampler = bayes.GPSampler(**{"seed": 0, **options})
    study = optuna.create_study(sampler=sampler, pruner=pruner, direction=direction, study_name="s")
    study.optimize(objective, n_trials=trials)
    return study


@pytest.mark.parametrize(
    "pruner",
    [pruners.SuccessiveHalvingPruner(1), pruners.MedianPruner(2), pruners.HyperbandPruner(1, 9)],
    ids=lambda each: type(each).__name__,
)
def test_pruned_trials_teach_the_model(pruner):
    study = pruned(quadratic, 45, pruner)
    assert sum(each.state.name == "PRUNED" for each in study.trials) >= 5
    assert study.best_value < 0.02


def test_maximising_mirrors_minimising(distinct_backend):
    ours, mirrored = (
        pruned(
            lambda t, s=sign: quadratic(t, s),
            12,
            pruners.SuccessiveHalvingPruner(1),
            way,
            backend=distinct_backend,
        )
        for sign, way in ((1, "minimize"), (-1, "maximize"))
    )
    assert points(ours) == points(mirrored)
    assert ours.sampler.search_iterations > 0


def test_it_finds_its_way_before_any_trial_is_complete():
    def hard(trial):
        value = ((floats(trial, 4) - 1) ** 2).sum()
        return train(trial, [value, value], value)

    study = pruned(hard, 35, pruners.ThresholdPruner(upper=0.3))
    assert all(each.state.name == "PRUNED" for each in study.trials[:10]) and study.best_value < 0.3


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("bad", [math.nan, math.inf, 1e308])
def test_a_curve_that_diverges_is_avoided(bad):
    def diverging(trial):
        x = floats(trial, 2)
        value = bad if x[0] > 2 else ((x - 1) ** 2).sum()
        return train(trial, [3.0 + min(50, value), value], value)

    assert pruned(diverging, 35, pruners.ThresholdPruner(upper=1e3)).best_value < 0.05


def test_a_pruned_trial_need_not_have_reached_its_constraints():
    def limited(trial):
        x = floats(trial, 2)
        train(trial, x.sum() + 1 / np.arange(1, 4), None)
        trial.set_constraint("line", -3 - x[0])
        return x.sum()

    study = pruned(limited, 40, pruners.PercentilePruner(60, n_startup_trials=2))
    assert any(not each.constraints for each in study.trials[:20])
    assert study.best_value == pytest.approx(-8, abs=0.1)


def test_estimates_do_not_show_whether_the_objective_repeats_itself():
    novelty, points = Novelty(Space([Axis(0, 1)]), False), np.array([[0.2], [0.2], [0.7], [0.7]])
    costs, estimated = np.array([[1.0], [1], [2], [3]]), np.arange(4) > 1
    novelty.update(Observations(points, costs, costs[:, :0], points[:0], estimated=estimated))
    assert not novelty.allows(points[0])


@given(st.integers(0, 2**32), st.sampled_from(["parallel", "proportional"]))
def test_curves_of_one_shape_are_extrapolated_exactly(seed, shape):
    random, curves = np.random.default_rng(seed), Curves()
    ends, steps = np.append(random.random(6), 1 + random.random(20)), [0, 2, 5, 11, 30]
    lasts = [len(steps)] * 6 + random.integers(1, len(steps), 20).tolist()
    costs = ends.copy()
    for row, (end, last) in enumerate(zip(ends, lasts, strict=True)):
        decays = 3 / (1 + np.array(steps[:last]))
        reported = end + decays if shape == "parallel" else end * (1 + decays)
        costs[row] = end if row < 6 else reported[-1]
        curves.add(row, dict(zip(steps, reported, strict=False)), is_pruned=row >= 6)
    estimates, errors = curves.extrapolate(costs, ends.min())
    np.testing.assert_allclose(estimates, ends, atol=1e-6)
    assert errors.max() < 1e-6


def test_curves_that_cross_are_trusted_less_and_a_pruned_trial_never_leads():
    curves = Curves()
    for row, early in enumerate([3.0, 2.0, 2.6, 2.2]):
        curves.add(row, {0: early, 1: 0.0}, is_pruned=False)
    curves.add(4, {0: 0.5}, is_pruned=True)
    estimates, errors = curves.extrapolate(np.array([0.1, 0.2, 0.3, 0.4, 0.5]), 0.1)
    assert estimates[4] == 0.1 and errors[4] > 0.2 and not errors[:4].any()
