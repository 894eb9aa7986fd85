"""Solutions and errors on every backend, against SciPy, NIST and the truth."""

import math
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, special

from optidyno import de
from optidyno.core.errors import BackendUnavailable, ObjectiveError
from optidyno.de.fitting.backends.program import curve
from optidyno.harness.compare.workloads import accuracy
from tests.de.fitting.models import (
    DECAY,
    DECAY_BOUNDS,
    TIMES,
    WAVE_BOUNDS,
    decay,
    decays,
    noisy,
    wave,
    waves,
)

TIGHT = {"xtol": 1e-14, "ftol": 1e-14}
SIGMA = np.linspace(0.02, 0.2, 32)
COVARIANCE = np.outer(SIGMA, SIGMA) * 0.6 ** np.abs(np.subtract.outer(*[np.arange(32)] * 2))


def assert_as_curve_fit(fit, model, x, y, p0, **options):
    solution, covariance = optimize.curve_fit(model, x, y, p0, **TIGHT, **options)
    errors = np.sqrt(np.diag(covariance))
    assert fit.success
    np.testing.assert_allclose((fit.solution - solution) / errors, 0, atol=1e-3)
    np.testing.assert_allclose(
        (fit.covariance - covariance) / np.outer(errors, errors), 0, atol=1e-3
    )


@pytest.mark.parametrize(
    "sigma", [None, 0.1, SIGMA, COVARIANCE], ids=["none", "one", "each", "matrix"]
)
def test_sigma_means_what_it_does_in_curve_fit(fitting, sigma):
    y = decays(3)
    for absolute_sigma in (False, True)[: 1 + (sigma is SIGMA)]:
        options = {"sigma": sigma, "absolute_sigma": absolute_sigma}
        fits = de.fit(decay, TIMES, y, DECAY_BOUNDS, seed=1, **options, **fitting)
        assert fits.backend == fitting["backend"]
        assert_as_curve_fit(fits[2], decay, TIMES, y[2], DECAY, **options)


@pytest.mark.parametrize("shape", [(32,), (3, 700), (9, 200), (2, 60_000), (150_000,)], ids=str)
def test_every_way_to_share_out_the_points_agrees(compiling, shape):
    x = np.linspace(0, 4, shape[-1])
    y = noisy(decay(x, *DECAY), *shape[:-1])
    y[..., 5] = np.nan
    fit = de.fit(decay, x, y, DECAY_BOUNDS, nan_policy="omit", seed=1, **compiling)
    last, y = (fit, y) if y.ndim == 1 else (fit[-1], y[-1])
    assert_as_curve_fit(last, decay, x, y, DECAY, nan_policy="omit")
    assert last.degrees_of_freedom == len(x) - 4
    assert last.value == pytest.approx(np.nansum(last.residuals**2))
    assert last.evaluations < 100


def test_the_search_is_global_where_one_start_is_not(fitting):
    y, at_truth = waves(6 if fitting["backend"] == "numpy" else 400)
    fits = de.fit(wave, TIMES, y, WAVE_BOUNDS, effort=1, seed=1, **fitting)
    local = de.fit(wave, TIMES, y, WAVE_BOUNDS, p0=(5, 1, 3, 3), method="lm", **fitting)
    assert np.mean(fits.value <= at_truth) >= 0.995
    assert np.mean(local.value <= at_truth) < 0.95
    assert np.median(local.evaluations) < np.median(fits.evaluations) < 150


def test_backends_take_the_same_course(compiling):
    y, _ = waves(100)
    bounds = [WAVE_BOUNDS[0], (1e-3, 5, "log"), *WAVE_BOUNDS[2:]]
    for p0 in (None, (1, 1, 5, 1)):
        ours = de.fit(wave, TIMES, y, bounds, p0=p0, effort=1, seed=3, **compiling)
        python = de.fit(wave, TIMES, y[:10], bounds, p0=p0, effort=1, seed=3, backend="numpy")
        np.testing.assert_allclose(ours.value[:10], python.value, 1e-6)
        cpu = de.fit(wave, TIMES, y, bounds, p0=p0, effort=1, seed=3, backend="numba", threads=1)
        assert np.mean(ours.evaluations == cpu.evaluations) > 0.8


