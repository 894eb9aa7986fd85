"""Every asv benchmark runs, shrunk, so that the suite cannot rot."""

import json
from collections import defaultdict
from pathlib import Path

import pytest
from asv_runner.discovery import disc_benchmarks

from optidyno.harness.gate.rules import Quantity, Rule
from optidyno.harness.gate.worker import discovery
from tests.conftest import skip_or_fail

RESULTS = Path(__file__).parents[2] / "results"
SMALLEST = {"population": 32, "dim": 4, "generations": 5, "seeds": 2, "max_evals": 500}
SMALLEST |= {"trials": 12, "suggestions": 2, "functions": (15,)}
SMALLEST |= {"budget": 3, "evaluations": defaultdict(lambda: 6)}
SMALLEST |= {"instances": 1, "per_variable": 9, "names": ["BoxBOD"], "seconds": 0.01}
SMALLEST |= {"runs": 3, "fits": 3}
CASES = [
    pytest.param(benchmark, index, id=f"{benchmark.name}({', '.join(label)})")
    for benchmark in disc_benchmarks("benchmarks")
    for index, label in enumerate(discovery.labels(benchmark))
]


@pytest.mark.parametrize(("case", "index"), CASES)
def test_runs_and_gives_positive_numbers(case, index, capsys):
    suite = case.func.__self__
    assert suite.version
    vars(suite).update(SMALLEST)
    is_accuracy = Rule.of(case.unit, {}, 0).quantity is Quantity.ACCURACY
    assert is_accuracy == (
        case.unit in ("error", "runs/success", "generations", "iterations")
    )  # or the gate's floor would hide changes
    case.set_param_idx(index)
    case.set_cache(case.do_setup_cache())
    if case.do_setup():
        needs_gpu = getattr(suite, "device", None) == "cuda"
        skip_or_fail(capsys.readouterr().out.strip(), needs_gpu)
    value = case.do_run()
    case.do_teardown()
    assert min(value["samples"] if isinstance(value, dict) else [value]) > 0


def test_stored_results_still_open():
    from asv.results import iter_results

    results = list(iter_results(str(RESULTS)))
    assert len(results) == len(list(RESULTS.glob("*/*-py*.json"))) > 0
    known = json.loads((RESULTS / "benchmarks.json").read_text())
    assert all(set(each.get_all_result_keys()) <= set(known) for each in results)
