"""`optidyno record`, on a scratch project that asv then reads."""

import json
import math
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from asv.runner import BenchmarkResult

from optidyno.cli import main
from optidyno.harness import machine
from optidyno.harness.history.store import StoredResults, store_listing
from tests.harness.scratch import commit, configure, git, move_into, start, write

SUITE = """
import toy
from .tracking import Suite, samples, skip_if, skip_unless_long, tracked

def track_value():
    return samples([toy.VALUE - 1, toy.VALUE, toy.VALUE + 5])

def track_absent():
    return 0

track_absent.setup = lambda: skip_if("no such counter")
"""
SHARING = """
import os, pathlib, time
from .tracking import Suite, skip_if, skip_unless_long, tracked

def obey(name):
    order = os.environ.get(name)
    skip_if(order == "skip")
    if order == "raise":
        raise ValueError("told to")
    if order == "die":
        os._exit(3)
    if order:
        pathlib.Path(order).touch()
        while os.path.exists(order):
            time.sleep(0.02)

class Work(Suite):
    title, version = "Work", "1"

    @tracked("a", "id")
    def track_a(self):
        return os.getpid()

    @tracked("b", "id", setup=lambda: obey("B"))
    def track_b(self):
        return os.getpid()

    @tracked("c", "id")
    def track_c(self):
        return os.getpid()

    @tracked("long", "id", setup=skip_unless_long)
    def track_long(self):
        return 1

class OnGpu(Suite):
    title, version, device = "On a GPU", "1", "cuda"

    @tracked("memory", "bytes")
    def track_memory(self):
        return os.getpid()
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(
        "benchmarks/tracking.py", (Path(__file__).parents[3] / "benchmarks/tracking.py").read_text()
    )
    return start("VALUE = 10", SUITE)


def stored(commit_hash):
    (path,) = Path("results", machine.describe()["machine"]).glob(f"{commit_hash[:8]}-*")
    data = json.loads(path.read_text())
    assert sys.prefix not in path.read_text()
    return {
        name: dict(zip(data["result_columns"], row, strict=False))
        for name, row in data["results"].items()
    }


def test_each_commit_runs_its_own_code_and_asv_reads_the_results(project):
    second = commit("VALUE = 20")
    Path("src/toy.py").write_text("VALUE = 99")
    assert main(["record", project, f"{project}..main"]) == 0

    assert git("status", "--porcelain") == "M src/toy.py"
    assert stored(project)["suite.track_value"]["result"] == [10]
    value, absent = (stored(second)[f"suite.track_{name}"] for name in ("value", "absent"))
    assert (value["result"], value["stats_repeat"], value["stats_q_75"]) == ([20], [3], [22.5])
    assert str(absent["result"]) == "[nan]"  # how asv stores a skip

    asv = [sys.executable, "-m", "asv"]
    table = subprocess.check_output([*asv, "compare", project, second], text=True)
    assert "2.00" in table
    subprocess.run([*asv, "publish"], check=True, capture_output=True)
    assert Path("html/index.json").exists()


def test_refuses_to_measure_another_copy_of_the_code(project, capsys, monkeypatch):
    write("other/toy.py", "VALUE = 99")
    write(
        "other/sitecustomize.py",
        f"import sys; sys.path.insert(0, {os.path.abspath('other')!r}); import toy",
    )
    monkeypatch.setenv("ASV_PYTHONPATH", "other")
    assert main(["record", "HEAD"]) == 1
    assert "instead of the commit's own code" in capsys.readouterr().err
    assert not list(Path("results").iterdir())


def test_a_broken_commit_does_not_stop_the_next(project, capsys):
    broken, mended = commit("VALUE = "), commit("VALUE = 30")
    assert main(["record", f"{project}..main", "-b", "value"]) == 1
    assert f"{broken[:8]}: toy does not import" in capsys.readouterr().err
    assert stored(mended)["suite.track_value"]["result"] == [30]


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["nowhere"], "cannot find 'nowhere'"),
        (["main..main"], "holds no commits"),
        (["HEAD:src"], "holds no commits"),
        (["HEAD", "-b", "("], "not a regular expression"),
        (["HEAD", "-b", "nothing"], "no benchmark matches"),
        (["HEAD", "--machine", "../up"], "machine name"),
    ],
)
def test_bad_input(project, capsys, args, message):
    assert main(["record", *args]) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("config", [None, "", "[]", "{}", '{"version": 1, "repo": 3}'])
def test_a_missing_or_bad_configuration(tmp_path, monkeypatch, capsys, config):
    monkeypatch.chdir(tmp_path)
    if config is not None:
        Path("asv.conf.json").write_text(config)
    assert main(["record", "HEAD"]) == 2
    assert "asv.conf.json" in capsys.readouterr().err


@pytest.mark.parametrize("layout", ["bare", "subfolder"])
def test_other_layouts(project, monkeypatch, layout):
    if layout == "bare":
        git("clone", "-q", "--bare", ".", "bare.git")
        configure(repo="bare.git", repo_subdir=None, install_timeout=None)
    else:
        monkeypatch.chdir(move_into("part"))
    assert main(["record", "HEAD", "-b", "value"]) == 0
    assert stored(git("rev-parse", "HEAD"))["suite.track_value"]["result"] == [10]


@pytest.fixture
def sharing(project):
    write("benchmarks/suite.py", SHARING)
    return lambda: {
        name.rpartition("_")[2]: (row["result"] or [None])[0]
        for name, row in stored(project).items()
    }


def held_at_b(*args):
    """A recording that has stored track_a, and waits in track_b while the file "held" exists."""
    command = [sys.executable, "-m", "optidyno", "record", "HEAD", *args]
    variables = os.environ | {"B": str(Path("held").absolute())}
    recording = subprocess.Popen(command, env=variables, stdout=subprocess.DEVNULL)
    while not Path("held").exists():
        assert recording.poll() is None
        time.sleep(0.02)
    return recording


def test_tiers_devices_and_shared_processes(sharing):
    assert main(["record", "HEAD", "--device", "cuda"]) == 0
    assert sharing().keys() == {"memory"}
    assert main(["record", "HEAD"]) == 0
    found = sharing()
    assert found["a"] == found["b"] == found["c"] != found["memory"] and math.isnan(found["long"])
    assert main(["record", "HEAD", "--long", "--device", "cpu"]) == 0
    assert (sharing()["long"], sharing()["memory"]) == (1, found["memory"])


@pytest.mark.parametrize(("order", "status"), [("skip", 0), ("raise", 1), ("die", 1)])
def test_a_skip_or_a_failure_keeps_what_was_measured(sharing, monkeypatch, order, status):
    assert main(["record", "HEAD", "-b", "track_b"]) == 0
    before = sharing()
    monkeypatch.setenv("B", order)
    assert main(["record", "HEAD", "--device", "cpu"]) == status
    after = sharing()
    assert after["b"] == before["b"] > 0
    assert (after["a"] == after["c"]) == (not status)  # a failure may have spoilt its process


@pytest.mark.parametrize(
    ("processors", "named"),
    [
        (["Xeon, model 1", "Xeon, model 1"], "Xeon, model 1"),
        (["Xeon", "Xeon, model 1"], "Xeon, model 1"),
        (["Xeon, model 2", "Xeon, model 1"], "Xeon, model 1; Xeon, model 2"),
        (["Xeon, model 1", "Xeon, model 14", "Xeon, model 1"], "Xeon, model 1; Xeon, model 14"),
    ],
)
def test_a_file_names_every_cpu_that_added_to_it(tmp_path, caplog, processors, named):
    for number, cpu in enumerate(processors):
        host = {"machine": "h100", "cpu": cpu}
        results = StoredResults(tmp_path, tmp_path / "draft", host, "a" * 40, 0, "3.12", {})
        benchmark = {"name": f"track_{number}", "params": [], "version": "1"}
        results.add_result(benchmark, BenchmarkResult([1.0], [None], [None], 0, "", None))
    document = json.loads(results.path.read_bytes())
    assert (document["params"]["cpu"], len(document["results"])) == (named, len(processors))
    assert ("will name each" in caplog.text) == (";" in named)


def test_two_recordings_at_once_both_count(sharing):
    first = held_at_b("--device", "cpu")
    command = [sys.executable, "-m", "optidyno", "record", "HEAD", "--device", "cuda"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as second:
        assert "Waiting for another recording" in second.stdout.readline()
        Path("held").unlink()
        second.communicate()
    assert (first.wait(), second.returncode) == (0, 0)
    assert sharing().keys() == {"a", "b", "c", "long", "memory"}


@pytest.mark.parametrize(("number", "status"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_a_killed_recording_keeps_all_that_had_ended(sharing, number, status):
    recording = held_at_b()
    recording.send_signal(number)
    assert recording.wait() == status
    Path("held").unlink()
    kept = sharing()
    assert kept.keys() == {"a"}
    draft = Path("results/.benchmarks.json.0123abcd.tmp")
    draft.write_text("{")
    assert main(["record", "HEAD", "-b", "track_c"]) == 0
    assert sharing()["a"] == kept["a"] and not draft.exists()


@pytest.mark.parametrize("text", ["", "[]", '{"version": 2}'])
def test_a_damaged_file_is_named_and_left_alone(project, capsys, text):
    python = "{}.{}".format(*sys.version_info)
    path = Path("results", machine.describe()["machine"], f"{project[:8]}-existing-py{python}.json")
    write(path, text)
    assert main(["record", "HEAD"]) == 1
    assert f"{path.name} is damaged" in capsys.readouterr().err and path.read_text() == text


@pytest.mark.parametrize(("is_newest", "left"), [(False, ["old", "new"]), (True, ["old"])])
def test_an_old_commit_does_not_hide_a_new_backend(tmp_path, is_newest, left):
    def listing(*names):
        return {"x": {"version": "1", "param_names": ["backend"], "params": [list(names)]}}

    store_listing(tmp_path, listing("old", "new"), is_newest=True)
    store_listing(tmp_path, listing("old"), is_newest)
    assert json.loads((tmp_path / "benchmarks.json").read_text())["x"]["params"] == [left]
