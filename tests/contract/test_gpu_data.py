"""Data that is on the GPU stays there, as CuPy's arrays or torch's."""

# ruff: noqa: E402

import contextlib
from unittest import mock

import numpy as np
import pytest

torch = pytest.importorskip("torch")

import optidyno
from optidyno import de
from optidyno.compiler.objective import Objective
from tests.compiler.gpu.objectives import IN_BOTH, IN_CUPY, IN_TORCH, ON_HOST, data_by
from tests.conftest import BACKENDS, skip_or_fail
from tests.contract.helpers import assert_same_run

BOUNDS = [(-1, 1)] * 3
ON_NUMPY = np, data_by(np.array)


@pytest.fixture(params=["cupy", "torch"])
def xp(request, gpu):
    skip_or_fail(BACKENDS["cupy"].why_not(), needs_gpu=True)
    if request.param == "torch":
        skip_or_fail(not torch.cuda.is_available() and "torch has no CUDA support", needs_gpu=True)
    return __import__(request.param)


def mover(xp):
    return (lambda values: torch.tensor(values).cuda()) if xp is torch else xp.asarray


@contextlib.contextmanager
def fetching_only_numbers(cls):
    fetch = cls.tolist

    def only_numbers(array):
        assert not array.ndim
        return fetch(array)

    with mock.patch.object(cls, "tolist", only_numbers):
        yield


def args_in(xp):
    return xp, data_by(mover(xp))


def test_each_style_compiles_and_has_pythons_value(xp):
    points = np.random.default_rng(1).uniform(-1, 1, (8, 3))
    for name, func in (IN_BOTH | (IN_TORCH if xp is torch else IN_CUPY)).items():
        objective = Objective(func, args_in(xp), False, -np.ones(3), np.ones(3))
        assert objective.data_device == "cuda:0", (name, objective.program())
        compiled = objective.comparison().compiled(points)
        np.testing.assert_allclose(compiled, objective.costs(points), 1e-5, err_msg=name)


def test_it_is_the_run_that_the_same_data_gives_from_the_host(xp, on_cuda):
    def cost(b, xp, d):
        return ((d.strided @ b - d.counts) ** 2).sum() + b[d.group].sum()

    options = {"method": "rand1bin", "max_evals": 2000, "seed": 1} | on_cuda
    ours, theirs = (de.minimize(cost, BOUNDS, args=n, **options) for n in (args_in(xp), ON_NUMPY))
    np.testing.assert_allclose(ours.solution, theirs.solution, 1e-9)
    assert ours.value == pytest.approx(theirs.value, 1e-12)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_auto_takes_the_gpu_and_fetches_none_of_the_data(xp, dtype, tmp_path):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(5000, 3))
    labels = np.sign(rows @ [1, -2, 0.5] + 3 * rng.normal(size=5000))
    X, y = (mover(xp)(each.astype(dtype)) for each in (rows, labels))

    def loss(b, X, xp=xp, y=y):
        return xp.mean(xp.log1p(xp.exp(-y * (X @ b))))

    options = {"max_evals": 1500, "seed": 1}
    with fetching_only_numbers(type(X)):
        result = de.minimize(loss, BOUNDS, args=(X,), checkpoint=tmp_path / "run", **options)
    on_host = de.minimize(loss, BOUNDS, args=(rows, np, labels), backend="numpy", **options)
    assert result.backend == "cupy", result.notes
    assert result.value == pytest.approx(on_host.value, 1e-3)
    with pytest.raises(optidyno.InvalidInput, match="args"):
        de.minimize(loss, BOUNDS, args=(-X,), checkpoint=tmp_path / "run", **options)


def test_constraints_integers_and_scales(xp):
    result = de.minimize(
        IN_BOTH["methods"],
        [(0.01, 1, "log"), (-2, 2), (0.5, 0.5)],
        args=args_in(xp),
        integrality=[False, True, False],
        constraints={"type": "ineq", "fun": lambda b: b[1] - 1},
        dtype="float32",
        max_evals=2000,
    )
    assert result.backend == "cupy" and result.solution[1:].tolist() == [1, 0.5], result.notes
    assert result.value == pytest.approx(IN_BOTH["methods"](result.solution, *ON_NUMPY), 1e-5)


