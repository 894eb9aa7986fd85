"""`minimize_many` on a GPU keeps each launch short. The first tests simulate the GPU's time."""

import math
import os
import signal
import time
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from optidyno import de
from optidyno.de.backends.cuda import launches
from optidyno.de.search.many.search import ManySearch
from tests.contract.helpers import box
from tests.devices.test_kernels_compile import H100, job_for

JOB = job_for(de.problems.sphere, 3, population=64)
AT_ONCE = 8 * H100.multiprocessors


def simulate(ends, generations, lone_seconds, work):
    """Each launch's seconds. Problem n ends after `ends[n]` generations."""
    ran, seconds = np.zeros(len(ends), int), []

    def launch(span, done, count):
        assert (ran[span] == np.minimum(done, ends[span])).all()
        more = np.minimum(count, ends[span] - ran[span])
        ran[span] += more
        seconds.append(5e-5 + lone_seconds * max(more.max(), more.sum() / AT_ONCE))
        return more.sum(), 64 * (ran[span] < ends[span])

    with mock.patch.object(launches, "perf_counter", lambda: math.fsum(seconds)):
        pacing = launches.Launches(JOB, work, H100)
        assert pacing.run(np.full(len(ends), 64), generations, launch, lambda: False)
    np.testing.assert_array_equal(ran, ends)
    return seconds


@given(st.integers(1, 20_000), st.integers(1, 60), st.floats(-6, -0.3), st.floats(-1, 1))
def test_launches_are_short_and_keep_the_gpu_busy(count, generations, cost, error):
    lone, rng = 10**cost, np.random.default_rng(count)
    generations *= math.ceil(1e-3 / lone)
    ends = rng.integers(-(-generations // 2), generations + 1, count)
    seconds = simulate(ends, generations, lone, work=lone * 7.5e7 * 10**error)
    assert max(seconds) <= max(0.2, 2.5 * lone)
    in_one_launch = lone * max(ends.max(), ends.sum() / AT_ONCE)
    assert sum(seconds) <= 1.5 * in_one_launch + 8 * lone + 1e-3


def test_cheap_problems_take_two_launches():
    assert len(simulate(np.full(4096, 1000), 1000, 1.5e-5, work=800)) == 2


def gaps(x, centre):
    gap = x - centre
    return gap[0] * gap[0] + gap[1] * gap[1] + abs(gap[2]) + 1


CENTRES = np.random.default_rng(0).uniform(-0.5, 0.5, (300, 3))


@pytest.mark.parametrize(
    "options",
    [
        {"method": "auto", "max_evals": 1500},
        {"method": "jso", "population": 300, "max_evals": 3000},
        {"method": "rand1bin", "population": 21, "max_evals": 21 * 420},
        {"method": "best1exp", "population": 40, "target": 1.001, "max_evals": 1000},
    ],
)
def test_the_answers_do_not_depend_on_the_launches(fused, options):
    options = options | {"data": CENTRES, "seed": 1} | fused
    with mock.patch.object(launches, "_SECONDS", 1e6):
        whole = de.minimize_many(gaps, box(3), **options)
    with mock.patch.multiple(launches, _SECONDS=1e-9, _SLACK=0):
        cut = de.minimize_many(gaps, box(3), **options)
    for field in ("solution", "value", "evaluations", "stop"):
        np.testing.assert_array_equal(getattr(cut, field), getattr(whole, field))


@pytest.mark.parametrize("method", ["auto", "rand1bin"])
def test_ctrl_c_between_launches_keeps_the_best_so_far(fused, method):
    def interrupt(search, must_stop=ManySearch._must_stop):
        os.kill(os.getpid(), signal.SIGINT)
        while not must_stop(search):
            time.sleep(1e-3)
        return True

    with (
        mock.patch.multiple(launches, _SECONDS=1e-9, _SLACK=0),
        mock.patch.object(ManySearch, "_must_stop", interrupt),
    ):
        results = de.minimize_many(gaps, box(3), data=CENTRES, method=method, **fused)
    begun = results.evaluations > 0
    assert set(results.stop) == {"interrupted"} and begun.any() and not begun.all()
    assert np.isnan(results.solution[~begun]).all()
    expected = list(map(gaps, results.solution[begun], CENTRES[begun]))
    np.testing.assert_array_equal(results.value[begun], expected)


@pytest.mark.parametrize("method", ["lshade", "rand1bin"])
def test_max_seconds_ends_a_budget_that_would_take_hours(fused, method):
    times = np.linspace(0, 1, 2000)
    options = {"runs": 200, "max_evals": 1e9, "max_seconds": 0.3, "method": method} | fused
    results = de.minimize_many(lambda x: np.sin(x[0] * times).sum() + x @ x, box(99), **options)
    assert "max_seconds" in results.stop and np.isfinite(results.value[0])
