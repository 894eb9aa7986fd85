import json
import math
from functools import partial

import numpy as np
import pytest

from optidyno.cli import main
from optidyno.devices.cuda import driver
from optidyno.harness.bench import bayes as bayes_bench
from optidyno.harness.bench.bayes_studies import Task
from optidyno.harness.bench.findings import Step


def test_it_compares_speed_and_regret_with_optuna(monkeypatch, tmp_path, capsys):
    speed = partial(bayes_bench._speed, "tiny", [Task((1, 6), 2, 12, 0, is_integer=True)], 1e9)
    shrunk = {"_FUNCTIONS": (1,), "_DIMS": (2,), "_SEEDS": 2, "_REGRET_TRIALS": 10}
    shrunk["FULL"] = Step("cpu", speed), Step("cpu", bayes_bench._regret)
    for name, value in shrunk.items():
        monkeypatch.setattr(bayes_bench, name, value)
    assert main(["bench", "bayes", "--json", str(tmp_path / "out.json")]) == 0
    timed, _, overall = json.loads((tmp_path / "out.json").read_text())["systems"]["bayes"]
    ours, theirs = timed["rows"]
    assert ours["speed_ratio"] == pytest.approx(theirs["seconds"] / ours["seconds"])
    assert "Target MISSED: 1 CPU core, 12 trials, tiny" in capsys.readouterr().out
    # Ten trials are only the startup, which both draw alike.
    assert overall["rows"][1]["regret_ratio"] == [1, 1, 1]


def test_the_interval_covers_the_true_ratio():
    random, covered = np.random.default_rng(0), 0
    for _ in range(1000):
        runs = [
            {"functions": (cell,), "dim": 5, "regret": math.exp(random.normal(cell, 3**cell))}
            for cell in (-1, 0, 1)
            for _ in range(10)
        ]
        _, low, high = bayes_bench.regret_ratio(runs, [run | {"regret": 2.0} for run in runs])
        covered += low < 0.5 < high
    assert 930 <= covered <= 975


def test_a_large_study_runs_on_the_gpu_or_says_why_not(monkeypatch):
    monkeypatch.setattr(bayes_bench, "_SUGGESTIONS", 2)
    ((on_gpu, *others),) = (each.rows for each in bayes_bench._large(30))
    if reason := driver.why_no_gpu():
        assert (on_gpu.skipped, others) == (reason, [])
    else:
        assert min(on_gpu.seconds, on_gpu.gpu_bytes, others[0].cold_seconds) > 0


def test_without_greenlet_the_peer_is_skipped_rather_than_slowed(monkeypatch):
    monkeypatch.setattr(
        bayes_bench, "why_missing", lambda name, _: "absent" * (name == "greenlet") or None
    )
    (comparison,) = bayes_bench._speed("tiny", [Task((1,), 2, 11, 0)], 25)
    assert [row.skipped for row in comparison.rows] == [None, "absent"] and not comparison.targets
