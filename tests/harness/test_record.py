"""`optidyno record`, on a scratch project that asv then reads."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from optidyno.cli import main
from optidyno.harness import machine
from tests.harness.scratch import commit, configure, git, move_into, start, write

SUITE = """
import toy
from .tracking import samples, skip_if

def track_value():
    return samples([toy.VALUE - 1, toy.VALUE, toy.VALUE + 5])

def track_absent():
    return 0

track_absent.setup = lambda: skip_if("no such counter")
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(
        "benchmarks/tracking.py", (Path(__file__).parents[2] / "benchmarks/tracking.py").read_text()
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


def test_refuses_to_measure_another_copy_of_the_code(project, capsys):
    Path("toy.py").write_text("VALUE = 99")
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
