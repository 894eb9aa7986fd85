import random
import threading
from dataclasses import replace

import numpy as np
import pytest

from optidyno import InvalidInput, boolgp
from optidyno.boolgp import Circuit
from optidyno.boolgp.circuits import lookups, words
from optidyno.boolgp.circuits.gates import AND, ANDNOT, ARITY, IF, LUT, NOT, ORNOT, XOR
from optidyno.boolgp.circuits.netlist import Builder, Gate, Netlist
from optidyno.boolgp.proof import candidates, cuts, equivalence, sat, sweeping
from tests.boolgp import helpers
from tests.boolgp.conftest import tool

WIDE = 40  # too many inputs to run every case


def check(first, second, effort=None):
    return equivalence.counterexample(first, second, lambda: None, effort)


def random_netlist(draw, inputs):
    gates = []
    for signal in range(inputs + 2, inputs + draw.randrange(3, 50)):
        code = draw.choice([AND, AND, ANDNOT, *range(AND, ORNOT + 1), LUT + draw.randrange(256)])
        gates.append(Gate(code, tuple(draw.choices(range(signal), k=ARITY[code]))))
    return Netlist(inputs, tuple(gates), tuple(range(inputs + 2 + len(gates))[-6:]))


def minterm(builder, inputs, case):
    signal = builder.one
    for place in range(inputs):
        signal = builder.add(AND if case >> place & 1 else ANDNOT, signal, place)
    return signal


def rewritten(draw, netlist, inputs, faults=()):
    """Gates are expanded about a recent signal. Each fault inverts a gate on one case."""
    builder = Builder(inputs)
    signals = [*range(netlist.inputs), builder.zero, builder.one]
    wrong_on = {draw.randrange(len(netlist.gates)): case for case in faults}
    for place, (code, operands) in enumerate(netlist.gates):
        *rest, last = (signals[each] for each in operands)
        pivot = draw.choice(signals[-8:])
        halves = [builder.add(code, *rest, builder.add(op, last, pivot)) for op in (AND, ANDNOT)]
        signal = builder.add(IF, pivot, *halves)
        if place in wrong_on:
            signal = builder.add(XOR, signal, minterm(builder, netlist.inputs, wrong_on[place]))
        signals.append(signal)
    return lookups.with_program_gates(builder.finish([signals[each] for each in netlist.outputs]))


def widened(netlist, inputs):
    builder = Builder(inputs)
    return builder.finish(builder.add_netlist(netlist))


def multiplier(bits, is_swapped=False):
    builder = Builder(2 * bits)
    halves = range(bits), range(bits, 2 * bits)
    rows, columns = halves[::-1] if is_swapped else halves
    total = [builder.zero] * (2 * bits)
    for shift, row in enumerate(rows):
        carry = builder.zero
        for place, column in enumerate(columns, shift):
            term = builder.add(AND, row, column)
            odd = builder.add(XOR, total[place], term)
            total[place], carry = builder.add(XOR, odd, carry), builder.add(IF, odd, carry, term)
        total[shift + bits] = carry
    return builder.finish(total)


@pytest.mark.parametrize("setting", ["usual", "blind", "impatient", "narrow"])
def test_it_agrees_with_exhaustive_simulation(setting, monkeypatch):
    if setting in ("blind", "impatient"):  # so that the solver meets many false candidates
        monkeypatch.setattr(candidates, "_RANDOM_ROUNDS", 0)
        monkeypatch.setattr(candidates, "_BATCH", 4)
        monkeypatch.setattr(candidates, "_WIDTH", 4 * candidates._NEIGHBOURS)
    if setting == "impatient":
        monkeypatch.setattr(sweeping, "_FIRST_CONFLICTS", 1)
        monkeypatch.setattr(sweeping, "_GROWTH", 2)
        monkeypatch.setattr(cuts, "_SIZES", (3,))
    verdicts = set()
    for seed in range(40):
        draw = random.Random(f"{setting} {seed}")
        used = draw.randrange(15)
        inputs = used if setting == "narrow" else WIDE
        first = random_netlist(draw, used)
        faults = [draw.getrandbits(used) for _ in range(seed % 3)]
        second = rewritten(draw, first, inputs, faults)
        cases = words.consecutive(used, 0, words.columns_for(2**used))
        padded = np.pad(cases, ((0, inputs - used), (0, 0)))
        differ = words.unpack(first.run(cases) ^ second.run(padded)).any(axis=0)
        case = check(widened(first, inputs), second)
        assert not differ.any() if case is None else differ[case % 2**used], seed
        verdicts.add(case is None)
    assert verdicts == {True, False}


