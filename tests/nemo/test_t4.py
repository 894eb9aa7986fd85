import gzip
import importlib.util
import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from optidyno import InvalidInput, nemo
from optidyno.nemo.formats import cells

FIXTURES = Path(__file__).parents[1] / "released" / "fixtures"


def entry(x, value=1.0, unit="ms", **changes):
    measurements = [{"name": "time", "value": value, "unit": unit}]
    whole = {"configuration": {"x": x}, "times": {}, "invalidity": "correct", "correctness": 1}
    return whole | {"measurements": measurements, "objectives": ["time"]} | changes


def table_of(text, **options):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "file")).write_bytes(gzip.compress(text.encode()))
        return nemo.read(path, **options)


def read(*results, **more):
    return table_of(json.dumps({"results": results} | more))


def every_trial(table, prefer="time"):
    return nemo.tune(table, prefer=prefer, backend="exhaustive").trials


def outcomes(table):
    return {n.config["x"]: n.metrics.get("time", n.status) for n in every_trial(table)}


def test_each_kind_of_invalidity():
    kinds = "Correct", "compile", "runtime", "correctness", "timeout", "constraints"
    table = read(*(entry(x, invalidity=kind) for x, kind in enumerate(kinds)))
    assert outcomes(table) == {0: 1.0, 1: "failed", 2: "failed", 3: "wrong", 4: "timeout"}


def test_a_result_marked_correct_may_still_have_failed():
    bad = "RuntimeFailedConfig", None, float("nan"), [], [0.1, "failed"], True
    table = read(entry(8), entry(9, 0.1, correctness=0), *(entry(*n) for n in enumerate(bad)))
    assert outcomes(table) == dict.fromkeys(range(6), "failed") | {8: 1.0, 9: "wrong"}


def test_lists_texts_and_repeats():
    table = read(entry(0, [3, 9, 4]), entry(1, "2.5"), entry(2, 1), entry(2, 7), entry(2, 2))
    assert outcomes(table) == {0: 4, 1: 2.5, 2: 2}


def test_several_measurements():
    def readings(x, time, power):
        named = ("time", time, "miliseconds"), ("power", power, "W"), ("note", "warm", "")
        return entry(x, measurements=[{"name": n, "value": v, "unit": u} for n, v, u in named])

    table = read(readings(0, 1.0, 90), readings(1, 1.1, 50), readings(2, 2.0, 10))
    assert (table.metrics, table.units) == (("time", "power"), {"time": "ms", "power": "W"})
    assert nemo.tune(table, prefer=["time:20%", "power"]).solution == {"x": 1}


@pytest.mark.parametrize("spelling", ["compilation", "compilation_time"])
def test_the_times_serve_where_there_are_no_measurements(spelling):
    bare = entry(0, measurements=None, times={spelling: 30, "runtimes": [2, 3, 9]})
    table = read(bare, metadata={"timeunit": "Microseconds"})
    assert every_trial(table)[0].metrics == {"time": 3, "compile_time": 30}
    assert table.units == {"time": "us", "compile_time": "us"}


def test_units_of_time_are_made_one():
    table = read(
        entry(0, 5), entry(1, 1, "seconds"), entry(2, 500, ""), metadata={"timeunit": "us"}
    )
    assert (outcomes(table), table.units) == ({0: 5, 1: 1000, 2: 0.5}, {"time": "ms"})
    assert read(entry(0, unit="")).units == {}


def test_numbers_that_ktt_wrote_as_text():
    configs = {"x": "32", "y": "0.500000", "v": "9.1"}, {"x": "8", "y": "1.000000", "v": "9.10"}
    table = read(*(entry(0, configuration=each) for each in configs))
    assert table.space == {"x": [32, 8], "y": [0.5, 1.0], "v": ["9.1", "9.10"]}


def test_where_keeps_the_units():
    table = table_of(json.dumps({"results": [entry(0), entry(1)]}), where={"X": "1"})
    assert (table.space, table.units) == ({"x": [1]}, {"time": "ms"})


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ({"results": []}, "no rows"),
        ({"results": {}}, "not valid T4"),
        ({"results": [{"configuration": {}}]}, r"invalidity.*results\[0\]"),
        ({"results": [entry(0, invalidity="odd")]}, "result 1: its invalidity is 'odd'"),
        ({"results": [entry(0, invalidity="constraints")]}, "meets the constraints"),
        ({"results": [entry(0), entry(1, configuration={})]}, "result 2.*parameter 'x'"),
        ({"results": [entry(0), entry(1, unit="")]}, "result 2: its time has the unit ''"),
        ({"results": [entry(0), entry(1, unit="cycles")]}, "unit 'cycles'"),
        ({"results": [entry(0)], "schema_version": "2.0.0"}, "version '2.0.0'"),
        ({"results": [0] * 9}, "the limit is 8"),
        ({"format": "optidyno-tuning", "version": 2}, "upgrade"),
        ({"format": "optidyno-tuning", "version": 1}, "not a whole tuning result"),
    ],
    ids=lambda value: "",
)
def test_bad_files(document, message, monkeypatch):
    monkeypatch.setattr(cells, "MOST_ROWS", 8)
    with pytest.raises(InvalidInput, match=message):
        table_of(json.dumps(document))


