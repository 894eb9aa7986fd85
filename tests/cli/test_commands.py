import json
import subprocess
import sys
from pathlib import Path

import pytest

from optidyno import boolgp
from optidyno.cli import main
from optidyno.harness.bench import boolgp as boolgp_bench
from optidyno.harness.bench import de as bench
from optidyno.harness.bench import de_contenders as contenders
from optidyno.harness.bench import de_worker as worker
from optidyno.harness.bench import de_workloads as workloads
from optidyno.harness.bench.de_worker import Row
from optidyno.harness.units import plain, scientific, with_prefix
from tests.released import FIXTURES

TINY = workloads.Workload("cpu", "float64", 16, 4, 20, (("scipy", 1e9),))


def only(monkeypatch, *names):
    monkeypatch.setattr(bench, "QUICK", (TINY,))
    monkeypatch.setattr(bench, "CONTENDERS", [c for c in contenders.CONTENDERS if c.name in names])


def test_bench_prints_a_table_and_writes_the_same_as_json(monkeypatch, tmp_path, capsys):
    only(monkeypatch, "numba", "scipy", "evox")
    monkeypatch.chdir(tmp_path)
    assert main(["bench", "de", "--quick", "--json", "out.json"]) == 0
    report, printed = json.loads(Path("out.json").read_text()), capsys.readouterr().out
    (workload,) = report["systems"]["de"]
    ours, scipy, evox = workload["rows"]
    assert (
        ours["ratio_to_best_peer"]
        == ours["evaluations_per_second"] / scipy["evaluations_per_second"]
    )
    assert plain(ours["error"]) in printed and "scipy (peer)" in printed
    assert "Target MISSED" in printed and not workload["targets"][0]["is_met"]
    assert evox["evaluations_per_second"] is None and evox["skipped"] in printed
    assert ours["gpu_joules_per_evaluation"] is None

    released = json.loads((FIXTURES / "bench-version-1.json").read_text())
    (old_workload, *_) = released["systems"]["de"]
    assert (report["format"], report["version"]) == (released["format"], released["version"])
    for old, new in ((released, report), (old_workload, workload), (old_workload["rows"][0], ours)):
        assert old.keys() <= new.keys()


def test_bench_compares_boolgp_with_deap(monkeypatch, tmp_path, capsys):
    pytest.importorskip("deap")
    smaller = {"_PROGRAMS": 8, "_TURNS": 3, "_SECONDS_PER_TURN": 0, "_TIMES_THE_PEER": 10**9}
    for name, value in smaller.items():
        monkeypatch.setattr(boolgp_bench, name, value)
    path = tmp_path / "out.json"
    assert main(["bench", "boolgp", "--quick", "--device", "cpu", "--json", str(path)]) == 0
    ((workload,),) = json.loads(path.read_text())["systems"].values()
    rates = {row["contender"]: row["operations_per_second"] for row in workload["rows"]}
    assert workload["targets"][0]["measured"] == rates["numba"] / rates["deap"]
    printed = capsys.readouterr().out
    assert scientific(rates["deap"]) in printed and "Target MISSED" in printed


def test_bench_solves_on_the_gpu_or_says_why_not():
    (comparison,) = boolgp_bench._solving(11, 2, most_seconds=1e-9, least_rate=1)
    assert comparison.rows[0].contender == "cupy"
    assert all(row.skipped or row.runs[1]["proof"] for row in comparison.rows)
    verdicts = [target.is_met for target in comparison.targets[:2]]
    assert verdicts == ([False, True] if any(row.runs for row in comparison.rows) else [])


def test_deap_does_the_same_work():
    pytest.importorskip("deap")
    from optidyno.harness.bench.peers import deap

    problem = boolgp.multiplexer(6)
    programs = [boolgp_bench.random_program(31, problem.inputs, seed) for seed in range(20)]
    theirs = deap.prepare(programs, problem, 2**16)()
    assert [n / 2**16 for n in theirs] == pytest.approx(
        boolgp.score(programs, problem).errors / 64, abs=0.01
    )


def test_a_crash_costs_only_its_own_row():
    stranger = contenders.Contender("stranger", ("cpu",), None, None)
    row = worker.measure_apart(stranger, TINY, 0)
    assert "ValueError" in row.failed and row.evaluations_per_second is None


def test_the_ratio_is_to_the_fastest_peer():
    rates = {"ours": 90, "slow": 1, "fast": 10, "absent": None}
    rows = [
        Row(contender=n, is_peer=n != "ours", evaluations_per_second=r) for n, r in rates.items()
    ]
    assert [row.ratio_to_best_peer for row in bench.judge(TINY, rows).rows] == [9, 0.1, 1, None]


@pytest.mark.parametrize("name", ["scipy", "pygmo"])
def test_a_peer_does_the_whole_workload(name):
    pytest.importorskip(name)
    (peer,) = (each for each in contenders.CONTENDERS if each.name == name)
    outcome = peer.prepare(TINY).run(1)
    assert outcome.evaluations == TINY.population * TINY.generations
    assert 0 < outcome.best < 40


@pytest.mark.parametrize(
    ("number", "text"),
    [(999.7e3, "1 Ms"), (2.5e-6, "2.5 µs"), (12, "12 s"), (0, "0 s"), (None, "–")],
)
def test_numbers_get_si_prefixes(number, text):
    assert with_prefix(number, "s") == text


@pytest.mark.parametrize(
    ("number", "text"),
    [
        (12749, "12,700"),
        (-0.01234, "-0.0123"),
        (1e-12, "10⁻¹²"),
        (9.996e5, "10⁶"),
        (11e6, "1.1×10⁷"),
    ],
)
def test_numbers_get_three_figures(number, text):
    assert plain(number) == text


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ([], "required"),
        (["bench", "ga"], "invalid choice"),
        (["bench", "--json", "no/such/file"], "no folder"),
        (["bench", "--json", "."], "is a folder"),
    ],
)
def test_bad_input_has_no_traceback(args, message):
    done = subprocess.run([sys.executable, "-m", "optidyno", *args], capture_output=True, text=True)
    assert done.returncode == 2
    assert message in done.stderr and "Traceback" not in done.stderr


def test_doctor_gives_a_reason_for_each_missing_thing(capsys):
    assert main(["doctor"]) == 0
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert ["numba", "ok"] in lines
    assert {"cupy", "pycuda-stepwise", "(NVML)", "(RAPL)"} <= {
        word for line in lines for word in line
    }
    assert all(len(line) > 5 for line in lines if "unavailable" in line)
