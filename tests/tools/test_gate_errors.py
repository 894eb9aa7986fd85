"""The calibration plants what it says it does, and counts what it finds."""

import json
import subprocess
import sys

from tools.gate_errors import cpu
from tools.gate_errors.record import Record
from tools.gate_errors.scratch import Outcome, ScratchProject


def test_a_planted_slowdown_is_that_much_more_work(tmp_path):
    ScratchProject(tmp_path, "python").plant({"sort": 1.05, "json": 1.25})
    count_rounds = """
import work
for name in work.WORK:
    work.WORK[name]()
    rounds = []
    work.WORK[name] = lambda: rounds.append(1)
    work.run(name)
    print(name, len(rounds))
"""
    printed = subprocess.check_output([sys.executable, "-c", count_rounds], cwd=tmp_path / "src")
    rounds = dict(line.split() for line in printed.decode().splitlines())
    assert rounds == dict.fromkeys(cpu.KINDS.split(), "20") | {"sort": "21", "json": "25"}


def test_a_missed_target_is_said(tmp_path, capsys):
    record = Record(tmp_path / "runs.json")
    found = Outcome(1, 9.0, {"a": "regression", "b": "inconclusive"}, {"a": 1.1, "b": 1.1})
    record.add("idle", "gate", {"a": 1.25, "b": 1.1}, found)
    record.add("idle", "gate", {}, found)
    record.summarise()
    _, _, summary = capsys.readouterr().out.partition("gate, idle")
    assert [line.endswith("MISSED)") for line in summary.splitlines()[1:4]] == [True, False, True]
    assert len(json.loads(record.path.read_text())["runs"]) == 2
