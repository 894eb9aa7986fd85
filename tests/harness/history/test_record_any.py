"""`optidyno record` and then `report`, on projects that are laid out unlike ours."""

import json
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
from asv.results import iter_results

from optidyno.cli import main
from optidyno.harness.history import pytest_suite, store, versions
from optidyno.harness.report import sources
from tests.harness.scratch import commit, configure, git, write

PACKAGING = '[project]\nname = "Py-Toy"\nversion = "1"\n[tool.setuptools]\npackages = ["toy"]\n'
ASV_SUITE = """
import os, sys
sys.path.insert(0, os.path.dirname(os.path.dirname(__file__)))
import sibling, toy

async def track_value():
    assert os.path.exists(sys.prefix + "/theirs")
    return (toy.VALUE + sibling.VALUE) * int(os.environ["SCALE"])
"""
PYTEST_SUITE = """
import pytest, time, toy

@pytest.mark.parametrize("share", [0.001])
def test_sleep(benchmark, share):
    benchmark(time.sleep, share * toy.VALUE)

@pytest.mark.optidyno("score", higher_is_better=True)
def test_score(benchmark):
    benchmark.extra_info["score"] = benchmark(lambda: toy.VALUE)

def test_skipped(benchmark):
    pytest.skip()

def test_wrong(benchmark):
    assert benchmark(lambda: toy.VALUE) > 1
"""


@pytest.fixture
def flat(tmp_path, monkeypatch):
    """Two commits of Py-Toy, whose package is toy/, and a third value in the working tree."""
    (tmp_path / "checkout").mkdir()
    monkeypatch.chdir(tmp_path / "checkout")
    git("init", "-qb", "main")
    write("pyproject.toml", PACKAGING)
    hashes = []
    for value in (1, 20):
        write("toy/__init__.py", f"VALUE = {value}")
        write("sibling.py", f"VALUE = {100 * value}")  # it is not packaged
        write("benchmarks/suite.py", "raise ValueError('an older suite')")
        hashes.append(commit())
    for name in ("toy/__init__.py", "sibling.py"):
        write(name, "VALUE = 99")
    return hashes


def values(name):
    series = sources.gather([]).history.series("").items()
    return [n.value for (_, each), readings in series if name in each.name for n in readings]


def test_a_flat_asv_project_in_its_own_environment_keeps_its_history(flat, tmp_path):
    venv.create(theirs := tmp_path / "theirs", symlinks=True)
    (theirs / "theirs").touch()
    (site,) = theirs.glob("lib/*/site-packages")
    for each in Path(sysconfig.get_path("purelib")).iterdir():
        if each.name.startswith(("setuptools", "_distutils_hack", "distutils-")):
            (site / each.name).symlink_to(each)
    configure(project="Py-Toy", matrix={"env_nobuild": {"SCALE": "3"}})
    write("benchmarks/__init__.py", "")
    write("benchmarks/suite.py", ASV_SUITE)
    assert main(["record", flat[0], "--python", str(theirs)]) == 0
    write("benchmarks/suite.py", ASV_SUITE.replace("():", '():  # why\n    """What."""'))
    assert main(["record", flat[1], "--python", str(theirs)]) == 0

    assert values("track_value") == [303, 6060]
    listing = json.loads(Path("results/benchmarks.json").read_text())
    as_asv_sees = [(n.get_result_keys(listing), n.env_vars) for n in iter_results("results")]
    assert as_asv_sees == [({"suite.track_value"}, {"SCALE": "3"})] * 2


def test_a_pytest_suite(flat, capsys, monkeypatch):
    monkeypatch.setattr(pytest_suite, "_RESTARTS", 2)
    write("tests/test_speed.py", PYTEST_SUITE)
    write("tests/test_other.py", "from toy import absent\ndef test_it(benchmark): pass")
    assert main(["record", flat[0]]) == 1
    said = capsys.readouterr().err
    assert "test_other.py does not load: ImportError" in said
    assert said.endswith("failed: tests/test_speed.py::test_wrong\n")

    write("tests/test_speed.py", PYTEST_SUITE.replace("share):", 'share):  # why\n    """What."""'))
    assert main(["record", flat[1], "--pytest", "tests/test_speed.py", "-b", "sleep|::score"]) == 0
    before, after = values("test_sleep[0.001]")
    assert before >= 0.001 and after >= 0.02
    assert values("::score") == [1, 20] and values("skipped") == values("wrong") == []
    assert {n.benchmark.higher_is_better for n in sources.gather([]).history.readings} == {0, 1}

    configure(results_dir=".asv/results")
    subprocess.run([sys.executable, "-m", "asv", "publish"], check=True, capture_output=True)
    assert len(list(Path("html/graphs/summary").glob("*.json"))) >= 2


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ([], "no asv.conf.json here, and no test"),
        (["--pytest", "nowhere"], "no test in nowhere"),
        (["--pytest", "toy", "--python", "nowhere"], "no Python at nowhere"),
    ],
)
def test_bad_input(flat, capsys, args, message):
    assert main(["record", "HEAD", *args]) == 2
    assert message in capsys.readouterr().err and not Path(".asv").exists()


def entry(code, version=None):
    return {
        "code": code,
        "version": version or versions.hash_of(code),
        "params": [],
        "param_names": [],
    }


@pytest.mark.parametrize(
    ("old", "new", "is_kept"),
    [
        (entry("f(1)  # one"), entry("f(\n  1,\n)  # other"), True),
        (entry("f(1)"), entry("f(2)"), False),
        (entry("f(1)"), entry("f(1)", "2"), False),
        (entry("f(1)", "1"), entry("f(1)", "2"), False),
    ],
)
def test_other_work_or_a_version_set_by_hand_starts_a_new_history(tmp_path, old, new, is_kept):
    store.store_listing(tmp_path, {"x": old}, is_newest=True)
    assert store.with_stored_versions(tmp_path, {"x": new}) == {"x": old if is_kept else new}


def test_recording_some_tests_keeps_the_rest_listed(tmp_path):
    for name in ("gone", "asv", "a.py::test", "b.py::test"):
        store.store_listing(tmp_path, {name: entry("")}, is_newest=True)
    listed = json.loads((tmp_path / "benchmarks.json").read_text()).keys()
    assert listed == {"asv", "a.py::test", "b.py::test", "version"}
