"""`boolgp.shrink`: what it returns is equivalent, and costs what it says."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from optidyno import InvalidInput, boolgp
from optidyno.boolgp import Circuit
from optidyno.boolgp.backends.annealing import batch as b
from optidyno.boolgp.backends.annealing.numba import run as kernel
from optidyno.boolgp.circuits import gates as g
from optidyno.boolgp.circuits.netlist import Builder, Netlist
from optidyno.boolgp.shrinking import run, schedule
from tests.boolgp import helpers
from tests.boolgp.shrinking.circuits import (
    COSTS,
    built_in,
    codes_of,
    is_equivalent,
    named,
    random_circuit,
)

TWO_INPUTS = {*range(g.AND, g.IF), g.ANDNOT, g.ORNOT}
XORS = {g.XOR, g.XNOR}


def counted(circuit, cost, gates=None):
    """From the gates themselves, which must be of the kinds that the cost has."""
    codes = [gate.code for gate in circuit._netlist.gates]
    if gates:
        assert set(codes) <= set(g.parse(gates))
    elif cost != "lut3":
        assert set(codes) <= TWO_INPUTS - (XORS if cost == "ands" else set())
    free = {"ands+xors": {g.NOT}, "free-xors": {g.NOT, *XORS}}.get(cost, set())
    return circuit.and_count if cost == "ands" else sum(code not in free for code in codes)


@settings(max_examples=60)
@given(
    st.integers(0, 10**6), st.sampled_from([1, 3, 7, 13, 22]), st.sampled_from(COSTS), st.booleans()
)
def test_any_circuit_keeps_its_function(seed, inputs, options, is_limited):
    circuit = random_circuit(seed, inputs, 50)
    limit = 3 * circuit.depth + 2 if is_limited else None
    first, result = (
        boolgp.shrink(circuit, seed=seed, max_depth=limit, max_evals=n, **options)
        for n in (1, 2500)
    )
    assert is_equivalent(result.solution, circuit) and result.solved
    assert result.value == counted(result.solution, **options) and result.evaluations <= 2500
    assert result.success == (limit is None or result.solution.depth <= limit)
    if options["cost"] == "ands" and not is_limited:
        assert max(first.value, result.value) <= circuit.and_count


@pytest.mark.parametrize("options", COSTS, ids=lambda each: "-".join(each.values()))
@pytest.mark.parametrize("is_limited", [False, True])
def test_windows_keep_a_large_circuit_s_function_and_depth(options, is_limited, monkeypatch):
    monkeypatch.setattr(schedule, "choices", lambda *args: list(schedule.WINDOWS))
    monkeypatch.setattr(run, "_constructed", lambda *args: [])
    circuit = random_circuit(5, 14, 500, outputs=40)
    start = boolgp.shrink(circuit, seed=1, max_evals=1, **options).solution
    limit = start.depth if is_limited else None
    result = boolgp.shrink(start, seed=1, max_depth=limit, max_evals=20_000, **options)
    assert is_equivalent(result.solution, circuit) and result.success
    assert result.value < 0.95 * counted(start, **options)
    assert result.solution.depth <= (limit or 10**6)


@pytest.mark.parametrize(
    ("problem", "options", "least"),
    [
        (boolgp.adder(6), {"cost": "free-xors"}, 6),
        (boolgp.adder(4), {"cost": "lut3"}, 8),
        (boolgp.adder(3), {"cost": "ands+xors"}, 12),
        (boolgp.majority(5), {"cost": "ands"}, 10),
        (boolgp.parity(2), {"cost": "gates", "gates": "nand"}, 4),
    ],
)
def test_it_reaches_known_minima(problem, options, least):
    result = boolgp.shrink(built_in(problem), seed=1, target=least, max_evals=10**6, **options)
    assert (result.value, result.stop, result.success) == (least, "target", True)
    assert boolgp.prove(result.solution, problem)


def test_gates_are_honoured_where_ands_are_counted():
    circuit = built_in(boolgp.majority(5))
    for gates in ("nand", "or,xor", "and,or"):
        found = boolgp.shrink(circuit, gates=gates, seed=1, target=10, max_evals=10**6).solution
        assert codes_of(found) <= set(g.parse(gates)) and found.and_count == 10
        assert is_equivalent(found, circuit)


def test_a_limit_on_depth_is_met_or_reported():
    circuit = built_in(boolgp.adder(12))
    result = boolgp.shrink(circuit, max_depth=10, seed=1, max_evals=5000)
    assert result.success and result.solution.depth <= 10 < circuit.depth
    assert is_equivalent(result.solution, circuit)
    result = boolgp.shrink(
        built_in(boolgp.parity(4)), max_depth=2, seed=1, max_evals=500, target=99
    )
    assert not result.success and result.notes == ("max_depth=2 was not reached; the depth is 4.",)


def test_a_limit_on_depth_leaves_room_for_a_gate_set_s_inverters():
    circuit = built_in(boolgp.adder(12))
    result = boolgp.shrink(circuit, cost="gates", gates="nor", max_depth=15, seed=1, max_evals=1)
    assert result.success and result.solution.depth <= 15
    assert is_equivalent(result.solution, circuit)


def test_a_case_too_rare_to_sample_survives():
    names = [f"x{place}" for place in range(60)]
    program = helpers.with_one_mistake("x0 x1 or x0 x1 not or and", names, 0x5A5A_F0F0_3C3C_123)
    circuit = Circuit.from_programs(program, names)
    result = boolgp.shrink(circuit, seed=1, max_evals=30_000)
    assert result.counterexamples and result.proof == "sat" and result.value < circuit.and_count
    assert is_equivalent(result.solution, circuit)


def test_a_poor_structure_gives_way_to_a_construction():
    result = boolgp.shrink(built_in(boolgp.majority(15)), seed=1, chains=1, max_evals=150_000)
    assert result.origin in ("counters", "weighted sum") and result.value < 90


@pytest.mark.parametrize(
    "netlist", [Netlist(0, (), (0, 1)), Netlist(2, (), ()), Netlist(2, (), (1, 1, 3))]
)
def test_a_circuit_with_no_gates(netlist):
    result = boolgp.shrink(named(netlist), max_seconds=60)
    assert (result.solution, result.value, result.success) == (named(netlist), 0, True)


def test_latches_names_and_order_stay(tmp_path):
    text = ".model m\n.inputs b a\n.outputs z y\n.latch d q 1\n.names a b q d\n111 1\n110 1\n"
    (tmp_path / "m.blif").write_text(f"{text}.names q a z\n11 1\n10 1\n.names b a y\n11 1\n.end\n")
    circuit = boolgp.read_circuit(tmp_path / "m.blif")
    found = boolgp.shrink(circuit, seed=1).solution
    assert (found.inputs, found.outputs, found.latches) == (("b", "a"), ("z", "y"), ("q",))
    assert (
        found.and_count == 1 and found._latches == circuit._latches and boolgp.prove(found, circuit)
    )


@pytest.mark.parametrize("inputs", [6, 30])
def test_a_fault_in_a_backend_is_never_returned(inputs, monkeypatch):
    def careless(worker, batch, spans):
        batch.outputs[:], batch.fields[:, b.SIZE] = 2, 1

    monkeypatch.setattr(kernel._Worker, "work_through", careless)
    with pytest.raises(RuntimeError, match="optidyno has a fault"):
        boolgp.shrink(random_circuit(1, inputs, 60), seed=1, max_evals=2000)


def test_a_deep_chain_needs_no_recursion():
    builder, signal = Builder(40), 0
    for place in range(4000):
        signal = builder.add((g.AND, g.XOR, g.OR)[place % 3], signal, place * 7 % 40)
    circuit = named(builder.finish([signal]))
    result = boolgp.shrink(circuit, cost="ands+xors", seed=1, max_evals=20_000)
    assert result.proof == "stepwise" and result.value <= 4000


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cost": "area"}, "cost"),
        ({"cost": "lut3", "gates": "nand"}, "has its own gates"),
        ({"cost": "gates", "gates": "and,or"}, "cannot make"),
        ({"max_depth": 0}, "max_depth"),
        ({"chains": 0}, "chains"),
        ({"chains": 8, "max_evals": 4}, "less than a move"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(InvalidInput, match=message):
        boolgp.shrink(replace(built_in(boolgp.adder(2)), name="adder"), **options)


def test_a_problem_is_sent_to_evolve():
    with pytest.raises(InvalidInput, match="evolve makes one"):
        boolgp.shrink(boolgp.adder(2))


def test_a_public_netlist_beside_abc(shared_data):
    from optidyno.harness.compare import berkeley_abc

    path = shared_data / "epfl" / "router.aig"
    result = boolgp.shrink(boolgp.read_circuit(path), seed=1, max_evals=300_000)
    assert result.value < 200
    if not berkeley_abc.why_not():
        assert berkeley_abc.is_equivalent(path, result.solution)
