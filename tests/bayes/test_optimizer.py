"""Ask and tell, beyond what `tests/contract/test_ask_and_tell.py` holds of every system."""

import copy
import math
import pickle
import signal

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from optidyno import InvalidInput, bayes
from optidyno.bayes.minimizing.trials import Trials
from tests.bayes.helpers import BOX, evaluated, sphere


def answer(search, points):
    search.tell(points, [sphere(each) for each in points])
    return points


def test_with_x0_it_is_the_search_of_minimize_and_so_is_a_copy():
    options = {"max_evals": 16, "seed": 1, "x0": [[0.1, 0.3], [2, 2], [2, 2]]}
    search, asked = bayes.Optimizer(BOX, **options), []
    while not search.done:
        point = search.ask()
        search = copy.deepcopy(search) if len(asked) % 2 else pickle.loads(pickle.dumps(search))
        asked += [*answer(search, point)]
    np.testing.assert_array_equal(asked, evaluated(**options)[1])


def test_batches_are_spread_and_find_the_minimum():
    search = bayes.Optimizer(BOX, seed=0)
    first = answer(search, search.ask(16))
    assert len(np.unique((first + 5) // 2.5, axis=0)) == 16  # one in each cell of a 4 × 4 grid
    for _ in range(4):
        assert pdist(answer(search, search.ask(5)), "chebyshev").min() > 0.01
    assert search.result().value < 0.01 and not search.done


def test_batches_never_return_to_the_best_corner():
    search, asked = bayes.Optimizer([(0, 1)] * 2, seed=0), []
    for _ in range(8):
        search.tell(points := search.ask(4), points.sum(axis=1))
        asked += points.tolist()
    assert asked.count([0, 0]) == 1


@pytest.mark.parametrize("blur", [np.float32, np.round, lambda x: (8 * x).round() / 8])
def test_rounded_points_settle_and_are_recorded_as_told(blur):
    search = bayes.Optimizer(BOX, max_evals=18, seed=0)
    while len(points := search.ask(6)):
        answer(search, blur(points)[::-1])
        assert not len(search.pending)
    solution = search.result().solution
    assert search.done and solution.tolist() == blur(solution).tolist()


def test_a_point_rounded_past_its_bound_is_put_back_on_it():
    search = bayes.Optimizer([(0, 2 / 3), (1 / 3, 1 / 3)], x0=[2 / 3, 1 / 3])
    search.tell(search.ask().round(3), 1.0)
    assert search.result().solution.tolist() == [2 / 3, 1 / 3] and not len(search.pending)


def test_a_repeated_measurement_does_not_settle_its_neighbour():
    search = bayes.Optimizer(BOX, x0=[[1 / 3, 0], [0.34, 0], [0.35, 0]])
    first, second = search.ask(2)
    search.tell(first, 1.0)
    search.tell(first, 1.1)
    assert search.pending.tolist() == [second.tolist()]
    search.tell([0.349, 0], 1.2)  # nearer the third, which has not been asked
    assert not len(search.pending) and search.ask().tolist() == [[0.35, 0]]


def test_two_neighbours_are_both_settled_though_the_first_result_went_to_the_wrong_one():
    search = bayes.Optimizer(BOX, x0=[[1 / 3, 0], [1 / 3 + 0.02, 0]], max_evals=2)
    _, second = search.ask(2)
    search.tell([0.35, 0], 1.0)
    search.tell(second, 2.0)
    assert search.done and not len(search.pending)


@pytest.mark.parametrize(
    ("told", "settles"), [(120, True), (122, False), (124, True), (123.4, True), (100, False)]
)
def test_a_point_settles_one_that_its_last_digit_can_hide(told, settles):
    search = bayes.Optimizer([(100, 200)], x0=123.9)
    search.ask()
    search.tell(told, 1.0)
    assert len(search.pending) == (not settles)


def test_points_that_were_never_asked_are_data():
    search = bayes.Optimizer(BOX, max_evals=27, seed=0)
    answer(search, np.random.default_rng(0).uniform(-5, 5, (25, 2)))
    assert sphere(search.ask()[0]) < 0.3
    search.tell([-5, 5], None)
    with pytest.warns(RuntimeWarning, match="the rest of the budget is with pending points"):
        assert (len(search.pending), search.result().evaluations, len(search.ask())) == (1, 26, 0)


@pytest.mark.parametrize(
    ("extra", "values", "complaint"),
    [
        ([0, 5.01], [1, 2], r"points\[1, 1\] = 5.01 is outside \[-5.0, 5.0\]"),
        ([0, math.nan], [1, 2], "nan is outside"),
        ([0], [1, 2], "sequence of numbers"),
    ],
)
def test_a_bad_tell_changes_nothing(extra, values, complaint):
    search = bayes.Optimizer(BOX, seed=0)
    asked = search.ask(2)
    search.tell(asked[0], 9)
    with pytest.raises(InvalidInput, match=complaint):
        search.tell([asked[1], extra], values)
    assert (search.pending.tolist(), search.result().evaluations) == ([asked[1].tolist()], 1)


def test_ctrl_c_waits_for_the_end_of_a_tell(monkeypatch):
    search, add = bayes.Optimizer(BOX), Trials.add

    def interrupted(trials, *result):
        add(trials, *result)
        if len(trials.values) == 1:
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(Trials, "add", interrupted)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            answer(search, search.ask(3))
    finally:
        signal.signal(signal.SIGINT, before)
    answer(search, search.ask())
    assert search.result().evaluations == 4


def test_the_caller_may_overwrite_the_arrays_that_it_gets():
    search = bayes.Optimizer(BOX, x0=[1, 2])
    search.ask()[:] = search.pending[:] = 0
    search.tell(search.pending, 1)
    search.result().solution[:] = 0
    assert search.result().solution.tolist() == [1, 2]
