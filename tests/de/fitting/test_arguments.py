import numpy as np
import pandas as pd
import pytest
from scipy import optimize

from optidyno import de
from optidyno.core.errors import InvalidInput
from tests.de.fitting.models import DECAY, DECAY_BOUNDS, TIMES, decay, decays

Y = decays()
USUAL = {"model": decay, "x": TIMES, "y": Y, "bounds": DECAY_BOUNDS, "seed": 1}
INF = np.inf


def shifting(x, *p):
    x -= 1
    return decay(x, *p)


def changed(array, place, value):
    (copy := np.array(array))[place] = value
    return copy


@pytest.mark.parametrize(
    "change",
    [
        {"bounds": dict(zip(("base", "rate", "height"), DECAY_BOUNDS[::-1], strict=True))},
        {"bounds": optimize.Bounds(*np.transpose(DECAY_BOUNDS))},
        {"bounds": np.array(DECAY_BOUNDS)},
        {"bounds": [(1e-6, 1e6, "LOG"), (1e-6, 1e6, "log"), (-2, 2)]},
        {"bounds": None, "p0": (1, 1, 0)},
        {"bounds": None, "p0": {"height": 1, "rate": 1, "base": 0}, "method": "lm"},
        {"bounds": [(0, INF), (0, None), (-INF, INF)], "p0": [1, 100, 1]},
        {"bounds": {"rate": (0, 5)}, "p0": [1, 1, 1]},
        {"bounds": (0, INF), "p0": [1, 1, 1]},
        {"model": shifting, "x": TIMES + 1},
        {"model": lambda x, *p: decay(x[: 32 if p[1] < 2 else 9], *p)},
        {"x": list(TIMES), "y": list(Y)},
        {"x": pd.Series(TIMES), "y": pd.Series(Y, index=range(5, 37))},
        {"x": pd.Series(TIMES), "model": lambda x, *p: decay(x.to_numpy(), *p)},
        {
            "x": pd.DataFrame({"t": TIMES, "spare": np.nan}),
            "model": lambda x, *p: decay(x["t"], *p),
        },
        {"bounds": [(-1e30, 1e30)] * 3, "p0": [1, 1, 1], "backend": "numpy"},
        {"model": lambda x, a, b, c: np.ma.masked_greater(decay(x, a, b, c), 4)},
        {"x": {"t": TIMES}, "model": lambda x, *p: decay(x["t"], *p)},
        {"model": lambda x, a, b, c, scale=1: scale * decay(x, a, b, c)},
        {
            "model": lambda x, a, s=1, *, b, c: s * decay(x, a, b, c),
            "bounds": dict(zip("abc", DECAY_BOUNDS, strict=True)),
        },
        {
            "model": lambda x, **p: decay(x, **p),
            "bounds": dict(zip(("height", "rate", "base"), DECAY_BOUNDS, strict=True)),
        },
        {"x": np.append(TIMES, np.nan), "y": np.append(Y, 9), "nan_policy": "omit"},
        {"x": np.append(TIMES, 5), "y": np.ma.masked_equal(np.append(Y, 9), 9)},
        {"x": np.append(TIMES, 5), "y": np.append(Y, 9), "sigma": [1] * 32 + [INF]},
        {
            "x": np.append(TIMES, 5),
            "y": np.append(Y, np.nan),
            "sigma": np.eye(33),
            "nan_policy": "omit",
        },
    ],
    ids=lambda change: "-".join(change),
)
def test_other_forms_give_the_same_fit(change):
    fit, (solution, covariance) = de.fit(**USUAL | change), optimize.curve_fit(decay, TIMES, Y)
    np.testing.assert_allclose(fit.solution, solution, 1e-5)
    np.testing.assert_allclose(fit.covariance, covariance, 1e-3)


def test_a_fixed_parameter_is_passed_as_it_was_given():
    def series(x, height, terms):
        return height * sum([x**n for n in range(terms)])

    fit = de.fit(series, TIMES, series(TIMES, 2, 3), {"height": (0, 5), "terms": 3})
    assert fit.params == pytest.approx({"height": 2, "terms": 3}) and fit.stderr[1] == 0
    assert fit.degrees_of_freedom == 31 and "fixed" in repr(fit)


def test_bounds_and_guesses_may_be_arrays_with_a_row_for_each_fit():
    bounds = np.tile(DECAY_BOUNDS, (3, 2, 1, 1)).astype(float)
    bounds[2, 1, 1] = 2, 3
    fits = de.fit(decay, TIMES, decays(3, 2), bounds, p0=bounds.mean(-1), sigma=np.ones((3, 2)))
    assert np.argwhere(fits.on_bound).tolist() == [[2, 1, 1]] and fits.params["rate"][2, 1] == 2


