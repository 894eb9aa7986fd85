"""`de.differential_evolution`, beside SciPy's."""

import inspect
import math
import subprocess
import sys
import warnings

import numpy as np
import pytest
import scipy.optimize
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import LinearConstraint, NonlinearConstraint, rosen

from optidyno import de
from optidyno.de.scipy_compat import api, search, tiers
from tests.de.test_default import Spy

BOX = [(-2, 2)] * 3
weight = 1.0


@pytest.fixture(params=["numpy", "kernel"])
def tier(request, monkeypatch):
    """With the kernel, the objective is compiled at once too."""
    if request.param == "numpy":
        monkeypatch.setattr(tiers.Tiers, "review", lambda self, evaluations: None)
    else:
        request.getfixturevalue("eager")


@pytest.fixture
def eager(monkeypatch):
    monkeypatch.setattr(tiers, "PAYS_FOR_NUMBA", 0)
    monkeypatch.setattr(tiers, "PAYS_FOR_STAGING", 0)


def assert_as_scipy(func, bounds, **options):
    ours, theirs = (
        each.differential_evolution(func, bounds, **options) for each in (de, scipy.optimize)
    )
    assert type(ours) is type(theirs)
    np.testing.assert_equal(dict(ours), dict(theirs))


def test_takes_scipys_arguments_in_its_order():
    ours, theirs = (
        inspect.signature(each.differential_evolution).parameters for each in (de, scipy.optimize)
    )
    assert set(ours) == {*theirs, "seed"}
    assert [name.replace("seed", "rng") for name in ours][:19] == list(theirs)[:19]
    assert all(ours[n].default == theirs[n].default for n in theirs.keys() - {"rng", "seed"})


@pytest.mark.parametrize("updating", ["immediate", "deferred"])
@pytest.mark.parametrize("strategy", api._STRATEGIES)
def test_every_strategy_gives_scipys_result(tier, strategy, updating):
    options = {"strategy": strategy, "updating": updating, "maxiter": 6, "popsize": 4}
    assert_as_scipy(rosen, BOX, rng=1, polish=False, **options)


def test_any_mix_of_arguments_gives_scipys_result(tier):
    @given(
        dim=st.sampled_from([1, 2, 5, 11]),
        random=st.sampled_from([{"rng": 3}, {"seed": 3}]),
        options=st.fixed_dictionaries(
            {"maxiter": st.integers(0, 5), "popsize": st.integers(1, 4), "polish": st.just(False)},
            optional={
                "init": st.sampled_from(["random", "sobol", "halton"]),
                "mutation": st.sampled_from([0.3, (1.5, 0.1)]),
                "recombination": st.sampled_from([0, 1]),
                "updating": st.just("deferred"),
                "integrality": st.just(True),
                "tol": st.just(0.5),
                "constraints": st.just(NonlinearConstraint(lambda x: [x[0], x[-1]], [1, -1], 1.5)),
            },
        ),
    )
    def check(dim, random, options):
        bounds = [(-2.5, 2)] * dim + [(1, 1)]
        assert_as_scipy(rosen, bounds, x0=[0.5] * dim + [1], **random, **options)

    check()


def test_polishing_and_the_global_seed_give_scipys_result(capsys):
    runs = []
    for module in (de, scipy.optimize):
        np.random.seed(4)
        result = module.differential_evolution(rosen, BOX, maxiter=3, disp=True)
        runs.append((dict(result), capsys.readouterr().out, np.random.random()))
    np.testing.assert_equal(*runs)


def test_the_compiled_objective_replaces_python(eager, monkeypatch):
    monkeypatch.setattr(search, "as_cost", None)
    assert_as_scipy(lambda x: np.sum(x**2 - x), [(-2, 2)] * 21, rng=0, maxiter=3, polish=False)


def test_a_result_does_not_depend_on_what_was_compiled_before(monkeypatch):
    monkeypatch.setattr(tiers, "PAYS_FOR_STAGING", 0)
    monkeypatch.setattr(tiers, "_trials_without_kernel", tiers.PAYS_FOR_NUMBA)
    assert_as_scipy(de.problems.ackley, BOX, rng=0, maxiter=150, popsize=5, polish=False)


