"""scipy.special, compiled, against SciPy."""

import itertools

import numpy as np
import pytest
from scipy import special

from optidyno.compiler.codegen.cpu.evaluator import Evaluator
from optidyno.compiler.refusal import Unsupported
from tests.compiler.helpers import assert_same, staged
from tests.compiler.library.selecting import assert_each

INF, NAN = np.inf, np.nan
EDGES = [0, 1, -1, 2, -2, 0.5, -0.5, 1e-200, 1e-9, 0.999, 9.5, -20.25, -38, 50, 600, INF, -INF, NAN]
ANYWHERE = [(each,) for each in [*EDGES, *np.linspace(-7.1, 13, 25), *np.linspace(0.01, 0.99, 9)]]
PAIRS = list(itertools.product([0, 1, -1, 0.3, -2.5, 7, 1e-9, INF, NAN], repeat=2))
SHAPES = [1e-7, 0.015, 0.5, 1, 3.7, 40, 900]


def named(names):
    return tuple(getattr(special, name) for name in names.split())


@pytest.mark.parametrize(
    "names",
    [
        "expm1 log1p cbrt expit log_expit logit exprel entr",
        "erf erfc erfcx ndtr log_ndtr erfinv erfcinv ndtri dawsn",
        "gamma gammaln loggamma rgamma factorial digamma",
        "i0 i1 i0e i1e k0 k1 exp1 expi ellipk ellipe",
    ],
)
def test_functions_of_one_number(names):
    assert_each(named(names), ANYWHERE)


def test_functions_of_two_numbers():
    assert_each(
        named("xlogy xlog1py rel_entr kl_div huber pseudo_huber boxcox"), PAIRS, may_defer=0.01
    )


def test_the_beta_function_and_binomial_coefficients():
    rows = list(itertools.product([0, 1, 0.3, -2.6, 7, 25, 60.5, NAN], repeat=2))
    assert_each(named("beta betaln binom comb"), rows, may_defer=0.05)


def test_small_binomial_coefficients_and_factorials_are_exact():
    def objective(x):
        n = np.floor(x[0])
        return (
            special.comb(n, np.floor(x[1]))
            + special.factorial(n)
            + special.comb(n, 2, repetition=True)
        )

    assert_same(objective, 2, -2, 16, rtol=0, atol=0)


def test_incomplete_gamma():
    rows = [(a, x) for a in SHAPES for x in (1e-5, 0.6, 0.9 * a, a + 1.5, 1.2 * a + 30)]
    assert_each(named("gammainc gammaincc"), rows + PAIRS)


def test_incomplete_beta():
    inside = itertools.product(SHAPES, SHAPES, [1e-4, 0.3, 0.52, 0.99])
    ends = itertools.product([0, 2, -1, INF, NAN], [0, 2, INF], [0, 0.5, 1, 1.5, NAN])
    assert_each(named("betainc betaincc"), [*inside, *ends])


def test_a_series_that_would_take_too_long_is_left_to_python():
    assert_same(lambda x: special.gammainc(x[0], x[0]), 1, 1, 2, points=[1e12], may_defer=0.05)


def test_the_faddeeva_function_in_each_part():
    rows = list(
        itertools.product([0, 0.01, -0.5, 1.3, 4.25, -6.9, 30, 1e9], [0, 1e-12, 0.4, -1.1, 7, 200])
    )
    parts = (lambda a, b: special.wofz(a + 1j * b).real, lambda a, b: special.wofz(a + 1j * b).imag)
    assert_each(parts, rows)


def test_the_voigt_profile_and_its_limits():
    rows = itertools.product([0, 0.7, -9, 1e4, INF, NAN], [0, 1e-9, 0.8, -1], [0, 1e-9, 0.3, 40])
    assert_each((special.voigt_profile,), list(rows), may_defer=0.05)


