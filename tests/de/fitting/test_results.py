import pickle

import numpy as np
import pytest

from optidyno import de
from optidyno.core.errors import InvalidInput
from tests.de.fitting.models import DECAY_BOUNDS, TIMES, decay, decays


def test_one_fit_prints_as_a_table_with_its_doubts():
    fit = de.fit(
        lambda x, a, k, c, spare: decay(x, a, k, c),
        TIMES,
        decays(),
        [(0, 2.5), *DECAY_BOUNDS[1:], (0, 1)],
    )
    rows = [each.split() for each in repr(fit).splitlines()]
    assert rows[1] == ["a", "2.5", "-", "on", "a", "bound"]
    assert [float(each) for each in rows[2][1:]] == pytest.approx(
        [fit.params["k"], fit.errors["k"]], 1e-2
    )
    assert rows[4][2:] == ["-", "cannot", "be", "determined"]
    assert fit.notes == ("a ended on a bound.", "spare cannot be determined.")


def test_the_reduced_chi_square_and_residuals():
    fit = de.fit(decay, TIMES, y := decays(), DECAY_BOUNDS, sigma=0.05)
    np.testing.assert_allclose(fit.residuals, y - decay(TIMES, *fit.solution))
    assert fit.reduced_chi_square == pytest.approx(np.sum((fit.residuals / 0.05) ** 2) / 29)


def test_with_no_spare_point_there_is_no_error():
    fit = de.fit(decay, TIMES[::12], decays()[::12], DECAY_BOUNDS)
    assert fit.success and fit.undetermined.all() and np.isnan(fit.reduced_chi_square)


def test_the_plot_of_one_fit_has_the_data_a_fine_curve_and_the_residuals(tmp_path):
    fit = de.fit(decay, TIMES, y := decays(), DECAY_BOUNDS)
    top, bottom = fit.plot(tmp_path / "fit.png").axes
    data, curve = (each.get_data() for each in top.lines)
    np.testing.assert_array_equal(data, (TIMES, y))
    assert len(curve[0]) > 400 and (tmp_path / "fit.png").stat().st_size
    np.testing.assert_allclose(curve[1], decay(curve[0], *fit.solution))
    np.testing.assert_array_equal(bottom.lines[0].get_ydata(), fit.residuals)


def test_a_model_that_needs_its_own_x_is_drawn_at_the_points():
    fit = de.fit(lambda x, a: a * np.cumsum(x), TIMES, decays(), [(-9, 9)])
    assert len(fit.plot().axes[0].lines[1].get_xdata()) == len(TIMES)


def test_many_fits_plot_a_map_of_each_parameter():
    fits = de.fit(decay, TIMES, decays(3, 4), DECAY_BOUNDS)
    maps = {
        each.get_title(): each.images[0].get_array() for each in fits.plot().axes if each.images
    }
    np.testing.assert_array_equal(maps["rate"], fits.params["rate"])
    assert len(maps) == 4 and "12 of 12" in repr(fits) and len(list(fits)) == 12


@pytest.mark.parametrize("shape", [(), (3, 2)])
def test_a_pickle_needs_no_model(shape):
    fit = de.fit(lambda x, *p: decay(x, *p), TIMES, decays(*shape), DECAY_BOUNDS)
    copy = pickle.loads(pickle.dumps(fit))
    assert repr(copy) == repr(fit) and copy.names == ("p[0]", "p[1]", "p[2]")
    np.testing.assert_array_equal(copy.residuals, fit.residuals)
    assert (copy[1, 1] if shape else copy).plot().axes[0].lines


def test_residuals_are_refused_once_the_data_has_changed():
    fits = de.fit(decay, TIMES, y := decays(4), DECAY_BOUNDS)
    y += 1
    with pytest.raises(InvalidInput, match="has changed since the fit"):
        _ = fits.residuals


def test_notes_name_a_point_that_is_never_finite_and_too_small_a_scale():
    fit = de.fit(lambda x, a: a * np.sin(x) / x, TIMES, decays(), [(0, 9)], effort=0.1)
    assert not fit.success and fit.notes == ("The model was never finite at point [0].",)
    tight, wide = (
        de.fit(decay, TIMES, decays(), DECAY_BOUNDS, loss="cauchy", f_scale=n) for n in (0.01, 0.2)
    )
    assert "exceed f_scale" in tight.notes[0] and not wide.notes


def test_flat_data_determines_no_rate():
    fit = de.fit(decay, TIMES, np.ones(32), [(-9, 9), *DECAY_BOUNDS[1:]])
    assert fit.undetermined[1] and fit.params["base"] == pytest.approx(1)


def test_the_estimates_outlive_the_data():
    fits = de.fit(decay, TIMES, y := decays(4), DECAY_BOUNDS)
    y += 1
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(fits))[2].stderr, fits[2].stderr)


def test_a_fit_that_determines_nothing_is_no_success():
    fit = de.fit(lambda x, a, b: a * np.exp(-((x - b) ** 2)), TIMES + 500, decays(), p0=(1, 1))
    assert fit.undetermined.all() and not fit.success
