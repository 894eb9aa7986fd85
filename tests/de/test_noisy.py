"""`noisy=True`: a good point, and an honest value."""

import itertools
import math
import pickle
import random

import numpy as np
import pytest
from scipy.optimize import LinearConstraint

from optidyno import InvalidInput, de

BOX = [(-5, 5)] * 3


def sphere(x, centre=1.0):
    return np.sum((x - centre) ** 2, axis=-1)


def with_noise(func, seed=0, noise=lambda draw, values: values + draw.normal(size=values.shape)):
    draw = np.random.default_rng(seed)
    return lambda x: noise(draw, func(x))


def solve(func, bounds=BOX, **options):
    return de.minimize(func, bounds, **{"noisy": True, "vectorized": True, "seed": 1} | options)


def test_the_sphere_is_solved_and_its_value_is_honest():
    errors = []
    for seed in range(8):
        centre = np.random.default_rng(seed).uniform(-5, 5, 5)
        func = with_noise(lambda x, centre=centre: sphere(x, centre), seed)
        result = solve(func, [(-5, 5)] * 5, max_evals=5000, seed=seed)
        true = sphere(result.solution, centre)
        assert true < 0.01
        assert result.evaluations == 5000 and result.success and 0.05 < result.stderr < 0.08
        errors.append((result.value - true) / result.stderr)
    assert abs(np.mean(errors)) < 1 and 0.4 < np.std(errors) < 1.8
    assert f"± {result.stderr:.2g}" in repr(pickle.loads(pickle.dumps(result)))


@pytest.mark.parametrize("backend", ["auto", "numba"])
@pytest.mark.parametrize("method", ["auto", "jso", "best1bin"])
def test_the_value_is_the_mean_of_the_last_calls(method, backend):
    calls, draw = [], random.Random(0)

    def func(x):
        calls.append((x.copy(), sphere(x) + draw.gauss(0, 1)))
        return calls[-1][1]

    result = de.minimize(
        func, BOX, noisy=True, max_evals=800, method=method, backend=backend, seed=1
    )
    points, values = map(np.array, zip(*calls, strict=True))
    assert len(calls) == result.evaluations == 800 and sphere(result.solution) < 0.1
    count = min(range(35, 45), key=lambda n: abs(values[-n:].mean() - result.value))
    assert (points[-count:] == result.solution).all() and np.abs(points).max() <= 5
    assert result.value == pytest.approx(values[-count:].mean())
    assert result.stderr == pytest.approx(values[-count:].std(ddof=1) / math.sqrt(count))


def rosenbrock(x):
    return 100 * (x[..., 1] - x[..., 0] ** 2) ** 2 + (1 - x[..., 0]) ** 2


def cigar(x):
    return 1e4 * (x[..., 0] - x[..., 1]) ** 2 + sphere(x)


def failing(draw, values):
    return np.where(
        draw.random(values.shape) < 0.2, np.nan, values + draw.normal(size=values.shape)
    )


@pytest.mark.parametrize(
    ("func", "noise", "most"),
    [
        (sphere, lambda draw, values: values, 1e-15),
        (sphere, lambda draw, values: values + 1e-8 * draw.normal(size=values.shape), 1e-9),
        (sphere, lambda draw, values: values + draw.standard_cauchy(values.shape), 0.05),
        (sphere, lambda draw, values: values * draw.lognormal(0, 0.5, values.shape), 1e-6),
        (sphere, lambda draw, values: draw.random(values.shape) < 1 - 0.8 / (1 + values / 4), 1.5),
        (sphere, failing, 0.05),
        (cigar, lambda draw, values: values + draw.normal(size=values.shape), 0.05),
        (rosenbrock, lambda draw, values: values + 0.01 * draw.normal(size=values.shape), 0.02),
    ],
    ids=["none", "tiny", "heavy", "proportional", "yes or no", "failing", "cigar", "valley"],
)
def test_kinds_of_noise_and_shapes(func, noise, most):
    result = solve(with_noise(func, noise=noise), max_evals=2500)
    assert func(result.solution) < most and result.success
    assert any("leaves out" in each for each in result.notes) == (noise is failing)


def test_no_noise_gives_the_very_value():
    result = solve(sphere, max_evals=300)
    assert (result.value, result.stderr) == (sphere(result.solution), 0)


@pytest.mark.parametrize(
    ("options", "best"),
    [
        ({"bounds": [(2, 5), (-5, 5), (3, 3)]}, [2, 1, 3]),
        ({"bounds": [(0.5, 2, "log"), (-5, 5), (-5, 5)], "dtype": "float32"}, [1, 1, 1]),
        ({"integrality": [1, 1, 0]}, [1, 1, 1]),
        ({"constraints": LinearConstraint([1, 1, 1], 6)}, [2, 2, 2]),
        ({"constraints": LinearConstraint([1, 1, 1], 6, 6), "max_evals": 500}, [2, 2, 2]),
    ],
    ids=["bound", "log", "integers", "inequality", "equality"],
)
def test_kinds_of_problem(options, best):
    result = solve(with_noise(sphere), **{"max_evals": 1500} | options)
    assert result.solution == pytest.approx(best, abs=0.2) and result.violation == 0
    assert abs(result.value - sphere(result.solution)) < 4 * result.stderr


