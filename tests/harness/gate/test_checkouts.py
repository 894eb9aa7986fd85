"""What gets built and loaded, what is left behind, and what can go wrong before measuring."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from optidyno.cli import main
from optidyno.harness.builds import snapshots
from tests.harness.scratch import commit, configure, git, move_into, start, write

SUITE = "import toy\ndef track_cost(): return toy.COST"


def everything_here():
    return {path: (path.lstat().st_mtime_ns, path.lstat().st_size) for path in Path().rglob("*")}


def test_head_is_the_working_tree_which_is_left_alone(gate, monkeypatch):
    write("setup.py", "import setuptools; setuptools.setup()")
    start("COST = 1", SUITE)
    write("src/toy.py", "from untracked import COST")
    write("src/untracked.py", "COST = 2")
    write("build/lib/toy.py", "COST = 1")  # newer than the source, so setuptools would keep it
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    monkeypatch.setenv("PYTHONPATH", f"src{os.pathsep}{os.environ.get('PYTHONPATH', '')}")
    monkeypatch.setenv("GIT_DIR", os.path.abspath(".git"))  # as in a hook
    before = everything_here()
    assert gate("HEAD").verdicts == {"track_cost": "regression"}
    assert gate("HEAD", "HEAD", "--suite", "benchmarks").status == 0
    assert everything_here() == before


def test_a_configuration_in_a_subfolder_is_found(gate):
    start("COST = 1", SUITE)
    configure(repo="..")
    Path("bench").mkdir()
    git("mv", "asv.conf.json", "benchmarks", "bench")
    assert gate(commit(), commit("COST = 2")).status == 1


def test_one_project_of_a_larger_repository(gate):
    start("COST = 1", SUITE)
    configure(install_timeout=None)
    write(f"{move_into('part')}/src/toy.py", "COST = 2")
    assert gate("HEAD").verdicts == {"track_cost": "regression"}


def test_a_copy_keeps_modes_links_tags_and_submodules(gate, tmp_path):
    start("", SUITE)
    git("clone", "-q", ".", str(tmp_path / "library"))
    git("-c", "protocol.file.allow=always", "submodule", "-q", "add", str(tmp_path / "library"))
    write(".gitattributes", "benchmarks export-ignore")
    Path("src/toy.py").chmod(0o755)
    Path("link").symlink_to("src")
    head = commit()
    git("tag", "-am", "release", "v7")
    snapshots.copy_commit(Path.cwd(), head, tmp_path / "commit")
    snapshots.copy_working_tree(Path.cwd(), tmp_path / "tree")
    for copy in (tmp_path / "commit", tmp_path / "tree"):
        assert os.access(copy / "src/toy.py", os.X_OK)
        assert (copy / "link").is_symlink()
        assert (copy / "benchmarks/suite.py").exists()
        assert (copy / "library/src/toy.py").exists()
        assert git("-C", copy, "describe", "--dirty") == "v7"


@pytest.fixture
def at_start_up(tmp_path, monkeypatch):
    """Runs code as each interpreter starts, which is how an editable install works."""
    path = os.pathsep.join([str(tmp_path / "hooks"), os.environ.get("PYTHONPATH", "")])
    monkeypatch.setenv("PYTHONPATH", path)
    return lambda code: write(
        tmp_path / "hooks/sitecustomize.py",
        f"import sys; sys.path.insert(0, {os.path.abspath('src')!r}); {code}",
    )


def test_an_editable_install_lends_base_nothing(gate, at_start_up):
    start("COST = 1", f"{SUITE}\ndef track_added():\n    import added\n    return 1")
    write("src/toy.py", "COST = 2")
    write("src/added.py", "")
    at_start_up("pass")
    assert gate("HEAD").verdicts == {"track_cost": "regression", "track_added": "no baseline"}


@pytest.mark.parametrize(
    ("code", "suite"), [("import toy", SUITE), ("pass", "def timeraw_load(): return 'import toy'")]
)
def test_refuses_to_measure_another_copy_of_the_code(gate, at_start_up, code, suite):
    start("COST = 1", suite)
    at_start_up(code)
    result = gate("HEAD")
    assert result.status == 2
    assert "src/toy.py instead of its build" in result.err


@pytest.mark.parametrize(
    ("args", "remedy"),
    [
        (["nowhere"], "git fetch"),
        (["HEAD", "nowhere"], "cannot find 'nowhere'"),
        (["HEAD", ""], "cannot find ''"),
        (["HEAD..main", "main"], "names both revisions"),
        (["HEAD", "-k", "nothing"], "such as suite.track_cost"),
        (["HEAD", "-k", "a b"], "cannot read -k"),
        (["HEAD", "--config", "absent.json"], "no file absent.json"),
        (["HEAD", "--suite", "absent"], "no folder absent"),
        (["HEAD", "-E", "existing"], "-E virtualenv"),
    ],
)
def test_bad_arguments_are_broken(gate, args, remedy):
    start("COST = 1", SUITE)
    result = gate(*args)
    assert result.status == 2
    assert remedy in result.err
    assert "regression" not in (result.out + result.err).lower()


@pytest.mark.parametrize(
    ("settings", "remedy"),
    [
        ({"repo": 3}, "Expected `str`, got `int` - at `$.repo`"),
        ({"repo": "/"}, "clone the project"),
        ({"benchmark_dir": "absent"}, "check benchmark_dir"),
        ({"default_benchmark_timeout": "60"}, "$.default_benchmark_timeout"),
        ({"install_timeout": -1}, "> 0.0 - at `$.install_timeout`"),
        ({"regressions_thresholds": {"(": 1}}, "regular expressions"),
        ({"padding": "x" * 70_000}, "larger than the limit"),
    ],
)
def test_a_bad_configuration_is_broken(gate, settings, remedy):
    start("COST = 1", SUITE)
    configure(**settings)
    result = gate("HEAD")
    assert (result.status, remedy in result.err) == (2, True)


@pytest.mark.parametrize("option", ["--threshold=5", "--threshold=nan", "--max-seconds=0"])
def test_ambiguous_numbers_are_refused(option):
    with pytest.raises(SystemExit) as stop:
        main(["gate", "HEAD", option])
    assert stop.value.code == 2


def test_a_failed_build_is_broken(gate):
    base = start("COST = 1", SUITE)
    write("setup.py", "raise SystemExit('no compiler')")
    result = gate(base)
    assert result.status == 2
    assert "the working tree did not build" in result.err
    assert "no compiler" in result.err


def test_a_shallow_clone(gate, tmp_path, monkeypatch):
    base = start("COST = 1", SUITE)
    commit("COST = 2")
    git("clone", "-q", "--depth=1", Path.cwd().as_uri(), str(tmp_path / "shallow"))
    monkeypatch.chdir(tmp_path / "shallow")
    result = gate(base)
    assert (result.status, "git fetch --unshallow" in result.err) == (2, True)
    git("fetch", "-q", "--depth=1", "origin", base)
    result = gate(base, "--bisect")
    assert (result.status, "cannot bisect" in result.out) == (1, True)


def test_skipping_everything_is_not_a_pass(gate):
    result = gate(start("", "def track_nothing(): return float('nan')"))
    assert (result.status, "every benchmark was skipped" in result.err) == (2, True)


def test_asv_environments(gate):
    """This one downloads: asv installs its runner into each environment."""
    suite = """
        import os, sys, toy
        def track_cost():
            assert sys.prefix == os.environ["ASV_ENV_DIR"] and os.environ["COLOUR"] == "red"
            return toy.COST
        def mem_list(): return [0] * 1000 * toy.COST  # asv does not install what sizes it
    """
    start("COST = 1", suite)
    configure(
        environment_type="virtualenv",
        matrix={"req": {"setuptools": ""}, "env_nobuild": {"COLOUR": "red"}},
        build_command=["python -m pip wheel --no-build-isolation -w {build_cache_dir} ."],
    )
    write("src/toy.py", "COST = 2")
    before = everything_here()
    assert gate("HEAD", "--asv-env").verdicts == dict.fromkeys(
        ("track_cost", "mem_list"), "regression"
    )
    assert everything_here() == before


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize(
    ("number", "file"),
    [
        (signal.SIGINT, "benchmarks/suite.py"),
        (signal.SIGINT, "setup.py"),
        (signal.SIGTERM, "benchmarks/suite.py"),
        (signal.SIGKILL, "benchmarks/suite.py"),
    ],
)
def test_an_interruption_leaves_nothing_behind(gate, tmp_path, number, file):
    pids = tmp_path / "pids"
    pids.touch()
    hang = f"""
        import os, subprocess
        def time_hang():
            child = subprocess.Popen(["sleep", "100"])
            with open({str(pids)!r}, "a") as stream:
                print(os.getppid(), os.getpid(), child.pid, file=stream)
            child.wait()
        if __name__ == "__main__":
            time_hang()
    """
    start("", SUITE)
    write(file, hang)
    commit()
    with subprocess.Popen(
        [sys.executable, "-m", "optidyno", "gate", "HEAD"],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        wait_until(lambda: len(pids.read_text().split()) == 6)
        process.send_signal(number)
        assert b"Traceback" not in process.stderr.read()
    wait_until(lambda: not any(map(is_running, pids.read_text().split())))
    assert len(git("worktree", "list").splitlines()) == 1
    if number != signal.SIGKILL:
        assert process.returncode == 130
        assert not list((tmp_path / "scratch").iterdir())