class CompileError(Exception):
    pass


def moody(config):
    troubles = {
        1: CompileError("no"),
        2: ValueError("bad"),
        3: nemo.WrongOutput(),
        4: TimeoutError(),
    }
    if config["x"] in troubles:
        raise troubles[config["x"]]
    return {"time": 1.5 + config["x"], "power": 90 - config["x"]}


@pytest.fixture(scope="module")
def result():
    return nemo.tune(moody, {"x": (0, 5), "kind": ["a"]}, prefer=["time", "power"], noisy=False)


def test_what_is_written_meets_the_schema(result):
    if not (found := importlib.util.find_spec("kernel_tuner")):
        pytest.skip("the schema comes with Kernel Tuner")
    import jsonschema

    schema = Path(found.origin).parent / "schema" / "T4" / "1.0.0" / "results-schema.json"
    for units in (None, {"time": "ms"}):
        jsonschema.validate(json.loads(result.to_t4(units)), json.loads(schema.read_text()))


def test_failures_and_units_are_written(result):
    document = json.loads(result.to_t4({"time": "milliseconds", "power": "W"}))
    kinds = ["correct", "compile", "runtime", "correctness", "timeout", "correct"]
    assert [each["invalidity"] for each in document["results"]] == kinds
    assert [each["correctness"] for each in document["results"]] == [1, 0, 0, 0, 0, 1]
    assert document["metadata"]["timeunit"] == "milliseconds"
    assert document["results"][0]["measurements"] == [
        {"name": "time", "value": 1.5, "unit": "ms"},
        {"name": "power", "value": 90, "unit": "W"},
    ]
    assert "timeunit" not in result.to_t4() and table_of(result.to_t4()).units == {}
    for units in ({"tme": "ms"}, {"time": 1}, "ms"):
        with pytest.raises(InvalidInput, match="unit"):
            result.to_t4(units)


def test_the_first_version_that_was_written_opens(result):
    table = nemo.read(FIXTURES / "tuning-t4-version-1.json")
    assert [(n.config, n.metrics, n.status) for n in every_trial(table)] == [
        (n.config, n.metrics, n.status) for n in result.trials
    ]
    assert table.units == {"time": "ms"}


def test_a_released_results_json_opens():
    path = FIXTURES / "c328fd2" / "tuning.json"
    written = json.loads(path.read_text())
    prefer = [nemo.Prefer(**each) for each in written["prefer"]]
    found = nemo.tune(nemo.read(path), prefer=prefer, backend="exhaustive")
    assert (found.solution, found.evaluations) == (written["solution"], written["evaluations"])


VALUES = st.one_of(
    st.lists(each, min_size=1, max_size=4, unique=True)
    for each in (st.integers(), st.text(), st.booleans(), st.floats(-9, 9), st.sampled_from("123"))
)


@given(VALUES, st.text(min_size=1), st.floats(allow_nan=False, allow_infinity=False))
@pytest.mark.parametrize("method", ["to_t4", "to_json"])
def test_a_result_comes_back_whole(method, values, name, time):
    def measure(config):
        return {"time": time, "length": len(repr(config[name]))}

    before = nemo.tune(measure, {name: values}, prefer="time", noisy=False)
    after = every_trial(table_of(getattr(before, method)()))
    assert sorted(map(repr, after)) == sorted(map(repr, before.trials))


@pytest.mark.parametrize("method", ["to_t4", "to_json"])
def test_a_written_result_is_a_prior(result, method, tmp_path):
    (path := tmp_path / "earlier.json").write_text(getattr(result, method)())
    options = {"prefer": "time", "max_evals": 3, "seed": 1, "noisy": False}
    found = [nemo.tune(moody, {"x": (0, 5)}, prior=each, **options) for each in (path, result)]
    assert found[0].trials == found[1].trials


def test_the_public_file(shared_data):
    path = shared_data / "spaces" / "pnpoly_rtx3090_t4.json.gz"
    with gzip.open(path) as stream:
        values = [each["measurements"][0]["value"] for each in json.load(stream)["results"]]
    table = nemo.read(path)
    found = nemo.tune(table, prefer="time", backend="exhaustive")
    assert found.value == min(each for each in values if not isinstance(each, str))
    assert (found.evaluations, sum(n.status == "failed" for n in found.trials)) == (4092, 330)
    assert table.units["time"] == "ms"
    assert every_trial(table_of(found.to_t4())) == found.trials


def test_a_tables_units_reach_its_result_and_its_files():
    found = nemo.tune(read(entry(0, unit="microseconds")), prefer="time")
    assert found.units == {"time": "us"}
    assert table_of(found.to_t4()).units == table_of(found.to_json()).units == {"time": "us"}