@pytest.mark.parametrize("name", accuracy.MODELS)
def test_nist_s_hard_problems_from_bounds_alone(name, shared_data):
    data = accuracy.read_dataset(name, path := shared_data / "nist" / f"{name}.dat")
    rows = re.findall(r"^\s*b\d\s*=.*\s(\S+)\s+(\S+)\s*$", path.read_text(), re.M)
    certified, errors = np.array(rows, float).T
    for seed in range(5):
        fit = de.fit(accuracy.MODELS[name], data.x, data.y, data.bounds, seed=seed)
        assert fit.value == pytest.approx(data.certified, 1e-8)
        np.testing.assert_allclose(fit.solution, certified, 2e-5)
        np.testing.assert_allclose(fit.stderr, errors, 1e-3)


@pytest.mark.parametrize("loss", ["soft_l1", "huber", "cauchy", "arctan"])
def test_a_robust_loss_is_scipy_s(fitting, loss):
    y = decays(2) + 3 * (np.arange(32) % 11 == 7)
    fit = de.fit(
        decay, TIMES, y, DECAY_BOUNDS, loss=loss, f_scale=0.1, effort=1, seed=1, **fitting
    )[1]
    wanted = optimize.least_squares(
        lambda p: decay(TIMES, *p) - y[1], DECAY, loss=loss, f_scale=0.1, **TIGHT
    )
    assert fit.value == pytest.approx(2 * wanted.cost, 1e-8)
    np.testing.assert_allclose(fit.solution, wanted.x, 1e-4)


def test_poisson_counts_get_the_maximum_likelihood(fitting):
    y = np.random.default_rng(0).poisson(decay(TIMES, 9, 1.2, 0.5), (2, 32))
    fit = de.fit(decay, TIMES, y, [(0, 50), (0, 5), (0, 5)], loss="poisson", seed=1, **fitting)[0]

    def deviance(p):
        return 2 * special.kl_div(y[0], decay(TIMES, *p)).sum()

    wanted = optimize.minimize(deviance, (9, 1.2, 0.5), method="Nelder-Mead", tol=1e-10)
    assert 0 in y[0] and fit.value == pytest.approx(wanted.fun, 1e-9)
    slopes = optimize.approx_fprime(fit.solution, lambda p: decay(TIMES, *p))
    information = (slopes.T / decay(TIMES, *fit.solution)) @ slopes
    np.testing.assert_allclose(fit.covariance, np.linalg.inv(information), 1e-4)


@pytest.mark.parametrize("loss", ["linear", "huber", "cauchy", "poisson"])
def test_intervals_cover_the_truth(loss):
    random, truth = np.random.default_rng(0), np.array([8, 1.2, 1])
    y = noisy(decay(TIMES, *truth), 3000)
    if loss == "poisson":
        y = random.poisson(decay(TIMES, *(truth := truth * (10, 1, 10))), y.shape)
    elif loss != "linear":
        y += (random.random(y.shape) < 0.05) * random.normal(0, 1, y.shape)
    bounds = [(0, 200), (0, 5), (-2, 50)]
    lower, upper = de.fit(
        decay, TIMES, y, bounds, loss=loss, f_scale=0.1, effort=1, seed=1
    ).interval()
    covered = ((lower < truth) & (truth < upper)).mean(0)
    assert ((covered > 0.93) & (covered < 0.97)).all(), covered


def test_complex_data_has_two_residuals_for_each_point(fitting):
    def impedance(w, series, parallel, time):
        return series + parallel / (1 + 1j * w * time)

    def stacked(w, *p):
        return impedance(w, *p).view(float)

    w, truth = np.geomspace(1, 1e6, 20), (10, 100, 1e-3)
    y = noisy(stacked(w, *truth), 2, noise=1).view(complex)
    bounds = {"time": (1e-9, 10, "log"), "series": (0, 1e3), "parallel": (1e-3, 1e6, "log")}
    fit = de.fit(impedance, w, y, bounds, sigma=1 + 2j, seed=1, **fitting)[0]
    assert_as_curve_fit(fit, stacked, w, y[0].view(float), truth, sigma=np.tile([1, 2], 20))


