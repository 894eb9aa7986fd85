"""`minimize_many` with an `x0` and bounds for each problem, on every backend."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import Bounds, LinearConstraint

import optidyno
from optidyno import de
from tests.contract.helpers import assert_same_run, exact_cost

RNG = np.random.default_rng(0)
LOWER = RNG.uniform(-3, 1, (11, 3))
UPPER = LOWER + RNG.uniform(0.1, 3, LOWER.shape)
BOXES, STARTS = np.stack([LOWER, UPPER], axis=-1), RNG.uniform(LOWER, UPPER)
METHODS = ["auto", "rand1bin"]


def needle(x, at):
    """Only its own start finds it."""
    return 0.0 if np.all(x == at) else 1.0


def gaps(x, centre):
    return np.sum((x - centre) ** 2)


@pytest.mark.parametrize("method", ["rand1bin", "best1exp"])
def test_a_classic_run_is_the_one_that_minimize_makes_in_that_box(exact, method):
    options = {"method": method, "population": 12, "max_evals": 240, "vectorized": True} | exact
    x0 = np.stack([STARTS, LOWER], axis=1)
    results = de.minimize_many(exact_cost, BOXES[:3], x0=x0[:3], seed=5, **options)
    for n, result in enumerate(results):
        assert_same_run(result, de.minimize(exact_cost, BOXES[n], x0=x0[n], seed=5 + n, **options))


@pytest.mark.parametrize("method", ["auto", "jso"])
def test_an_adaptive_run_is_the_one_that_it_would_be_alone(exact, method):
    options = {"method": method, "max_evals": 700, "vectorized": True}
    results = de.minimize_many(exact_cost, BOXES[:3], x0=STARTS[:3], seed=5, **options, **exact)
    alone = de.minimize_many(
        exact_cost, BOXES[2], x0=STARTS[2], seed=[7], backend="numpy", **options
    )
    assert_same_run(results[2], alone[0])


@pytest.mark.parametrize("options", [{"method": n} for n in METHODS] + [{"tol": 1e-12}], ids=str)
def test_every_kind_of_variable_ends_on_its_own_bound(compiled, options):
    low = np.array([1e-9, 0.3, 70.0])
    bounds = [(low, 10 * low, "log"), (low, low), (-7.5, [2.5, 0.2, -3.5]), (1, [9, 1, 500], "log")]
    results = de.minimize_many(
        lambda x, sign: sign * np.log(x[0]) - x[2] - np.log(x[3]),
        bounds,
        data=[1, -1, 1],
        integrality=[0, 0, 1, 1],
        seed=0,
        **options | compiled,
    )
    wanted = np.column_stack([[1e-9, 3.0, 70], low, [2, 0, -4], [9, 1, 500]])
    np.testing.assert_allclose(results.solution, wanted, rtol=1e-9)
    assert (low <= results.solution[:, 0]).all() and (results.solution[:, 0] <= 10 * low).all()
    np.testing.assert_array_equal(results.solution[:, 1:], wanted[:, 1:])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("bounds", [BOXES + 4, [(0.5, 9, "log"), (0, 9), (0.5, 9, "log")]])
def test_each_start_is_tried_to_the_last_bit(compiled, method, bounds):
    starts, options = STARTS + 4, {"method": method, "max_evals": 100, "seed": 0} | compiled
    results = de.minimize_many(needle, bounds, data=starts, x0=starts, **options)
    np.testing.assert_array_equal(results.solution, starts)


@settings(max_examples=15)
@given(st.integers(0, 2**32), st.sampled_from(METHODS), st.sampled_from(["float32", "float64"]))
def test_python_is_called_only_inside_each_box(seed, method, dtype):
    rng, seen = np.random.default_rng(seed), []
    lower = 10 ** rng.uniform(-9, 9, (3, 3)).round()
    upper = lower * rng.choice([1, 1.001, 1e6], lower.shape)
    lower, upper = (each.astype(dtype).astype(float) for each in (lower, upper))
    bounds = list(zip(lower.T, upper.T, rng.choice(["log", "linear"], 3), strict=True))

    def cost(x, n):
        seen.append((lower[int(n)] <= x).all() and (x <= upper[int(n)]).all())
        return np.log(x[0]) - np.log(x[1])

    options = {"method": method, "dtype": dtype, "max_evals": 200, "backend": "numpy"}
    results = de.minimize_many(cost, bounds, data=[0, 1, 2], x0=upper, seed=seed, **options)
    assert all(seen) and len(seen) == results.evaluations.sum()
    assert ((lower <= results.solution) & (results.solution <= upper)).all()


def test_constraints_see_each_problems_own_scale(compiled):
    size = np.array([1e-3, 1.0, 1e3])
    results = de.minimize_many(
        lambda x: np.log(x[0]),
        [(size / 100, 100 * size, "log"), (size, 2 * size)],
        constraints=LinearConstraint([1, -3], lb=0),
        seed=0,
        **compiled,
    )
    np.testing.assert_allclose(results.solution, np.column_stack([3 * size, size]), rtol=1e-6)


def test_the_code_is_valid_in_every_box(compiled):
    """For the first box alone, the compiler would not wrap a negative index round."""
    table, bounds = np.array([5.0, 7.0, 3.0, 9.0]), [[(1, 1.9)], [(-2.9, -2)]]
    results = de.minimize_many(lambda x: table[int(x[0])], bounds, max_evals=100, **compiled)
    assert results.value.tolist() == [7, 3]


def test_cuda_c(fused):
    source = "__device__ real objective(const real* x, int, real at) { return fabs(x[0] - at); }"
    low = np.array([1e-6, 1.0, 50])
    options = {"data": 3 * low, "x0": 3 * low, "max_evals": 50, "seed": 0} | fused
    results = de.minimize_many(source, [(low, 9 * low, "log")], **options)
    np.testing.assert_array_equal(results.solution[:, 0], 3 * low)


def test_torch():
    torch, low = pytest.importorskip("torch"), np.array([1e-6, 50])
    options = {"vectorized": True, "backend": "torch", "max_evals": 400, "seed": 0}
    results = de.minimize_many(lambda x: torch.log(x[:, 0]), [(low, 9 * low, "log")], **options)
    np.testing.assert_allclose(results.solution[:, 0], low, rtol=1e-6)


@pytest.mark.parametrize(("problems", "dim"), [(2, 2), (2, 3), (3, 2), (3, 3), (1, 2), (2, 1)])
def test_every_form_of_bounds_means_the_same(problems, dim):
    boxes = BOXES[:problems, :dim]
    by_variable = [(lower, upper) for lower, upper in boxes.transpose(1, 2, 0)]
    forms = [boxes, list(boxes), boxes.tolist(), [list(map(tuple, box)) for box in boxes]]
    forms += [by_variable, iter(by_variable), Bounds(boxes[..., 0], boxes[..., 1])]
    forms += [[[(*pair, "linear") for pair in box] for box in boxes]]
    forms += [[(*pair, "linear") for pair in by_variable]]
    for bounds in forms:
        options = {"x0": boxes[:, None, :, 0], "max_evals": 4, "backend": "numpy"}
        results = de.minimize_many(np.sum, bounds, **options)
        np.testing.assert_array_equal(results.solution, boxes[..., 0])


@pytest.mark.parametrize(
    ("problems", "shape", "shared", "note"),
    [
        (3, np.s_[:3], True, "all 3 rows"),
        (3, np.s_[:3, None], False, None),
        (3, np.s_[:4], True, None),
        (11, np.s_[:], False, "its own row"),
        (11, np.s_[None], True, None),
    ],
)
def test_whose_rows_of_x0_they_are(problems, shape, shared, note):
    options = {"runs": problems, "x0": STARTS[shape], "max_evals": 30, "backend": "numpy"}
    results = de.minimize_many(needle, [(-4, 4)] * 3, args=(STARTS[1],), **options)
    assert (results.value == 0).tolist() == [shared or n == 1 for n in range(problems)]
    assert [note in each for each in results.notes] == [True] * bool(note)


@pytest.mark.parametrize(
    ("bounds", "options", "message"),
    [
        (BOXES, {"runs": 3}, "runs has 3, bounds has 11"),
        (BOXES, {"x0": STARTS[:2, None]}, "x0 has 2, bounds has 11"),
        (BOXES, {"x0": STARTS[0]}, r"in problem 1, x0\[.\] = .* is outside"),
        (BOXES, {"x0": STARTS[:, :2]}, "but there are 3 bounds"),
        (BOXES, {"x0": "a"}, "x0 must be"),
        (BOXES[..., :1], {}, r"shape \(problems, variables, 2\)"),
        ([([0, 0, 0], [1, 1])], {}, "an entry for each problem"),
        ([(0, [1, -1, 1])], {}, r"in problem 1, bounds\[0\] .* lower bound above"),
        ([(0, [1, 1, np.inf])], {}, "in problem 2, .* must be finite"),
        ([([1, 0, 1], 2, "log")], {}, "in problem 1, .* log scale"),
        ([[(1, 2, "log")], [(1, 2)]], {}, "in some problems, but not in all"),
        ([(0.2, [1, 0.8, 1])], {"integrality": True}, r"bounds\[1, 0\] holds no integer"),
    ],
)
def test_bad_input_is_refused(bounds, options, message):
    with pytest.raises(optidyno.InvalidInput, match=message):
        de.minimize_many(np.sum, bounds, **options)
