"""On a GPU, a team of blocks evaluates each point of a costly objective."""

from dataclasses import replace

import numpy as np
import pytest

from optidyno import de
from optidyno.compiler.codegen.gpu.cuda import NeedsCpu
from optidyno.compiler.codegen.gpu.team import for_teams
from optidyno.de.arguments import make_job
from optidyno.de.backends.cuda import forecast, layout
from optidyno.de.backends.cuda.adaptive import engine
from optidyno.de.backends.cuda.teams import evaluator
from optidyno.de.backends.cuda.teams.evaluator import TeamEvaluator
from optidyno.devices.cuda import nvrtc
from optidyno.devices.cuda.driver import Device
from optidyno.devices.cuda.selection import open_runtime, why_no_runtime
from tests.compiler import split_loops
from tests.compiler.split_loops import COSTLY, DIM, T, Y, eagerly, random_loops
from tests.contract.helpers import assert_same_run

BOX = [(-2, 2)] * DIM
POINTS = np.random.default_rng(1).uniform(-2, 2, (1300, DIM))
H100 = Device(0, "H100", "", 90, 132, 227 * 1024, 80 * 2**30)
needs_nvrtc = pytest.mark.skipif(bool(nvrtc.why_no_compiler()), reason=str(nvrtc.why_no_compiler()))


@pytest.fixture(params=["cupy", "pycuda"])
def backend(request, gpu):
    if reason := why_no_runtime(request.param):
        pytest.skip(reason)
    return request.param


def job_for(func, **options):
    return make_job(func, BOX, **options)[0]


def in_batches(func, sizes=(1300, 1, 7, 200), **options):
    """The costs of the first batch, which the smaller ones and their larger teams must repeat."""
    job = job_for(func, **options)
    with open_runtime("cupy", None) as runtime:
        teams = TeamEvaluator(job, runtime)
        first, *others = (teams.costs(POINTS[:size].astype(job.dtype)) for size in sizes)
    for each in others:
        np.testing.assert_array_equal(each, first[: len(each)])
    return first


def in_python(func, count):
    return np.fmin(job_for(func).objective.costs(POINTS[:count]), np.inf)


@needs_nvrtc
@pytest.mark.parametrize("name", ["sigmoid", "image", "counts", "heat", "until_settled"])
def test_the_kernels_compile(name):
    job = job_for(COSTLY[name], dtype="float32" if name == "image" else "float64")
    teams = for_teams(job.objective.for_gpu())
    assert evaluator.compile_kernel(teams, 75).startswith(b"\x7fELF")
    assert name != "heat" or engine.compile_kernel(job, teams.objective, 75).startswith(b"\x7fELF")


def test_teams_are_for_large_sums_and_large_arrays():
    def suits(func, **options):
        return forecast.suits_teams(job_for(func, **options), H100)

    assert suits(split_loops.peak) and suits(split_loops.peak, method="rand1bin")
    assert suits(lambda p: np.cumsum(np.sin(T * p[0])).max(), population=2**20)
    assert not suits(de.problems.rastrigin) and not suits(de.problems.rastrigin, population=2**20)
    assert not suits(lambda p: np.sum((Y[:300] - p[0]) ** 2), population=2**20)


def test_a_desktop_card_is_slow_in_float64_alone():
    def slowdown(dtype):
        job, desktop = job_for(split_loops.peak, dtype=dtype), replace(H100, float64_slowdown=64)
        return forecast.team_seconds(job, 500, desktop) / forecast.team_seconds(job, 500, H100)

    assert (slowdown("float64"), slowdown("float32")) == (32, 1)


@pytest.mark.parametrize("name", COSTLY)
def test_a_cost_is_pythons_whatever_the_teams_size(name, gpu):
    np.testing.assert_allclose(in_batches(COSTLY[name])[:5], in_python(COSTLY[name], 5), rtol=1e-9)


def test_a_batch_too_large_for_pinned_memory(gpu, monkeypatch):
    usual = in_batches(split_loops.sigmoid)
    monkeypatch.setattr(evaluator, "_PINNED_BYTES", 1024)
    np.testing.assert_array_equal(in_batches(split_loops.sigmoid), usual)


@pytest.mark.parametrize("name", ["sigmoid", "heat"])
def test_float32(name, gpu):
    found = in_batches(COSTLY[name], dtype="float32")
    np.testing.assert_allclose(found[:5], in_python(COSTLY[name], 5), rtol=2e-4)


