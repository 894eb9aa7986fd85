import csv
import io
import json
import math
import pickle
import random
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from optidyno import InvalidInput, ObjectiveError, nemo
from tests.nemo.helpers import ANSWER, GRID, PREFER, Counted, every, kernel_like, tried


def optimizer(space=GRID, **options):
    return nemo.Optimizer(space, **{"prefer": PREFER, "max_evals": 20, "noisy": False} | options)


def finish(search, objective=kernel_like, n=None):
    while not search.done:
        points = search.ask(n)
        assert points
        search.tell(points, [objective(each) for each in points])
    assert search.ask(5) == search.pending == []
    return search.result()


def shaky():
    draws = random.Random(1)
    return Counted(
        lambda c: {k: n * draws.lognormvariate(0, 0.1) for k, n in kernel_like(c).items()}
    )


@pytest.mark.parametrize("noisy", [None, False])
def test_asking_in_turn_is_the_search_of_tune(backend, noisy):
    options = {"prefer": PREFER, "max_evals": 16, "backend": backend, "seed": 3, "noisy": noisy}
    called, told = shaky(), shaky()
    expected = nemo.tune(called, GRID, **options)
    found = finish(nemo.Optimizer(GRID, **options), told)
    assert told.calls == called.calls and found.trials == expected.trials
    assert (found.stop, found.solution) == ("max_evals", expected.solution)


@settings(max_examples=6)
@given(order=st.randoms(use_true_random=True), budget=st.integers(1, 22))
@pytest.mark.parametrize("backend", ["model", "simplex", "parego", "random", "exhaustive"])
def test_any_order_of_asks_and_tells_spends_the_budget_on_distinct_points(backend, order, budget):
    space = GRID | {"a": [6, 8, 9], "b": [2, 4, 8]}
    search = optimizer(space, backend=backend, max_evals=budget, seed=budget)
    asked, out = [], []
    while not search.done:
        points = search.ask(n := order.randint(0, 6))
        assert len(points) == min(n, min(budget, 18) - len(asked))
        asked, out = asked + points, out + points
        told = order.sample(out, order.randint(0, len(out)))
        search.tell(told, map(kernel_like, told))
        out = [each for each in out if each not in told]
        assert search.pending == out
    assert (
        len({tuple(each.values()) for each in asked}) == search.result().evaluations == len(asked)
    )
    assert search.result().stop == ("exhausted" if budget >= 18 else "max_evals")


def test_batches_still_learn():
    found = [finish(optimizer(max_evals=36, seed=seed), n=4).solution for seed in range(4)]
    assert found.count(ANSWER) >= 3


def test_a_batch_of_reals_is_spread_out():
    search = optimizer({"x": (0.0, 1.0), "y": (0.0, 1.0)}, prefer="cost", max_evals=40, seed=1)
    search.tell(design := search.ask(10), [math.dist(n.values(), (0.3, 0.6)) ** 2 for n in design])
    batch = [tuple(each.values()) for each in search.ask(4)]
    assert min(math.dist(a, b) for a in batch for b in batch if a != b) > 0.01


def test_repeats_come_in_batches_once_the_budget_is_told():
    search, objective = (
        optimizer(noisy=True, seed=1, x0=[ANSWER, ANSWER | {"a": 8}, ANSWER | {"a": 7}]),
        shaky(),
    )
    points = search.ask(99)
    search.tell(points[1:], map(objective, points[1:]))
    assert search.ask() == [] and not search.done
    search.tell(points[0], objective(points[0]))
    again = search.ask(2)
    assert len({tuple(n.values()) for n in again}) == 2 and all(n in points for n in again)
    search.tell(again, map(objective, again))
    found = finish(search, objective, 3)
    assert found.evaluations == 20 and found.measurements == len(objective.calls) > 22


def test_a_restart_after_every_call_changes_nothing(learner, tmp_path):
    def run(restart):
        path, objective = tmp_path / f"{restart}.jsonl", shaky()
        options = {"backend": learner, "checkpoint": path, "max_evals": 13, "noisy": True}
        search = optimizer(seed=5, repeats=2, **options)
        search.tell(ANSWER, objective(ANSWER))
        while not search.done:
            points = search.ask(3)
            search = optimizer(repeats=2, **options) if restart else search
            assert search.pending == points
            search.tell(points[::-1], map(objective, points[::-1]))
            search = optimizer(repeats=2, **options) if restart else search
        return objective.calls, search.result().trials, search.result().seed

    assert run(True) == run(False)


