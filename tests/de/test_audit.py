"""The net under compiled code: the user's own function has the last word."""

import numpy as np
import pytest
from scipy.optimize import NonlinearConstraint

import optidyno
from optidyno import de
from optidyno.compiler.library.numpy.core.kernels import KERNELS
from optidyno.compiler.values.scalar import scalars
from optidyno.de.scipy_compat import tiers
from optidyno.de.search import audit
from tests.contract.helpers import assert_same_run

BOX = [(0, 10)] * 2


def cliff(x, lift=0.0):
    return lift + (x[0] - 1) ** 2 + x[1] + 50 * np.cbrt(max(0.01 - x[1], 0))


@pytest.fixture
def miscompiled(monkeypatch):
    """Only near one bound, where no probe falls."""
    monkeypatch.setitem(KERNELS, np.cbrt, lambda a: scalars.neg(scalars.call("cbrt", a)))


@pytest.mark.parametrize("method", ["auto", "rand1bin"])
def test_auto_warns_and_finishes_in_python(miscompiled, method):
    options = {"method": method, "max_evals": 12_000, "seed": 1}
    with pytest.warns(RuntimeWarning, match="when compiled but"):
        result = de.minimize(cliff, BOX, **options)
    assert result.backend == "numpy" and "began again in Python" in result.notes[0]
    assert_same_run(result, de.minimize(cliff, BOX, backend="numpy", **options))
    assert result.value == pytest.approx(0.01, abs=1e-6)


def test_a_long_run_is_checked_as_it_goes(miscompiled):
    with pytest.warns(RuntimeWarning):
        result = de.minimize(cliff, BOX, max_evals=1e12, target=-100, max_seconds=1.5, seed=1)
    assert result.evaluations > 1000 and result.value == cliff(result.solution) < 0.1


def test_a_named_backend_raises_and_saves_nothing_wrong(miscompiled, compiled, tmp_path):
    options = {"method": "rand1bin", "max_evals": 5000, "seed": 1, **compiled}
    with pytest.raises(optidyno.ObjectiveError, match="when compiled but"):
        de.minimize(cliff, BOX, checkpoint=tmp_path / "run", **options)
    assert not (tmp_path / "run").exists()
    with pytest.raises(optidyno.ObjectiveError, match="when compiled but"):
        de.minimize_many(cliff, BOX, data=np.arange(40.0), **options)


def test_many_problems_finish_in_python(miscompiled):
    with pytest.warns(RuntimeWarning):
        results = de.minimize_many(cliff, BOX, data=[0, 1, 2], max_evals=4000, seed=1)
    np.testing.assert_allclose(results.value, [0.01, 1.01, 2.01], atol=1e-3)


def test_scipys_function_finishes_in_python(miscompiled, monkeypatch):
    options = {"rng": 1, "tol": 0, "maxiter": 150, "polish": False}
    wanted = de.differential_evolution(cliff, BOX, callback=lambda *_: False, **options)
    monkeypatch.setattr(tiers, "PAYS_FOR_NUMBA", 100)
    monkeypatch.setattr(tiers, "PAYS_FOR_STAGING", 50)
    with pytest.warns(RuntimeWarning):
        found = de.differential_evolution(cliff, BOX, **options)
    assert (found.fun, found.nfev) == (wanted.fun, wanted.nfev)


@pytest.mark.parametrize("seconds", [0, 1e9], ids=["checked before", "not checked before"])
def test_a_callback_that_changes_the_data_is_noticed(seconds, monkeypatch):
    for name in ("_FIRST_SECONDS", "_USUAL_SECONDS"):
        monkeypatch.setattr(audit, name, seconds)
    centre = np.zeros(2)

    def move(now):
        centre[:] = 3 * (now.evaluations > 8000) + centre * (now.evaluations <= 8000)

    with pytest.warns(RuntimeWarning):
        result = de.minimize(lambda x: np.sum((x - centre) ** 2), BOX, callback=move, max_evals=2e4)
    np.testing.assert_allclose(result.solution, 3, atol=1e-6)


def test_a_checkpoint_from_another_objective_is_not_believed(tmp_path):
    options = {"seed": 1, "backend": "numba", "checkpoint": tmp_path / "run", "max_evals": 9000}
    de.minimize(lambda x: x[0] - 5, BOX, max_generations=20, **options)
    with pytest.warns(RuntimeWarning, match="checkpoint's best value"):
        result = de.minimize(lambda x: x[0] + 0, BOX, **options)
    assert result.value == result.solution[0]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_rounding_on_an_edge_is_no_disagreement(seed, dtype):
    """The answer sits on two constraints, whose sums Python and compiled code round apart."""
    weights = np.random.default_rng(seed).uniform(1, 2, (2, 10))

    def loads(x):
        return np.sum(weights * np.exp(x), axis=1)

    limit = NonlinearConstraint(loads, 0, 30)
    options = {"method": "lshade", "max_evals": 200_000, "seed": seed, "dtype": dtype}
    result = de.minimize(
        lambda x: -np.sum(x), [(0, 1)] * 10, constraints=limit, backend="numba", **options
    )
    assert result.violation == 0 and result.value == -np.sum(result.solution) < -6
    assert loads(result.solution).max() <= 30 and result.history.value[-1] == result.value
