import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from optidyno import BackendUnavailable, InvalidInput, boolgp
from optidyno.boolgp import Circuit
from optidyno.boolgp.backends import BY_NAME
from optidyno.boolgp.backends.job import Engine
from optidyno.boolgp.proof import prover, sat
from tests.boolgp import helpers
from tests.boolgp.conftest import tool

NAMES = tuple(f"x{place}" for place in range(5))


def multiplexer_circuit(problem, wrong_on=None):
    program = helpers.multiplexer_program(sum(name[0] == "a" for name in problem.inputs))
    if wrong_on is not None:
        program = helpers.with_one_mistake(program, problem.inputs, wrong_on)
    return Circuit.from_programs(program, problem.inputs)


def number_of(proof):
    return None if proof else sum(bit << n for n, bit in enumerate(proof.counterexample.values()))


@given(helpers.programs(NAMES), helpers.programs(NAMES))
def test_each_method_finds_the_first_wrong_case(wanted, candidate):
    problem, circuit = helpers.formula_problem(wanted, 5), Circuit.from_programs(candidate, NAMES)
    wrong = [
        place
        for place, case in enumerate(helpers.every_case(5))
        if helpers.value_of(wanted, NAMES, case) != helpers.value_of(candidate, NAMES, case)
    ]
    for method in ("exhaustive", "sat"):
        assert number_of(boolgp.prove(circuit, problem, method=method)) == [*wrong, None][0]
    assert boolgp.count_errors(circuit, problem) == len(wrong)


@settings(max_examples=5)
@given(st.sampled_from([70, 135]), st.integers(0, 2**70 - 1))
def test_sat_finds_the_one_wrong_case_of_a_wide_multiplexer(inputs, case):
    problem = boolgp.multiplexer(inputs)
    proof = boolgp.prove(multiplexer_circuit(problem), problem)
    assert proof.holds and proof.method == "sat"
    assert number_of(boolgp.prove(multiplexer_circuit(problem, case), problem)) == case


@pytest.mark.parametrize(
    ("inputs", "case"), [(3, 7), (11, 1234), (20, 2**20 - 1), (20, None), (6, None)]
)
def test_compiled_c(inputs, case):
    tool("cc")
    problem = boolgp.multiplexer(inputs)
    assert number_of(boolgp.prove(multiplexer_circuit(problem, case), problem, method="c")) == case


def test_threads_sweep_in_order():
    names = [f"x{place}" for place in range(25)]
    program = helpers.with_one_mistake(
        helpers.with_one_mistake("x0", names, 2**25 - 1), names, 2**23 + 9
    )
    circuit, problem = Circuit.from_programs(program, names), helpers.formula_problem("x0", 25)
    assert number_of(boolgp.prove(circuit, problem, backend="numba", threads=3)) == 2**23 + 9
    assert boolgp.count_errors(circuit, problem, backend="numba", threads=3) == 2


def test_what_sat_cannot_decide_is_swept(monkeypatch):
    def give_up(*args):
        raise sat.Undecided

    monkeypatch.setattr(prover.sat, "first_case", give_up)
    names = [f"x{place}" for place in range(25)]
    miter = Circuit.from_programs(helpers.with_one_mistake("x0 x0 xor", names, 31_000_000), names)
    found = prover.Prover(BY_NAME["numba"], Engine(), lambda: None).quickly(miter._netlist, 1)
    assert found == (31_000_000, "exhaustive")


def test_a_hard_sat_proof_can_be_stopped():
    problem = boolgp.multiplier(12)
    swapped = [*range(12, 24), *range(12)]
    builder = boolgp.circuits.netlist.Builder(24)
    commuted = builder.finish(builder.add_netlist(problem._spec.formula.netlist, swapped)[:24])
    with pytest.raises(sat.Undecided):
        sat.first_case(problem._spec.formula.miter(commuted), lambda: None, turns=1)


def test_refusals(monkeypatch):
    wide, table = boolgp.multiplexer(70), boolgp.from_table([[0], [1]], [1, 0])
    with pytest.raises(InvalidInput, match="limit is 37"):
        boolgp.count_errors(multiplexer_circuit(wide), wide)
    with pytest.raises(InvalidInput, match="does not have the inputs"):
        boolgp.prove(multiplexer_circuit(wide), table)
    inverter = Circuit.from_programs("a not", ["a"])
    with pytest.raises(InvalidInput, match="table of rows"):
        boolgp.prove(inverter, table, method="sat")
    monkeypatch.setenv("CC", "no-such-compiler")
    with pytest.raises(BackendUnavailable, match="no-such-compiler was not found"):
        boolgp.prove(inverter, table, method="c")
