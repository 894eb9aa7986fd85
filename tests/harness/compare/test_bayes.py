"""The workloads of `optidyno bench bayes`."""

import numpy as np
import pytest

from optidyno.harness.compare import contender, runner
from optidyno.harness.compare.workload import Request
from optidyno.harness.compare.workloads import bayes
from tests.harness.compare.helpers import entered


def test_with_the_base_install_tpe_is_the_peer(monkeypatch):
    monkeypatch.setattr(
        contender, "why_missing", lambda name, _: None if name == "optuna" else "no"
    )
    ((work, found),) = runner.pair(["bayes"], [], Request(is_quick=True, device="cpu"))
    assert not work.absent
    assert [each.name for each in found if not each.why_not()] == ["numba", "optuna TPESampler"]


def test_without_greenlet_the_peer_is_skipped_rather_than_slowed(monkeypatch):
    peer = entered("bayes.study", "optuna")
    monkeypatch.setattr(contender, "why_missing", lambda name, _: "absent" * (name == "greenlet"))
    assert peer.why_not() == "absent"


@pytest.mark.parametrize(
    ("functions", "is_integer"), [(("sphere",), False), (("sphere", "ackley"), True)]
)
def test_a_study_spends_its_budget(functions, is_integer):
    (run,) = bayes._study(2, 11, is_integer, entered("bayes.study", "numba"), (functions, 1))
    assert (run["evaluations"], run["notes"]) == (11, [])
    assert run["regret"] is None if is_integer else run["regret"] > 0


def test_regret_is_over_the_best_peer_s():
    regrets = [(False, [1, 2]), (True, [8, 16]), (True, [2, 4]), (True, [0, np.inf])]
    rows = [
        {"is_peer": is_peer, "runs": [{"regret": n} for n in runs]} for is_peer, runs in regrets
    ]
    bayes.set_against_the_best_peer(2, rows)
    assert [row["regret_ratio"][0] for row in rows[:3]] == pytest.approx([0.5, 4, 1])


def test_the_regret_over_all_dimensions_pools_their_runs():
    def rows(*regrets):
        runs = ([{"regret": each}] * 50 * bool(each) for each in regrets)
        return [{"contender": n, "is_peer": n == 1, "runs": each} for n, each in enumerate(runs)]

    kept, pooled = {}, rows(0, 0, 0)
    for dim, each in {
        5: rows(1, 1, 1),
        20: rows(1, 2, 0),
        40: rows(1, 4, 1),
        "all": pooled,
    }.items():
        bayes._with_the_pooled(kept, dim, each)
    assert pooled[0]["regret_ratio"][0] == pytest.approx(0.5) and "regret_ratio" not in pooled[2]


@pytest.mark.parametrize(("peer", "verdicts"), [("optuna", [False]), ("optuna TPESampler", [])])
def test_the_goal_over_all_dimensions_is_against_gpsampler_alone(peer, verdicts):
    for work, _ in runner.pair(["bayes"], [], Request(keywords="regret and 100")):
        rows = [
            {"contender": name, "is_peer": name == peer, "runs": [{"regret": regret}] * 50}
            for name, regret in (("numba", 0.26), (peer, 1))
        ]
        record = runner._record(work, rows)
    assert [each.is_met for each in record.targets] == verdicts


def test_the_interval_covers_the_true_ratio():
    random, covered = np.random.default_rng(0), 0
    for _ in range(1000):
        ours = np.exp([random.normal(cell, 3.0**cell) for cell in (-1, 0, 1) for _ in range(10)])
        _, low, high = bayes.regret_ratio(ours, [2.0] * 30, 10)
        covered += low < 0.5 < high
    assert 930 <= covered <= 975


def test_a_large_study_on_the_gpu(gpu):
    (run,) = bayes._resumed(30, "cuda", entered("bayes.sampler", "cuda"), 2)
    assert min(run["seconds"], run["cold_seconds"], run["gpu_bytes"]) > 0
