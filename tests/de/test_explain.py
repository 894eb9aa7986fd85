import numpy as np
import pytest
from scipy import integrate

import optidyno
from optidyno import de

BOX = [(0, 1)] * 5


def test_a_staged_objective_shows_its_program():
    found = de.explain(lambda x, a: np.sum(np.exp(a * x)), BOX, (2.5,))
    assert (found.path, found.on_gpu, found.reason) == ("staged", True, None)
    assert str(found) == "The objective is staged, and runs on SIMD lanes and on the GPU."
    assert "in range(5):" in found.program and "exp(" in found.program


def test_it_names_the_line_and_makes_no_call():
    calls = []

    def func(x):
        calls.append(1)
        return x[0]

    found = de.explain(func, BOX)
    assert (found.path, found.program, calls) == ("python", None, [])
    assert found.where == f"test_explain.py, line {func.__code__.co_firstlineno + 1}"
    assert str(found) == f"The objective runs in Python: it calls append ({found.where})."


@pytest.mark.parametrize(
    "solve",
    [
        lambda k: integrate.odeint(lambda y, t: -k * y, [1.0], [0, 1]),
        lambda k: integrate.solve_ivp(lambda t, y: -k * y, (0, 1), [1.0], method="LSODA").y,
    ],
)
def test_another_ode_solver_points_to_the_one_that_compiles(solve):
    assert "RK45" in de.explain(lambda x: solve(x[0]).sum(), BOX).reason
    assert "RK45" in de.minimize(lambda x: solve(x[0]).sum(), BOX, max_evals=20).notes[0]


def test_large_working_arrays_do_not_rule_out_the_gpu():
    found = de.explain(lambda x: np.cumsum(x[0] * np.arange(1e5)).max(), BOX)
    assert found.path == "staged" and found.on_gpu and "and on the GPU" in str(found)


def test_it_says_when_loops_are_split():
    data = np.linspace(0, 1, 50_000)
    assert "are split" in str(de.explain(lambda x: np.sum(np.exp(x[0] * data)), BOX))
    assert "are split" not in str(de.explain(np.sum, BOX))


def test_constraints_and_dtype_count():
    assert de.explain(np.sum, BOX, constraints={"type": "ineq", "fun": print}).path == "python"
    assert "float64" in str(de.explain(lambda x: x[0] * 1e-60, BOX, dtype="float32"))


def test_bad_input():
    with pytest.raises(optidyno.InvalidInput, match="bounds"):
        de.explain(np.sum, [(1, 0)])
