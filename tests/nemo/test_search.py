"""The backends that learn find good answers, and the formulas are the published ones."""

import math

import numpy as np
import pytest

from optidyno import bayes, nemo
from optidyno.nemo.backends.parego import tchebycheff
from optidyno.nemo.backends.simplex import penalty
from optidyno.nemo.problems import PUBLISHED
from tests.nemo.helpers import ANSWER, GRID, PREFER, kernel_like


def test_the_model_finds_the_true_answer_in_a_fifth_of_the_space():
    runs = [nemo.tune(kernel_like, GRID, prefer=PREFER, max_evals=29, seed=n) for n in range(10)]
    assert sum(each.solution == ANSWER for each in runs) >= 9


def test_the_model_leaves_a_plateau_of_equal_bests_to_use_its_leeway():
    """The first two objectives are 0 over a whole face, which is 0.29 from the ideal."""
    problem = PUBLISHED["dtlz2a"]
    found = nemo.tune(problem, problem.space, prefer=problem.prefer, max_evals=120, seed=1)
    assert problem.quality(found) < 0.05


def test_a_learner_ends_at_the_threshold(learner):
    def trade(config):
        return {"time": 1 + (config["x"] - 1) ** 2 + config["y"] ** 2, "power": config["x"]}

    space = {"x": (-2.0, 2.0), "y": (-2.0, 2.0)}
    options = {"prefer": ["time:25%", "power"], "max_evals": 80, "backend": learner}
    powers = [nemo.tune(trade, space, seed=n, **options).metrics["power"] for n in range(5)]
    assert np.median(powers) == pytest.approx(0.5, abs=0.03)


def test_a_learner_avoids_a_region_that_fails(learner):
    def cliff(config):
        return math.nan if config["x"] > 0.4 else (config["x"] - 0.2) ** 2 + config["y"] ** 2

    space = {"x": (0.0, 1.0), "y": (-1.0, 1.0)}
    options = {"prefer": "time", "max_evals": 40, "backend": learner}
    runs = [nemo.tune(cliff, space, seed=n, **options) for n in range(5)]
    late = [trial.status for each in runs for trial in each.trials[20:]]
    assert late.count("failed") < 0.3 * len(late)  # at random, 0.6 would


def test_the_penalty_doubles_with_rank_and_grows_with_the_excess():
    lows, highs, thresholds = np.array([0.0, 0, 10]), np.array([5.0, 4, 30]), [1.0, 2.0]
    assert penalty(np.array([1.0, 2, 15]), thresholds, lows, highs) == 0
    assert penalty(np.array([1.0, 3, 15]), thresholds, lows, highs) == 20 * (1 + 0.5)
    assert penalty(np.array([2.0, 3, 15]), thresholds, lows, highs) == 20 * (2 + 0.25 + 1 + 0.5)


def test_the_augmented_tchebycheff_cost():
    costs = np.array([[0.0, 30], [1, 20], [4, 10]])
    expected = [0.75 * 1.05, 0.375 + 0.05 * (0.0625 + 0.375), 0.25 * 1.05]
    assert tchebycheff(costs, np.array([0.25, 0.75])) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "x", "expected"),
    [
        ("kno1", [0, 0], [20 - (9 - 5 * math.sin(2)) / math.sqrt(2)] * 2),
        ("oka1", [6 * math.sin(math.pi / 12), 6 * math.cos(math.pi / 12)], [0, 2.506628]),
        ("oka2", [0, 4, 8], [0, 0.75 + 1 + 2]),
        ("vlmop2", [0, 0], [1 - 1 / math.e] * 2),
        ("vlmop3", [0, 0], [0, 17 + 1 / 27, -0.1]),
        ("dtlz1a", [0.25, 0, 0.5, 0.5, 0.5, 0.5], [28.25, 84.75]),
        ("dtlz2a", [1 / 3, 0, 1, *[0.5] * 5], [1.25 * math.sqrt(0.75), 0, 0.625]),
        ("dtlz4a", [0.5, 1, *[0.5] * 6], [0, 1, 0]),
        ("dtlz7a", [1 / 6, 0.5, 1, *[0] * 5], [1 / 6, 0.5, 10.5 - 1 / 3]),
    ],
)
def test_the_published_problems(name, x, expected):
    problem = PUBLISHED[name]
    metrics = problem(dict(zip(problem.space, x, strict=True)))
    assert list(metrics.values()) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("name", "ideal"),
    [
        ("oka1", [0.4 * math.pi, math.sqrt(2 * math.pi) - math.sqrt(0.4 * math.pi)]),
        ("oka2", [-0.6 * math.pi, 0.96]),
        ("dtlz1a", [0.1, 0.4]),
        ("dtlz2a", [0.2, 0.2, math.sqrt(0.92)]),
        ("dtlz4a", [0.2, 0.2, math.sqrt(0.92)]),
    ],
)
def test_the_ideals_that_have_a_closed_form(name, ideal):
    assert PUBLISHED[name].ideal == pytest.approx(ideal, abs=2e-3)


def test_the_last_objective_is_not_warped_below_the_answer(monkeypatch):
    """Rows past a threshold can be far better on it, as on dtlz4a."""
    told, update = [], bayes.Model.update

    def listen(model, points, values, **options):
        told.append((values.copy(), options["straight_to"]))
        update(model, points, values, **options)

    monkeypatch.setattr(bayes.Model, "update", listen)
    options = {"prefer": ["a:20%", "b"], "max_evals": 12, "noisy": False, "seed": 0}
    nemo.tune(
        lambda config: {"a": 1 + config["x"], "b": -config["x"]}, {"x": (0.0, 1.0)}, **options
    )
    values, marks = told[-1]
    assert marks[1] == values[values[:, 0] <= marks[0], 1].min() > values[:, 1].min()


def test_a_smooth_trend_is_followed_in_a_large_space_of_lists():
    """The model for lists alone ends about 0.4 above the least, which is 0."""

    def bowl(config):
        distance = sum((np.log2(each) - axis) ** 2 for axis, each in enumerate(config.values()))
        return {"time": distance / 20}

    space = {f"p{axis}": [2**power for power in range(10)] for axis in range(9)}
    options = {"prefer": "time", "noisy": False, "max_evals": 32}
    found = [nemo.tune(bowl, space, seed=seed, **options).metrics["time"] for seed in range(5)]
    assert np.mean(found) < 0.12