def test_sweeping_proves_a_rewritten_multiplier_and_finds_a_rare_fault():
    draw, narrow = random.Random(1), multiplier(11)
    first, case = widened(narrow, WIDE), draw.getrandbits(22)
    assert check(first, rewritten(draw, narrow, WIDE), effort=50_000) is None
    assert check(first, rewritten(draw, narrow, WIDE, [case]), effort=50_000) % 2**22 == case


def test_a_hard_pair_takes_more_passes(monkeypatch):
    monkeypatch.setattr(sweeping, "_FIRST_CONFLICTS", 1)
    assert check(*(widened(multiplier(4, swap), WIDE) for swap in (False, True))) is None


def test_every_case_is_run_where_the_solver_would_be_slower():
    assert check(multiplier(10), multiplier(10, True), effort=2000) is None
    case = 2**20 - 77
    assert (
        check(multiplier(10), rewritten(random.Random(0), multiplier(10, True), 20, [case])) == case
    )


def test_effort_and_pause_both_stop_it():
    hard, threads = (multiplier(20), multiplier(20, True)), threading.active_count()
    with pytest.raises(sat.Undecided):
        check(*hard, effort=500)
    turns = iter(range(20))
    with pytest.raises(StopIteration):
        equivalence.counterexample(*hard, lambda: next(turns))
    assert threading.active_count() == threads


def test_a_deep_chain_with_a_fault_at_its_end():
    draw, inputs = random.Random(0), 300
    links = [Gate(XOR, (inputs + 1 + n, draw.randrange(inputs))) for n in range(1100)]
    chain = Netlist(inputs, tuple(links), (inputs + 1 + len(links),))
    assert check(chain, rewritten(draw, chain, inputs)) is None
    builder, case = Builder(inputs), draw.getrandbits(inputs)
    faulty = builder.add(XOR, *builder.add_netlist(chain), minterm(builder, inputs, case))
    assert check(chain, builder.finish([faulty])) == case


@pytest.mark.parametrize("inputs", [0, 1, WIDE])
def test_no_gates(inputs):
    zero, one, nothing = (Netlist(inputs, (), ends) for ends in [(inputs,), (inputs + 1,), ()])
    assert check(zero, zero) is None and check(nothing, nothing) is None
    assert check(zero, one) is not None
    assert check(zero, Netlist(inputs, (Gate(NOT, (inputs + 1,)),), (inputs + 2,))) is None
    with pytest.raises(ValueError, match="same inputs and outputs"):
        check(zero, replace(zero, inputs=inputs + 1))


def test_a_counterexample_must_survive_simulation(monkeypatch):
    monkeypatch.setattr(sweeping, "sweep", lambda *_: 5)
    with pytest.raises(AssertionError, match="does not confirm"):
        check(multiplier(20), multiplier(20, True))


@pytest.mark.parametrize("method", ["auto", "sat", "exhaustive", "c"])
def test_prove_takes_a_second_circuit(method):
    if method == "c":
        tool("cc")
    xor = Circuit.from_programs("a b xor c and", "abc")
    program = "p q or p q nand and r and"
    proof = boolgp.prove(xor, Circuit.from_programs(program, "pqr"), method=method)
    assert proof and proof.method == method.replace("auto", "sat")
    wrong = Circuit.from_programs(helpers.with_one_mistake(program, "pqr", 6), "pqr")
    assert boolgp.prove(xor, wrong, method=method).counterexample == {"p": 0, "q": 1, "r": 1}
    with pytest.raises(InvalidInput, match="does not have the inputs"):
        boolgp.prove(xor, Circuit.from_programs("a", "ab"), method=method)


def test_latches_are_cut_points(tmp_path):
    def read(rows="11 1", latch="re a 0"):
        text = (
            f".model m\n.inputs a b\n.outputs q\n.latch d q {latch}\n.names b q d\n{rows}\n.end\n"
        )
        (tmp_path / "m.blif").write_text(text)
        return boolgp.read_circuit(tmp_path / "m.blif")

    assert boolgp.prove(read(), read("0- 0\n-0 0"))
    found = boolgp.prove(read(), read("-1 1")).counterexample
    assert (found["b"], found["q"]) == (0, 1)
    assert not boolgp.prove(read(), read(latch="re b 0"))
    for latch in ("re a 1", "fe a 0", "0"):
        with pytest.raises(InvalidInput, match="latches q and q differ"):
            boolgp.prove(read(), read(latch=latch))
