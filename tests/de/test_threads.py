import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import pytest

from optidyno import de


def solve(threads, **options):
    problem = de.problems.ackley
    options = {"population": 500, "max_evals": 100_000, "method": "best2bin"} | options
    result = de.minimize(
        problem, problem.bounds(9), backend="numba", threads=threads, seed=5, **options
    )
    return result.solution.tolist(), result.evaluations


@pytest.mark.parametrize("options", [{}, {"target": 0.1}, {"population": 17, "target": 3}])
def test_the_thread_count_changes_nothing(options):
    assert all(solve(threads, **options) == solve(1, **options) for threads in (None, 2, 3, 16))


def test_runs_from_several_threads_at_once():
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(solve, [2] * 4)) == [solve(1)] * 4


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="no fork")
def test_runs_in_a_forked_child():
    wanted = solve(2)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(solve, (2,)).get(timeout=60) == wanted