def test_points_may_have_several_axes_and_predictors(fitting):
    def spot(xy, height, x0, y0, width):
        return height * np.exp(-((xy[0] - x0) ** 2 + (xy[1] - y0) ** 2) / (2 * width**2))

    grid, truth = np.ogrid[:7, :6], (3, 2.2, 3.4, 1.1)
    y = noisy(spot(grid, *truth), 2, 2)
    fits = de.fit(spot, grid, y, [(0, 9), (0, 6), (0, 5), (0.3, 4)], seed=1, **fitting)
    assert fits.covariance.shape == (2, 2, 4, 4) and fits.residuals.shape == y.shape
    flat = np.mgrid[:7, :6].reshape(2, -1)
    assert_as_curve_fit(fits[1, 0], spot, flat, y[1, 0].ravel(), truth)


def test_each_fit_may_have_its_own_bounds_guess_and_sigma(fitting):
    y, sigma = decays(3), SIGMA * [[1], [2], [3]] ** np.sin(TIMES)
    bounds = {"height": (0, [10, 2.5, 10]), "base": ([-2, -2, 0.4], [2, 2, 0.4])}
    p0 = {"rate": [1, 2, 3]}
    fits = de.fit(decay, TIMES, y, bounds, p0=p0, sigma=sigma, seed=1, **fitting)
    assert_as_curve_fit(fits[0], decay, TIMES, y[0], DECAY, sigma=sigma[0])
    assert fits.params["height"][1] == 2.5 and fits.on_bound.tolist()[1] == [True, False, False]
    assert np.isnan(fits.stderr[1, 0]) and np.isfinite(fits.stderr[1, 1:]).all()
    pinned, covariance = optimize.curve_fit(
        lambda x, a, b: decay(x, a, b, 0.4), TIMES, y[2], sigma=sigma[2]
    )
    np.testing.assert_allclose(fits.solution[2], [*pinned, 0.4], 1e-5)
    np.testing.assert_allclose(fits.covariance[2], np.pad(covariance, (0, 1)), 1e-3)


def test_parameters_that_stand_in_for_each_other_get_no_error(fitting):
    def redundant(x, a, b, rate, unused, base):
        return a * b * np.exp(-rate * x) + base

    y, bounds = decays(2), [(0.1, 10), (0.1, 10), (0, 5), (0, 1), (-2, 2)]
    fit = de.fit(redundant, TIMES, y, bounds, effort=0.1, seed=1, **fitting)[0]
    assert fit.undetermined.tolist() == [True, True, False, True, False]
    _, covariance = optimize.curve_fit(decay, TIMES, y[0])
    wanted = np.sqrt(np.diag(covariance)[1:] * 29 / 27)
    np.testing.assert_allclose(fit.stderr[[2, 4]], wanted, 1e-3)


def test_a_bad_fit_is_marked_and_spoils_no_other(fitting):
    options = {"nan_policy": "omit", "seed": 1, **fitting}
    sound, y = de.fit(decay, TIMES, decays(5), DECAY_BOUNDS, **options), decays(5)
    y[1], y[2, 2:], y[3, 7] = np.nan, np.nan, np.inf
    fits = de.fit(decay, TIMES, y, DECAY_BOUNDS, **options)
    assert fits.success.tolist() == [True, False, False, False, True]
    assert np.isnan(fits.solution[1:4]).all() and "3 of the fits had bad data" in fits.notes[-1]
    np.testing.assert_array_equal(fits.solution[::4], sound.solution[::4])


def test_a_step_is_found_though_it_has_no_derivative(fitting):
    def step(x, low, high, edge):
        return np.where(x < edge, low, high)

    y = noisy(step(TIMES, 1, 2, 2.9), 2)
    fit = de.fit(step, TIMES, y, [(0, 5), (0, 5), (0, 4)], effort=0.2, seed=1, **fitting)[0]
    assert TIMES[22] < fit.params["edge"] <= TIMES[23]
    assert fit.undetermined.tolist() == [False, False, True]


@settings(max_examples=12)
@given(st.integers(-12, 12), st.integers(-12, 12), st.sampled_from(["numpy", "numba"]))
def test_units_change_nothing(x_power, y_power, backend):
    x_unit, y_unit = 10.0**x_power, 10.0**y_power
    units = np.array([y_unit, 1 / x_unit, y_unit])
    bounds = np.array(DECAY_BOUNDS) * units[:, None]
    fit = de.fit(decay, TIMES * x_unit, decays() * y_unit, bounds, seed=1, backend=backend)
    plain = de.fit(decay, TIMES, decays(), DECAY_BOUNDS, seed=1)
    np.testing.assert_allclose(fit.solution / units, plain.solution, 1e-5)
    np.testing.assert_allclose(fit.stderr / units, plain.stderr, 1e-4)


