"""Circuits to shrink, and checks of them that use no code of the annealer's."""

import random

import numpy as np

from optidyno import boolgp
from optidyno.boolgp import Circuit
from optidyno.boolgp.circuits import gates
from optidyno.boolgp.circuits.netlist import Builder
from tests.boolgp.helpers import every_case

COSTS = [
    {"cost": "ands"},
    {"cost": "ands+xors"},
    {"cost": "free-xors"},
    {"cost": "lut3"},
    {"cost": "gates", "gates": "nand"},
    {"cost": "gates", "gates": "and,or,xnor,not"},
    {"cost": "gates", "gates": "if,nor,xor"},
]
ANY_GATE = (*range(gates.AND, 256), gates.ANDNOT, gates.ORNOT, gates.LUT + 0xE8, gates.LUT + 0x1B)


def named(netlist):
    inputs = tuple(f"x{n}" for n in range(netlist.inputs))
    return Circuit("c", inputs, tuple(f"y{n}" for n in range(len(netlist.outputs))), netlist)


def random_circuit(seed, inputs, size, outputs=4, codes=ANY_GATE):
    """Gates mostly read recent signals, so that paths meet again."""
    draws, builder = random.Random(seed), Builder(inputs)
    signals = draws.sample(range(inputs), inputs)
    for _ in range(size):
        code = draws.choice(codes)
        pools = (draws.choice([signals, signals[-8:]]) for _ in range(gates.ARITY[code]))
        signals.append(builder.add(code, *map(draws.choice, pools)))
    return named(builder.finish(signals[-1 : -1 - 3 * outputs : -3]))


def built_in(problem):
    return named(problem._spec.formula.netlist.only(range(len(problem.outputs))))


def is_equivalent(first, second):
    if len(first.inputs) > 16:
        return bool(boolgp.prove(first, second, method="sat"))
    cases = every_case(len(first.inputs))
    return np.array_equal(first(cases), second(cases))


def codes_of(circuit):
    return {gate.code for gate in circuit._netlist.gates}


def outcome(result):
    """All of a result that a seed must fix."""
    return result.solution, result.value, result.evaluations, result.stop, result.origin
