import math

import numpy as np
import pytest
from scipy import special

from optidyno.compiler.codegen.cpu.evaluator import Evaluator
from optidyno.compiler.ir import Op
from optidyno.compiler.passes import derivatives
from optidyno.compiler.passes.slopes import SLOPES
from optidyno.compiler.refusal import Unsupported
from tests.compiler.helpers import staged
from tools.differential import programs, runner

TIMES = np.linspace(0, 3, 40)
UNARY = [
    *(np.exp, np.exp2, np.expm1, np.log, np.log2, np.log10, np.log1p, np.sqrt, np.cbrt, np.abs),
    *(np.sin, np.cos, np.tan, np.arcsin, np.arccos, np.arctan, np.sinh, np.cosh, np.tanh),
    *(np.arcsinh, np.arctanh, special.erf, special.erfc, special.gamma, special.gammaln),
    *(special.j0, special.j1, special.y0, special.y1),
]


def functions(x):
    return (
        sum([(n + 1) * each(x[0]) for n, each in enumerate(UNARY)])
        + np.arccosh(1 + x[1])
        + x[0] ** x[1]
        + np.hypot(x[0], x[2]) * np.arctan2(x[1], x[2])
        + np.fmod(7 * x[0], x[1] + 1) * np.copysign(x[2], -x[1])
        + math.gamma(-1 - x[2]) * math.lgamma(x[3] - 3)
        + 1e-9 * np.float32(x[3])
    )


def recurrence(x):
    level, history = x[0], np.zeros(30)
    for n in range(30):
        history[n] = level
        level = level + x[1] * level * (1 - level) if level < x[2] + 0.5 else level * x[3]
    return history @ TIMES[:30]


def newton(x):
    root = 1.0
    while abs(root**3 - x[0] * root - x[1]) > 1e-13:
        root -= (root**3 - x[0] * root - x[1]) / (3 * root**2 - x[0]) if root > 0.6 else -1
    return root


def arrays(x):
    ordered = np.sort(x)
    matrix = np.outer(x, ordered) + 3 * np.eye(4)
    return np.linalg.solve(matrix, x)[1] + np.cumprod(x)[int(3.9 * x[0])] + ordered.max()


def long_sum(x):
    t = np.linspace(0, 1, 5000)
    return np.sum(np.abs(x[0] / (1 + 1j * t * x[1]) - np.exp(1j * x[2] * t)) ** 2)


def along(function, points, directions):
    program = derivatives.directional(staged(function, dim=4, low=0.1, high=0.9))
    return Evaluator(program, float).costs(np.hstack([points, directions]))


@pytest.mark.parametrize("function", [functions, recurrence, newton, arrays, long_sum])
def test_derivatives_match_central_differences(function):
    random = np.random.default_rng(0)
    points, directions = random.uniform(0.15, 0.85, (20, 4)), random.normal(size=(20, 4))
    wanted = [
        (function(p + 1e-6 * d) - function(p - 1e-6 * d)) / 2e-6
        for p, d in zip(points, directions, strict=True)
    ]
    np.testing.assert_allclose(along(function, points, directions), wanted, rtol=1e-6, atol=1e-6)


def test_every_slope_is_tested():
    program = staged(functions, dim=4, low=0.1, high=0.9)
    assert {each.detail for each in program.values() if each.op is Op.CALL} >= set(SLOPES)


def test_a_power_of_zero_has_a_finite_derivative():
    def power_law(x):
        return np.sum((x[0] * TIMES) ** x[1])

    found = along(power_law, np.full((2, 4), 0.5), np.eye(2, 4))
    rest = 0.5 * TIMES[1:]
    np.testing.assert_allclose(found, [np.sum(rest**0.5), np.sum(rest**0.5 * np.log(rest))])


def smooth_points_checked(seed):
    """Only where differences at two scales agree, since the programs have steps and kinks."""
    function, points = runner.loaded(programs.source(seed)).objective, programs.points(seed)[:16]
    try:
        program = staged(function, dim=programs.DIM, low=programs.LOW, high=programs.HIGH)
    except Unsupported:
        return 0
    directions = np.random.default_rng(seed).normal(size=points.shape)
    costs = Evaluator(program, float).costs
    coarse, fine = (
        (costs(points + n * directions) - costs(points - n * directions)) / (2 * n)
        for n in (1e-5, 1e-6)
    )
    found = Evaluator(derivatives.directional(program), float).costs(
        np.hstack([points, directions])
    )
    is_smooth = (
        np.isclose(coarse, fine, 1e-5, 1e-5) & (abs(costs(points)) < 1e4) & np.isfinite(found)
    )
    np.testing.assert_allclose(found[is_smooth], fine[is_smooth], 1e-4, 1e-4)
    return np.count_nonzero(is_smooth & (found != 0))


def test_random_programs_match_central_differences():
    assert sum(map(smooth_points_checked, range(10))) > 30
