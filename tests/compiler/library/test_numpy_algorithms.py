import numpy as np
import pytest
from numpy.polynomial import Chebyshev, Polynomial, legendre, polynomial

from optidyno.compiler.codegen.cpu.evaluator import Evaluator
from optidyno.compiler.library.numpy import sorting
from optidyno.compiler.refusal import Unsupported
from tests.compiler.helpers import staged
from tests.compiler.library.results import (
    assert_same_result,
    extremes,
    hermitian,
    holes,
    pairs,
    square,
    weighed,
)

KNOTS = np.array([-1.5, -1, -0.5, 0, 1, 1.5])
VALUES = np.cos(3 * KNOTS)
MANY = np.linspace(-1.75, 1.75, 71)
DESIGN = np.vander(KNOTS, 3)
CUBIC = np.poly1d([1, -2, 0, 3])
SERIES = Chebyshev.fit(KNOTS, VALUES, 4)


def sorted_in_place(x):
    y = x.copy()
    y.sort()
    return y


def hinges(x):
    """Breaks beyond the data, and equal ones, lower the rank."""
    t = np.linspace(-1, 1, 30)
    return np.column_stack([np.ones(30), t, np.maximum(t[:, None] - x[:3], 0)])


def cholesky_or_penalty(x):
    try:
        return np.linalg.cholesky(square(x) + 1.5 * np.eye(3))
    except np.linalg.LinAlgError:
        return np.full((3, 3), 9.0)


AGREE = {
    "sort": lambda x: (np.sort(extremes(x)), np.sort(x.reshape(4, 3), axis=0), sorted_in_place(x)),
    "sort of a selection": lambda x: np.sort(x[x > 0]),
    "stable argsort": lambda x: holes(x).argsort(kind="stable"),
    "searchsorted": lambda x: (np.searchsorted(KNOTS, holes(x)), MANY.searchsorted(x, "right")),
    "digitize": lambda x: (np.digitize(x, KNOTS), np.digitize(x[0], KNOTS[::-1], right=True)),
    "median": lambda x: (np.median(x), np.median(extremes(x).reshape(4, 3), axis=1)),
    "median of a selection": lambda x: (np.median(x[x > 1]), np.nanmedian(holes(x))),
    "percentile": lambda x: np.percentile(extremes(x).reshape(3, 4), [0, 30, 100], axis=1),
    "quantile of a selection": lambda x: np.quantile(x[x >= x[0]], x[1] ** 2 / 3),
    "nanpercentile": lambda x: np.nanpercentile(holes(x).reshape(2, 6), 80, axis=0),
    "nan sums": lambda x: (np.nansum(holes(x)), np.nanprod(holes(x)), np.nanmean(holes(x[:2]))),
    "nanstd": lambda x: (np.nanstd(holes(x).reshape(4, 3), 1, ddof=1), np.nanvar(x[x > 0])),
    "nanmin": lambda x: (np.nanmin(holes(x[:2])), np.nanmax(holes(x))),
    "nanargmin": lambda x: (np.nanargmin(holes(x[:2])), np.nanargmax(holes(x))),
    "nan_to_num": lambda x: np.tanh(np.nan_to_num(extremes(x), nan=0.5, neginf=-1)),
    "average": lambda x: np.average(x.reshape(4, 3), 1, np.round(x[:3]), returned=True),
    "ptp": lambda x: (np.ptp(x), np.count_nonzero(x.reshape(3, 4) > 0, axis=0)),
    "cov": lambda x: (np.cov(x.reshape(4, 3), rowvar=False), np.corrcoef(x[:6], VALUES)),
    "bincount": lambda x: np.bincount((8 * x + 15).astype(int), x, minlength=32),
    "histogram": lambda x: (np.histogram(holes(x), KNOTS), np.histogram(x, 32, (-2, 2), True)),
    "isclose": lambda x: (np.isclose(extremes(x), 1, 0.3), np.allclose(x[:2], 0, atol=1)),
    "array_equal": lambda x: np.array_equal(x[:2] > 0, x[2:4] > 0),
    "select": lambda x: np.select([x > 1, x > 0], [x, 2], -1),
    "piecewise": lambda x: np.piecewise(x, [x < 0, x > 1], [lambda v: v - v.mean(), 3, np.sin]),
    "interp at x": lambda x: np.interp(extremes(x), KNOTS, VALUES, left=x[0]),
    "interp of x": lambda x: np.interp(MANY, KNOTS, extremes(x[:6])),
    "interp on x": lambda x: np.interp(MANY, np.sort(x[:6]), x[6:]),
    "periodic interp": lambda x: np.interp(3 * x, KNOTS, VALUES, period=4),
    "trapezoid": lambda x: (np.trapezoid(x[:6], x[6:]), np.trapezoid(x[x > 0], dx=0.5)),
    "gradient": lambda x: np.gradient(np.outer(x[:3], x[6:]), 0.5, KNOTS, edge_order=2),
    "convolve": lambda x: (np.convolve(x, VALUES), np.correlate(x[:4], pairs(x), "same")),
    "unwrap": lambda x: (np.unwrap(4 * x), np.ediff1d(x, to_begin=x[0]), np.sinc(x)),
    "linspace": lambda x: (np.linspace(x[:2], 3, 7), np.logspace(x[0], x[1], 5, False)),
    "geomspace": lambda x: np.geomspace(x[0], x[1], 6),
    "polyfit": lambda x: (np.polyfit(KNOTS, x[:6], 2), np.polyfit(x[:6], VALUES, 1)),
    "poly1d": lambda x: (np.poly1d(x[:4]).deriv()(KNOTS), CUBIC(x), np.polyder(x, 2)),
    "polymul": lambda x: np.polysub(np.polyadd(x[:2], np.polymul([1, x[0]], [2, x[1]])), 1),
    "series": lambda x: (polynomial.polyval(KNOTS, x), legendre.legval(x, x[:6]), SERIES(x)),
    "series of x": lambda x: (Polynomial(x[:4])(x[5]), Chebyshev(x, [-2, 2]).deriv()(KNOTS)),
    "solve": lambda x: (np.linalg.solve(square(x), x[9:]), np.linalg.solve(DESIGN[:3], x[:3])),
    "large solve": lambda x: np.linalg.solve(np.cos(np.outer(x, x) * 3) + np.eye(12) / 3, x),
    "singular solve": lambda x: np.linalg.solve(np.diag(np.round(x[:2])), x[2:4]),
    "inv": lambda x: np.linalg.inv(np.stack([hermitian(x), square(x)])),
    "det": lambda x: (np.linalg.det(x.reshape(3, 2, 2)), np.linalg.slogdet(square(x))),
    "cholesky": lambda x: (np.linalg.cholesky(hermitian(x)), cholesky_or_penalty(x)),
    "matrix_power": lambda x: np.linalg.matrix_power(square(x), 6),
    "eigvalsh": lambda x: (np.linalg.eigvalsh(square(x), "U"), np.linalg.eigvalsh(hermitian(x))),
    "svd": lambda x: np.linalg.svd(pairs(x).reshape(2, 3), compute_uv=False),
    "lstsq": lambda x: np.linalg.lstsq(DESIGN, x.reshape(6, 2)),
    "lstsq of any rank": lambda x: np.linalg.lstsq(hinges(x), np.sin(MANY[:30] * 4)),
    "pinv": lambda x: np.linalg.pinv(hinges(x).T, 1e-10),
    "trace": lambda x: (square(x).trace(), np.linalg.multi_dot([x[:6], DESIGN, square(x), x[:3]])),
    "cross": lambda x: (np.cross(x.reshape(4, 3), x[:3]), np.kron(x[:2], square(x))),
    "tensordot": lambda x: np.tensordot(x.reshape(2, 3, 2), DESIGN, (1, 1)),
    "einsum": lambda x: (
        np.einsum("ii,ji", square(x), DESIGN),
        np.einsum("...i,ij,...j->...", x.reshape(4, 3), square(x), x[:3]),
    ),
    "fft": lambda x: (np.fft.fft(pairs(x), 30), np.fft.ifft(x.reshape(4, 3), axis=0, norm="ortho")),
    "rfft": lambda x: (np.fft.rfft(x, 64), np.fft.rfft(x, 7)),
    "irfft": lambda x: (np.fft.irfft(pairs(x)), np.fft.irfft(pairs(x), 9)),
}