def test_lambertw_of_real_and_of_complex_numbers():
    parts = (
        lambda a: special.lambertw(a).real,
        lambda a: special.lambertw(a - 0.3j).real,
        lambda a: special.lambertw(a - 0.3j).imag,
        lambda a: special.lambertw(-np.abs(a)).imag,
    )
    assert_each(parts, [*ANYWHERE, (-0.3678,), (-0.368,), (1e300,)], may_defer=0.06)


ORDERS = np.array([0, 1, 2, 5, 12])
WEIGHTS = np.array([0.3, -1.1, 0.7, 2.0, 0.9])


def matrix(x):
    return np.outer(x, WEIGHTS)


ARRAYS = {
    "bessel": lambda x: (
        np.sum(special.jv(ORDERS[:, None] - 2, 9 * x) * WEIGHTS[:, None])
        + special.jn(3, x).sum()
        + np.i0(x).sum()
    ),
    "orthogonal": lambda x: (
        special.eval_legendre(ORDERS, x[0] / 2) @ WEIGHTS
        + special.eval_chebyt(6, x).sum()
        + special.eval_hermite(3, x[1])
        + special.eval_legendre(0, x[2])
    ),
    "logsumexp": lambda x: (
        special.logsumexp(500 * x)
        + special.logsumexp(matrix(x), axis=0) @ WEIGHTS
        + special.logsumexp(matrix(x), 1, WEIGHTS**2, keepdims=True)[2, 0]
        + np.prod(special.logsumexp([x[0], x[1], 3], b=[2, 0, -1], return_sign=True))
    ),
    "softmax": lambda x: (
        special.softmax(400 * x) @ x + np.sum(special.log_softmax(matrix(x), axis=1) @ WEIGHTS)
    ),
    "float32": lambda x: (
        special.erfcx(x.astype(np.float32))[0] * x[1] + special.erfcx(np.float32(x[2])) * x[3]
    ),
    "broadcasting": lambda x: (
        special.gammainc(2, np.abs(x)).sum()
        + special.betainc(ORDERS + 1, 2.5, special.expit(x[:, None])).sum()
        + special.xlogy([0, 1, 2, 3], x**2).sum()
        + special.erfcx(x > 0).sum()
        + special.sinc(x).sum()
    ),
}


@pytest.mark.parametrize("name", ARRAYS)
def test_arrays(name):
    assert_same(ARRAYS[name], points=[[0, 0, 0, 0]])


def test_logsumexp_at_the_extremes():
    functions = (lambda *a: special.logsumexp(a), lambda *a: special.logsumexp(a, b=[0.5, -1]))
    assert_each(functions, list(itertools.product([0, -40, 800, -800, INF, -INF, NAN], repeat=2)))


def test_loops_end_and_stay_accurate_in_single_precision():
    def objective(x):
        a, b, p = x[0], x[1], x[2] / 20
        tails = (
            special.gammainc(a, b) + special.betainc(a, b, p) + special.ndtri(p) + special.jv(4, a)
        )
        return (
            tails + special.ellipe(p) + special.lambertw(a).real + special.expi(p) + special.i0e(b)
        )

    points = np.random.default_rng(0).uniform(0.01, 19.9, (200, 3)).astype(np.float32)
    evaluator = Evaluator(staged(objective, dim=3, dtype=np.float32, low=0, high=20), np.float32)
    wanted = [objective(point) for point in points.astype(float)]
    np.testing.assert_allclose(evaluator.costs(points), wanted, atol=1e-4)
    assert not evaluator.deferrals


@pytest.mark.parametrize(
    ("objective", "reason"),
    [
        (lambda x: special.jv(0.5, x[0]), "not an integer"),
        (lambda x: special.jv(x[0], 2.0), "order that depends on x"),
        (lambda x: special.eval_hermite(-1, x[0]), "negative"),
        (lambda x: special.lambertw(x[0], -1).real, "principal"),
        (lambda x: special.loggamma(x[0] + 1j).real, "complex"),
        (lambda x: special.comb(x[0], 2, exact=True), "exact"),
    ],
)
def test_refusals(objective, reason):
    with pytest.raises(Unsupported, match=reason):
        staged(objective)
