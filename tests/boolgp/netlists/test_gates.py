"""The gates that only netlists have, and the folding of inverters."""

import random

import numpy as np
import pytest

from optidyno import boolgp
from optidyno.boolgp import Circuit
from optidyno.boolgp.circuits import gates, lookups
from optidyno.boolgp.circuits.gates import AND, ANDNOT, LUT, NOT, ORNOT, XOR
from optidyno.boolgp.circuits.inverters import without_inverters
from optidyno.boolgp.circuits.netlist import Builder, Gate, Netlist
from optidyno.boolgp.proof import sat
from tests.boolgp.netlists.samples import EVERY_LOOKUP, LOOKED_UP, named, random_netlist
from tests.boolgp.test_exports import CASES, abc_agrees, check_every_format

AND_LIKE = [AND, gates.OR, gates.NAND, gates.NOR, ANDNOT, ORNOT, NOT, NOT]


def test_every_lookup_means_its_table_in_every_format(tmp_path):
    check_every_format(EVERY_LOOKUP, LOOKED_UP, tmp_path)
    assert abc_agrees("out.v", LOOKED_UP, tmp_path, EVERY_LOOKUP)
    lowered = lookups.with_program_gates(EVERY_LOOKUP._netlist)
    assert max(gate.code for gate in lowered.gates) < 256
    assert (named(lowered)(CASES) == LOOKED_UP).all()


@pytest.mark.parametrize(
    ("code", "ands"), [(ANDNOT, 1), (ORNOT, 1), (LUT + 0xCA, 3), (LUT + 0xE8, 4), (LUT + 0x96, 6)]
)
def test_and_counts(code, ands):
    assert named(Netlist(3, (Gate(code, (0, 1, 2)[: gates.ARITY[code]]),), (5,))).and_count == ands


def test_the_solver_and_the_builder_agree_with_a_run():
    for seed in range(40):
        netlist = random_netlist(seed)
        values = named(netlist)(CASES)
        for place in range(3):
            ones = np.flatnonzero(values[:, place]).tolist()
            assert sat.first_case(netlist.only([place]), lambda: None) == min(ones, default=None)


@pytest.mark.parametrize("codes", [AND_LIKE, None])
def test_inverters_are_folded(codes):
    for seed in range(150):
        before = named(random_netlist(seed, codes))
        netlist = without_inverters(before._netlist)
        assert (named(netlist)(CASES) == before(CASES)).all()
        assert all(gate.operands[0] < 4 for gate in netlist.gates if gate.code == NOT)
        inverters = {signal for signal, gate in netlist.numbered() if gate.code == NOT}
        assert not any(inverters.intersection(gate.operands) for gate in netlist.gates)
        assert codes is None or named(netlist).and_count == before.and_count


def test_a_gate_is_repeated_only_for_outputs_of_both_polarities():
    for programs, count in ((["a b and not", "a b and c or"], 2), (["a b or", "a b or not"], 2)):
        netlist = without_inverters(Circuit.from_programs(programs, "abc")._netlist)
        assert (len(netlist.gates), NOT in dict(netlist.gates)) == (count, False)


def test_a_long_chain_is_folded():
    builder, signal, pick = Builder(4), 0, random.Random(1)
    for _ in range(3000):
        signal = builder.add(AND, builder.negate(signal), pick.randrange(1, 4))
    assert named(without_inverters(builder.finish([signal]))).depth == 3000


def test_a_sweep_runs_lookups():
    builder, signal = Builder(19), 0
    for place in range(1, 19, 2):
        signal = builder.add(LUT + 0x96, signal, place, place + 1)
    signal = builder.add(XOR, signal, builder.add(ANDNOT, 0, 1))
    errors = boolgp.count_errors(
        named(builder.finish([signal])), boolgp.parity(19), backend="numba"
    )
    assert errors == 2**17
