import json
import re
import shutil
import subprocess
import sys

import pytest

from optidyno import InvalidInput, nemo
from tests.nemo.helpers import GRID, PREFER, Counted, kernel_like, tried
from tests.released import FIXTURES

FIXTURE = FIXTURES / "tuning-log-version-1.jsonl"


@pytest.fixture
def log(tmp_path):
    return tmp_path / "run.jsonl"


def run(objective=kernel_like, space=GRID, **options):
    return nemo.tune(
        objective, space, **{"prefer": PREFER, "max_evals": 40, "noisy": False} | options
    )


def test_a_log_that_is_cut_anywhere_resumes_to_the_same_run(backend, log):
    whole = run(backend=backend, log=log)
    data = log.read_bytes()
    for end in (5, len(data) // 7, len(data) * 4 // 5, len(data) - 1, len(data)):
        log.write_bytes(data[:end])
        objective = Counted(kernel_like)
        resumed = run(objective, backend=backend, log=log, seed=whole.seed if end == 5 else None)
        assert tried(resumed) == tried(whole) and resumed.solution == whole.solution
        assert len(objective.calls) == 40 - len(re.findall(b'"metrics".*}}', data[:end]))
        assert all(map(json.loads, log.read_text().splitlines()))


KILLER = """
import psutil, sys
from optidyno import nemo

def objective(config):
    print(config["x"], flush=True)
    if config["x"] == 3:
        psutil.Process().kill()
    return -config["x"]

found = nemo.tune(objective, {"x": range(6)}, prefer="cost", noisy=False, log=sys.argv[1])
print(found.trials[3].status)
"""


def test_a_killed_run_loses_nothing_and_a_deadly_configuration_is_passed(log):
    command = [sys.executable, "-c", KILLER, log]
    runs = [subprocess.run(command, capture_output=True, text=True).stdout for _ in range(3)]
    assert [each.split() for each in runs] == [["0", "1", "2", "3"], ["3"], ["4", "5", "failed"]]


def test_ctrl_c_is_not_held_against_a_configuration(log):
    def stopped(config):
        raise KeyboardInterrupt

    for _ in range(3):
        with pytest.raises(KeyboardInterrupt):
            run(stopped, log=log)
    assert {each.status for each in run(log=log).trials} == {"ok"}


def test_another_ranking_budget_or_space_builds_on_the_log(log):
    first, objective = run(log=log), Counted(kernel_like)
    wider = dict(reversed(GRID.items())) | {"a": range(20)}
    second = run(objective, wider, log=log, prefer=["power:10%", "time"], max_evals=50, seed=7)
    assert len(objective.calls) == 10 and all(each in tried(second) for each in tried(first))
    narrower = run(space=GRID | {"kind": ["plain"]}, log=log, max_evals=1)
    assert {each["kind"] for each in tried(narrower)} == {"plain"}
    assert run(objective, wider, log=log, max_evals=1).evaluations == 50


def test_values_that_json_cannot_hold(log):
    space = {"how": [min, max, lambda *_: 0, lambda *_: 9], "of": [(1, 2), (3, 4)]}
    for calls in (8, 0):
        objective = Counted(lambda config: -config["how"](*config["of"]))
        found = run(objective, space, prefer="cost", log=log)
        assert found.solution["how"] is space["how"][3] and len(objective.calls) == calls


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda text: "my notes", "not a tuning log"),
        (lambda text: "a,b\n1,2\n", "not a tuning log"),
        (lambda text: text.replace('"version": 1', '"version": 2'), "upgrade optidyno"),
        (lambda text: text.replace('"kind"', '"sort"'), "its parameters are a, b, sort"),
        (lambda text: text.replace('"subject": null', '"subject": "x"'), "another command"),
        (lambda text: text.replace('"status"', "status", 1), "line 3 is damaged"),
        (lambda text: text.replace('"power"', '"watts"'), "no metric 'power'"),
    ],
)
def test_a_file_that_does_not_fit_is_left_as_it_is(log, edit, message):
    run(log=log, max_evals=3)
    log.write_text(text := edit(log.read_text()))
    with pytest.raises(InvalidInput, match=message):
        run(log=log)
    assert log.read_text() == text


@pytest.mark.parametrize("end", [b"\r\n", b"\r"])
def test_other_line_ends_lose_nothing(log, end):
    run(log=log, max_evals=3)
    log.write_bytes(log.read_bytes().replace(b"\n", end))
    objective = Counted(kernel_like)
    assert [run(objective, log=log, max_evals=4).evaluations for _ in range(2)] == [4, 4]
    assert len(objective.calls) == 1


def test_two_runs_cannot_share_a_log(log):
    with pytest.raises(InvalidInput, match="in use by another run"):
        run(log=log, callback=lambda trial: run(log=log))


def test_an_optimizer_resumes_in_another_process_but_not_while_tune_has_the_log(log):
    script = f"""
from optidyno import nemo
search = nemo.Optimizer({GRID}, prefer={PREFER}, checkpoint={str(log)!r})
search.tell(search.pending, {{"time": 0.5, "power": 1}})
"""

    def other(*_):
        runs.append(subprocess.run([sys.executable, "-c", script], capture_output=True, text=True))

    runs = []
    run(log=log, max_evals=1, callback=other)
    search = nemo.Optimizer(GRID, prefer=PREFER, checkpoint=log)
    (asked,) = search.ask()
    other()
    assert "in use by another run" in runs[0].stderr and runs[1].returncode == 0
    assert run(log=log, max_evals=2).solution == asked


def carry_on(log):
    """How the fixture of an Optimizer's log was made."""
    search = nemo.Optimizer(GRID, prefer=PREFER, backend="exhaustive", seed=5, checkpoint=log)
    search.tell(search.ask(3)[1], {"time": 2.0, "power": 1.0})
    search.tell({"a": 6, "b": 8, "kind": "fused"}, {"time": 1.0, "power": 1.0})


def test_an_optimizer_writes_only_the_kinds_of_line_that_version_1_has(log):
    carry_on(log)
    header, *lines = map(json.loads, log.read_text().splitlines())
    assert header["version"] == 1 and "subject" not in header and len(lines) == 5
    assert all(line.keys() & {"begun", "interrupted", "chosen", "config"} for line in lines)


def test_an_optimizer_s_log_still_opens(log):
    shutil.copy(FIXTURES / "tuning-log-version-1-asked.jsonl", log)
    search = nemo.Optimizer(GRID, prefer=PREFER, checkpoint=log)
    assert search.pending == [{"a": 0, "b": b, "kind": "plain"} for b in (1, 2)]
    assert (search.result().seed, search.result().value, search.result().nfev) == (5, 1, 2)


def test_version_1_still_opens(log):
    shutil.copy(FIXTURE, log)
    objective, space = Counted(kernel_like), {"x": (0.0, 1.0), "kind": ["a", "b"]}
    resumed = run(objective, space, max_evals=6, log=log)
    replayed = nemo.tune(nemo.read(FIXTURE), prefer=PREFER)
    assert not objective.calls and resumed.seed == 5
    assert resumed.metrics == replayed.metrics and resumed.solution == replayed.solution
    assert (resumed.evaluations, resumed.measurements) == (6, 10)
    assert resumed.metrics == pytest.approx({"time": 1.2209, "power": 127.5})
