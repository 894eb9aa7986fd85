"""What the backends that compile the objective must do."""

import math

import numpy as np
import pytest

import optidyno
from optidyno import de
from tests.contract.helpers import search
from tests.corpus import DIM, STAGED

CUDA_C = """
#define DIM 3
__device__ real clip(real v, real low, real high) { return fmin(fmax(v, low), high); }
__device__ real objective(const real* x, int dim, const real* centre, const long long* order,
                          real offset, int power) {
  real total = clip(offset, -M_PI, INFINITY);
  for (int i = 0; i < DIM; ++i) total += pow(x[order[i]] - centre[i], real(power));
  return total;
}
"""


@pytest.mark.parametrize("name", STAGED)
def test_every_style_of_objective(compiled, name):
    func, args = STAGED[name]
    options = {"args": args, "vectorized": False, "population": 40, "max_evals": 40}
    result, points, costs = search(func, [(-2, 2)] * DIM, **options, **compiled)
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(costs, [func(point, *args) for point in points], 1e-11, 1e-11)
    assert result.notes == ()


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 3e-7), ("float64", 6e-16)])
@pytest.mark.parametrize("function", [np.sin, np.cos])
@pytest.mark.parametrize("reach", [9e4, 1e12])
def test_sine_and_cosine_are_accurate(compiled, function, reach, dtype, tolerance):
    options = {"population": 50_000, "max_evals": 50_000, "dtype": dtype}
    _, points, costs = search(lambda x: function(x[:, 0]), [(-reach, reach)], **options, **compiled)
    np.testing.assert_allclose(costs, function(points[:, 0].astype(np.longdouble)), 2 * tolerance)


def growth_residuals(b, times, yields):
    total = 0.0
    for i in range(len(times)):
        total += (yields[i] - b[0] / (1 + math.exp(b[1] - b[2] * times[i]))) ** 2
    return total


@pytest.mark.parametrize("seed", range(3))
def test_fits_rat42_to_its_certified_residual(compiled, shared_data, seed):
    lines = (shared_data / "nist" / "Rat42.dat").read_text().splitlines()
    yields, times = np.loadtxt(lines[60:69]).T
    certified = [float(line.split()[4]) for line in lines[40:43]]
    (residual,) = (float(line.split()[-1]) for line in lines if line.startswith("Residual Sum"))
    bounds = [(0, 1000), (0, 25), (0, 1)]
    result = de.minimize(growth_residuals, bounds, args=(times, yields), seed=seed, **compiled)
    assert result.value == pytest.approx(residual, rel=1e-10)
    np.testing.assert_allclose(result.solution, certified, 1e-6)


def rarely_outside(x, table):
    return table[int(x[0] * 1000)]


def rarely_raises(x, table):
    assert x[0] < 0.99
    return x[0]


@pytest.mark.parametrize(
    ("func", "message"), [(rarely_outside, "indexed outside"), (rarely_raises, "raised")]
)
def test_an_error_in_compiled_code_is_reported_with_its_line(compiled, func, message):
    line = func.__code__.co_firstlineno + 1
    with pytest.raises(optidyno.ObjectiveError, match=f"{message}.*test_compiled.py, line {line}"):
        de.minimize(func, [(0, 1)], args=np.arange(990.0), population=5000, seed=1, **compiled)


def test_never_falls_back(compiled):
    calls = []
    with pytest.raises(optidyno.BackendUnavailable, match="calls append"):
        de.minimize(lambda x: calls.append(x) or x[0], [(0, 1)], **compiled)
    assert not calls


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_cuda_c(on_cuda, dtype):
    args = (np.array([0.5, -0.25, 0.125]), np.array([2, 0, 1]), -3.0, 2)
    result = de.minimize(CUDA_C, [(-1, 1)] * 3, args=args, dtype=dtype, seed=1, **on_cuda)
    assert result.value == pytest.approx(-3, abs=1e-6)
    np.testing.assert_allclose(result.solution, [-0.25, 0.125, 0.5], atol=1e-3)


def test_a_mistake_in_cuda_c_is_reported_with_its_line(on_cuda):
    source = "__device__ real objective(const real* x, int dim) {\n  return y[0];\n}"
    with pytest.raises(optidyno.OptidynoError, match=r'objective\(2\).*"y" is undefined'):
        de.minimize(source, [(0, 1)], **on_cuda)


def test_auto_takes_the_gpu_for_large_work_only(gpu):
    problem = de.problems.rastrigin
    small = de.minimize(problem, problem.bounds(5), max_evals=10_000)
    large = de.minimize(problem, problem.bounds(64), population=2**17, max_evals=10**9, target=2000)
    assert (small.backend, large.backend) == ("numba", "cupy")
