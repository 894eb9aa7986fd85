"""What a tuning table's rows and columns mean: statuses, labels, counters, counts and totals."""

import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from optidyno import InvalidInput, nemo


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "table.csv"

    def read(text, **options):
        """A space ends a row, in a text of one line."""
        path.write_text(text if "\n" in text else text.replace(" ", "\n"), encoding="utf-8")
        return nemo.read(path, **options)

    return read


def best(table, prefer="time", space=None):
    found = nemo.tune(table, space, prefer=prefer, backend="exhaustive")
    return found.solution, found.value


def with_status(name, *cells):
    """The last row is the fastest, and the one before it the next."""
    rows = (f"{2**n},{len(cells) - n}.5,{cell}\n" for n, cell in enumerate(cells))
    return f"tile,time,{name}\n{''.join(rows)}"


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        *(("status", "0", bad) for bad in ("1", "2", "139", "-11", "timeout")),
        *((name, "0", "1") for name in ("exit_code", "ExitCode", "returncode", "rc", "failed")),
        *((name, "1", "0") for name in ("ok", "Success", "valid", "passed", "is_correct")),
        *((name, "0", "139") for name in ("compile_exit_code", "run_rc", "build_status", "Signal")),
        *((name, "True", "False") for name in ("run_ok", "test_passed")),
        *(("status", good, "bad") for good in ("completed successfully", "Success (0)")),
        ("build_failed", "0", "1"),
        ("status", "no failures", "completed with errors"),
        ("status", "0.0", "137.0"),
        ("status", "0", ""),
        ("status", "200", "500"),
        ("status", "TRUE", "FALSE"),
        ("status", "ok", "139"),
        ("failed", "False", "True"),
        ("exit_code", "0", ""),
        ("error", "", "out of memory"),
        ("error", "0", "1"),
        ("ExitCode", "0:0", "0:9"),
        ("State", "COMPLETED", "CANCELLED by 1001"),
        ("State", "COMPLETED", "OUT_OF_ME+"),
        ("state", "COMPLETE", "PRUNED"),
        ("state", "TrialState.COMPLETE", "TrialState.FAIL"),
        ("status", "FINISHED", "KILLED"),
        ("status", "TERMINATED", "ERROR"),
        ("status", "ok", "terminated"),
        ("State", "finished", "crashed"),
        ("job status", "Succeeded", "OOMKilled"),
        ("outcome", "succeeded", "not ok"),
        ("invalidity", "correct", "compile"),
        ("status", "Done", "RuntimeFailedConfig"),
    ],
)
def test_a_row_that_failed_is_never_chosen(read, name, good, bad):
    table = read(with_status(name, good, good, bad))
    assert best(table) == ({"tile": 2}, 2.5)


def test_every_status_column_counts(read):
    table = read("tile,time,status,correct 1,3.5,0,1 2,2.5,0,0 4,1.5,9,1")
    assert best(table) == ({"tile": 1}, 3.5)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (("ok", "ok", "purple"), "line 4 has 'purple' for status.*write ok or failed"),
        *((("ok", "ok", word), "could mean") for word in ("default", "not failed", "error-free")),
        (("1", "1", "0"), "holds 0, 1.*rename it to exit_code"),
        (("0", "1"), "holds 0, 1"),
        (("1", "2", "3"), "holds 1, 2, 3"),
    ],
)
def test_a_status_in_doubt_gets_a_message_whose_remedy_works(read, cells, message):
    with pytest.raises(InvalidInput, match=message):
        read(with_status("status", *cells))
    assert best(read(with_status("status", *cells), where={"status": cells[0]}))[0]["tile"] < 4


def test_an_unknown_word_beside_a_failure_gets_a_message(read):
    with pytest.raises(InvalidInput, match="line 2 has 'fertig' for state"):
        read(with_status("state", "fertig", "FAILED"))


@pytest.mark.parametrize(("good", "bad"), ["01", "10"])
@pytest.mark.parametrize("missing", ["", "0", "-1"])
def test_missing_numbers_show_which_of_0_and_1_is_success(read, good, bad, missing):
    table = read(f"tile,time,status 1,2.5,{good} 2,{missing},{bad} 4,{missing},{bad}")
    assert best(table) == ({"tile": 1}, 2.5)


