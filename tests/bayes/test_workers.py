"""`minimize` with workers."""

import os
import signal
import threading
import time
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest
from scipy.optimize import LinearConstraint

from optidyno import InvalidInput, ObjectiveError, bayes
from tests.bayes.helpers import BOX, evaluated, sphere, traced

PATIENCE = 60


@pytest.fixture
def pool():
    with ThreadPoolExecutor(3) as executor:
        yield executor


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.zip"


class Scripted:
    """Three workers. Once all are busy, `script` gets their futures and what each would give."""

    max_workers = 3

    def __init__(self, script):
        self.script, self.futures, self.values = script, [], []

    def submit(self, function, x):
        self.futures.append(Future())
        self.values.append(function(x))
        if len(self.futures) == self.max_workers:
            self.script(self.futures, self.values)
        return self.futures[-1]


def two_finish(futures, values):
    for place in (1, 2):
        futures[place].set_result(values[place])


def test_a_slow_evaluation_holds_up_no_other_and_the_budget_is_exact(pool):
    calls, last = iter(range(99)), threading.Event()

    def func(x):
        if (number := next(calls)) == 0:
            assert last.wait(PATIENCE)
        elif number == 29:
            last.set()
        return sphere(x)

    seen = []
    result, points = evaluated(func, workers=pool, max_evals=30, seed=0, callback=seen.append)
    assert len(np.unique(points, axis=0)) == len(points) == result.evaluations == len(seen) == 30
    assert result.value == min(map(sphere, points)) == sphere(result.solution) < 0.05


def test_every_worker_is_used(pool):
    together = threading.Barrier(3, timeout=PATIENCE)
    result = bayes.minimize(lambda x: together.wait(), BOX, workers=pool, max_evals=9)
    assert result.evaluations == 9 and pool.submit(int).result() == 0


def test_one_worker_makes_the_serial_search():
    with ThreadPoolExecutor(1) as one:
        points = evaluated(workers=one, max_evals=14, seed=1)[1]
    np.testing.assert_array_equal(points, evaluated(max_evals=14, seed=1)[1])


def test_a_finite_region_is_shared_out_and_ends(pool):
    options = {"integrality": True, "constraints": LinearConstraint([1, 1], ub=4), "workers": pool}
    result, points = traced(lambda x: time.sleep(0.002) or sphere(x), [(0, 9)] * 2, **options)
    assert (len(np.unique(points, axis=0)), len(points), result.stop) == (15, 15, "exhausted")


def test_the_time_limit_starts_no_more_and_waits_for_those_under_way(pool):
    together = threading.Barrier(3, timeout=PATIENCE)

    def func(x):
        time.sleep(0.5 + together.wait() / 20)
        return sphere(x)

    result, points = evaluated(func, workers=pool, max_seconds=0.5)
    assert (result.stop, result.evaluations, len(points)) == ("max_seconds", 3, 3)
    assert evaluated(workers=pool, max_seconds=0)[0].evaluations == 1


def interrupt(_):
    signal.raise_signal(signal.SIGINT)


@pytest.mark.parametrize(
    ("options", "stop"),
    [
        ({"target": 1e9}, "target"),
        ({"callback": bool}, "callback"),
        ({"callback": interrupt}, "interrupted"),
        ({"callback": lambda _: 1 / 0}, None),
    ],
)
def test_a_stop_keeps_what_has_finished_and_the_rest_is_resumed(options, stop, path):
    executor, before = (
        Scripted(two_finish),
        signal.signal(signal.SIGINT, signal.default_int_handler),
    )
    try:
        with suppress(ZeroDivisionError):
            result = bayes.minimize(sphere, BOX, workers=executor, checkpoint=path, **options)
            assert (result.stop, result.evaluations) == (stop, 2)
    finally:
        signal.signal(signal.SIGINT, before)
    assert len(executor.futures) == 3 and executor.futures[0].cancelled()
    result, (point,) = evaluated(max_evals=3, checkpoint=path)
    assert sphere(point) == executor.values[0] and result.value == min(executor.values)


@pytest.mark.parametrize("error", [ZeroDivisionError, BrokenExecutor])
def test_an_error_is_raised_once_the_others_are_saved(error, path):
    def script(futures, values):
        futures[0].set_exception(error())
        two_finish(futures, values)

    with pytest.raises(error):
        bayes.minimize(sphere, BOX, workers=Scripted(script), checkpoint=path)
    assert bayes.Optimizer(BOX, checkpoint=path).result().evaluations == 2


def test_a_process_that_dies_is_replaced_and_no_other_is_disturbed(tmp_path):
    def func(x, folder):
        with (folder / str(x[0])).open("a") as calls:
            calls.write(".")
        if x[0] == 1 and (folder / "1.0").read_text() == ".":
            os._exit(1)
        while x[0] == 0 and not (folder / "2.0").exists():
            time.sleep(0.01)
        return -x[0]

    options = {"args": (tmp_path,), "x0": [[0], [1], [2]], "max_evals": 3}
    assert bayes.minimize(func, [(0, 2)], workers=2, **options).value == -2
    assert [each.read_text() for each in sorted(tmp_path.iterdir())] == [".", "..", "."]


def test_a_point_that_always_kills_is_named():
    with pytest.raises(ObjectiveError, match=r"a worker died 3 times on \[1.0, 2.0\]"):
        bayes.minimize(lambda x: os._exit(1), BOX, x0=[1, 2], max_evals=1, workers=2)


def test_what_cannot_be_sent_is_named():
    with pytest.raises(InvalidInput, match="cannot be sent to other processes"):
        bayes.minimize(max, BOX, args=(threading.Lock(),), workers=2)


def test_a_dask_client():
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 1, "threads_per_worker": 3, "dashboard_address": None}
    with distributed.Client(processes=False, host="127.0.0.1", protocol="tcp", **options) as client:
        result = bayes.minimize(lambda x: x @ x, BOX, workers=client, max_evals=14, seed=0)
    assert result.evaluations == 14 and result.value == result.solution @ result.solution
