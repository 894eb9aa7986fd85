"""The calibration plants what it says it does, and counts what it finds."""

import random
import runpy
from pathlib import Path

from optidyno.harness.compare import runner
from optidyno.harness.compare.contender import Contender
from optidyno.harness.compare.workload import Request
from optidyno.harness.compare.workloads import gate
from optidyno.harness.compare.workloads.gate.project import Outcome, Project


def load(project):
    return runpy.run_path(str(project.folder / "src/work/__init__.py"))


def test_a_planted_slowdown_is_that_much_more_work(tmp_path):
    project = Project(tmp_path, Path(gate.subject.__file__))
    project.plant({"xml": 1.03, "toml": 1.07}, gate.unrelated_code(random.Random(0)))
    work, rounds = load(project), []
    for name, once in work["WORK"].items():
        once()
        work["WORK"][name] = lambda name=name: rounds.append(name)
        work["run"](name)
        assert rounds.count(name) == {"xml": 103, "toml": 107}.get(name, 100)
    assert work["TABLE"]


def test_misses_and_false_alarms_are_counted():
    def misses_one_and_blames_another(project, head, threshold):
        work = load(project)
        _, *found = work["FACTORS"]
        return Outcome({*found, min(work["WORK"].keys() - work["FACTORS"])}, True, 2.0)

    workload = next(gate.plan(Request()))
    runs = workload.measure(Contender(misses_one_and_blames_another, "gate.peer", "it"), "seed")
    expected = {"caught": 10, "planted": 15, "red": 5, "inconclusive": 5, "gate_time": 2}
    assert expected.items() <= runner._summary("gate", runs).items()
