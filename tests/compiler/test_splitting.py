"""One evaluation shared out among a CPU's lanes and threads. contract/test_teams.py has the GPU."""

import threading

import numpy as np
import pytest

from benchmarks.objectives.case import load
from optidyno import de
from optidyno.compiler.codegen.cpu.evaluator import Evaluator
from optidyno.compiler.passes import splitting
from optidyno.compiler.refusal import Unsupported
from optidyno.de.arguments import make_job
from tests.compiler import split_loops
from tests.compiler.helpers import assert_same, staged
from tests.compiler.split_loops import COSTLY, DIM, X, Y, eagerly, random_loops
from tests.contract.helpers import assert_same_run

POINTS = np.random.default_rng(1).uniform(-2, 2, (19, DIM))
BOX = [(-2, 2)] * DIM


def staged_for_cpu(func):
    return make_job(func, BOX)[0].objective.for_cpu()


def splits(func, target=splitting.CPU):
    return list(splitting.plan_for(staged(func, dim=DIM), target).splits.values())


@pytest.mark.parametrize("name", COSTLY)
def test_a_cost_is_pythons_and_the_same_on_any_threads(name, monkeypatch):
    monkeypatch.setattr(splitting, "pays_on_cpu", lambda program: True)
    func = COSTLY[name]
    evaluator = Evaluator(staged(func, dim=DIM), float)
    costs = evaluator.costs(POINTS)
    assert splits(func) and not evaluator.deferrals
    wanted = [np.nan if name == "nan_in_places" and x[0] <= 0 else func(x) for x in POINTS[:4]]
    np.testing.assert_allclose(costs[:4], wanted, rtol=1e-10)
    for threads in (2, 5):
        with evaluator.helped(threads):
            np.testing.assert_array_equal(evaluator.costs(POINTS), costs)
            np.testing.assert_array_equal(evaluator.costs(POINTS[7:8]), costs[7:8])


@pytest.mark.parametrize("first", range(0, 60, 20))
def test_random_loops_are_split_only_where_the_order_is_free(first):
    has_split_its_own = []
    with eagerly():
        for seed in range(first, first + 20):
            assert_same(func := random_loops(seed), DIM, rtol=0, atol=0)
            plan = splitting.plan_for(staged(func, dim=DIM), splitting.CPU)
            has_split_its_own.append(any(loop.passes in (17, 33, 40) for loop in plan.splits))
    assert 3 < sum(has_split_its_own) < 20


@pytest.mark.parametrize("name", sorted(load())[::6])
def test_the_corpus_when_all_is_split(name):
    case = load()[name]
    low, high = np.transpose(case.bounds)
    with eagerly():
        try:
            assert_same(case.func, len(low), low, high, args=case.args, rtol=1e-7)
        except Unsupported:
            assert de.explain(case.func, case.bounds, case.args).path == "python"


def compensated(p):
    total = lost = 0.0
    for y in Y:
        term = p[0] * y - lost
        total, lost = total + term, (total + term - total) - term
    return total


def smoothed(p):
    level = 0.0
    for y in Y:
        level = 0.5 * level + p[0] * y
    return level


def last_nan_wins(p):
    most = 0.0
    for y in Y:
        most = max(np.sqrt(p[0] * y), most)
    return most


def short_sum(p):
    total = 0.0
    for y in Y[:1500]:
        total += (p[0] * y - p[1]) ** 2 / (1 + y * y)
    return total


@pytest.mark.parametrize("func", [compensated, smoothed, last_nan_wins, short_sum])
def test_a_loop_whose_order_counts_is_left_whole(func):
    assert not splits(func) and not splits(func, splitting.GPU)


def test_a_matrix_is_read_from_a_transposed_copy_unless_it_varies():
    def loss(b, rows):
        return np.sum(np.tanh(rows @ b))

    program = staged(loss, (X,), DIM)
    assert len(splitting.split(program, splitting.CPU).program.reals) > 2 * X.size
    options = {"backend": "numba", "max_evals": 100, "seed": 0}
    found = de.minimize_many(loss, BOX, data=np.array([X, X + 1]), **options)
    assert found.value[1] == pytest.approx(loss(found.solution[1], X + 1))


@pytest.mark.parametrize("is_split", [False, True])
def test_a_long_sum_in_float32_stays_accurate(is_split, monkeypatch):
    monkeypatch.setattr(splitting, "pays_on_cpu", lambda program: is_split)
    data = np.linspace(1, 1.2, 1_000_003)
    program = staged(lambda p: np.sum(data * p[0]), dim=1, dtype=np.float32)
    (cost,) = Evaluator(program, np.float32).costs(np.ones((1, 1), np.float32))
    assert cost == pytest.approx(data.sum(), rel=3e-6)


def test_a_fault_in_one_pass_hands_the_point_to_python():
    before, evaluator = threading.active_count(), staged_for_cpu(split_loops.overflows)
    with evaluator.helped(3):
        costs = evaluator.costs(POINTS)
    np.testing.assert_allclose(costs, [split_loops.overflows(x) for x in POINTS], rtol=1e-10)
    assert evaluator.is_split and evaluator.deferrals == {1: np.count_nonzero(POINTS[:, 0] > 1)}
    assert threading.active_count() == before


@pytest.mark.parametrize("method", ["auto", "rand1bin"])
def test_a_seed_gives_one_run_on_any_threads(method):
    options = {"method": method, "max_evals": 1500, "seed": 3, "backend": "numba"}
    assert staged_for_cpu(split_loops.sigmoid).is_split
    runs = [de.minimize(split_loops.sigmoid, BOX, threads=n, **options) for n in (1, 3)]
    assert_same_run(*runs)
