"""`minimize_many`, on every backend."""

import numpy as np
import pytest

import optidyno
from optidyno import de
from tests.contract.helpers import assert_same_run, box, exact_cost

CENTRES = np.random.default_rng(0).uniform(-0.5, 0.5, (5, 3))
OFFSETS = np.arange(5) - 1
WEIGHTS = np.array([1.0, 2.0, 3.0])


def bowl(x, centre, offset, weights):
    gaps = (x - centre) * weights
    return gaps[:, 0] * gaps[:, 0] + gaps[:, 1] * gaps[:, 1] + gaps[:, 2] * gaps[:, 2] + offset + 2


def solve(rows=slice(None), **options):
    data = CENTRES[rows], OFFSETS[rows]
    return de.minimize_many(bowl, box(3), data=data, args=(WEIGHTS,), vectorized=True, **options)


@pytest.mark.parametrize("method", ["auto", "rand2bin"])
def test_each_problem_gets_its_own_data_and_stops_on_its_own(exact, method):
    options = {"method": method, "population": 20, "max_evals": 40_000}
    results = solve(slice(3), seed=10, **options, **exact)
    np.testing.assert_allclose(results.solution, CENTRES[:3], atol=1e-6)
    np.testing.assert_allclose(results.value, OFFSETS[:3] + 2, atol=1e-12)
    assert set(results.stop) == {"converged"} and results.evaluations.max() < 20_000
    assert_same_run(results[2], solve(slice(2, 3), seed=[12], backend="numpy", **options)[0])


@pytest.mark.parametrize(
    "options",
    [
        {"method": "rand1bin", "population": 256, "max_evals": 256 * 20},
        {"method": "randtobest1exp", "population": 45, "target": -4.99, "x0": np.zeros(30)},
        {"method": "rand2bin", "population": 1500, "max_evals": 1500 * 5},
    ],
)
def test_a_classic_run_is_the_one_that_minimize_makes(compiled, options):
    options = options | {"vectorized": True} | compiled
    for result in de.minimize_many(exact_cost, box(30), runs=3, seed=2**64 - 2, **options):
        assert_same_run(result, de.minimize(exact_cost, box(30), seed=result.seed, **options))


def test_thousands_of_problems_on_the_gpu(fused):
    data = np.resize(CENTRES, (9000, 3)), np.arange(9000)
    options = {"data": data, "args": (WEIGHTS,), "vectorized": True, "seed": 0, **fused}
    for method in ("auto", "rand1bin"):
        results = de.minimize_many(bowl, box(3), method=method, **options)
        np.testing.assert_allclose(results.value, data[1] + 2, atol=1e-9)


def test_cuda_c_takes_data(fused):
    source = """__device__ real objective(const real* x, int dim, const real* centre, real lift) {
      return fabs(x[0] - centre[0]) + fabs(x[1] - centre[2]) + lift;
    }"""
    results = de.minimize_many(source, box(2), data=(CENTRES, OFFSETS), **fused)
    np.testing.assert_allclose(results.solution, CENTRES[:, ::2], atol=1e-9)
    np.testing.assert_allclose(results.value, OFFSETS, atol=1e-9)


def test_the_first_problems_data_is_not_baked_in():
    def cost(x, row, flag):
        return (x[0] - (row.max() if flag else row.min())) ** 2 + 1

    data = [[0, 0], [0.1, 0.4], [0.1, 0.4]], [1, 1, 0]
    results = de.minimize_many(cost, [(-1, 1)], data=data, backend="numba")
    np.testing.assert_allclose(results.solution[:, 0], [0, 0.4, 0.1], atol=1e-6)


def test_a_problem_with_no_finite_value_spoils_no_other():
    results = de.minimize_many(lambda x, c: (x[0] - c) ** 2, [(0, 1)], data=[np.nan, 0.5])
    assert results.value[0] == np.inf and results.solution[1, 0] == pytest.approx(0.5)
    assert results.stop.tolist() == ["not_finite", "converged"]
    assert "1 of the problems" in results.notes[0]


def test_the_budget_holds_for_each_problem():
    results = solve(max_evals=333)
    assert (results.evaluations <= 333).all() and set(results.stop) == {"max_evals"}


@pytest.mark.parametrize("method", ["auto", "rand1bin"])
def test_running_out_of_time_says_which_problems_were_not_started(method):
    results = solve(max_seconds=0, method=method, threads=1)  # each thread would begin a problem
    assert results.stop[-1] == "max_seconds" and np.isnan(results.solution[-1]).all()
    assert np.isfinite(results.value[0]) and "4 of the problems were never" in results.notes[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "give data, runs, or a seed for each"),
        ({"data": [1, 2], "runs": 3}, "data has 2, runs has 3"),
        ({"data": [[1, 2], [3]]}, "same shape"),
        ({"data": ["a"]}, "real numbers"),
        ({"data": np.ma.masked_equal([1, 2], 1)}, "masked"),
        ({"seed": []}, "number of seeds"),
        ({"seed": [1, -1]}, "seed must be"),
        ({"runs": 2**31}, "runs must be"),
    ],
)
def test_bad_input_is_refused(options, message):
    with pytest.raises(optidyno.InvalidInput, match=message):
        de.minimize_many(de.problems.sphere, box(2), **options)
