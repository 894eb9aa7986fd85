import math
from fractions import Fraction

import numpy as np
import pytest
from scipy.optimize import Bounds, LinearConstraint, NonlinearConstraint

import optidyno
from optidyno import de
from optidyno.devices.cuda import driver

sphere = de.problems.sphere


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"func": 3}, "func must be callable"),
        ({"bounds": []}, "pair"),
        ({"bounds": (0, 1)}, "pair"),
        ({"bounds": [(0, 1), (0,)]}, "pair"),
        ({"bounds": [(0, "one")]}, "pair"),
        ({"bounds": [(0, 1), (2, 1)]}, r"bounds\[1\] = \(2.0, 1.0\) has its lower bound above"),
        ({"bounds": [(0, math.inf)]}, "finite"),
        ({"bounds": [(None, 1)]}, "finite"),
        ({"bounds": [(0, 1e39)], "dtype": "float32"}, "finite in float32"),
        ({"x0": [[0.5, 0], [0, 2]]}, r"x0\[1, 1\] = 2.0 is outside"),
        ({"x0": [[0.5, 0], [0]]}, "several as long"),
        ({"x0": np.zeros((9, 2)), "population": 8}, "x0 has 9 points"),
        ({"x0": [0.5]}, "shape"),
        ({"x0": [0.5, 2]}, r"x0\[1\] = 2.0 is outside"),
        ({"x0": [math.nan, 0]}, r"x0\[0\]"),
        ({"method": "rand3bin"}, "unknown method"),
        ({"method": "rand2bin", "population": 5}, "at least 6"),
        ({"population": 10.5}, "whole number"),
        ({"population": 2**40}, "population must be from 1 to"),
        ({"population": 50, "max_evals": 49}, "does not cover"),
        ({"max_evals": 0}, "max_evals must be at least 1"),
        ({"max_evals": True}, "max_evals must be a number"),
        ({"max_seconds": -1}, "max_seconds"),
        ({"target": math.nan}, "target"),
        ({"mutation": 2.5}, "mutation must be from 0 to 2"),
        ({"mutation": (0.5, 1)}, "mutation must be a number"),
        ({"recombination": -0.1}, "recombination"),
        ({"seed": -1}, "seed"),
        ({"seed": 1.5}, "seed"),
        ({"dtype": "float16"}, "dtype"),
        ({"backend": "jax"}, "unknown backend 'jax'; choose from auto, numpy"),
        ({"device": "gpu"}, "device must be"),
        ({"backend": "numba", "device": "cuda"}, "does not run on"),
        ({"threads": 0}, "threads"),
        ({"population": 3}, "auto needs a population of at least 4"),
        ({"method": "jso", "mutation": 0.5}, "jso adapts mutation"),
        ({"method": "lshade", "population": 2**21}, "lshade's population must be from 1 to"),
        ({"max_generations": 0}, "max_generations"),
        ({"callback": 1}, "callback must be callable"),
        ({"max_evals": 10**400}, "too large a number"),
        ({"progress": print}, "progress must be True or False"),
        ({"checkpoint": "no/such/folder/run.zip"}, "there is no folder"),
        ({"workers": 0}, "workers must be from 1"),
        ({"workers": map}, "workers must be a number or an executor"),
        ({"workers": 2, "backend": "numba"}, "workers call Python"),
        ({"integrality": [1, 0, 1]}, "each of the 2 variables"),
        ({"integrality": [0, 2]}, "True or False"),
        ({"integrality": True, "bounds": [(0, 1), (0.2, 0.8)]}, r"bounds\[1\] holds no integer"),
        ({"constraints": lambda x: x[0]}, r"constraints\[0\] must be SciPy's"),
        ({"constraints": LinearConstraint([1, 1, 1], 0, 1)}, "3 columns, but there are 2"),
        ({"constraints": NonlinearConstraint(sum, 2, 1)}, "nothing lies between"),
        ({"constraints": {"type": "eq"}}, "not callable"),
        ({"func": "CUDA C", "integrality": True}, "need a Python objective"),
    ],
)
def test_bad_input_is_refused_with_its_cause(options, message):
    with pytest.raises(optidyno.InvalidInput, match=message):
        de.minimize(**({"func": sphere, "bounds": [(0, 1)] * 2} | options))


