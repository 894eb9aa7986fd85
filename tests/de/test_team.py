"""The adaptive methods' threads change no result, and end with the run."""

import multiprocessing
import os
import threading
import time

import numpy as np
import pytest

from optidyno import ObjectiveError, de
from optidyno.compiler.codegen.cpu.evaluator import Evaluator
from optidyno.de.backends.numba import adaptive, batch_kernel, batches, team
from tests.contract.helpers import assert_same_run


def rippled(x, centre=0.3):
    return np.sum((x - centre) ** 2 - np.cos(5 * x))


def solve(threads, func=rippled, dim=6, **options):
    options = {"max_evals": 12_000, "seed": 1} | options
    return de.minimize(func, [(-5, 5)] * dim, backend="numba", threads=threads, **options)


@pytest.fixture(autouse=True)
def eager(monkeypatch):
    """Shares out the smallest loops, and leaves no thread behind."""
    monkeypatch.setattr(batches, "nanoseconds_per_thread", lambda _: 1)
    monkeypatch.setattr(batches, "WORTH_STARTING_HELPERS", 0)
    monkeypatch.setattr(team, "NANOSECONDS_PER_TICKET", 1)
    before = set(threading.enumerate())
    yield
    assert set(threading.enumerate()) <= before


@pytest.mark.parametrize("seed", range(8))
def test_the_thread_count_changes_nothing(seed):
    random = np.random.default_rng(seed)
    options = {
        "dim": int(random.choice([2, 7, 37])),
        "method": ["auto", "auto", "jso", "lshade"][seed % 4],
        "target": [None, 0.0][seed // 4],
        "seed": seed,
    }
    assert_same_run(solve(int(random.choice([2, 3, 17])), **options), solve(1, **options))


def test_helpers_sleep_while_there_is_no_work_and_are_woken_for_more(monkeypatch):
    callers, call, shares = [], batches.Caller.call, []
    monkeypatch.setattr(batches.Caller, "call", lambda *n: callers.append(n[0]) or call(*n))

    def let_them_sleep(progress):
        while not callers[-1]._team._lines[1:, team.IS_ASLEEP].all():
            time.sleep(1e-3)
        shares.append(callers[-1]._first.words[1:, batch_kernel.GROUPS].copy())
        return (shares[-1] > shares[0]).all()

    options = {"method": "lshade", "population": 4000, "max_evals": 1e9, "max_generations": 500}
    assert solve(4, dim=200, callback=let_them_sleep, **options).stop == "callback"


def test_an_error_on_any_thread_reaches_the_caller():
    table = np.arange(4.0)

    def looks_too_far(x, centre=0.0):
        return rippled(x, centre) + table[int(400 * (x[0] > 4.99))]

    with pytest.raises(ObjectiveError, match="IndexError"):
        solve(3, looks_too_far, population=3000)
    with pytest.raises(ObjectiveError, match="IndexError"):
        options = {"population": 500, "backend": "numba", "threads": 3, "seed": 0}
        de.minimize_many(looks_too_far, [(-5, 5)] * 2, data=np.zeros(40), **options)


def test_it_goes_on_with_the_threads_that_the_system_allows(monkeypatch):
    start, started = threading.Thread.start, []

    def start_one(thread):
        if started:
            raise RuntimeError("can't start new thread")
        started.append(start(thread))

    monkeypatch.setattr(threading.Thread, "start", start_one)
    assert_same_run(solve(4), solve(1))
    assert started


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="no fork")
def test_a_child_that_is_forked_in_a_run_finishes_it_without_the_helpers():
    wanted, children, value = solve(1).solution, [], None

    def fork_once(progress):
        if progress.evaluations > 4000 and not children:
            children.append(os.fork())

    try:
        value = solve(3, callback=fork_once).solution
    finally:
        if children == [0]:
            os._exit(int(not np.array_equal(value, wanted)))
    assert os.waitpid(children[0], 0)[1] == 0 and np.array_equal(value, wanted)


def test_the_length_of_a_call_changes_nothing(monkeypatch):
    def solve_many(count, threads):
        options = {"backend": "numba", "threads": threads, "max_evals": 3000, "seed": 2}
        return de.minimize_many(rippled, [(-5, 5)] * 3, data=np.linspace(0, 1, count), **options)

    one, few, many = solve(1), solve_many(2, 1), solve_many(29, 1)
    monkeypatch.setattr(batches, "CALL_SECONDS", 0)
    assert_same_run(solve(2), one)
    for wanted, found in ((few, solve_many(2, 5)), (many, solve_many(29, 3))):
        np.testing.assert_array_equal(found.solution, wanted.solution)
        np.testing.assert_array_equal(found.evaluations, wanted.evaluations)


def test_many_problems_stop_in_the_middle_of_an_epoch(monkeypatch):
    finish = adaptive.NumbaEngine.finish

    def stopped(engine, epochs, problems, must_stop):
        points = finish(engine, epochs, problems, lambda: True)
        assert 0 < epochs["generation"].sum() <= 2 and not epochs["ending"].any()
        raise LookupError(points)

    monkeypatch.setattr(adaptive.NumbaEngine, "finish", stopped)
    with pytest.raises(LookupError):
        de.minimize_many(rippled, [(-5, 5)] * 3, data=np.zeros(9), backend="numba", threads=2)


def test_an_objective_that_is_split_gives_one_result_on_its_own_threads(monkeypatch):
    times, helped, counts = np.linspace(0, 5, 40_000), Evaluator.helped, []
    monkeypatch.setattr(
        Evaluator, "helped", lambda own, n: counts.append(n * own.is_split) or helped(own, n)
    )

    def misfit(x, rate=0.7):
        return np.sum((x[0] * np.exp(-np.abs(x[1]) * times) - np.exp(-rate * times)) ** 2)

    assert_same_run(*(solve(n, misfit, 2, max_evals=700) for n in (1, 3)))
    assert counts == [3]
    options = {"data": [0.5, 0.9], "max_evals": 200, "backend": "numba", "seed": 0}
    one, *others = (de.minimize_many(misfit, [(0, 2)] * 2, threads=n, **options) for n in (1, 2, 5))
    assert all(np.array_equal(one.solution, each.solution) for each in others)
