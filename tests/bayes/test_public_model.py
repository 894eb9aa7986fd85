import numpy as np
import pytest

from optidyno import InvalidInput, bayes

LINE = np.linspace(0, 1, 201)[:, None]


@pytest.fixture(params=[True, False], ids=["warped", "plain"])
def model(request):
    model, x = bayes.Model([False], warp=request.param), np.linspace(0, 1, 9)
    model.update(x[:, None], np.column_stack([(x - 0.3) ** 2, -x]))
    return model


def test_the_improvement_peaks_near_the_minimum(model):
    gain = model.improvement(0, 0.05**2)
    assert LINE[gain.at(LINE).argmax(), 0] == pytest.approx(0.3, abs=0.03)
    assert gain.climb([[0.28]], [False])[0, 0] == pytest.approx(0.3, abs=0.03)
    assert gain.climb([[0.28]], [True])[0, 0] == pytest.approx(0.28)


def test_a_limit_on_another_quantity_moves_the_peak(model):
    gain = model.improvement(0, 0.325**2, {1: -0.55})
    assert 0.54 < LINE[gain.at(LINE).argmax(), 0] < 0.6


@pytest.mark.parametrize(
    ("points", "values", "message"),
    [([[0, 0]], [[1]], "rows of 1"), ([[0]], [1], "a row for each"), ([[0]], [[np.nan]], "fail")],
)
def test_bad_data(points, values, message):
    model = bayes.Model([False])
    with pytest.raises(InvalidInput, match=message):
        model.update(points, values)
        model.improvement(0, 0)
