"""`constraints`, in `minimize` and `Optimizer`."""

import math
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import Bounds, LinearConstraint, NonlinearConstraint

from optidyno import InvalidInput, bayes
from optidyno.bayes.minimizing.box import Box
from optidyno.bayes.minimizing.feasible import sample
from optidyno.bayes.minimizing.feasible.region import Region
from tests.bayes.helpers import BOX, sphere, traced

FIXTURES = Path(__file__).parent / "fixtures"
HALF = LinearConstraint([1, 1], ub=1)
SHARES, SUM = [(0, 1)] * 3, LinearConstraint([1, 1, 1], 1, 1)
SUPPLY = np.r_[np.kron(np.eye(2), np.ones(3)), np.kron(np.ones(2), np.eye(3))]


def at_least_0(func):
    return {"type": "ineq", "fun": func}


def distance_to(*centre):
    return lambda x: ((x - centre) ** 2).sum()


def whole_sum(x):
    assert (x == x.round()).all()
    return x.sum()


CASES = {  # the objective, its bounds, the constraint, the integers, the least value and the error
    "an edge": (sphere, BOX, HALF, None, 0.5, 1e-3),
    "a vertex": (np.sum, BOX, Bounds([1, 2], [9, 9]), None, 3, 1e-9),
    "a speck": (
        distance_to(31.01, 31, 30.99),
        [(-1e3, 1e3)] * 3,
        NonlinearConstraint(distance_to(31, 31, 31), 0, 0.05**2),
        *(None, 0, 1e-5),
    ),
    "shares": (distance_to(0.8, 0.4, -0.5), SHARES, SUM, None, 0.27, 1e-4),
    "a circle": (np.sum, BOX, {"type": "eq", "fun": lambda x: x @ x - 2}, None, -2, 1e-3),
    "a yes or a no": (np.sum, BOX, at_least_0(lambda x: (x @ x < 2) - 0.5), None, -2, 1e-2),
    "NaN outside": (np.sum, BOX, at_least_0(lambda x: math.sqrt(2 - x @ x)), None, -2, 1e-2),
    "an equality too many": (
        distance_to(1, 2, 3, 3, 2, 1),
        [(0, 5)] * 6,
        LinearConstraint(SUPPLY, [6, 6, 4, 4, 4], [6, 6, 4, 4, 4]),
        *(None, 0, 1e-2),
    ),
    "log scales": (
        lambda x: distance_to(-3, 2)(np.log10(x)),
        [(1e-8, 1e3, "log")] * 2,
        NonlinearConstraint(np.prod, 1, np.inf),
        *(None, 0.5, 1e-2),
    ),
    "whole shares": (
        distance_to(60, 10, 30),
        [(0, 100)] * 3,
        NonlinearConstraint(whole_sum, 100, 100),
        *(True, 0, 0),
    ),
    "a switch": (
        lambda x: (x[0] - 0.3) ** 2 + x[1],
        [(0, 10), (0, 1)],
        LinearConstraint([1, -10], ub=0),
        *([0, 1], 0.09, 1e-9),
    ),
    "an integer in an equality": (
        distance_to(7, 3, 1),
        [(0, 20), (0, 10), (0, 10)],
        LinearConstraint([1, 1, 1], 8.5, 8.5),
        *([1, 0, 0], 2.125, 1e-2),
    ),
}


def breach(constraint, x):
    """Worked out apart from the package, with none of its tolerance but an equality's."""
    if isinstance(constraint, dict):
        value = constraint["fun"](x)
        return abs(value) > 1e-8 if constraint["type"] == "eq" else value < 0
    value = (
        constraint.fun(x) if hasattr(constraint, "fun") else getattr(constraint, "A", np.eye(2)) @ x
    )
    slack = 1e-8 * np.equal(constraint.lb, constraint.ub)
    return np.any((value < constraint.lb - slack) | (value > constraint.ub + slack))


@pytest.mark.parametrize("name", CASES)
def test_only_feasible_points_are_evaluated_and_the_least_is_found(name):
    func, bounds, constraint, integers, least, error = CASES[name]
    options = {"constraints": constraint, "integrality": integers, "target": least + error}
    result, points = traced(func, bounds, max_evals=35, seed=0, **options)
    assert not any(breach(constraint, each) for each in points)
    assert (result.stop, result.violation, result.notes) == ("target", 0, ())
    assert result.value == func(result.solution) >= least - 1e-7


def test_every_model_follows_an_edge(distinct_backend):
    options = {"backend": distinct_backend, "max_evals": 14, "seed": 0}
    assert 0.5 <= bayes.minimize(sphere, BOX, constraints=HALF, **options).value < 0.6


