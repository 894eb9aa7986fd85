"""`de.fit` as a scientist uses it, through public names alone and beside SciPy."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, special
from scipy.optimize import curve_fit

from optidyno import InvalidInput, de

T, BOX, TRUTH = np.linspace(0, 4, 32), [(0, 10), (0, 5), (-2, 2)], (3, 1.2, 0.5)


def decay(t, a, k, c):
    return a * np.exp(-k * t) + c


def noisy(exact, noise=0.05):
    return np.random.default_rng(0).normal(exact, noise)


Y = noisy(decay(T, *TRUTH))


def fit(*args, **options):
    return de.fit(*args, seed=0, device="cpu", progress=False, **options)


def assert_as_curve_fit(found, model, x, y, start, **options):
    solution, covariance = curve_fit(model, x, y, start, **options)
    errors = np.sqrt(np.diag(covariance))
    assert found.success
    assert (abs(found.solution - solution) < 0.01 * errors).all()
    assert found.stderr == pytest.approx(errors, rel=0.01)


def onset(t, a, start):
    curve = np.zeros_like(t)
    curve[t > start] = a * (1 - np.exp(start - t[t > start]))
    return curve


def oscillator(t, w, z):
    if z < 1:
        return np.exp(-z * w * t) * np.cos(w * math.sqrt(1 - z * z) * t)
    return np.exp(-z * w * t) * np.cosh(w * math.sqrt(z * z - 1) * t)


def chain(t, first, second):
    def slopes(u, _):
        return -first * u[0], first * u[0] - second * u[1]

    return integrate.odeint(slopes, [1, 0], t)[:, 1]


RESPONSE = np.exp(-0.5 * ((T - 0.6) / 0.2) ** 2)
MODELS = {
    "a power of 0": (lambda t, tau, b: np.exp(-((t / tau) ** b)), (1.1, 0.6)),
    "a root of 0": (lambda t, d, c: np.sqrt(d * t) + c, (2, 0.6)),
    "NaN on the side not taken": (lambda t, a, b: np.where(t > b, a * np.sqrt(t - b), 0), (2, 1.1)),
    "a mask": (onset, (2, 0.7)),
    "a branch on a parameter": (oscillator, (3, 0.3)),
    "a Voigt profile": (lambda t, s, g: special.voigt_profile(t - 2, s, g), (0.3, 0.2)),
    "a convolution": (lambda t, a, k: np.convolve(RESPONSE, a * np.exp(-k * t))[:32], (2, 1.5)),
    "a shifted table": (lambda t, a, s: a * np.interp(t - s, T, RESPONSE), (2, 1.7)),
    "an ODE that does not stage": (chain, (1.2, 0.3)),
}


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("name", MODELS)
def test_from_bounds_alone_it_finds_what_curve_fit_does_from_the_truth(name):
    model, truth = MODELS[name]
    y = noisy(model(T, *truth), 0.01)
    assert_as_curve_fit(fit(model, T, y, [(0.01, 4)] * 2), model, T, y, truth)


IS_BAD = np.arange(32) == 3


@pytest.mark.parametrize(
    ("x", "y"),
    [
        (T, np.where(IS_BAD, np.nan, Y)),
        (np.where(IS_BAD, np.nan, T), Y),
        (T, np.ma.array(np.where(IS_BAD, 999, Y), mask=IS_BAD)),
        (np.ma.array(np.where(IS_BAD, 999, T), mask=IS_BAD), Y),
        (pd.Series(T, index=range(5, 37)), pd.Series(Y, dtype="Float64").mask(IS_BAD)),
    ],
)
def test_a_missing_point_is_left_out_however_it_is_marked(x, y):
    found = fit(decay, x, y, BOX, nan_policy="omit")
    assert_as_curve_fit(found, decay, T[~IS_BAD], Y[~IS_BAD], TRUTH)


def test_unsigned_data_does_not_wrap_round():
    frames, counts = np.arange(32, dtype=np.uint8), (50 * Y).astype(np.uint8)

    def model(t, a, k, c):
        return a * np.exp(-t * k) + c

    found = fit(model, frames, counts, [(0, 500), (0, 5), (-99, 99)])
    assert_as_curve_fit(found, model, frames.astype(float), counts.astype(float), (150, 0.15, 25))


def test_a_model_that_writes_to_x_gets_the_same_x_each_time():
    def shifted(t, a, k, c):
        t -= 1
        return decay(t, a, k, c)

    assert_as_curve_fit(fit(shifted, T + 1, Y, BOX), decay, T, Y, TRUTH)


def test_an_ode_may_blow_up_in_part_of_the_box():
    def model(t, a, b):
        def slope(_, u):
            return a * u * u - b * u

        return integrate.solve_ivp(slope, (0, 4), [1.0], t_eval=t).y[0]

    y = noisy(2 / (1 + np.exp(T)), 0.01)
    found = fit(model, T, y, [(0, 3)] * 2, backend="numpy")
    assert found.success and (abs(found.solution - (0.5, 1)) < 3 * found.stderr).all()


def test_a_real_model_is_refused_for_complex_data():
    with pytest.raises(InvalidInput, match="y is complex"):
        fit(decay, T, Y + 1j, BOX)
