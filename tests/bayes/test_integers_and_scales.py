"""`integrality` and log scales, in `minimize` and `Optimizer`."""

import math
from itertools import product

import numpy as np
import pytest

from optidyno import InvalidInput, bayes, de
from tests.bayes.helpers import sphere, traced


def test_integers_logs_and_fixed_variables_together():
    def cost(x):
        return (x[0] - 7) ** 2 / 9 + (np.log10(x[1]) + 5) ** 2 + np.log2(x[2] / 3) ** 2 + x[3]

    bounds = [(-0.5, 20.5), (1e-9, 1e3, "log"), (1, 4096, "LOG"), (1.5, 2.5)]
    result, points = traced(cost, bounds, integrality=[1, 0, 1, 1], max_evals=50, seed=0)
    assert result.solution == pytest.approx([7, 1e-5, 3, 2], rel=0.2) and result.value < 2.01
    whole = points[:, [0, 2, 3]]
    assert (whole == whole.round()).all() and not np.signbit(whole).any()
    assert (points >= [0, 1e-9, 1, 2]).all() and (points <= [20, 1e3, 4096, 2]).all()
    assert (points[:8, 1] < 1e-3).sum() == 4  # half of the decades


def test_the_ends_of_a_log_scale_are_reached_exactly():
    bounds = [(3e-7, 0.7, "log")] * 2
    result = bayes.minimize(lambda x: np.log(x[0] / x[1]), bounds, max_evals=16, seed=0)
    assert result.solution.tolist() == [3e-7, 0.7]


@pytest.mark.parametrize(
    ("bounds", "func"),
    [
        ([(0, 2), (0, 1)], sphere),
        ([(1, 25, "log")], sphere),
        ([(0, 3), (-2, 2)], lambda x: math.nan if x[0] > 1 else sphere(x)),
        ([(0, 3), (-2, 2)], lambda x: math.nan),
    ],
)
def test_a_finite_space_is_tried_once_and_ends(bounds, func):
    first = [each[0] for each in bounds]
    result, points = traced(func, bounds, integrality=True, x0=first, seed=1)
    every = list(product(*(range(each[0], each[1] + 1) for each in bounds)))
    assert sorted(map(tuple, points.tolist())) == every and result.stop == "exhausted"
    assert result.value == np.nanmin([math.inf, *map(func, every)])


def test_a_large_grid_repeats_nothing():
    result, points = traced(sphere, [(-40, 40)] * 2, integrality=True, max_evals=50, seed=0)
    assert (len(np.unique(points, axis=0)), result.value, result.stop) == (50, 0, "max_evals")


def test_an_optimizer_hands_out_a_finite_space_and_is_done_once_it_is_told():
    search = bayes.Optimizer([(0, 3)] * 2, integrality=True, seed=0)
    search.tell([1, 1], 0.0)
    points = search.ask(99)
    assert len({*map(tuple, points), (1, 1)}) == len(points) + 1 == 16
    assert not len(search.ask()) and not search.done
    search.tell(points, [sphere(each) for each in points])
    assert search.done and search.result().stop == "exhausted" and search.result().success


def test_x0_is_rounded_as_in_de():
    options = {"integrality": [1, 1, 0], "x0": [2.4, 0.3, 0.3], "max_evals": 1}
    assert traced(sphere, [(0.2, 5)] * 3, **options)[1].tolist() == [[2, 1, 0.3]]


@pytest.mark.parametrize(
    ("bounds", "asked", "told", "settles"),
    [
        ((0, 1000), 412, 413, False),
        ((0, 20), 11, 10, False),
        ((0, 10_000), 4137, 4100, True),
        ((0, 10_000), 4177, 4100, False),
        ((0, 1e9), 123_456_789, np.float32(123_456_789), True),
        ((0, 9), 3, 3 + 1e-15, True),
    ],
)
def test_which_integers_settle_a_pending_one(bounds, asked, told, settles):
    search = bayes.Optimizer([bounds], integrality=True, x0=asked)
    search.ask()
    search.tell(told, 1.0)
    assert len(search.pending) == (not settles) and search.result().x == round(float(told))


@pytest.mark.parametrize(
    ("told", "settles"), [(1.4e-5, True), (1e-5, True), (1e-4, False), (2.1e-5, False)]
)
def test_rounding_is_judged_on_the_log_scale(told, settles):
    search = bayes.Optimizer([(1e-6, 1, "log")], x0=1.4321e-5)
    search.ask()
    search.tell(told, 1.0)
    assert len(search.pending) == (not settles)


@pytest.mark.parametrize(
    ("told", "complaint"), [([2.5, 1], "must be a whole number"), ([2, 0], "begin at 1e-09")]
)
def test_a_point_off_the_space_is_refused(told, complaint):
    search = bayes.Optimizer([(0, 5), (1e-9, 1e9, "log")], integrality=[1, 0], x0=[2, 1e-9])
    search.ask()
    with pytest.raises(InvalidInput, match=complaint):
        search.tell(told, 1.0)
    assert len(search.pending) == 1


@pytest.mark.parametrize(
    "bad",
    [
        {"integrality": [1, 0, 1]},
        {"integrality": [2, 0]},
        {"integrality": True, "bounds": [(0.2, 0.8)]},
        {"bounds": [(0, 1, "log")]},
        {"bounds": [(1, 2, "ln")]},
        {"bounds": [(1e-9, 1e9, "log")], "x0": [0]},
        {"constraints": sphere},
        {"constraints": {"type": "eq", "fun": 3}},
        {"workers": 0},
        {"workers": "two"},
    ],
)
def test_bad_arguments_get_the_messages_of_de(bad):
    messages = []
    for minimize in (de.minimize, bayes.minimize):
        with pytest.raises(InvalidInput) as caught:
            minimize(sphere, **{"bounds": [(0, 1)] * 2} | bad)
        messages.append(str(caught.value))
    assert messages[0] == messages[1]
