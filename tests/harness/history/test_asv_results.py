"""Reading asv's files, which hold NaN for a skip and null for a failure."""

import json
from pathlib import Path

import pytest
from asv.results import iter_results

from optidyno.core.errors import InvalidInput
from optidyno.harness.history import asv_results
from optidyno.harness.history.readings import History

RESULTS = Path(__file__).parents[3] / "results"
ENTRY = {"unit": "seconds", "version": "1", "param_names": ["n"]}
FILE = {
    "version": 2,
    "commit_hash": "a" * 40,
    "date": 0,
    "params": {"machine": "box", "cpu": "Chip(R) \x1b[31m\ud800"},
    "result_columns": ["result", "params", "version", "samples"],
}


def read(folder, row, **changes):
    listing = asv_results.benchmarks({"version": 2, "de.x": ENTRY})
    run = asv_results.read_run(listing, FILE | {"results": {"de.x": row}} | changes)
    return History.of([run], [folder])


def test_skips_and_failures_give_no_reading(tmp_path):
    row = '[[NaN, null, 3, Infinity], [["1", "2", "3", "4"]], "1", [null, null, [2, NaN, 4]]]'
    history = read(tmp_path, json.loads(row))
    assert [(n.label, n.value, n.samples) for n in history.readings] == [("n=3", 3, [2, 4])]
    assert history.hardware == {"box": r"Chip \x1b[31m\ud800"}
    assert read(tmp_path, [None, []]).readings == []


@pytest.mark.parametrize(
    ("row", "changes", "place"),
    [
        ([[1], [[2]]], {}, "de.x .*params"),
        ([], {"commit_hash": "--help"}, "commit_hash"),
        ([], {"commit_hash": "a" * 40 + "\n"}, "commit_hash"),
        ([], {"date": float("nan")}, "date"),
        ([], {"date": 10**400}, "date"),
        ([], {"params": {}}, "machine"),
    ],
)
def test_damage_is_named(tmp_path, row, changes, place):
    with pytest.raises(InvalidInput, match=place):
        read(tmp_path, row, **changes)


def test_the_stored_results_give_the_values_that_asv_reads():
    stored = json.loads((RESULTS / asv_results.LISTING).read_bytes())
    listing, paths = asv_results.benchmarks(stored), asv_results.result_files(RESULTS)
    runs = [asv_results.read_run(listing, json.loads(path.read_bytes())) for path in paths]
    history = History.of(runs, [RESULTS])
    expected = {
        (name, each.params["machine"], each.commit_hash[:7], value)
        for each in iter_results(str(RESULTS))
        for name in each.get_result_keys(stored)
        for value in each.get_result_value(name, each.get_result_params(name))
        if value and value > 0
    }
    found = {(n.benchmark.name, n.machine, n.commit.name, n.value) for n in history.readings}
    assert found == expected != set()
