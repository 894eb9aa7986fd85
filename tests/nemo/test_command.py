import json
import os
import shutil
import signal
import sys
from pathlib import Path

import pytest

from optidyno import InvalidInput, ObjectiveError, nemo
from optidyno.cli import main
from optidyno.nemo.objectives.command import printed_metrics
from tests.commands import assert_ends, outcomes, python

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_values_arrive_as_arguments_and_never_as_shell_text():
    values = ["a b", "$(touch made)", "; touch made", "'\"", "{x}", "*", "é\n"]
    note = "open('seen', 'a').write(repr(sys.argv[1:]) + chr(10))"
    build = f'{sys.executable} -c "import sys; {note}" {{x}}'
    outcomes(nemo.Command(python(note, "-{x}"), build=build), values)
    expected = [repr([each]) for value in values for each in (value, f"-{value}")]
    assert Path("seen").read_text().splitlines() == expected and not Path("made").exists()


def test_a_value_is_kept_out_of_the_user_s_own_shell_script():
    assert outcomes(nemo.Command(["sh", "-c", "echo n={x}"]), [4], "n")[4].metrics["n"] == 4
    with pytest.raises(InvalidInput, match="would be read as shell text"):
        outcomes(nemo.Command(["bash", "-ec", "echo {x}"]), ["a; touch made"])
    assert outcomes(nemo.Command(["sh", "-c", 'test "$1" = "a;b"', "sh", "{x}"]), ["a;b"])


def test_an_empty_value_is_no_argument_and_assignments_set_the_environment():
    command = nemo.Command(
        ["N=7{x}", *python("print('n', len(sys.argv) * int(os.environ['N']), sep='=')", "{x}")]
    )
    assert [each.metrics["n"] for each in outcomes(command, ["", "0"], "n").values()] == [7, 140]


def test_memory_is_the_command_s_own():
    found = outcomes(nemo.Command(python("b'x' * (int(sys.argv[1]) << 20)", "{x}")), [1, 65])
    small, large = (each.metrics["memory"] / 2**20 for each in found.values())
    assert small < 25 and large - small == pytest.approx(64, abs=4)


def test_each_way_to_go_wrong():
    script = """
how = sys.argv[1]
if how == "exits": sys.exit("no room")
if how == "crashes": os.abort()
if how == "hangs":
    if not os.fork(): open("orphan", "w").write(str(os.getpid()))
    time.sleep(600)
"""
    command = nemo.Command(
        python(script, "{x}"), build="true && test {x} != unbuilt", check="test {x} != lies"
    )
    found = outcomes(command, ["works", "unbuilt", "exits", "crashes", "hangs", "lies"], timeout=1)
    assert [(each.status, each.detail) for each in found.values()] == [
        ("ok", ""),
        ("failed", "the build step: exit status 1"),
        ("failed", "exit status 1: no room"),
        ("failed", "Aborted"),
        ("timeout", "it took over 1 s"),
        ("wrong", "the check step: exit status 1"),
    ]
    state = Path(f"/proc/{Path('orphan').read_text()}/stat")
    assert not state.exists() or ") Z " in state.read_text()


def test_it_builds_only_when_the_build_changes():
    command = nemo.Command("true {b}", build=["sh", "-c", "echo {a} >> builds"])
    nemo.tune(command, {"a": [1, 2], "b": [1, 2, 3]}, prefer="time", noisy=False)
    assert Path("builds").read_text().split() == ["1", "2"]


@pytest.mark.parametrize(
    ("output", "metrics"),
    [
        ("loss=1\nloss = 2.5e-1\r\n", {"loss": 0.25}),
        ("a: -1, GB/s=2 c=.5", {"a": -1, "GB/s": 2, "c": 0.5}),
        ('noise\n{"a": 1}\n{oops', {"a": 1}),
        ('{\n "a": 1\n}\n', {"a": 1}),
        ("time: 5 ms\nran at n=3\nb=1,234\nv=1.2.3", {}),
    ],
)
def test_printed_metrics(output, metrics):
    assert printed_metrics(output) == metrics


def test_a_missing_metric_says_how_to_give_one():
    with pytest.raises(ObjectiveError, match=r"no metric 'loss'.*printing NAME=NUMBER"):
        outcomes(nemo.Command("true {x}"), [1], "loss")