def test_a_constant_model_is_the_mean():
    fit = de.fit(lambda x, level: level, TIMES, Y, [(-9, 9)])
    assert (*fit.solution, *fit.stderr) == pytest.approx((Y.mean(), Y.std(ddof=1) / 32**0.5))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model": "decay"}, "must be a function"),
        ({"bounds": None}, "give bounds"),
        ({"bounds": DECAY_BOUNDS[:2] * 2}, r"4 entries.*\(height, rate, base\)"),
        ({"bounds": np.transpose(DECAY_BOUNDS)}, "unlike curve_fit"),
        ({"bounds": {"tau": (0, 1)}}, "no parameter 'tau'"),
        ({"bounds": {"rate": (0, 1)}}, "height needs finite bounds, or a p0"),
        ({"bounds": [(0, 1), (5, 0), (0, 1)]}, "rate needs its .* pair in that order"),
        ({"bounds": [(0, 1), (0, 5, "log"), (0, 1)]}, "rate has a log scale"),
        ({"bounds": [(0, 1), "wide", (0, 1)]}, "a bound of rate must be a real number"),
        ({"bounds": DECAY}, "fix every parameter"),
        ({"p0": (1, 9, 0)}, "rate has a p0 outside"),
        ({"p0": (1, 1)}, "p0 has 2 entries"),
        ({"p0": np.ones((4, 3)), "y": decays(5)}, r"fits of shape \(4,\)"),
        ({"p0": np.zeros(501), "bounds": None, "model": lambda x, *p: x}, "at most 500"),
        ({"y": Y[1:]}, r"returns shape \(32,\), but y has shape \(31,\)"),
        ({"y": decays(5).T}, "move the points' axes to the end"),
        ({"y": decays(0)}, "y is empty"),
        ({"y": ["a"] * 32}, "y must be an array of numbers"),
        ({"x": TIMES[:2], "y": Y[:2]}, r"fewer points \(2\) than free parameters \(3\)"),
        ({"y": changed(Y, slice(2, None), np.nan), "nan_policy": "omit"}, r"fewer points \(2\)"),
        ({"y": changed(Y, 7, np.nan)}, r"y\[7\] is NaN"),
        ({"y": changed(decays(4, 5), (3, 1, 7), np.nan)}, r"y\[3, 1, 7\] is NaN"),
        ({"x": changed(TIMES, 7, np.nan)}, r"x\[7\] is NaN"),
        ({"y": changed(Y, 7, INF)}, r"y\[7\] is infinite"),
        ({"y": changed(Y, 7, -1), "loss": "poisson"}, r"y\[7\] is a negative count"),
        ({"sigma": 1, "loss": "poisson"}, "takes no sigma"),
        ({"sigma": 0}, "sigma must be above 0"),
        ({"sigma": changed(np.ones((4, 32)), (2, 7), 0), "y": decays(4)}, r"is 0.0 for y\[2, 7\]"),
        ({"sigma": changed(np.ones(32), 7, np.nan)}, r"sigma for y\[7\] is NaN"),
        ({"sigma": np.ones(31)}, r"sigma has shape \(31,\)"),
        ({"sigma": np.ones((32, 32))}, "positive definite"),
        ({"sigma": np.eye(32) + 1, "y": decays(32)}, "could be a covariance matrix"),
        ({"model": lambda x, a, b, c: 1j * x}, "complex numbers, but y is real"),
        ({"y": Y * 1j}, "y is complex, but the model returns real"),
        ({"y": Y[:, None]}, "reshape one of them"),
        (
            {"x": {"t": changed(TIMES, 7, np.nan)}, "model": lambda x, *p: decay(x["t"], *p)},
            r"x\['t'\]\[7\] is NaN",
        ),
        (
            {
                "x": changed(TIMES, 7, np.nan),
                "model": lambda x, *p: np.cumsum(decay(x, *p)),
                "nan_policy": "omit",
            },
            "depends on the other points",
        ),
        ({"loss": "l2"}, "unknown loss"),
        ({"f_scale": 0}, "f_scale must be"),
        ({"effort": 0}, "effort must be above 0"),
        ({"backend": "torch"}, "unknown backend"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_bad_input_is_refused_with_its_cause(change, message):
    with pytest.raises(InvalidInput, match=message):
        de.fit(**USUAL | change)


def test_nan_in_a_stack_is_refused_with_its_place_on_every_backend(fitting):
    with pytest.raises(InvalidInput, match=r"y\[3, 7\] is NaN"):
        de.fit(**USUAL | {"y": changed(decays(5), (3, 7), np.nan)}, **fitting)


def test_rows_keep_their_masks_and_guesses_may_mix_arrays_with_numbers():
    row = np.ma.masked_equal(changed(Y, 3, 999), 999)
    fits = de.fit(decay, TIMES, [row, row], p0=[np.array([2, 3]), 1, 0])
    np.testing.assert_allclose(fits.solution, [DECAY] * 2, 0.05)


def test_bounds_that_come_from_a_dead_pixel_mark_only_its_fit(fitting):
    y = changed(decays(3), (0, 5), np.nan)
    fits = de.fit(
        decay, TIMES, y, [(0, 2 * y.max(1)), *DECAY_BOUNDS[1:]], nan_policy="omit", **fitting
    )
    assert fits.success.tolist() == [False, True, True] and np.isnan(fits.solution[0]).all()