def test_the_unanswered_are_offered_again_and_never_blamed(tmp_path):
    first, second, third = optimizer(checkpoint=(path := tmp_path / "log")).ask(3)
    for _ in range(3):
        assert optimizer(checkpoint=path).ask(2) == [first, second]
    search = optimizer(checkpoint=path)
    search.tell(second, kernel_like(second))
    *again, new = search.ask(3)
    assert again == [first, third] and new not in (first, second, third)
    assert search.result().stop == "running" and search.result().evaluations == 1


def test_tune_and_an_optimizer_resume_each_other(tmp_path):
    options = {"prefer": PREFER, "noisy": False, "checkpoint": tmp_path / "log"}
    nemo.tune(kernel_like, GRID, max_evals=5, **options)
    search, objective = optimizer(**options), Counted(kernel_like)
    first, *rest = search.ask(3)
    search.tell(first, kernel_like(first))
    found = nemo.tune(objective, GRID, max_evals=12, **options)
    assert len(objective.calls) == 6 and tried(found)[5:8] == [first, *rest]
    assert optimizer(max_evals=12, **options).result().trials == found.trials


def test_a_table_s_log_can_be_carried_on_by_hand(tmp_path):
    table, options = nemo.problems.matmul(), {"prefer": "time_ms", "checkpoint": tmp_path / "log"}
    found = nemo.tune(table, max_evals=3, **options)
    assert optimizer(table.space, **options).result().trials == found.trials


def test_an_optimizer_that_another_has_overtaken_is_refused(tmp_path):
    old = optimizer(checkpoint=(path := tmp_path / "log"))
    (point,) = old.ask()
    optimizer(checkpoint=path).tell(point, kernel_like(point))
    before = path.read_bytes()
    for call in (old.ask, lambda: old.tell(point, None)):
        with pytest.raises(InvalidInput, match="make a new Optimizer"):
            call()
    assert path.read_bytes() == before and old.pending == [point]


def through_csv(points):
    writer = csv.DictWriter(text := io.StringIO(), points[0])
    writer.writeheader()
    writer.writerows(points)
    return list(csv.DictReader(io.StringIO(text.getvalue())))


def rounded(points):
    return [{k: f"{n:.6g}" if type(n) is float else n for k, n in p.items()} for p in points]


@pytest.mark.parametrize("trip", [through_csv, rounded, lambda n: json.loads(json.dumps(n))])
def test_configurations_match_after_a_trip_through_a_file(trip):
    space = {
        "real": (0.0, math.pi),
        "rate": (1e-9, 1.0, "log"),
        "count": (1, 10**12),
        "size": [1 / 3, 8, 16],
        "flag": [True, False],
        "shape": [(1,), (2, 3), ("a", "b"), None, "plain"],
        "version": ["9.1", "9.10"],
    }
    edge = {"real": math.pi, "rate": 1e-9, "count": 1, "size": 8, "flag": True, "shape": None}
    search = optimizer(space, prefer="cost", x0=edge | {"version": "9.10"}, seed=1)
    points = search.ask(20)
    search.tell(trip(points), np.arange(20))
    assert search.done and tried(search.result()) == points


def test_pandas_and_database_rows_are_configurations_and_values():
    pandas = pytest.importorskip("pandas")
    space = {"x": (0.0, 1.0), "flag": [True, False], "size": [None, 1, 2]}
    search = optimizer(space, prefer="cost", max_evals=10, backend="random", seed=1)
    frame = pandas.DataFrame(points := search.ask(10)).convert_dtypes()
    frame["cost"] = pandas.array([None, 1, None, *range(3, 10)])
    search.tell(frame[:2], frame[:2])
    search.tell(frame[2:4], frame["cost"][2:4])
    search.tell(frame.iloc[4], frame.iloc[4])
    search.tell(frame[5:9], np.arange(5, 9)[:, None])
    with closing(sqlite3.connect(":memory:")) as database:
        database.row_factory = sqlite3.Row
        rows = database.execute("select :x x, :flag flag, :size size, 9 cost", points[9]).fetchall()
    search.tell(rows, rows)
    costs = [each.metrics.get("cost") for each in search.result().trials]
    assert tried(search.result()) == points and costs == [None, 1, None, *range(3, 10)]


