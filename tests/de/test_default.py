"""The default method's answers, and its promises about points, budgets and stopping."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import LinearConstraint, NonlinearConstraint

import optidyno
from benchmarks import de_problems
from optidyno import de
from tests.contract.helpers import assert_same_run

rastrigin, rosenbrock = de.problems.rastrigin, de.problems.rosenbrock


class Spy:
    def __init__(self, func):
        self.func, self.points, self.costs = func, [], []

    def __call__(self, x):
        self.points.append(x.copy())
        self.costs.append(self.func(x))
        return self.costs[-1]


@pytest.mark.parametrize("name", ["BoxBOD", "Eckerle4", "MGH09", "MGH10", "Rat43", "Thurber"])
def test_finds_nists_certified_fit(shared_data, name):
    fit = de_problems.nist_fit(shared_data / "nist", name)
    result = de.minimize(fit.residual, fit.bounds, seed=0)
    assert fit.is_solved_by(result.value) and result.stop == "converged"


def test_finds_the_least_energy_of_thirteen_atoms():
    options = {
        "target": de_problems.CLUSTER_TARGET,
        "max_evals": 1e7,
        "seed": 0,
        "backend": "numba",
    }
    result = de.minimize(de_problems.cluster_energy, de_problems.CLUSTER_BOUNDS, **options)
    assert result.stop == "target"


def test_an_offset_does_not_stop_it_early():
    def shifted(x):
        return rastrigin(x) + 1e6

    plain, offset = (de.minimize(f, rastrigin.bounds(5), seed=1) for f in (rastrigin, shifted))
    assert plain.stop == offset.stop == "converged"
    assert np.abs(offset.solution).max() < 1e-5
    assert 0.5 < offset.evaluations / plain.evaluations < 2


@given(
    budget=st.sampled_from([4, 5, 7, 30, 101, 400, 1001]),
    ends=st.lists(
        st.sampled_from([(0, 0), (-1, 2), (1e-300, 2e-300), (-1e308, 1.7e308), (1, 1 + 1e-15)]),
        min_size=1,
        max_size=3,
    ),
    method=st.sampled_from(["auto", "auto", "lshade", "jso"]),
    seed=st.integers(0, 99),
)
def test_stays_in_the_box_and_the_budget_and_returns_the_best(budget, ends, method, seed):
    spy = Spy(lambda x: np.abs(x / 4 - 0.1).sum())
    result = de.minimize(spy, ends, max_evals=budget, method=method, seed=seed, backend="numpy")
    assert result.evaluations == len(spy.points) <= budget
    assert result.value == min(spy.costs) == spy.func(result.solution)
    lower, upper = np.array(ends, float).T
    assert ((lower <= spy.points) & (spy.points <= upper)).all()
    if method == "auto" and any(low != high for low, high in ends):
        assert result.stop == "max_evals" and result.evaluations > budget - 4


def test_the_polish_reaches_what_a_small_budget_cannot_evolve():
    with_it, without = (
        de.minimize(rosenbrock, rosenbrock.bounds(8), max_evals=1500, polish=each, seed=0).value
        for each in (True, False)
    )
    assert with_it < 1e-7 < 1e-4 < without


def test_x0_is_tried_and_followed_downhill():
    def needle(x):
        return -np.exp(-1e4 * ((x - 0.7) ** 2).sum())

    result = de.minimize(needle, [(-50, 50)] * 4, x0=[0.69] * 4, max_evals=3000, seed=0)
    assert result.value == pytest.approx(-1)


def test_a_box_of_one_point_converges_at_once():
    result = de.minimize(np.sum, [(1, 1), (2, 2)])
    assert (result.value, result.stop) == (3, "converged") and result.evaluations < 1000


def test_a_plateau_is_not_convergence():
    assert de.minimize(lambda x: 1.0, [(0, 1)], seed=0).stop == "max_evals"


@pytest.mark.parametrize(
    "options", [{"mutation": 0.7}, {"recombination": 0.9}, {"population": 2**15}]
)
def test_classic_settings_keep_auto_classic(options):
    budget = {"max_evals": 2**16, "seed": 0}
    named = {"method": "rand1exp", "mutation": 0.7} | options
    assert_same_run(
        *(de.minimize(rastrigin, [(-5, 5)] * 4, **budget, **n) for n in (options, named))
    )


def test_nothing_is_called_outside_the_box():
    objective, floor = Spy(lambda x: x[0] + 2 * x[1]), Spy(lambda x: x[0] + x[1])
    constraint = NonlinearConstraint(floor, 0.5, np.inf)
    result = de.minimize(objective, [(0, 1)] * 2, constraints=constraint, max_evals=1001, seed=0)
    seen = np.array(objective.points + floor.points)
    assert seen.min() >= 0 and seen.max() <= 1 and len(objective.points) <= 1001
    assert 0.5 <= result.value < 0.5 + 1e-9


@pytest.mark.parametrize(
    "constraint",
    [
        NonlinearConstraint(lambda x: x @ x, 1, 1),
        {"type": "eq", "fun": lambda x, size: x @ x - size, "args": (1,)},
        [NonlinearConstraint(lambda x: [x @ x, x[0]], [1, -np.inf], [1, 0])],
    ],
)
def test_an_equality(constraint):
    result = de.minimize(np.sum, [(-2, 2)] * 3, constraints=constraint, max_evals=5000, seed=0)
    assert result.value == pytest.approx(-(3**0.5), abs=1e-6)
    assert (result.backend, result.violation) == ("numba", 0)


def test_says_when_nothing_is_feasible():
    constraint = LinearConstraint([1, 1], 3, 4)
    result = de.minimize(np.sum, [(0, 1)] * 2, constraints=constraint, max_evals=2000, seed=0)
    assert (result.value, result.violation) == (np.inf, pytest.approx(1))
    assert "No point met the constraints" in result.notes[0]


def test_a_mistake_in_a_constraint_is_not_swallowed():
    constraint = NonlinearConstraint(lambda x: [x[0], x[1], 1], [0, 0], [1, 1])
    with pytest.raises(optidyno.ObjectiveError, match=r"shape \(3,\).*limits have \(2,\)"):
        de.minimize(np.sum, [(0, 1)] * 2, constraints=constraint)


def test_every_integer_in_the_bounds_is_tried_about_as_often():
    spy = Spy(lambda x: 0.0)
    de.minimize(spy, [(-1.2, 2)], integrality=True, population=2000, max_evals=2000, seed=0)
    values, counts = np.unique(spy.points, return_counts=True)
    assert values.tolist() == [-1, 0, 1, 2] and counts.min() > 440
