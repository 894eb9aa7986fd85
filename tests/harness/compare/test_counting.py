"""The runner's own count and score, whatever a contender does."""

import pickle
from contextlib import suppress
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from optidyno.harness.compare.contender import Contender, built_in
from optidyno.harness.compare.counting import OVERRAN, BadAnswer, Box, search

BOX = Box(lambda x: ((x - 2) ** 2).sum(-1), [(-1.0, 1.0)] * 2)  # 2 at best; 0 outside it


def run(function, budget=10, box=BOX, **options):
    return search(Contender(function, "de.minimize", "it", **options), box, budget, 1)


@pytest.mark.parametrize(
    "answer",
    [
        [1, 0],
        (1, 0),
        np.array([[1.0, 0.0]]),
        SimpleNamespace(x=[1, 0], fun=5),
        {"x": [1, 0]},
        ([1, 0], 5.0),
        (5.0, [1, 0]),
        [np.array([1, 0]), 5.0],
    ],
    ids=repr,
)
def test_the_returned_point_is_what_counts(answer):
    found = run(lambda func: func([1, 1]) and answer)
    assert (found["value"], found["evaluations"], found["notes"]) == (5, 1, [])


@pytest.mark.parametrize(
    ("function", "value", "note"),
    [
        (lambda: SimpleNamespace(x=[0, 0], fun=-1), 8, "value that it claims"),
        (lambda func: func([0, 0]) * 0.0, 8, "value that it claims"),
        (lambda: SimpleNamespace(x=[0, 0], nfev=7), 8, "number of evaluations"),
        (lambda func: func([0, 1]) and {"best": [0, 1]}, 5, "no point was found"),
        (lambda func: np.float32(func([0, 1]) - 1), 5, "value that it claims"),
        (lambda func: func([0, 1]) and [2, 2], 5, "answer is outside the box"),
        (lambda func: func([0, 1]) and [np.nan, 0], 5, "answer is outside the box"),
        (lambda func: func([[2, 2], [0, 1]])[0] or None, 5, "evaluated points outside"),
    ],
)
def test_a_false_claim_is_noted_and_does_not_count(function, value, note):
    found = run(function)
    assert found["value"] == value and note in found["notes"][0]


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda: None, "neither"),
        (lambda: "done", "not a point"),
        (lambda: [0, 0, 0], "not a point of 2"),
        (lambda: [[0, 0], [1, 1]], "not a point of 2"),
        (lambda: [2, 2], "outside the box"),
        (lambda func: func([0]), "shape"),
        (lambda func: pickle.dumps(func), "another process"),
    ],
)
def test_what_cannot_be_scored_is_refused(function, message):
    with pytest.raises(BadAnswer, match=message):
        run(function)


@given(st.integers(1, 30), st.lists(st.integers(1, 9), min_size=1))
def test_only_the_budget_counts_however_it_is_spent(budget, sizes):
    points = np.linspace(-1, 1, 2 * 40).reshape(-1, 2)  # each is better than the last

    def greedy(func):
        for batch in filter(len, np.split(points, np.cumsum(sizes))):
            with suppress(Exception):
                func(batch if len(batch) > 1 else batch[0])

    found = run(greedy, budget)
    assert (found["evaluations"], found["notes"]) == (budget, [OVERRAN])
    assert found["value"] == BOX.func(points[budget - 1])


def test_the_objective_serves_as_a_whole_problem():
    def solve(problem):
        problem.func(np.tile(problem.upper, (problem.max_evals, 1)))

    assert (run(solve)["value"], run(solve)["evaluations"]) == (2, 10)


def test_a_peer_is_started_again_with_what_is_left():
    starts = []

    def brief(func, max_evals, seed):
        starts.append((max_evals, seed))
        func(np.zeros((4, 2)))

    assert run(brief, restarts=True)["notes"] == []
    assert starts == [(10, 1), (6, 1001), (2, 2001)]


@pytest.mark.parametrize(
    "function",
    [
        lambda func, bounds, max_evals, seed: (func, bounds, max_evals, seed),
        lambda seed, budget, f, *, bounds, popsize=15: (f, bounds, budget, seed),
        lambda a, b, c, d, /: (a, b, c, d),
        lambda *args: args,
        lambda cost, **rest: (cost, rest["bounds"], rest["max_evals"], rest["seed"]),
        lambda fun, lb, ub, n, random_state: (fun, list(zip(lb, ub, strict=True)), n, random_state),
    ],
)
def test_a_function_gets_what_its_signature_asks_for(function):
    offered = {"func": len, "bounds": [(0, 1)], "max_evals": 10, "seed": 3}
    assert Contender(function, "de.minimize", "it")(**offered) == tuple(offered.values())


@pytest.mark.parametrize(
    "each", [n for n in built_in() if n.task == "de.minimize"], ids=lambda n: n.name
)
def test_a_built_in_contender_spends_the_budget(each):
    if reason := each.why_not():
        pytest.skip(reason)
    found = search(each, BOX, 600, 1)
    assert 590 <= found["evaluations"] <= 600 and found["notes"] == [] and 2 <= found["value"] < 2.5