SOMETIMES_DEFER = {
    "ties beside a NaN": lambda x: np.argsort(holes(x[:4])),
    "a count beyond minlength": lambda x: np.bincount((x[:2] + 2).astype(int), minlength=3),
    "knots out of order": lambda x: np.interp(KNOTS, x[:2], x[2:4]),
    "equal rows": lambda x: np.linalg.solve(np.array([[x[0], 0.1], [x[1], 0.1]]), x[2:4]),
    "a NaN in a matrix": lambda x: np.linalg.inv(np.diag(holes(x[:2]) + 3)),
    "a NaN in a transform": lambda x: np.fft.fft(holes(x[:2]), 4).imag,
    "a leading zero": lambda x: np.polymul(x[1:4], x[:2]),
}

REFUSED = {
    "singular vectors": lambda x: np.linalg.svd(square(x))[0],
    "without a minlength": lambda x: np.bincount((x > 0) * 1),
    "edges depend on x": lambda x: np.histogram(x)[0],
    "by the method": lambda x: np.quantile(x, 0.5, method="nearest"),
    "leaves open": lambda x: np.partition(np.tile(x, 100), 3),
}


@pytest.mark.parametrize("name", AGREE)
def test_agrees_with_numpy(name):
    assert_same_result(AGREE[name])


@pytest.mark.parametrize("name", SOMETIMES_DEFER)
def test_leaves_to_python_what_it_cannot_match(name):
    assert_same_result(SOMETIMES_DEFER[name], may_defer=0.8)


@pytest.mark.parametrize("reason", REFUSED)
def test_refuses(reason):
    with pytest.raises(Unsupported, match=reason):
        staged(lambda x: weighed(REFUSED[reason](x)))


def test_argsort_orders_ties_as_numpy_does_on_this_processor():
    is_unknown = sorting._order_of_ties(12, np.dtype(float), None) == "unknown"
    assert_same_result(lambda x: np.argsort(np.round(x)), may_defer=is_unknown)


@pytest.mark.parametrize("bitonic", [False, True])
@pytest.mark.parametrize("n", range(1, 14))
def test_a_network_sorts_all_zeros_and_ones_and_so_anything(n, bitonic):
    bits = np.arange(2**n) >> np.arange(n)[:, None] & 1
    for i, j in sorting._network(n, bitonic):
        bits[i], bits[j] = bits[i] & bits[j], bits[i] | bits[j]
    assert np.all(bits[:-1] <= bits[1:])


@pytest.mark.parametrize("name", ["eigvalsh", "svd", "polyfit", "percentile", "rfft"])
def test_works_in_single_precision(name):
    def cost(x):
        return weighed(AGREE[name](x))

    points = np.random.default_rng(0).uniform(-1.4, 1.4, (16, 12)).astype(np.float32)
    costs = Evaluator(staged(cost, dtype=np.float32), np.float32).costs(points)
    np.testing.assert_allclose(costs, [cost(x) for x in points.astype(float)], 1e-4, 1e-4)
