"""The workloads of `optidyno bench de -k fitting`."""

import json
from types import SimpleNamespace

import numpy as np
import pytest

from optidyno.cli import main
from optidyno.harness.compare import runner
from optidyno.harness.compare.contender import Contender
from optidyno.harness.compare.counting import BadAnswer, Fitted
from optidyno.harness.compare.workloads import accuracy
from optidyno.harness.compare.workloads.fitting import (
    answers,
    coverage,
    further,
    memory,
    models,
    speed,
)
from tests.harness.compare.helpers import entered

LOOPS = [speed.CURVE_FIT, speed.LEAST_SQUARES, speed.LMFIT]


def users(function, task):
    return Contender(function, task, "mine")


@pytest.fixture
def rat42(shared_data):
    return accuracy.read_dataset("Rat42", shared_data / "nist/Rat42.dat")


@pytest.mark.parametrize("name", ["optidyno", speed.LOCAL, *LOOPS])
def test_each_fits_a_stack_of_spots(name):
    (run,) = speed.stack(models.SPOT, 100, "cpu", entered("de.fit", name), 0)
    assert run["good"] == 1


def test_a_fit_that_is_worse_than_the_truth_or_not_finite_is_not_good():
    truth, _ = models.WAVE.draw(4)
    mine = users(lambda curves: truth * [[1], [1.5], [np.nan], [1]], "de.fit")
    assert speed.stack(models.WAVE, 4, "cpu", mine, 0)[0]["good"] == 0.5
    with pytest.raises(BadAnswer, match=r"shape \(4, 4\), not \(4,\)"):
        speed.stack(models.WAVE, 4, "cpu", users(lambda curves, p0: p0, "de.fit"), 0)


def test_a_loop_s_speed_is_of_the_curves_that_it_got(monkeypatch):
    monkeypatch.setattr(speed, "energy", lambda *_: {})
    monkeypatch.setattr(speed, "repeated", lambda work, *_: ([(2.0, work(1))], None))
    loop = Contender(lambda curves: np.ones((len(curves), 3)), "de.fit", "", loops=True)
    assert speed.stack(models.DECAY, 1000, "cpu", loop, 0)[0][speed.FITS] == 20


@pytest.mark.parametrize("name", ["optidyno", speed.LOCAL, speed.CURVE_FIT])
def test_a_long_curve_is_fitted(name):
    (run,) = speed._single(2000, "cpu", entered("de.fit_one", name), 0)
    assert run["good"] == 1


@pytest.mark.parametrize("name", ["optidyno", speed.LEAST_SQUARES, speed.LMFIT])
def test_a_global_fit_has_nist_s_deviations(name, rat42):
    (run,) = answers.solved(answers._hard, entered("de.fit_one", name), (rat42, 1))
    assert run["solved"] and run["certified"] and run["evaluations"] > 5


@pytest.mark.parametrize(
    ("shift", "scale", "verdicts"),
    [(1, 1.005, (True, True)), (1, 1.02, (True, False)), (1.001, 1, (False, False))],
)
def test_the_runner_judges_the_point_and_its_errors(rat42, shift, scale, verdicts):
    point = np.array([72.462237576, 2.6180768402, 0.067359200066])

    def mine(curve, model, x):
        for _ in range(8):
            model(x, *point)
        return Fitted(point * shift, rat42.deviations * scale)

    (run,) = answers.solved(answers._hard, users(mine, "de.fit_one"), (rat42, 1))
    assert (run["solved"], run["certified"], run["evaluations"]) == (*verdicts, 2)


@pytest.mark.parametrize("name", further.SIMULATIONS)
def test_a_further_model_s_box_holds_its_truth_and_its_best_fit_leaves_the_noise(name):
    simulation = further.SIMULATIONS[name]
    (lower, upper), (least, most) = np.transpose(simulation.bounds), np.transpose(simulation.truths)
    assert (lower <= least).all() and (most <= upper).all()
    problem = further._single((name, 1))
    assert 0.1 < problem.least / (problem.curve.size * simulation.noise**2) < 1.5


def test_coverage_is_of_each_parameter_and_an_endless_interval_misses():
    truth, _ = models.DECAY.draw(4)
    lower = truth - [[1, 1, 1], [1, -0.5, 1], [1, np.inf, 1], [1, 1, -0.5]]
    mine = users(lambda replicates: (lower, truth + 1), "de.intervals")
    assert coverage._covered("decays", mine, 4) == [{"least_covered": 0.5, "most_covered": 1}]


@pytest.mark.parametrize("kind", [each for each in coverage._KINDS if "outliers" not in each])
def test_curve_fit_s_intervals_are_set_up_fairly(kind):
    (run,) = coverage._covered(kind, entered("de.intervals", speed.CURVE_FIT), 100)
    assert run["least_covered"] > 0.87


def test_our_intervals_and_mapped_fits_are_scored():
    (run,) = coverage._covered(
        "decays with a known sigma", entered("de.intervals", "optidyno"), 400
    )
    assert 0.9 < run["least_covered"] <= run["most_covered"] < 0.99
    assert memory._peak(entered("de.fit_mapped", "optidyno"), 10_000)[0]["good"] == 1


def test_a_copy_of_the_mapped_data_shows_in_the_peak():
    def peak(read):
        def mine(mapped):
            read(mapped)
            return SimpleNamespace(x=np.ones((len(mapped), 3)))

        return memory._peak(users(mine, "de.fit_mapped"), 20_000)[0]["peak_bytes"]

    assert peak(np.sum) < 20_000 * 32 * 8 < peak(np.array)


def test_each_goal_is_judged_on_its_own_contender(monkeypatch, tmp_path):
    rates = {
        "optidyno": 3e6,
        speed.LOCAL: 7e6,
        "jax Levenberg–Marquardt": 1e6,
        "jax, 20 steps": 5e6,
    }
    monkeypatch.setattr(runner, "_outcome", lambda _, n, *rest: {speed.FITS: rates[n.name]})
    path = tmp_path / "out.json"
    assert main(["bench", "de", "-k", "GPU and fitting and waves", f"--json={path}"]) == 0
    (work,) = json.loads(path.read_bytes())["systems"]["de"]
    assert [(n["measured"], n["is_met"]) for n in work["targets"]] == [(1.4, False), (3e6, True)]


def test_lmfit_survives_a_model_that_divides_by_a_bound_of_0():
    problem = {"curve": np.ones(3), "model": lambda x, a: x + 1 / (1 + 1 / a), "x": np.ones(3)}
    with np.errstate(divide="ignore"):
        found = entered("de.fit_one", speed.LMFIT)(**problem, bounds=[(0, 1)], p0=[0], seed=0)
    assert found.x == pytest.approx([0])
