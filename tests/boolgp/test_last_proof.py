import pytest

from optidyno import boolgp
from optidyno.boolgp.evolution import shrinking
from tests.boolgp import helpers


def test_a_fault_in_shrinking_is_never_returned_as_proved(monkeypatch):
    problem = helpers.formula_problem("x3 x16 nor", 22)
    wrong = boolgp.Circuit.from_programs("x3 x16 nor x0 x1 and x2 and or", problem.inputs)
    shrunk = shrinking.Shrunk(wrong._netlist, "evolution", 1, None, "numba")
    monkeypatch.setattr(shrinking, "shrink", lambda *args: shrunk)
    with pytest.raises(RuntimeError, match="is wrong on case"):
        boolgp.evolve(problem, seed=1, population=2048)
