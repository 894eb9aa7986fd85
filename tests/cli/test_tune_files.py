import json
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from optidyno import nemo
from optidyno.cli import main

X = {"Name": "x", "Type": "int", "Values": "range(1, 5)"}
T1 = {"ConfigurationSpace": {"TuningParameters": [X], "Conditions": [{"Expression": "x > 1"}]}}
LIVE = "--prefer time --repeats 1 -- sh -c 'touch ran; echo time=$0' {x}"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    Path("t1.json").write_text(json.dumps(T1))
    Path("table.csv").write_text("x,time\n1,0.5\n2,2.5\n3,1.5\n")


@pytest.fixture
def tune(capsys):
    return lambda line: (main(["tune", *shlex.split(line)]), *capsys.readouterr())


def test_from_a_space_to_every_file_and_back(tune):
    files = "--header a.h --flags a.txt --choice a.json --t4 a.gz --unit time=ms --prefix K_"
    assert tune(f"--space t1.json {files} {LIVE}")[0] == 0
    assert Path("a.h").read_text().endswith("\n#define K_x 2\n")
    assert Path("a.txt").read_text() == "-DK_x=2\n"
    assert json.loads(Path("a.json").read_text()) == {"x": 2}
    assert Path("a.gz").read_bytes().startswith(b"\x1f\x8b")
    status, out, _ = tune("--replay a.gz --prefer TIME --t4 b.json")
    assert status == 0 and "x=2" in out and "TIME is in ms" in out and "3 configurations" in out
    assert nemo.read("b.json").units == {"TIME": "ms"}
    status, out, err = tune("--replay a.gz --prefer time --t4 b.json --unit time=s")
    assert (status, out) == (2, "") and "measured in ms, not in s" in err


def test_a_space_narrows_a_table_and_a_param_changes_it(tune):
    assert tune("--replay table.csv --space t1.json --prefer time --flags -")[1] == "-Dx=3\n"
    assert tune(f"--space t1.json --param x=0,7,9 --flags - {LIVE}")[1] == "-Dx=7\n"


def test_priors_and_workers_are_passed_on(tune, monkeypatch):
    calls, real = [], nemo.tune
    monkeypatch.setattr(nemo, "tune", lambda *a, **k: calls.append(k) or real(*a, **k))
    Path("a.json").write_text(tune("--replay table.csv --prefer time --json")[1])
    assert tune(f"--param x=1..3 --prior a.json --prior table.csv --workers 2 {LIVE}")[0] == 0
    assert calls[-1]["workers"] == 2
    assert calls[-1]["prior"] == [Path("a.json"), Path("table.csv")]


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_the_flags_are_the_same_to_a_shell_and_to_a_compiler(tune):
    text = 'it\'s $HOME \\n "b"'
    tune(f"--param x=1 --param {shlex.quote('s=' + text)} --flags flags {LIVE} {{s}}")
    Path("a.c").write_text("#include <stdio.h>\nint main(void) { fputs(s, stdout); }\n")
    for line in ("cc @flags a.c", 'eval "cc $(cat flags) a.c"'):
        assert subprocess.check_output(f"{line} && ./a.out", shell=True, text=True) == text


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--header nowhere/a.h", "there is no folder"),
        ("--t4 .", "it is a folder"),
        ("--t4 t1.json", "the file of --space"),
        ("--prior table.csv --t4 table.csv", "the file of --prior"),
        ("--header a --flags ./a", "the file of --header"),
        ("--log a --choice a", "the file of --checkpoint"),
        ("--flags - --json", "standard output"),
        ("--header a --quote y", "quote must"),
        ("--header a --prefix 1", "prefix must"),
        ("--prefix K", "go with --header"),
        ("--t4 a --unit power=W", "for one of time"),
        ("--prior missing", "cannot read missing"),
        ("--space table.csv", "give it as --replay"),
    ],
)
def test_refused_before_the_run(tune, flags, message):
    status, _, err = tune(f"--space t1.json {flags} {LIVE}")
    assert status == 2 and message in err and not Path("ran").exists()


def test_a_space_cannot_be_replayed(tune):
    status, _, err = tune("--replay t1.json --prefer time")
    assert status == 2 and "give it as --space" in err


def test_a_build_alone_is_tuned_for_its_size_with_values_of_several_words(tune):
    values = "--param 'options=-s 30,-s 7,-s 12' --build 'truncate {*options} out'"
    status, out, _ = tune(f"{values} --size out --prefer size --json")
    record = json.loads(out)
    assert (status, record["solution"], record["value"]) == (0, {"options": "-s 7"}, 7)
    assert tune("--replay table.csv --size out --prefer time")[0] == 2


def test_a_run_that_breaks_exits_with_1_and_resumes_from_its_usual_log(tune):
    Path("run.sh").write_text("[ $1 = 3 ] && touch ruined; [ ! -e ruined ] && echo time=$1")
    line = "--param x=1..12 --prefer time --repeats 1 --choice a.json -- sh run.sh {x}"
    status, out, _ = tune(line)
    assert status == 1 and "stop: broken" in out and Path("a.json").exists()
    Path("ruined").unlink()
    status, out, err = tune(line)
    assert status == 0 and "resuming from" in err and "Left out: 1 failed" in out


@pytest.mark.parametrize("condition", ["x < 9**9**9", "len('a' * 10**10) > x"])
def test_a_condition_that_would_never_end_is_refused(tune, condition):
    Path("t1.json").write_text(json.dumps(T1).replace("x > 1", condition))
    status, _, err = tune(f"--space t1.json {LIVE}")
    assert status == 2 and condition in err and not Path("ran").exists()


def test_a_size_is_printed_to_the_byte(tune):
    _, out, err = tune("--param x=14512,14514 --build 'truncate -s {x} a' --size a --prefer size")
    assert "size: 14512\n" in out and "size 14514\n" in err