def test_threads_can_share_one(tmp_path):
    def work(_):
        while points := search.ask():
            search.tell(points, map(kernel_like, points))

    search = optimizer(**(options := {"checkpoint": tmp_path / "log", "backend": "random"}))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert search.result().evaluations == 20
    assert optimizer(**options).result().trials == search.result().trials


def test_pickling_names_the_remedy():
    with pytest.raises(TypeError, match="checkpoint="):
        pickle.dumps(optimizer())


def test_values_that_look_alike_are_told_apart():
    search = optimizer({"how": [lambda: 1, lambda: 0]}, prefer="cost")
    assert finish(search, lambda config: config["how"]()).value == 0
    with pytest.raises(InvalidInput, match="not a value of 'v'"):
        optimizer({"v": ["9.1", "9.10"]}).tell({"v": 9.1}, None)


def test_each_way_to_tell_a_failure():
    search = optimizer()
    values = [None, math.nan, {"time": None, "power": 1}, KeyError("x"), nemo.WrongOutput("half")]
    search.tell(search.ask(7), [math.inf, *values, TimeoutError()])
    with pytest.raises(ObjectiveError, match="none of the 7"):
        search.result()
    search.tell(search.ask(), {"time": 1, "power": 2})
    statuses = [each.status for each in search.result().trials]
    assert statuses == [*["failed"] * 5, "wrong", "timeout", "ok"]


GOOD = {"time": 1.0, "power": 1.0}


@pytest.mark.parametrize(
    ("point", "values", "message"),
    [
        (ANSWER, [GOOD], "2 points, but 1 values"),
        (ANSWER, [GOOD, 1.0], "must be a dict with 'time', 'power'"),
        (ANSWER, [GOOD, {"time": 1.0}], "no metric 'power'"),
        (ANSWER, [GOOD, GOOD | {"time": "fast"}], "time must be a number"),
        (ANSWER | {"b": 3}, [GOOD, GOOD], "3 is not a value of 'b'"),
        (ANSWER | {"a": 0}, [GOOD, GOOD], "restrictions"),
        ({"a": 1}, [GOOD, GOOD], "has no 'b'"),
        ([6, 8, "fused"], [GOOD, GOOD], "not a dict"),
    ],
)
def test_a_bad_tell_changes_nothing(point, values, message, tmp_path):
    search = optimizer(restrictions="a > 0", checkpoint=(path := tmp_path / "log"))
    asked, before = search.ask(), path.read_bytes()
    with pytest.raises(InvalidInput, match=message):
        search.tell([*asked, point], values)
    assert search.pending == asked and path.read_bytes() == before
    with pytest.raises(InvalidInput, match="no result yet"):
        search.result()


def test_data_that_was_never_asked_counts_and_is_not_asked():
    search, known = optimizer(max_evals=144), every(GRID)[4:]
    assert not search.done
    search.tell(known, map(kernel_like, known))
    assert search.ask(9) == every(GRID)[:4]


def test_looking_at_it_does_not_change_what_it_asks(learner):
    def run(look):
        search = optimizer(backend=learner, max_evals=12, seed=1)
        for known in every(GRID)[::40]:
            search.tell(known, kernel_like(known))
            look(search)
        return finish(search).trials

    assert run(nemo.Optimizer.result) == run(id)


def test_the_target_ends_it_with_points_still_out():
    search = optimizer(prefer="max:score", target=5)
    first, second, _ = search.ask(3)
    search.tell(first, 4)
    assert not search.done
    search.tell(second, 5)
    assert search.done and search.ask() == [] and search.result().stop == "target"


def test_ctrl_c_in_an_ask_loses_nothing():
    def allows(config):
        if len(rule.calls) == 5:
            raise KeyboardInterrupt
        return True

    rule = Counted(allows)
    search = optimizer({"x": (0.0, 1.0)}, prefer="x", restrictions=rule, backend="random")
    with pytest.raises(KeyboardInterrupt):
        search.ask(9)
    assert len(search.ask(99)) == len(search.pending) == 20