@pytest.mark.parametrize("seed", range(20))
def test_any_point_is_moved_into_any_polytope(seed):
    random = np.random.default_rng(seed)
    dim = random.integers(2, 12)
    sizes = 10 ** random.uniform(-4, 4, dim)
    box = Box([(each / 100, each, random.choice(["log", "linear"])) for each in sizes])
    matrix = random.normal(size=(dim, dim)) / sizes * 10 ** random.uniform(-3, 3, (dim, 1))
    values = matrix @ box.solution_at(random.uniform(0.3, 0.9, dim))
    room = abs(values) * 1e-3 * (np.arange(dim) >= seed % 3)
    region = Region(box, LinearConstraint(matrix, values - room, values + 5 * room))
    with np.errstate(all="ignore"):
        assert all(region.holds(region.nearest(each)) for each in random.random((3, dim)))


def test_a_mixture_starts_from_all_over_and_not_only_from_its_edges():
    points = bayes.Optimizer([(0, 1)] * 8, constraints=LinearConstraint([1] * 8, 1, 1), seed=0).ask(
        30
    )
    assert points.sum(axis=1) == pytest.approx(1, abs=1e-12)
    assert np.median((points > 0).sum(axis=1)) >= 7 and (points.max(axis=0) > 0.2).all()


def test_infeasible_starts_are_data_and_never_the_answer():
    seen, options = [], {"constraints": HALF, "x0": [[1, 1], [3, 3]], "seed": 0}
    result, points = traced(sphere, BOX, target=0.51, callback=seen.append, **options)
    assert points[:2].tolist() == options["x0"] and 0.5 <= result.value <= 0.51
    assert result.history.value[:2].tolist() == [math.inf] * 2
    assert [each.value for each in seen] == result.history.value.tolist()
    assert all(each.solution.sum() <= 1 for each in seen[2:])
    result = bayes.minimize(sphere, BOX, max_evals=2, **options)
    assert (result.value, result.violation, result.solution.tolist()) == (math.inf, 1, [1, 1])


def test_a_start_far_from_a_small_region_does_not_flatten_it():
    func, bounds, constraint, *_ = CASES["a speck"]
    options = {"constraints": constraint, "x0": [0, 0, 0], "max_evals": 35, "target": 1e-5}
    result = bayes.minimize(lambda x: func(x) if x.any() else -1e6, bounds, seed=0, **options)
    assert 0 <= result.value <= 1e-5


def test_x0_shows_the_way_to_a_region_that_nothing_else_would_find():
    inside = at_least_0(lambda x: (abs(x - 1).max() < 1e-3) - 0.5)
    result = bayes.minimize(np.sum, BOX, constraints=inside, x0=[1, 1], max_evals=13, seed=0)
    assert result.evaluations == 13 and 1.998 < result.value < 1.999


def test_a_failure_at_a_feasible_point_outranks_a_value_at_another():
    def func(x):
        return 0 if x.sum() > 1 else math.nan

    result, points = traced(func, BOX, constraints=HALF, x0=[1, 1], max_evals=14, seed=0)
    assert (result.value, result.violation) == (math.inf, 0) and (points[1:].sum(axis=1) <= 1).all()
    assert result.notes == ("The objective was NaN or infinite at every feasible point tried.",)


@pytest.mark.parametrize(("integrality", "stop"), [(None, "stalled"), (True, "exhausted")])
def test_with_nothing_feasible_nothing_is_spent(integrality, stop, monkeypatch):
    monkeypatch.setattr(sample, "_MOST_DRAWS", 2048)
    options = {"constraints": LinearConstraint([1, 1], 13), "integrality": integrality}
    search = bayes.Optimizer(BOX, **options)
    assert search.done and not len(search.ask())
    for result in (search.result(), bayes.minimize(pytest.fail, BOX, **options)):
        assert (result.value, result.evaluations, result.success) == (math.inf, 0, False)
        assert (result.solution.tolist(), result.violation, result.stop) == ([5, 5], 3, stop)
        assert result.notes[-1].startswith("No point met the constraints")


@pytest.mark.parametrize(("most", "stop"), [(5, "exhausted"), (30, "exhausted"), (999, "stalled")])
def test_few_feasible_integers_are_each_tried_once(most, stop, monkeypatch):
    monkeypatch.setattr(sample, "_PROJECTED", 8)
    options = {"constraints": LinearConstraint([1, 1, 1], 4, 4), "integrality": True, "seed": 0}
    result, points = traced(sphere, [(0, most)] * 3, **options)
    assert len(np.unique(points, axis=0)) == len(points) == 15
    assert (result.stop, result.value, result.success) == (stop, 1, True)


def test_a_weighted_sum_of_integers_is_met_in_most_of_the_ways_that_it_can_be():
    weights = [3, 5, 7, 11]
    options = {"integrality": True, "constraints": LinearConstraint(weights, 101, 101), "seed": 0}
    points = bayes.Optimizer([(0, 200)] * 4, **options).ask(150)
    assert len(np.unique(points, axis=0)) == 150 and (points @ weights == 101).all()


def test_equalities_that_leave_one_point_cost_one_evaluation():
    only = LinearConstraint([[1, 1], [1, -1]], [1, 0.2], [1, 0.2])
    result = bayes.minimize(sphere, BOX, constraints=only, seed=0)
    assert result.evaluations == 1 and result.solution == pytest.approx([0.6, 0.4])


