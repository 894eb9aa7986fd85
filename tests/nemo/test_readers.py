import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from optidyno import InvalidInput, nemo
from optidyno.nemo.formats import tables

TABLE = """\
tile,layout,time,power,energy
8,rows,2.5,100.5,251.25
8,columns,1.25,150,187.5
16,rows,1.0,200.25,200.25
16,columns,1.125,170.5,191.8
32,rows,,,
32,columns,failed,0,0
"""
SPACE = {"tile": [8, 16, 32], "layout": ["rows", "columns"]}


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "table"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return nemo.read(path, **options)

    return read


def answer(table, prefer=("time:20%", "power"), space=None, **options):
    found = nemo.tune(table, space, prefer=prefer, backend="exhaustive", **options)
    failures = sum(each.status != "ok" for each in found.trials)
    return list(found.solution.values()), found.value, failures


def each_line(change):
    return "".join(f"{change(n, line)}\n" for n, line in enumerate(TABLE.splitlines()))


@pytest.mark.parametrize(
    "content",
    [
        TABLE,
        TABLE.replace(",", "\t"),
        TABLE.replace(",", ";").replace(".", ","),
        TABLE.replace(",", " , ").replace("\n", "\r\n\r\n"),
        TABLE.replace("\n", "\r").encode("utf-16"),
        TABLE.replace("time,power", "Time,POWER").encode("utf-8-sig"),
        gzip.compress(TABLE.encode(), mtime=0),
        "Results of run 3, on Monday\n,,,,\n" + TABLE + "# the end\n",
        "# " + TABLE + TABLE.partition("\n")[2],
        TABLE + TABLE,
        each_line(lambda n, line: f"{n - 1 if n else ''},{line},"),
        each_line(lambda n, line: f"{n or 'id'},{line}"),
        each_line(lambda n, line: '"' + line.replace(",", '","') + '"'),
    ],
    ids=lambda content: "",
)
def test_ordinary_variations_give_the_same_answer(read, content):
    assert answer(read(content)) == ([16, "columns"], 1.125, 2)


@given(st.permutations(range(5)))
def test_the_columns_may_come_in_any_order(tmp_path_factory, order):
    path = tmp_path_factory.getbasetemp() / "shuffled.csv"
    path.write_text(each_line(lambda n, line: ",".join(line.split(",")[at] for at in order)))
    assert nemo.read(path, metrics=["time", "power"]).space == SPACE


@pytest.mark.parametrize(
    ("content", "parameters"),
    [
        ("size,power_limit,time\n1,100,5\n1,200,4\n2,100,3\n2,200,2\n", ["size", "power_limit"]),
        ("rate,decay,loss\n0.1,0.93,5.5\n0.27,0.91,4.5\n0.03,0.8,3.5\n", ["rate", "decay"]),
        ("a,b,error_rate,loss\n1,1,.1,4\n1,2,.2,4\n2,1,.3,5\n2,2,.4,5\n", ["a", "b"]),
        ("a,loss,registers\n1,5,32\n2,5,32\n3,5,64\n4,6,64\n", ["a"]),
    ],
)
def test_which_columns_are_parameters(read, content, parameters):
    metrics = ["loss"] if "loss" in content else []
    assert list(read(content, metrics=metrics).space) == parameters


def test_repeats_give_their_median_and_a_status_column_counts(read):
    table = read(
        "x,run,time,status\n1,1,1.5,OK\n1,2,9.5,ok\n1,3,8.5,ok\n2,1,5.5,ok\n3,1,0.5,wrong\n"
    )
    assert answer(table, "time") == ([2], 5.5, 1)


def test_rows_can_be_narrowed(read):
    assert answer(read(TABLE, where={"Layout": "ROWS"})) == ([16, "rows"], 1.0, 1)
    assert answer(read(TABLE), space={"tile": [8, 64]}) == ([8, "columns"], 1.25, 0)
    assert answer(read(TABLE), restrictions="tile < 16") == ([8, "columns"], 1.25, 0)
    assert answer(read(TABLE, parameters=["tile"])) == ([16], 1.0625, 1)


