import numpy as np
import pytest
from scipy import special

from optidyno.compiler.codegen.cpu import vector_math
from optidyno.compiler.codegen.cpu.evaluator import Evaluator
from optidyno.compiler.frontend.staging import stage

DTYPES = [np.float32, np.float64]


def compiled(function, inputs, reach=np.inf):
    box = np.array([-reach], inputs.dtype), np.array([reach], inputs.dtype)
    program = stage(lambda x: function(x[0]), (), *box)
    return Evaluator(program, inputs.dtype).costs(inputs[:, None])


def worst_ulps(function, inputs, reach):
    exact = function(inputs.astype(np.longdouble))
    spacing = np.spacing(np.abs(exact).astype(inputs.dtype))
    return (np.abs(compiled(function, inputs, reach) - exact) / spacing).max()


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("function", [np.sin, np.cos])
@pytest.mark.parametrize("reach", [1e-3, 4, 9e4, 1e9, 1e30])
def test_sine_and_cosine_are_within_four_ulps(function, dtype, reach):
    inputs = np.random.default_rng(0).uniform(-reach, reach, 50_000).astype(dtype)
    near_zeros = (np.arange(-200, 200) * np.pi / 2).astype(dtype)
    assert worst_ulps(function, np.append(inputs, near_zeros.clip(-reach, reach)), reach) <= 4


@pytest.mark.parametrize(
    ("dtype", "low", "high"), [(np.float32, -103, 88), (np.float64, -744, 709)]
)
def test_exponential_is_within_two_ulps_down_to_subnormals(dtype, low, high):
    inputs = np.random.default_rng(0).uniform(low, high, 50_000).astype(dtype)
    assert worst_ulps(np.exp, inputs, np.inf) <= 2


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("function", [np.sin, np.cos, np.exp, np.log, np.sqrt, np.tanh])
def test_special_values(function, dtype):
    inputs = np.array([0, np.inf, -np.inf, np.nan], dtype)
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(compiled(function, inputs), function(inputs))


@pytest.mark.parametrize("dtype", DTYPES)
def test_exponential_overflows_and_underflows(dtype):
    inputs = np.array([710, 1e4, 1e30, -746, -1e4, -1e30], dtype)
    assert compiled(np.exp, inputs).tolist() == [np.inf] * 3 + [0] * 3


@pytest.mark.parametrize("dtype", DTYPES)
def test_cosine_never_exceeds_one(dtype):
    assert compiled(np.cos, np.linspace(-1e-3, 1e-3, 20_001, dtype=dtype), 1).max() == 1


def test_functions_work_without_a_vector_library(monkeypatch, tmp_path):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(vector_math, "load_from_libmvec", lambda symbol: False)
    inputs = np.linspace(1, 9, 50)
    np.testing.assert_allclose(compiled(np.arccosh, inputs), np.arccosh(inputs), 1e-15)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(
    "function", [special.j0, special.j1, special.y0, special.y1, lambda x: np.hypot(x, x + 1)]
)
def test_functions_that_c_libraries_name_differently(function, dtype):
    inputs = np.array([0, -1, 0.5, 3, 40, np.inf, np.nan], dtype)
    np.testing.assert_allclose(
        compiled(function, inputs), function(inputs), 1e-5 if dtype is np.float32 else 1e-12
    )