@pytest.mark.parametrize("budget", [10, 11, 17, 40, 101])
@pytest.mark.parametrize("method", ["auto", "lshade", "rand1bin"])
def test_small_budgets(budget, method):
    result = solve(with_noise(sphere), max_evals=budget, method=method)
    assert result.evaluations <= budget and 0 < result.stderr < 2
    assert abs(result.value - sphere(result.solution)) < 3


def test_it_converges_with_no_budget_and_sooner_with_tol():
    full, loose = solve(with_noise(sphere)), solve(with_noise(sphere), tol=0.2, max_evals=10**6)
    assert full.stop == loose.stop == "converged" and loose.evaluations < full.evaluations < 20_000
    assert sphere(full.solution) < 0.01 and sphere(loose.solution) < 0.2


@pytest.mark.parametrize(
    ("options", "stop"),
    [
        ({"patience": 5}, "stalled"),
        ({"max_seconds": 0.2}, "max_seconds"),
        ({"max_generations": 30}, "max_generations"),
        ({"callback": lambda now: now.generations == 30}, "callback"),
    ],
)
def test_a_run_that_is_cut_short_is_honest(options, stop):
    result = solve(with_noise(sphere), **options)
    assert result.stop == stop and abs(result.value - sphere(result.solution)) < 4 * result.stderr


def test_ctrl_c_does_not_report_a_lucky_value():
    calls = itertools.count()

    def func(x):
        if (call := next(calls)) == 300:
            raise KeyboardInterrupt
        return -100 if call == 299 else noisy(x)

    noisy = with_noise(sphere)
    result = solve(func, vectorized=False)
    assert (result.stop, result.evaluations) == ("interrupted", 300) and result.value > -3


def test_luck_does_not_meet_a_target():
    missed = solve(with_noise(sphere), target=-0.5, max_evals=2000)
    assert (missed.stop, missed.success) == ("max_evals", False)
    met = solve(with_noise(sphere), target=1, max_evals=2000)
    assert met.stop == "target" and met.success and met.evaluations < 1000
    assert met.value <= 1 and sphere(met.solution) < 1


@pytest.mark.parametrize("method", ["auto", "lshade", "rand1bin"])
def test_pieces_and_ask_and_tell_make_the_same_search(method, tmp_path):
    options = {"max_evals": 500, "method": method, "seed": 1, "noisy": True, "population": 12}
    whole, func = solve(with_noise(sphere), **options), with_noise(sphere)
    for generations in (1, 4, 20, whole.generations - 1, None, None):
        pieces = solve(func, max_generations=generations, checkpoint=tmp_path / "run", **options)
    func = with_noise(sphere)
    while not (search := de.Optimizer(BOX, checkpoint=tmp_path / "lab", **options)).done:
        search.tell(points := search.ask(), func(points))
    for each in (pieces, search.result()):
        assert (each.value, each.stderr, each.evaluations) == (whole.value, whole.stderr, 500)
    longer = solve(func, checkpoint=tmp_path / "run", **options | {"max_evals": 900})
    assert longer.evaluations == 900 and longer.stderr < 0.3
    with pytest.raises(InvalidInput, match="differs in its"):
        solve(func, checkpoint=tmp_path / "run", **options | {"noisy": False})


def test_many_problems():
    draw = np.random.default_rng(0)
    many = de.minimize_many(
        lambda x, centre: sphere(x, centre) + draw.normal(),
        BOX,
        data=[-2, 3],
        noisy=True,
        max_evals=800,
        seed=1,
    )
    assert many.solution == pytest.approx(np.array([[-2] * 3, [3] * 3]), abs=0.2)
    assert (np.abs(many.value) < 4 * many.stderr).all()


def test_one_point_is_only_measured_and_nan_stops_early():
    result = solve(with_noise(sphere), [(2, 2)], max_evals=400)
    assert result.value == pytest.approx(1, abs=0.2) and result.stderr == pytest.approx(0.05, 0.2)
    result = solve(lambda x: np.nan * x[:, 0], population=500)
    assert (result.stop, result.success) == ("not_finite", False)


def test_torch():
    torch = pytest.importorskip("torch")
    draw = torch.Generator().manual_seed(0)
    result = solve(
        lambda x: ((x - 1) ** 2).sum(dim=1) + torch.randn(len(x), generator=draw), max_evals=800
    )
    assert result.backend == "torch" and sphere(result.solution) < 0.1


def test_a_note_suggests_it():
    def notes(func):
        return " ".join(de.minimize(func, BOX, max_evals=50).notes)

    assert "noisy=True" in notes(lambda x: sphere(x) + random.gauss(0, 1))
    assert "noisy=True" not in notes(lambda x: sphere(x) + len(pickle.dumps(x)))


@pytest.mark.parametrize("wrong", [{"max_evals": 9}, {"population": 3}], ids=str)
def test_too_little_is_refused(wrong):
    with pytest.raises(InvalidInput, match="noisy=True needs"):
        solve(sphere, **wrong)