def test_a_kernel_tuner_cache_that_is_still_open(read):
    entries = {
        "1": {"x": 1, "time": 2.0, "times": [2.0], "strategy_time": 9},
        "2": {"x": 2, "time": "RuntimeFailedConfig"},
        "3": {"x": 3, "time": 0.1, "__error__": "InvalidConfig"},
    }
    text = json.dumps({"tune_params_keys": ["x"], "cache": entries})
    for content in (text, text[:-2] + ",\n"):
        assert answer(read(content), "time") == ([1], 2.0, 2) and read(content).metrics == ("time",)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("tile,time\n", "needs a header"),
        ("1,2\n3,4\n", "needs a header"),
        (b"\x00\x01\x02", "not text"),
        (gzip.compress(TABLE.encode(), mtime=0)[:30], "damaged gzip"),
        (TABLE + "64,rows\n", "line 8 has 2 cells"),
        (TABLE.replace("2.5,", "2.5 ms,"), "line 2 has '2.5 ms' for time"),
        ("x;time\n1;1,234\n2;999\n", "decimals or thousands"),
        ("x;time;bytes\n1;2,5;10.433\n2;1,5;977\n", "10.433 for bytes.*decimals or thousands"),
        ("x,x,time\n1,2,3\n", "two columns are named 'x'"),
        ("time,power\n1.5,2.5\n", "no column looks like a parameter"),
        ('{"a": 1}', "not a Kernel Tuner cache"),
        ('{"a": ', "not valid JSON"),
        ('{"tune_params_keys": ["x"], "cache": {"1": {"time": 1}}}', "no value for the parameter"),
        ("x,time\n" + "1,2\n" * 300_000, "the limit is 262,144"),
    ],
    ids=lambda value: "",
)
def test_bad_files(read, content, message):
    with pytest.raises(InvalidInput, match=message):
        read(content)


def test_the_size_limit_is_on_what_a_gzip_file_expands_to(read, monkeypatch):
    monkeypatch.setattr(tables, "MOST_BYTES", 2**20)
    with pytest.raises(InvalidInput, match="limit of 1 MiB"):
        read(gzip.compress(b" " * 2**21))


def test_the_public_tables(shared_data):
    folder = shared_data / "spaces"
    convolution = nemo.read(folder / "convolution_a100.json.gz")
    assert answer(convolution, "time")[1:] == (pytest.approx(0.5536), 161)
    vector_add = nemo.read(folder / "kernel_tuner_vector_add_time_energy.json")
    assert nemo.tune(vector_add, prefer=["time:20%", "energy"]).evaluations == 15
    zeus = nemo.read(folder / "zeus_summary_power_v100.csv", where={"dataset": "squad"})
    assert zeus.metrics == ("time_per_epoch", "average_power")
    assert [name for name, n in zeus.space.items() if len(n) > 1] == ["batch_size", "power_limit"]


@pytest.mark.parametrize(
    "text",
    [
        "time,tile,unroll\n2.5,8,1\n1.5,16,1\n",
        "tile,unroll,time,power\n-,,[ms],w\n8,1,2.5,9.5\n16,1,1.5,8.5\n",
        "tile,unroll,time\n8,1,2.5\n\uff11\uff16,1,\uff11.\uff15\n",
    ],
    ids=["metrics first", "a row of units", "full-width digits"],
)
def test_every_parameter_and_row_is_kept_as_numbers(read, text):
    found = nemo.tune(read(text), prefer="time")
    assert (found.solution, found.value, found.notes) == ({"tile": 16, "unroll": 1}, 1.5, ())


def test_a_number_after_a_word_is_not_taken_for_a_failure(read):
    with pytest.raises(InvalidInput, match="line 3"):
        read("tile,time\n8,2.5\n16,about 1.5\n32,3.5\n")
