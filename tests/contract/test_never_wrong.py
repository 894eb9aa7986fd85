"""Objectives on which compiled code once gave a wrong answer, or might."""

import math

import numpy as np
import pytest
from scipy.optimize import NonlinearConstraint

import optidyno
from optidyno import de

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def penalty(x):
    worst = 0.0
    for v in x:
        worst = max(worst, 0.05 - v)
    return np.sum(x) + 1000 * worst


def order_cost(x):
    for start, p in [(0, 9), (10, 8), (20, 7), (50, 6), (100, 5)]:
        if x[0] >= start:
            price = p
    return price * x[0] + 2000 / x[0]


def writes_through_an_alias(x):
    y = x * 1
    np.ascontiguousarray(y)[0] = 7 if x[0] < 0.01 else y[0]
    return y[0]


def empty_max(x):
    try:
        return max(v for v in x if v > 0.01)
    except ValueError:
        return 3.0


RIGHT = {
    "a variable that feeds itself": (penalty, [(0, 10)] * 3, 0.15),
    "a name first assigned in a loop": (order_cost, [(1, 5000)], 240),
    "differences of Booleans": (lambda x: np.sum(np.diff(x < 0.01)), [(0, 10)] * 3, 0),
    "a swallowed domain error": (
        lambda x: max(0.0, math.sqrt(x[0] - 0.01)) + x[0],
        [(0, 10)],
        0.01,
    ),
    "a huge integer": (lambda x: -float(int(math.exp(x[0]))), [(0, 44)], -math.exp(44)),
    "an alias": (writes_through_an_alias, [(0, 10)], 0.01),
    "an empty sequence": (empty_max, [(0, 10)], 0.01),
    "a negative power": (lambda x: 10 ** int(x[0]), [(-1.5, 9)], 0.1),
    "a complex zero": (lambda x: abs(1 / (x[0] * np.complex128(1j)) + 1j), [(0, 2)], 0),
}


@pytest.mark.parametrize("name", RIGHT)
def test_the_least_value(compiled, name):
    func, bounds, least = RIGHT[name]
    result = de.minimize(func, bounds, method="rand1bin", max_evals=40_000, seed=1, **compiled)
    assert result.value == pytest.approx(least, rel=1e-5, abs=1e-9)
    assert result.value == func(result.solution) and result.notes == ()


def test_constraints_and_many_problems(compiled):
    options = {"method": "rand1bin", "max_evals": 30_000, "seed": 1, **compiled}
    limit = NonlinearConstraint(lambda x: penalty(x) - np.sum(x), 0, 0.0)
    found = de.minimize(np.sum, [(0, 10)] * 3, constraints=limit, **options)
    assert found.value == pytest.approx(0.15, 1e-4)
    many = de.minimize_many(lambda x, c: order_cost(x) + c, [(1, 5000)], data=[0, 1], **options)
    np.testing.assert_allclose(many.value, [240, 241], 1e-6)


TIMES = 1.7e9 + np.arange(50.0)


def drift(x, times, offset):
    return np.sum(((times - offset) * x[0] - np.arange(50.0) / 2) ** 2)


def test_timestamps_keep_their_digits_in_float32(compiled):
    options = {"dtype": "float32", "method": "rand1bin", "max_evals": 8000, "seed": 1, **compiled}
    result = de.minimize(drift, [(0, 2)], args=(TIMES, 1.7e9), **options)
    assert result.solution.dtype == np.float32 and result.solution[0] == pytest.approx(0.5)
    data = np.array([TIMES - 1.7e9, TIMES]), np.array([0, 1.7e9])
    many = de.minimize_many(drift, [(0, 2)], data=data, **options)
    np.testing.assert_allclose(many.solution, 0.5, 1e-6)


def test_an_integer_divided_by_zero_ends_the_run(compiled):
    with pytest.raises(optidyno.ObjectiveError, match="divided an integer by zero"):
        de.minimize(lambda x: 7 // int(x[0]), [(0.99, 9)], method="rand1bin", seed=1, **compiled)


def test_a_float_divided_by_zero_ranks_worst(compiled):
    def func(x):
        return x[0] + min(1 / math.sqrt(x[0]), 0)

    result = de.minimize(func, [(0, 1)], x0=[0], method="rand1bin", max_evals=6400, **compiled)
    assert 0 < result.value < 1e-3


def wide_integers(x):
    n = int(x[0])
    return x[0] if n < 9 else -float(n**25 % 1000)


def test_python_takes_the_points_that_compiled_code_cannot():
    result = de.minimize(wide_integers, [(0, 9.5)], max_evals=3000, seed=1, backend="numba")
    assert result.value == -(9**25 % 1000) and "overflowed" in result.notes[0]
    many = de.minimize_many(
        lambda x, c: wide_integers(x) + c, [(0, 9.5)], data=[1, 2], seed=1, backend="numba"
    )
    assert many.value.tolist() == [result.value + 1, result.value + 2]


def test_the_gpu_leaves_such_points_to_the_cpu(fused, monkeypatch):
    with pytest.raises(optidyno.ObjectiveError, match=r'overflowed.*backend="numba"'):
        de.minimize(wide_integers, [(0, 9.5)], max_evals=3000, seed=1, **fused)
    monkeypatch.setattr("optidyno.de.backends.selection.gpu_would_win", lambda *args: True)
    result = de.minimize(wide_integers, [(0, 9.5)], max_evals=30_000, seed=1)
    assert result.value == -(9**25 % 1000) and "began again on the CPU" in result.notes[0]