def test_data_that_another_stream_is_still_making(xp):
    stream = torch.cuda.Stream() if xp is torch else xp.cuda.Stream(non_blocking=True)
    source = "__device__ real objective(const real* x, int, const real* a) { return a[0] + *x; }"
    values = mover(xp)(np.zeros(2**22))
    de.minimize(source, [(0, 1)], args=(values,), max_evals=100)  # so that it is compiled
    with torch.cuda.stream(stream) if xp is torch else stream:
        for _ in range(500):
            values += 1
    assert 500 <= de.minimize(source, [(0, 1)], args=(values,), max_evals=100).value <= 501


def test_what_does_not_stage_runs_in_python(xp):
    calls = []

    def cost(b, xp, d):
        calls.append(None)
        return IN_BOTH["logistic"](b, xp, d)

    result = de.minimize(cost, BOUNDS, args=args_in(xp), max_evals=200)
    assert result.backend == "numpy" and "stay on cuda:0" in " ".join(result.notes)
    assert result.value == pytest.approx(IN_BOTH["logistic"](result.solution, *ON_NUMPY))


def test_cuda_c(xp, on_cuda):
    source = """__device__ real objective(
        const real* x, int dim, const real* t, const real* a, const long long* n, real scale) {
      real total = 0;
      for (int i = 0; i < 40; ++i) total += fabs(a[3 * i + 2] * x[0] + t[i] * x[1] - n[i]);
      return scale * total;
    }"""
    options = {"method": "rand1bin", "max_evals": 2000, "seed": 1, "dtype": "float32"} | on_cuda
    runs = (
        de.minimize(source, BOUNDS, args=(ON_HOST["t"], d.strided, d.mask, d.scale), **options)
        for _, d in (args_in(xp), ON_NUMPY)
    )
    assert_same_run(*runs)


@pytest.mark.parametrize("method", ["auto", "rand1bin"])
@pytest.mark.parametrize("population", [20, 1100])
def test_many_problems(xp, method, population):
    def cost(b, seen, lift, t):
        return ((b[0] + b[1] * t - seen) ** 2).sum() + lift

    t, lines = ON_HOST["t"], np.random.default_rng(0).uniform(-1, 1, (7, 2))
    seen, move = lines[:, :1] + lines[:, 1:] * t, mover(xp)
    options = {"method": method, "population": population, "max_evals": 30 * population, "seed": 0}
    results, on_host = (
        de.minimize_many(cost, BOUNDS[:2], data=(data, np.arange(7)), args=(times,), **options)
        for data, times in ((move(seen.T.copy()).T, move(t)), (seen, t))
    )
    assert results.backend == "cupy", results.notes
    np.testing.assert_allclose(results.solution, on_host.solution, atol=1e-6)
    np.testing.assert_allclose(results.value, on_host.value, atol=1e-9)


@pytest.mark.parametrize("method", ["auto", "rand1bin"])
def test_many_problems_that_each_fill_the_gpu(xp, method):
    def cost(b, lift, seen):
        return xp.exp(xp.sin(seen * b[0]) + xp.sin(seen)).mean() + lift

    seen = mover(xp)(np.random.default_rng(0).normal(size=(3, 50_000)) * [[1], [2], [3]])
    options = {"method": method, "population": 8, "max_evals": 24}
    results = de.minimize_many(cost, [(0, 1)], data=(np.arange(3), seen), **options)
    assert results.backend == "cupy", results.notes
    wanted = [float(cost(results.solution[n], n, seen[n])) for n in range(3)]
    np.testing.assert_allclose(results.value, wanted, 1e-10)


def test_working_arrays_too_large_for_a_thread(xp):
    steps = mover(xp)(np.random.default_rng(0).normal(size=30_000))
    result = de.minimize(lambda b: abs(xp.cumsum(steps - b[0], 0)).max(), [(-1, 1)], max_evals=60)
    assert result.backend == "cupy", result.notes


def test_many_problems_on_a_cpu_backend(xp):
    options = {"data": mover(xp)(ON_HOST["X"][:2]), "max_evals": 300}

    def cost(b, centre):
        return ((b - centre / 9) ** 2).sum()

    assert (de.minimize_many(cost, BOUNDS, backend="numpy", **options).value < 0.05).all()
    with pytest.raises(optidyno.BackendUnavailable, match="data on a GPU"):
        de.minimize_many(cost, BOUNDS, backend="numba", **options)