@pytest.mark.parametrize(
    ("text", "parameters", "metrics"),
    [
        ("state,time hot,1.5 cold,2.5", "state", "time"),
        ("rc,time 8,1.5 10,2.5", "rc", "time"),
        ("k,time,error 1,1.5,0.25 2,2.5,0", "k", "time error"),
        ("k,time,correct 1,1.5,950 2,2.5,970", "k", "time correct"),
        # Running numbers, and parameters with their names
        ("row,col,time 0,0,1.5 0,1,2.5 1,0,3.5 1,1,4.5", "row col", "time"),
        ("row,unroll,time 8,1,1.5 16,2,2.5 32,4,3.5", "row unroll", "time"),
        ("row,time 1,1.5 2,2.5 3,3.5", "row", "time"),
        ("row,k,time 1,8,1.5 2,8,2.5 3,8,3.5", "row k", "time"),
        ("Seq,k,time 1,8,1.5 2,8,2.5 3,16,3.5", "k", "time"),
        (
            "Name,User,Runtime,Sweep,k,loss a-1,me,70,x,8,0.5 b-2,me,91,x,16,0.4",
            "k",
            "Runtime loss",
        ),
        ("index,k,time btree,1,1.5 hash,2,2.5", "index k", "time"),
        ("run,k,time warm,1,1.5 cold,1,2.5 warm,2,3.5 cold,2,4.5", "run k", "time"),
        ("id,k,time 8,1,1.5 16,1,2.5 32,2,3.5", "id k", "time"),
        ("n,k,time 1,8,1.5 2,8,2.5 3,16,3.5", "n k", "time"),
        ("row,k,time 1,8,1.5 2,8,2.5 3,16,3.5", "k", "time"),
        ("index,k,time 3,8,1.5 0,8,2.5 1,16,3.5 4,32,4.5", "k", "time"),
        ("id,k,time 1,8,1.5 2,16,2.5 1,8,3.5 2,16,4.5", "k", "time"),
        ("run_id,k,time a3f,8,1.5 9c0,8,2.5 e41,16,3.5", "k", "time"),
        ("k,rep,time 8,1,1.5 8,2,2.5 16,1,3.5 16,2,4.5", "k", "time"),
        # Metrics in whole numbers
        ("k,ms,kb 8,12,5 8,13,5 16,9,7 16,30,7", "k", "ms kb"),
        ("k,bytes,time 1,4096,1.5 2,8192,2.5", "k", "bytes time"),
        ("registers,k,time 32,1,1.5 32,2,2.5 64,4,3.5 64,8,4.5", "k", "registers time"),
        ("cycles,time,k 1043,1.5,1 2051,2.5,2 987,3.5,4", "k", "cycles time"),
        ("pass,time inline,1.5 unroll,2.5", "pass", "time"),
        ("k,cycles 1,1043 1,1051 2,987 2,991", "k", "cycles"),
        ("k,time,pages 1,1.5,7 1,1.6,7 2,2.5,9 2,2.6,9", "k", "time pages"),
        ("k,length,time 1,10433,1.5 2,9871,2.5 4,12019,3.5", "k", "length time"),
        ("a,b,size,time 1,1,12,1.5 1,2,19,2.5 2,1,15,3.5 2,2,27,4.5", "a b", "size time"),
        ("a,b,threads,time 1,1,1,1.5 1,2,2,2.5 4,1,4,3.5 4,2,8,4.5", "a b threads", "time"),
        ("a,b,size,ops 1,1,12,4 1,2,19,7 2,1,15,9 2,2,27,4", "a b", "size ops"),
        ("a,b,points 1,1,7 1,2,9 2,1,7 2,2,8", "a b", "points"),
        ("bytes,k,time 64,1,1.5 64,2,2.5 128,1,3.5 128,2,4.5", "bytes k", "time"),
        ("k,max_registers,time 1,32,1.5 2,64,2.5", "k max_registers", "time"),
    ],
)
def test_which_columns_are_parameters_and_metrics(read, text, parameters, metrics):
    table = read(text)
    assert (list(table.space), list(table.metrics)) == (parameters.split(), metrics.split())


