"""Ask and tell. What it shares with the other systems is in tests/contract/test_ask_and_tell.py."""

import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import NonlinearConstraint

from optidyno import InvalidInput, de
from tests.contract.helpers import assert_same_run

BOX = [(-2, 2), (-1, 3)]
DISC = NonlinearConstraint(lambda x: x @ x, 0, 1)
CASES = [
    {"max_evals": 500},
    {"max_evals": 500, "constraints": DISC},
    {"max_evals": 500, "integrality": [True, True]},
    {"max_evals": 600, "method": "jso", "dtype": "float32", "x0": [[0, 0], [1, 1]]},
    {"max_evals": 500, "method": "best1bin", "constraints": DISC},
    {"target": 1e-3},
]


def valley(x):
    return np.nan if x[0] < -1.5 else (1 - x[0]) ** 2 + 100 * (x[1] - x[0] ** 2) ** 2


def answer(search, points):
    search.tell(points, [valley(each) for each in points])


@pytest.mark.parametrize("options", CASES)
@settings(max_examples=1)
@given(seed=st.integers(0, 2**32))
def test_any_order_and_any_restarts_give_the_search_of_minimize(options, seed, tmp_path_factory):
    path, random = tmp_path_factory.mktemp("search") / "run.zip", np.random.default_rng(seed)
    search, waiting, told = de.Optimizer(BOX, seed=seed, checkpoint=path, **options), [], 0
    while not search.done:
        waiting += list(search.ask(int(random.integers(1, 40))))
        random.shuffle(waiting)
        count = random.integers(len(waiting)) + 1
        answer(search, waiting[:count])
        waiting, told = waiting[count:], told + count
        if random.random() < 0.1:
            search = de.Optimizer(BOX, checkpoint=path, **options)
            assert set(map(tuple, search.pending)) >= set(map(tuple, waiting))
            waiting = []
    calls = []
    whole = de.minimize(
        lambda x: calls.append(x) or valley(x), BOX, seed=seed, backend="numpy", **options
    )
    assert_same_run(search.result(), whole)
    assert told == len(calls)
    assert np.array_equal(search.result().history.value, whole.history.value)


def test_points_may_go_through_a_spreadsheet():
    options = {"method": "rand1bin", "max_evals": 640, "seed": 1}
    bounds = [(-2 / 3, 1e-4 / 3), (-1, 1e6 / 7)]
    search = de.Optimizer(bounds, **options)
    while len(points := search.ask()):
        text = pd.DataFrame(points).to_csv(index=False, float_format="%.15g")
        search.tell(pd.read_csv(io.StringIO(text)), pd.Series(map(valley, points)))
    assert_same_run(search.result(), de.minimize(valley, bounds, backend="numpy", **options))


@pytest.mark.parametrize("rounded", [np.float32, lambda points: points.round(6)])
def test_rounded_points_that_come_back_in_order_give_the_same_search(rounded):
    search = de.Optimizer(BOX, max_evals=600, seed=1)
    while len(points := search.ask()):
        search.tell(rounded(points), [valley(each) for each in points])
    whole = de.minimize(valley, BOX, max_evals=600, seed=1, backend="numpy")
    assert_same_run(search.result(), whole)


def test_minimize_does_not_drop_told_values(tmp_path):
    search = de.Optimizer(BOX, method="rand1bin", checkpoint=tmp_path / "run")
    search.tell(search.ask(1), [-99])
    with pytest.raises(InvalidInput, match="unfinished generation"):
        de.minimize(valley, BOX, method="rand1bin", checkpoint=tmp_path / "run")


def test_a_point_that_is_not_awaited_is_refused():
    search = de.Optimizer(BOX, method="rand1bin", seed=1)
    points = search.ask(3)
    search.tell(points[0], 1)
    for wrong in (points[0], points[1].round(3), points[[1, 1]]):
        with pytest.raises(InvalidInput, match="not waiting for the point"):
            search.tell(wrong, np.zeros(wrong.size // 2))
    assert np.array_equal(search.pending, points[1:])
    assert (search.result().value, search.result().evaluations) == (1, 1)


def test_told_values_are_not_dropped_for_another_budget(tmp_path):
    search = de.Optimizer(BOX, max_evals=9000, polish=False, checkpoint=tmp_path / "run")
    answer(search, search.ask()[:-1])
    before = (tmp_path / "run").read_bytes()
    with pytest.raises(InvalidInput, match="give the same max_evals"):
        de.Optimizer(BOX, max_evals=80, polish=False, checkpoint=tmp_path / "run")
    assert (tmp_path / "run").read_bytes() == before


def test_a_finished_search_goes_on_with_a_larger_budget(tmp_path):
    options = {"method": "rand1bin", "population": 10, "seed": 1}
    for budget in (50, 100):
        search = de.Optimizer(BOX, max_evals=budget, checkpoint=tmp_path / "run", **options)
        while not search.done:
            answer(search, search.ask())
    whole = de.minimize(valley, BOX, max_evals=100, backend="numpy", **options)
    assert_same_run(search.result(), whole)


@pytest.mark.parametrize("options", [{"backend": "numba"}, {"device": "cuda"}])
def test_a_backend_that_evaluates_is_refused(options):
    with pytest.raises(InvalidInput, match="evaluates nothing"):
        de.Optimizer(BOX, **options)
