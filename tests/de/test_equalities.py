"""An equality's tolerance follows its scale, and the problem is then solved."""

import numpy as np
import pytest
from scipy.optimize import LinearConstraint, NonlinearConstraint

from optidyno import de

WEIGHTS = np.array([1, 2, 4.0])
SHARES = np.array([4, 2, 1]) / 7
"""They minimise the weighted squares, with a sum of 1."""


def zero(func):
    return {"type": "eq", "fun": func}


def solve(func, bounds, constraints, **options):
    result = de.minimize(func, bounds, constraints=constraints, max_evals=1200, seed=1, **options)
    assert result.success and result.violation == 0
    return result.solution


FORMS = {
    "linear": lambda s: LinearConstraint([1, 1, 1], s, s),
    "term": lambda s: zero(lambda x: x.sum() - s),
    "squared": lambda s: NonlinearConstraint(lambda x: x.sum() ** 2 - s * s, 0, 0),
    "inequality": lambda s: LinearConstraint([1, 1, 1], s),
}


@pytest.mark.parametrize("scale", [1e-20, 1e-8, 1e13])
@pytest.mark.parametrize("form", FORMS)
def test_a_sum_at_any_scale(form, scale):
    x = solve(lambda x: WEIGHTS @ (x / scale) ** 2, [(0, scale)] * 3, FORMS[form](scale)) / scale
    assert x.sum() == pytest.approx(1, rel=1e-7) and x == pytest.approx(SHARES, rel=1e-4)


@pytest.mark.parametrize(("width", "total"), [(1, 1e-8), (1e9, 1)])
def test_a_box_far_wider_than_the_sum(width, total):
    x = solve(lambda x: WEIGHTS @ (x / total) ** 2, [(0, width)] * 3, FORMS["term"](total))
    assert x.sum() / total == pytest.approx(1, rel=1e-7)


def test_a_narrow_box_far_from_zero():
    x = solve(lambda x: WEIGHTS @ (x - 1e6) ** 2, [(1e6, 1e6 + 1)] * 3, FORMS["linear"](3e6 + 1))
    assert x - 1e6 == pytest.approx(SHARES, abs=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_constraints_of_unlike_scales(seed):
    sizes = 10 ** np.random.default_rng(seed).uniform([-15, 5], [-5, 15])
    both, scales = zero(lambda x: x.reshape(2, 3).sum(axis=1) - sizes), sizes.repeat(3)
    x = solve(lambda x: np.tile(WEIGHTS, 2) @ (x / scales) ** 2, [(0, n) for n in scales], both)
    assert x / scales == pytest.approx(np.tile(SHARES, 2), rel=1e-4)


def test_a_large_box_does_not_loosen_an_equality_near_zero():
    x = solve(
        lambda x: (x[0] - 1) ** 2 + x[1] ** 2, [(-1e5, 1e5)] * 2, zero(lambda x: x[0] ** 3 - x[1])
    )
    assert abs(x[0] ** 3 - x[1]) < 2e-8


def test_a_small_equality_that_cannot_hold_is_reported():
    result = de.minimize(
        np.sum, [(0, 1e-9)] * 3, constraints=FORMS["term"](1e-8), max_evals=500, seed=1
    )
    assert not result.success and result.violation == pytest.approx(7e-9, rel=1e-2)
