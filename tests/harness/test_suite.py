"""Every asv benchmark runs, shrunk, so that the suite cannot rot."""

import inspect
import json
from pathlib import Path

import pytest

import benchmarks.de
from tests.conftest import skip_or_fail

RESULTS = Path(__file__).parents[2] / "results"
CASES = [
    pytest.param(suite, method, parameter, id=f"{name}.{method}({parameter})")
    for name, suite in inspect.getmembers(benchmarks.de, inspect.isclass)
    if hasattr(suite, "params") and not name.startswith("_")
    for method in dir(suite)
    if method.startswith(("track_", "peakmem_"))
    for parameter in suite.params[0]
]


@pytest.mark.parametrize(("suite", "method", "parameter"), CASES)
def test_runs_and_gives_positive_numbers(suite, method, parameter):
    assert suite.version
    shrunk = suite()
    vars(shrunk).update(population=32, dim=4, generations=5, seeds=2, max_evals=500)
    benchmark = getattr(shrunk, method)
    try:
        for owner in (shrunk, benchmark):
            getattr(owner, "setup", lambda _: None)(parameter)
    except NotImplementedError as reason:
        skip_or_fail(str(reason), needs_gpu=getattr(shrunk, "device", None) == "cuda")
    value = benchmark(parameter)
    if method.startswith("track_"):
        assert min(value["samples"] if isinstance(value, dict) else [value]) > 0


def test_stored_results_still_open():
    from asv.results import iter_results

    results = list(iter_results(str(RESULTS)))
    assert len(results) == len(list(RESULTS.glob("*/*-py*.json"))) > 0
    known = json.loads((RESULTS / "benchmarks.json").read_text())
    assert all(set(each.get_all_result_keys()) <= set(known) for each in results)