@pytest.mark.parametrize("seed", range(40))
def test_random_loops(seed, gpu):
    with eagerly():
        func = random_loops(seed)
        np.testing.assert_array_equal(in_batches(func, (700, 3))[:20], in_python(func, 20))


def test_a_fault_in_one_pass_is_reported(gpu):
    with pytest.raises(NeedsCpu, match="inside the bounds"):
        in_batches(split_loops.overflows)


def whole(p):
    """Its sum is exact, so every backend ranks the points alike."""
    return np.sum(np.abs(np.rint(1e6 * (p[0] * T + p[1] * p[2] - p[3] * Y))))


@pytest.mark.parametrize(
    "options",
    [{}, {"method": "lshade", "population": 700}, {"method": "jso"}, {"method": "best1bin"}],
    ids=str,
)
def test_a_run_is_the_cpus(backend, options):
    runs = (
        de.minimize(whole, BOX, backend=name, max_evals=9000, seed=2, **options)
        for name in (backend, "numba")
    )
    assert_same_run(*runs)


def test_a_run_resumes(backend, tmp_path):
    options = {"backend": backend, "max_evals": 6000, "seed": 2, "method": "lshade"}
    de.minimize(whole, BOX, checkpoint=tmp_path / "run", max_generations=20, **options)
    resumed = de.minimize(whole, BOX, checkpoint=tmp_path / "run", **options)
    assert_same_run(resumed, de.minimize(whole, BOX, **options))


@pytest.mark.parametrize("method", ["auto", "rand1bin"])
def test_many_problems_with_arrays_too_large_for_a_thread(backend, method):
    def objective(p, y):
        return np.sum(np.cumsum(p[0] * T - y) ** 2)

    slopes = np.array([-1, 0.5, 1.5])
    options = {"backend": backend, "method": method, "max_evals": 800, "seed": 0}
    found = de.minimize_many(objective, [(-2, 2)], data=slopes[:, None] * T, **options)
    np.testing.assert_allclose(found.solution[:, 0], slopes, atol=1e-2)


@pytest.mark.parametrize("method", ["rand1bin", "best1bin"])
def test_a_long_generation_in_slices_is_the_same(backend, method, monkeypatch):
    options = {"method": method, "population": 150_001, "max_generations": 4, "backend": backend}
    whole_launches = de.minimize(de.problems.rastrigin, BOX, seed=0, **options)
    monkeypatch.setattr(layout, "_LONGEST_LAUNCH", 1e-9)
    assert_same_run(de.minimize(de.problems.rastrigin, BOX, seed=0, **options), whole_launches)


def test_only_a_long_generation_is_sliced():
    job = job_for(de.problems.rastrigin, method="rand1bin", population=2**20)
    cheap, costly = (layout.choose_layout(job, work, H100) for work in (1e3, 1e7))
    assert not cheap.slice and 0 < costly.slice < costly.blocks / 4


EDGES = [
    0.0,
    -0.0,
    5e-324,
    -1e-310,
    3e-300,
    1.0,
    -3.0,
    7.0,
    1e300,
    -1.7e308,
    np.inf,
    -np.inf,
    np.nan,
]


@pytest.mark.parametrize("name", ["quotient", "exp"])
def test_its_own_division_and_exponential_at_their_edges(name, gpu):
    """Each point picks one entry out of a split sum."""
    exponents = [-1e9, -746.0, -745.0, -720.0, -0.3, 0.7, 33.3, 709.7, 710.0, 2e3]
    data = np.resize([*EDGES, *exponents], 20_000)
    places, divisors = np.arange(len(data)), np.array(EDGES)

    def objective(p):
        terms = data / divisors[int(p[1])] if name == "quotient" else np.exp(data * (p[1] * 0 + 1))
        return np.sum(np.where(places == p[0], terms, 0.0))

    points = np.indices((23, 13), float).reshape(2, -1).T.copy()
    job = make_job(objective, [(0, 22), (0, 12)])[0]
    with open_runtime("cupy", None) as runtime:
        found = TeamEvaluator(job, runtime).costs(points)
    wanted = np.fmin(job.objective.costs(points), np.inf)
    np.testing.assert_allclose(found, wanted, rtol=5e-16, atol=1e-323)