def test_a_ranked_count_that_differs_between_repeats_is_a_metric(read):
    text = "k,warps,time 8,10,1.1 8,10,1.2 8,11,1.3 16,9,1.4 16,9,1.5 16,9,1.6"
    assert best(read(text, metrics=["warps"]), "warps") == ({"k": 16}, 9)


def test_a_running_number_is_told_before_rows_are_picked(read):
    table = read("row,g,k,time 1,a,8,1.5 2,b,8,2.5 3,a,16,3.5 4,b,16,4.5", where={"g": "a"})
    assert list(table.space) == ["g", "k"]


def test_a_ranked_column_is_a_parameter_only_if_it_tells_rows_apart(read):
    text = "warps,k,time 4,1,1.5 4,2,2.5 4,4,3.5 2,8,4.5"
    assert best(read(text, metrics=["warps"]), "warps") == ({"k": 8}, 2)
    with pytest.raises(InvalidInput, match=r"taken for a parameter.*metrics=\['warps'\]"):
        best(read(text), "warps")
    table = read("warps,k,time 4,1,1.5 4,2,2.5 2,1,3.5 2,2,4.5", metrics=["warps"])
    assert best(table, ["warps", "time"]) == ({"warps": 2, "k": 1}, 2)


@pytest.mark.parametrize(
    ("name", "cells", "values"),
    [
        ("lib", "9.1 9.10 9.2", None),
        ("lib", "3.9 3.10 3.11", None),
        ("version", "0.10 0.11", None),
        ("torch", "1.10 1.12", None),
        *(("lib", cells, None) for cells in ("0.1 0.10", "9.2 9.20 0.9", "1.1 1.10 1.100")),
        ("rate", "0.1 0.10 0.01", [0.1, 0.01]),
        ("lib", "0.9 0.10 0.11", None),
        ("commit", "12e4 a3f9 0071", None),
        ("code", "007 7", None),
        ("code", "1e3 1000", None),
        ("code", "true 1", None),
        ("key", f"{2**53} {2**53 + 1}", [2**53, 2**53 + 1]),
        ("key", f"{2**64} {2**64 + 1}", [2**64, 2**64 + 1]),
        ("scale", "1.0 1 1.5", [1, 1.5]),
        ("rate", "0.5 0.50 1e-3 0.001", [0.5, 0.001]),
        ("scale", "1.10 1.20", [1.1, 1.2]),
    ],
)
def test_labels_never_merge_and_numbers_do(read, name, cells, values):
    cells = cells.split()
    table = read(f"{name},time " + " ".join(f"{cell},{n}.5" for n, cell in enumerate(cells, 1)))
    assert table.space == {name: values or cells}
    assert nemo.tune(table, prefer="time").evaluations == len(values or cells)


def test_versions_can_be_picked_and_narrowed(read):
    text = "cuda,time 9.1,2.5 9.10,1.5 9.2,3.5"
    assert best(read(text)) == ({"cuda": "9.10"}, 1.5)
    assert best(read(text, where={"cuda": "9.1"})) == ({"cuda": "9.1"}, 2.5)
    assert best(read(text), space={"cuda": [9.1, 9.2]}) == ({"cuda": "9.1"}, 2.5)


RUNS = "tile,layout,time\n8,rows,2.5\n8,columns,1.25\n16,rows,4\n"


@pytest.mark.parametrize(
    "rows",
    [
        "Total,,7.75",
        "TOTAL:,,99",
        "---,---,---\nTotal,,7.75",
        "==========\nTotal,,7.75",
        ",Grand Total,7.75",
        "Total,all,7.75",
        "Sum,,7.8\nMean,,2.58\nMin,,1.25\nMax,,4",
        "Average,,0.1",
        "Total,,1e-99999999999999999999",
        "Mean (all runs),,2.6",
        "10.67,mean,2.58",
        ",,7.75",
        "Итого,,7.75",
        "16 Total,,4\n16,columns,failed\nTotal,,7.75",
    ],
)
def test_rows_that_sum_up_are_left_out(read, rows):
    assert read(RUNS + rows).space == {"tile": [8, 16], "layout": ["rows", "columns"]}


