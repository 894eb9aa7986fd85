import json

import pytest

from optidyno.cli import main
from optidyno.core.backend import why_missing
from optidyno.harness.bench import nemo as nemo_bench
from optidyno.harness.bench import nemo_runs
from optidyno.harness.bench.nemo_tables import MATMUL, Truth, public_sources, truth_of
from optidyno.harness.bench.peers import kernel_tuner, optuna
from tests.conftest import skip_or_fail

COSTS = {(0,): (10, 100), (1,): (12, 80), (2,): (11, 83), (3,): (13, 50), (4,): None}
TRUTH = Truth(None, COSTS | {(n,): (99, 99) for n in range(5, 14)})


@pytest.mark.parametrize(
    ("tried", "is_hit"),
    [
        ([0, 1], True),
        ([0, 0, 2], True),  # within 5% of the least power, and the repeat is free
        ([0, 3], False),
        ([2, 3], False),  # it never saw the fastest, so its threshold let in too slow an answer
        ([4, 5, 1], False),  # past the budget of two
        ([4], False),
    ],
)
def test_what_counts_as_a_hit(tried, is_hit):
    assert TRUTH.score([(each,) for each in tried])["hit_rate"] == is_hit


def test_the_quick_bench(monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(nemo_bench, "_QUICK_SEEDS", 2)
    assert main(["bench", "nemo", "--quick", "--json", str(tmp_path / "out.json")]) == 0
    timed, table = json.loads((tmp_path / "out.json").read_text())["systems"]["nemo"]
    assert timed["rows"][0]["seconds"] == timed["targets"][0]["measured"] > 0
    assert [row["contender"] for row in table["rows"]][2:] == ["random", "optuna", "optuna"]
    assert all(len(row["runs"]["slowdown"]) == 2 for row in table["rows"])
    assert "45 of 324" in capsys.readouterr().out


def test_a_missing_table_is_reported_before_any_work(tmp_path, capsys):
    assert main(["bench", "nemo", "--data", str(tmp_path)]) == 2
    assert "convolution_a100" in capsys.readouterr().err


@pytest.mark.parametrize("strategy", ["genetic_algorithm", "simulated_annealing"])
def test_kernel_tuner_spends_the_whole_budget(strategy):
    skip_or_fail(why_missing("kernel_tuner", "peers"), needs_gpu=False)
    assert len(set(kernel_tuner.tried(truth_of(MATMUL), strategy, "energy", 1))) >= 45


@pytest.mark.parametrize("sampler", optuna.SAMPLERS)
def test_optuna_spends_the_whole_budget(sampler):
    assert len(set(optuna.tried(truth_of(MATMUL), sampler, 1))) == 45


def test_the_public_tables_open(shared_data):
    sizes = [len(truth_of(each).costs) for each in public_sources(shared_data / "spaces")]
    assert sizes[0] == 4362 and len(sizes) == 8 and min(sizes) > 30


def test_random_search_is_far_from_a_published_problem_s_ideal():
    scores = nemo_runs.on_published("vlmop2", "random", 0)
    assert 0 < scores["quality"] < scores["efficiency"]
