"""The workloads of `optidyno bench nemo`."""

import pytest

from optidyno.harness.compare.contender import Contender
from optidyno.harness.compare.workload import Request
from optidyno.harness.compare.workloads.nemo import trade_offs
from optidyno.nemo import Prefer, problems, tune
from tests.harness.compare.helpers import entered

COSTS = {(0,): (10, 100), (1,): (12, 80), (2,): (11, 83), (3,): (13, 50), (4,): None}
TUNING = trade_offs.Tuning(
    {"n": list(range(5))}, [Prefer("t", 0.2), Prefer("p")], 2, COSTS.get, COSTS
)


@pytest.mark.parametrize(
    ("tried", "is_hit"),
    [
        ([0, 1], True),
        ([0, 0, 2], True),  # within 5% of the least power, and the repeat is free
        ([0, 9, 2], True),  # so is one that does not exist
        ([0, 3], False),
        ([2, 3], False),  # it never saw the fastest, so its threshold let in too slow an answer
        ([4, 3, 1], False),  # past the budget of two
        ([4], False),
    ],
)
def test_what_counts_as_a_hit(tried, is_hit):
    tuner = Contender(lambda func: [func({"n": each}) for each in tried], "nemo.tune", "")
    assert trade_offs.on_a_table(lambda: TUNING, tuner, 0)[0]["hit_rate"] == is_hit


@pytest.mark.parametrize(
    ("task", "name"),
    [
        ("nemo.tune", "random"),
        ("nemo.tune", "optuna NSGAIISampler"),
        ("nemo.replay", "kernel_tuner genetic_algorithm, time"),
    ],
)
def test_a_tuner_spends_the_whole_budget(task, name):
    (run,) = trade_offs.on_a_table(trade_offs.matmul, entered(task, name), 1)
    assert (run["evaluations"], run["notes"]) == (45, [])


def test_kernel_tuner_keeps_its_best_setting_and_any_that_failed():
    scores = [(0.5, 1.0, None), (0.9, 1.2, None), (None, None, "oops"), (0.9, 1.1, None)]
    keys = "contender", "hit_rate", "slowdown", "failed"
    rows = [dict(zip(keys, ("kernel_tuner", *each), strict=True)) for each in scores]
    trade_offs._keep_kernel_tuner_s_best(rows)
    assert [row["slowdown"] for row in rows] == [None, 1.1]


def test_no_peer_is_timed_on_its_free_repeats_and_parego_skips_the_tables():
    timing, table = trade_offs.plan(Request(is_quick=True))
    peer, parego = entered("nemo.tune", "optuna TPESampler"), entered("nemo.tune", "parego")
    assert (timing.admits(peer), table.admits(peer), table.admits(parego)) == (False, True, False)


def test_the_public_tables_open(shared_data):
    names = [each.name for each in trade_offs.plan(Request(data=shared_data)) if each.uses_data]
    assert len(names) == 8 and names[0].endswith("611 of 4,362") and names[1].endswith("10 of 70")


def test_the_runner_s_answer_is_the_one_that_the_tuner_would_give():
    problem = problems.PUBLISHED["vlmop3"]
    options = {"max_evals": problem.max_evals, "backend": "random", "seed": 0, "noisy": False}
    result = tune(problem, problem.space, prefer=problem.prefer, **options)
    (run,) = trade_offs.on_a_published_problem("vlmop3", entered("nemo.tune", "random"), 0)
    assert run["quality"] == pytest.approx(problem.quality(result))
    assert run["efficiency"] == pytest.approx(problem.efficiency(result))