@pytest.mark.parametrize(
    ("text", "solution"),
    [
        ("pool,time none,3.5 mean,2.5 sum,1.5", {"pool": "sum"}),
        ("threads,time 1,3.5 2,2.5 max,1.5", {"threads": "max"}),
        ("k,op,time 1,sum,4.5 1,mean,3.5 2,sum,2.5 2,mean,1.5", {"k": 2, "op": "mean"}),
        ("k,op,time 1,part,4.5 1,total,3.5 2,part,2.5 2,total,1.5", {"k": 2, "op": "total"}),
    ],
)
def test_a_setting_with_such_a_name_stays(read, text, solution):
    assert best(read(text)) == (solution, 1.5)


def test_a_last_row_in_doubt_gets_a_message(read):
    with pytest.raises(InvalidInput, match=r"line 4 has 'Total'.*delete it, or move it up"):
        read("kernel,time a,2.5 b,3.5 Total,1.5")
    assert best(read("kernel,time a,2.5 Total,1.5 b,3.5")) == ({"kernel": "Total"}, 1.5)


@given(st.lists(st.integers(1, 10**6), min_size=2, max_size=8), st.sampled_from(["Sum", "Total"]))
def test_a_sum_under_names_changes_nothing(read, cycles, label):
    text = "kernel,cycles " + " ".join(f"k{n},{each}" for n, each in enumerate(cycles))
    assert read(f"{text} {label},{sum(cycles)}").identity == read(text).identity


def test_optunas_export(read):
    optuna = pytest.importorskip("optuna")
    pytest.importorskip("pandas")

    def objective(trial):
        cost = trial.suggest_int("tile", 1, 3) + trial.suggest_categorical("rate", [0.25, 0.5])
        trial.report(cost, 0)
        if cost == 1.25:
            raise optuna.TrialPruned
        return cost

    grid = optuna.samplers.GridSampler({"tile": [1, 2, 3], "rate": [0.25, 0.5]}, seed=1)
    study = optuna.create_study(sampler=grid)
    study.optimize(objective, 6)
    table = read(study.trials_dataframe().to_csv())
    assert best(table, "value") == ({"params_rate": 0.5, "params_tile": 1}, 1.5)


def test_pandas_export_with_margins_and_statistics(read):
    pandas = pytest.importorskip("pandas")
    frame = pandas.read_csv(io.StringIO(RUNS))
    margins = frame.pivot_table("time", ["tile", "layout"], margins=True).to_csv()
    described = pandas.concat([frame, frame.describe()]).to_csv()
    for text in (margins, described, frame.to_csv(sep=";", decimal=",")):
        found = nemo.tune(read(text), prefer="time")
        assert (found.solution, found.evaluations) == ({"tile": 8, "layout": "columns"}, 3)


def test_saccts_export(read):
    text = (
        "JobID|JobName|NCPUS|Elapsed|State|ExitCode\n"
        "4101|solve|8|1-00:10:00|COMPLETED|0:0\n"
        "4101.batch|batch|8|1-00:10:00|COMPLETED|0:0\n"
        "4107|solve|16|00:06:40|COMPLETED|0:0\n"
        "4107.batch|batch|16|00:06:39|COMPLETED|0:0\n"
        "4110|solve|32|00:00:02|FAILED|1:0\n"
    )
    assert best(read(text), "Elapsed") == ({"JobName": "solve", "NCPUS": 16}, 400)


def test_a_table_of_only_a_total_and_a_job_step_is_refused(tmp_path):
    (path := tmp_path / "jobs.csv").write_text("JobID,threads,elapsed\n2.0,2,4\n2,total,4\n")
    with pytest.raises(InvalidInput, match="no rows"):
        nemo.read(path)