def test_side_effects_and_changing_globals_are_kept(eager, monkeypatch):
    spy = Spy(rosen)
    assert de.differential_evolution(spy, BOX, maxiter=5).nfev == len(spy.costs)

    def turn(intermediate_result):
        monkeypatch.setattr(sys.modules[__name__], "weight", -1.0)

    result = de.differential_evolution(
        lambda x: weight * x[0], [(1, 2)], callback=turn, polish=False
    )
    assert result.fun < -1.9


@pytest.mark.parametrize("updating", ["immediate", "deferred"])
def test_an_error_that_compiled_code_would_hide_is_raised(eager, updating):
    with pytest.raises((ValueError, RuntimeError), match=r"math domain|nonnegative"):
        de.differential_evolution(
            lambda x: math.sqrt(x[0] - 1e-5), [(0, 1)], rng=0, updating=updating
        )


def test_nan_ranks_worst(tier):
    with np.errstate(invalid="ignore"):
        result = de.differential_evolution(
            lambda x: np.sqrt(x[0]) + x[1] ** 2, [(-1, 1)] * 2, rng=0, maxiter=100
        )
    np.testing.assert_allclose(result.x, 0, atol=1e-3)


@pytest.mark.filterwarnings("ignore:delta_grad")
def test_nothing_is_called_outside_the_box():
    objective, floor = Spy(lambda x: x[0] + 2 * x[1]), Spy(lambda x: x[0] + x[1])
    constraints = NonlinearConstraint(floor, 0.5, np.inf), LinearConstraint([1, 1], 0, 2)
    result = de.differential_evolution(objective, [(0, 1)] * 2, constraints=constraints, rng=0)
    seen = np.array(objective.points + floor.points)
    assert seen.min() >= 0 and seen.max() <= 1
    assert result.success and result.fun == pytest.approx(0.5, abs=0.01)


def test_a_polish_that_ends_a_hair_outside_is_kept(monkeypatch):
    ended = scipy.optimize.OptimizeResult(x=np.array([0.5 - 1e-9, -1e-9]), fun=0.5, success=True)
    monkeypatch.setattr(scipy.optimize, "minimize", lambda *args, **options: ended)
    options = {"constraints": LinearConstraint([1, 1], 0.5, 2), "maxiter": 1, "rng": 0}
    result = de.differential_evolution(lambda x: x[0] + 2 * x[1], [(0, 1)] * 2, **options)
    assert result.fun == pytest.approx(0.5, abs=1e-6) and result.maxcv == 0 <= result.x.min()


def test_workers_take_a_lambda():
    options = {"rng": 0, "maxiter": 3, "updating": "deferred", "polish": False}
    ours = de.differential_evolution(lambda x: x @ x, BOX, workers=2, **options)
    assert ours.fun == scipy.optimize.differential_evolution(lambda x: x @ x, BOX, **options).fun


def test_a_small_problem_loads_no_compiler():
    script = (
        "import sys; from optidyno import de;"
        "de.differential_evolution(lambda x: x @ x + 1, [(-1, 1)] * 3);"
        "sys.exit('numba' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def scipys_own_tests():
    """Those of the public function."""
    try:
        with warnings.catch_warnings(action="ignore", category=pytest.PytestUnknownMarkWarning):
            from scipy.optimize.tests import test__differential_evolution as module
    except ImportError:
        return
    for name, test in vars(module.TestDifferentialEvolutionSolver).items():
        source = inspect.getsource(test) if name.startswith("test_") else ""
        if "differential_evolution" in source.partition(name)[2]:
            yield pytest.param(module, name, id=name)


@pytest.mark.parametrize(("module", "name"), list(scipys_own_tests()))
def test_passes_scipys_own_tests(module, name, monkeypatch):
    monkeypatch.setattr(module, "differential_evolution", de.differential_evolution)
    suite = module.TestDifferentialEvolutionSolver()
    suite.setup_method()
    try:
        getattr(suite, name)()
    finally:
        suite.teardown_method()
