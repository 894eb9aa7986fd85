"""The local searches of `minimize_many`, on every backend."""

from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import LinearConstraint

from optidyno import de
from optidyno.de.backends import selection
from optidyno.de.backends.cuda.adaptive import engine
from optidyno.de.backends.cuda.classic import batch
from optidyno.de.search.local.batched import gpu
from optidyno.devices.cuda import nvrtc
from tests.contract.helpers import assert_same_run

CENTRES = np.random.default_rng(0).uniform(-1, 1, (4, 3))


def valley(x, centre, least=1):
    """Curved, and 10⁴ times as steep across as along. It rounds alike everywhere."""
    a, b, c = x[:, 0] - centre[0], x[:, 1] - centre[1], x[:, 2] - centre[2]
    return 1e4 * (b - a * a) * (b - a * a) + (a + c) * (a + c) + 1e2 * c * c + least


def holed(x, centre):
    return abs(x[:, 1]) - x[:, 0] - x[:, 2] + 0 * (centre[0] - x[:, 0]) ** 0.5


def solve(func=valley, bounds=((-2, 2),) * 3, rows=slice(None), **options):
    seeds = np.arange(len(CENTRES))[rows]
    return de.minimize_many(
        func, bounds, data=CENTRES[rows], vectorized=True, seed=seeds, **options
    )


def test_a_valley_takes_far_fewer_evaluations(compiled_adaptive):
    results, without = solve(**compiled_adaptive), solve(polish=False, **compiled_adaptive)
    np.testing.assert_allclose(results.solution, CENTRES, atol=1e-6)
    assert set(results.stop) == {"converged"}
    assert results.evaluations.sum() < without.evaluations.sum() / 2


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"dtype": "float32", "func": lambda x, _: valley(x, (0.5, 0, -1)), "max_evals": 900},
        {"func": holed, "max_evals": 2500},
        {"target": 1.001, "x0": [[0, 0, 0], [2, 2, 2]]},
        {"bounds": [(-2, [2, 1, 1, 0]), ([0, 0, 0, 0.5], 0.5), (-2, 2)], "max_evals": 1200},
        {"func": lambda x, c: valley(x, c, 0), "bounds": [(-2, 2), (-1, 200), (-200, 1)]},
        {"integrality": [0, 1, 0], "max_evals": 900},
        {"constraints": LinearConstraint([1, 0, 0], ub=-0.5), "max_evals": 1200},
    ],
    ids=lambda options: next(iter(options), "plain"),
)
def test_each_backend_takes_the_course_that_numpy_takes_alone(exact, options):
    results, alone = solve(**options, **exact), dict(options)
    if list(options)[:1] == ["bounds"]:
        alone["bounds"] = [[(-2, 0), (0.5, 0.5), (-2, 2)]]
    assert_same_run(results[3], solve(rows=slice(3, 4), backend="numpy", **alone)[0])


def test_more_variables_than_a_descent_has_threads(fused):
    def bowl(x):
        return np.cumsum((x - 0.25) * (x - 0.25) * np.arange(1, 71))[-1]

    options = {"runs": 2, "seed": 0, "target": 1e-9}
    found, wanted = (
        de.minimize_many(bowl, [(-1, 1)] * 70, **options, **n)
        for n in (fused, {"backend": "numba"})
    )
    assert_same_run(found[1], wanted[1])
    assert found.success.all()


@settings(max_examples=25)
@given(st.integers(4, 1500), st.integers(0, 4), st.sampled_from([valley, holed]))
def test_every_call_is_counted_and_the_best_is_kept(budget, starts, func):
    seen = []

    def recording(x, centre):
        seen.extend(costs := func(x, centre))
        return costs

    options = {"max_evals": budget, "x0": CENTRES[:starts], "backend": "numpy"}
    (result,) = solve(recording, rows=slice(1), **options)
    assert len(seen) == result.evaluations <= budget
    assert result.value == np.fmin(seen, np.inf).min()


def test_a_start_is_followed_into_a_basin_that_no_sample_finds(compiled_adaptive):
    def well(x, centre):
        return 0.01 * np.sum((x - 2) ** 2, axis=1) - np.exp(
            -1e4 * np.sum((x - centre) ** 2, axis=1)
        )

    results = solve(well, x0=CENTRES[:, None] + 0.012, **compiled_adaptive)
    assert (results.value < -0.5).all()


@pytest.mark.parametrize(
    ("func", "least"),
    [
        (lambda x: 0.1 * x @ x - 3 * np.exp(-np.sum((x - 2) ** 2) / 0.3), -2.2),
        (lambda x: np.sum(np.abs(x - 0.3)) + 3 * abs(x[0] - x[1]) + 1, 1 + 1e-9),
        (lambda x: np.floor(np.abs(x - 1) * 4).sum(), 0),
        (lambda x: min(x @ x, 0.01) - (np.sum((x - 3) ** 2) < 0.3), -0.99),
    ],
    ids=["hidden basin", "kinks", "steps", "plateau"],
)
def test_scouts_that_agree_by_chance_are_rare(func, least):
    results = de.minimize_many(func, [(-5, 5)] * 2, runs=200, seed=0, backend="numba")
    assert np.mean(results.value <= least) >= 0.97


@pytest.mark.skipif(bool(nvrtc.why_no_compiler()), reason=str(nvrtc.why_no_compiler()))
@pytest.mark.parametrize(
    ("kernel", "options"),
    [
        (gpu, {}),
        (
            gpu,
            {
                "dtype": "float32",
                "integrality": [0, 1, 0],
                "constraints": LinearConstraint([1] * 3, 0),
            },
        ),
        (engine, {}),
        (batch, {"method": "rand1bin"}),
    ],
)
def test_the_kernels_compile_with_a_box_for_each_problem(kernel, options):
    with (
        mock.patch.object(selection, "start", side_effect=InterruptedError) as start,
        pytest.raises(InterruptedError),
    ):
        solve(bounds=[(1, [2, 3, 4, 5], "log"), (0, 2), (0, 2)], x0=[1, 1, 1], **options)
    job = start.call_args.kwargs["job"]
    assert kernel.compile_kernel(job, job.objective.for_gpu(), 90).startswith(b"\x7fELF")


TIMES = np.linspace(0, 4, 32)
DECAYS = 3 * np.exp(-np.linspace(0.5, 2, 40)[:, None] * TIMES)


def misfit(p, seen):
    return np.sum((seen - p[0] * np.exp(-p[1] * TIMES) - p[2]) ** 2)


def test_a_descent_does_not_crawl_at_a_cost_of_zero():
    results = de.minimize_many(
        misfit, [(0, 10), (0, 5), (-2, 2)], data=DECAYS, seed=0, backend="numba"
    )
    assert results.value.max() < 1e-18 and results.evaluations.mean() < 2000


def test_a_box_that_is_nearly_all_plateau():
    bounds = [(0, 1e3), (0, 1e4), (-1e3, 1e3)]
    results = de.minimize_many(misfit, bounds, data=DECAYS, seed=0, backend="numba")
    assert np.mean(results.value < 1e-12) >= 0.95
