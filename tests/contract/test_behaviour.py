"""What every backend must do."""

import numpy as np
import pytest

import optidyno
from optidyno import de
from tests.contract.helpers import box, exact_cost, search


@pytest.mark.parametrize(
    "name", ["sphere", "rosenbrock", "rastrigin", "schwefel", "ackley", "griewank"]
)
def test_solves_the_built_in_problems(anywhere, name):
    problem = getattr(de.problems, name)
    options = {"population": 200, "mutation": 0.7, "target": 1e-6, "max_evals": 300_000}
    result, *_ = search(problem, problem.bounds(2), **options, **anywhere)
    assert result.stop == "target"
    assert result.backend == anywhere["backend"]
    assert result.value == pytest.approx(problem(result.solution), abs=1e-11)
    assert -1e-11 <= result.value <= 1e-6


@pytest.mark.parametrize("size", [50, 20_000])
def test_returns_the_best_member_when_costs_are_negative(anywhere, size):
    result, points, costs = search(
        exact_cost, box(5), population=size, max_evals=size * 3, **anywhere
    )
    assert result.value == costs.min() < 0
    np.testing.assert_array_equal(result.solution, points[costs.argmin()])
    np.testing.assert_array_equal(costs, exact_cost(points))


def test_clips_to_the_box(anywhere):
    result, points, _ = search(
        lambda x: x[:, 0] - x[:, 1], [(1, 2), (-3, 5)], max_evals=4000, **anywhere
    )
    assert result.solution.tolist() == [1, 5]
    assert (points >= [1, -3]).all() and (points <= [2, 5]).all()


@pytest.mark.parametrize(("method", "share"), [("rand1bin", 0.5 + 0.5 / 40), ("rand1exp", 2 / 40)])
def test_crossover_draws_for_each_gene(anywhere, method, share):
    options = {"method": method, "recombination": 0.5, "population": 2000, **anywhere}
    before, after = (
        search(lambda x: 0 * x[:, 0], box(40), max_evals=2000 * generations, **options)[1]
        for generations in (1, 2)
    )
    changed = (before != after).mean(axis=1)
    assert changed.mean() == pytest.approx(share, rel=0.05)
    assert changed.min() > 0 and changed.max() < 0.9


@pytest.mark.parametrize("size", [50, 20_000])
def test_nan_ranks_worst(anywhere, size):
    options = {"method": "best1bin", "mutation": 0.8, "population": size, "max_evals": size * 80}
    result, *_ = search(
        lambda x: x[:, 0] ** 0.5 + x[:, 1] ** 2, [(-1, 1)] * 2, **options, **anywhere
    )
    assert 0 <= result.value < 0.01
    assert result.solution[0] >= 0


def test_says_so_when_everything_is_nan(anywhere):
    result, *_ = search(lambda x: x[:, 0] ** 0.5, [(-2, -1)], max_evals=400, **anywhere)
    assert result.value == np.inf
    assert -2 <= result.solution[0] <= -1
    assert "NaN" in result.notes[-1]


@pytest.mark.parametrize("count", [2, 10, 3000])
def test_each_point_of_x0_takes_a_place_in_the_population(anywhere, count):
    lower, upper = box(5).T
    x0, size = np.random.default_rng(count).uniform(lower, upper, (count, 5)), max(count, 10)
    _, points, costs = search(
        exact_cost, box(5), x0=x0, population=size, max_evals=size, **anywhere
    )
    np.testing.assert_array_equal(points[:count], x0)
    np.testing.assert_allclose(costs, exact_cost(points))
    assert len(np.unique(points, axis=0)) == size


@pytest.mark.parametrize("count", [3, 80, 700])
@pytest.mark.parametrize("method", ["auto", "jso"])
def test_an_adaptive_population_has_room_for_all_of_x0(adaptive, method, count):
    lower, upper = box(5).T
    x0 = np.random.default_rng(count).uniform(lower, upper, (count, 5))
    x0[-1] = 0.3, 0, 0, 0, -0.2
    options = {"x0": x0, "method": method, "vectorized": True, "target": -5, **adaptive}
    result = de.minimize(exact_cost, box(5), polish=False, max_generations=1, **options)
    assert result.solution.tolist() == x0[-1].tolist()
    assert result.evaluations >= count
    assert (de.minimize_many(exact_cost, box(5), runs=3, **options).solution == x0[-1]).all()


def test_x0_joins_the_population(anywhere):
    result, *_ = search(
        exact_cost, box(3), x0=[0.3, 0, -0.2], population=10, max_evals=10, **anywhere
    )
    assert (result.value, result.solution.tolist()) == (-5, [0.3, 0, -0.2])


def test_budget_is_never_exceeded(anywhere):
    result, *_ = search(exact_cost, box(3), population=30, max_evals=1001, **anywhere)
    assert (result.evaluations, result.stop) == (990, "max_evals")


def test_reported_seed_repeats_the_run(anywhere):
    first, second = (
        search(exact_cost, box(3), max_evals=400, seed=None, **anywhere)[0] for _ in range(2)
    )
    again, *_ = search(exact_cost, box(3), max_evals=400, seed=first.seed, **anywhere)
    assert first.seed != second.seed
    assert first.solution.tolist() == again.solution.tolist() != second.solution.tolist()


def test_converges_with_no_limits_given(anywhere):
    result, *_ = search(exact_cost, box(3), **anywhere)
    assert result.stop == "converged"
    assert result.value == pytest.approx(-5, abs=1e-12)


def test_float32_solution_is_inside_the_box_as_given(anywhere):
    result, *_ = search(
        lambda x: x[:, 0] - x[:, 1],
        [(0.7, 1), (0, 0.1)],
        dtype="float32",
        max_evals=4000,
        **anywhere,
    )
    assert result.solution.dtype == np.float32
    low, high = result.solution.tolist()
    assert 0.7 <= low < 0.7000001 and 0.0999999 < high <= 0.1


def test_sees_new_data_in_args(anywhere):
    def distance(x, centre):
        return ((x - centre) ** 2).sum(1)

    for centre in np.array([[0.1, 0.2, 0.3, 0.4, 0.5], [-0.5, 0.4, 0, 0.2, -0.1]]):
        result, *_ = search(distance, box(5), args=(centre,), target=1e-10, **anywhere)
        np.testing.assert_allclose(result.solution, centre, atol=1e-5)


def test_too_large_a_population_is_refused(anywhere):
    with pytest.raises(optidyno.InvalidInput, match="population"):
        search(exact_cost, box(4096), population=2**30, **anywhere)