@pytest.mark.parametrize(
    "options",
    [
        {"bounds": Bounds([-1, 0], [1, 2])},
        {"bounds": np.array([[-1, 1], [0, 2]])},
        {"bounds": zip([-1, 0], [1, 2], strict=True)},
        {"method": "DE/rand-to-best/1/bin"},
        {"max_evals": 2e2, "population": np.int32(10), "seed": np.uint8(1)},
        {"dtype": np.float64, "device": "cpu"},
    ],
)
def test_other_spellings_give_the_same_run(options):
    plain = {
        "bounds": [(-1, 1), (0, 2)],
        "method": "randtobest1bin",
        "population": 10,
        "max_evals": 200,
        "seed": 1,
    }
    assert de.minimize(sphere, **(plain | options)).value == de.minimize(sphere, **plain).value


def test_a_small_budget_shrinks_the_default_population():
    assert de.minimize(sphere, sphere.bounds(30), max_evals=12, mutation=0.7).evaluations == 12


@pytest.mark.parametrize("backend", ["auto", "numpy"])
@pytest.mark.parametrize(
    ("func", "vectorized", "message"),
    [
        (lambda x: None, False, "not None"),
        (lambda x: x, False, r"one number, not an array of shape \(2,\)"),
        (lambda x: 1j * x[0], False, "real number"),
        (lambda x: x.sum(), True, "one number for each"),
    ],
)
def test_a_result_that_is_no_cost_is_named(func, vectorized, message, backend):
    with pytest.raises(optidyno.ObjectiveError, match=message):
        de.minimize(func, [(0, 1)] * 2, vectorized=vectorized, backend=backend)


@pytest.mark.parametrize("wrap", [int, Fraction, np.float32, np.atleast_1d])
def test_any_real_number_is_a_cost(wrap):
    assert de.minimize(lambda x: wrap(x[0]), [(2, 3)], backend="numpy", max_evals=900).value == 2


@pytest.mark.parametrize("backend", ["auto", "numpy"])
def test_the_objectives_own_error_comes_through(backend):
    with pytest.raises(IndexError, match="out of bounds"):
        de.minimize(lambda x: x[2], [(0, 1)] * 2, backend=backend)


@pytest.mark.parametrize("backend", ["numba", "numpy"])
def test_a_math_domain_error_counts_as_nan(backend):
    result = de.minimize(lambda x: math.sqrt(x[0]), [(-1, 1)], backend=backend, seed=0, target=1e-3)
    assert result.stop == "target"


@pytest.mark.parametrize("message", ["expected a vector of 3", "math domain error in my model"])
def test_a_users_error_is_not_mistaken_for_one_from_math(message):
    def func(x):
        raise ValueError(message)

    with pytest.raises(ValueError, match=message):
        de.minimize(func, [(0, 1)], max_evals=100)


def test_stops_on_time():
    result = de.minimize(sphere, sphere.bounds(3), max_seconds=0.05)
    assert result.stop == "max_seconds"
    assert result.seconds >= 0.05


def test_a_plateau_is_not_convergence():
    result = de.minimize(lambda x: 1.0, [(0, 1)] * 2, seed=0, population=200)
    assert result.stop == "max_evals"


@pytest.mark.skipif(not driver.why_no_gpu(), reason="there is a GPU")
@pytest.mark.parametrize(
    "options", [{"backend": "cupy"}, {"device": "cuda"}, {"func": "// CUDA C"}]
)
def test_a_missing_gpu_is_an_error_with_the_remedy(options):
    with pytest.raises(optidyno.BackendUnavailable, match=r"NVIDIA|nvidia-smi"):
        de.minimize(**({"func": sphere, "bounds": [(0, 1)]} | options))


@pytest.mark.parametrize(
    ("name", "optimum", "at_one_two"),
    [
        ("sphere", 0, 5),
        ("rosenbrock", 1, 100),
        ("rastrigin", 0, 5),
        ("schwefel", 420.968746, 2 * 418.9828872724338 - math.sin(1) - 2 * math.sin(2**0.5)),
        ("ackley", 0, 20 - 20 * math.exp(-0.2 * 2.5**0.5)),
        ("griewank", 0, 1 + 5 / 4000 - math.cos(1) * math.cos(2**0.5)),
    ],
)
def test_built_in_problems(name, optimum, at_one_two):
    problem = getattr(de.problems, name)
    assert problem([optimum] * 7) == pytest.approx(problem.minimum, abs=1e-9)
    assert problem([1.0, 2.0]) == pytest.approx(at_one_two)


@pytest.mark.parametrize("method", ["auto", "jso", "rand1bin"])
def test_a_budget_that_means_no_limit(method):
    options = {"method": method, "max_evals": 1e30, "max_generations": 3, "backend": "numpy"}
    assert de.minimize(sum, [(0, 1)] * 2, **options).stop == "max_generations"
