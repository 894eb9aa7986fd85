"""CMA-ES learns a covariance, stays in the box, and takes one course in NumPy or compiled."""

import math

import numpy as np
import pytest

from optidyno import de
from optidyno.core.run.clock import Clock
from optidyno.de.arguments import make_job
from optidyno.de.search import scales
from optidyno.de.search.cma import wave
from optidyno.de.search.cma.space import Space, padded
from optidyno.de.search.cma.wave import Endings, Wave

ENDS = [(-5, 5), (0, 1e6), (-1e30, 3e38), (1e-30, 2e-30), (1, 1 + 1e-6), (-7, -1e-3), (3, 40)]
COSTS = (
    lambda u: np.sum((u - 0.3) ** 2 * 10.0 ** np.linspace(0, 4, u.shape[1]), axis=1),
    lambda u: np.sum(u, axis=1),
    lambda u: np.where(u[:, 0] > 0.4, np.inf, np.sum(u**2, axis=1)),
    lambda u: np.where(u[:, -1] < 0.1, -np.inf, -np.sum(u**2, axis=1)),
    lambda u: np.floor(3 * u).sum(axis=1),
    lambda u: 1e37 * np.sum(u**2 - np.cos(30 * u), axis=1),
    lambda u: np.full(len(u), np.inf),
)


def batches_of(seed, compiles_after):
    """Every batch of a wave on a random problem, and how its runs ended."""
    random, seen = np.random.default_rng(seed), []
    dim, dtype = random.choice([1, 2, 3, 8, 13, 101]), random.choice(["float64", "float32"])
    picks = random.integers(len(ENDS), size=dim)
    job, _ = make_job(np.sum, np.array(ENDS)[picks], dtype=dtype, integrality=picks == 6)
    lower, upper = job.objective.lower, job.objective.upper
    space, runs = Space.of(job, random.random(dim) < seed % 2 / 2), random.integers(1, 4)
    means = space.low + random.random((runs, len(space.low))) * (space.high - space.low)
    near = padded(lower), padded(upper / 99 - lower / 99)
    endings = Endings(0.0, 30.0, 25, 40, 60, 0.0, 1e-2, *near)
    size = int(random.choice([4, 6, 14, 200]))
    stepper = Wave(job, space, size, np.arange(runs) + 9 * seed, means, 0.5, endings)
    with np.errstate(all="ignore"):
        while len(seen) < (70 if dim * size < 999 else 5):
            if len(seen) >= compiles_after:
                stepper.compile(Clock(math.inf))
            if not (count := stepper.closure(0) if stepper.closure else stepper.step()):
                break
            seen.append(points := stepper.points[:count, :dim].copy())
            assert ((lower <= points) & (points <= upper)).all()
            shares = (points / 2 - lower / 2) / (upper / 2 - lower / 2)
            stepper.costs[:count] = COSTS[seed % len(COSTS)](shares.astype(float))
    return seen, stepper.state.runs["ending"]


def test_numpy_and_compiled_code_give_the_same_points():
    endings = set()
    for seed in range(84):
        plain, ended = batches_of(seed, math.inf)
        compiled, also_ended = batches_of(seed, seed % 3)
        assert [each.tobytes() for each in plain] == [each.tobytes() for each in compiled], seed
        assert ended.tolist() == also_ended.tolist()
        endings |= set(ended.tolist())
    assert endings >= {wave.CONVERGED, wave.LEVEL, wave.BEHIND, wave.STALLED}


@pytest.mark.parametrize("has_roots", [False, True])
def test_a_point_comes_back_from_its_coordinates(has_roots):
    job, _ = make_job(np.sum, ENDS)
    lower, upper = job.objective.lower, job.objective.upper
    space = Space.of(job, scales.spans_decades(job) & has_roots)
    for share in (0, 1e-4, 0.02, 0.5, 0.99, 1):
        point = lower + share * (upper - lower)
        found = space.to_box(space.of_point(point))[: job.dim]
        np.testing.assert_allclose((found - point) / (upper - lower), 0, atol=1e-9)


def rotated_ellipsoid(dim):
    random = np.random.default_rng(dim)
    turn, centre = np.linalg.qr(random.normal(size=(dim, dim)))[0], random.uniform(-2, 2, dim)
    return lambda x: ((x - centre) @ turn) ** 2 @ np.logspace(0, 6, dim)


@pytest.mark.parametrize(("dtype", "error"), [("float64", 1e-8), ("float32", 1e-4)])
def test_it_learns_a_rotated_valley_with_no_gradients(dtype, error):
    options = {"polish": False, "max_evals": 9000, "seed": 0, "dtype": dtype}
    result = de.minimize(rotated_ellipsoid(10), [(-5, 5)] * 10, vectorized=True, **options)
    assert result.value < error


def test_it_follows_a_sharp_ridge():
    squares = rotated_ellipsoid(6)
    result = de.minimize(lambda x: squares(x) ** 0.25, [(-5, 5)] * 6, max_evals=9000, seed=0)
    assert result.value < 1e-5


def test_many_variables_need_no_matrix():
    dim, options = 1200, {"max_evals": 150_000, "seed": 0, "backend": "numba"}
    assert de.minimize(lambda x: np.sum((x - 0.7) ** 2), [(-1, 2)] * dim, **options).value < 1e-4


def test_integers_do_not_freeze():
    squares, flags = rotated_ellipsoid(8), np.arange(8) % 2
    centre = np.rint(de.minimize(squares, [(-5, 5)] * 8, max_evals=4000, seed=0).solution)

    def cost(x):
        gaps = np.cumsum(x - centre)
        return gaps @ gaps

    options = {"integrality": flags, "polish": False, "max_evals": 8000, "target": 1e-8}
    assert de.minimize(cost, [(-50, 50)] * 8, seed=0, **options).stop == "target"