@pytest.mark.parametrize("backend", ["numpy", "numba"])
def test_a_narrow_peak_far_from_zero(backend):
    def peak(x, height, centre):
        return height * np.exp(-((x - centre) ** 2))

    y = noisy(peak(TIMES, 2, 1.5))
    fit = de.fit(peak, TIMES + 1e9, y, p0=(1, 1e9 + 2), method="lm", backend=backend)
    solution, covariance = optimize.curve_fit(peak, TIMES, y)
    np.testing.assert_allclose(fit.solution - (0, 1e9), solution, 1e-4)
    np.testing.assert_allclose(fit.covariance, covariance, 1e-3, 1e-7)


def test_a_model_that_does_not_stage_is_fitted_by_differences():
    calls = []

    def counted(x, *p):
        calls.append(p)
        return decay(x, *p).astype(np.float32)

    fit = de.fit(counted, TIMES, decays(), DECAY_BOUNDS, seed=1)
    assert fit.backend == "numpy" and "finite differences" in fit.notes[0]
    assert (np.clip(calls, *np.transpose(DECAY_BOUNDS)) == calls).all()
    np.testing.assert_allclose(
        fit.stderr, de.fit(decay, TIMES, decays(), DECAY_BOUNDS).stderr, 5e-3
    )
    with pytest.raises(BackendUnavailable, match="cannot take the model"):
        de.fit(counted, TIMES, decays(), DECAY_BOUNDS, backend="numba")


def by_bisection(x, height, square, base):
    low, high = 0.0, 5.0
    for _ in range(50):
        middle = (low + high) / 2
        low, high = (middle, high) if middle * middle < square else (low, middle)
    return decay(x, height, low, base)


def test_derivatives_that_miss_a_bisection_are_not_trusted():
    bounds = [(0, 10), (0.1, 9), (-2, 2)]
    fit = de.fit(by_bisection, TIMES, decays(), bounds, effort=1, seed=1)
    assert fit.backend == "numpy" and "derivatives" in fit.notes[0]
    assert_as_curve_fit(fit, lambda x, a, b, c: decay(x, a, b**0.5, c), TIMES, decays(), DECAY)


@pytest.mark.parametrize("fits", [(), (3,)])
def test_compiled_code_that_differs_from_python_is_not_used(fits, monkeypatch):
    monkeypatch.setattr(curve, "_whitened", lambda curve, whitening: whitening @ curve + 0.1)
    problem = decay, TIMES, decays(*fits), DECAY_BOUNDS
    assert "did not give Python's values" in de.fit(*problem, sigma=COVARIANCE).notes[0]
    with pytest.raises(ObjectiveError, match="did not give Python's values"):
        de.fit(*problem, sigma=COVARIANCE, backend="numba")


@pytest.mark.parametrize("fits", [(), (3,)])
def test_the_model_s_own_error_is_raised(fitting, fits):
    def fragile(x, height, rate):
        if rate < 1.5:
            raise KeyError("too slow")
        return height * np.exp(-rate * x)

    with pytest.raises(KeyError, match="too slow"):
        de.fit(fragile, TIMES, decays(*fits), [(0, 10), (0, 5)], p0=(1, 4), **fitting)


def test_a_model_may_be_undefined_in_part_of_the_box(fitting):
    def rooted(x, height, square, base):
        return decay(x, height, math.sqrt(square), base)

    fits = de.fit(rooted, TIMES, decays(2), [(0, 10), (-20, 5), (-2, 2)], seed=1, **fitting)
    np.testing.assert_allclose(fits.params["square"], 1.2**2, 0.15)
    nowhere = de.fit(
        rooted, TIMES, decays(2), [(0, 10), (-20, -5), (-2, 2)], effort=0.01, **fitting
    )
    assert set(nowhere.stop) == {"not_finite"} and not nowhere.success.any()


@pytest.mark.parametrize("backend", ["numpy", "numba"])
def test_a_start_on_a_cusp_moves_off_it(backend):
    def cone(xy, height, x0, y0):
        return height * np.exp(-np.sqrt((xy[0] - x0) ** 2 + (xy[1] - y0) ** 2))

    grid = np.indices((7, 7), float)
    fit = de.fit(cone, grid, cone(grid, 5, 3.2, 2.7), p0=(4, 3, 3), method="lm", backend=backend)
    np.testing.assert_allclose(fit.solution, (5, 3.2, 2.7))


