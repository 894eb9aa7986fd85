"""The workloads of `optidyno bench boolgp`."""

import pytest

from optidyno.harness.compare.contender import Contender, built_in
from optidyno.harness.compare.counting import BadAnswer
from optidyno.harness.compare.workloads import boolgp
from tests.harness.compare.helpers import entered

MUX3 = "a0 d1 and a0 not d0 and or"


@pytest.mark.parametrize("name", [n.name for n in built_in() if n.task == "boolgp.evaluate"])
def test_every_interpreter_counts_the_same_errors(name):
    assert len(boolgp._evaluating(11, 128, 4, entered("boolgp.evaluate", name), 0)) == 1


def test_wrong_counts_are_refused():
    careless = Contender(lambda programs: [64] * len(programs), "boolgp.evaluate", "careless")
    with pytest.raises(BadAnswer, match="wrong"):
        boolgp._evaluating(11, 128, 4, careless, 0)


@pytest.mark.parametrize(
    ("program", "limit", "is_right"), [(MUX3, 60, True), ("d0", 60, False), (MUX3, 0, False)]
)
def test_the_runner_proves_the_circuit_and_holds_the_limit(program, limit, is_right):
    (run,) = boolgp._solving(3, 1, "cpu", Contender(lambda: program, "boolgp.evolve", ""), limit)
    assert (run["right"], run["gates"]) == (is_right, 4 if is_right else None)
