import pytest
from hypothesis import given
from hypothesis import strategies as st

from optidyno import boolgp
from optidyno.boolgp import Circuit
from optidyno.boolgp.backends import BY_NAME
from optidyno.boolgp.backends.job import Engine
from optidyno.boolgp.circuits import gates
from optidyno.boolgp.proof.prover import Prover
from optidyno.boolgp.shrinking.annealing import Annealer
from tests.boolgp import helpers

NAMES = tuple(f"x{place}" for place in range(7))
CASES = helpers.every_case(7)


def shrunk(circuit, problem, chosen, key=1, effort=0.05):
    prover = Prover(BY_NAME["numba"], Engine(), lambda: None)
    annealer = Annealer(
        circuit._netlist, problem._spec, chosen and gates.parse(chosen), prover, key
    )
    annealer.run(effort, lambda size: None)
    return Circuit("shrunk", circuit.inputs, circuit.outputs, annealer.best)


def test_repeats_are_shared_and_dead_gates_dropped():
    circuit = Circuit.from_programs(["a b and b a and or c xor", "a b xor c c xor and"], "abc")
    assert (circuit.gate_count, circuit.depth, circuit.and_count) == (2, 2, 4)


@given(
    st.lists(helpers.programs(NAMES), min_size=1, max_size=4),
    st.sampled_from([helpers.ALL_GATES, None]),
    st.sampled_from([1, 3]),
    st.integers(0, 2**64 - 1),
)
def test_shrinking_keeps_the_cases_that_matter_and_never_grows(programs, chosen, stride, key):
    circuit, cases = Circuit.from_programs(programs, NAMES), CASES[::stride]
    smaller = shrunk(circuit, boolgp.from_table(cases, circuit(cases)), chosen, key)
    assert (smaller(cases) == circuit(cases)).all()
    count = "gate_count" if chosen else "and_count"
    assert getattr(smaller, count) <= getattr(circuit, count)


def test_a_case_too_rare_to_sample_survives():
    names = [f"x{place}" for place in range(40)]
    program = helpers.with_one_mistake("x0 x1 or x0 x1 not or and", names, 2**40 - 1)
    problem, circuit = helpers.formula_problem(program, 40), Circuit.from_programs(program, names)
    smaller = shrunk(circuit, problem, "and,or,xor,not", effort=0.3)
    assert smaller([1] * 40).tolist() == [False] and boolgp.prove(smaller, problem)
    assert smaller.gate_count < circuit.gate_count


def test_a_table_too_large_to_use_whole():
    cases = helpers.every_case(14)
    names = [f"x{place}" for place in range(14)]
    circuit = Circuit.from_programs(helpers.with_one_mistake("x3 x3 nand not", names, 9999), names)
    smaller = shrunk(
        circuit, boolgp.from_table(cases, circuit(cases)), helpers.ALL_GATES, effort=0.3
    )
    assert (smaller(cases) == circuit(cases)).all() and smaller.gate_count <= 14


@pytest.mark.parametrize(("name", "contest"), [("ex10", 10), ("ex16", 18)])
def test_reaches_the_contests_best(shared_data, name, contest):
    result = boolgp.evolve(boolgp.read(shared_data / f"truth/{name}.truth"), cost="ands", seed=1)
    assert result.solved and result.solution.and_count == contest