def test_each_call_sees_the_present_data_and_globals(compiling):
    outer = {}

    def scaled(x, *p):
        return decay(x, *p) * outer["gain"]

    for gain, stretch, sigma in ((32.0, 1, 3), (7.0, 2, 0.3), (0.25, 3, 32)):
        outer["gain"], x = gain, TIMES * stretch
        fit = de.fit(scaled, x, decays(2) * gain, DECAY_BOUNDS, sigma=SIGMA * sigma, **compiling)[1]
        assert_as_curve_fit(fit, scaled, x, decays(2)[1] * gain, DECAY, sigma=SIGMA * sigma)


def test_one_local_search_does_not_end_with_two_components_merged(compiling):
    def three(x, *p):
        return sum(p[n] * np.exp(-p[n + 1] * x) for n in (0, 2, 4))

    x, truth = np.linspace(0, 1.15, 24), (0.0951, 1, 0.8607, 3, 1.5576, 5)
    y, p0 = [three(x, *truth)] * 2, (1.2, 0.3, 5.6, 5.5, 6.5, 7.6)
    np.testing.assert_allclose(
        de.fit(three, x, y, p0=p0, method="lm", **compiling).solution[0], truth, 1e-6
    )


def test_a_period_is_preferred_to_its_alias(compiling):
    def cycle(x, height, period):
        return height * np.cos(2 * np.pi * x / period)

    problem = (
        cycle,
        np.arange(40),
        noisy(cycle(np.arange(40), 1, 9), 20),
        [(0, 5), (0.7, 10, "log")],
    )
    for p0, wanted in ((None, 9), ((1, 1.125), 9 / 8)):
        fits = de.fit(*problem, p0=p0, effort=16, seed=1, **compiling)
        assert np.isclose(fits.params["period"], wanted, 0.01).mean() >= 0.9


@pytest.mark.parametrize(("start", "degree"), [(1.7e9, 1), (1990, 3)])
def test_a_polynomial_far_from_zero_has_its_errors(start, degree):
    x = start + np.arange(31.0)
    y = noisy(np.sin(np.arange(31) / 9))
    centred, covariance = np.polyfit(x - x.mean(), y, degree, cov=True)
    fit = de.fit(lambda x, *p: np.polyval(p, x), x, y, p0=np.zeros(degree + 1), effort=0.1, seed=1)
    assert fit.solution[0] == pytest.approx(centred[0], 1e-3)
    assert fit.stderr[0] == pytest.approx(covariance[0, 0] ** 0.5, 1e-2)


def test_a_point_that_is_pinned_by_its_sigma_leaves_the_errors_right():
    sigma = np.r_[1e-9, [0.05] * 31]
    fit = de.fit(decay, TIMES, decays(), DECAY_BOUNDS, sigma=sigma, effort=0.1, seed=1)
    _, covariance = optimize.curve_fit(
        lambda x, a, b: decay(x, a, b, decays()[0] - a), TIMES[1:], decays()[1:]
    )
    np.testing.assert_allclose(fit.stderr[:2], np.sqrt(np.diag(covariance)), 1e-2)
    stack = de.fit(
        decay, TIMES, [decays()] * 1001, DECAY_BOUNDS, p0=fit.solution, sigma=sigma, method="lm"
    )
    assert (stack.stderr >= 0.99 * fit.stderr).all()


def test_a_minimum_at_the_edge_of_the_domain_is_kept(fitting):
    counts = np.random.default_rng(0).poisson(np.maximum(20 - 8 * TIMES, 0))
    fits = de.fit(
        lambda x, a, b: a - b * x,
        TIMES,
        [counts] * 2,
        [(0, 99)] * 2,
        loss="poisson",
        seed=1,
        **fitting,
    )
    slope = counts.sum() / (4 - TIMES).sum()
    np.testing.assert_allclose(fits.solution, [(4 * slope, slope)] * 2, 1e-4)


def test_a_descent_that_stalls_against_nan_is_no_success(fitting):
    def walled(x, slope, base):
        return slope * x + base + 0 * np.sqrt(1 - slope - base)

    fits = de.fit(walled, TIMES, [2 * TIMES + 1] * 2, p0=(0, 0), method="lm", **fitting)
    assert set(fits.stop) == {"stalled"} and not fits.success.any() and np.isnan(fits.stderr).all()
