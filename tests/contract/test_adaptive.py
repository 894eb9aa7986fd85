"""The adaptive methods, on every backend that has them."""

from functools import cache

import numpy as np
import pytest

from optidyno import de
from tests.contract.helpers import assert_same_run, box, exact_cost, run_and_look


def terraces(x):
    """With ties, and with NaN."""
    return (x[:, 0] * 8 // 1) + abs(x[:, -1]) * (x[:, 0] < 0) + 0 * (x[:, 1] + 0.9) ** 0.5


CASES = {
    "auto": (exact_cost, 7, {"max_evals": 9000, "max_generations": 260, "population": 45}),
    "wave": (exact_cost, 7, {"max_evals": 9000, "max_generations": 60, "polish": False}),
    "jso": (exact_cost, 5, {"method": "jso", "max_evals": 1500, "max_generations": 42}),
    "ties": (terraces, 3, {"method": "lshade", "max_evals": 9000, "max_generations": 25}),
    "x0": (
        exact_cost,
        2,
        {"polish": False, "x0": [0.2, 0.1], "population": 40, "max_generations": 20},
    ),
    "several to a thread": (
        terraces,
        3,
        {"population": 301, "polish": False, "max_generations": 9},
    ),
    "spread": (
        exact_cost,
        4,
        {"population": 3001, "max_evals": 20_000, "max_generations": 12, "polish": False},
    ),
}


def run(case, **placement):
    func, dim, options = CASES[case]
    return run_and_look(func, box(dim), vectorized=True, seed=3, **options, **placement)


@cache
def reference(case):
    return run(case, backend="numpy")


@pytest.mark.parametrize("case", CASES)
def test_the_same_members_as_the_reference(exact, case):
    (ours, state), (wanted, wanted_state) = run(case, **exact), reference(case)
    assert_same_run(ours, wanted)
    assert ("wave_runs" if case == "wave" else "points") in state
    np.testing.assert_equal(state, wanted_state)


def test_the_same_members_in_float32(exact):
    def cost(x):
        return abs(x[:, 0] - 0.25) + x[:, 1] * x[:, 2]

    options = {
        "vectorized": True,
        "seed": 1,
        "dtype": "float32",
        "polish": False,
        "max_generations": 30,
    }
    ours, wanted = (
        run_and_look(cost, box(3), **options, **n)[1] for n in (exact, {"backend": "numpy"})
    )
    np.testing.assert_equal(ours, wanted)


def test_a_whole_run_with_restarts_is_the_reference_one(exact):
    options = {"vectorized": True, "seed": 1}
    ours = de.minimize(exact_cost, box(3), **options, **exact)
    assert_same_run(ours, de.minimize(exact_cost, box(3), **options, backend="numpy"))
    assert (ours.stop, ours.value) == ("converged", -5)


@pytest.mark.parametrize("method", ["auto", "lshade", "jso"])
def test_solves_a_rippled_problem(adaptive, method):
    problem, options = de.problems.rastrigin, {"vectorized": True, "seed": 0, "method": method}
    result = de.minimize(problem, problem.bounds(3), target=1e-9, **options, **adaptive)
    assert result.stop == "target" and problem(result.solution) <= 1.001e-9


def test_nan_ranks_worst(adaptive):
    def cost(x):
        return x[:, 0] ** 0.5 + x[:, 1] ** 2

    result = de.minimize(cost, [(-1, 1)] * 2, vectorized=True, max_evals=4000, seed=0, **adaptive)
    assert 0 <= result.solution[0] < 1e-8 and abs(result.solution[1]) < 1e-3


def test_the_population_shrinks_in_step_with_the_evaluations(adaptive):
    options = {"method": "lshade", "max_evals": 3000, "population": 100, "history": True}
    result = de.minimize(de.problems.sphere, box(10), vectorized=True, **options, **adaptive)
    spent, _, sizes, _ = result.history
    np.testing.assert_array_equal(np.diff(spent, prepend=0), sizes)
    np.testing.assert_allclose(sizes[1:], 100 - 96 * spent[:-1] / 3000, atol=0.5)
    assert (sizes[-1], result.stop) == (4, "max_evals")


@pytest.mark.parametrize(
    ("options", "first"),
    [
        ({"method": "best1bin"}, 10),
        ({"method": "best1bin", "population": 20_000}, 10),
        ({"method": "jso"}, 10),
        ({"max_evals": 3000}, 10),
        ({"max_evals": 3000, "polish": False}, 10),
    ],
)
def test_a_checkpoint_changes_nothing(adaptive, tmp_path, options, first):
    options = options | {"vectorized": True, "seed": 5}
    whole, state = run_and_look(
        exact_cost, box(4), max_generations=2 * first, **options, **adaptive
    )
    options["checkpoint"] = tmp_path / "run.zip"
    de.minimize(exact_cost, box(4), max_generations=first, **options, **adaptive)
    resumed, resumed_state = run_and_look(
        exact_cost, box(4), max_generations=2 * first, **options, **adaptive
    )
    assert_same_run(resumed, whole)
    np.testing.assert_equal(resumed_state, state)
    assert (resumed.generations, resumed.stop) == (2 * first, "max_generations")


@pytest.mark.parametrize("options", [{}, {"mutation": 0.7}], ids=["auto", "classic"])
def test_constraints_and_integers(adaptive, options):
    def cost(x):
        return (x[:, 0] - 2.6) ** 2 + x[:, 1] + 2 * x[:, 2]

    floor = {"type": "ineq", "fun": lambda x: x[1] + x[2] - x[0] / 6}
    options = options | {"constraints": floor, "integrality": [1, 0, 0], "max_evals": 9000}
    bounds = [(-4.5, 7), (0, 1), (0, 1)]
    result = de.minimize(cost, bounds, vectorized=True, seed=0, **options, **adaptive)
    assert result.solution[0] == 3 and floor["fun"](result.solution) >= 0
    assert result.value == pytest.approx(0.66, abs=1e-6)
    assert not result.notes