def test_batches_and_copies_keep_to_the_constraints():
    search = bayes.Optimizer(SHARES, constraints=SUM, max_evals=24, seed=0)
    while len(points := search.ask(4)):
        assert (
            points.sum(axis=1) == pytest.approx(1) and len(np.unique(points.round(4), axis=0)) == 4
        )
        search = pickle.loads(pickle.dumps(search))
        search.tell(points, [sphere(each) for each in points])
    assert search.result().value == pytest.approx(4 / 3, abs=1e-3)


@pytest.mark.parametrize("blur", [np.float32, lambda x: x.round(6)])
def test_lost_digits_do_not_break_an_equality(blur):
    search = bayes.Optimizer(SHARES, constraints=SUM, seed=0)
    for value, point in enumerate(search.ask(10)):
        search.tell(blur(point), -value)
    assert search.result().history.value.tolist() == list(range(0, -10, -1))


def test_coarse_rounding_out_of_the_region_warns():
    search = bayes.Optimizer(SHARES, constraints=SUM, x0=[1 / 3] * 3)
    with pytest.warns(RuntimeWarning, match="rounded to one that breaks the constraints"):
        search.tell(search.ask().round(2), 1.0)
    assert search.result().violation == pytest.approx(0.01, abs=1e-6) and not len(search.pending)


def test_a_point_far_outside_a_small_region_settles_none_in_it():
    search = bayes.Optimizer([(0, 1e9)], constraints=Bounds(0, 10), x0=9.9)
    search.ask()
    search.tell(501.5, 1.0)
    assert len(search.pending) == 1 and search.result().value == math.inf


MIXED = {
    "bounds": [(0, 200), (1e-3, 1e3, "log"), (-5, 5)],
    "integrality": [1, 0, 0],
    "constraints": LinearConstraint([1, 1, 0], ub=9.5),
}


@pytest.mark.parametrize("x0", [None, [9, 2, 0]])
def test_a_resumed_run_goes_on_exactly(x0, tmp_path):
    whole = traced(sphere, max_evals=14, seed=1, x0=x0, **MIXED)[1]
    first = traced(sphere, max_evals=12, seed=1, x0=x0, checkpoint=tmp_path / "a", **MIXED)[1]
    rest = traced(sphere, max_evals=14, checkpoint=tmp_path / "a", **MIXED)[1]
    np.testing.assert_array_equal([*first, *rest], whole)


@pytest.fixture
def saved(tmp_path):
    """From `Optimizer(**MIXED, x0=[9, 2, 0], seed=5)`: 12 results of `sphere`, then `ask(2)`.

    Every second result has a standard error of 0.01.
    """
    return Path(shutil.copy(FIXTURES / "checkpoint-version-2.zip", tmp_path))


def test_the_second_format_opens_whole(saved):
    search = bayes.Optimizer(checkpoint=saved, **MIXED)
    before = search.result()
    assert (before.evaluations, before.seed, before.history.value[0]) == (12, 5, math.inf)
    assert before.value == sphere(before.solution) and search.pending.shape == (2, 3)
    result, points = traced(sphere, max_evals=16, checkpoint=saved, **MIXED)
    np.testing.assert_array_equal(points[:2], search.pending)
    assert len(points) == 4 and result.value <= before.value


@pytest.mark.parametrize(
    ("change", "name"),
    [
        ({"integrality": [1, 0, 1]}, "integrality"),
        ({"bounds": [(0, 200), (1e-3, 1e3), (-5, 5)]}, "scales"),
        ({"constraints": None}, "constraints"),
        ({"constraints": LinearConstraint([1, 1, 0], ub=9.6)}, "constraints"),
        ({"constraints": LinearConstraint([1, 1, 1e-9], ub=9.5)}, "constraints"),
    ],
)
def test_another_problem_is_refused(change, name, saved):
    with pytest.raises(InvalidInput, match=f"differs in its {name}"):
        bayes.Optimizer(checkpoint=saved, **MIXED | change)


def test_a_changed_function_is_refused_if_it_moves_a_saved_point_out(tmp_path):
    path = tmp_path / "run.zip"
    bayes.minimize(sphere, BOX, constraints=at_least_0(np.sum), max_evals=3, checkpoint=path)
    with pytest.raises(InvalidInput, match="differs in its constraints"):
        bayes.Optimizer(BOX, constraints=at_least_0(lambda x: -x.sum()), checkpoint=path)


def test_an_optimizer_that_was_pickled_before_constraints_goes_on():
    """From `Optimizer(BOX, x0=[0, 0], seed=5)`, after 12 results of `sphere` and `ask(2)`."""
    search = pickle.loads((FIXTURES / "optimizer-version-1.pickle").read_bytes())
    assert (search.result().evaluations, len(search.pending)) == (12, 2)
    for points in (search.pending, *[None] * 10):
        points = search.ask() if points is None else points
        search.tell(points, [sphere(each) for each in points])
    assert search.result().value < 0.02
