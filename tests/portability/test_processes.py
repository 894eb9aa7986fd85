"""Commands, workers and files, whose handling differs most between systems."""

import multiprocessing
import os
import subprocess
import sys
import threading
from functools import partial
from pathlib import Path

import psutil
import pytest

from optidyno import InvalidInput, nemo
from optidyno.core import files, shell
from tests.commands import assert_ends, outcomes, python

IS_WINDOWS = sys.platform == "win32"
trials = partial(outcomes, backend="exhaustive")


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_values_reach_a_command_as_they_are():
    values = ["a b", 'say "so"', "C:\\folder\\", "%PATH%", "é & ü"]
    found = trials(nemo.Command(python("print('n =', len(sys.argv[1]))", "{x}")), values, "n")
    assert [found[each].metrics["n"] for each in values] == list(map(len, values))
    assert all(each.metrics["time"] > 0 for each in found.values())


def test_a_command_s_folder_variables_and_exit_status():
    Path("work").mkdir()
    Path("work/job.py").write_text("import os; exit(int(os.environ['CODE']))")
    found = trials(nemo.Command(f'CODE={{x}} "{sys.executable}" job.py', cwd="work"), [0, 3])
    assert (found[0].status, found[3].detail) == ("ok", "exit status 3")


def test_a_program_is_found_from_the_command_s_folder():
    Path("work").mkdir()
    name = "job.bat" if IS_WINDOWS else "job"
    Path("work", name).write_text("@echo n=%1" if IS_WINDOWS else "#!/bin/sh\necho n=$1")
    Path("work", name).chmod(0o700)
    found = trials(nemo.Command(["./{x}", "7"], cwd="work"), [name, "absent"], "n")
    assert found[name].metrics["n"] == 7 and "cannot run ./absent" in found["absent"].detail


def test_a_command_s_memory_and_processor_time():
    work = "data = b'1' * int(sys.argv[1]); sum(range(10**7))"
    found = trials(nemo.Command(python(work, "{x}")), [1, 2**27])
    if "memory" not in found[1].metrics and IS_WINDOWS and "WINELOADER" in os.environ:
        pytest.skip("Wine keeps no accounts of a job")
    assert 0.9 < (found[2**27].metrics["memory"] - found[1].metrics["memory"]) / 2**27 < 1.1
    assert found[1].metrics["cpu_time"] > 0


def test_nothing_outlives_a_command_that_ends_or_times_out():
    child = "subprocess.Popen([sys.executable, '-S', '-c', 'import time; time.sleep(600)'])"
    script = f"print({child}.pid, file=open(sys.argv[1], 'w'), flush=True); "
    found = trials(
        nemo.Command(python(script + "time.sleep(int(sys.argv[1]))", "{x}")), [0, 600], timeout=3
    )
    assert (found[0].status, found[600].status) == ("ok", "timeout")
    for name in ("0", "600"):
        assert_ends(int(Path(name).read_text()))


def test_builds_with_workers_are_not_mixed_up():
    build = python("print('n =', sys.argv[1], file=open('made', 'w'), flush=True)", "{x}")
    command = nemo.Command(python("print(open('made').read())"), build=build)
    found = nemo.tune(command, {"x": [1, 2, 3]}, prefer="n", noisy=False, workers=2)
    assert sorted(each.metrics["n"] - each.config["x"] for each in found.trials) == [0] * 3
    assert any("one at a time, since on Windows" in each for each in found.notes) == IS_WINDOWS


@pytest.mark.parametrize(("platform", "word"), [("win32", "C:\\bin\\cc"), ("linux", "C:bincc")])
def test_a_backslash_is_an_escape_only_where_it_is_no_separator(monkeypatch, platform, word):
    monkeypatch.setattr(sys, "platform", platform)
    assert shell.split("C:\\bin\\cc 'a b' \"\" #1") == [word, "a b", "", "#1"]


@pytest.mark.parametrize("start", [["run.BAT"], ["C:\\bin\\cmd.exe", "/c"], ["pwsh", "-c"]])
@pytest.mark.parametrize("value", ["a&b", "%PATH%", ["-O2", "a|b"]])
def test_a_value_that_a_windows_shell_would_run_is_refused(monkeypatch, start, value):
    from optidyno.nemo.objectives.command import templates
    from optidyno.nemo.spaces.space import Space

    plain, coded = Space({"x": ["-O2", "C:\\data"]}), Space({"x": ["-O2", value]})
    with monkeypatch.context() as patch, pytest.raises(InvalidInput, match="as shell text") as got:
        patch.setattr(sys, "platform", "win32")
        templates.check([[*start, "{x}"]], plain)
        templates.check([["program.exe", "{x}"]], coded)
        templates.check([[*start, "{x}"]], coded)
    assert repr(str(value)) in str(got.value)


_TUNER = """
import multiprocessing, os, sys, time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from optidyno.core.workers import Portable, processes
from optidyno.nemo.workers.processes import Processes

def measure(config):
    print(os.getpid(), flush=True)
    time.sleep(600)

new = partial(processes, 1)
if sys.argv[1] != "loky":
    new = partial(ProcessPoolExecutor, 1, multiprocessing.get_context(sys.argv[1]))
pool = Processes(Portable(measure, "it"), 1, None, new)
pool.start((0,), {})
sys.stdin.read()
os._exit(0)
"""


# On Python 3.14 the list has loky's own too, once that has been imported.
START_METHODS = {"fork", "forkserver", "spawn"} & {*multiprocessing.get_all_start_methods()}


@pytest.mark.parametrize("method", ["loky", *sorted(START_METHODS)])
def test_a_worker_ends_with_a_tuner_that_dies(method):
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", _TUNER, method], **streams) as tuner:
        worker = int(tuner.stdout.readline())
        assert psutil.pid_exists(worker)
    assert_ends(worker)


def test_a_log_can_be_read_but_not_taken_during_its_run():
    def look(_):
        starts.append(Path("log").read_bytes()[:1])
        with pytest.raises(InvalidInput, match="in use by another run"):
            trials(len, [1, 2], checkpoint="log")

    starts = []
    trials(len, [1, 2], checkpoint="log", callback=look)
    assert starts == [b"{", b"{"]
    assert len(trials(len, [1, 2], checkpoint="log")) == 2


def test_a_file_is_replaced_though_another_program_has_it_open_for_a_moment():
    (path := Path("file")).write_text("old")
    (closer := threading.Timer(0.05, path.open().close)).start()
    files.write_atomically(path, "new\n")
    closer.join()
    assert path.read_bytes() == b"new\n" and os.listdir() == ["file"]
