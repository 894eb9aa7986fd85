"""The local search takes one course, whether NumPy or compiled code takes its steps."""

import contextlib
import copy
import math
from types import SimpleNamespace

import numpy as np
import pytest

from optidyno import de
from optidyno.core.run.clock import Clock
from optidyno.core.run.controls import Controls
from optidyno.de.arguments import make_job
from optidyno.de.backends import stepper as steppers
from optidyno.de.search.local import bfgs
from optidyno.de.search.local.bfgs import Bfgs
from optidyno.de.search.local.differences import Differences
from optidyno.devices.cpu import warmup as warmups
from optidyno.devices.cpu.warmup import Warmup
from tests.contract.helpers import assert_same_run


def valley(x):
    return np.sum(100 * (x[:, 1:] - x[:, :-1] ** 2) ** 2, axis=1) + np.sum((1 - x) ** 2, axis=1)


ROUGH = (
    valley,
    lambda x: np.sum(x**2 - np.cos(9 * x), axis=1),
    lambda x: np.where(x[:, 0] > 0.3, np.inf, valley(x)),
    lambda x: np.where(x[:, -1] < -0.9, -np.inf, np.sum(x, axis=1)),
    lambda x: np.floor(3 * x).sum(axis=1) + 1e300 * np.abs(x[:, 0]) ** 9,
    lambda x: -np.sum(x**2, axis=1),
)


def batches_of(seed, compiles_after):
    """Every batch of a search on a random box, with fixed and integer variables."""
    random, seen = np.random.default_rng(seed), []
    dim, dtype = random.choice([1, 2, 3, 5, 8, 13, 21]), random.choice(["float64", "float32"])
    bounds = np.sort(random.uniform(-3, 3, (dim, 2))) + np.array([-1, 1])
    bounds[(random.random(dim) < 0.1) & (np.arange(dim) > 0)] = 0.0
    bounds[0, 0] *= random.random() < 0.7 or bounds[0, 1] < 0.1
    integers = (random.random(dim) < 0.1) & (np.arange(dim) > 0)
    job, _ = make_job(np.sum, bounds, Controls(seed=0), dtype=dtype, integrality=integers)
    clock, func = Clock(math.inf), ROUGH[seed % len(ROUGH)]

    def run(stepper):
        while len(seen) < 60:
            if len(seen) >= compiles_after:
                stepper.compile(clock)
            if not (count := stepper.closure(0) if stepper.closure else stepper.step()):
                return
            seen.append(stepper.points[:count, : job.dim].copy())
            stepper.costs[:count] = np.fmin(func(seen[-1]), np.inf).astype(job.dtype)
        raise StopIteration

    differences = Differences(job)
    box = job.objective.lower, job.objective.upper
    starts = job.clipped(random.uniform(*box, (12, job.dim)).astype(job.dtype))
    search = Bfgs(differences, random.integers(1, 7), bool(random.integers(2)), random.normal())
    blocks = iter(starts if compiles_after else np.split(starts, [1, 9]))
    with np.errstate(all="ignore"), contextlib.suppress(StopIteration):
        search.run(SimpleNamespace(run=run), blocks, random.choice([40, math.inf]))
    assert all(((box[0] <= each) & (each <= box[1])).all() for each in seen)
    return [each.tobytes() for each in seen]


@pytest.mark.parametrize("seed", range(0, 72, 12))
def test_the_compiled_step_is_numpys_bit_for_bit(seed):
    for case in range(seed, seed + 12):
        wanted = batches_of(case, math.inf)
        assert len(wanted) > 1
        assert batches_of(case, 0) == wanted
        assert batches_of(case, 7) == wanted


def test_a_python_objective_gets_the_compiled_step_once_that_pays(monkeypatch):
    def run(seconds):
        """Gives the result, and how many steps NumPy took."""
        warmup = Warmup(load=seconds, build=seconds, variant="a test's")
        monkeypatch.setattr(warmups, "_IMPORT_SECONDS", 0)
        monkeypatch.setattr(steppers, "_warmup_of", lambda *_: warmup)
        taken.clear()
        options = {"vectorized": True, "backend": "numpy", "max_evals": 2000, "seed": 0}
        return de.minimize(valley, [(-2, 2)] * 3, **options), len(taken)

    step, taken = Bfgs.step, []
    monkeypatch.setattr(Bfgs, "step", lambda own: taken.append(1) or step(own))
    (wanted, all_steps), (found, some_steps) = run(math.inf), run(1e-9)
    assert_same_run(found, wanted)
    assert some_steps == 1 < all_steps


def test_a_copy_does_not_write_to_the_original():
    job, _ = make_job(np.sum, [(0, 1)] * 2, Controls(seed=0))
    search = Bfgs(Differences(job), 1, True, 0.0)
    search.compile(clock := Clock(math.inf))
    copy.deepcopy(search).advance(clock)
    assert search.state.counts[bfgs.LIVE] == 1
