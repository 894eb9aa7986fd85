"""Every asv benchmark runs, shrunk, so that the suite cannot rot."""

import json
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest
from asv_runner.discovery import disc_benchmarks

from optidyno.core.errors import InvalidInput
from optidyno.harness.builds import snapshots
from optidyno.harness.builds.environment import environment_with, search_path
from optidyno.harness.gate.statistics.rules import Quantity, Rule
from optidyno.harness.gate.worker.asv_suite import discovery
from tests.conftest import skip_or_fail

ROOT = Path(__file__).parents[2]
RESULTS = ROOT / "results"
SMALLEST = {"population": 32, "dim": 4, "generations": 5, "seeds": 2, "max_evals": 500}
SMALLEST |= {"trials": 12, "suggestions": 2, "functions": (15,)}
SMALLEST |= {"budget": 4, "evaluations": defaultdict(lambda: 6)}
SMALLEST |= {"instances": 1, "per_variable": 9, "names": ["BoxBOD"], "seconds": 0.01}
SMALLEST |= {"runs": 3, "fits": 3, "objectives": 2, "rows": 50}
SMALLEST |= {"chains": 2, "moves": 2000, "processes": 1}
CASES = [
    pytest.param(benchmark, index, id=f"{benchmark.name}({', '.join(label)})")
    for benchmark in disc_benchmarks("benchmarks")
    for index, label in enumerate(discovery.labels(benchmark))
]


@pytest.mark.parametrize(("case", "index"), CASES)
def test_runs_and_gives_positive_numbers(case, index, capsys, monkeypatch):
    monkeypatch.setenv("OPTIDYNO_LONG", "1")
    suite = case.func.__self__
    assert suite.version
    vars(suite).update(SMALLEST)
    is_accuracy = Rule.of(case.unit, {}, 0).quantity is Quantity.ACCURACY
    assert is_accuracy == (
        case.unit in ("error", "runs/success", "generations", "iterations", "evaluations", "gates")
    )  # or the gate's floor would hide changes
    case.set_param_idx(index)
    case.set_cache(case.do_setup_cache())
    if case.do_setup():
        needs_gpu = getattr(suite, "device", None) == "cuda"
        skip_or_fail(capsys.readouterr().out.strip(), needs_gpu)
    value = case.do_run()
    case.do_teardown()
    assert min(value["samples"] if isinstance(value, dict) else [value]) > 0


def test_each_has_a_name_of_its_own_and_is_lower_when_better():
    found = list(disc_benchmarks("benchmarks"))
    assert len({each.pretty_name for each in found}) == len(found)
    for each in found:
        assert each.pretty_name.startswith(f"{each.func.__self__.title}: ")
        assert not Rule.of(each.unit, {}, 0).higher_is_better and each.unit != "unit"


SETTING_UP = """
import re, sys
from asv_runner.discovery import disc_benchmarks
for each in disc_benchmarks("benchmarks"):
    if re.search(sys.argv[1], each.name):
        each.set_param_idx(0)
        each.set_cache(each.do_setup_cache() if "Strategies" in each.name else None)
        assert each.do_setup(), each.name
        each.do_teardown()  # as asv does, even after a skip
"""


@pytest.mark.parametrize(
    ("commit", "pattern", "reason"),
    [
        ("c71eebc", "^(boolgp|bayes|nemo)|Fits|Many|Cpu256.*energy", "has no meter"),
        ("0d0bcda", "boolgp.(CpuRun|Success11)", "takes no parsimony"),
        ("ba2bbab", "Strategies.track_time.*|nemo", "has no nemo"),
        ("ee7b0e0", "nemo.Table", "no built-in table"),
        ("c328fd2", "ask_and_tell|^nemo_(files|workers.Slow)", "has no nemo.Optimizer"),
        ("b8cd533", "^circuits", "has no boolgp.read_circuit"),
        ("2b18219", r"^de_fit\.", "has no de.fit"),
    ],
)
def test_an_old_commit_skips_what_it_cannot_run(tmp_path, commit, pattern, reason):
    try:
        snapshots.copy_commit(ROOT, commit, tmp_path)
    except InvalidInput:
        pytest.skip("this checkout lacks the project's history")
    with environment_with(search_path(tmp_path / "impls") | {"OPTIDYNO_LONG": "1"}):
        command = [sys.executable, "-c", SETTING_UP, pattern]
        assert reason in subprocess.check_output(command, cwd=ROOT, text=True)


def test_stored_results_still_open():
    from asv.results import iter_results

    results = list(iter_results(str(RESULTS)))
    assert len(results) == len(list(RESULTS.glob("*/*-py*.json"))) > 0
    known = json.loads((RESULTS / "benchmarks.json").read_text())
    assert all(set(each.get_all_result_keys()) <= set(known) for each in results)
