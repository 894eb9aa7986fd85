"""The workloads of `optidyno bench de`."""

from types import SimpleNamespace

import numpy as np
import pytest

from optidyno import InvalidInput
from optidyno.harness.compare.contender import Contender
from optidyno.harness.compare.counting import BadAnswer
from optidyno.harness.compare.workloads import accuracy, costly, easy_fits, fits, throughput
from tests.harness.compare.helpers import entered

SIZES = {"population": 16, "dim": 4, "generations": 20, "dtype": "float64"}


@pytest.mark.parametrize("name", ["numpy", "scipy", "pygmo"])
def test_rand1bin_does_the_whole_work(name):
    (run,) = throughput._fixed_work(SIZES, "cpu", entered("de.rand1bin", name), 0)[:1]
    assert run["evaluations_per_second"] * run["seconds_per_generation"] == pytest.approx(16)
    assert 0 < run["error"] < 40


def test_less_than_the_fixed_work_is_refused():
    lazy = Contender(lambda dim: SimpleNamespace(x=np.zeros(dim), nfev=16), "de.rand1bin", "lazy")
    with pytest.raises(BadAnswer, match="336 evaluations"):
        throughput._fixed_work(SIZES, "cpu", lazy, 0)


def test_a_compiled_contender_s_count_is_checked_before_it_is_used():
    def boastful(func, x0, max_evals):
        return SimpleNamespace(x=x0, fun=func(x0), nfev=max_evals)

    with pytest.raises(BadAnswer, match="cannot be trusted"):
        throughput._with_defaults(
            50, "cpu", Contender(boastful, "de.minimize", "", compiles=True), 0
        )


def test_an_answer_with_no_evaluations_has_an_error_and_no_speed():
    guess = Contender(lambda dim: np.zeros(dim), "de.minimize", "guess")
    (run, *_) = throughput._with_defaults(50, "cpu", guess, 0)
    assert run["evaluations_per_second"] is None and run["error"] > 100


@pytest.mark.parametrize("name", ["optidyno", costly.NUMPY])
def test_a_costly_objective_is_timed_and_scored(name):
    (run, *_) = costly._rates(costly.classifier, "cpu", entered("de.costly", name), 0.02)
    assert 0 < run["error"] < 0.6 and 0 < run["evaluations"] < run["evaluations_per_second"] * 60


def test_a_costly_run_with_no_count_is_refused():
    silent = Contender(lambda objective, bounds: np.zeros(len(bounds)), "de.costly", "silent")
    with pytest.raises(BadAnswer, match="how many points"):
        costly._rates(costly.classifier, "cpu", silent, 0.01)


def test_only_a_converged_fit_is_right():
    honest = entered("de.fit", "scipy curve_fit")

    def half(curves, **rest):
        return honest(curves=curves, **rest) * np.tile([[1], [1.02]], (5, 1))

    assert fits._fitting(10, "cpu", Contender(half, "de.fit", "half"), 0)[0]["right"] == 0.5


def test_jax_fits_every_curve():
    assert (
        fits._fitting(200, "cpu", entered("de.fit", "jax Levenberg–Marquardt"), 0)[0]["right"] == 1
    )


def test_nist_s_budget_is_the_same_for_all(shared_data, monkeypatch):
    dataset = accuracy.read_dataset("BoxBOD", shared_data / "nist/BoxBOD.dat")
    assert (dataset.bounds, dataset.certified) == ([(0, 1000), (0, 10)], 1168.0088766)
    local = entered("de.least_squares", "scipy least_squares")
    assert accuracy._solved(local, (dataset, 1))[0]["solved"]
    monkeypatch.setattr(accuracy, "_NIST_BUDGET", 10)
    for each in (local, entered("de.minimize", "optidyno")):
        (run,) = accuracy._solved(each, (dataset, 1))
        assert not run["solved"] and run["evaluations"] <= 10


@pytest.mark.parametrize("kept", [0, 0.5, 0.98])
def test_a_cut_off_nist_file_is_refused(shared_data, tmp_path, kept):
    text = (shared_data / "nist/Rat42.dat").read_text()
    (tmp_path / "cut.dat").write_text(text[: int(kept * len(text))].rpartition("\n")[0])
    with pytest.raises(InvalidInput, match="not NIST's file for Rat42"):
        accuracy.read_dataset("Rat42", tmp_path / "cut.dat")


def test_a_run_with_no_budget_goes_on_until_its_contender_stops():
    ours = entered("de.no_budget", "optidyno")
    (run,) = accuracy._easy_to_the_end(ours, ("DanWood", 1))
    assert run["solved"] and 1000 < run["usual_evaluations"] < 20_000


def test_the_easier_fits_leave_their_noise():
    for name, fit in easy_fits.FITS.items():
        assert 0.05 < easy_fits.instance(name)[1] / (fit.x[2] * fit.noise**2) < 2, name
