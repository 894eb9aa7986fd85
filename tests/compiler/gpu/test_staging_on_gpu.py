"""Objectives on a GPU's arrays stage, and mean what they mean in Python. The GPU is a mock."""

# ruff: noqa: E402

import functools
from unittest import mock

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

torch = pytest.importorskip("torch")

from optidyno import de
from optidyno.compiler.codegen.gpu import evaluator
from optidyno.compiler.objective import Objective
from optidyno.compiler.refusal import Unsupported
from optidyno.core.run.fingerprint import ArgsDigests, fingerprint
from optidyno.devices.cuda import arrays
from tests.compiler.gpu import mock_gpu
from tests.compiler.gpu.objectives import IN_BOTH, IN_CUPY, IN_TORCH, ON_HOST, F, data_by

BOX = np.full(3, -1.0), np.full(3, 1.0)
POINTS = np.random.default_rng(1).uniform(-1, 1, (12, 3))


@pytest.fixture(autouse=True)
def on_mock_gpu():
    with (
        mock_gpu.installed(),
        mock.patch.object(evaluator, "GpuEvaluator", mock_gpu.HostEvaluator),
    ):
        yield


def args_in(library):
    if library == "cupy":
        return mock_gpu.cupy, data_by(mock_gpu.cupy.asarray)
    return torch, data_by(torch.tensor)


def assert_same(func, args, rtol=1e-6):
    objective = Objective(func, args, False, *BOX)
    program = objective.program()
    assert program.device_tables and len(program.reals) < 30
    compiled = mock_gpu.HostEvaluator(program, np.dtype(float), np.dtype(float)).costs(POINTS)
    np.testing.assert_allclose(compiled, objective.costs(POINTS), rtol)
    return program


@pytest.mark.parametrize(
    ("library", "name"),
    [("cupy", n) for n in IN_BOTH | IN_CUPY] + [("torch", n) for n in IN_BOTH | IN_TORCH],
)
def test_it_has_pythons_value(library, name):
    assert_same((IN_BOTH | (IN_CUPY if library == "cupy" else IN_TORCH))[name], args_in(library))


LIBRARIES = pytest.mark.parametrize("library", ["cupy", "torch"])
GLOBAL = None


class Model:
    __slots__ = ("parts",)

    def loss(self, b):
        return (self.parts["X"][0] @ b).sum()


def helper(b):
    return (GLOBAL @ b).sum()


@LIBRARIES
def test_data_is_found_wherever_the_function_keeps_it(library, monkeypatch):
    data, model = args_in(library)[1].X, Model()
    model.parts = {"X": [data]}
    monkeypatch.setitem(globals(), "GLOBAL", data)
    for func in (
        lambda b: (data @ b).sum(),
        lambda b: sum(helper(each) for each in (b, 2 * b)),
        functools.partial(lambda b, *, matrix: (matrix @ b).sum(), matrix=data),
        model.loss,
    ):
        assert_same(func, ())


@LIBRARIES
def test_work_on_data_alone_is_done_once(library):
    (table,) = assert_same(IN_BOTH["data alone"], args_in(library)).device_tables
    np.testing.assert_allclose(np.mean(table.source.tolist(), 1), 0, atol=1e-12)


def overwrites(b, xp, d):
    d.y[0] = b[0]
    return d.y.sum()


def updates(b, xp, d):
    d.y.__imul__(2)
    return (d.y * b[0]).sum()


def updates_a_view(b, xp, d):
    view = d.y[1:]
    view += 1
    return (d.y * b[0]).sum()


@LIBRARIES
@pytest.mark.parametrize(
    "func",
    [
        overwrites,
        updates,
        updates_a_view,
        lambda b, xp, d: (xp.exp(d.y, out=d.y) * b[0]).sum(),
        lambda b, xp, d: (d.y.clip(0, 1, d.y) * b[0]).sum(),
        lambda b, xp, d: (F.relu(d.y, True) * b[0]).sum(),
        lambda b, xp, d: (d.y.add_(1) * b[0]).sum(),
        lambda b, xp, d: (torch.rand_like(d.y) * b[0]).sum(),
        lambda b, xp, d: torch.median(d.y * b[0]),
    ],
)
def test_effects_and_unknown_functions_are_refused_and_staging_changes_nothing(library, func):
    args = args_in(library)
    with pytest.raises(Unsupported):
        Objective(func, args, False, *BOX).program()
    np.testing.assert_array_equal(args[1].y.tolist(), ON_HOST["y"])


