"""`tol`, `patience`, and an objective that is never finite."""

import math

import numpy as np
import pytest
from scipy.optimize import LinearConstraint

from optidyno import InvalidInput, de

BOX = [(-5, 5)] * 3
METHODS = ["auto", "lshade", "jso", "rand1bin"]


def bowl(x):
    return 1000 + (x[0] - 1) * (x[0] - 1) + 3 * x[1] * x[1] + x[2] * x[2] * x[2] * x[2]


def facts(result):
    return result.stop, result.evaluations, result.generations, result.solution.tolist()


@pytest.mark.parametrize("budget", [None, 30_000])
@pytest.mark.parametrize("method", METHODS)
def test_a_looser_tol_stops_sooner_and_about_that_close(method, budget):
    options = {"method": method, "max_evals": budget, "seed": 1, "backend": "numba"}
    loose, tight, full = (de.minimize(bowl, BOX, tol=n, **options) for n in (1e-2, 1e-7, None))
    assert loose.evaluations <= tight.evaluations < full.evaluations
    assert loose.value - 1000 < 1e-2 and tight.value - 1000 < 1e-7
    assert loose.stop == tight.stop == "converged" and loose.success


@pytest.mark.parametrize("method", ["auto", "rand1bin", "lshade"])
def test_tol_does_not_take_a_plateau_for_convergence(method):
    def well(x):
        return -math.exp(-3 * ((x[0] - 2) ** 2 + x[1] ** 2))

    result = de.minimize(well, [(-40, 40)] * 2, tol=1e-3, method=method, seed=2, backend="numba")
    assert result.value < -0.99


@pytest.mark.parametrize("tol", [None, 0.5])
@pytest.mark.parametrize("method", METHODS)
def test_patience_counts_generations_since_the_last_improvement(method, tol):
    result = de.minimize(bowl, BOX, method=method, patience=7, tol=tol, seed=1, history=True)
    best, waits = math.inf, [0]
    for value in result.history.value:
        waits.append(0 if value < best - (tol or 0) else waits[-1] + 1)
        best = best if waits[-1] else value
    assert (result.stop, result.success) == ("stalled", True)
    assert waits[-1] == 7 > max(waits[:-1])


@pytest.mark.parametrize("rule", [{"tol": 1e-3}, {"patience": 12}], ids=str)
@pytest.mark.parametrize("method", ["auto", "lshade", "best1bin"])
def test_a_rule_acts_alike_however_the_run_is_driven(method, rule, tmp_path):
    options = {"method": method, "seed": 2, "max_evals": 4000, **rule}
    whole = de.minimize(bowl, BOX, backend="numba", **options)
    for generations in (5, whole.generations - 3, None):
        pieces = de.minimize(
            bowl,
            BOX,
            backend="numpy",
            checkpoint=tmp_path / "run",
            max_generations=generations,
            **options,
        )
    search = de.Optimizer(BOX, **options)
    while not search.done:
        search.tell(points := search.ask(), map(bowl, points))
    assert facts(whole) == facts(pieces) == facts(search.result())
    many = de.minimize_many(bowl, BOX, runs=2, backend="numba", **options)
    assert (many.stop[0], many.evaluations[0]) == facts(whole)[:2]


@pytest.mark.parametrize(
    "wrong",
    [{"tol": -1}, {"tol": math.nan}, {"tol": math.inf}, {"patience": 0}, {"patience": 2.5}],
    ids=str,
)
def test_bad_rules(wrong):
    with pytest.raises(InvalidInput, match=next(iter(wrong))):
        de.minimize(bowl, BOX, **wrong)


def nowhere(x, value=math.nan):
    return value + x[..., 0]


@pytest.mark.parametrize("budget", [None, 10**7])
@pytest.mark.parametrize("method", METHODS)
def test_an_objective_that_is_never_finite_stops_early(method, budget):
    options = {"method": method, "max_evals": budget, "seed": 1, "backend": "numba"}
    result = de.minimize(nowhere, BOX, **options)
    assert (result.stop, result.success) == ("not_finite", False)
    assert "NaN" in result.message and result.evaluations < 20_000
    many = de.minimize_many(nowhere, BOX, data=[math.inf, 1, math.nan], **options | {"target": -3})
    assert many.stop.tolist() == ["not_finite", "target", "not_finite"]
    assert many.success.tolist() == [False, True, False] and many.evaluations.max() < 30_000


def test_it_stops_at_the_same_count_in_python():
    options = {"method": "lshade", "seed": 1, "population": 500}
    python = de.minimize(nowhere, BOX, backend="numpy", vectorized=True, **options)
    assert facts(python) == facts(de.minimize(nowhere, BOX, backend="numba", **options))


def test_only_feasible_points_count_towards_that():
    options = {"method": "rand1bin", "seed": 1, "backend": "numba", "max_evals": 200_000}
    half = de.minimize(nowhere, BOX, constraints=LinearConstraint([1, 0, 0], 0), **options)
    assert half.stop == "not_finite" and 30_000 < half.evaluations < 45_000
    assert "every feasible point" in half.notes[-1]
    none = de.minimize(bowl, BOX, constraints=LinearConstraint([1, 0, 0], 6), **options)
    assert none.stop == "max_evals"


def test_patience_waits_longer_for_a_finite_value():
    result = de.minimize(nowhere, BOX, method="rand1bin", patience=500, backend="numba")
    assert (result.stop, result.generations) == ("not_finite", 500)


@pytest.mark.parametrize("method", ["auto", "rand1bin"])
@pytest.mark.parametrize("dim", [1, 2, 5])
def test_a_thousandth_of_the_box_is_still_found(dim, method):
    def island(x, centre):
        return np.sum((x - centre) ** 2) if np.abs(x - centre).max() < radius else math.nan

    radius = 1e-3 ** (1 / dim) / 2
    for seed in range(5):
        centre = np.random.default_rng(seed).uniform(radius, 1 - radius, dim)
        options = {"method": method, "seed": seed, "target": 1e-12, "backend": "numba"}
        assert de.minimize(island, [(0, 1)] * dim, args=(centre,), **options).success
    centres = np.random.default_rng(0).uniform(radius, 1 - radius, (30, dim))
    many = de.minimize_many(island, [(0, 1)] * dim, data=centres, seed=1, backend="numba")
    assert many.value.max() < 1e-9
