"""`auto` compiles only when that pays, and no clock or cache changes an answer."""

import math
import subprocess
import sys

import numpy as np
import pytest

from optidyno import de
from optidyno.de.backends import tiers
from tests.contract.helpers import assert_same_run

BOX = [(-5, 5)] * 9


def rippled(x):
    return np.sum(x**2 - 10 * np.cos(2 * np.pi * x))


def test_a_small_run_loads_no_compiler():
    script = (
        "import sys; from optidyno import de\n"
        "result = de.minimize(lambda x: x[0] ** 2, [(-1, 1)], max_evals=300)\n"
        "print(result.backend, result.notes, {'numba', 'llvmlite'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "numpy () set()\n"


def test_a_run_that_ends_early_stays_in_python():
    assert de.minimize(rippled, BOX, target=1e3, max_evals=1e9).backend == "numpy"
    assert de.minimize(rippled, BOX, max_evals=30_000).backend == "numba"


@pytest.mark.parametrize("method", ["auto", "jso", "best1bin"])
@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_when_the_kernel_takes_over_changes_nothing(method, dtype, monkeypatch):
    kernel, results = tiers.Tiers.kernel, []
    de.minimize(rippled, BOX, method=method, dtype=dtype, max_evals=200, backend="numba")
    for start in (0, 7000, math.inf):

        def late(self, start=start):
            return kernel(self) if self._loop.tally.evaluations >= start else None

        monkeypatch.setattr(tiers.Tiers, "kernel", late)
        options = {
            "method": method,
            "dtype": dtype,
            "max_evals": 20_000,
            "seed": 3,
            "history": True,
        }
        results.append(de.minimize(rippled, BOX, **options))
    for each in results[1:]:
        assert_same_run(each, results[0])
        np.testing.assert_array_equal(each.history.value, results[0].history.value)


@pytest.mark.parametrize("stop", [1, 3, 40])
def test_a_run_resumes_in_any_tier(stop, tmp_path):
    options = {"method": "rand1bin", "max_evals": 20_000, "seed": 3}
    de.minimize(rippled, BOX, max_generations=stop, checkpoint=tmp_path / "run", **options)
    resumed = de.minimize(rippled, BOX, checkpoint=tmp_path / "run", **options)
    assert_same_run(resumed, de.minimize(rippled, BOX, **options))


def test_a_float_error_ranks_worst_in_the_first_tier_too():
    result = de.minimize(lambda x: x[0] + 1 / math.sqrt(x[0]), [(0, 4)], x0=[0], seed=1)
    assert result.value == pytest.approx(3 / 4 ** (1 / 3))


def test_large_matrix_products_stay_with_numpy():
    matrix = np.random.default_rng(0).normal(size=(300, 300))
    result = de.minimize(lambda x: np.sum((x[0] * matrix) @ matrix), [(0, 1)], max_evals=40)
    assert result.backend == "numpy" and "NumPy is about as quick" in result.notes[0]