def test_a_function_that_takes_numpys_x_still_gets_it():
    data, seen = args_in("torch")[1], set()

    def cost(b):
        seen.add(type(b))
        return (data.X @ torch.from_numpy(b)).square().sum()

    de.minimize(cost, np.transpose(BOX), max_evals=100)
    assert seen == {np.ndarray}


@LIBRARIES
@pytest.mark.parametrize("backend", ["auto", "numpy", "numba"])
def test_the_cpu_calls_it_with_x_beside_the_data(library, backend):
    def cost(b, xp, d):
        calls.append(b) if backend == "auto" else None
        return IN_BOTH["branching"](b, xp, d)

    options, calls = {"method": "rand1bin", "max_evals": 200, "seed": 1}, []
    result = de.minimize(cost, np.transpose(BOX), args=args_in(library), backend=backend, **options)
    on_host = de.minimize(
        IN_BOTH["branching"], np.transpose(BOX), args=(np, data_by(np.array)), **options
    )
    assert result.value == pytest.approx(on_host.value, 1e-12)
    assert backend == "numpy" or "Python" in " ".join(result.notes)


@LIBRARIES
def test_the_objectives_own_error_is_the_one_raised(library):
    with pytest.raises(KeyError, match="missing"):
        de.minimize(
            lambda b, xp, d: (d.X32 @ b).sum() + {}["missing"],
            np.transpose(BOX),
            args=args_in(library),
        )


@LIBRARIES
def test_the_probe_compares_it_with_python(library):
    def cost(b, xp, d):  # staging takes x for NumPy's array
        return (d.X @ b).sum() + (type(b).__module__ == "numpy")

    assert de.explain(IN_BOTH["logistic"], np.transpose(BOX), args_in(library)).on_gpu
    assert de.explain(cost, np.transpose(BOX), args_in(library)).path == "python"


@LIBRARIES
def test_a_checkpoint_knows_its_data_without_fetching_it(library):
    xp, values = args_in(library)[0], np.random.default_rng(0).normal(size=(3000, 2))
    swapped, nudged, large = values[::-1].copy(), values.copy(), np.arange(5000) + 2**60
    nudged[-1, -1] = np.nextafter(nudged[-1, -1], 9)
    cases = values, swapped, nudged, -values, values.reshape(2, -1), values + 1j, large, large ^ 1
    with mock.patch.object(type(xp.asarray(values)), "tolist", side_effect=AssertionError):
        digests = [fingerprint((xp.asarray(each),), on_gpu=True) for each in cases]
        assert fingerprint((torch.tensor(np.asfortranarray(values)),), True) == digests[0]
    assert len(set(digests)) == len(cases)
    as_released = [fingerprint((xp.asarray(values),))]
    assert ArgsDigests(as_released).accept((xp.asarray(values),), 0)
    assert not ArgsDigests(as_released).accept((xp.asarray(nudged),), 0)


def test_a_batch_of_points():
    def costs(rows, xp, d):
        return ((rows @ d.X.T - d.y) ** 2).mean(axis=1)

    assert de.explain(costs, np.transpose(BOX), args_in("cupy"), vectorized=True).on_gpu
    result = de.minimize(
        costs, np.transpose(BOX), args=args_in("torch"), vectorized=True, max_evals=99
    )
    assert result.backend == "torch"


@LIBRARIES
@given(
    count=st.integers(1, 5), shape=st.lists(st.integers(1, 3), max_size=2), is_shared=st.booleans()
)
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
def test_rows_are_copied_with_gaps(library, count, shape, is_shared):
    rows = np.random.default_rng(0).normal(size=(*shape[::-1], 1 if is_shared else count)).T
    size = rows[0].size
    got, wanted = np.zeros((2, count + 1, size + 2), np.float32)
    wanted[:count, :size] = rows.reshape(-1, size)
    arrays.copy_to(got.ctypes.data, got.dtype, args_in(library)[0].asarray(rows), count, size + 2)
    np.testing.assert_array_equal(got, wanted)
