import random

import numpy as np
import pytest

from optidyno.boolgp.balancing import balanced, passes
from optidyno.boolgp.balancing.formulas import add_formula, plan
from optidyno.boolgp.balancing.graph import Graph
from optidyno.boolgp.circuits.covers import isop
from optidyno.boolgp.circuits.gates import AND, ANDNOT, ARITY, LUT, NOT, OR, ORNOT, XOR
from optidyno.boolgp.circuits.netlist import Builder, Gate, Netlist

KINDS = {
    "ands": {*range(AND, XOR), NOT, ANDNOT, ORNOT},
    "ands+xors": {*range(AND, NOT), NOT, ANDNOT, ORNOT},
    "lut3": {*range(AND, LUT + 256)},
}


def cases_of(cubes, variables):
    return sum(
        any(case & ones == ones and not case & zeros for ones, zeros in cubes) << case
        for case in range(2**variables)
    )


@pytest.mark.parametrize("variables", range(8))
def test_a_cover_lies_between_its_bounds_and_can_spare_no_cube_or_literal(variables):
    draw = random.Random(variables)
    for _ in range(8):
        a, b = draw.getrandbits(2**variables), draw.getrandbits(2**variables)
        lower, upper = draw.choice([(a, a), (a & b, a | b)])
        cubes = isop(lower, upper, variables)
        assert cases_of(cubes, variables) & upper | lower == cases_of(cubes, variables)
        for ones, zeros in cubes:
            assert lower & ~cases_of(set(cubes) - {(ones, zeros)}, variables)
            for bit in (1 << each for each in range(variables) if (ones | zeros) >> each & 1):
                assert cases_of([(ones & ~bit, zeros & ~bit)], variables) & ~upper


@pytest.mark.parametrize(("lower", "upper"), [(0b11, 0b01), (0, 0b100), (0, -1), (-1, 0b11)])
def test_impossible_bounds_are_refused(lower, upper):
    with pytest.raises(ValueError, match="within upper"):
        isop(lower, upper, 1)


def depth(netlist):
    levels = [0] * netlist.first_gate
    for code, operands in netlist.gates:
        levels.append(max(levels[each] for each in operands) + (code != NOT))
    return max(levels[each] for each in netlist.outputs)


def checked(netlist, max_depth, kind):
    """The result, once it has only gates of its kind and agrees on 4,096 random cases."""
    result = balanced(netlist, max_depth, kind, lambda: None)
    cases = np.random.default_rng(0).integers(2**32, size=(netlist.inputs, 128), dtype=np.uint32)
    assert np.array_equal(result.run(cases), netlist.run(cases))
    assert {gate.code for gate in result.gates} <= KINDS[kind]
    return result


def deep_netlist(seed):
    """Of every code, with operands that are mostly recent, and some repeated or constant."""
    draw, gates = random.Random(seed), []
    for signal in range(8, 22):
        code = draw.choice([*range(AND, ORNOT + 1), *draw.sample(range(LUT, LUT + 256), 3)])
        operands = [signal - 1, *(draw.randrange(signal) for _ in range(ARITY[code] - 1))]
        gates.append(Gate(code, tuple(draw.sample(operands, len(operands)))))
    return Netlist(6, tuple(gates), (21, 19, *(draw.randrange(22) for _ in range(3))))


def ripple_adder(bits):
    builder = Builder(2 * bits)
    carry, sums = builder.zero, []
    for a, b in zip(range(bits), range(bits, 2 * bits), strict=True):
        half = builder.add(XOR, a, b)
        sums.append(builder.add(XOR, half, carry))
        carry = builder.add(OR, builder.add(AND, a, b), builder.add(AND, half, carry))
    return builder.finish([*sums, carry])


@pytest.mark.parametrize("kind", KINDS)
def test_the_function_stays_whatever_the_gates_and_the_limit(kind):
    for seed in range(16):
        netlist = deep_netlist(seed)
        plain = checked(netlist, 1000, kind)
        assert depth(checked(netlist, seed % 5, kind)) <= depth(plain)


@pytest.mark.parametrize("kind", KINDS)
def test_a_cover_is_the_last_resort(kind, monkeypatch):
    monkeypatch.setattr(passes, "_passes", lambda *_: ())
    for seed in range(12):
        assert depth(checked(deep_netlist(seed), 8, kind)) <= 8
    assert depth(checked(ripple_adder(6), 10, kind)) <= 11


@pytest.mark.parametrize(
    ("kind", "levels", "gates"), [("ands", 11, 230), ("ands+xors", 10, 160), ("lut3", 7, 100)]
)
def test_an_adder_comes_down_for_few_gates(kind, levels, gates):
    result = checked(ripple_adder(16), levels, kind)
    assert depth(result) <= levels and len(result.gates) <= gates


@pytest.mark.parametrize(("kind", "gates"), [("ands", 67), ("ands+xors", 37), ("lut3", 37)])
def test_a_netlist_within_the_limit_gains_no_gate(kind, gates):
    assert len(checked(ripple_adder(8), 16, kind).gates) <= gates


def test_a_long_chain_becomes_a_tree_of_as_many_gates():
    count = 2**11
    gates = [Gate(XOR, (count + each if each > 1 else 0, each)) for each in range(1, count)]
    result = checked(Netlist(count, tuple(gates), (2 * count,)), 11, "ands+xors")
    assert (depth(result), len(result.gates)) == (11, count - 1)


def test_a_pause_can_stop_the_work():
    def pause():
        raise TimeoutError

    with pytest.raises(TimeoutError):
        balanced(ripple_adder(8), 0, "ands", pause)
    with pytest.raises(TimeoutError):
        isop(1, 1, 12, pause)


@pytest.mark.parametrize("kind", KINDS)
def test_a_plan_computes_its_table(kind):
    draw = random.Random(0)
    for _ in range(100):
        table, graph = draw.getrandbits(16), Graph(4, kind, lambda: None)
        arrivals = tuple(draw.randrange(3) for _ in range(4))
        formula = plan(table * 0x0001_0001_0001_0001, arrivals, kind).formula
        netlist = graph.finish([add_formula(graph, formula, [0, 2, 4, 6])])
        cases = np.array([[0xAAAA], [0xCCCC], [0xF0F0], [0xFF00]], np.uint32)
        assert netlist.run(cases)[0, 0] & 0xFFFF == table