def tune(capsys, *arguments):
    status = main(["tune", *map(str, arguments)])
    return status, *capsys.readouterr()


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_the_c_example(capsys):
    status, out, _ = tune(
        capsys,
        *("--param", "opt=-O1,-O3", "--param", "tile=0,64", "--repeats", 2, "--json"),
        *("--build", f"cc {{opt}} '{EXAMPLES}/matmul.c' -o a.out"),
        *("--prefer", "time:10%", "--prefer", "memory", "--", "./a.out", "{tile}"),
    )
    record = json.loads(out)
    assert (status, record["evaluations"], record["solution"]["tile"]) == (0, 4, 64)
    assert record["metrics"]["gflops"] > 0


def test_the_command_line_keeps_values_as_they_were_typed(capsys):
    note = python("open('seen', 'a').write(sys.argv[1] + ' ')", "{x}")
    for typed in ("007,1e-3,0.50,a\\,b", "3.1,3.10", "1..3"):
        tune(capsys, "--param", f"x={typed}", "--prefer", "time", "--repeats", 1, "--", *note)
    assert Path("seen").read_text() == "007 1e-3 0.50 a,b 3.1 3.10 1 2 3 "


def test_a_start_may_be_a_version(capsys):
    arguments = "--param x=3.1,3.10 --start x=3.10 --prefer time --repeats 1 --json -- true {x}"
    assert json.loads(tune(capsys, *arguments.split())[1])["start"]["config"] == {"x": "3.10"}


def test_an_interrupted_command_resumes_and_a_finished_one_starts_afresh(request, capsys):
    script = f"""
open('seen', 'a').write(sys.argv[1])
if open('seen').read() == '123':
    os.kill({os.getpid()}, 2)
    time.sleep(30)
    open('seen', 'a').write('never stopped')
"""
    signal.siginterrupt(signal.SIGINT, False)  # as some C libraries leave it
    request.addfinalizer(lambda: signal.siginterrupt(signal.SIGINT, True))
    arguments = (
        "--param",
        "x=1..4",
        "--prefer",
        "time",
        "--repeats",
        1,
        "--",
        *python(script, "{x}"),
    )
    assert [tune(capsys, *arguments)[0] for _ in range(3)] == [130, 0, 0]
    assert Path("seen").read_text() == "123" + "34" + "1234"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--param x=1 -- true {x}", "say what to tune for"),
        ("--prefer time", "either a command"),
        ("--prefer time -- true", "at least one parameter"),
        ("--prefer time --param x -- true {x}", "needs a name, = and then values"),
        ("--prefer time --param x= -- true {x}", "has no values"),
        ("--prefer time --param x=1 --param x=2 -- true {x}", "gives 'x' twice"),
        ("--prefer time --param x=1 -- true {y}", "no command uses the parameter 'x'"),
        ("--prefer time --param x=1 -- ./absent {x}", "cannot run ./absent"),
        ("--prefer time --param x=1 --build '{x} -- true", "cannot split the build"),
        ("--prefer time --param x=1 --build | -- true {x}", "not run by a shell"),
        ("--prefer time --param x=1 --log no/log -- true {x}", "there is no folder"),
        ("--prefer time --replay absent.csv", "cannot read absent.csv"),
        ("--prefer time --replay matmul", "no column 'time'"),
        ("--prefer time_ms --replay matmul --where DEPTH=5", "no row is left with DEPTH=5"),
    ],
)
def test_bad_input_gets_one_message(capsys, arguments, message):
    status, out, error = tune(capsys, *arguments.split())
    assert (status, out) == (2, "") and message in error.splitlines()[-1]


def test_replay_prints_the_result(capsys):
    arguments = "--replay matmul --prefer time_ms:20% --prefer power_w --max-evals 60 --seed 1"
    record = json.loads(tune(capsys, *arguments.split(), "--json")[1])
    assert (record["evaluations"], record["backend"], record["seed"]) == (60, "model", 1)
    assert record["value"] == record["metrics"]["time_ms"] <= record["thresholds"]["time_ms"]
    assert f"power_w: {record['metrics']['power_w']:.4g}" in tune(capsys, *arguments.split())[1]


def test_a_timeout_kills_a_child_that_left_the_group():
    script = """
if sys.argv[1] == "hangs":
    if not os.fork():
        os.setsid()
        open("child", "w").write(str(os.getpid()))
    time.sleep(20)
"""
    outcomes(nemo.Command(python(script, "{x}")), ["works", "hangs"], timeout=1)
    assert_ends(int(Path("child").read_text()), seconds=0.2)


def test_an_orphan_of_a_command_that_ended_is_killed():
    script = """
if child := os.fork(): open("child", "w").write(str(child))
else: time.sleep(20)
"""
    outcomes(nemo.Command(python(script, "{x}")), ["works"])
    assert_ends(int(Path("child").read_text()), seconds=0.2)
